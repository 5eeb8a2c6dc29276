"""The reference scores of a trial: training on the whole pool or on no labels, and guessing."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.study.trial import Task


class ReferenceScore(NamedTuple):
    topic: str
    reference: str
    trial: int
    accuracy: float
    f1: float
    n_test: int
    micro_f1: float | None = None
    pool_accuracy: float | None = None


def compute_reference_scores(
    tasks: Iterable[Task], config: Config, classifier: str | None = None
) -> Iterator[ReferenceScore]:
    previous = None
    for task in tasks:
        # The topics of a trial share its pool, so they reuse one classifier and its caches.
        if (
            previous is None
            or task.pool is not previous.pool
            or task.class_names is not previous.class_names
        ):
            previous, estimator = task, task.create_classifier(classifier, config)
        values, counts = np.unique(task.pool_labels, axis=0, return_counts=True)
        majority, pool_majority = (
            values[[counts.argmax()]].repeat(len(part), axis=0) for part in (task.test, task.pool)
        )
        model = estimator.fit(np.arange(len(task.pool)), task.pool_labels)
        scores = {
            "majority class": task.compute_scores(majority, pool_majority),
            "blind guess": _score_blind_guess(task),
            "whole pool": task.compute_scores(
                model.classify(task.test)[0] if model else majority, task.pool_labels
            ),
            **task.score_further_references(),
        }
        # A cold start with a list of classes has a model before the first label.
        if (
            task.class_names
            and not config.has_balanced_start
            and (prior := estimator.fit(np.arange(0), task.pool_labels[:0]))
        ):
            scores["no labels"] = task.compute_scores(
                prior.classify(task.test)[0], prior.classify(task.pool)[0]
            )
        for name, columns in scores.items():
            yield ReferenceScore(task.topic, name, task.trial, n_test=len(task.test), **columns)


def _score_blind_guess(task: Task) -> dict[str, float]:
    """Return the expected scores of the text-independent prediction with the best F1.

    Predicting a class of prior p at the rate q gives it an F1 of 2pq / (p + q). For one topic, and
    for each class of a LabelMatrix, that peaks at q = 1. The mean over all exclusive classes peaks
    at q = p, where it is 1 / the class count.
    """
    scores = task.compute_scores(np.ones_like(task.test_labels), np.ones_like(task.pool_labels))
    if task.is_multi_label:
        # The micro-F1 peaks where the k commonest classes are always predicted, for some k.
        priors = np.sort(task.test_labels.mean(axis=0))[::-1]
        sizes = priors.sum() + np.arange(1, len(priors) + 1)
        scores["micro_f1"] = float((2 * priors.cumsum() / sizes).max())
    elif task.topic == ALL_CLASSES:
        priors = np.unique(task.test_labels, return_counts=True)[1] / len(task.test_labels)
        scores["f1"] = 1 / len(priors)
        scores |= dict.fromkeys(scores.keys() - {"f1"}, float(priors @ priors))
    return scores
