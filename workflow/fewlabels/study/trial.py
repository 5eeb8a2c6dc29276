"""One simulated trial: stored labels replace the annotator, and a test set scores every round."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fewlabels.base.arrays import Indices, create_rng
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.learning import metrics
from fewlabels.learning.learner import Learner
from fewlabels.learning.stopping import get_stopping_advice
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import Classifier, ClassNames
from fewlabels.strategies.loading import Strategy


@dataclass(frozen=True)
class Task:
    """A trial's pool and test set, with their class indices for one topic, or LabelMatrix."""

    topic: str
    trial: int
    pool: Vectors
    pool_labels: Indices
    test: Vectors
    test_labels: Indices
    class_names: ClassNames | None = None

    @property
    def is_multi_label(self) -> bool:
        return self.pool_labels.ndim == 2

    def create_classifier(self, name: str | None, config: Config) -> Classifier:
        """Create the classifier `name` for the pool. None means `config.classifiers[0]`."""
        return make_classifier(name or config.classifiers[0], self.pool, config, self.class_names)

    def score_predictions(self, predicted: Indices) -> tuple[float, float]:
        """Return the accuracy and the F1 of predictions for the test set.

        With several labels a document, they are the share of exact sets and the macro-F1.
        """
        if self.is_multi_label:
            macro_f1, _ = metrics.compute_macro_and_micro_f1(self.test_labels, predicted)
            return float((self.test_labels == predicted).all(axis=1).mean()), macro_f1
        return metrics.compute_accuracy_and_f1(
            self.test_labels, predicted, macro=self.topic == ALL_CLASSES
        )

    def compute_scores(self, predicted: Indices, pool_predicted: Indices) -> dict[str, float]:
        """Return each metric of this task by name, given predictions for the test set and pool."""
        scores = dict(zip(("accuracy", "f1"), self.score_predictions(predicted), strict=True))
        if self.is_multi_label:
            scores["micro_f1"] = metrics.compute_macro_and_micro_f1(self.test_labels, predicted)[1]
        return scores

    def score_further_references(self) -> dict[str, dict[str, float]]:
        """Return the scores of the references that only this kind of task has, by name."""
        return {}


class CurvePoint(NamedTuple):
    """The results of one round. The field names are columns of curves.parquet."""

    round: int
    n_labels: int
    accuracy: float
    f1: float
    n_in_margin: int
    has_model: bool
    stability: float
    """Cohen's kappa between the predictions of this round's model and the previous round's."""
    worthwhile: bool
    """False if the stopping rule advises to stop after this round."""
    micro_f1: float | None = None
    pool_accuracy: float | None = None
    """With guesses, the share of the pool that is right: labelled, or correctly predicted."""

    def to_columns(self) -> dict[str, Any]:
        """Return the fields by name, without the metrics that the task does not have."""
        return {name: value for name, value in self._asdict().items() if value is not None}


def sample_balanced_start(labels: Indices, m: int, rng: np.random.Generator) -> Indices:
    """Return the indices of m // class count random documents of each class, at least one each."""
    classes = np.flatnonzero(np.bincount(labels))
    count = max(1, m // len(classes))
    return np.concatenate([rng.permutation(np.flatnonzero(labels == c))[:count] for c in classes])


def run_trial(
    task: Task, strategy: Strategy, m: int, config: Config, classifier: str | None = None
) -> Iterator[tuple[Indices, CurvePoint]]:
    """Yield the pool indices that each round picks, and the results after labelling them."""
    seed_keys = task.topic, task.trial
    # The learner needs the width of a LabelMatrix before it has a label.
    names = list(map(str, range(task.pool_labels.shape[1]))) if task.is_multi_label else None
    estimator = task.create_classifier(classifier, config)
    learner = Learner(task.pool, config, seed_keys, estimator, class_names=names)
    previous = None
    for round_index in range(config.rounds + 1):
        if round_index == 0 and config.has_balanced_start:
            rng = create_rng(config.seed, *seed_keys, "start", m)
            picks = sample_balanced_start(task.pool_labels, m, rng)
        else:
            picks = learner.select_batch(strategy, m)
        if len(picks) == 0:
            return
        learner.teach(picks, task.pool_labels[picks])
        assessment = learner.assess_pool()
        pool_predicted = assessment.predicted.copy()
        pool_predicted[learner.labelled] = learner.labels
        point = CurvePoint(
            round_index,
            len(learner.labelled),
            **task.compute_scores(learner.predict(task.test), pool_predicted),
            n_in_margin=assessment.in_margin_count,
            has_model=assessment.model is not None,
            stability=0.0
            if previous is None
            else metrics.compute_kappa(previous, assessment.predicted),
            worthwhile=get_stopping_advice(learner).worthwhile,
        )
        previous = assessment.predicted if assessment.model else None
        yield picks, point
