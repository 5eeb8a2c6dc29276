# The published comparison of all strategies: benchmark.yaml, with the default features only.
#
#   ./run snakemake --cores 8 --configfile examples/benchmark.yaml examples/benchmark-strategies.yaml
study: benchmark-strategies

features: [combined]
baseline: {features: combined, strategy: uncertainty}
trials: 5
