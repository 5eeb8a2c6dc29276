"""Reads the public corpora from a directory that is laid out as data/README.md describes."""

from fewlabels.config.settings import Config
from fewlabels.corpus import reuters, scipy_docs, table

# Each table's path, text columns and label column.
TABLES = {
    "Banking77": ("banking77/train.csv", ["text"], "category"),
    "SMS": ("sms-spam/sms.tsv", ["2"], "1"),
    "Nagtegaal": ("nagtegaal-2019/records.csv", ["title", "abstract"], "label_abstract_screening"),
    "HWU64": ("hwu64/train.csv", ["text"], "intent"),
    "German news": ("gnad10k/test.csv", ["text"], "section"),
    "NLU++": ("nlupp-banking/requests.csv", ["text"], "labels"),
    "Stance": ("stance/sentences.csv", ["text"], "label"),
    "Politeness": ("politeness/requests.csv", ["text"], "label"),
}
SIB_LANGUAGES = {
    "English": "eng_Latn", "German": "deu_Latn", "Russian": "rus_Cyrl", "Arabic": "arb_Arab",
    "Chinese": "zho_Hans", "Swahili": "swh_Latn",
}  # fmt: skip
TABLES |= {
    f"SIB-200 {language}": (f"sib200/{code}.csv", ["text"], "label")
    for language, code in SIB_LANGUAGES.items()
}
GUESS_KEYS = {"guess_column": "guess", "guess_confidence_column": "confidence"}
# The other config keys of the tables that have any.
FURTHER_KEYS = {"NLU++": {"multi_label": True}, "Stance": GUESS_KEYS, "Politeness": GUESS_KEYS}


def read_documents(corpora_directory, name):
    """Return the documents of "Reuters", "scipy-docs" or a corpus in TABLES."""
    if name == "scipy-docs":
        return scipy_docs.read_corpus(Config()).documents
    if name == "Reuters":
        paths = sorted((corpora_directory / "reuters21578").glob("*.sgm"))
        return [
            story for path in paths for story in reuters.parse_stories(path.read_bytes()) if story
        ]
    path, text_columns, label_column = TABLES[name]
    config = Config(
        corpus=str(corpora_directory / path),
        text_columns=text_columns,
        label_column=label_column,
        **FURTHER_KEYS.get(name, {}),
    )
    return table.read_corpus(config).documents
