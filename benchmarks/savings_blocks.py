"""Render the docs' blocks for the benchmarks in examples/, from results/published/."""

import statistics

import pandas as pd

from doc_blocks import format_table, read_table
from fewlabels.study.report.findings import format_saving

# No constant was chosen on the held-out corpora, so they come first.
CORPUS_TITLES = {
    "hwu64": "HWU64 (held-out)",
    "gnad10k": "German news (held-out)",
    "banking77": "Banking77",
    "scipy-docs": "scipy-docs",
    "sms": "SMS",
}
# Both benchmarks of all classes, with the held-out corpora first.
SAVING_TITLES = {
    "hwu64": "HWU64, 64 classes",
    "hwu64-broad": "HWU64 merged, 6",
    "politeness": "Politeness, 2",
    "gnad10k": "German news, 9",
    "sib200-chinese": "SIB-200 Chinese, 7",
    "banking77": "Banking77, 77",
    "scipy-docs": "scipy-docs, 18",
    "sms": "SMS, 2",
    "sib200-english": "SIB-200 English, 7",
    "reuters-broad": "Reuters merged, 5",
    "stance": "Stance, 3",
}
HELD_OUT_CORPORA = ["hwu64", "hwu64-broad", "politeness", "gnad10k", "sib200-chinese"]
SAVING_HEADINGS = {
    "saving": "both have the list",
    "saving_both_unnamed": "neither has it",
    "saving_baseline_unnamed": "only we have it",
}
TOPIC_CORPUS_TITLES = {
    "reuters": "Reuters",
    "reuters-rarer": "Reuters, rarer",
    "sms": "SMS",
    "banking77": "Banking77",
    "nagtegaal": "Nagtegaal",
    "scipy-docs": "scipy-docs",
}


def render_savings_blocks():
    """Return the Markdown of each block, by name."""
    return {
        "headline": render_headline(),
        "savings_classes": render_class_savings(),
        "savings_curves": render_curves(),
        "savings_topics": render_topic_savings(),
        "strategies": render_strategies(),
    }


def read_savings(features="combined", strategy="auto"):
    """Return one method's row for each corpus, indexed by corpus in the order of SAVING_TITLES."""
    table = pd.concat(map(read_table, ["savings_classes", "savings_few_classes"]))
    table = table[(table.features == features) & (table.strategy == strategy)]
    return table.set_index("corpus").loc[list(SAVING_TITLES)]


def format_title(corpus):
    return SAVING_TITLES[corpus] + (" (held-out)" if corpus in HELD_OUT_CORPORA else "")


def format_mean_saving(savings, column):
    """Format the geometric mean of `column`, which is undefined if a goal was not reached."""
    if savings[f"{column}_is_upper_bound"].any():
        return "not reached"
    return f"{statistics.geometric_mean(savings[column]):.1f}×"


def render_headline():
    savings = read_savings().loc[HELD_OUT_CORPORA]
    named, unnamed, only_ours = (format_mean_saving(savings, name) for name in SAVING_HEADINGS)
    return (
        f"On {len(savings)} held-out corpora, fewlabels needs **{named} fewer labels** than usual "
        "practice if both are given\nthe list of classes, "
        f"{unnamed} fewer if neither is, and {only_ours} fewer if only fewlabels is "
        "(geometric means)."
    )


def render_class_savings():
    savings = read_savings()
    rows = [
        [format_title(corpus), *(format_saving(row, column) for column in SAVING_HEADINGS)]
        for corpus, row in savings.iterrows()
    ]
    for title, group in ("held-out", savings.loc[HELD_OUT_CORPORA]), ("all", savings):
        means = (format_mean_saving(group, column) for column in SAVING_HEADINGS)
        rows.append([f"geometric mean, {title}", *means])
    return format_table(["corpus", *SAVING_HEADINGS.values()], rows)


def render_curves():
    savings = read_savings().assign(baseline_area=read_savings("embeddings", "uncertainty").area)
    headings = {
        "no_labels_f1": "names alone",
        "first_batch_f1": "first batch",
        "final_f1": "last batch",
        "area": "area",
        "baseline_area": "area of usual practice",
        "fall": "largest fall",
        "shortfall": "largest shortfall",
    }
    return format_table(
        ["corpus", *headings.values()],
        (
            [format_title(corpus), *(f"{100 * row[column]:.1f}" for column in headings)]
            for corpus, row in savings.iterrows()
        ),
    )


def render_topic_savings():
    table = read_table("savings_topics").query("strategy == 'auto'")
    table = table.set_index(["corpus", "features"])
    feature_kinds = "tfidf", "embeddings", "lsa", "combined"
    return format_table(
        ["topics", *(f"`{kind}`" for kind in feature_kinds)],
        (
            [title, *(format_saving(table.loc[corpus, kind]) for kind in feature_kinds)]
            for corpus, title in TOPIC_CORPUS_TITLES.items()
        ),
    )


def render_strategies():
    table = read_table("strategies").merge(read_table("round_times"), on=["corpus", "strategy"])
    means = table.groupby("strategy")[["rank", "area", "seconds"]].mean()
    areas = table.pivot(index="strategy", columns="corpus", values="area")[list(CORPUS_TITLES)]
    return format_table(
        ["strategy", "mean rank", *CORPUS_TITLES.values(), "seconds a round"],
        (
            [
                f"`{name}`",
                f"{row['rank']:.1f}",
                *(f"{100 * area:.1f}" for area in areas.loc[name]),
                f"{row.seconds:.3f}",
            ]
            for name, row in means.sort_values(["rank", "area"], ascending=[True, False]).iterrows()
        ),
    )
