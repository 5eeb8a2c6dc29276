"""The verdicts on the claims, as sentences for the report and the docs."""

import math
from collections.abc import Iterable, Mapping

import pandas as pd

from fewlabels.base.formatting import format_count, format_list
from fewlabels.config.settings import Config
from fewlabels.paper import scope
from fewlabels.paper.scope import RANDOM, REPRESENTATIVE, UNCERTAINTY
from fewlabels.paper.variants import AS_CONFIGURED, LARGE_TRIAL_COUNT
from fewlabels.paper.verdicts import CONTRADICTED, INCONCLUSIVE, SUPPORTED, VERDICT_ORDER

# Result tables by file stem. Those of an optional target may be missing.
type Tables = Mapping[str, pd.DataFrame]

# The abstract's claim: that representative sampling leads while labels are few.
MAIN_CLAIM = 3
# Each claim as a clause that can follow "that".
_CLAUSES = {
    1: "uncertainty sampling beats random sampling",
    2: "representative sampling beats random sampling",
    3: "representative sampling leads in the first rounds",
    4: "uncertainty sampling overtakes representative sampling later",
    5: "representative sampling is best throughout on earn",
    6: "it leads first and loses later on acq and grain",
    7: "the in-margin count falls as described",
    8: "its fall indicates accuracy",
    9: "the hybrid beats both its parts",
}
# These replace a pronoun where the previous claim's clause does not precede it.
_STANDALONE_CLAUSES = {
    6: "representative sampling leads first and loses later on acq and grain",
    8: "the fall of the in-margin count indicates accuracy",
}


def aggregate_verdicts(claims: pd.DataFrame) -> pd.Series[str]:
    """Return each claim's weakest verdict over all its cases."""
    return claims.groupby("claim").verdict.agg(lambda group: min(group, key=VERDICT_ORDER.index))


def describe_outcome(tables: Tables) -> list[str]:
    """Return two paragraphs: which claims hold and fail, and the evidence on the main claim.

    They rest on the 300 trials of `sensitivity` if `tables` has them.
    """
    suffix = f"_{LARGE_TRIAL_COUNT}" if f"claims_{LARGE_TRIAL_COUNT}" in tables else ""
    claims, leads = tables[f"claims{suffix}"], tables[f"early_leads{suffix}"]
    verdicts = aggregate_verdicts(claims)
    outcomes = set(verdicts)
    if outcomes == {SUPPORTED}:
        summary = "The paper replicates"
    elif SUPPORTED in outcomes:
        summary = "The paper replicates only in part"
    elif outcomes == {CONTRADICTED}:
        summary = "The paper does not replicate"
    else:
        summary = "The paper is not confirmed"
    has_support = verdicts.index.isin(claims.claim[claims.verdict == SUPPORTED])
    counts = {
        SUPPORTED: (verdicts == SUPPORTED).sum(),
        "supported only at some m": ((verdicts == INCONCLUSIVE) & has_support).sum(),
        CONTRADICTED: (verdicts == CONTRADICTED).sum(),
        "left open": ((verdicts == INCONCLUSIVE) & ~has_support).sum(),
    }
    parts = [f"{n} {'is' if n == 1 else 'are'} {label}" for label, n in counts.items() if n]
    tested = f"{format_count(len(verdicts), 'claim')} tested"
    if not leads.empty:
        tested += f" on {format_count(int(leads.trials.max()), 'trial')}"
    sentences = [f"{summary}: of the {tested}, {format_list(parts)}."]
    others = verdicts.drop(MAIN_CLAIM, errors="ignore")
    for verdict, opening in (
        (SUPPORTED, "It holds"),
        (CONTRADICTED, "The data contradict the claims"),
    ):
        if numbers := others.index[others == verdict].tolist():
            opening = opening.replace("claims", "claim") if len(numbers) == 1 else opening
            clauses = (f"that {_get_clause(number, numbers)}" for number in numbers)
            sentences.append(f"{opening} {format_list(clauses)}.")
    for number in others.index[others == INCONCLUSIVE]:
        status = describe_status(claims[claims.claim == number])
        sentences.append(f"That {_get_clause(number, [])} is {status}.")
    paragraphs = [" ".join(sentences)]
    if MAIN_CLAIM in verdicts:
        status = describe_status(claims[claims.claim == MAIN_CLAIM])
        main_sentence = f"The main claim, that {_CLAUSES[MAIN_CLAIM]}, is {status}."
        paragraphs.append(" ".join([main_sentence, *_describe_early_leads(leads)]))
    return paragraphs


def _get_clause(number: int, listed_numbers: list[int]) -> str:
    if number - 1 in listed_numbers:
        return _CLAUSES[number]
    return _STANDALONE_CLAUSES.get(number, _CLAUSES[number])


def describe_status(rows: pd.DataFrame) -> str:
    """Return one claim's verdict, or each of its verdicts with its m values if they differ."""
    if rows.verdict.nunique() == 1:
        return str(rows.verdict.iloc[0])
    groups = rows.groupby("verdict", sort=False).m
    return format_list(f"{verdict} at m = {format_list(m_values)}" for verdict, m_values in groups)


