"""The code behind the Snakemake rules. Every run imports it, so it defers slow imports."""
