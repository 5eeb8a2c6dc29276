"""The estimator of class shares, on simulated tables whose true shares are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from scipy.special import softmax
from scipy.stats import binom, binomtest

from fewlabels.base.arrays import UNKNOWN_LABEL
from fewlabels.learning import shares
from fewlabels.learning.shares import Population, estimate_shares, plan_audit_sizes


def simulate_classes(document_count, rng, sharpness=4, offsets=(0, -1, -8)):
    """Return calibrated probabilities, and labels drawn from them. The last class is rare."""
    probabilities = softmax(
        sharpness * rng.normal(size=(document_count, len(offsets))) + offsets, 1
    )
    return probabilities, rng.multinomial(1, probabilities).astype(np.int8)


def create_population(probabilities, truth, sample, trained=(), **fields):
    labelled = np.array([*trained, *sample], int)
    fields.setdefault("documents", np.arange(len(truth)))
    fields.setdefault("groups", np.full(len(fields["documents"]), -1))
    fields.setdefault("cohorts", np.zeros(len(truth), int))
    return Population(
        group_count=fields["groups"].max() + 1,
        labelled=labelled,
        labels=truth[labelled],
        is_audited=np.arange(len(labelled)) >= len(trained),
        compute_probabilities=probabilities.__getitem__,
        distance=np.abs(probabilities - 0.5).min(axis=1),
        **fields,
    )


def measure_coverage(truth, draw_population, run_count=200):
    is_covered = []
    for _ in range(run_count):
        population = draw_population()
        rows = pd.DataFrame(truth[population.documents])
        by_group = rows.groupby(population.groups).mean().loc[0:]
        expected = np.vstack([rows.mean(), by_group])
        _, low, high = estimate_shares(population)
        is_covered.append((low <= expected + 1e-9) & (expected - 1e-9 <= high))
    return np.mean(is_covered, axis=0)


@pytest.mark.parametrize("overconfidence", [1, 1.5])
def test_a_large_audit_agrees_with_ppi_py(overconfidence):
    rng, size = np.random.default_rng(0), 3000
    probabilities, truth = simulate_classes(200_000, rng, offsets=(0, -1, -2))
    probabilities = softmax(overconfidence * np.log(probabilities) + [0.5, 0, 0], axis=1)
    share, low, high = estimate_shares(create_population(probabilities, truth, range(size)))
    for index in range(3):
        arguments = truth[:size, index] * 1.0, *np.split(probabilities[:, index], [size])
        expected_width = np.ptp(ppi_mean_ci(*arguments, alpha=0.05))
        expected_share = ppi_mean_pointestimate(*arguments)[0]
        assert share[0, index] == pytest.approx(expected_share, abs=0.1 * expected_width)
        assert high[0, index] - low[0, index] == pytest.approx(expected_width, rel=0.05)


@pytest.mark.parametrize("size", [20, 100])
def test_with_no_model_the_interval_covers_and_is_inside_clopper_pearsons(size):
    bounds = []
    for count in range(size + 1):
        truth = np.eye(2, dtype=np.int8)[(np.arange(200 * size) >= count).astype(int)]
        _, low, high = estimate_shares(create_population(0.0 * truth, truth, range(size)))
        exact = binomtest(count, size).proportion_ci()
        assert exact.low - 1e-3 <= low[0, 0] <= high[0, 0] <= exact.high + 1e-3
        bounds.append((low[0, 0], high[0, 0]))
    (low, high), true_shares = np.transpose(bounds), np.linspace(0.001, 0.999, 999)[:, None]
    is_covered = (low <= true_shares) & (true_shares <= high)
    assert (binom.pmf(range(size + 1), size, true_shares) * is_covered).sum(axis=1).min() > 0.93


def test_rare_classes_small_groups_and_a_group_that_the_model_gets_wrong_are_covered():
    rng = np.random.default_rng(1)
    probabilities, truth = simulate_classes(2000, rng, sharpness=8, offsets=(0, -1, -20))
    groups = np.repeat([0, 1, 2, 3], [5, 60, 300, 1635])
    truth[groups == 2] = np.roll(truth[groups == 2], 1, axis=1)
    coverage = measure_coverage(
        truth,
        lambda: create_population(probabilities, truth, rng.permutation(2000)[:150], groups=groups),
    )
    assert coverage.min() >= 0.92


def test_an_audit_that_has_none_of_the_models_rare_errors_still_covers():
    rng, truth = np.random.default_rng(2), np.eye(2, dtype=np.int8)[np.arange(2000) % 2]
    probabilities = truth * 1.0
    truth[:80:2] = [0, 1]
    coverage = measure_coverage(
        truth, lambda: create_population(probabilities, truth, rng.permutation(2000)[:100])
    )
    assert coverage.min() >= 0.92


def test_a_stale_audit_covers_after_the_uncertain_documents_were_labelled():
    rng = np.random.default_rng(3)
    probabilities, truth = simulate_classes(1500, rng, offsets=(0, 0))
    uncertain = np.argsort(np.abs(probabilities[:, 0] - 0.5))[:400]
    truth[uncertain] = [1, 0]

    def draw_population():
        sample = rng.permutation(1500)[:200]
        return create_population(probabilities, truth, sample, np.setdiff1d(uncertain, sample))

    assert measure_coverage(truth, draw_population).min() >= 0.92


def test_texts_with_many_copies_in_several_groups_are_covered():
    rng = np.random.default_rng(4)
    probabilities, truth = simulate_classes(1000, rng)
    documents = np.concatenate([np.arange(1000), rng.zipf(1.3, 2000) % 100])
    truth[:100], groups = [0, 1, 0], rng.integers(3, size=3000)

    def draw_population():
        sample = pd.unique(rng.permutation(documents))[:150]
        return create_population(probabilities, truth, sample, documents=documents, groups=groups)

    assert measure_coverage(truth, draw_population).min() >= 0.92


@pytest.mark.parametrize("second_audit_size", [0, 60])
def test_rows_of_another_kind_that_were_added_after_the_audit_are_covered(second_audit_size):
    rng = np.random.default_rng(5)
    probabilities, truth = simulate_classes(1500, rng)
    cohorts = (np.arange(1500) >= 1000).astype(int)
    truth[1000:] = [0, 0, 1]

    def draw_population():
        sample = np.union1d(rng.permutation(1000)[:200], rng.permutation(1500)[:second_audit_size])
        return create_population(probabilities, truth, sample, cohorts=cohorts)

    assert measure_coverage(truth, draw_population, 100).min() >= 0.92


def test_the_few_uncertain_documents_that_an_audit_left_are_covered():
    rng, is_covered = np.random.default_rng(6), []
    for _ in range(100):
        probabilities = np.repeat([[0.45, 0.55], [0, 1], [1, 0]], [20, 300, 300], axis=0)
        truth = rng.multinomial(1, probabilities).astype(np.int8)
        _, low, high = estimate_shares(create_population(probabilities, truth, range(20, 620)))
        is_covered.append(low[0, 0] <= truth[:, 0].mean() <= high[0, 0])
    assert np.mean(is_covered) >= 0.92


def test_a_class_that_was_unknown_when_a_document_was_labelled_is_estimated_there():
    truth = np.ones((400, 2), np.int8)
    groups = np.arange(400) // 200
    population = create_population(
        0.9 * truth, truth, range(201, 300), range(201), groups=groups, is_multi_label=True
    )
    population.labels[:200, 1] = population.labels[201:250, 1] = UNKNOWN_LABEL
    share, low, high = estimate_shares(population)
    assert share == pytest.approx(np.ones((3, 2)))
    assert (low[1].tolist(), high[1].tolist()) == ([1, 0], [1, 1])


def test_a_class_that_an_audits_last_document_added_is_not_overstated():
    truth = (np.arange(1000)[:, None] % 100 == 99).astype(np.int8)
    population = create_population(0.0 * truth, truth, range(100), is_multi_label=True)
    population.labels[:99] = UNKNOWN_LABEL
    share, low, _ = estimate_shares(population)
    assert low[0, 0] < share[0, 0] == pytest.approx(0.01)


@pytest.mark.parametrize("seed", range(40))
def test_shares_sum_to_one_and_lie_in_intervals_that_the_labels_allow(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 60)
    probabilities, truth = simulate_classes(count, rng, rng.choice([0, 2, 50]))
    documents = np.concatenate([np.arange(count), rng.integers(count, size=rng.integers(50))])
    groups = pd.factorize(rng.integers(5, size=len(documents)))[0]
    sample, trained, _ = np.split(rng.permutation(count), np.sort(rng.integers(1, count + 1, 2)))
    fields = {"documents": documents, "groups": groups, "cohorts": rng.integers(2, size=count)}
    population = create_population(probabilities, rng.permutation(truth), sample, trained, **fields)
    share, low, high = estimate_shares(population)
    assert share.sum(axis=1) == pytest.approx(1)
    known = np.zeros(truth.shape)
    known[population.labelled] = population.labels
    lowest = pd.DataFrame(known[documents]).groupby(groups).mean().to_numpy()
    highest = lowest + 1 - lowest.sum(axis=1, keepdims=True)
    assert np.diff([lowest, low[1:], share[1:], high[1:], highest], axis=0).min() > -1e-12
    monkeypatch.setattr(shares, "MAX_SCORES_PER_CHUNK", 9)
    assert estimate_shares(population).share == pytest.approx(share)


def test_with_no_audit_only_a_fully_labelled_group_has_an_interval():
    probabilities, truth = np.full((6, 2), [0.25, 0.75]), np.eye(2, dtype=np.int8)[[0, 0, 1] * 2]
    population = create_population(probabilities, truth, [], range(4), groups=np.arange(6) // 3)
    share, low, high = estimate_shares(population)
    assert share[:, 0] == pytest.approx([3.5 / 6, 2 / 3, 1.5 / 3])
    assert low[:, 0] == pytest.approx([np.nan, 2 / 3, np.nan], nan_ok=True)
    np.testing.assert_array_equal(low, high)


@pytest.mark.parametrize(("group", "margin"), [(-1, 0.05), (-1, 0.02), (1, 0.05)])
def test_an_audit_of_the_planned_size_has_the_planned_margin(group, margin):
    rng = np.random.default_rng(7)
    probabilities, truth = simulate_classes(4000, rng)
    unaudited = create_population(probabilities, truth, [], groups=np.arange(4000) % 4)
    (size,), widths = plan_audit_sizes(unaudited, [margin], group), []
    for _ in range(20):
        sample = rng.permutation(4000)[:size]
        audit = {"labelled": sample, "labels": truth[sample], "is_audited": np.ones(size, bool)}
        _, low, high = estimate_shares(replace(unaudited, **audit))
        widths.append((high - low)[group + 1])
    assert np.mean(widths, axis=0).max() / 2 == pytest.approx(margin, rel=0.12)
