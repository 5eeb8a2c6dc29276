"""Array type aliases, seeded random generators and partial sorting."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Indices = NDArray[np.integer[Any]]
type Floats = NDArray[np.floating[Any]]
type Mask = NDArray[np.bool_]
type LabelMatrix = NDArray[np.int8]
"""A row for each document and a column for each class index: 1, 0 or UNKNOWN_LABEL."""

# The document was labelled before the class existed.
UNKNOWN_LABEL = -1


def pad_label_matrix(labels: Indices, class_count: int) -> LabelMatrix:
    """Return `labels` with columns of UNKNOWN_LABEL appended, up to `class_count` columns."""
    widths = (0, 0), (0, max(class_count - labels.shape[1], 0))
    return np.pad(labels.astype(np.int8, copy=False), widths, constant_values=UNKNOWN_LABEL)


def create_rng(*names: str | int) -> np.random.Generator:
    """Return a generator seeded by a hash of `names`, so that it depends on nothing else."""
    digest = hashlib.blake2b(repr(names).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def find_smallest_indices(values: Floats, count: int) -> Indices:
    """Return the indices of the `count` smallest values, ascending, with ties in index order."""
    if count < len(values):
        candidates = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
        return candidates[np.argsort(values[candidates], kind="stable")[:count]]
    return np.argsort(values, kind="stable")
