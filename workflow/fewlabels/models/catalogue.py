"""Creating a classifier from an entry of the config key `classifiers`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features.views import COMPONENT_COUNT
from fewlabels.models import logistic, svm
from fewlabels.models.binary_relevance import BinaryRelevanceClassifier
from fewlabels.models.classifier import Classifier, ClassNames, LinearModel, Model
from fewlabels.models.estimator import PluginEstimator
from fewlabels.models.examples import Examples, KernelCache
from fewlabels.models.guided import GuidedClassifier
from fewlabels.models.guided_multi_label import GuidedMultiLabelClassifier

BUILT_IN_CLASSIFIERS: dict[str, Callable[..., LinearModel]] = {
    "svm": svm.fit,
    "logistic": logistic.fit,
}


def make_classifier(
    entry: str, pool: Vectors, config: Config, class_names: ClassNames | None = None
) -> Classifier:
    """Create the classifier for `entry`, a built-in name or `file.py:function`, on `pool`."""
    plain_classifier = BinaryRelevanceClassifier if config.multi_label else PlainClassifier
    if entry not in BUILT_IN_CLASSIFIERS:
        estimator = PluginEstimator(entry, config.seed)
        return plain_classifier(estimator.fit, KernelCache(pool, use_kernel=False), class_names)

    def fit_model(examples: Examples) -> LinearModel:
        documents, labels = examples.documents, examples.labels
        weights = _compute_balanced_weights(labels) if config.class_weight == "balanced" else None
        return BUILT_IN_CLASSIFIERS[entry](
            documents, labels, examples.kernel, config.C, config.bias, weights=weights
        )

    if pool.sparse.shape[1] > 0 and pool.dense.shape[1] >= COMPONENT_COUNT:
        if not config.multi_label:
            return GuidedClassifier(fit_model, pool, class_names, config)
        # Its thresholds are biases, so it cannot honour `bias: false`.
        if entry == "svm" and config.bias:
            return GuidedMultiLabelClassifier(pool, config, class_names)
    return plain_classifier(fit_model, KernelCache(pool), class_names)


def _compute_balanced_weights(labels: Indices) -> Floats:
    """Return a weight for each example, with a mean of 1 and the same sum in every class."""
    counts = np.bincount(labels)
    return np.asarray(len(labels) / (np.count_nonzero(counts) * counts[labels]))


@dataclass
class PlainClassifier:
    """A classifier trained on the labels, plus each declared class name as one more document."""

    fit_model: Callable[[Examples], Model]
    kernel_cache: KernelCache
    class_names: ClassNames | None

    def fit(self, rows: Indices, labels: Indices) -> Model | None:
        examples = self.kernel_cache.get_examples(rows, labels)
        if names := self.class_names:
            examples = examples.append_examples(names.vectors[names.declared], names.declared)
        return self.fit_model(examples) if (examples.labels != examples.labels[:1]).any() else None
