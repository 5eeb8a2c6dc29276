"""The two baselines of Xu et al. 2003."""

from fewlabels.base.arrays import Indices
from fewlabels.strategies.round import Round


def random(state: Round) -> Indices:
    """Select m documents uniformly at random."""
    return state.sample(state.unlabelled, state.m)


def uncertainty(state: Round) -> Indices:
    """Select the m nearest the hyperplane (Schohn and Cohn 2000; Tong and Koller 2001)."""
    return state.nearest_hyperplane(state.m)
