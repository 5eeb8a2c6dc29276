"""The SVM solver for many labels: dual coordinate descent (Hsieh et al. 2008), with no kernel.

liblinear has the same method, but would hold the dense block as a sparse matrix in double
precision, which is several times as slow. Like liblinear, this penalises the bias.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.vectors import Vectors
from fewlabels.models.jit import compile_function

# The largest projected gradient range at convergence; liblinear's default.
TOLERANCE = 0.1
# On noisy labels the dual converges long after the predictions do. Five times as many passes add
# under half a point of accuracy.
MAX_PASS_COUNT = 20


def fit_hyperplanes(
    documents: Vectors,
    positive_masks: list[Mask],
    C: float,
    bias: bool,
    weights: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return a normal (column) and a bias for each mask of positive documents."""
    sparse, term_count = documents.sparse, documents.sparse.shape[1]
    csr_indices = sparse.indptr.astype(np.uint64), sparse.indices.astype(np.uint32)
    values, dense = (np.ascontiguousarray(a, np.float32) for a in (sparse.data, documents.dense))
    curvature = np.maximum(documents.squared_norms + bias, 1e-12).astype(np.float64)
    normals = np.zeros((len(positive_masks), term_count + dense.shape[1]), np.float32)
    penalties = C * (np.ones(len(documents)) if weights is None else weights)

    def fit_hyperplane(is_positive: Mask, normal: Floats) -> float:
        return _run_coordinate_descent(
            *csr_indices, values, dense, curvature, is_positive, penalties, bias, normal
        )

    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, 8)) as executor:
        biases = list(executor.map(fit_hyperplane, positive_masks, normals))
    return np.ascontiguousarray(normals.T), np.array(biases)


@compile_function(nogil=True, fastmath={"reassoc", "contract"})
def _run_coordinate_descent(
    indptr: Indices,
    term_indices: Indices,
    values: Floats,
    dense: Floats,
    curvature: Floats,
    is_positive: Mask,
    penalties: Floats,
    bias: bool,
    normal: Floats,
) -> float:
    """Fit one hyperplane into `normal`, and return its bias. The first three arrays are CSR."""
    document_count, dense_width = dense.shape
    dense_normal = normal[len(normal) - dense_width :]
    dual, order = np.zeros(document_count), np.arange(document_count)
    b, active_count, visit_count, random_state = 0.0, document_count, 0, 1
    # Shrinking: a variable at a bound whose gradient is outside these limits is deactivated until
    # the active ones converge.
    upper, lower = np.inf, -np.inf
    while visit_count < MAX_PASS_COUNT * document_count:
        max_gradient, min_gradient, cursor = -np.inf, np.inf, 0
        visit_count += active_count
        while cursor < active_count:
            # The MINSTD generator shuffles the active documents.
            random_state = random_state * 48271 % 2147483647
            swap_index = cursor + random_state % (active_count - cursor)
            i = order[swap_index]
            order[swap_index], order[cursor] = order[cursor], i
            score = np.float32(0)
            for j in range(indptr[i], indptr[i + 1]):
                score += values[j] * normal[term_indices[j]]
            for j in range(dense_width):
                score += dense[i, j] * dense_normal[j]
            sign = 1.0 if is_positive[i] else -1.0
            gradient, C = sign * (float(score) + b) - 1, penalties[i]
            if (dual[i] == 0 and gradient > upper) or (dual[i] == C and gradient < lower):
                active_count -= 1
                order[cursor], order[active_count] = order[active_count], i
                continue
            cursor += 1
            new_dual = min(max(float(dual[i] - gradient / curvature[i]), 0.0), C)
            gradient = gradient if new_dual != dual[i] else 0.0
            max_gradient, min_gradient = max(max_gradient, gradient), min(min_gradient, gradient)
            if gradient:
                step = np.float32(sign * (new_dual - dual[i]))
                dual[i] = new_dual
                for j in range(indptr[i], indptr[i + 1]):
                    normal[term_indices[j]] += step * values[j]
                for j in range(dense_width):
                    dense_normal[j] += step * dense[i, j]
                b += float(step) * bias
        upper = max_gradient if max_gradient > 0 else np.inf
        lower = min_gradient if min_gradient < 0 else -np.inf
        if max(max_gradient, 0) - min(min_gradient, 0) <= TOLERANCE:
            if active_count == document_count:
                break
            active_count, upper, lower = document_count, np.inf, -np.inf
    return b
