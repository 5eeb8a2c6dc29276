# Brief output that ends with the findings; see workflow/fewlabels/pipeline/terminal.py.
logger: [fewlabels]
# The Snakefile holds a lock that the system releases after a kill; Snakemake's own needs --unlock.
nolock: true
rerun-incomplete: true
# The default scheduler starts a solver for every decision, which takes longer than most jobs.
scheduler: greedy
# The rules run their jobs in worker processes. Without this, each would first start Snakemake.
force-use-threads: true
# The settings files replace params, which Snakemake would import pandas to compare.
rerun-triggers: [code, input, mtime, software-env]
