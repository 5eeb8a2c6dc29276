# snakemake --workflow-profile profiles/slurm. It replaces the default profile.
# Add your site's account and partition under default-resources (slurm_account, slurm_partition).
executor: slurm
jobs: 100
# The most CPUs that one submission asks for.
cores: 8
latency-wait: 30
logger: [fewlabels]
nolock: true
rerun-incomplete: true
scheduler: greedy
force-use-threads: true

# Short jobs share a submission. A long cell is already split by trials.
groups:
  - run_trials=trials
  - run_some_trials=trials
  - fit_references=trials
  - run_combination=trials
  - run_margin_fractions=trials
  - collect_trials=results
  - compute_statistics=results
  - measure_names=results
  - draw_figure=results
  - judge_claims=results
  - draw_sketches=results
  - examine_hyperplanes=results
  - judge_variants=results
  - judge_further_trials=results
  - summarise_multiverse=results
  - summarise_margin_fractions=results
  - measure_margin=results
  - write_report=results
group-components:
  - trials=8
# The executor runs a group's jobs one after another. Each takes the only `turn`, so that Snakemake
# knows it too: it then asks for the sum of their times, and the most CPUs and memory of any one.
resources:
  - turn=1
set-resource-scopes:
  - turn=local
