"""Norms, distances and chunking that several strategies share."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, diags_array

from fewlabels.base.arrays import Floats
from fewlabels.base.vectors import Vectors

# A method that compares all pairs of documents sees a random sample of at most this size.
SAMPLE_SIZE = 4000
MAX_PAIRS_PER_CHUNK = 2_000_000


def compute_inverse_norms(points: Vectors) -> Floats:
    """Return 1 / |x|, or 0 for an empty document, whose cosine with any other is then 0."""
    lengths = np.sqrt(points.squared_norms, dtype=np.float64)
    return np.asarray(1 / np.where(lengths > 0, lengths, np.inf))


def normalise_vectors(points: Vectors) -> Vectors:
    scale = compute_inverse_norms(points)
    dense = points.dense * scale[:, None].astype(points.dense.dtype)
    return Vectors(csr_array(diags_array(scale) @ points.sparse), dense)


def compute_squared_distances(rows: Vectors, columns: Vectors) -> Floats:
    squares = rows.gram(columns)
    squares *= -2
    squares += rows.squared_norms[:, None]
    squares += columns.squared_norms
    return np.maximum(squares, 0, out=squares)


def iter_pairwise_chunks(points: Vectors, column_count: int) -> Iterator[Vectors]:
    """Yield chunks of `points` whose matrix against `column_count` others has a bounded size."""
    if len(points):
        yield from points.iter_chunks(max(1, MAX_PAIRS_PER_CHUNK // column_count))


def compute_min_squared_distances(points: Vectors, centres: Vectors) -> Floats:
    """Return each point's squared distance to the nearest centre, or infinity if there is none."""
    if len(centres) == 0:
        return np.full(len(points), np.inf)
    chunks = iter_pairwise_chunks(points, len(centres))
    minima = [compute_squared_distances(chunk, centres).min(axis=1) for chunk in chunks]
    return np.concatenate(minima)
