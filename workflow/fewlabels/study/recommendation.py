"""The recommended method, its test against random sampling, its label budget and its saving."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Floats
from fewlabels.study import budget, inference
from fewlabels.study.curves import Cell, Cells, Curve

_COLUMNS = [
    *Cell._fields, "beats_random", "target", "goal", "labels", "labels_low", "labels_high",
    "budget", "random_labels", "saving", "saving_low", "saving_high", "saving_is_lower_bound",
    "lead", "lead_low", "lead_high", "trials_to_settle", "beats_guessing", "whole_pool", "guessing",
]  # fmt: skip
# A smaller lower bound would be printed as "at least 1.0×", which is uninformative.
_MIN_SAVING_BOUND = 1.1


def recommend_methods(cells: Cells) -> pd.DataFrame:
    """Return the method to use for each topic and m, with a row for each target."""
    rows = []
    groups: dict[tuple[str, int], dict[Cell, Floats]] = defaultdict(dict)
    for cell, curve in cells.items():
        groups[cell.topic, cell.m][cell] = curve.compute_areas("f1")
    for areas in groups.values():
        best, columns = _select_best_cell(areas)
        curve = cells[best]
        columns["beats_guessing"] = budget.beats_guessing(curve)
        columns["whole_pool"] = curve.get_whole_pool_scores("f1").mean()
        for target in budget.TARGETS:
            row = best._asdict() | columns | budget.compute_target_columns(curve, "f1", target)
            if row["beats_random"] == "yes" and not np.isnan(row["labels"]):
                row |= _compute_saving_over_random(curve, cells[_get_random_cell(best)], target)
            rows.append(row)
    return pd.DataFrame(rows, columns=_COLUMNS)


def _get_random_cell(cell: Cell) -> Cell:
    """Return the cell that differs from `cell` only in using random sampling."""
    return cell._replace(strategy="random")


def _select_best_cell(areas: dict[Cell, Floats]) -> tuple[Cell, dict[str, Any]]:
    """Return the cell to recommend, and the columns of its test against random sampling.

    The cell with the largest mean area sets the features and classifier. It is recommended unless
    only another of their strategies significantly beats random sampling. If it is random sampling
    itself, the test is that of the next best strategy. All the tests form one Holm family.
    """
    ranked = sorted(areas, key=lambda cell: (-areas[cell].mean(), cell.strategy != "random"))
    leads = {
        cell: (areas[cell] - areas[_get_random_cell(cell)]).round(12)
        for cell in ranked
        if cell.strategy != "random" and _get_random_cell(cell) in areas
    }
    best = ranked[0]
    if not leads or len(areas[best]) == 1:
        return best, {"beats_random": "untested"}
    p_holm = inference.adjust_p_values([inference.estimate_mean(x).p for x in leads.values()])
    significant = {cell for cell, p in zip(leads, p_holm, strict=True) if p < inference.ALPHA}
    candidates = [cell for cell in leads if _get_random_cell(cell) == _get_random_cell(best)]
    winners = [cell for cell in candidates if cell in significant and leads[cell].mean() > 0]
    tested = (winners or candidates)[0]
    columns: dict[str, Any] = inference.compute_mean_columns("lead", leads[tested])
    if winners:
        return tested, columns | {"beats_random": "yes"}
    if tested in significant:
        return best, columns | {"beats_random": "no"}
    trial_count = inference.estimate_required_trials(leads[tested], inference.ALPHA / len(leads))
    return best, columns | {"beats_random": "unsure", "trials_to_settle": trial_count}


def _compute_saving_over_random(curve: Curve, random: Curve, target: float) -> dict[str, Any]:
    """Return the saving's columns. If `random` never reaches `target`, it is a lower bound."""
    count, random_count = (budget.estimate_budget(c, "f1", target) for c in (curve, random))
    limit, is_lower_bound = curve.n_labels[-1], bool(np.isinf(random_count.value))
    columns = {"random_labels": random_count.value}
    if np.isinf(count.value) or (is_lower_bound and limit / count.value < _MIN_SAVING_BOUND):
        return columns
    saving = budget.divide_intervals(random_count.cap_at(limit), count)
    return columns | saving.to_columns("saving") | {"saving_is_lower_bound": is_lower_bound}
