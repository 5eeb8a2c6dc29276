"""The figures of a comparison across corpora: a panel for each corpus, and a matrix of pairs."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fewlabels.study import style
from fewlabels.study.curves import Cell, Method, get_overall_topic
from fewlabels.study.figures import MAX_LINES_PER_PANEL, draw_mean_curve, get_styles, label_axes
from fewlabels.study.ranking import METHOD_COLUMNS, OTHER_METHOD_COLUMNS, Comparison

MAX_METHODS_IN_MATRIX = 16


def draw_ranking_figures(comparison: Comparison) -> dict[str, Figure]:
    return {"corpora": _draw_corpus_curves(comparison), "pairs": _draw_pair_matrix(comparison)}


def _select_methods(comparison: Comparison, limit: int) -> tuple[list[Method], str]:
    """Return the best `limit` methods, always with the baseline, and a suffix for the title."""
    ranks: Any = comparison.ranking.groupby(METHOD_COLUMNS).mean_rank.mean()
    methods = list(map(Method._make, ranks.sort_values(kind="stable").index))
    if len(methods) <= limit:
        return methods, ""
    if comparison.baseline in methods[:limit]:
        return methods[:limit], f", the best {limit} methods"
    return [*methods[: limit - 1], comparison.baseline], f", the best {limit - 1} and the baseline"


def _draw_corpus_curves(comparison: Comparison) -> Figure:
    methods, title_suffix = _select_methods(comparison, MAX_LINES_PER_PANEL)
    line_styles = get_styles(methods)
    line_styles[comparison.baseline]["label"] += " (baseline)"
    panels = comparison.by_corpus[["corpus", "m"]].drop_duplicates().to_numpy().tolist()
    column_count = min(len(panels), 2 if len(panels) <= 8 else 3)
    title = f"Test F1{title_suffix} (bands: 95% intervals over trials)"
    figure, axes = style.create_panels(len(panels), column_count, title, height=2.3)
    for ax, (corpus, m) in zip(axes, panels, strict=True):
        cells = comparison.studies[corpus].cells
        for method, line_style in line_styles.items():
            curve = cells[Cell(get_overall_topic(cells), *method, m)]
            draw_mean_curve(ax, curve.n_labels, 100 * curve["f1"], line_style)
        label_axes(ax, f"{style.sanitize_label(corpus, 36)}, m = {m}", "F1 (%)")
    style.add_legend(figure)
    return figure


def _draw_pair_matrix(comparison: Comparison) -> Figure:
    methods, title_suffix = _select_methods(comparison, MAX_METHODS_IN_MATRIX)
    row_labels = [
        f"{style.sanitize_label(comparison.format_method(method))}  {number}"
        for number, method in enumerate(methods, start=1)
    ]
    figure, axes = style.create_panels(
        len(comparison.groups),
        1,
        f"Corpora won–tied–lost by each row against each column{title_suffix}",
        height=0.34 * len(methods),
        min_width=max(7.0, 0.62 * len(methods) + 0.8),
        left_margin=style.CHARACTER_WIDTH * max(map(len, row_labels)) + 0.25,
    )
    for ax, m in zip(axes, comparison.groups, strict=True):
        table = comparison.pairs[comparison.pairs.m == m]
        pairs: Any = table.set_index(METHOD_COLUMNS + OTHER_METHOD_COLUMNS).to_dict("index")
        net_wins = np.zeros((len(methods), len(methods)))
        for i, j in np.ndindex(net_wins.shape):
            if pair := pairs.get((*methods[i], *methods[j])):
                wins, ties, losses = pair["wins"], pair["ties"], pair["losses"]
                net_wins[i, j] = (wins - losses) / (wins + ties + losses)
                text = f"{wins}–{ties}–{losses}{'*' if pair['different'] else ''}"
                ax.text(j, i, text, ha="center", va="center", fontsize=8)
        # The limits are wider than the values, to keep the colours light under the text.
        ax.imshow(net_wins, "RdBu", vmin=-2.2, vmax=2.2, aspect="auto", interpolation="nearest")
        ax.set_xticks(range(len(methods)), [str(index + 1) for index in range(len(methods))])
        ax.set_yticks(range(len(methods)), row_labels)
        ax.set(title=f"m = {m}", xlabel="blue: more wins; red: more losses; *: a clear difference")
        ax.grid(False)
    return figure
