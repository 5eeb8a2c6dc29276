"""The two compiled inner loops of k-means, which take most of a `representative` trial's time."""

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.models.jit import compile_function, enable_slp_vectorizer

# Clusters are scored a block at a time, with one local variable for each lane of the block. That
# keeps the totals in vector registers: a loop over the lanes is several times as slow.
BLOCK_WIDTHS = (4, 10)


@enable_slp_vectorizer
@compile_function()
def update_products(
    indptr: Indices,
    terms: Indices,
    values: Floats,
    weights: Floats,
    assignments: Indices,
    nearest: Indices,
    sums: Floats,
    products: Floats,
) -> None:
    """Move documents to their `nearest` clusters, and add documents @ sums to `products`.

    The first three arrays are the documents in CSR form. `sums` holds each cluster's weighted sum
    by block, term and lane. It and `assignments`, where -1 means unassigned, are updated in place.
    """
    block_count, _, width = sums.shape
    for i in range(len(assignments)):
        old, new = assignments[i], nearest[i]
        assignments[i] = new
        for cluster, weight in ((new, weights[i]), (old, -weights[i])):
            if old != new and cluster >= 0:
                block, lane = divmod(cluster, width)
                for j in range(indptr[i], indptr[i + 1]):
                    sums[block, terms[j], lane] += weight * values[j]
    for block in range(block_count):
        for i in range(len(assignments)):
            p0 = p1 = p2 = p3 = p4 = p5 = p6 = p7 = p8 = p9 = 0.0
            row = products[i, block * width :]
            if width == 4:
                for j in range(indptr[i], indptr[i + 1]):
                    v, s = values[j], sums[block, terms[j]]
                    p0, p1, p2, p3 = p0 + v * s[0], p1 + v * s[1], p2 + v * s[2], p3 + v * s[3]
                for lane, total in enumerate((p0, p1, p2, p3)):
                    row[lane] += total
            else:
                for j in range(indptr[i], indptr[i + 1]):
                    v, s = values[j], sums[block, terms[j]]
                    p0, p1, p2, p3 = p0 + v * s[0], p1 + v * s[1], p2 + v * s[2], p3 + v * s[3]
                    p4, p5, p6, p7 = p4 + v * s[4], p5 + v * s[5], p6 + v * s[6], p7 + v * s[7]
                    p8, p9 = p8 + v * s[8], p9 + v * s[9]
                for lane, total in enumerate((p0, p1, p2, p3, p4, p5, p6, p7, p8, p9)):
                    row[lane] += total


@compile_function()
def assign_clusters(
    products: Floats,
    weights: Floats,
    assignments: Indices,
    k: int,
    spherical: bool,
    nearest: Indices,
    similarities: Floats,
) -> int:
    """Fill `nearest` and `similarities` for each document; return how many change cluster."""
    scale, offset = np.zeros(k), np.zeros(k)
    for i in range(len(assignments)):
        if assignments[i] >= 0:
            scale[assignments[i]] += weights[i]
            # |sum|² is the total of its members' products with it, which avoids a pass over terms.
            offset[assignments[i]] += weights[i] * products[i, assignments[i]]
    for c in range(k):
        size, squared_length = scale[c], offset[c]
        if size == 0:
            offset[c] = np.inf
        elif spherical:
            scale[c], offset[c] = (squared_length**-0.5 if squared_length > 1e-12 else 0.0), 0.0
        else:
            scale[c], offset[c] = 1 / size, squared_length / (2 * size * size)
    moved_count = 0
    for i in range(len(assignments)):
        best, best_score = 0, -np.inf
        for c in range(k):
            score = products[i, c] * scale[c] - offset[c]
            # Equal centres, from duplicate texts, must not swap documents because of rounding.
            if score > best_score + 1e-12:
                best, best_score = c, score
        nearest[i], similarities[i] = best, best_score
        moved_count += best != assignments[i]
    return moved_count
