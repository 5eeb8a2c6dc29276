"""A corpus in memory, and an order of documents that is independent of the source's order."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fewlabels.base.arrays import Indices
from fewlabels.base.names import make_label_key


class Document(NamedTuple):
    id: str
    text: str
    labels: tuple[str, ...]
    guess: str | None = None
    """None if the corpus has no guesses, and "" if only this document has none."""
    guess_confidence: float | None = None


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    hashes: dict[str, str]
    """The SHA-256 of each source file, by name."""
    excluded_counts: dict[str, int] = field(default_factory=dict)
    """How many of the source's records are not in the corpus, by reason."""
    notes: tuple[str, ...] = ()


def select_classes(documents: Iterable[Document], classes: Iterable[str]) -> list[Document]:
    """Return all `documents`, with only those of their labels that are among `classes`."""
    keys = set(map(make_label_key, classes))
    return [
        document._replace(labels=tuple(x for x in document.labels if make_label_key(x) in keys))
        for document in documents
    ]


def compute_canonical_order(ids: Sequence[str]) -> Indices:
    """Return the indices sorted by a hash of the id, so that ties do not favour the first rows."""
    digests = b"".join(hashlib.md5(key.encode(), usedforsecurity=False).digest() for key in ids)
    return np.argsort(np.frombuffer(digests, "S16"), kind="stable")


def find_first_copies(keys: Iterable[str]) -> Indices:
    """Return, for each of `keys`, the index of the first key that equals it."""
    first_indices: dict[str, int] = {}
    return np.array(
        [first_indices.setdefault(key, index) for index, key in enumerate(keys)], np.intp
    )
