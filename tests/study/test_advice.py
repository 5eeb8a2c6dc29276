"""A study's advice, checked against the parameters that generated its data."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import f1_score

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.study import budget, summary
from fewlabels.study.curves import Cell, Curve, Method, group_reference_scores
from fewlabels.study.recommendation import recommend_methods
from fewlabels.study.references import compute_reference_scores
from fewlabels.study.report import findings
from fewlabels.study.tables import compute_study_tables
from fewlabels.study.trial import Task
from tests.support.simulated import (
    LINEAR_CURVE,
    build_study,
    generate_cells,
    generate_curves,
    generate_study,
)

(REFERENCES,) = group_reference_scores(
    generate_study({"random": LINEAR_CURVE}).reference_scores
).values()
# One test expects this advice and another its absence, so neither can outlive its wording.
RANDOM_ADVICE = "label at random"


def get_advice(means, **options):
    """Return the recommendation table of a simulated study, and its advice as one line."""
    study = generate_study(means, **options)
    text = " ".join(findings.format_findings(findings.describe_recommendations(study)).split())
    return recommend_methods(study.cells), text


def recommend_from_trials(cells, trials):
    """Return the first row of the recommendation that uses only the first `trials` trials."""
    scores = {name: np.resize(values, trials) for name, values in REFERENCES.items()}
    truncated = {
        cell: Curve({name: values[:trials] for name, values in curve.columns.items()} | scores)
        for cell, curve in cells.items()
    }
    return recommend_methods(truncated).iloc[0]


def fit_references(rng, row_count, positive_count, signal, trials, topic):
    """Return the reference scores of random splits of one table, with classes `signal` apart."""
    y = (np.arange(row_count) < positive_count).astype(int)
    x = Vectors.from_matrix((rng.normal(size=(row_count, 200)) + signal * y[:, None]) / 15)
    splits = (np.split(rng.permutation(row_count), [2 * row_count // 3]) for _ in range(trials))
    tasks = (Task(topic, i, x[p], y[p], x[t], y[t]) for i, (p, t) in enumerate(splits))
    return pd.DataFrame(compute_reference_scores(tasks, Config())).assign(
        features="f", classifier="svm"
    )


@pytest.mark.parametrize(
    ("row_count", "positive_count", "signal", "trials", "topic", "learnable"),
    [
        (600, 6, 0, 4, ALL_CLASSES, False),
        (90, 45, 0, 20, ALL_CLASSES, False),
        (90, 45, 0, 1, ALL_CLASSES, False),
        (90, 20, 0, 2, "t", False),
        (12, 6, 0, 3, ALL_CLASSES, False),
        (90, 45, 0.3, 1, ALL_CLASSES, True),
        (90, 20, 0.5, 2, "t", True),
        (15, 7, 2, 20, ALL_CLASSES, True),
    ],
)
def test_only_tables_with_a_signal_beat_guessing(
    row_count, positive_count, signal, trials, topic, learnable
):
    rng, cell = np.random.default_rng(0), Cell(topic, "f", "svm", "random", 1)
    scores = (
        fit_references(rng, row_count, positive_count, signal, trials, topic) for _ in range(12)
    )
    curves = (Curve(group_reference_scores(table)[cell[:3]]) for table in scores)
    correct = [budget.beats_guessing(curve) == learnable for curve in curves]
    assert sum(correct) >= 11


@pytest.mark.parametrize("topic", [ALL_CLASSES, "t"])
def test_the_blind_guess_scores_what_the_best_rate_of_guessing_does(topic):
    rng, y = np.random.default_rng(0), (np.arange(20_000) < 4000).astype(int)
    x = Vectors.from_matrix(np.ones((len(y), 1)))
    task = Task(topic, 0, x[np.arange(2)], np.arange(2), x, y)
    best = max(
        task.score_predictions((rng.random(len(y)) < q).astype(int))[1]
        for q in np.linspace(0, 1, 11)
    )
    (guess,) = (
        row for row in compute_reference_scores([task], Config()) if row.reference == "blind guess"
    )
    assert guess.f1 == pytest.approx(best, abs=0.01)


def test_a_pool_no_better_than_guessing_is_reported_first_and_gets_no_budget():
    means = {"random": LINEAR_CURVE, "auto": LINEAR_CURVE + 0.1}
    study = generate_study(means, whole_pool=0.521, guessing=0.522)
    table = compute_study_tables(study)["recommendation"]
    assert set(table[["labels", "labels_low", "labels_high", "random_labels"]].stack()) == {""}
    assert table.saving.isna().all()
    (finding,) = findings.describe_recommendations(study)
    assert finding.text.startswith("The classifier is not clearly better than guessing")
    assert "0.521 against 0.522" in finding.text


def test_a_topic_no_better_than_guessing_is_named():
    rng = np.random.default_rng(0)
    study = build_study(
        pd.concat(generate_curves(rng, {"random": LINEAR_CURVE}, topic=t) for t in ("easy", "hard"))
    )
    scores = study.reference_scores
    scores.loc[(scores.topic == "hard") & (scores.reference == "whole pool"), "f1"] = 0.3
    assert findings.describe_recommendations(study)[0].text.endswith("guessing on topic hard.")


def test_no_budget_is_given_for_a_target_that_guessing_meets():
    table, text = get_advice({"random": LINEAR_CURVE}, whole_pool=0.55, guessing=0.5)
    assert table.labels.isna().tolist() == [True, False, False]
    assert "90% of that takes no labels: guessing scores 0.500" in text


def test_a_clear_winner_is_named_with_its_saving():
    table, text = get_advice({"random": LINEAR_CURVE, "uncertainty": LINEAR_CURVE + 0.2})
    assert "use the strategy uncertainty with tfidf features." in text
    # 0.81 is reached at 10 + 110 * 0.31 / 0.4 labels, and at 10 + 110 * 0.11 / 0.4.
    assert table.saving[0] == pytest.approx(95.25 / 40.25, rel=0.1)


def test_the_classifier_is_named_unless_it_is_always_the_svm():
    means = {
        Method("lsa", "svm", "random"): LINEAR_CURVE,
        Method("lsa", "tree", "random"): LINEAR_CURVE + 0.1,
    }
    assert "with lsa features and the classifier tree" in get_advice(means)[1]
    assert "with tfidf features leads." in get_advice({"random": LINEAR_CURVE})[1]


def test_an_unsure_leader_is_named_and_random_sampling_is_not_advised():
    lead = LINEAR_CURVE + np.array([[0.05], [0.3], [0.02], [0.25]])
    table, text = get_advice({"random": LINEAR_CURVE, "uncertainty": lead}, trials=4)
    assert (table.strategy[0], table.beats_random[0]) == ("uncertainty", "unsure")
    assert "uncertainty with tfidf features leads, but after 4 trials that is unsure" in text
    assert f"About {table.trials_to_settle[0]:.0f} trials" in text
    assert RANDOM_ADVICE not in text


def test_one_trial_names_its_leader_as_unsure_and_gives_no_interval():
    table, text = get_advice({"random": LINEAR_CURVE, "uncertainty": LINEAR_CURVE + 0.2}, trials=1)
    assert (table.strategy[0], table.beats_random[0]) == ("uncertainty", "untested")
    assert table[["labels_low", "labels_high"]].isna().all(axis=None)
    assert "unsure" in text
    assert f"takes {np.ceil(table.labels[0]):.0f} labels." in text
    assert str(np.nan) not in text


def test_random_sampling_is_advised_only_where_it_is_clearly_best():
    assert RANDOM_ADVICE in get_advice({"random": LINEAR_CURVE, "auto": LINEAR_CURVE - 0.1})[1]
    assert (
        "too small to matter"
        in get_advice({"random": LINEAR_CURVE, "auto": LINEAR_CURVE}, noise=0)[1]
    )


def test_other_topics_do_not_weaken_a_topics_advice():
    rng, lead = np.random.default_rng(0), np.array([[0.1], [0.2], [0.12], [0.18]])
    means = {"random": LINEAR_CURVE, "auto": LINEAR_CURVE + lead}
    curves = pd.concat(generate_curves(rng, means, 4, f"t{i}", noise=0) for i in range(10))
    study = build_study(curves)
    assert set(recommend_methods(study.cells).beats_random) == {"yes"}


@pytest.mark.parametrize("trials", [2, 4, 30])
def test_a_strategy_that_is_no_better_is_rarely_reported_to_beat_random(trials):
    rng, means = np.random.default_rng(0), dict.fromkeys(["random", "a", "b", "c"], LINEAR_CURVE)
    verdicts = [
        recommend_from_trials(generate_cells(rng, means, trials), trials).beats_random
        for _ in range(80)
    ]
    assert verdicts.count("unsure") >= 72


@pytest.mark.parametrize("trials", [2, 4])
def test_the_stated_number_of_trials_usually_confirms_a_real_lead(trials):
    rng, confirmed = np.random.default_rng(0), []
    for _ in range(60):
        means = {"random": LINEAR_CURVE, "auto": LINEAR_CURVE + rng.uniform(0.005, 0.04)}
        cells = generate_cells(rng, means, 1000)
        if np.isfinite(required := recommend_from_trials(cells, trials).trials_to_settle):
            confirmed.append(recommend_from_trials(cells, int(required)).beats_random == "yes")
    assert len(confirmed) > 30
    assert np.mean(confirmed) >= 0.8


def test_a_clear_winner_is_not_hidden_by_a_noisy_one_with_a_larger_mean():
    noisy = LINEAR_CURVE + 0.06 + np.resize([-0.4, 0.4], (30, 1))
    table, _ = get_advice(
        {"random": LINEAR_CURVE, "uncertainty": LINEAR_CURVE + 0.05, "auto": noisy}
    )
    assert set(table.strategy) == {"uncertainty"}


def test_a_saving_over_a_baseline_below_the_target_is_a_lower_bound_unless_it_is_near_one():
    table, text = get_advice({"random": LINEAR_CURVE - 0.3, "uncertainty": LINEAR_CURVE}, noise=0)
    assert table.saving[0] == pytest.approx(120 / 95.25)
    assert "at least 1.2×" in text
    assert table.saving[2:].isna().all()
    assert text.count("×") == table.saving.count() == 2


def test_the_gain_from_names_is_reported_separately():
    unnamed = generate_curves(np.random.default_rng(0), {"auto": LINEAR_CURVE}, noise=0)
    study = generate_study(
        {"random": LINEAR_CURVE, "auto": LINEAR_CURVE + 0.2}, noise=0, without_names=unnamed
    )
    (row,) = summary.compute_class_name_gain(study).itertuples()
    assert (row.gain, row.saving) == pytest.approx((0.2, 118.625 / 63.625))
    assert "by +20.0 points" in findings.describe_recommendations(study)[1].text


def test_the_blind_guess_of_label_sets_has_the_best_f1_of_any_constant_set():
    y = (np.random.default_rng(0).random((200, 4)) < [0.6, 0.4, 0.1, 0.03]).astype(np.int8)
    x = Vectors(csr_array((200, 0)), np.ones((200, 1)))
    scores = compute_reference_scores([Task(ALL_CLASSES, 0, x, y, x, y)], Config(multi_label=True))
    (blind,) = (score for score in scores if score.reference == "blind guess")
    predictions = [np.tile(row, (200, 1)) for row in product([0, 1], repeat=4)]
    for average, actual in (("macro", blind.f1), ("micro", blind.micro_f1)):
        best = max(f1_score(y, predicted, average=average) for predicted in predictions)
        assert actual == pytest.approx(best)
