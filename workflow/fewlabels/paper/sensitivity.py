"""The sensitivity analysis: the verdict on each claim under each variant of the config."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from fewlabels.paper.verdicts import (
    CONTRADICTED,
    INCONCLUSIVE,
    SUPPORTED,
    compute_claim_tables,
    format_cases,
)
from fewlabels.study import style
from fewlabels.study.curves import group_curves

_VERDICT_STYLES: dict[str, style.LineStyle] = {
    SUPPORTED: {"marker": "o", "color": "#0072B2"},
    CONTRADICTED: {"marker": "X", "color": "#D55E00"},
    INCONCLUSIVE: {"marker": "_", "color": "#777777"},
}


def compute_variant_verdicts(curves_by_variant: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the tables of claims of all variants, concatenated, with the column `variant`."""
    claims = {
        name: compute_claim_tables(group_curves(rows))["claims"]
        for name, rows in curves_by_variant.items()
    }
    return pd.concat(claims, names=["variant"]).reset_index(level="variant").reset_index(drop=True)


def draw_verdict_grid(table: pd.DataFrame) -> Figure:
    variants, claims = list(table.variant.unique()), sorted(table.claim.unique())
    groups = list(table.groupby(format_cases(table), sort=False))
    figure, axes = style.create_panels(
        len(groups),
        2 if len(groups) > 1 else 1,
        "The paper's claims, with one choice changed at a time",
        height=0.27 * len(variants),
        left_margin=2.1,
        footer_height=0.4 + 0.15 * max(len(claims), 3),
    )
    if not groups:
        figure.text(0.5, 0.3, "The study's strategies bear on none of the claims.", ha="center")
        return figure
    for index, (ax, (case, rows)) in enumerate(zip(axes, groups, strict=True)):
        for verdict, line_style in _VERDICT_STYLES.items():
            matches = rows[rows.verdict == verdict]
            x, y = matches.claim.map(claims.index), matches.variant.map(variants.index)
            ax.plot(x, y, linestyle="", markersize=9, label=verdict, **line_style)
        ax.axhspan(-0.5, 0.5, color="#eeeeee", zorder=0)
        ax.set_xticks(range(len(claims)), claims)
        ax.set_yticks(range(len(variants)), [] if index % 2 else variants)
        title = style.sanitize_label(str(case))
        ax.set(title=title, xlabel="claim", ylim=(len(variants) - 0.5, -0.5))
    statements = table.drop_duplicates("claim").sort_values("claim")
    footer = "\n".join(f"{row.claim}. {row.statement}" for row in statements.itertuples())
    figure.supxlabel(footer, x=0.02, ha="left", fontsize=8.5)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="lower right")
    return figure
