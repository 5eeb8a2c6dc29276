"""The results of the diagnosis, as sentences for the report and the docs."""

import pandas as pd

from fewlabels.base.formatting import format_list
from fewlabels.paper.findings import describe_status, format_rounds
from fewlabels.paper.scope import RANDOM, REPRESENTATIVE, UNCERTAINTY, count_phase_rounds

# The value with which the effect was found. It was fixed before the new samples were run.
CONFIRMED_FRACTION = 0.3
_SAMPLE_DESCRIPTIONS = {
    "original": "On the study's own trials",
    "new-seed": "With a new seed",
    "new-topics": "With a new seed and five other topics",
}
# A smaller fall in accuracy in round 1 is not reported.
MIN_REPORTED_FALL = 0.02


def _format_percent_range(shares: pd.Series[float]) -> str:
    low, high = f"{shares.min():.0%}", f"{shares.max():.0%}"
    return low if low == high else f"{low} to {high}"


def describe_margin_shares(shares: pd.DataFrame) -> list[str]:
    """State how much of the pool is clustered in the first rounds, and what each strategy finds."""
    if not (shares.strategy == REPRESENTATIVE).any():
        return []
    last_round = count_phase_rounds(shares["round"].max())
    early = shares[(shares.strategy == REPRESENTATIVE) & (shares["round"] <= last_round)]
    positive_shares = shares.groupby("strategy").positive_share.mean()
    found = format_list(
        f"{positive_shares[name]:.0%} for {name} sampling"
        for name in (REPRESENTATIVE, RANDOM, UNCERTAINTY)
        if name in positive_shares
    )
    return [
        f"In {format_rounds(1, last_round)}, {_format_percent_range(early.in_margin_share)} of the "
        "unlabelled pool lies inside the margin, and representative sampling clusters all of that.",
        f"Over all rounds, the share of picks that are on the topic is {found}.",
    ]


def describe_margin_fractions(leads: pd.DataFrame, claims: pd.DataFrame | None) -> list[str]:
    """Return a sentence for each sample on the effect of CONFIRMED_FRACTION."""
    sentences = []
    for sample, rows in leads.groupby("sample", sort=False):
        narrow, whole = (
            format_list(f"{lead:+z.1f}" for lead in rows.lead[rows.margin_fraction == fraction])
            for fraction in (CONFIRMED_FRACTION, 1)
        )
        sentence = (
            f"{_SAMPLE_DESCRIPTIONS[str(sample)]}, a fraction of {CONFIRMED_FRACTION} leads random "
            f"sampling by {narrow} points at m = {format_list(rows.m.unique())}, against "
            f"{whole} for the paper's method."
        )
        if claims is not None:
            tested = claims[
                (claims["sample"] == sample) & (claims.margin_fraction == CONFIRMED_FRACTION)
            ]
            statuses = (
                f"claim {claim} is {describe_status(cases)}"
                for claim, cases in tested.groupby("claim")
            )
            sentence += f" With that fraction, {'; '.join(statuses)}."
        sentences.append(sentence)
    return sentences


def describe_first_round(table: pd.DataFrame) -> list[str]:
    """Describe the topic and m at which uncertainty sampling loses the most accuracy in round 1."""
    rows = table[table.strategy == UNCERTAINTY].set_index(["topic", "m"], drop=False)
    starts, ends = rows[rows["round"] == 0], rows[rows["round"] == 1]
    starts, ends = starts.align(ends, join="inner", axis=0)
    falls = starts.accuracy - ends.accuracy
    if not (falls >= MIN_REPORTED_FALL).any():
        return []
    start, end = starts.iloc[int(falls.argmax())], ends.iloc[int(falls.argmax())]
    return [
        f"On {end.topic} at m = {end.m}, uncertainty sampling falls from {start.accuracy:.0%} to "
        f"{end.accuracy:.0%} accuracy in round 1.",
        f"Of its picks, {end.positive_share:.0%} are on the topic, and the SVM's bias moves from "
        f"{start.bias:+.2f} to {end.bias:+.2f}.",
        f"The false positive rate goes from {start.false_positive_rate:.0%} to "
        f"{end.false_positive_rate:.0%}, and the AUC, which ignores the bias, from {start.auc:.3f} "
        f"to {end.auc:.3f}.",
        f"With the bias of round 0, the model of round 1 has {end.accuracy_with_start_bias:.0%} "
        "accuracy.",
    ]
