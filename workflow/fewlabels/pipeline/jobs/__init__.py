"""The job functions that the rules run, in one module for each rule file."""
