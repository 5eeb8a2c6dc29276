"""The statistics of one corpus, checked against SciPy, worked examples and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewlabels.study import budget, summary
from fewlabels.study.curves import Cell, Method, group_curves
from fewlabels.study.inference import adjust_p_values, estimate_mean
from fewlabels.study.tables import compute_study_tables
from tests.support.simulated import (
    LABEL_COUNTS,
    LINEAR_CURVE,
    generate_cells,
    generate_curves,
    generate_study,
)


def test_the_estimate_is_scipys_paired_t_test():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    expected, actual = stats.ttest_rel(a, b), estimate_mean(a - b)
    assert (actual.low, actual.high, actual.p) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


def test_identical_results_and_single_trials_show_no_difference():
    assert estimate_mean(np.full(30, 0.1 + 0.2 - 0.3)).p == 1
    assert estimate_mean(np.array([5.0])).p == 1


def test_holm_on_a_worked_example():
    assert adjust_p_values([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("trials", [2, 4, 30])
def test_intervals_cover_the_true_area_labels_and_saving(trials):
    rng, covered = np.random.default_rng(1), []
    for _ in range(500):
        slow, fast = generate_cells(
            rng, {"a": LINEAR_CURVE, "b": LINEAR_CURVE + 0.2}, trials
        ).values()
        area, labels = (
            estimate_mean(slow.compute_areas("f1")),
            budget.estimate_label_count(slow, "f1", np.full(trials, 0.7)),
        )
        saving = budget.compute_saving_columns("s", fast, slow, 10)
        # 0.895 is reached at 10 + 110 * 0.395 / 0.4 labels, and at 10 + 110 * 0.195 / 0.4.
        covered.append(
            [
                area.low <= 0.7 <= area.high,
                labels.low <= 65 <= labels.high,
                saving["s_low"] <= 118.625 / 63.625 <= saving["s_high"],
            ]
        )
    assert all(0.92 < coverage < 0.99 for coverage in np.mean(covered, axis=0))


def test_equal_strategies_are_rarely_called_different():
    rng, different = np.random.default_rng(2), []
    for _ in range(150):
        table = summary.compare_methods(generate_cells(rng, dict.fromkeys("abcd", LINEAR_CURVE)))
        different.append(table[(table.metric == "f1") & (table.measure == "area")].different.any())
    assert np.mean(different) < 0.08


def test_crossings_are_interpolated_and_never_extrapolated():
    scores = np.tile([0.5, 0.7, 0.6, 0.9], (4, 1))
    reached = budget.find_crossings(LABEL_COUNTS[:4], scores, np.array([0.4, 0.6, 0.8, 0.95]))
    assert reached == pytest.approx([10, 15, 30 + 20 / 3, np.inf])


def test_targets_that_guessing_meets_or_that_are_never_reached_have_no_number():
    study = generate_study({"a": LINEAR_CURVE}, noise=0, whole_pool=0.94, guessing=0.85)
    table = compute_study_tables(study)["labels_needed"]
    # 0.893 is reached at 10 + 110 * 0.393 / 0.4 labels.
    assert table[table.metric == "f1"].labels.tolist() == ["", "119", "not reached"]


def test_topics_are_averaged_within_a_trial():
    rows = [
        (topic, "tfidf", "svm", "random", 4, trial, 0, 4, score, score, 1)
        for topic, scores in {"a": [0.2, 0.8], "b": [0.8, 0.2]}.items()
        for trial, score in enumerate(scores)
    ]
    columns = [*Cell._fields, "trial", "round", "n_labels", "accuracy", "f1", "n_in_margin"]
    cell, curve = next(iter(group_curves(pd.DataFrame(rows, columns=columns)).items()))
    assert (cell.topic, curve["f1"].tolist()) == ("(mean)", [[0.5], [0.5]])


def test_a_round_that_one_trial_lacks_is_left_out_whatever_the_order_of_rows():
    curves = generate_curves(np.random.default_rng(0), {"a": LINEAR_CURVE}, trials=3)
    (curve,) = group_curves(curves.drop(index=23).sample(frac=1, random_state=0)).values()
    assert (curve["f1"] == curves.f1.to_numpy().reshape(3, 12)[:, :11]).all()


def test_every_table_keeps_classifiers_apart():
    means = {Method("tfidf", name, "random"): LINEAR_CURVE + i / 10 for i, name in enumerate("ab")}
    tables_by_name = compute_study_tables(generate_study(means, noise=0))
    for table in tables_by_name.values():
        assert list(table).index("classifier") == list(table).index("features") + 1
    assert tables_by_name["areas"].groupby("classifier").area.mean().tolist() == pytest.approx(
        [0.7, 0.8]
    )
    assert set(tables_by_name["recommendation"].classifier) == {"b"}
