"""The classifier for a pool with guesses, which learns from the labels how far to trust them.

It is a Gaussian process regression on the labels' indicators (Rasmussen and Williams 2006, section
2.7). The mean is a weighted sum of `GuessFeatures.compute_shared`, so a few labels set the overall
trust. The kernel adds the guess's value and confidence, from which it learns each class's
confusions, and the text, from which it learns the errors on a subject or a phrase.

The constants were chosen on the development cases of benchmarks/guesses.py.
"""

from collections.abc import Sequence
from copy import replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.names import make_label_key
from fewlabels.models.classifier import Classifier, Model
from fewlabels.models.examples import KernelCache
from fewlabels.models.guess_checks import GuessChecks
from fewlabels.models.guess_evidence import MAX_SAMPLE_SIZE, GuessedVectors
from fewlabels.models.guess_model import (
    GuessFeatures,
    GuessModel,
    compute_confusions,
    to_hyperplanes,
)
from fewlabels.models.guess_prior import fit_guess_prior
from fewlabels.models.guesses import NO_GUESS
from fewlabels.models.guided import MIN_DECLARED_SHARE

# The regression takes this many labels. Any others train the text model among its features.
MAX_REGRESSION_SIZE = 1500
# The prior of the shared weights, and the variance of a label's indicator given the features.
PRIOR_MEANS = np.array([0.35, 0.7, 0.4, 0.3, 0.3])
PRIOR_SPREADS = np.array([0.2, 0.25, 0.2, 0.25, 0.2])
NOISE_VARIANCE = 0.2
# The prior variances of the kernel's terms, as multiples of the noise variance.
INTERCEPT_VARIANCE, TEXT_VARIANCE = 0.05, 0.4
VALUE_VARIANCE, RANK_VARIANCE, SMOOTHED_VARIANCE = 0.05, 1.0, 0.1
# The same for a value that is not a class, whose meaning only the labels can show.
UNMATCHED_VARIANCE = 0.5
# The share of the model of no labels falls linearly to 0 at these label counts, for a document with
# a guessed class and for one without.
PRIOR_LABEL_COUNTS = (30, 10)
# The text classifier's share of the scores, by how far the text model's weight exceeds the guess's.
TEXT_LEADS, TEXT_SHARES = (0.0, 0.45), (0.0, 0.85)
# Its least share for a document with no guess.
UNGUESSED_TEXT_SHARE = 0.5
# Each share falls to 0 once the text model among the features has this share of the labels.
MAX_REST_SHARE = 0.7


