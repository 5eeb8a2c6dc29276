"""The ranking as a LaTeX table that needs no package."""

from typing import Any

from fewlabels.study.ranking import Comparison
from fewlabels.study.report import findings

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the \\ that ends a row, a bracket or a star would be read as its argument.
    | {"[": "{[}", "*": "{*}", "×": r"$\times$", "–": "--"}
)
# The lines under the table. A paragraph would need a width, which depends on the names.
_NOTES = [
    "Saving: how many times fewer labels reach the baseline's final F1, less",
    "half a point. It is the geometric mean, with a 95% interval over the corpora.",
    "Not reached: the corpora on which the method never gets to that F1.",
    "W–T–L: corpora won, tied and lost against the baseline, by area under the",
    "F1 curve. A star: p < 0.05 in Wilcoxon's test, after Holm's correction.",
]


def format_ranking_table(comparison: Comparison) -> str:
    """Return a `tabular` environment, to be included in a document with \\input."""
    # To fit a page, the table has small type and at most two savings, and its headings break at
    # their comma.
    savings = dict(list(comparison.saving_headings.items())[:2])
    headings = ["Method", "Mean, rank", *savings.values(), "W–T–L"]
    upper, _, lower = zip(*(heading.partition(", ") for heading in headings), strict=True)
    lines = [r"{\footnotesize\setlength{\tabcolsep}{3pt}%"]
    lines += [rf"\begin{{tabular}}{{@{{}}l{'r' * (len(headings) - 1)}@{{}}}}", r"\hline"]
    lines += [_format_row(*upper), _format_row(*lower)]
    row: Any
    for m, rows in comparison.ranking.groupby("m", sort=False):
        lines += [r"\hline", _format_note(f"In batches of {m}:", len(headings))]
        for row in rows.itertuples():
            cells = [comparison.format_method(row), f"{row.mean_rank:.2f}"]
            cells += [findings.format_saving(row, column) for column in savings]
            star = "*" if row.verdict in ("better", "worse") else ""
            outcomes = f"{row.wins}–{row.ties}–{row.losses}{star}"
            lines.append(_format_row(*cells, "baseline" if row.verdict == "baseline" else outcomes))
    lines.append(r"\hline")
    lines += [_format_note(note, len(headings)) for note in _NOTES]
    return "\n".join([*lines, r"\end{tabular}}", ""])


def _format_note(text: str, column_count: int) -> str:
    return rf"\multicolumn{{{column_count}}}{{@{{}}l}}{{{text.translate(_ESCAPES)}}} \\"


def _format_row(*cells: str) -> str:
    return " & ".join(" ".join(cell.split()).translate(_ESCAPES) for cell in cells) + r" \\"
