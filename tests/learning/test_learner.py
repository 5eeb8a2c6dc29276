import numpy as np
import pytest

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.learning.learner import MAX_CHECKPOINT_COUNT, Learner
from fewlabels.learning.stopping import get_stopping_advice
from fewlabels.models.classifier import ClassNames, LinearModel
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=6000)
X = np.eye(3)[Y] + RNG.normal(0, 0.3, (6000, 3))
POOL = Vectors.from_matrix(X)


class NearestMeanClassifier:
    """A nearest-mean classifier that records the label count of each fit."""

    def __init__(self):
        self.fit_sizes = []

    def fit(self, rows, labels):
        self.fit_sizes.append(len(rows))
        classes = np.unique(labels)
        if len(classes) < 3:
            return None
        return LinearModel(
            classes, np.array([X[rows[labels == c]].mean(0) for c in classes]).T, np.zeros(3)
        )


def make_learner(batch_sizes, fit_records=None, labels=Y, names=None):
    learner = Learner(POOL, Config(), ("t",), NearestMeanClassifier(), fit_records, names)
    learner.teach(np.arange(sum(batch_sizes)), labels[: sum(batch_sizes)], batch_sizes)
    return learner


def query_learner(learner, strategy="auto"):
    return (
        get_stopping_advice(learner),
        learner.compute_changed_share(),
        learner.select_batch(load_strategy(strategy), 5).tolist(),
    )


def test_a_history_given_at_once_equals_its_rounds_one_by_one():
    rows, one_by_one = np.random.default_rng(1).permutation(300), make_learner([])
    for part in np.split(rows, [100, 100, 130]):
        one_by_one.teach(part, Y[part])
    at_once = make_learner([])
    at_once.teach(rows, Y[rows], [100, 0, 30, 170])
    assert (
        at_once.cumulative_label_counts == one_by_one.cumulative_label_counts == [0, 100, 130, 300]
    )
    assert at_once.labelled.tolist() == one_by_one.labelled.tolist()
    assert at_once.classifier.fit_sizes == []


@pytest.mark.parametrize("strategy", ["auto", "hybrid"])
def test_with_fit_records_each_round_is_one_fit_and_the_answers_are_the_same(strategy):
    fit_records = {}
    for round_count in range(1, 25):
        learner = make_learner([20] * round_count, fit_records)
        assert query_learner(learner, strategy) == query_learner(
            make_learner([20] * round_count), strategy
        )
        assert learner.classifier.fit_sizes == [20 * round_count]


def test_fit_records_stay_small_and_a_second_call_fits_nothing():
    fit_records = {}
    for round_count in range(1, 151):
        first = make_learner([10] * round_count, fit_records).assess_pool()
    assert sum(name.startswith("predicted") for name in fit_records) <= MAX_CHECKPOINT_COUNT + 2
    second_learner = make_learner([10] * 150, fit_records)
    assert second_learner.assess_pool().distance.tolist() == first.distance.tolist()
    get_stopping_advice(second_learner)
    assert second_learner.classifier.fit_sizes == []


def test_a_long_history_is_not_replayed():
    learner = make_learner([10] * 500)
    query_learner(learner)
    assert learner.classifier.fit_sizes == [5000]
    hybrid = make_learner([10] * 500)
    query_learner(hybrid, "hybrid")
    assert len(hybrid.classifier.fit_sizes) < 12


def test_a_corrected_label_invalidates_the_records_of_later_fits():
    fit_records, corrected = {}, np.concatenate([(Y[:30] + 1) % 3, Y[30:]])
    for round_count in range(1, 13):
        query_learner(make_learner([50] * round_count, fit_records))
    with_records, without_records = (
        make_learner([50] * 12, records, corrected) for records in (fit_records, None)
    )
    assert (
        with_records.assess_pool().distance.tolist()
        == without_records.assess_pool().distance.tolist()
    )
    assert (
        with_records.get_predictions(6, 600).tolist()
        == without_records.get_predictions(6, 600).tolist()
    )


@pytest.mark.parametrize(
    ("names", "class_indices", "expected_fit_sizes"),
    [("abcd", [0, 2, 3], []), ("dca", [2, 1, 0], [600])],
)
def test_classes_are_recorded_by_name(names, class_indices, expected_fit_sizes):
    fit_records, class_indices = {}, np.array(class_indices)
    earlier = make_learner([300], fit_records, names="acd").assess_pool().predicted
    later = make_learner([300, 300], fit_records, names="acd").assess_pool().predicted
    renumbered = make_learner([300, 300], fit_records, class_indices[Y], names)
    assert renumbered.get_predictions(1, 0).tolist() == class_indices[earlier].tolist()
    assert renumbered.assess_pool().predicted.tolist() == class_indices[later].tolist()
    assert renumbered.classifier.fit_sizes == expected_fit_sizes


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("strategy", ["auto", "uncertainty", "hybrid"])
def test_declared_names_give_a_model_from_the_first_round(strategy, class_count):
    rows = np.flatnonzero(class_count > Y)[:200]
    names = ClassNames(Vectors.from_matrix(np.eye(3)[:class_count]), np.arange(class_count))
    task = Task(ALL_CLASSES, 0, POOL[rows], Y[rows], POOL[rows], Y[rows], names)
    config = Config(start="cold", rounds=1)
    learner = Learner(task.pool, config, ("t",), task.create_classifier(None, config))
    assert np.mean(learner.predict(task.test) == task.test_labels) > 0.9
    assert get_stopping_advice(learner).worthwhile
    points = [point for _, point in run_trial(task, load_strategy(strategy), 1, config)]
    assert [(point.n_labels, point.has_model) for point in points] == [(1, True), (2, True)]
