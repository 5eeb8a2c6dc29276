"""Paired differences between strategies in the first rounds, where the main claim applies."""

from itertools import combinations

import pandas as pd

from fewlabels.base.arrays import Floats
from fewlabels.paper.scope import RANDOM, REPRESENTATIVE, UNCERTAINTY, count_phase_rounds
from fewlabels.study.curves import Cell, Cells, get_overall_topic
from fewlabels.study.inference import estimate_mean

ESTIMATE_COLUMNS = ["effect", "low", "high", "p"]
_LEAD_COLUMNS = [
    "features", "classifier", "m", "strategy", "other_strategy", "first_round", "last_round",
    "trials", *ESTIMATE_COLUMNS,
]  # fmt: skip


def compute_leads(
    cells: Cells, cell: Cell, other_strategy: str, metric: str = "accuracy"
) -> Floats:
    """Return the lead of `cell` over `other_strategy` in points, as trials by rounds."""
    return 100 * (cells[cell][metric] - cells[cell._replace(strategy=other_strategy)][metric])


def list_overall_cells(cells: Cells, strategy: str) -> list[Cell]:
    """Return the cells of `strategy` for the mean over topics, or for the only topic."""
    return [c for c in cells if c.strategy == strategy and c.topic == get_overall_topic(cells)]


def tabulate_early_leads(cells: Cells) -> pd.DataFrame:
    """Compare the strategies in pairs, in each round of the first phase and over that phase."""
    rows = []
    for strategy, other in combinations((REPRESENTATIVE, RANDOM, UNCERTAINTY), 2):
        for cell in list_overall_cells(cells, strategy):
            if cell._replace(strategy=other) not in cells:
                continue
            leads = compute_leads(cells, cell, other)
            phase_end = count_phase_rounds(leads.shape[1] - 1)
            spans = [(index, index) for index in range(1, phase_end + 1)]
            for first, last in spans + ([(1, phase_end)] if phase_end > 1 else []):
                estimate = map(float, estimate_mean(leads[:, first : last + 1].mean(axis=1)))
                keys = cell.features, cell.classifier, cell.m, strategy, other, first, last
                rows.append((*keys, len(leads), *estimate))
    return pd.DataFrame(rows, columns=_LEAD_COLUMNS)
