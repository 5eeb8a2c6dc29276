# Our benchmark of single topics, each learned against the rest, in the protocol of the paper.
#
#   ./run snakemake --cores 8 --configfile examples/benchmark-topics.yaml
#
# The corpora are downloaded, or taken from the directory FEWLABELS_CORPORA: see data/README.md.
study: benchmark-topics

strategies:
  # - my_file.py:my_strategy
  - auto
  - uncertainty
features: [tfidf, lsa, embeddings, combined]
baseline: {features: tfidf, strategy: uncertainty}

m_values: [10]
trials: 10
seed: 2027  # development used seeds below 2000

corpora:
  reuters:
    topics: [earn, acq, money-fx, grain, crude]

  reuters-rarer:  # the next five by size
    topics: [trade, interest, ship, wheat, corn]

  sms:
    corpus: sms-spam/sms.tsv
    url:
      - https://raw.githubusercontent.com/justmarkham/DAT8/4a86a9260ce3d0910a161d75d35519b89e715e6a/data/sms.tsv
      - https://raw.githubusercontent.com/justmarkham/DAT8/master/data/sms.tsv
    sha256: 7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d
    text_columns: ["2"]
    label_column: "1"
    header: false
    topics: [spam]

  banking77:
    corpus: banking77/train.csv
    url:
      - https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/9d081458ff52e53cf7e848f414e6e9344e4e6696/banking_data/train.csv
      - https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/master/banking_data/train.csv
    sha256: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
    text_columns: [text]
    label_column: category
    topics:  # its five largest intents
      - card_payment_fee_charged
      - direct_debit_payment_not_recognised
      - balance_not_updated_after_cheque_or_cash_deposit
      - wrong_amount_of_cash_received
      - cash_withdrawal_charge

  nagtegaal:
    corpus: nagtegaal-2019/records.csv
    url: https://raw.githubusercontent.com/asreview/synergy-dataset/8a38342134efe1b6978fdafd3429c2f4b7db52fa/datasets/Nagtegaal_2019/output/Nagtegaal_2019.csv
    sha256: abfbdb973aa125f26ce872a5193c931d0690f7fe2e1fb75551de9c0acecd200f
    text_columns: [title, abstract]
    label_column: label_abstract_screening
    topics: ["1"]
    test_size: rest

  scipy-docs:
    corpus: scipy-docs
    topics: [stats, optimize, signal, sparse]
    test_size: rest
