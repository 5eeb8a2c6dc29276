"""Trials, checked against a reference implementation."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from fewlabels.base.arrays import create_rng
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.corpus.splits import split_corpus
from fewlabels.models.kmeans import draw_plus_plus_seeds, fit_kmeans
from fewlabels.strategies.loading import load_strategy
from fewlabels.strategies.switch import find_switch_point
from fewlabels.study.trial import Task, run_trial
from tests.support import slow_reference


def generate_documents(seed, class_count, count=260):
    rng = np.random.default_rng(seed)
    y = rng.integers(class_count, size=count)
    weights = rng.random((count, 60)) + 2 * (np.arange(60) % 7 == y[:, None])
    x = weights * (rng.random((count, 60)) < 0.4)
    return x / np.linalg.norm(x, axis=1, keepdims=True), y


def build_vectors(x, sparse_width):
    """Return `x` as Vectors whose first `sparse_width` columns are sparse and the rest dense."""
    return Vectors(csr_array(x[:, :sparse_width]), x[:, sparse_width:])


def build_task(x, y, sparse_width=60):
    topic = ALL_CLASSES if y.max() > 1 else "topic"
    pool, test = build_vectors(x[:160], sparse_width), build_vectors(x[160:], sparse_width)
    return Task(topic, 0, pool, y[:160], test, y[160:])


@pytest.mark.parametrize("strategy", ["random", "uncertainty", "representative", "hybrid"])
@pytest.mark.parametrize(
    ("class_count", "sparse_width"), [(2, 60), (2, 0), (2, 40), (3, 60), (3, 25)]
)
def test_the_loop_equals_the_reference(monkeypatch, strategy, class_count, sparse_width):
    # At the usual tolerance, two correct solvers may break a near tie differently.
    monkeypatch.setattr("fewlabels.models.svm.TOLERANCE", 1e-8)
    x, y = generate_documents(sparse_width, class_count)
    task, config = build_task(x, y, sparse_width), Config(start="balanced", rounds=7)
    actual = list(run_trial(task, load_strategy(strategy), 6, config))

    def get_round_rng(round_index):
        return create_rng(0, task.topic, 0, "picks", 6, round_index)

    expected = slow_reference.run_trial(
        x[:160], y[:160], x[160:], y[160:], actual[0][0], strategy, 6, 7, get_round_rng
    )
    for (picks, point), (pick_set, accuracy, f1, in_margin) in zip(actual, expected, strict=True):
        assert set(picks) == pick_set
        assert (point.accuracy, point.f1) == pytest.approx((accuracy, f1))
        assert point.n_in_margin == in_margin


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("spherical", [True, False])
def test_kmeans_equals_plain_lloyd(seed, spherical):
    x = generate_documents(seed, 4)[0] * np.random.default_rng(seed).uniform(0.8, 1.2, (260, 1))
    points = build_vectors(x, 15 * (seed % 5))
    seeds = draw_plus_plus_seeds(points, 3 + seed, np.random.default_rng(seed))
    expected = slow_reference.find_medoids(x, seeds, spherical)
    assert fit_kmeans(points, seeds, spherical=spherical).medoids.tolist() == expected


def test_a_balanced_start_is_half_positive_and_the_same_for_every_strategy():
    x, y = generate_documents(1, 2)
    config = Config(start="balanced", rounds=1)
    starts = [
        next(run_trial(build_task(x, y), load_strategy(s), 10, config))[0]
        for s in ("random", "hybrid")
    ]
    assert starts[0].tolist() == starts[1].tolist()
    assert y[starts[0]].sum() == 5


def test_an_exhausted_pool_ends_the_curve():
    task = build_task(*generate_documents(2, 2))
    rounds = list(run_trial(task, load_strategy("representative"), 50, Config(start="balanced")))
    assert [point.n_labels for _, point in rounds] == [50, 100, 150, 160]
    assert rounds[-1][1].n_in_margin == 0


def test_a_cold_start_counts_every_label_and_predicts_the_only_class_seen():
    x, y = generate_documents(3, 2)
    y[:160] = 0
    config = Config(start="cold", rounds=2)
    points = [p for _, p in run_trial(build_task(x, y), load_strategy("uncertainty"), 5, config)]
    assert [(p.n_labels, p.has_model, p.f1) for p in points] == [(n, False, 0) for n in (5, 10, 15)]
    assert points[0].accuracy == np.mean(y[160:] == 0)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([900, 800, 700, 600], None),
        ([900, 800, 740, 690], 3),
        ([900, 899], None),
        ([900, 890, 790, 740], 3),
        ([900, 910, 920], 2),
    ],
)
def test_the_hybrid_switches_when_a_fall_is_half_the_largest(counts, expected):
    assert find_switch_point(counts, 0.5) == expected


@pytest.mark.parametrize("seed", range(10))
def test_no_text_of_a_users_corpus_is_in_both_pool_and_test_set(seed):
    text = np.random.default_rng(seed).integers(150, size=300)
    first_copy = np.array([text.tolist().index(t) for t in text])
    pool, test = split_corpus(
        first_copy, Config(corpus="t.csv", pool_size=80, test_size=50, seed=seed), 0
    )
    assert (len(set(pool)), len(set(test))) == (80, 50)
    assert not set(text[pool]) & set(text[test])


def test_removing_repeated_texts_leaves_one_copy_in_all():
    first_copy = np.arange(200) // 2 * 2
    indices = np.concatenate(
        split_corpus(first_copy, Config(pool_size=50, test_size="rest", repeated_texts="remove"), 0)
    )
    assert sorted(indices) == list(range(0, 200, 2))
