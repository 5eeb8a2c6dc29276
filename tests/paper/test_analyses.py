"""The multiverse and the diagnosis, against simulated curves and against ordinary studies."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.paper import diagnosis, findings, multiverse, scope, variants
from fewlabels.paper.first_round import tabulate_first_round
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial
from tests.support.pipeline import read_result, run_to_curves
from tests.support.simulated import LINEAR_CURVE, generate_curves
from tests.support.study import Study


def test_the_combinations_are_distinct_and_take_every_value_equally_often():
    combinations = variants.sample_combinations()
    assert len({tuple(combination.values()) for combination in combinations}) == 60
    for key in variants.MULTIVERSE_KEYS:
        values = variants.VALUES_BY_KEY[key]
        counts = Counter(combination[key] for combination in combinations)
        assert counts == dict.fromkeys(values, 60 // len(values))
    assert "margin_fraction" not in variants.VALUES_BY_KEY


def test_the_multiverse_counts_a_combination_by_its_weaker_test():
    rng, curves = np.random.default_rng(0), []
    for random_lag, uncertainty_lag in [(0.05, 0.05), (0.05, 0), (0.05, -0.05)]:
        lags = {"representative": 0, "random": random_lag, "uncertainty": uncertainty_lag}
        means = {name: LINEAR_CURVE - lag for name, lag in lags.items()}
        curves.append(generate_curves(rng, means).query("round <= 3"))
    table = multiverse.tabulate_effects(curves)
    scores = curves[1].query("round > 0").groupby(["strategy", "trial"]).accuracy.mean()
    expected = stats.ttest_rel(scores["representative"], scores["uncertainty"])
    row = table.set_index(["combination", "other_strategy"]).loc[1, "uncertainty"]
    assert (row.p, row.high) == pytest.approx(
        (expected.pvalue, 100 * expected.confidence_interval().high)
    )
    assert (
        "1 of the 3 combinations support the main claim and 1 contradict"
        in findings.describe_multiverse(table)[0]
    )


def test_a_rounds_picks_are_paired_with_the_margin_before_them():
    keys = {"topic": "t", "features": "tfidf", "classifier": "svm", "strategy": "random", "m": 2}
    curves = pd.DataFrame(
        keys | {"round": [0, 1, 2], "n_labels": [2, 4, 6], "n_in_margin": [8, 3, 1]}
    )
    labels = ["positive", "negative", "positive", "positive", "negative", "negative"]
    picks = pd.DataFrame(keys | {"round": [0, 0, 1, 1, 2, 2], "label": labels})
    table = diagnosis.tabulate_margin_shares(curves, picks, pool_size=10)
    assert table[["round", "in_margin_share", "positive_share"]].to_numpy().tolist() == [
        [1, 1, 1],
        [2, 0.5, 0],
    ]


def test_the_held_out_sample_shares_no_topic_and_no_seed_with_the_papers():
    sample = scope.list_samples(Config())["new-topics"]
    assert sample.seed_offset
    assert not set(sample.held_out_topics) & set(scope.PAPER_GRID["topics"])


def test_the_first_rounds_measures_equal_scikit_learns():
    rng, config = np.random.default_rng(0), Config(topics=("t",), m_values=(6,), rounds=1)
    y = (rng.random(300) < 0.4).astype(np.intp)
    x = rng.normal(size=(300, 20)) + 0.5 * y[:, None]
    task = Task(
        "t", 0, Vectors.from_matrix(x[:100]), y[:100], Vectors.from_matrix(x[100:]), y[100:]
    )
    start, batch = (picks for picks, _ in run_trial(task, load_strategy("uncertainty"), 6, config))
    before, after = (
        SVC(kernel="linear", C=10).fit(x[rows], y[rows]) for rows in (start, np.r_[start, batch])
    )
    row = (
        tabulate_first_round([task], config).set_index(["strategy", "round"]).loc["uncertainty", 1]
    )
    restored = x[100:] @ after.coef_[0] + before.intercept_ > 0
    expected = {
        "bias": after.intercept_[0],
        "auc": roc_auc_score(y[100:], after.decision_function(x[100:])),
        "false_positive_rate": after.predict(x[100:])[y[100:] == 0].mean(),
        "positive_share": y[batch].mean(),
        "accuracy_with_start_bias": (restored == y[100:]).mean(),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=0.01)


def test_the_diagnosis_and_a_combination_equal_studies_with_those_keys(tmp_path):
    study = Study(tmp_path, strategies=["random", "uncertainty", "representative"], trials=2)
    study.run("diagnosis", "results/small/multiverse/7.parquet")
    assert "With a new seed" in (study.results / "report.html").read_text("utf-8")
    planned = study.run("multiverse", "sensitivity", "--dry-run")
    (report_inputs,) = re.findall(r"rule write_report:\n +input: (.*)", planned)
    assert all(
        f"{name}.png" in report_inputs for name in ("multiverse", "sensitivity", "margin_fraction")
    )

    fractions = pd.read_parquet(study.results / "diagnosis/new-seed/m4.parquet")
    combination = pd.read_parquet(study.results / "multiverse/7.parquet")
    base_config, columns = study.config, ["trial", "round", "accuracy", "n_in_margin"]
    for actual, overrides in [
        (fractions[fractions.margin_fraction == 0.3], {"seed": 1, "margin_fraction": 0.3}),
        (
            combination.query("strategy == 'representative'"),
            {"rounds": 1, **variants.sample_combinations()[7]},
        ),
    ]:
        study.config = base_config | overrides | {"strategies": ["representative"]}
        run_to_curves(study)
        assert (
            actual[columns].to_numpy().tolist() == read_result(study)[columns].to_numpy().tolist()
        )
