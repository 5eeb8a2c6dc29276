"""A user's table as a corpus: its rows that have both a text and a label."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

from fewlabels.base.files import compute_sha256
from fewlabels.config.settings import Config
from fewlabels.corpus.documents import Corpus, Document
from fewlabels.tables import Documents, read_classes, read_documents


def read_corpus(config: Config) -> Corpus:
    known_classes = read_classes(path) if (path := config.class_list_path) else {}
    return build_corpus(read_documents(config, known_classes=known_classes))


def build_corpus(rows: Documents) -> Corpus:
    path, columns = rows.table.path, list[Iterable[Any]]([rows.ids, rows.texts, rows.labels])
    if rows.guesses is not None:
        columns.append(map("".join, rows.guesses))
    if rows.guess_confidences is not None:
        columns.append(rows.guess_confidences.tolist())
    documents = list(map(Document, *columns, strict=True))
    with_text = [row for row in documents if row.text]
    labelled = [row for row in compress(documents, rows.is_labelled) if row.text]
    left_out = {
        "with an empty text": len(rows.ids) - len(with_text),
        "unlabelled": len(with_text) - len(labelled),
    }
    return Corpus(labelled, {path.name: compute_sha256(path)}, left_out, rows.notes)
