"""The number of labels that reaches a target score, which is infinite if no round reaches it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fewlabels.base.arrays import Floats
from fewlabels.study.curves import Cells, Curve
from fewlabels.study.inference import ALPHA, estimate_mean

# Fractions of the whole-pool score.
TARGETS = (0.90, 0.95, 0.99)
# F1 scores that differ by at most half a point count as equal.
F1_TOLERANCE = 0.005


class Interval(NamedTuple):
    """An estimate with the bounds of its 95% confidence interval."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def to_columns(self, name: str) -> dict[str, Any]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def cap_at(self, limit: float) -> Interval:
        """Cap the estimate and the lower bound. The upper bound may remain infinite."""
        return Interval(min(self.value, limit), min(self.low, limit), self.high)


def find_crossings(label_counts: Floats, scores: Floats, goals: Floats) -> Floats:
    """Return the interpolated label count at which each row of `scores` first reaches its goal."""
    reached = scores >= goals[:, None] - 1e-12
    rows, after = np.arange(len(scores)), reached.argmax(axis=1)
    before = np.maximum(after - 1, 0)
    increase = scores[rows, after] - scores[rows, before]
    fraction = np.clip((goals - scores[rows, before]) / np.maximum(increase, 1e-12), 0, 1)
    crossings = label_counts[before] + fraction * (label_counts[after] - label_counts[before])
    return np.where(reached.any(axis=1), crossings, np.inf)


def estimate_label_count(curve: Curve, metric: str, goal_by_trial: Floats) -> Interval:
    """Return the label count at which the mean curve reaches the mean goal.

    The bounds are where the edges of the curve's confidence band reach it. A bootstrap interval
    would be too narrow with few trials, and biased low on a flat curve.
    """
    mean, low, high, _ = estimate_mean(curve[metric] - goal_by_trial[:, None])
    counts = find_crossings(curve.n_labels, np.array([mean, high, low]), np.zeros(3)).tolist()
    return Interval(*counts) if len(goal_by_trial) > 1 else Interval(counts[0])


def divide_intervals(a: Interval, b: Interval) -> Interval:
    """Return a / b for finite estimates, combining their relative errors as if independent."""
    value = a.value / b.value
    lower_error = np.hypot(np.log(a.value / a.low), np.log(b.high / b.value))
    upper_error = np.hypot(np.log(a.high / a.value), np.log(b.value / b.low))
    return Interval(value, value * np.exp(-lower_error), value * np.exp(upper_error))


def beats_guessing(curve: Curve) -> bool:
    """Return whether the whole-pool F1 is significantly above the F1 of guessing.

    Trials resample one table, so a plain t-test would pass shuffled labels. The standard error is
    Nadeau and Bengio's, for a test set half the size of the pool. Its minimum is the binomial
    error of the test set, because the variance of a few trials can be near zero by chance.
    """
    differences = curve.get_whole_pool_scores("f1") - curve.get_guessing_scores("f1")
    binomial_error = 0.5 / np.sqrt(curve.get_whole_pool_scores("n_test").mean())
    error = max(differences.std() * np.sqrt(1 / len(differences) + 1 / 2), binomial_error)
    return bool(differences.mean() > ndtri(1 - ALPHA) * error)


def estimate_budget(curve: Curve, metric: str, target: float) -> Interval:
    """Return the label count for `target` × the whole-pool score, or NaN if guessing is as good."""
    goals = target * curve.get_whole_pool_scores(metric)
    if beats_guessing(curve) and goals.mean() > curve.get_guessing_scores(metric).mean():
        return estimate_label_count(curve, metric, goals)
    return Interval()


def compute_target_columns(curve: Curve, metric: str, target: float) -> dict[str, Any]:
    goals = target * curve.get_whole_pool_scores(metric)
    return {
        "target": target,
        "goal": goals.mean(),
        **estimate_budget(curve, metric, target).to_columns("labels"),
        "budget": curve.n_labels[-1],
        "trials_reaching": np.isfinite(find_crossings(curve.n_labels, curve[metric], goals)).mean(),
        "guessing": curve.get_guessing_scores(metric).mean(),
    }


def tabulate_labels_needed(cells: Cells) -> pd.DataFrame:
    return pd.DataFrame(
        cell._asdict() | {"metric": metric} | compute_target_columns(curve, metric, target)
        for cell, curve in cells.items()
        for metric in curve.metrics
        for target in TARGETS
    )


def compute_saving_columns(name: str, curve: Curve, baseline: Curve, m: int) -> dict[str, Any]:
    """Return the labels of `baseline` over those of `curve`, to reach the baseline's final F1.

    The goal is lowered by F1_TOLERANCE, and both counts are at least `m`. If `curve` never reaches
    it, all its labels count: the saving is then an upper bound, and its interval starts at zero.
    """
    goals = baseline["f1"][:, -1] - F1_TOLERANCE
    count, baseline_count = (
        Interval(*np.maximum(estimate_label_count(c, "f1", goals), m)) for c in (curve, baseline)
    )
    saving = divide_intervals(baseline_count, count.cap_at(curve.n_labels[-1]))
    if curve is baseline:
        saving = Interval(1, 1, 1)
    return saving.to_columns(name) | {f"{name}_is_upper_bound": bool(np.isinf(count.value))}


def format_count_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Round counts of labels and trials up. Infinity becomes "not reached", and NaN is empty."""

    def format_value(count: Any) -> str:
        if np.isinf(count):
            return "not reached"
        return "" if np.isnan(count) else f"{np.ceil(count):.0f}"

    columns = table.filter(regex="^(random_)?labels|^trials_to_settle").columns
    return table.assign(**{name: table[name].map(format_value).astype("str") for name in columns})
