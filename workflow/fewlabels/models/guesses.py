"""Unverified labels from a language model or rules, by pool document."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.limits import MAX_CLASS_COUNT
from fewlabels.base.names import make_label_key

NO_GUESS = -1
# A value is a class if it has this many documents, or the root of the guess count times the factor
# if that is more. In a small table, MIN_CLASS_SHARE of the guesses suffices.
MIN_CLASS_SIZE, CLASS_SIZE_FACTOR, MIN_CLASS_SHARE = 3, 0.1, 0.02


@dataclass(frozen=True, eq=False)
class Guesses:
    """At most one guessed value for each document. A value need not be a class name."""

    values: list[str]
    """The values that are distinct by `make_label_key`, in the order of those keys."""
    indices: Indices
    """Each document's index into `values`, or NO_GUESS."""
    confidences: Floats
    """Each document's confidence on any scale, or NaN."""

    @classmethod
    def from_rows(
        cls,
        values: Sequence[str],
        confidences: Floats | None,
        documents: Indices,
        document_count: int,
    ) -> Self:
        """Index each row's guess ("" for none) by the row's element of `documents`.

        A row with a negative document is ignored. A document with several rows gets their most
        frequent guess, and the mean of its confidences. The order of the rows has no effect.
        """
        distinct, value_indices = _index_values(values)
        rows = np.flatnonzero((value_indices != NO_GUESS) & (documents >= 0))
        pairs, pair_indices, counts = np.unique(
            documents[rows].astype(np.int64) * len(distinct) + value_indices[rows],
            return_inverse=True,
            return_counts=True,
        )
        numbers = np.full(len(rows), np.nan) if confidences is None else confidences[rows]
        is_given = np.isfinite(numbers)
        given_counts = np.bincount(pair_indices[is_given], minlength=len(pairs))
        sums = np.bincount(pair_indices[is_given], numbers[is_given], len(pairs))
        # Rounding keeps equal confidences tied, whatever the number and order of their rows.
        means = np.float32(sums / np.where(given_counts, given_counts, np.nan))
        pair_documents, pair_values = np.divmod(pairs, max(len(distinct), 1))
        order = np.lexsort((-means, -counts, pair_documents))
        best = order[np.unique(pair_documents[order], return_index=True)[1]]
        result = cls(distinct, np.full(document_count, NO_GUESS), np.full(document_count, np.nan))
        result.indices[pair_documents[best]] = pair_values[best]
        result.confidences[pair_documents[best]] = np.asarray(means)[best]
        return result

    @cached_property
    def digest(self) -> str:
        """A digest of everything that a model reads from the guesses."""
        keys = json.dumps(list(map(make_label_key, self.values))).encode()
        arrays = self.indices.astype(np.int64), np.nan_to_num(self.confidences, nan=np.inf)
        return hashlib.sha256(keys + b"".join(array.tobytes() for array in arrays)).hexdigest()

    def get_values(self, documents: Indices | Sequence[int]) -> list[str]:
        """Return the guess of each of `documents`, or "" if it has none."""
        values = [*self.values, ""]
        return [values[i] for i in self.indices[np.asarray(documents, np.intp)].tolist()]

    def rename_values(self, resolve: Callable[[str], str]) -> Self:
        """Return the guesses with each value replaced by `resolve(value)`; "" removes a value."""
        values, new_indices = _index_values(list(map(resolve, self.values)))
        return type(self)(values, np.append(new_indices, NO_GUESS)[self.indices], self.confidences)

    def find_classes(self) -> list[str]:
        """Return the values that are frequent enough to be classes, the most frequent first."""
        counts = np.bincount(self.indices[self.indices != NO_GUESS], minlength=len(self.values))
        guess_count = int(counts.sum())
        min_size = max(MIN_CLASS_SIZE, CLASS_SIZE_FACTOR * math.sqrt(guess_count))
        # Values that mostly occur once are free text, also in a small table.
        if 2 * np.count_nonzero(counts == 1) <= guess_count:
            min_size = min(min_size, MIN_CLASS_SHARE * guess_count)
        order = np.argsort(-counts, kind="stable")[:MAX_CLASS_COUNT]
        return [self.values[i] for i in order if counts[i] >= max(min_size, 1)]


def _index_values(values: Sequence[str]) -> tuple[list[str], Indices]:
    """Return the distinct values in their most frequent spelling, and each value's index."""
    counts = Counter(values)
    keys = {value: make_label_key(value) for value in counts}
    # A later spelling replaces an earlier one of the same key.
    spellings = {keys[v]: v.strip() for v in sorted(counts, key=lambda v: (counts[v], v))}
    index_by_key = {key: i for i, key in enumerate(sorted(filter(None, spellings)))}
    indices = np.array([index_by_key.get(keys[value], NO_GUESS) for value in values], np.intp)
    return [spellings[key] for key in index_by_key], indices
