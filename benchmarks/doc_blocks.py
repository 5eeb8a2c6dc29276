"""Render the generated blocks of the docs as Markdown, from the tables in results/published/.

Each table NAME.csv is the block NAME, shown as it is, unless it is in SOURCE_TABLES. The blocks
that are computed from those are in RENDERERS.
"""

import pandas as pd

from harness import PUBLISHED_DIRECTORY

# The docs summarise these tables, or link to them.
SOURCE_TABLES = {
    "claims",
    "claims_300",
    "early_leads",
    "early_leads_300",
    "first_round",
    "margin_fraction",
    "margin_fraction_claims",
    "margin_shares",
    "multiverse",
    "round_times",
    "savings_classes",
    "savings_few_classes",
    "savings_topics",
    "scale",
    "sensitivity",
    "speed",
    "strategies",
    "summary",
}


def render_blocks():
    """Return the Markdown of every block, by name."""
    blocks = {name: render() for name, render in RENDERERS.items()}
    for name in {path.stem for path in PUBLISHED_DIRECTORY.glob("*.csv")} - SOURCE_TABLES:
        table = read_table(name, dtype=str, keep_default_na=False)
        blocks[name] = format_table(table.columns, table.itertuples(index=False))
    return blocks


def read_table(name, **options):
    return pd.read_csv(PUBLISHED_DIRECTORY / f"{name}.csv", **options)


def format_table(header, rows):
    """Return a Markdown table, or an empty string if there are no `rows`."""
    if not (rows := list(rows)):
        return ""
    return "\n".join(
        f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]
    )


def format_duration(seconds):
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9 else f"{seconds:.3g} s"


def render_speed_comparison():
    return format_table(
        ["work", "fewlabels", "against", "their time", "speed-up"],
        (
            [
                row.work,
                format_duration(row.seconds),
                row.against,
                format_duration(row.their_seconds),
                f"{row.their_seconds / row.seconds:.1f}×",
            ]
            for row in read_table("speed").dropna(subset="against").itertuples()
        ),
    )


def render_command_times():
    return format_table(
        ["work", "time", "largest process"],
        (
            [
                row.work,
                format_duration(row.seconds),
                "" if pd.isna(row.peak_mb) else f"{row.peak_mb:,.0f} MB",
            ]
            for row in read_table("speed").itertuples()
            if pd.isna(row.against) or row.peak_mb > 0
        ),
    )


def render_speed_summary():
    table = read_table("speed").set_index("work")
    run = table.loc["The full default run, with its report"]
    suggest_seconds = table.seconds["`suggest`, sixth round, 200,000 texts"]
    return (
        f"On two cores the whole replication takes {run.seconds:.0f} s, where a plain scikit-learn "
        f"script takes {run.their_seconds:.0f} s for its figures alone.\n"
        f"A round of `suggest` on 200,000 texts takes {suggest_seconds:.1f} s."
    )


RENDERERS = {
    "commands": render_command_times,
    "side_by_side": render_speed_comparison,
    "speed": render_speed_summary,
}
