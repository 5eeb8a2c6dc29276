# Our benchmark of few classes with one-word names, where the first batches decide the saving.
#
#   ./run python benchmarks/fetch_corpora.py data
#   ./run python benchmarks/merge_classes.py "$FEWLABELS_CORPORA"
#   ./run snakemake --cores 8 --configfile examples/benchmark-few-classes.yaml
#
# The second command reads Reuters and HWU64 from that directory: see data/README.md.
study: benchmark-few-classes

strategies:
  # - my_file.py:my_strategy
  - auto
  - uncertainty
features: [embeddings, combined]
classes: labels  # the names of the classes are known beforehand
baseline: {features: embeddings, strategy: uncertainty}

start: cold
m_values: [10]
rounds: 11  # after the first batch
trials: 20
pool_size: 1000
test_size: 1000
seed: 2027  # development used seeds below 2000

text_columns: [text]
label_column: label

corpora:
  hwu64-broad:
    corpus: data/hwu64-broad.csv

  politeness:
    corpus: data/politeness/requests.csv

  sib200-chinese:
    corpus: data/sib200/zho_Hans.csv
    pool_size: 700
    test_size: rest

  sib200-english:
    corpus: data/sib200/eng_Latn.csv
    pool_size: 700
    test_size: rest

  reuters-broad:
    corpus: data/reuters-broad.csv

  stance:
    corpus: data/stance/sentences.csv
