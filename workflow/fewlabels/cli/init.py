"""`fewlabels init`: describe a table, and write a config whose sizes fit it."""

import json
import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from fewlabels.base.errors import UserError, raise_validation_errors
from fewlabels.base.files import write_file
from fewlabels.base.names import format_class_text
from fewlabels.config.loading import PIPELINE_DIRECTORY, validate_config
from fewlabels.config.settings import CLASSES_FROM_LABELS, SCIPY_DOCS, TABLE_KEYS
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.table import build_corpus
from fewlabels.features.catalogue import uses_embeddings
from fewlabels.features.recommended import recommend_config
from fewlabels.pipeline import checks
from fewlabels.tables import get_table_stem, read_documents

CONFIG_PATH = Path("config.yaml")
MIN_TEXT_COUNT, MAX_TOPIC_COUNT, MAX_PRINTED_CLASSES = 10, 5, 10
KEY_COMMENTS = {
    "study": "results go to results/<study>/",
    "topics": "each is learned against the rest",
    "classes": "the names of the classes are known before any label is",
    "features": "the study says which is best",
    "embedding_model": "it suits the languages of the texts and class names",
    "strategies": "random is the baseline",
    "start": "no label is known beforehand, and every label is counted",
    "m_values": "documents labelled per round",
    "rounds": "after the first batch",
    "trials": "more trials give narrower intervals",
    "pool_size": "documents that a strategy may pick from",
    "test_size": "documents that score every round",
}


def main(arguments: Namespace) -> None:
    if CONFIG_PATH.exists() or CONFIG_PATH.is_symlink():
        raise UserError(
            f"{CONFIG_PATH.absolute()} exists. Edit it, or run init in another directory."
        )
    if str(arguments.file) == SCIPY_DOCS:
        text = (PIPELINE_DIRECTORY / "examples" / "scipy-docs.yaml").read_text("utf-8")
    else:
        table_options = {
            key: value
            for key in (*TABLE_KEYS, "multi_label")
            if (value := getattr(arguments, key, None)) is not None
        }
        text = _format_yaml(_propose_config(arguments.file, table_options))
    write_file(CONFIG_PATH, text)
    print(f"Wrote {CONFIG_PATH}. Next: fewlabels run")


def _propose_config(path: Path, table_options: dict[str, Any]) -> dict[str, Any]:
    """Print a summary of the table at `path`, and return config values scaled to its size."""
    study = re.sub(r"[^\w.-]+", "-", get_table_stem(path)).strip(".-")[:60]
    values = {
        "study": study if study.lower() not in ("", "published") else "study",
        "corpus": str(path),
        **table_options,
    }
    config = validate_config(values)
    documents = read_documents(config)
    if not {"text_columns", "label_column"} <= table_options.keys():
        values |= {"text_columns": documents.text_columns, "label_column": documents.label_setting}
        text_columns = ", ".join(documents.text_columns)
        label_columns = documents.label_column or ", ".join(documents.indicator_columns)
        print(f"Text: column {text_columns}. Labels: column {label_columns}.")
    corpus = build_corpus(documents)
    index = LabelIndex.from_documents(corpus.documents, is_multi_label=config.multi_label)
    print(f"{path}: {index.describe_rows(corpus.excluded_counts)}", *corpus.notes, sep="\n")
    class_sizes = index.count_documents()
    class_summary = ", ".join(
        f"{name} ({count:,})" for name, count in class_sizes[:MAX_PRINTED_CLASSES]
    )
    if len(class_sizes) > MAX_PRINTED_CLASSES:
        class_summary += ", …"
    print(f"{len(class_sizes):,} classes: {class_summary}")
    if index.distinct_text_count < MIN_TEXT_COUNT:
        raise UserError(
            f"A study needs at least {MIN_TEXT_COUNT} different labelled texts, and {path} has "
            f"{index.distinct_text_count}. To start labelling, use `fewlabels suggest`."
        )

    class_count = len(class_sizes)
    class_texts = []
    if index.has_several_labels and not config.multi_label:
        print("Each topic is learned against the rest. --multi-label learns all classes at once.")
        values["topics"] = [name for name, _ in class_sizes[:MAX_TOPIC_COUNT]]
        class_count = 2
    else:
        values["classes"] = CLASSES_FROM_LABELS
        class_texts = [format_class_text(name) for name, _ in class_sizes]
    pool_size = min(2000 if class_count <= 10 else 5000, 2 * index.distinct_text_count // 3)
    batch_size = min(
        10 if class_count <= 10 else 20 if class_count <= 30 else 50, max(1, pool_size // 10)
    )
    texts = [document.text for document in corpus.documents]
    best, _ = recommend_config(config, texts, class_texts)
    values |= {
        # With many classes a trial takes seconds, so the tfidf baseline is omitted.
        "features": sorted({"tfidf", *best.features}) if class_count <= 10 else best.features,
        **({"embedding_model": best.embedding_model} if uses_embeddings(best) else {}),
        "strategies": ["random", "uncertainty", "auto"],
        "start": "cold",
        "m_values": [batch_size],
        "rounds": min(20, pool_size // batch_size - 1),
        "trials": 20 if class_count <= 10 else 10,
        "pool_size": pool_size,
        "test_size": min(2000, index.distinct_text_count - pool_size),
    }
    raise_validation_errors(checks.check_against_corpus(validate_config(values), index))
    return values


def _format_yaml(values: dict[str, Any]) -> str:
    lines = ["# A study of fewlabels. Start it with `fewlabels run`."]
    for key, value in values.items():
        comment = f"  # {KEY_COMMENTS[key]}" if key in KEY_COMMENTS else ""
        # JSON is valid YAML, and its quotes keep names such as "no" or "001" strings.
        lines.append(f"{key}: {json.dumps(value, ensure_ascii=False)}{comment}")
    return "\n".join(lines) + "\n"
