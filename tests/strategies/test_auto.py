import numpy as np
import pytest

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.learning.learner import Learner
from fewlabels.models.classifier import LinearModel
from fewlabels.strategies.loading import load_strategy

AUTO = load_strategy("auto")


class FixedClassifier:
    """A classifier that returns the same model for any labels."""

    def __init__(self, normals=None):
        self.model = None
        if normals is not None:
            normals = np.array(normals, float).reshape(len(normals), -1)
            count = normals.shape[1]
            self.model = LinearModel(np.arange(max(2, count)), normals, np.zeros(count))

    def fit(self, rows, labels):
        return self.model


def select_batch(x, m, labels=(), normals=None):
    """Return the batch that `auto` selects once the first documents of `x` have `labels`."""
    learner = Learner(
        Vectors.from_matrix(np.array(x, float)), Config(), ("t",), FixedClassifier(normals)
    )
    learner.teach(np.arange(len(labels)), np.array(labels, int))
    return learner.select_batch(AUTO, m).tolist()


def make_unit_vectors(*degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def test_with_no_model_it_takes_the_middle_of_the_largest_group_and_then_of_the_next():
    # 10° covers 1 + 2 cos 10° = 2.97, its neighbours 2.92, and 130° covers 1 + 2 cos 20° = 2.88.
    assert select_batch(make_unit_vectors(0, 10, 20, 110, 130, 150), 2) == [1, 4]


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_each_pick_adds_most_to_the_weighted_coverage_as_documented(seed, class_count):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(50, 6))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    normals, labels = rng.normal(size=(6, 1 if class_count == 2 else 4)) / 2, [0, 1, 1, 1, 1]
    scores = x @ normals
    if class_count == 2:
        gap = abs(scores[:, 0] - (4 / 5 - np.mean(scores > 0)) / 2)
    else:
        gap = [sorted(row)[-1] - sorted(row)[-2] for row in scores]
    weight, expected_picks = np.exp(-2 * np.array(gap)), list(range(5))

    def compute_coverage(references):
        return sum(weight[i] * max(x[i] @ x[j] for j in references) for i in range(5, 50))

    for _ in range(4):
        remaining = set(range(50)) - set(expected_picks)
        expected_picks.append(
            max(
                remaining,
                key=lambda c: (
                    weight[c]
                    * (compute_coverage([*expected_picks, c]) - compute_coverage(expected_picks))
                ),
            )
        )
    assert select_batch(x, 4, labels, normals) == expected_picks[5:]


def test_at_a_converged_boundary_half_of_the_picks_go_farthest_from_all_labels():
    # A small third feature decides the class, and puts four near the boundary. With labels
    # at 0° and 180°, the farthest is 265°. Next is 310°, as 255° is now only 10° from a pick.
    third = np.array([0.1, -0.1, 0.2, -0.2, -3, -3, 3, 3, -3]) / 1e3
    others = np.column_stack([make_unit_vectors(85, 100, 65, 115, 265, 255, 310, 10, 170), third])

    def select_after(count):
        x = np.vstack([np.tile([[1, 0, 1e-3], [-1, 0, -1e-3]], (count // 2, 1)), others])
        return [pick - count for pick in select_batch(x, 4, [1, 0] * (count // 2), [0, 0, 2e3])]

    assert select_after(80) == [*select_after(78)[:2], 4, 6]
    assert sorted(select_after(78)) == [0, 1, 2, 3]


def test_single_picks_alternate_and_an_empty_document_is_not_worth_exploring():
    labelled, near, far = [[1, 0, 0], [-1, 0, 0]] * 41, [0.8, 0.6, 0], [0.5, 0, 0.866]
    for count, expected in ((80, 0), (81, 1)):
        x = [*labelled[:count], near, far, [0, 0, 0]]
        assert select_batch(x, 1, ([1, 0] * 41)[:count], [3, -4, 3]) == [count + expected]


def test_it_does_not_score_the_pool_again(monkeypatch):
    x, calls = np.random.default_rng(0).normal(size=(300, 4)), []
    decision = LinearModel.compute_decision
    monkeypatch.setattr(LinearModel, "compute_decision", lambda *a: calls.append(1) or decision(*a))
    select_batch(x, 5, [0, 1], [1, 0, 0, 0])
    assert len(calls) == 1


def test_before_any_label_uncertainty_from_class_names_only_breaks_ties():
    # Two equal groups: at 0° the first class is clearly best, and at 120° two classes nearly tie.
    x, normals = make_unit_vectors(-10, 0, 10, 110, 120, 130), make_unit_vectors(0, 100, 140).T
    first, second = select_batch(x, 2, [], normals)
    assert (first, second < 3) == (4, True)
