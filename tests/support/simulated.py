"""Simulated studies, whose true learning curves are known."""

import numpy as np
import pandas as pd

from fewlabels.config.settings import Config
from fewlabels.study.curves import Cell, Curve, Method, Study

ROUND_COUNT = 12
LABEL_COUNTS = np.arange(1, ROUND_COUNT + 1) * 10.0
# It gains 0.4 over 110 labels, so it reaches the score s at 10 + 275 * (s - 0.5) labels.
LINEAR_CURVE = np.linspace(0.5, 0.9, ROUND_COUNT)


def generate_scores(rng, means, trials, noise=1.0):
    """Add to each curve of `means` an offset that a trial's methods share, and a random walk."""
    offsets = rng.normal(0, 0.03, (trials, 1))
    return {
        name: mean + noise * (offsets + rng.normal(0, 0.006, (trials, ROUND_COUNT)).cumsum(axis=1))
        for name, mean in means.items()
    }


def generate_cells(rng, means, trials=30, topic="t"):
    """Return a cell for each strategy in `means`, which maps it to its true curve."""
    return {
        Cell(topic, "tfidf", "svm", strategy, 10): Curve(
            {"n_labels": np.tile(LABEL_COUNTS, (trials, 1)), "accuracy": scores, "f1": scores}
            | {"n_in_margin": rng.random((trials, ROUND_COUNT))}
        )
        for strategy, scores in generate_scores(rng, means, trials).items()
    }


def generate_curves(rng, means, trials=30, topic="t", m=10, noise=1.0):
    """Return a table of curves. `means` maps each strategy or Method to its true curve."""
    trial, rounds = np.indices((trials, ROUND_COUNT)).reshape(2, -1)
    return pd.concat(
        pd.DataFrame(
            {"topic": topic}
            | (name if isinstance(name, Method) else Method("tfidf", "svm", name))._asdict()
            | {"m": m, "trial": trial, "round": rounds, "n_labels": m * (rounds + 1)}
            | dict.fromkeys(["accuracy", "f1"], scores.ravel())
            | {"n_in_margin": 500 - rounds, "switch_round": 5, "stability": 0.5, "worthwhile": True}
        )
        for name, scores in generate_scores(rng, means, trials, noise).items()
    ).reset_index(drop=True)


def build_study(curves, whole_pool=0.9, guessing=0.3, without_names=None):
    """Return a Study of `curves`, with the same reference scores in every trial."""
    trials = curves[["topic", "features", "classifier", "trial"]].drop_duplicates()
    scores = {"whole pool": whole_pool, "majority class": 0.0, "blind guess": guessing}
    references = pd.concat(
        trials.assign(reference=name, accuracy=score, f1=score, n_test=1000)
        for name, score in scores.items()
    )
    config = Config(
        corpus="t.csv",
        topics=tuple(curves.topic.unique()),
        strategies=tuple(curves.strategy.unique()),
        trials=curves.trial.nunique(),
    )
    picks = curves.assign(doc_id="1", label=np.resize(["positive", "negative"], len(curves)))
    return Study(config, curves, references, picks, without_names)


def generate_study(means, trials=30, m=10, noise=1.0, **options):
    curves = generate_curves(np.random.default_rng(0), means, trials, m=m, noise=noise)
    return build_study(curves, **options)
