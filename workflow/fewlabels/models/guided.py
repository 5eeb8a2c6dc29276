"""The classifier for `lsa` and `combined`, which also uses the class names and unlabelled pool.

It is a softmax regression whose prior mean comes from the names and the pool, fitted twice:

1. The prior mean is the similarity to each class's name. This fit locates the classes' centres.
2. The prior mean is that similarity plus the nearness to each centre, and each centre counts as
   one more label.

Each fit infers the weight of the names from the labels, so wrong names are overruled, and a label
moves the model only as far as the prior fails to predict it. The constants were chosen on the
corpora that docs/label-savings.md lists as used in development. A least-squares likelihood, more
than one step for the centres, and a spike-and-slab prior for the names were no better.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features.views import COMPONENT_COUNT
from fewlabels.models import keywords
from fewlabels.models.centres import compute_class_centres, measure_spread
from fewlabels.models.classifier import ClassNames, LinearModel
from fewlabels.models.examples import Examples, KernelCache
from fewlabels.models.posterior import Likelihood, Predictor

# The pool is in effectively random order, so its first documents are a random sample.
SAMPLE_SIZE = 2000
# The posterior takes time quadratic in its labels. Beyond this many, `fit_model` takes over.
MAX_POSTERIOR_LABEL_COUNT = 500
# The weights of terms, LSA components and the embedding in the similarity to a name or centre.
METRIC_COMBINED, METRIC_LSA = (0.86, 0.43, 1.4), (1.33, 0.67, 0.0)
# The weights in the prior mean. The similarities to the names are scaled to a spread of 1, and the
# standard deviation of their weight equals its mean.
NAME_WEIGHT, CENTRE_WEIGHT = 0.3, 3.0
# Names that hardly differ, such as "class 1" and "class 2", are not scaled up from below this.
MIN_NAME_SPREAD = 0.025
# Declared classes are used while at least this share of the labels belongs to them.
MIN_DECLARED_SHARE = 0.2


@dataclass(frozen=True)
class _Evidence:
    """The labelled documents of a posterior, and the prior variances around its prior mean."""

    rows: Indices
    documents: Vectors
    likelihood: Likelihood
    normal_variances: Floats
    bias_variance: float

    def append_anchors(self, anchors: Vectors) -> _Evidence:
        """Return this evidence with `anchors` as one more labelled document of each class."""
        documents, likelihood = self.documents.append_rows(anchors), self.likelihood
        columns = documents.gram(anchors.scale_dimensions(self.normal_variances))
        columns = columns + np.float64(self.bias_variance)
        likelihood = Likelihood(
            np.vstack([likelihood.targets, np.eye(len(anchors))]),
            np.block([[likelihood.covariance, columns[: len(self.documents)]], [columns.T]]),
            np.vstack([likelihood.weights, np.ones((len(anchors), 1))]),
        )
        return replace(self, documents=documents, likelihood=likelihood)

    def fit_hyperplanes(
        self, names: Vectors, name_weight: float, *others: Predictor
    ) -> tuple[Floats, Floats]:
        """Return the normals and biases at the posterior's mode, less the part due to `others`."""
        similarities = Predictor(self.documents.gram(names), name_weight, name_weight)
        duals, weights = self.likelihood.fit_mode(similarities, *others)
        spanning = self.documents.scale_dimensions(self.normal_variances).append_rows(names)
        scale = _compute_logit_scale(len(names))
        coefficients = np.vstack([duals, weights[0] * np.eye(len(names))]) / scale
        biases = self.bias_variance * duals.sum(axis=0) / scale
        return spanning.compute_weighted_sums(coefficients), biases


