# Our benchmark: every strategy on five public corpora, with all classes learned at once.
#
#   ./run snakemake --cores 8 --configfile examples/benchmark.yaml
#
# The corpora are downloaded, or taken from the directory FEWLABELS_CORPORA: see data/README.md.
study: benchmark

strategies:
  # - my_file.py:my_strategy
  - auto
  - random
  - uncertainty
  - representative
  - hybrid
  - angle_diversity
  - information_density
  - coreset
  - diverse_minibatch
  - badge
  - cluster_margin
  - typiclust
  - uncertainty_herding
features: [embeddings, combined]
classes: labels  # the names of the classes are known beforehand
baseline: {features: embeddings, strategy: uncertainty}  # usual practice, without those names

start: cold
m_values: [20]  # 10 for up to ten classes
rounds: 11  # after the first batch
trials: 10
pool_size: 2000
test_size: 2000
seed: 2027  # development used seeds below 2000

corpora:
  banking77:
    corpus: banking77/train.csv
    url:
      - https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/9d081458ff52e53cf7e848f414e6e9344e4e6696/banking_data/train.csv
      - https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/master/banking_data/train.csv
    sha256: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
    text_columns: [text]
    label_column: category

  hwu64:
    corpus: hwu64/train.csv
    url:
      - https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/e8b107dee13eb81ac1414ce83f0aa0fa87abce99/Datasets/HWU64/train/seq.in
      - https://raw.githubusercontent.com/jianguoz/Few-Shot-Intent-Detection/e8b107dee13eb81ac1414ce83f0aa0fa87abce99/Datasets/HWU64/train/label
    published_as: columns
    sha256: b8097c00aab2745b68c14101b12ace9495e46e6bc312c40dc606f3714a4ba14f
    text_columns: [text]
    label_column: intent

  scipy-docs:
    corpus: scipy-docs
    test_size: rest

  sms:
    corpus: sms-spam/sms.tsv
    url:
      - https://raw.githubusercontent.com/justmarkham/DAT8/4a86a9260ce3d0910a161d75d35519b89e715e6a/data/sms.tsv
      - https://raw.githubusercontent.com/justmarkham/DAT8/master/data/sms.tsv
    sha256: 7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d
    text_columns: ["2"]
    label_column: "1"
    header: false
    m_values: [10]

  gnad10k:
    corpus: gnad10k/test.csv
    url: https://raw.githubusercontent.com/tblock/10kGNAD/be68022f186007bcc71e3635d3e0c326e73228b1/test.csv
    published_as: single-quoted
    sha256: b7c61c0478f331d24f89f81ef0f8b59e9e15872bca71ba841df60079644a69a1
    text_columns: [text]
    label_column: section
    stemmer: german
    m_values: [10]
    pool_size: 685  # two thirds of its 1,028 articles
    test_size: rest