class GuessClassifier:
    """Combines the guesses of `pool` with `text_classifier`, a classifier of the same documents.

    `class_names` has the name of each class index, and `declared` the indices of the classes that
    can be predicted before they have a label.
    """

    def __init__(
        self,
        text_classifier: Classifier,
        pool: GuessedVectors,
        class_names: Sequence[str],
        declared: Indices,
    ) -> None:
        self.text_classifier, self._pool, self._declared = text_classifier, pool, declared
        self._kernel_cache = KernelCache(pool)
        index_by_key = {make_label_key(name): i for i, name in enumerate(class_names)}
        keys = map(make_label_key, pool.evidence.guesses.values)
        self._value_classes = np.array([*(index_by_key.get(key, -1) for key in keys), -1])
        common = {index_by_key.get(make_label_key(v)) for v in pool.evidence.guesses.find_classes()}
        # A job with no class list declares the common guesses, which the labels may then refute.
        self.provisional_classes = declared if common.issuperset(declared) else declared[:0]

    def fit(self, rows: Indices, labels: Indices) -> Model | None:
        classes = np.unique(labels)
        # One pseudo-label keeps a few labels of new classes from discarding the declared ones.
        declared_share = (np.isin(labels, self._declared).sum() + 1) / (len(labels) + 1)
        if len(classes) < 2 or declared_share >= MIN_DECLARED_SHARE:
            classes = np.union1d(classes, self._declared).astype(np.intp)
        if len(classes) < 2:
            return None
        checks = GuessChecks(self._pool, self._value_classes, rows, labels)
        is_refuted = checks.find_refuted_values()
        refuted = np.intersect1d(self._value_classes[is_refuted], self.provisional_classes)
        classes = np.setdiff1d(classes, refuted)
        # The pool is in random order, so its first documents are a random subset of the labels.
        is_rest = np.isin(rows, np.sort(rows)[MAX_REGRESSION_SIZE:])
        rest_model, confusions = self._unlabelled_model, None
        if is_rest.any():
            rest_model = self.text_classifier.fit(rows[is_rest], labels[is_rest])
            pairs = self._pool.value_indices[rows[is_rest]], classes.searchsorted(labels[is_rest])
            confusions = compute_confusions(*pairs, (len(self._value_classes), len(classes)))
        is_matched = np.isin(self._value_classes, classes) & ~is_refuted
        value_columns = np.where(is_matched, classes.searchsorted(self._value_classes), -1)
        features = GuessFeatures(classes, value_columns, rest_model, confusions)
        if not len(rows):
            return self._add_prior(self._build_empty_model(features), 0)
        factors = checks.compute_class_factors(classes)
        model = self._fit_regression(features, rows[~is_rest], labels[~is_rest], factors)
        model = self._add_prior(model, len(rows))
        guess_weight, _, _, text_weight, _ = model.shared_weights / 2
        text_share = float(np.interp(text_weight - guess_weight, TEXT_LEADS, TEXT_SHARES))
        scale = max(0.0, 1 - float(is_rest.mean()) / MAX_REST_SHARE)
        text_shares = scale * np.array([text_share, max(text_share, UNGUESSED_TEXT_SHARE)])
        shares = tuple(text_shares + (1 - text_shares) * checks.compute_random_share())
        if not shares[bool((self._pool.value_indices == NO_GUESS).any())]:
            return model
        return replace(model, text_model=self.text_classifier.fit(rows, labels), text_shares=shares)

    @cached_property
    def _unlabelled_model(self) -> Model | None:
        """The text classifier's model of the class names alone."""
        return self.text_classifier.fit(np.empty(0, np.intp), np.empty(0, np.intp))

    def _add_prior(self, model: GuessModel, label_count: int) -> GuessModel:
        """Mix in the model of no labels, so that the first few cannot overturn many guesses."""
        guessed, unguessed = (max(0.0, 1 - label_count / count) for count in PRIOR_LABEL_COUNTS)
        if not guessed:
            return model
        prior = fit_guess_prior(model.features.compute_shared(self._pool[:MAX_SAMPLE_SIZE]))
        return replace(model, prior=prior, prior_shares=(guessed, unguessed))

    def _build_empty_model(self, features: GuessFeatures) -> GuessModel:
        """Return a model whose weights are all 0."""
        pool, class_count = self._pool, len(features.classes)
        normals, specific_weights = (
            np.zeros((vectors.sparse.shape[1] + vectors.dense.shape[1], class_count), np.float32)
            for vectors in (pool, features.compute_specific(pool[:1]))
        )
        hyperplanes = to_hyperplanes(normals), to_hyperplanes(np.zeros(class_count))
        weights = np.zeros_like(PRIOR_MEANS), specific_weights, np.ones(class_count)
        return GuessModel(features.classes, *hyperplanes, features, *weights)

    def _fit_regression(
        self, features: GuessFeatures, rows: Indices, labels: Indices, class_factors: Floats
    ) -> GuessModel:
        documents, classes = self._pool[rows], features.classes
        text_kernel = self._kernel_cache.get_examples(rows, labels).kernel
        if text_kernel is None:
            text_kernel = documents.gram(documents)
        specific, variances = features.compute_specific(documents), self._list_variances(features)
        guess_kernel = specific.scale_dimensions(variances).gram(specific) + INTERCEPT_VARIANCE
        guess_kernel[np.diag_indices_from(guess_kernel)] += 1
        columns = np.stack([labels[:, None] == classes, *features.compute_shared(documents)], 2)
        columns -= columns.mean(axis=1, keepdims=True)
        kernel = guess_kernel + TEXT_VARIANCE * text_kernel
        # Doubling puts the scores on an SVM's scale, where a class and the rest differ by 2.
        weights, duals = (2 * part for part in _solve_regression(kernel, columns))
        return GuessModel(
            classes,
            documents.compute_weighted_sums(to_hyperplanes(TEXT_VARIANCE * duals)),
            to_hyperplanes(INTERCEPT_VARIANCE * duals.sum(axis=0)),
            features,
            weights,
            variances[:, None] * specific.compute_weighted_sums(duals),
            class_factors,
        )

    def _list_variances(self, features: GuessFeatures) -> Floats:
        """Return the prior variance of each dimension of `features.compute_specific`."""
        is_matched = features.value_columns >= 0
        is_smoothed_matched = is_matched[self._pool.evidence.smoothed_values]
        blocks = [
            np.where(np.append(is_matched[:-1], True), VALUE_VARIANCE, UNMATCHED_VARIANCE),
            np.full(len(is_matched), RANK_VARIANCE),
            np.where(is_smoothed_matched, SMOOTHED_VARIANCE, UNMATCHED_VARIANCE),
        ]
        return np.concatenate(blocks, dtype=np.float32)


def _solve_regression(kernel: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """Return the posterior mean of the shared weights, and the kernel's coefficients by class.

    `columns` is documents by classes by 6: the target, then the shared features.
    """
    factor = cho_factor(kernel, overwrite_a=True, check_finite=False)
    solved = cho_solve(factor, columns.reshape(len(kernel), -1)).reshape(columns.shape)
    products = np.tensordot(columns[:, :, 1:], solved, ((0, 1), (0, 1)))
    precision = np.diag(NOISE_VARIANCE / PRIOR_SPREADS**2)
    weights = np.linalg.solve(products[:, 1:] + precision, products[:, 0] + precision @ PRIOR_MEANS)
    return weights, solved @ np.append(1, -weights)
