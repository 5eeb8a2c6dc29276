"""Why representative sampling resembles random sampling: the margin holds most of the pool.

This was found after the verdicts were known, and none of it counts for them.
"""

from collections.abc import Iterator, Mapping
from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from fewlabels.paper.leads import compute_leads, list_overall_cells
from fewlabels.paper.scope import RANDOM, REPRESENTATIVE, UNCERTAINTY, count_phase_rounds
from fewlabels.paper.verdicts import run_claim_tests, select_weakest_tests
from fewlabels.study import style
from fewlabels.study.curves import Cell, Cells, group_curves
from fewlabels.study.inference import compute_mean_columns

# The claims that describe the shape of the paper's Figure 3.
PATTERN_CLAIMS = (2, 3, 4)
_PHASE_STYLES: dict[str, style.LineStyle] = {
    "early_lead": {"label": "first rounds", "color": "#882255", "marker": "o", "linestyle": "--"},
    "lead": {"label": "all rounds", "color": "#000000", "marker": "s"},
}


def tabulate_margin_shares(
    curves: pd.DataFrame, picks: pd.DataFrame, pool_size: int
) -> pd.DataFrame:
    """Return, for each round, the margin that its picks came from and the share of positive picks.

    `in_margin_share` is of the unlabelled pool. Both are means over the topics and trials.
    """
    keys = [*Cell._fields[1:], "round"]
    before_picks = curves.assign(
        round=curves["round"] + 1,
        in_margin_share=curves.n_in_margin / (pool_size - curves.n_labels),
    )
    positives = picks.assign(positive_share=picks.label == "positive")
    shares = [
        before_picks.groupby(keys).in_margin_share.mean(),
        positives.groupby(keys).positive_share.mean(),
    ]
    return pd.concat(shares, axis=1, join="inner").reset_index()


def _iterate_fractions(
    curves_by_sample: Mapping[str, pd.DataFrame],
) -> Iterator[tuple[str, float, Cells]]:
    """Yield each sample and `margin_fraction`, with its cells and those of the baselines."""
    for sample, curves in curves_by_sample.items():
        for fraction in curves.margin_fraction.unique():
            is_selected = (curves.margin_fraction == fraction) | (curves.strategy != REPRESENTATIVE)
            yield sample, fraction, group_curves(curves[is_selected])


def compute_pattern_verdicts(curves_by_sample: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Test PATTERN_CLAIMS. The tests of one sample and `margin_fraction` form a Holm family."""
    tables = {
        (sample, fraction): select_weakest_tests(run_claim_tests(cells, PATTERN_CLAIMS))
        for sample, fraction, cells in _iterate_fractions(curves_by_sample)
    }
    names = ["sample", "margin_fraction"]
    return pd.concat(tables, names=names).reset_index(level=names).reset_index(drop=True)


def tabulate_fraction_leads(curves_by_sample: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the lead over random sampling of each `margin_fraction` and of the baselines."""
    rows = []
    for sample, fraction, cells in _iterate_fractions(curves_by_sample):
        curves = curves_by_sample[sample]
        picked = curves[(curves["round"] > 0) & (curves.margin_fraction == fraction)]
        positive_shares = picked.groupby(["strategy", "m"]).positive_share.mean()
        for strategy in picked.strategy.unique():
            for cell in list_overall_cells(cells, strategy):
                leads = compute_leads(cells, cell, RANDOM)[:, 1:]
                early_leads = leads[:, : count_phase_rounds(leads.shape[1])]
                f1_leads = compute_leads(cells, cell, RANDOM, "f1")[:, 1:]
                rows.append(
                    {"sample": sample, "m": cell.m, "strategy": strategy}
                    | {"margin_fraction": fraction if strategy == REPRESENTATIVE else None}
                    | {"positive_share": positive_shares[strategy, cell.m]}
                    | compute_mean_columns("early_lead", early_leads.mean(axis=1))
                    | compute_mean_columns("lead", leads.mean(axis=1))
                    | compute_mean_columns("f1_lead", f1_leads.mean(axis=1))
                )
    return pd.DataFrame(rows).astype(dict.fromkeys(list(rows[0])[3:], float))


def draw_fraction_leads(table: pd.DataFrame) -> Figure:
    """Draw a panel for each sample and m. Uncertainty sampling is the limit of a small fraction."""
    samples, m_values = table["sample"].unique(), table.m.unique()
    title = "Lead over random sampling, against margin_fraction (95% intervals)"
    figure, axes = style.create_panels(len(samples) * len(m_values), len(m_values), title, 1.7)
    for ax, (sample, m) in zip(axes, product(samples, m_values), strict=True):
        panel = table[(table["sample"] == sample) & (table.m == m)]
        rows = pd.concat(panel[panel.strategy == name] for name in (REPRESENTATIVE, UNCERTAINTY))
        positions = range(len(rows))
        ax.axhline(0, color="#666666", linewidth=0.8)
        for name, line_style in _PHASE_STYLES.items():
            ax.plot(positions, rows[name], **line_style)
            ax.vlines(positions, rows[f"{name}_low"], rows[f"{name}_high"], line_style["color"])
        labels = [f"{fraction:g}" for fraction in rows.margin_fraction.dropna()]
        ax.set_xticks(positions, [*labels, UNCERTAINTY])
        ax.set(title=f"{sample.replace('-', ' ')}, m = {m}", xlim=(-0.3, len(rows) - 0.4))
        ax.set(xlabel="margin_fraction (1 is the paper's method)", ylabel="accuracy points")
    style.add_legend(figure)
    return figure
