"""The `fewlabels` command: one module per subcommand."""
