"""The multi-label classifier for `lsa` and `combined`, which also uses the class names and pool.

1. The names give each class a prior score: a regression on the names alone, plus the similarity to
   its own name. The labels decide its weight, so meaningless names get none.
2. Kernel ridge regression fits the rest. A class's keywords and prior score are extra features.
3. The leave-one-out scores set each class's threshold.

The constants were chosen on the corpora that docs/label-savings.md marks as used in development.
A hinge loss, self-training, class centres and whitening the embeddings were no better.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, LabelMatrix, pad_label_matrix
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features.views import COMPONENT_COUNT
from fewlabels.models import thresholds
from fewlabels.models.binary_relevance import CONSTANT_SCORE
from fewlabels.models.class_keywords import select_class_keywords
from fewlabels.models.classifier import ClassNames, MultiLabelModel
from fewlabels.models.examples import Examples, KernelCache
from fewlabels.models.guided import SAMPLE_SIZE
from fewlabels.models.keywords import compute_term_rates
from fewlabels.models.ridge import RidgeProblem, solve_ridge

# The weight of the LSA components in the kernel. They blur the classes that share a subject.
COMPONENT_WEIGHT_COMBINED, COMPONENT_WEIGHT_LSA = 0.15, 0.5
# The ridge penalty is this divided by `C`. The minimum keeps duplicate documents solvable.
PENALTY_TIMES_C, MIN_PENALTY = 2.5, 0.01
# Above this many labels, the iterative solver is faster than the exact one.
MAX_EXACT_LABEL_COUNT = 1000
# The regression on the names: its target and its penalty. Then the weight of plain similarity.
NAME_TARGET, NAME_PENALTY, NAME_SIMILARITY_WEIGHT = 1.5, 0.1, 0.7
# The names' prior weight of 1 counts as this many positive labels.
NAME_PRIOR_COUNT = 5
# The prior variance of a class's deviation from the names' shared weight.
CLASS_NAME_WEIGHT_VARIANCE = 0.1
# This many labels are enough to weight the names, and to fit a class without its unknown labels.
SUBSET_SIZE = 300
# An unknown label with a regression score below this is probably negative; any other is a suspect.
# A class's unknown labels are imputed only if it has at most MAX_SUSPECT_COUNT suspects.
MAX_NEGATIVE_SCORE, MAX_SUSPECT_COUNT = 0.4, 4
# A score of 1, where the margin ends, is this many logits from the threshold.
LOGITS_PER_SCORE = 4


@dataclass(frozen=True)
class _Regression:
    """Raw scores of the classes as hyperplanes, and the labels' leave-one-out scores."""

    normals: Floats
    biases: Floats
    held_out_scores: Floats


