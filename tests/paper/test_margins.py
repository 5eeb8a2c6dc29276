"""Hard margins, checked against Joachims' example and others with known solutions."""

import numpy as np
import pytest

from fewlabels.base.vectors import Vectors
from fewlabels.paper.hyperplanes import EXAMPLES, LABELS, tabulate_hyperplanes
from fewlabels.paper.margins import NotSeparableError, hard_margin, vc_bound


def test_the_solver_finds_the_seventh_hyperplane():
    hyperplane = hard_margin(Vectors.from_matrix(EXAMPLES), LABELS)
    assert hyperplane.w == pytest.approx(np.array([2, -2, 0, 1, 1, -1, -1]) / 3, abs=1e-5)
    assert hyperplane.b == pytest.approx(0, abs=1e-5)


def test_the_seven_margins_are_those_worked_out_by_hand():
    table = tabulate_hyperplanes()
    assert table.functional_margin.tolist() == pytest.approx([-3, 1, 1, 0.5, 1, 1, 1], abs=1e-5)
    squared_lengths = np.array([2 / 9, 4, 3, 2, 2, 1.815, 4 / 3])
    assert table.geometric_margin.abs().tolist() == pytest.approx(squared_lengths**-0.5, abs=1e-5)


def test_the_vc_bound_is_r_squared_over_delta_squared():
    assert vc_bound(Vectors.from_matrix(EXAMPLES), LABELS) == pytest.approx(2 / (3 / 4), abs=1e-4)


def test_a_tiny_hard_margin_is_found():
    x, y = Vectors.from_matrix(np.array([[0.0], [1.0], [1.01], [2.0]])), np.array([-1, -1, 1, 1])
    assert hard_margin(x, y).geometric_margin(x, y) == pytest.approx(0.005, rel=1e-2)


def test_inseparable_examples_have_no_hard_margin():
    xor = Vectors.from_matrix(np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]]))
    with pytest.raises(NotSeparableError, match="No hyperplane separates"):
        hard_margin(xor, LABELS)
    with pytest.raises(NotSeparableError, match="through the origin"):
        hard_margin(Vectors.from_matrix(np.array([[1.0], [2], [3], [4]])), LABELS, bias=False)
