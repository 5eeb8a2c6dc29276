"""A strategy of your own. Name it in a config:

strategies: [random, uncertainty, "examples/own_strategy.py:half_and_half"]
"""

import numpy as np


def half_and_half(state):
    """Pick half of the batch nearest the hyperplane, and the rest at random."""
    nearest = state.nearest_hyperplane(state.m // 2)
    others = np.setdiff1d(state.unlabelled, nearest)
    return np.concatenate([nearest, state.sample(others, state.m - len(nearest))])