class GuidedClassifier:
    """Fits the model above. `fit_model` fits many labels, and any labels without `class_names`."""

    def __init__(
        self,
        fit_model: Callable[[Examples], LinearModel],
        pool: Vectors,
        class_names: ClassNames | None,
        config: Config,
    ) -> None:
        self._fit_model, self._pool, self._class_names = fit_model, pool, class_names
        self._config = config
        self._kernel_cache = KernelCache(pool)
        self._sample = next(pool.iter_chunks(SAMPLE_SIZE))
        self._term_rates = keywords.compute_term_rates(self._sample)
        widths = pool.sparse.shape[1], COMPONENT_COUNT, pool.dense.shape[1] - COMPONENT_COUNT
        weights = METRIC_COMBINED if widths[2] else METRIC_LSA
        self._metric = np.repeat(np.array(weights, np.float32), widths)

    def fit(self, rows: Indices, labels: Indices) -> LinearModel | None:
        classes = self._select_classes(labels)
        if len(classes) < 2:
            return None
        examples = self._kernel_cache.get_examples(rows, labels)
        examples, factors = keywords.upweight_keywords(examples, self._term_rates)
        if self._class_names is None:
            return self._fit_labels(examples, factors)
        names = self._class_names.vectors[classes]
        evidence = self._collect_evidence(rows, examples, factors, classes)
        normals, biases = self._fit_posterior(evidence, names)
        if len(classes) == 2:
            normals, biases = np.diff(normals) / 2, np.diff(biases) / 2
        if len(evidence.rows) < len(rows):
            is_unseen = ~np.isin(classes, labels)
            unseen_names = names[np.flatnonzero(is_unseen)].scale_dimensions(factors)
            examples = examples.append_examples(unseen_names, classes[is_unseen])
            model = self._fit_labels(examples, factors)
            # The posterior's share of the blend falls quickly with its share of the labels.
            share = (len(evidence.rows) / len(rows)) ** 3
            normals *= share
            normals += np.multiply(model.normals, 1 - share, out=model.normals)
            biases = share * biases + (1 - share) * model.biases
        return LinearModel(classes, normals.astype(np.float32, copy=False), biases)

    def is_posterior_only(self, label_count: int) -> bool:
        """Return whether the model of `label_count` labels has no part from `fit_model`."""
        return self._class_names is not None and label_count <= MAX_POSTERIOR_LABEL_COUNT

    def _select_classes(self, labels: Indices) -> Indices:
        """Return the class indices to train on: those in `labels`, plus the declared classes.

        Declared classes are ignored if under MIN_DECLARED_SHARE of `labels` belong to them.
        """
        seen_classes = np.unique(labels)
        if self._class_names is None or (
            len(seen_classes) > 1
            and np.isin(labels, self._class_names.declared).mean() < MIN_DECLARED_SHARE
        ):
            return seen_classes
        return np.union1d(seen_classes, self._class_names.declared).astype(np.intp)

    def _fit_labels(self, examples: Examples, factors: Floats) -> LinearModel:
        """Fit `fit_model` to `examples`, whose dimensions were multiplied by `factors`."""
        model = self._fit_model(examples)
        np.multiply(model.normals, factors[:, None], out=model.normals)
        return model

    def _collect_evidence(
        self, rows: Indices, examples: Examples, factors: Floats, classes: Indices
    ) -> _Evidence:
        """Return the evidence of `examples`, whose dimensions were multiplied by `factors`."""
        config, columns = self._config, classes.searchsorted(examples.labels)
        subset = _select_subset(rows, columns)
        if examples.kernel is None:
            scaled = examples.documents[subset]
            kernel = scaled.gram(scaled).astype(float)
        else:
            kernel = examples.kernel[np.ix_(subset, subset)]
        targets = np.eye(len(classes))[columns[subset]]
        # Each class keeps its share of all labels, or gets an equal share.
        class_sizes = np.bincount(columns, minlength=len(classes))
        shares = class_sizes > 0 if config.class_weight == "balanced" else class_sizes
        class_weights = len(subset) * shares / np.maximum(shares.sum() * targets.sum(axis=0), 1)
        variance = config.C * _compute_logit_scale(len(classes))
        # The biases are freed gradually, or the first label would claim most of the pool.
        bias_variance = config.bias * np.log(max(len(subset), 1)) / len(classes)
        covariance = variance * kernel + bias_variance
        likelihood = Likelihood(targets, covariance, class_weights[columns[subset], None])
        documents = self._pool[rows[subset]]
        return _Evidence(rows[subset], documents, likelihood, variance * factors**2, bias_variance)

    def _fit_posterior(self, evidence: _Evidence, names: Vectors) -> tuple[Floats, Floats]:
        """Return the normals and biases of each class's score at the posterior's mode."""
        documents, likelihood, sample = evidence.documents, evidence.likelihood, self._sample
        scale = _compute_logit_scale(len(names))
        names = names.scale_dimensions(self._metric)
        name_weight = scale * NAME_WEIGHT / max(measure_spread(sample.gram(names)), MIN_NAME_SPREAD)
        # In the first fit the names also stand in for the centres.
        normals, biases = evidence.fit_hyperplanes(names, 2 * name_weight)
        unlabelled = sample[np.setdiff1d(np.arange(len(sample)), evidence.rows)]
        scores = unlabelled.project(normals) + biases.astype(np.float32)
        # With hundreds of classes, each matrix of normals takes hundreds of megabytes.
        del normals
        centres = compute_class_centres(
            unlabelled, scores, documents, likelihood.targets, self._metric
        )
        centre_biases = self._config.bias * centres.biases
        # Each centre counts as a label, or one doubtful document could take over a similar class.
        products = np.vstack([centres.held_out_products, centres.anchors.project(centres.normals)])
        nearness = Predictor(products + centre_biases, scale * CENTRE_WEIGHT, 0)
        evidence = evidence.append_anchors(centres.anchors)
        normals, biases = evidence.fit_hyperplanes(names, name_weight, nearness)
        normals += np.multiply(centres.normals, CENTRE_WEIGHT, out=centres.normals)
        return normals, biases + CENTRE_WEIGHT * centre_biases


def _compute_logit_scale(class_count: int) -> float:
    """Return the logits that one unit of score is worth, so that the margin ends near 1.

    A class must exceed the others by more logits, the more of them there are.
    """
    return float(np.log1p(class_count))


def _select_subset(rows: Indices, columns: Indices) -> Indices:
    """Return up to MAX_POSTERIOR_LABEL_COUNT indices into `rows`, from the classes in turn."""
    order = np.lexsort((rows, columns))
    ranks = np.arange(len(order)) - columns[order].searchsorted(columns[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:MAX_POSTERIOR_LABEL_COUNT]])
