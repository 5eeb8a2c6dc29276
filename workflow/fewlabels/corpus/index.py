"""What trials need of a corpus besides its features: its labels, guesses and duplicate texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from fewlabels.base import archive
from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.names import make_label_key
from fewlabels.base.texts import make_text_key
from fewlabels.config.settings import ALL_CLASSES
from fewlabels.corpus.documents import Document, find_first_copies


@dataclass(frozen=True)
class LabelIndex:
    names: list[str]
    """The labels, sorted. A label's number is its index in this list."""
    pairs: Indices
    """One row (document index, label number) for each label of each document."""
    first_copy: Indices
    """For each document, the index of the first one with the same text."""
    is_multi_label: bool = False
    guesses: list[str] | None = None
    """Each document's guess, or "" if it has none."""
    guess_confidences: Floats | None = None

    @classmethod
    def from_documents(cls, documents: Sequence[Document], *, is_multi_label: bool = False) -> Self:
        names = sorted(
            {label for document in documents for label in document.labels}, key=make_label_key
        )
        numbers = {name: number for number, name in enumerate(names)}
        pairs = [
            (index, numbers[label])
            for index, document in enumerate(documents)
            for label in document.labels
        ]
        first_copy = find_first_copies(make_text_key(document.text) for document in documents)
        guesses = [document.guess for document in documents if document.guess is not None]
        confidences = [d.guess_confidence for d in documents if d.guess_confidence is not None]
        return cls(
            names,
            np.array(pairs, np.intp).reshape(-1, 2),
            first_copy,
            is_multi_label,
            guesses or None,
            np.array(confidences) if confidences else None,
        )

    def __len__(self) -> int:
        return len(self.first_copy)

    @property
    def distinct_text_count(self) -> int:
        """The number of different texts."""
        return int(np.count_nonzero(self.first_copy == np.arange(len(self))))

    @property
    def has_several_labels(self) -> bool:
        """Whether some document has more than one label."""
        return bool((np.diff(self.pairs[:, 0]) == 0).any())

    def describe_rows(self, excluded_counts: Mapping[str, int]) -> str:
        """Return a summary of the source's records, given the excluded counts by reason."""
        others = "".join(f", {count:,} {reason}" for reason, count in excluded_counts.items())
        return (
            f"{len(self) + sum(excluded_counts.values()):,} rows: {len(self):,} labelled documents"
            f"{others}. {len(self) - self.distinct_text_count:,} of the documents repeat another's "
            "text."
        )

    def count_documents(self, topics: Sequence[str] = ()) -> list[tuple[str, int]]:
        """Return the document count of each of `topics`, or else of each label, largest first."""
        counts = np.bincount(self.pairs[:, 1], minlength=len(self.names)).tolist()
        if topics:
            counts = [int(self.compute_targets(topic).sum()) for topic in topics]
        return sorted(zip(topics or self.names, counts, strict=True), key=lambda pair: -pair[1])

    def find_label(self, topic: str) -> int | None:
        """Return the number of the label `topic`, ignoring case, or None."""
        keys = [make_label_key(name) for name in self.names]
        return keys.index(make_label_key(topic)) if make_label_key(topic) in keys else None

    def compute_targets(self, topic: str) -> Indices:
        """Return each document's label number for ALL_CLASSES, else 1 if it has `topic` or 0.

        If `is_multi_label`, the result for ALL_CLASSES is a LabelMatrix.
        """
        if topic == ALL_CLASSES and self.is_multi_label:
            matrix = np.zeros((len(self), len(self.names)), np.int8)
            matrix[*self.pairs.T] = 1
            return matrix
        if topic == ALL_CLASSES:
            return self.pairs[:, 1]
        classes = np.zeros(len(self), np.intp)
        classes[self.pairs[self.pairs[:, 1] == self.find_label(topic), 0]] = 1
        return classes

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**archive.load_computed(path))
