"""The two examples of Joachims' notes: seven hyperplanes, and Reuters acq with varying C."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fewlabels.base.arrays import Indices
from fewlabels.base.errors import UserError
from fewlabels.base.vectors import Vectors
from fewlabels.paper.margins import Hyperplane, hard_margin, soft_margin
from fewlabels.study import style

EXAMPLES = np.array(
    [[1, 0, 0, 1, 0, 0, 0], [1, 0, 0, 0, 1, 0, 0], [0, 1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, 0, 1]],
    float,
)
LABELS = np.array([1, 1, -1, -1])
# (w, b) of the first six hyperplanes. The seventh is the hard-margin solution.
GIVEN_HYPERPLANES = [
    ([1, 1, 0, 0, 0, 0, 0], 2),
    ([0, 0, 0, 1, 1, -1, -1], 0),
    ([1, -1, 1, 0, 0, 0, 0], 0),
    ([0.5, -0.5, 0, 0, 0, 0, 0], 0),
    ([1, -1, 0, 0, 0, 0, 0], 0),
    ([0.95, -0.95, 0, 0.05, 0.05, -0.05, -0.05], 0),
]
TOPIC = "acq"
C_VALUES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1000)
# For each panel's y label, the legend label of each column that it plots.
_PANELS = {
    "error (%)": {"training_error": "training error", "test_error": "test error"},
    "training documents": {"slack_sum": "Σξ", "training_errors": "training errors"},
    "margin, 1/|w|": {"margin": "margin"},
    "support vectors": {"support_vectors": "support vectors"},
}


def tabulate_hyperplanes() -> pd.DataFrame:
    x = Vectors.from_matrix(EXAMPLES)
    planes = [Hyperplane(np.array(w, float), b) for w, b in GIVEN_HYPERPLANES]
    return pd.DataFrame(
        {
            "hyperplane": number,
            "functional_margin": plane.functional_margin(x, LABELS),
            "geometric_margin": plane.geometric_margin(x, LABELS),
        }
        # Adding zero turns -0.0 into 0.0.
        | {f"w{i}": round(w, 5) + 0.0 for i, w in enumerate(plane.w, start=1)}
        | {"b": round(plane.b, 5) + 0.0}
        for number, plane in enumerate([*planes, hard_margin(x, LABELS)], start=1)
    )


def evaluate_c_values(
    x: Vectors, labels: Indices, test: Vectors, test_labels: Indices
) -> pd.DataFrame:
    """Fit and score a soft-margin SVM for each of C_VALUES. The labels are 1 (TOPIC) or 0."""
    y, test_y, rows = 2 * labels - 1, 2 * test_labels - 1, []
    for C in C_VALUES:
        plane = soft_margin(x, y, C)
        error_count, slack_sum = plane.errors(x, y), plane.slacks(x, y).sum()
        if slack_sum < error_count:
            raise UserError(f"At C = {C}, Σξ = {slack_sum} is below {error_count} training errors.")
        rows.append(
            {
                "C": C,
                "training_error": error_count / len(y),
                "test_error": plane.errors(test, test_y) / len(test_y),
                "training_errors": error_count,
                "slack_sum": slack_sum,
                "margin": plane.width,
                "support_vectors": len(plane.support_vectors(x, y)),
            }
        )
    return pd.DataFrame(rows)


def draw_c_values(table: pd.DataFrame) -> Figure:
    figure, axes = style.create_panels(4, 2, f"Reuters {TOPIC}: varying C (one pool and test set)")
    for ax, (y_label, lines) in zip(axes, _PANELS.items(), strict=True):
        for (column, label), fmt in zip(lines.items(), ("ko-", "ks--"), strict=False):
            values = table[column] * (100 if "%" in y_label else 1)
            ax.plot(table.C, values, fmt, label=label, fillstyle="full" if "o" in fmt else "none")
        ax.set(xscale="log", yscale="log" if "margin" in lines else "linear")
        ax.set(xlabel="C", ylabel=y_label)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        if len(lines) > 1:
            ax.legend(loc="upper right")
    return figure
