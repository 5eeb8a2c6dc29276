"""The F1 that the trials would lose by following our stopping rule, or two published rules."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from fewlabels.base.arrays import Floats, Mask
from fewlabels.config.settings import MEAN_TOPIC
from fewlabels.study.curves import Cells

# Bloodgood and Vijay-Shanker 2009 propose these two constants for every corpus.
WINDOW_ROUNDS, MIN_KAPPA = 3, 0.99


def evaluate_stopping_rules(cells: Cells, pool_size: int) -> pd.DataFrame:
    """Return, for each cell and rule, the fraction of trials stopped and means over those."""
    rows = []
    for cell, curve in cells.items():
        if cell.topic == MEAN_TOPIC:
            continue
        for rule, condition in (
            ("advice", curve["worthwhile"] == 0),
            ("empty margin", curve["n_in_margin"] == 0),  # Schohn and Cohn 2000.
            ("stable predictions", _find_stable_rounds(curve["stability"])),
        ):
            # An exhausted pool has an empty margin, but no rule stopped that trial.
            triggered = condition & (curve["n_labels"] < pool_size)
            trials = np.flatnonzero(triggered.any(axis=1))
            rounds = triggered[trials].argmax(axis=1)
            f1 = curve["f1"][trials, rounds]
            samples = {
                "n_labels": curve["n_labels"][trials, rounds],
                "f1": f1,
                "f1_left_in_budget": curve["f1"][trials, -1] - f1,
                "f1_left_in_pool": curve.get_whole_pool_scores("f1")[trials] - f1,
            }
            rows.append(
                cell._asdict()
                | {"rule": rule, "trials_stopped": len(trials) / len(triggered)}
                | {name: x.mean() if len(trials) else np.nan for name, x in samples.items()}
            )
    return pd.DataFrame(rows)


def _find_stable_rounds(kappas: Floats) -> Mask:
    """Return where the mean kappa of successive models over WINDOW_ROUNDS reaches MIN_KAPPA."""
    padded = np.pad(kappas, ((0, 0), (WINDOW_ROUNDS - 1, 0)))
    return np.asarray(sliding_window_view(padded, WINDOW_ROUNDS, axis=1).mean(axis=2) >= MIN_KAPPA)
