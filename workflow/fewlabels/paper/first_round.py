"""What the first batch does to the SVM: to its ranking of the test set, and to its bias."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.config.settings import Config
from fewlabels.models.classifier import LinearModel
from fewlabels.paper.scope import RANDOM, REPRESENTATIVE, UNCERTAINTY
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial

_KEY_COLUMNS = ["topic", "m", "strategy", "round"]
_MEASURE_COLUMNS = [
    "accuracy", "positive_share", "bias", "recall", "false_positive_rate", "auc",
    "accuracy_with_start_bias", "positive_similarity",
]  # fmt: skip


def tabulate_first_round(tasks: Iterable[Task], config: Config) -> pd.DataFrame:
    """Return the means over `tasks` after rounds 0 and 1, for each topic, m and strategy."""
    rows = [
        (task.topic, m, strategy, round_index, *measures)
        for task in tasks
        if config.has_topics and task.test_labels.any()
        for m, strategy in product(config.m_values, (RANDOM, UNCERTAINTY, REPRESENTATIVE))
        for round_index, measures in enumerate(_measure_rounds(task, strategy, m, config))
    ]
    table = pd.DataFrame(rows, columns=_KEY_COLUMNS + _MEASURE_COLUMNS)
    return table.groupby(_KEY_COLUMNS).mean().reset_index()


def compute_auc(scores: Floats, is_positive: Mask) -> float:
    """Return the probability that a positive document has a higher score than a negative one."""
    positive_count, negative_count = is_positive.sum(), (~is_positive).sum()
    wins = rankdata(scores)[is_positive].sum() - positive_count * (positive_count + 1) / 2
    return float(wins / (positive_count * negative_count))


def _measure_rounds(task: Task, strategy: str, m: int, config: Config) -> Iterator[list[float]]:
    """Yield the _MEASURE_COLUMNS of rounds 0 and 1, or nothing if round 0 has no model."""
    classifier, is_positive = task.create_classifier(None, config), task.test_labels == 1
    pool_positives = task.pool[np.flatnonzero(task.pool_labels)]
    labelled: Indices = np.empty(0, np.intp)
    biases = []
    for picks, point in run_trial(task, load_strategy(strategy), m, config.copy_with(rounds=1)):
        labelled = np.concatenate([labelled, np.sort(picks)])
        model = classifier.fit(labelled, task.pool_labels[labelled])
        if not isinstance(model, LinearModel):
            return
        biases.append(float(model.biases[0]))
        scores = model.compute_decision(task.test)[:, 0]
        positive_picks = task.pool[picks[task.pool_labels[picks] == 1]]
        yield [
            point.accuracy,
            len(positive_picks) / len(picks),
            biases[-1],
            (scores[is_positive] > 0).mean(),
            (scores[~is_positive] > 0).mean(),
            compute_auc(scores, is_positive),
            ((scores - biases[-1] + biases[0] > 0) == is_positive).mean(),
            float(positive_picks.gram(pool_positives).mean()) if len(positive_picks) else np.nan,
        ]
