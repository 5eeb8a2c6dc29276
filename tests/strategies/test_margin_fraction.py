"""`margin_fraction` restricts the clustering to the documents nearest the hyperplane."""

import numpy as np
import pytest

from fewlabels.base.errors import UserError
from fewlabels.base.vectors import Vectors
from fewlabels.config.loading import validate_config
from fewlabels.config.settings import Config
from fewlabels.learning.learner import Learner
from fewlabels.strategies.loading import load_strategy


def select_ranks(strategy, fraction, seed):
    """Return the picks' ranks by distance from the hyperplane, and the in-margin count."""
    x = np.random.default_rng(seed).normal(size=(400, 20))
    learner = Learner(Vectors.from_matrix(x), Config(margin_fraction=fraction), ("topic", seed))
    learner.teach(np.arange(6), np.arange(6) % 2)
    assessment = learner.assess_pool()
    ranks = assessment.distance[6:].argsort().argsort()
    return ranks[learner.select_batch(load_strategy(strategy), 8) - 6], assessment.in_margin_count


@pytest.mark.parametrize("strategy", ["representative", "hybrid"])
@pytest.mark.parametrize("seed", range(3))
def test_picks_come_from_the_nearest_share_of_the_margin(strategy, seed):
    ranks, in_margin_count = select_ranks(strategy, 0.2, seed)
    assert 8 <= ranks.max() < 0.2 * in_margin_count < select_ranks(strategy, 1, seed)[0].max()


def test_a_share_of_at_most_m_documents_gives_uncertainty_sampling():
    assert sorted(select_ranks("representative", 1e-6, 0)[0]) == list(range(8))


@pytest.mark.parametrize("fraction", [0, -0.1, 30, "nan"])
def test_a_fraction_outside_0_to_1_is_an_error(fraction):
    with pytest.raises(UserError, match="margin_fraction"):
        validate_config({"margin_fraction": fraction})
