import numpy as np
import pytest
from sklearn.metrics import f1_score

from fewlabels.base.vectors import Vectors, normalise_rows
from fewlabels.config.settings import Config
from fewlabels.learning import stopping
from fewlabels.learning.learner import Assessment, Learner
from fewlabels.learning.stopping import Verdict, get_stopping_advice
from fewlabels.models.classifier import LinearModel
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.curves import Cell, Curve
from fewlabels.study.stopping import evaluate_stopping_rules
from fewlabels.study.trial import Task, run_trial


def make_clusters(cluster_count, cluster_size, seed=0):
    """Return documents in tight, mutually dissimilar clusters, and each document's cluster."""
    rng = np.random.default_rng(seed)
    clusters = rng.permutation(cluster_count * cluster_size) // cluster_size
    x = np.eye(cluster_count)[clusters] + rng.normal(
        0, 0.3 / cluster_count**0.5, (cluster_count * cluster_size, cluster_count)
    )
    return Vectors.from_matrix(normalise_rows(x)), clusters


class ScriptedClassifier:
    """A classifier whose model of n labels predicts the first `count_positives(n)` as positive."""

    def __init__(self, count_positives):
        self.count_positives, self.fit_sizes = count_positives, []

    def fit(self, rows, labels):
        self.fit_sizes.append(len(rows))
        return LinearModel(
            np.arange(2), -np.ones((1, 1)), np.array([self.count_positives(len(rows)) - 0.5])
        )


def make_scripted_learner(batch_sizes, count_positives=lambda n: 10_000, fit_records=None):
    pool = Vectors.from_matrix(np.arange(40_000.0)[:, None])
    learner = Learner(pool, Config(), ("t",), ScriptedClassifier(count_positives), fit_records)
    rows = np.arange(sum(batch_sizes))
    learner.teach(len(pool) - 1 - rows, rows % 2, batch_sizes)
    return learner


def test_the_window_is_the_later_half_of_the_labels():
    def get_verdict(rounds):
        return get_stopping_advice(
            make_scripted_learner([10] * rounds, lambda n: 10_000 if n >= 300 else 9000)
        ).verdict

    assert [get_verdict(r) for r in (9, 10, 29)] == [Verdict.CONTINUE, Verdict.STOP, Verdict.STOP]
    assert {get_verdict(r) for r in range(30, 59)} == {Verdict.CONTINUE}
    assert get_verdict(66) == Verdict.STOP


@pytest.mark.parametrize(("changed_count", "worthwhile"), [(230, False), (250, True)])
def test_the_change_is_measured_as_macro_f1(changed_count, worthwhile):
    # 240 of 10,000 positives and 30,000 negatives: (240 / 20,000 + 240 / 60,000) / 2 = 0.008.
    learner = make_scripted_learner(
        [10] * 20, lambda n: 10_000 + changed_count if n == 200 else 10_000
    )
    assert get_stopping_advice(learner).worthwhile == worthwhile


def test_after_many_labels_at_the_start_a_few_stable_rounds_leave_it_undecided():
    advice = get_stopping_advice(make_scripted_learner([2000, 10, 10, 10]))
    assert (advice.verdict, advice.worthwhile) == (Verdict.UNDECIDED, True)
    assert "label about 170 more" in str(advice)
    assert get_stopping_advice(make_scripted_learner([2000] + [10] * 20)).verdict == Verdict.STOP


def test_a_large_model_is_never_fitted_again_and_the_advice_still_comes():
    fit_records, verdicts = {}, []
    for rounds in range(8):
        learner = make_scripted_learner([1000] * (20 + rounds), fit_records=fit_records)
        verdicts.append(get_stopping_advice(learner).verdict)
        assert learner.classifier.fit_sizes == [learner.cumulative_label_counts[-1]]
    assert (verdicts[0], verdicts[-1]) == (Verdict.UNDECIDED, Verdict.STOP)


def test_labels_of_one_class_are_undecided_and_an_exhausted_pool_stops():
    learner = Learner(make_clusters(10, 20)[0], Config(), ("t",))
    assert get_stopping_advice(learner).verdict == Verdict.CONTINUE
    learner.teach(np.arange(150), np.zeros(150, int), [10] * 15)
    assert get_stopping_advice(learner).verdict == Verdict.UNDECIDED
    assert get_stopping_advice(learner, np.zeros(200, bool)).verdict == Verdict.EXHAUSTED


