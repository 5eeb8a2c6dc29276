"""The claims of Xu et al. 2003, section 4.3, each as tests whose effects must all be positive.

The tests follow the paper's wording and use its metric, accuracy. The *first* and *last* phases are
a quarter of the rounds each, rounded up: 1 to 3 and 9 to 11 in the paper's study.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlabels.base.arrays import Floats
from fewlabels.paper.scope import HYBRID, RANDOM, REPRESENTATIVE, UNCERTAINTY, count_phase_rounds
from fewlabels.study.curves import Cell, Cells, get_overall_topic

# The in-margin count falls slowly if its rate is under this fraction of the first phase's.
SLOW_RATE_RATIO = 0.5


class MissingCurveError(Exception):
    """The study lacks a topic, a strategy or the rounds that a test needs."""


@dataclass(frozen=True)
class ClaimTest:
    description: str
    unit: str
    effects: Floats
    """The effect in each trial. The claim is that their mean is positive."""


@dataclass(frozen=True)
class Case:
    """The curves of one kind of features, one classifier and one m."""

    cells: Cells
    features: str
    classifier: str
    m: int

    def _get_column(self, topic: str | None, strategy: str, column: str) -> Floats:
        topic = topic or get_overall_topic(self.cells)
        cell = Cell(topic, self.features, self.classifier, strategy, self.m)
        # The three phases need at least three rounds after round 0.
        if cell not in self.cells or self.cells[cell][column].shape[1] < 4:
            raise MissingCurveError
        return self.cells[cell][column]

    def compare_accuracy(self, a: str, b: str, phase: str, topic: str | None = None) -> ClaimTest:
        """Test that strategy `a` is more accurate than `b` in `phase`, on `topic` or overall."""
        leads = self._get_column(topic, a, "accuracy") - self._get_column(topic, b, "accuracy")
        last = leads.shape[1] - 1
        quarter = count_phase_rounds(last)
        start, end = {
            "all": (1, last),
            "first": (1, quarter),
            "middle": (quarter + 1, last - quarter),
            "last": (last - quarter + 1, last),
        }[phase]
        description = f"{a} − {b}, rounds {start}–{end}" + (f", {topic}" if topic else "")
        return ClaimTest(description, "accuracy points", (100 * leads[:, start : end + 1]).mean(1))

    def compare_fall_rates(self, topic: str, *, steady: bool) -> list[ClaimTest]:
        """Test that the in-margin count falls early, then steadily if `steady`, or else slowly."""
        counts = self._get_column(topic, REPRESENTATIVE, "n_in_margin")
        last = counts.shape[1] - 1
        quarter = count_phase_rounds(last)
        early_rate = (counts[:, 0] - counts[:, quarter]) / quarter
        later_rate = (counts[:, quarter] - counts[:, last]) / (last - quarter)
        threshold = SLOW_RATE_RATIO * early_rate
        if steady:
            description, effects = "later fall − half the early fall", later_rate - threshold
        else:
            description, effects = "half the early fall − later fall", threshold - later_rate
        return [
            ClaimTest(f"fall in rounds 1–{quarter}, {topic}", "documents a round", early_rate),
            ClaimTest(f"{description}, {topic}", "documents a round", effects),
        ]

    def correlate_fall_with_gain(self) -> ClaimTest:
        """Correlate the changes per round, since the levels of any two trends would correlate."""
        topics = {cell.topic for cell in self.cells}
        correlations = []
        for topic in sorted(topics - {get_overall_topic(self.cells)} or topics):
            falls = -np.diff(self._get_column(topic, REPRESENTATIVE, "n_in_margin"))
            gains = np.diff(self._get_column(topic, REPRESENTATIVE, "accuracy"))
            x, y = (changes - changes.mean(axis=1, keepdims=True) for changes in (falls, gains))
            scale = np.linalg.norm(x, axis=1) * np.linalg.norm(y, axis=1)
            correlations.append((x * y).sum(axis=1) / np.maximum(scale, 1e-9))
        description = "a round's fall against its gain in accuracy, under representative"
        return ClaimTest(description, "correlation", np.mean(correlations, axis=0))


# Each claim's number, its statement, and a function that computes its tests for a case.
CLAIMS: dict[int, tuple[str, Callable[[Case], list[ClaimTest]]]] = {
    1: (
        "Uncertainty sampling beats random",
        lambda case: [case.compare_accuracy(UNCERTAINTY, RANDOM, "all")],
    ),
    2: (
        "Representative sampling beats random",
        lambda case: [case.compare_accuracy(REPRESENTATIVE, RANDOM, "all")],
    ),
    3: (
        "Representative sampling beats uncertainty and random in the first rounds",
        lambda case: [
            case.compare_accuracy(REPRESENTATIVE, other, "first") for other in (UNCERTAINTY, RANDOM)
        ],
    ),
    4: (
        "Uncertainty sampling overtakes representative later",
        lambda case: [case.compare_accuracy(UNCERTAINTY, REPRESENTATIVE, "last")],
    ),
    5: (
        "On earn, representative sampling is best throughout",
        lambda case: [
            case.compare_accuracy(REPRESENTATIVE, other, phase, "earn")
            for other in (UNCERTAINTY, RANDOM)
            for phase in ("first", "middle", "last")
        ],
    ),
    6: (
        "On acq and grain, representative sampling leads first and loses later",
        lambda case: [
            case.compare_accuracy(REPRESENTATIVE, UNCERTAINTY, "first", "acq"),
            case.compare_accuracy(UNCERTAINTY, REPRESENTATIVE, "last", "acq"),
            case.compare_accuracy(REPRESENTATIVE, UNCERTAINTY, "first", "grain"),
            case.compare_accuracy(UNCERTAINTY, REPRESENTATIVE, "last", "grain"),
        ],
    ),
    7: (
        "The in-margin count falls steadily on earn, and fast then slowly on acq and grain",
        lambda case: [
            *case.compare_fall_rates("earn", steady=True),
            *case.compare_fall_rates("acq", steady=False),
            *case.compare_fall_rates("grain", steady=False),
        ],
    ),
    8: (
        "The fall of the in-margin count indicates accuracy",
        lambda case: [case.correlate_fall_with_gain()],
    ),
    9: (
        "The hybrid gets the better of both its parts",
        lambda case: [
            case.compare_accuracy(HYBRID, other, "all") for other in (UNCERTAINTY, REPRESENTATIVE)
        ],
    ),
}
