"""Render the blocks of docs/replication.md, from the tables in results/published/."""

from doc_blocks import format_table, read_table
from fewlabels.paper import explanations, findings


def render_paper_blocks():
    """Return the Markdown of every block on the paper, by name."""
    tables = {name: read_table(name) for name in ("claims", "claims_300", "early_leads_300")}
    shares = read_table("margin_shares").query("strategy != 'hybrid'")
    fraction_sentences = explanations.describe_margin_fractions(
        read_table("margin_fraction"), read_table("margin_fraction_claims")
    )
    return {
        "outcome": "\n\n".join(findings.describe_outcome(tables)),
        "verdicts": render_verdicts(),
        "changed_verdicts": findings.describe_changed_verdicts(
            tables["claims"], tables["claims_300"]
        ),
        "early_leads": render_early_leads(),
        "accuracies": render_accuracies(),
        "weakest_tests": render_weakest_tests(),
        "robustness": " ".join(findings.describe_robustness(read_table("sensitivity"))),
        "multiverse": "\n\n".join(findings.describe_multiverse(read_table("multiverse"))),
        "margin_shares": " ".join(explanations.describe_margin_shares(shares))
        + f"\n\n{render_margin_shares(shares)}",
        "margin_fraction": "\n".join(f"- {sentence}" for sentence in fraction_sentences),
        "margin_fraction_picks": render_fraction_picks(),
        "first_round": " ".join(explanations.describe_first_round(read_table("first_round")))
        + f"\n\n{render_first_round()}",
    }


def format_estimate(row):
    return f"{row.effect:+.2f} ({row.low:.2f} to {row.high:.2f})"


def render_verdicts():
    few, many = (
        read_table(name).pivot(index=["claim", "statement"], columns="m", values="verdict")
        for name in ("claims", "claims_300")
    )
    return format_table(
        ["the paper's claim", *(f"{count} trials, m = {m}" for count in (30, 300) for m in few)],
        ([f"{key[0]}. {key[1]}", *row, *many.loc[key]] for key, row in few.iterrows()),
    )


def render_early_leads():
    few, many = read_table("early_leads"), read_table("early_leads_300")
    return format_table(
        ["difference", "rounds", "m", "30 trials", "300 trials"],
        (
            [
                f"{row.strategy} − {row.other_strategy}",
                "1" if row.last_round == 1 else f"1–{row.last_round}",
                row.m,
                format_estimate(row),
                format_estimate(large_row),
            ]
            for row, large_row in zip(few.itertuples(), many.itertuples(), strict=True)
            if row.first_round == 1 and row.strategy == "representative"
        ),
    )


def render_weakest_tests():
    return format_table(
        ["claim", "m", "weakest test", "effect (95% interval)"],
        (
            [row.claim, row.m, row.test, f"{format_estimate(row)} {row.unit}"]
            for row in read_table("claims_300").itertuples()
        ),
    )


def render_accuracies():
    table = read_table("summary").query("topic == '(mean)' and round in (1, 5, 11)")
    cells = (
        table.groupby(["strategy", "m"])
        .accuracy.agg(lambda values: " / ".join(f"{100 * value:.1f}" for value in values))
        .unstack()
    )
    return format_table(["strategy", *(f"m = {m}" for m in cells)], cells.itertuples())


def render_margin_shares(shares):
    table = shares.pivot(index=["m", "strategy"], columns="round", values="in_margin_share")
    return format_table(
        ["inside the margin (%) before round", *table],
        (
            [f"{strategy}, m = {m}", *(f"{100 * share:.0f}" for share in row)]
            for (m, strategy), row in table.iterrows()
        ),
    )


def render_fraction_picks():
    table = read_table("margin_fraction").query("m == 10")
    table["method"] = table.strategy.where(
        table.margin_fraction.isna(), table.margin_fraction.map("fraction {:g}".format)
    )
    table["cell"] = [f"{row.positive_share:.0%} / {row.f1_lead:+.1f}" for row in table.itertuples()]
    cells = table.pivot(index="method", columns="sample", values="cell")
    order = table.sort_values("positive_share").method.unique()
    cells = cells.loc[order, table["sample"].unique()]
    return format_table(["m = 10", *cells.columns.str.replace("-", " ")], cells.itertuples())


def render_first_round():
    columns = {
        "accuracy": ("accuracy", ".0%"),
        "positive_share": ("picks on the topic", ".0%"),
        "positive_similarity": ("their cosine with the topic's stories", ".2f"),
        "bias": ("bias", "+.2f"),
        "recall": ("recall", ".0%"),
        "false_positive_rate": ("false positive rate", ".0%"),
        "auc": ("AUC", ".3f"),
    }
    table = read_table("first_round").query("topic == 'earn' and m == 10")
    rows = table.query("round == 1 or strategy == 'random'").sort_values("round", kind="stable")
    return format_table(
        ["earn, m = 10", *(title for title, _ in columns.values())],
        (
            [
                f"round 1, {row.strategy}" if row["round"] else "round 0",
                *(format(row[name], spec) for name, (_, spec) in columns.items()),
            ]
            for _, row in rows.iterrows()
        ),
    )
