"""A study's results, with its learning curves as arrays of trials by rounds."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Floats
from fewlabels.config.settings import MEAN_TOPIC, Config

METRICS = ("accuracy", "f1")
# Only a multi-label study has `micro_f1`, and only a study with guesses has `pool_accuracy`.
ALL_METRICS = (*METRICS, "micro_f1", "pool_accuracy")
_AVERAGED_COLUMNS = ["n_labels", *ALL_METRICS, "n_in_margin"]

type Cells = dict[Cell, Curve]


class Method(NamedTuple):
    features: str
    classifier: str
    strategy: str


class Cell(NamedTuple):
    """One cell of a study's grid: a method on a topic, with the batch size m."""

    topic: str
    features: str
    classifier: str
    strategy: str
    m: int

    @property
    def method(self) -> Method:
        return Method(self.features, self.classifier, self.strategy)


@dataclass(frozen=True)
class Curve:
    columns: dict[str, Floats]
    """Arrays of shape (trials, rounds). A `Study` adds the reference scores, of shape (trials,)."""

    def __getitem__(self, column: str) -> Floats:
        return self.columns[column]

    @property
    def metrics(self) -> list[str]:
        return [metric for metric in ALL_METRICS if metric in self.columns]

    @property
    def n_labels(self) -> Floats:
        return np.asarray(self["n_labels"].mean(axis=0))

    def compute_areas(self, metric: str) -> Floats:
        """Return each trial's area under the curve, divided by the range of label counts."""
        x, y = self.n_labels, self[metric]
        return np.asarray(np.trapezoid(y, x) / (x[-1] - x[0])) if len(x) > 1 else y[:, 0]

    def compute_largest_fall(self, metric: str) -> float:
        """Return the most that the mean curve lies below its own earlier best.

        The curve starts at the score with no labels, if there was a model then.
        """
        means = self[metric].mean(axis=0)
        if (start := self.columns.get(f"{metric}_no_labels")) is not None:
            means = np.append(start.mean(), means)
        return float((np.maximum.accumulate(means) - means).max())

    def compute_largest_shortfall(self, other: Curve, metric: str) -> float:
        """Return the most that the mean curve lies below that of `other`, or 0 if it never does."""
        return float((other[metric] - self[metric]).mean(axis=0).max(initial=0))

    def get_whole_pool_scores(self, metric: str) -> Floats:
        return self[f"{metric}_whole_pool"]

    def compute_reference_means(self, metric: str) -> dict[str, float]:
        """Return the mean score of each reference that the result tables show."""
        return {
            name: float(self[f"{metric}_{name}"].mean())
            for name in ("majority_class", "whole_pool", "guesses")
            if f"{metric}_{name}" in self.columns
        }

    def get_guessing_scores(self, metric: str) -> Floats:
        """Return each trial's score for the guessing baseline that has the higher mean."""
        return max(self[f"{metric}_majority_class"], self[f"{metric}_blind_guess"], key=np.sum)


@dataclass(frozen=True)
class Study:
    """The result tables of one corpus."""

    config: Config
    curves: pd.DataFrame
    reference_scores: pd.DataFrame
    picks: pd.DataFrame | None = None
    without_names: pd.DataFrame | None = None
    """If the config has `classes`, the curves of the methods that also ran without class names."""

    @cached_property
    def cells(self) -> Cells:
        references = group_reference_scores(self.reference_scores)
        return {
            cell: Curve(curve.columns | references[cell.topic, cell.features, cell.classifier])
            for cell, curve in group_curves(self.curves).items()
        }

    @cached_property
    def cells_without_names(self) -> Cells:
        return self.cells if self.without_names is None else group_curves(self.without_names)


def _group_by_topic(
    table: pd.DataFrame, keys: list[str], order_by: list[str], averaged_columns: list[str]
) -> dict[Any, dict[str, Floats]]:
    """Group the numeric columns by topic and `keys`, with the rows sorted by `order_by`.

    The mean over topics comes first. Topics share a trial's split, so it is taken within the trial.
    """
    tables, groups = [table], {}
    if table.topic.nunique() > 1:
        names = [name for name in averaged_columns if name in table]
        mean = table.groupby(keys + order_by, as_index=False)[names].mean()
        tables.insert(0, mean.assign(topic=MEAN_TOPIC))
    for rows in (rows.sort_values(order_by) for rows in tables):
        columns = {
            str(name): column.to_numpy(float, na_value=np.nan)
            for name, column in rows.select_dtypes(["number", "bool"]).items()
        }
        indices_by_key: Any = rows.groupby(["topic", *keys]).indices
        for key, indices in sorted(indices_by_key.items()):
            groups[key] = {name: column[indices] for name, column in columns.items()}
    return groups


def group_curves(curves: pd.DataFrame) -> Cells:
    """Return each cell's curve, cut to its shortest trial. The mean over topics comes first."""
    groups = _group_by_topic(curves, [*Method._fields, "m"], ["trial", "round"], _AVERAGED_COLUMNS)
    cells = {}
    for (topic, features, classifier, strategy, m), columns in groups.items():
        round_count = np.unique(columns["trial"], return_counts=True)[1].min()
        is_common = columns["round"] < round_count
        cells[Cell(topic, features, classifier, strategy, int(m))] = Curve(
            {name: column[is_common].reshape(-1, round_count) for name, column in columns.items()}
        )
    return cells


def group_reference_scores(table: pd.DataFrame) -> dict[tuple[str, ...], dict[str, Floats]]:
    """Map (topic, features, classifier) to arrays by trial, with names such as `f1_whole_pool`."""
    scores: dict[tuple[str, ...], dict[str, Floats]] = defaultdict(dict)
    keys = ["features", "classifier", "reference"]
    names = [name for name in (*ALL_METRICS, "n_test") if name in table.select_dtypes("number")]
    for (*key, reference), columns in _group_by_topic(table, keys, ["trial"], names).items():
        scores[*key] |= {f"{name}_{reference.replace(' ', '_')}": columns[name] for name in names}
    return scores


def get_overall_topic(cells: Cells) -> str:
    """Return MEAN if there are several topics, or else the only topic."""
    return next(iter(cells)).topic
