"""The dense view of `lsa` and `combined`, through which the unlabelled pool guides the classifier.

It is fitted on the pool, or a sample of it, and then transforms each document independently:

1. principal components of the lexical vectors, at three ranks, each normalised to unit length;
2. for `combined`, the centred sentence embedding is appended;
3. the nearest landmarks are added, so that a label generalises to similar documents.

A saved model contains the view, so the view stores no vector of a single document: the axes and
the landmarks are computed from the means of disjoint groups of similar documents.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from fewlabels.base.arrays import Floats, Indices, Mask, create_rng
from fewlabels.base.progress import ProgressCallback, ignore_progress
from fewlabels.base.vectors import Vectors, normalise_rows
from fewlabels.features.counts import MIN_TEXT_COUNT

RANKS = (10, 30, 100)
# The number of leading dimensions of a view that are components. Any others are the embedding.
COMPONENT_COUNT = sum(RANKS)
MAX_SAMPLE_SIZE = 2000
# By default the embedding has the weight of the lexical vector and its components together.
EMBEDDING_WEIGHT = 2**0.5
BATCH_SIZE = 2048


@dataclass(frozen=True)
class View:
    """In the methods, `sources` are a corpus's lexical vectors and, for `combined`, embeddings."""

    axes: Floats
    centres: list[Floats]
    """For each source, the mean that is subtracted from its components or embeddings."""
    landmarks: Floats
    term_indices: Indices
    """Each term's row in `axes`. The terms that the sample lacks share one zero row."""
    neighbour_count: int = 2
    neighbour_weight: float = 0.6
    """The weight of the mean of the nearest landmarks, where the document itself has 1."""
    embedding_weight: float = EMBEDDING_WEIGHT
    """The length of the embedding, where the components have 1."""

    def transform(
        self,
        sources: Sequence[Vectors],
        rows: Indices,
        progress: ProgressCallback = ignore_progress,
    ) -> Floats:
        """Return the dense vectors of the documents at `rows`."""
        dense = np.empty((len(rows), self.landmarks.shape[1]), np.float32)
        for start in range(0, len(rows), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            dense[batch] = self._add_neighbours(self.project_documents(sources, rows[batch]))
            progress("Finding similar texts", min(batch.stop, len(rows)), len(rows))
        if len(sources) == 1:
            # Centring would give a text with no known term a direction, and so a confident class.
            dense[~_has_terms(sources[0], rows)] = 0
        return dense

    def project_documents(self, sources: Sequence[Vectors], rows: Indices) -> Floats:
        """Return the vectors of the documents at `rows` before the landmarks are added."""
        terms = sources[0].sparse[rows]
        csr_parts = terms.data, self.term_indices[terms.indices], terms.indptr
        latent = csr_array(csr_parts, (len(rows), len(self.axes))) @ self.axes - self.centres[0]
        blocks = [
            normalise_rows(np.hstack([normalise_rows(latent[:, :rank].copy()) for rank in RANKS]))
        ]
        for embeddings, centre in zip(sources[1:], self.centres[1:], strict=True):
            blocks.append(self.embedding_weight * normalise_rows(embeddings.dense[rows] - centre))
        return normalise_rows(np.hstack(blocks))

    @cached_property
    def _unit_landmarks(self) -> Floats:
        return normalise_rows(self.landmarks.copy())

    def _add_neighbours(self, dense: Floats) -> Floats:
        similarities, rows = dense @ self._unit_landmarks.T, np.arange(len(dense))
        count, total = min(self.neighbour_count, len(self.landmarks)), np.zeros_like(dense)
        # For so few neighbours, repeated passes are several times faster than a partition.
        for _ in range(count):
            nearest = similarities.argmax(axis=1)
            similarities[rows, nearest] = -np.inf
            total += self.landmarks[nearest]
        return normalise_rows(dense + self.neighbour_weight / count * total)


def fit_view(
    sources: Sequence[Vectors],
    pool: Indices,
    seed: int,
    trial: int,
    embedding_weight: float = EMBEDDING_WEIGHT,
) -> View:
    """Fit a view on the documents at the rows `pool`, or on a random sample of them."""
    if len(pool) > MAX_SAMPLE_SIZE:
        rng = create_rng(seed, "landmarks", trial)
        pool = np.sort(rng.choice(pool, MAX_SAMPLE_SIZE, replace=False))
    # A zero vector would not hide the other members of its group.
    rows_with_terms = pool[_has_terms(sources[0], pool)]
    lexical = sources[0][rows_with_terms]
    group_means = csr_array(group_documents(lexical.gram(lexical)) @ lexical.sparse)
    axes = compute_principal_axes(group_means)
    centres = [group_means.sum(axis=0) / max(group_means.shape[0], 1) @ axes]
    for embeddings in sources[1:]:
        centre = embeddings.dense[pool].mean(axis=0)
        centres.append(centre if len(pool) >= MIN_TEXT_COUNT else np.zeros_like(centre))
    is_used = axes.any(axis=1)
    view = View(
        axes=np.vstack([np.zeros_like(axes[:1]), axes[is_used]]),
        centres=[centre.astype(np.float32) for centre in centres],
        landmarks=np.empty((0, 0)),
        term_indices=(np.cumsum(is_used) * is_used).astype(np.int32),
        embedding_weight=embedding_weight,
    )
    dense = view.project_documents(sources, pool if len(sources) > 1 else rows_with_terms)
    return replace(view, landmarks=group_documents(dense @ dense.T) @ dense)


def group_documents(similarities: Floats) -> csr_array:
    """Partition documents into groups of at least MIN_TEXT_COUNT similar ones (microaggregation).

    Return the groups-by-documents matrix whose product with the documents' vectors gives the
    groups' means. With too few documents for two groups, it is a single zero row.
    """
    document_count = len(similarities)
    if document_count < 2 * MIN_TEXT_COUNT:
        return csr_array((1, document_count), dtype=np.float32)
    groups, group_count = np.full(document_count, -1), 0
    density = np.partition(similarities, -MIN_TEXT_COUNT, axis=1)[:, -MIN_TEXT_COUNT]
    for row in np.argsort(-density, kind="stable").tolist():
        if groups[row] >= 0:
            continue
        if group_count == document_count // MIN_TEXT_COUNT:
            groups[row] = groups[np.where(groups >= 0, similarities[row], -np.inf).argmax()]
            continue
        groups[row] = group_count
        for _ in range(MIN_TEXT_COUNT - 1):
            groups[np.where(groups < 0, similarities[row], -np.inf).argmax()] = group_count
        group_count += 1
    weights = (1 / np.bincount(groups)[groups]).astype(np.float32)
    return csr_array((weights, (groups, np.arange(document_count))))


def compute_principal_axes(rows: csr_array) -> Floats:
    """Return the terms-by-components matrix of an exact PCA, from the centred Gram matrix."""
    from scipy.linalg import eigh

    kernel = Vectors.from_matrix(rows).gram(Vectors.from_matrix(rows))
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    size = len(kernel)
    values, vectors = eigh(kernel, subset_by_index=(max(0, size - max(RANKS)), size - 1))
    components = np.flatnonzero(values > 1e-3)[::-1]
    vectors = vectors[:, components] - vectors[:, components].mean(axis=0)
    axes = np.zeros((rows.shape[1], max(RANKS)), np.float32)
    axes[:, : len(components)] = rows.T @ (vectors / np.sqrt(values[components]))
    return axes


def _has_terms(lexical: Vectors, rows: Indices) -> Mask:
    return np.asarray(np.diff(lexical.sparse.indptr)[rows] > 0)
