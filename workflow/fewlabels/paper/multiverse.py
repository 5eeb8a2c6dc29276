"""The multiverse analysis: the main claim under sampled combinations of the open choices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewlabels.paper.leads import ESTIMATE_COLUMNS, compute_leads, list_overall_cells
from fewlabels.paper.scope import RANDOM, REPRESENTATIVE, UNCERTAINTY
from fewlabels.paper.variants import MULTIVERSE_KEYS, VALUES_BY_KEY, sample_combinations
from fewlabels.paper.verdicts import CONTRADICTED, INCONCLUSIVE, SUPPORTED, add_verdicts
from fewlabels.study import style
from fewlabels.study.curves import group_curves
from fewlabels.study.inference import estimate_mean

_POINT_STYLES: dict[str, style.LineStyle] = {
    SUPPORTED: {"marker": "^", "color": "#0072B2", "label": "significantly ahead"},
    INCONCLUSIVE: {"marker": ".", "color": "#777777", "label": "no significant difference"},
    CONTRADICTED: {"marker": "v", "color": "#D55E00", "label": "significantly behind"},
}


def _format_value(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def tabulate_effects(curves_by_combination: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return the two tests of the main claim for each combination and m.

    The curves hold only the first phase. The tests of one combination form a Holm family.
    """
    tables = []
    for number, curves in enumerate(curves_by_combination):
        cells = group_curves(curves)
        choices = {key: _format_value(v) for key, v in sample_combinations()[number].items()}
        rows = []
        for cell in list_overall_cells(cells, REPRESENTATIVE):
            for other in (RANDOM, UNCERTAINTY):
                leads = compute_leads(cells, cell, other)[:, 1:].mean(axis=1)
                estimate = zip(ESTIMATE_COLUMNS, map(float, estimate_mean(leads)), strict=True)
                keys = {"combination": number, **choices, "m": cell.m, "other_strategy": other}
                accuracy = cells[cell]["accuracy"][:, 1:].mean()
                rows.append(keys | {"accuracy": accuracy} | dict(estimate))
        tables.append(add_verdicts(pd.DataFrame(rows)))
    return pd.concat(tables, ignore_index=True)


def draw_specification_curve(table: pd.DataFrame) -> Figure:
    """Draw a column for each m: both leads and the choices, sorted by the lead over random."""
    m_values = sorted(table.m.unique())
    figure = Figure(figsize=(2.2 + 4.2 * len(m_values), 9.6), layout="constrained")
    figure.suptitle("Representative sampling's lead in the first rounds (95% intervals)", size=11)
    grid = figure.subplots(
        3, len(m_values), sharex=True, sharey="row", squeeze=False, height_ratios=[1.3, 1.3, 2.6]
    )
    for m, (*effect_axes, choice_ax) in zip(m_values, grid.T, strict=True):
        rows = table[table.m == m].set_index("combination")
        ranked = rows[rows.other_strategy == RANDOM].sort_values("effect")
        for ax, other in zip(effect_axes, (RANDOM, UNCERTAINTY), strict=True):
            _draw_effects(ax, rows[rows.other_strategy == other].loc[ranked.index])
            ax.set_title(f"over {other} sampling, m = {m}")
        _draw_choices(choice_ax, ranked)
    for ax in grid[:2, 0]:
        ax.set_ylabel("accuracy points")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _draw_effects(ax: Axes, rows: pd.DataFrame) -> None:
    ranks = np.arange(1, len(rows) + 1)
    ax.axhline(0, color="black", linewidth=0.8)
    for verdict, point_style in _POINT_STYLES.items():
        is_match = (rows.verdict == verdict).to_numpy()
        x, matches = ranks[is_match], rows[is_match]
        ax.vlines(x, matches.low, matches.high, color=point_style["color"], linewidth=0.7)
        ax.plot(x, matches.effect, linestyle="", **point_style)


def _draw_choices(ax: Axes, rows: pd.DataFrame) -> None:
    labels: list[str] = []
    for key_index, key in enumerate(MULTIVERSE_KEYS):
        for value in map(_format_value, VALUES_BY_KEY[key]):
            ranks = np.flatnonzero(rows[key] == value) + 1
            ax.plot(ranks, np.full(len(ranks), len(labels)), "s", color="#333333", markersize=2.8)
            if key_index % 2 == 0:
                ax.axhspan(len(labels) - 0.5, len(labels) + 0.5, color="#eeeeee", linewidth=0)
            labels.append(f"{key}: {value}")
    ax.set_yticks(range(len(labels)), labels, size=8.5)
    ax.set(
        xlabel="combinations, by their lead over random sampling", ylim=(len(labels) - 0.5, -0.5)
    )
    ax.grid(False)