def _describe_early_leads(leads: pd.DataFrame) -> list[str]:
    """State the early lead over random sampling with its upper bound, and the leads in round 1."""
    by_pair = leads[leads.first_round == 1].set_index(["strategy", "other_strategy"]).sort_index()
    last_round = leads.last_round.max()
    early = by_pair[by_pair.last_round == last_round].loc[[(REPRESENTATIVE, RANDOM)]]
    estimates = format_list(f"{r.effect:+.2f} at m = {r.m}" for r in early.itertuples())
    sentence = (
        f"Over {format_rounds(1, last_round)} its lead over random sampling, in accuracy points, "
        f"is {estimates}"
    )
    if early.high.notna().all():
        # Rounding up keeps each a valid bound.
        bounds = format_list(f"{math.ceil(100 * high) / 100:.2f}" for high in early.high)
        sentence += f"; the 95% intervals rule out more than {bounds}"
    own, random = (
        format_list(
            f"{effect:+.1f}" for effect in by_pair[by_pair.last_round == 1].loc[[pair]].effect
        )
        for pair in ((REPRESENTATIVE, UNCERTAINTY), (RANDOM, UNCERTAINTY))
    )
    return [
        f"{sentence}.",
        f"In round 1 its lead over uncertainty sampling is {own} points, and that of random "
        f"sampling is {random}.",
    ]


def format_rounds(first: int, last: int) -> str:
    return f"round {first}" if first == last else f"rounds {first} to {last}"


def _format_claim_numbers(numbers: Iterable[int]) -> str:
    numbers = list(numbers)
    return f"claim{'s' if len(numbers) > 1 else ''} {format_list(numbers)}"


def describe_scope(config: Config) -> list[str]:
    """State how a study of Reuters differs from the paper's experiment."""
    paper, sentences = scope.restrict_to_paper(config), []
    added = [
        f"m = {value}" if key == "m_values" else value
        for key in scope.PAPER_GRID
        for value in getattr(config, key)
        if value not in getattr(paper, key)
    ]
    if config.margin_fraction < 1:
        added.append(f"margin_fraction {config.margin_fraction:g}")
    if added:
        sentences.append(
            f"The verdicts leave out what the config adds to the paper's experiment: "
            f"{format_list(added)}. tables/claims_added.csv tests the claims with that included."
        )
    if paper.topics and paper.topics != scope.PAPER_GRID["topics"]:
        sentences.append(
            f"Of the paper's five topics, this study has only {format_list(paper.topics)}."
        )
    return sentences


def describe_changed_verdicts(claims: pd.DataFrame, large_claims: pd.DataFrame) -> str:
    """State which verdicts differ between the study's trials and the 300 of `sensitivity`."""
    keys = ["claim", "features", "classifier", "m"]
    rows = claims.merge(large_claims, on=keys, suffixes=("_before", ""))
    changes = [
        f"claim {row.claim} at m = {row.m} goes from {row.verdict_before} to {row.verdict}"
        for row in rows[rows.verdict != rows.verdict_before].itertuples()
    ]
    return f"With {LARGE_TRIAL_COUNT} trials, {format_list(changes or ['no verdict changes'])}."


def describe_robustness(sensitivity: pd.DataFrame) -> list[str]:
    """State which variants support the main claim, and which claims always or never hold."""
    if sensitivity.empty:
        return []
    is_supported = sensitivity.verdict == SUPPORTED
    by_variant = is_supported.groupby(sensitivity.variant, sort=False)
    counts, total = by_variant.sum(), by_variant.size().max()
    best_variants = format_list(counts.index[counts == counts.max()])
    if counts.max() == total:
        sentences = [f"Every claim is supported with {best_variants}."]
    else:
        sentences = [
            f"None of the {len(counts) - 1} variants supports every claim. The closest "
            f"({best_variants}) supports {counts.max()} of the {total} verdicts, against "
            f"{counts[AS_CONFIGURED]} as configured."
        ]
    support_rates = is_supported.groupby(sensitivity.claim).mean()
    if 0 < support_rates.get(MAIN_CLAIM, 0) < 1:
        rows = sensitivity[is_supported & (sensitivity.claim == MAIN_CLAIM)]
        cases = format_list(
            f"“{variant}” at m = {format_list(m_values.unique())}"
            for variant, m_values in rows.groupby("variant", sort=False).m
        )
        sentences.append(f"The main claim is supported under {cases}.")
    if always := support_rates.index[support_rates == 1].tolist():
        sentences.append(f"Every variant supports {_format_claim_numbers(always)} at every m.")
    if never := support_rates.index[support_rates == 0].tolist():
        numbers = _format_claim_numbers(never)
        sentences.append(f"Under no variant or m is there support for {numbers}.")
    return sentences


def describe_multiverse(multiverse: pd.DataFrame) -> list[str]:
    """State, for each m, the main claim's verdicts and the range of the early lead."""
    sentences = []
    for m, rows in multiverse.groupby("m"):
        verdicts = aggregate_verdicts(rows.assign(claim=rows.combination))
        effects = rows.effect[rows.other_strategy == RANDOM]
        sentences.append(
            f"At m = {m}, {(verdicts == SUPPORTED).sum()} of the {len(verdicts)} combinations "
            f"support the main claim and {(verdicts == CONTRADICTED).sum()} contradict it. The "
            f"early lead over random sampling has a median of {effects.median():+.2f} points, and "
            f"ranges from {effects.min():+.2f} to {effects.max():+.2f}."
        )
    return sentences