class GuidedMultiLabelClassifier:
    """Fits the model above. Its time is linear in the labels beyond MAX_EXACT_LABEL_COUNT."""

    def __init__(self, pool: Vectors, config: Config, class_names: ClassNames | None) -> None:
        self._pool, self._class_names = pool, class_names
        self._penalty = max(PENALTY_TIMES_C / config.C, MIN_PENALTY)
        self._is_balanced = config.class_weight == "balanced"
        self._kernel_cache = KernelCache(pool)
        self._sample = next(pool.iter_chunks(SAMPLE_SIZE))
        self._term_rates = compute_term_rates(self._sample)
        sample_size = len(self._sample)
        self._mean = self._sample.compute_weighted_sums(np.full((sample_size, 1), 1 / sample_size))
        has_embedding = pool.dense.shape[1] > COMPONENT_COUNT
        self._component_weight = (
            COMPONENT_WEIGHT_COMBINED if has_embedding else COMPONENT_WEIGHT_LSA
        )
        self._factors = np.ones(len(self._mean), np.float32)
        self._factors[pool.sparse.shape[1] :][:COMPONENT_COUNT] = self._component_weight**0.5

    def fit(self, rows: Indices, labels: Indices) -> MultiLabelModel | None:
        names = self._class_names
        labels = pad_label_matrix(labels, len(names.vectors) if names else 0)
        has_positive = (labels == 1).any(axis=0)
        is_learnable = has_positive & (labels == 0).any(axis=0)
        if names:
            is_learnable[names.declared] = True
        if not is_learnable.any():
            return None
        classes = np.flatnonzero(is_learnable | has_positive)
        normals, biases = self._fit_classes(rows, labels[:, classes], classes)
        all_classes = np.arange(labels.shape[1])
        if len(classes) == len(all_classes):
            return MultiLabelModel(all_classes, normals, biases)
        all_normals = np.zeros((len(normals), len(all_classes)), np.float32)
        all_biases = np.full(len(all_classes), -CONSTANT_SCORE)
        all_normals[:, classes], all_biases[classes] = normals, biases
        return MultiLabelModel(all_classes, all_normals, all_biases)

    def _fit_classes(
        self, rows: Indices, labels: LabelMatrix, classes: Indices
    ) -> tuple[Floats, Floats]:
        """Return the normals and biases of `classes`, which are the columns of `labels`."""
        documents, names = self._pool[rows], self._get_name_vectors(classes)
        kernel = None
        if len(rows) <= MAX_EXACT_LABEL_COUNT:
            components = documents.dense[:, :COMPONENT_COUNT]
            kernel = self._kernel_cache.get_kernel(rows, documents)
            kernel = kernel - (1 - self._component_weight) * (components @ components.T)
        examples = Examples(documents.scale_dimensions(self._factors), labels, kernel)
        labels, targets = self._impute_unknown_labels(examples, documents, names)
        regression = self._fit_regression(replace(examples, labels=labels), targets, names)
        normals = regression.normals
        pool_scores = self._sample.project(normals) + regression.biases.astype(np.float32)
        slope, intercepts = thresholds.fit_logistic_curve(regression.held_out_scores, labels)
        if self._is_balanced:
            cutoffs = thresholds.compute_balanced_cutoffs(labels)
        else:
            cutoffs = thresholds.compute_f1_cutoffs(slope * pool_scores + intercepts, labels)
        normals *= slope / LOGITS_PER_SCORE
        return normals, (slope * regression.biases + intercepts - cutoffs) / LOGITS_PER_SCORE

    def _impute_unknown_labels(
        self, examples: Examples, unscaled: Vectors, names: Vectors
    ) -> tuple[LabelMatrix, Floats]:
        """Return the labels and the regression's targets, with some unknown ones filled in.

        A class that was added at its first occurrence is absent from the earlier documents, and
        one that was added late is not. A fit to the known labels tells the two apart. In the first
        case, unknown labels become 0, except the suspects, whose target is their own score.
        """
        labels, targets = examples.labels.astype(np.int8), (examples.labels == 1).astype(np.float32)
        is_unknown = labels == UNKNOWN_LABEL
        known_counts = (~is_unknown).sum(axis=0)
        is_new = is_unknown.any(axis=0) & (known_counts > 0) & (known_counts <= SUBSET_SIZE)
        if not is_new.any():
            return labels, targets
        is_unknown, columns = is_unknown[:, is_new], np.flatnonzero(is_new)
        rows = np.flatnonzero(~is_unknown.all(axis=1))
        known = _select_rows(replace(examples, labels=labels[:, columns]), rows)
        regression = self._fit_regression(known, targets[np.ix_(rows, columns)], names[columns])
        scores = unscaled.project(regression.normals) + regression.biases
        is_suspect = is_unknown & (scores >= MAX_NEGATIVE_SCORE)
        is_imputed = is_unknown & (is_suspect.sum(axis=0) <= MAX_SUSPECT_COUNT)
        labels[:, columns] = np.where(is_imputed & ~is_suspect, 0, labels[:, columns])
        targets[:, columns] += is_imputed * is_suspect * scores
        return labels, targets

    def _get_name_vectors(self, classes: Indices) -> Vectors:
        """Return the scaled vectors of the names of `classes`; without names, zero vectors."""
        if self._class_names:
            return self._class_names.vectors[classes].scale_dimensions(self._factors)
        sparse = csr_array((len(classes), self._pool.sparse.shape[1]), dtype=np.float32)
        return Vectors(sparse, np.zeros((len(classes), self._pool.dense.shape[1]), np.float32))

    def _fit_regression(self, examples: Examples, targets: Floats, names: Vectors) -> _Regression:
        """Fit steps 1 and 2. An unknown label is left out unless its target is nonzero."""
        documents, labels = examples.documents, examples.labels.astype(np.int8, copy=False)
        identity = np.eye(len(names))
        name_duals = NAME_TARGET * np.linalg.inv(names.gram(names) + NAME_PENALTY * identity)
        name_duals += NAME_SIMILARITY_WEIGHT * identity
        mean_scores = names.project(self._mean * self._factors[:, None])[:, 0] @ name_duals
        if len(labels) == 0:
            normals = names.compute_weighted_sums(name_duals) * self._factors[:, None]
            return _Regression(normals.astype(np.float32), -mean_scores, targets)

        priors = (documents.gram(names) @ name_duals - mean_scores).astype(np.float32)
        name_weight = self._estimate_name_weight(examples, priors)
        keywords = select_class_keywords(documents.sparse, labels, names.sparse, self._term_rates)
        deviation = CLASS_NAME_WEIGHT_VARIANCE**0.5
        features = deviation * priors.T[:, :, None], keywords.compute_features(documents.sparse)
        solution = solve_ridge(
            RidgeProblem(
                documents,
                examples.kernel,
                targets - name_weight * priors,
                (labels != UNKNOWN_LABEL) | (targets != 0),
                np.concatenate(features, axis=2),
                self._penalty,
            )
        )
        name_weights = name_weight + deviation * solution.feature_weights[:, 0]
        duals = np.vstack([solution.duals, name_duals * name_weights], dtype=np.float32)
        normals = documents.append_rows(names).compute_weighted_sums(duals)
        entries = keywords.terms, np.arange(len(names))[:, None]
        np.add.at(normals, entries, keywords.factors * solution.feature_weights[:, 1:])
        normals *= self._factors[:, None]
        return _Regression(
            normals.astype(np.float32, copy=False),
            solution.biases - name_weights * mean_scores,
            targets - solution.held_out_residuals,
        )

    def _estimate_name_weight(self, examples: Examples, priors: Floats) -> float:
        """Return the weight of `priors`, from 0 to 1, by generalised least squares on a subset.

        Only positive labels can confirm a name, so the weight stays near 1 while they are few.
        """
        rows = np.arange(0, len(priors), math.ceil(len(priors) / SUBSET_SIZE))
        subset, priors = _select_rows(examples, rows), priors[rows]
        is_positive, is_known = subset.labels == 1, subset.labels != UNKNOWN_LABEL
        no_features = np.empty((priors.shape[1], len(rows), 0), np.float32)
        problem = RidgeProblem(
            subset.documents, subset.kernel, priors, is_known, no_features, self._penalty
        )
        duals, positive_count = solve_ridge(problem).duals, is_positive.sum()
        estimate = np.clip(duals[is_positive].sum() / max((duals * priors).sum(), 1e-9), 0, 1)
        return float(
            (positive_count * estimate + NAME_PRIOR_COUNT) / (positive_count + NAME_PRIOR_COUNT)
        )


def _select_rows(examples: Examples, rows: Indices) -> Examples:
    """Return the examples at `rows`, with a kernel unless there are too many."""
    documents, kernel = examples.documents[rows], examples.kernel
    if kernel is not None:
        kernel = kernel[np.ix_(rows, rows)]
    elif len(rows) <= MAX_EXACT_LABEL_COUNT:
        kernel = documents.gram(documents)
    return Examples(documents, examples.labels[rows], kernel)