@pytest.mark.parametrize("sample_size", [4000, 500])
def test_a_rare_class_cannot_be_ruled_out_while_clusters_have_no_label(monkeypatch, sample_size):
    monkeypatch.setattr(stopping, "SAMPLE_SIZE", sample_size)
    pool, clusters = make_clusters(50, 20)
    learner, y = Learner(pool, Config(), ("t",)), (clusters == 0).astype(int)
    rows = np.flatnonzero(clusters < 20)
    rows = np.concatenate([rows[y[rows] == 1], rows[y[rows] == 0][:280]])
    learner.teach(rows, y[rows], [30] * 10)
    advice = get_stopping_advice(learner)
    assert (advice.verdict, advice.worthwhile) == (Verdict.UNDECIDED, True)
    # 30 of the 50 clusters have no label. Sampling the pool makes the estimate less exact.
    uncovered_percent = int(advice.reason.split("%")[0].split()[-1])
    assert uncovered_percent == pytest.approx(60, abs=10 if sample_size > len(pool) else 25)
    is_skipped = clusters >= 20
    assert (
        get_stopping_advice(learner, learner.assess_pool().is_unlabelled & ~is_skipped).verdict
        == Verdict.STOP
    )
    rows = np.concatenate([np.flatnonzero(clusters == g)[:3] for g in range(20, 50)])
    learner.teach(rows, y[rows])
    assert get_stopping_advice(learner).verdict == Verdict.STOP


@pytest.mark.parametrize("seed", range(3))
def test_auto_finds_every_cluster_of_a_rare_class_before_the_advice_to_stop(seed):
    pool, clusters = make_clusters(120, 8, seed)
    y = (clusters < 3).astype(int)
    task, config = Task("t", seed, pool, y, pool, y), Config(start="cold", rounds=80)
    trial = run_trial(task, load_strategy("auto"), 10, config)
    assert next(point for _, point in trial if not point.worthwhile).f1 == 1


@pytest.mark.parametrize("m", [1, 4, 25])
def test_a_trial_records_the_advice_that_a_person_gets_at_any_batch_size(m):
    pool, clusters = make_clusters(4, 60)
    task, config = (
        Task("t", 0, pool, clusters, pool, clusters),
        Config(start="cold", rounds=130 // m),
    )
    rows, recorded, expected = [], [], []
    for picks, point in run_trial(task, load_strategy("random"), m, config):
        rows += picks.tolist()
        new_learner = Learner(pool, config, ("t", 0))
        new_learner.teach(np.array(rows), clusters[rows], [m] * (point.round + 1))
        recorded.append(point.worthwhile)
        expected.append(get_stopping_advice(new_learner).worthwhile)
    assert recorded == expected
    assert set(expected) == {True, False}


def test_each_stopping_rule_reports_the_f1_that_it_forgoes():
    values = {
        "n_labels": [10, 20, 30, 40, 50, 60],
        "f1": [0.5, 0.6, 0.7, 0.8, 0.85, 0.9],
        "worthwhile": [1, 1, 1, 0, 1, 0],
        "n_in_margin": [9, 5, 0, 0, 0, 0],
        "stability": [0, 0.5, 0.99, 1, 0.995, 1],
        "f1_whole_pool": 0.95,
    }
    cells = {
        Cell("t", "tfidf", "svm", "a", 10): Curve({k: np.array([v]) for k, v in values.items()})
    }
    table = evaluate_stopping_rules(cells, pool_size=1000)
    assert table.rule.tolist() == ["advice", "empty margin", "stable predictions"]
    assert table.n_labels.tolist() == [40, 30, 50]
    assert table.f1_left_in_pool.tolist() == pytest.approx([0.15, 0.25, 0.1])


def test_the_change_of_a_label_matrix_is_one_minus_scikit_learns_macro_f1():
    rng = np.random.default_rng(0)
    before = rng.random((200, 5)) < 0.3
    after = before ^ (rng.random(before.shape) < 0.05)
    assessment = Assessment(None, after, np.zeros(200), np.ones(200, bool))
    expected = 1 - f1_score(before, after, average="macro")
    assert stopping._compute_prediction_change(before, assessment) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("class_clusters", "verdict"), [([[0, 1], [1, 2]], Verdict.STOP), ([[], []], Verdict.UNDECIDED)]
)
def test_a_multi_label_job_stops_once_settled_but_not_without_any_class(class_clusters, verdict):
    pool, clusters = make_clusters(5, 100)
    labels = np.column_stack([np.isin(clusters, members) for members in class_clusters])
    learner = Learner(pool, Config(multi_label=True), ("t",))
    learner.teach(np.arange(120), labels[:120].astype(np.int8), [10] * 12)
    assert get_stopping_advice(learner).verdict == verdict
