"""Draw each trial's pool and test set."""

import numpy as np

from fewlabels.base.arrays import Indices, create_rng
from fewlabels.config.settings import REUTERS, Config


def select_eligible(first_copy: Indices, config: Config) -> Indices:
    """Return the indices of the documents that a trial may draw, given `LabelIndex.first_copy`."""
    indices = np.arange(len(first_copy))
    return indices[first_copy == indices] if config.repeated_texts == "remove" else indices


def split_corpus(first_copy: Indices, config: Config, trial: int) -> tuple[Indices, Indices]:
    """Return the indices of a random pool and a disjoint test set, each sorted.

    No text of the pool recurs in the test set, except on Reuters, where the paper's plain random
    split is kept.
    """
    order = create_rng(config.seed, "split", trial).permutation(select_eligible(first_copy, config))
    pool, rest = order[: config.pool_size], order[config.pool_size :]
    if config.corpus != REUTERS:
        in_pool = np.zeros(len(first_copy), bool)
        in_pool[first_copy[pool]] = True
        rest = rest[~in_pool[first_copy[rest]]]
    return np.sort(pool), np.sort(rest if config.test_size == "rest" else rest[: config.test_size])
