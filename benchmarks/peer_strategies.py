"""Adapters from a fewlabels round to the strategies of small-text and scikit-activeml.

Each function takes the round and the pool as a dense array, and returns the library's picks.
"""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import softmax
from skactiveml import pool as activeml
from skactiveml.base import SkactivemlClassifier
from small_text import BreakingTies
from small_text.query_strategies.coresets import greedy_coreset

from fewlabels.strategies.calibration import fit_round_calibration


class FittedClassifier(SkactivemlClassifier):
    """Gives either library the probabilities of the round's SVM for the pool's `rows`."""

    def __init__(self, state, rows, calibrate=None):
        super().__init__(classes=[0, 1])
        self.state, self.rows, self.calibrate = state, rows, calibrate

    def fit(self, X, y, sample_weight=None):
        raise NotImplementedError("The SVM is already fitted.")

    def predict_proba(self, X):
        assert len(X) == len(self.rows)
        scores = self.state.model.scores(self.state.features)[self.rows]
        return self.calibrate(scores) if self.calibrate else softmax(scores, axis=1)


def _query_activeml(strategy, state, x, *classifier, **options):
    y = np.full(len(x), np.nan)
    y[state.labelled] = state.labels
    strategy.set_params(random_state=int(state.rng.integers(2**31)))
    return strategy.query(x, y, *classifier, batch_size=state.m, **options)


def query_breaking_ties(state, x):
    svm = FittedClassifier(state, range(len(x)))
    return BreakingTies().query(svm, x, state.unlabelled, state.labelled, state.labels, state.m)


def query_margin_sampling(state, x):
    strategy = activeml.UncertaintySampling(method="margin_sampling")
    return _query_activeml(
        strategy, state, x, FittedClassifier(state, state.unlabelled), fit_clf=False
    )


def query_weighted_entropy(state, x):
    strategy = activeml.UncertaintySampling(method="entropy")
    svm = FittedClassifier(
        state, state.unlabelled, fit_round_calibration(state, state.model).compute_probabilities
    )
    return _query_activeml(
        strategy, state, x, svm, fit_clf=False, utility_weight=x @ x.mean(axis=0)
    )


def query_small_text_coreset(state, x):
    # greedy_coreset requires the unlabelled rows first, as small-text's GreedyCoreset orders them.
    order = np.concatenate([state.unlabelled, state.labelled])
    unlabelled, labelled = np.split(np.arange(len(order)), [len(state.unlabelled)])
    return order[greedy_coreset(x[order], unlabelled, labelled, state.m, "euclidean", len(x))]


def query_activeml_coreset(state, x):
    return _query_activeml(activeml.CoreSet(), state, x)


def query_clue(state, x):
    """Run CLUE with margin weights on the β·m most uncertain rows, which is Zhdanov's method."""
    rows = np.sort(state.nearest_hyperplane(state.config.diverse_minibatch_beta * state.m))
    strategy = activeml.Clue(method="margin_sampling")
    svm = FittedClassifier(
        state, rows, fit_round_calibration(state, state.model).compute_probabilities
    )
    return _query_activeml(strategy, state, x, svm, fit_estimator=False, candidates=rows)


def query_badge(state, x):
    return _query_activeml(
        activeml.Badge(), state, x, FittedClassifier(state, state.unlabelled), fit_clf=False
    )


def query_typiclust(state, x):
    return _query_activeml(activeml.TypiClust(k=20), state, x)


def query_max_herding(state, x):
    """Run MaxHerding, which is uncertainty herding with equal uncertainties, at our radius."""
    squared_distances = pdist(x[state.labelled], "sqeuclidean")
    gamma = 1 / squared_distances[squared_distances > 1e-5].min()
    return _query_activeml(activeml.MaxHerding(metric_dict={"gamma": gamma}), state, x)
