"""The contract of test_contract.py with `multi_label`."""

import numpy as np
import pytest

from fewlabels.base.errors import UserError
from fewlabels.config.settings import Config
from fewlabels.learning.learner import Learner
from fewlabels.strategies.catalogue import SINGLE_LABEL_STRATEGIES
from fewlabels.strategies.loading import load_strategy
from tests.strategies.test_contract import STRATEGIES, make_degenerate_pool


def collect_batches(strategy, pool, labels):
    learner, batches = Learner(pool, Config(multi_label=True), ()), []
    while len(picks := learner.select_batch(load_strategy(strategy), 6)):
        learner.teach(picks, labels[picks])
        batches.append(picks.tolist())
    return batches


@pytest.mark.parametrize("strategy", [s for s in STRATEGIES if s not in SINGLE_LABEL_STRATEGIES])
@pytest.mark.parametrize("kind", ["plain", "repeats", "zeros", "all equal", "empty margin"])
@pytest.mark.filterwarnings("error")
def test_every_round_selects_m_new_documents_until_the_pool_is_empty(strategy, kind):
    rng = np.random.default_rng(len(kind))
    for rates in [[0.4], [0, 0], [1, 0.5, 0.05, 0]]:
        pool, _ = make_degenerate_pool(kind, rng, 3, row_count=25)
        batches = collect_batches(strategy, pool, rng.random((25, len(rates))) < rates)
        assert [len(batch) for batch in batches] == [6] * 4 + [1]
        assert sorted(i for batch in batches for i in batch) == list(range(25))


@pytest.mark.parametrize("strategy", SINGLE_LABEL_STRATEGIES)
def test_a_single_label_strategy_is_refused_by_name(strategy):
    pool, _ = make_degenerate_pool("plain", np.random.default_rng(0), 3)
    with pytest.raises(UserError, match=f'"{strategy}" does not support multi_label'):
        collect_batches(strategy, pool, np.zeros((len(pool), 2), np.int8))
