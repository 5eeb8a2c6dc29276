"""The results in a study's tables, as sentences for the report and the terminal."""

import math
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from fewlabels.base.formatting import format_count, format_list
from fewlabels.study import budget, summary
from fewlabels.study.curves import Cell, Cells, Study, get_overall_topic
from fewlabels.study.inference import TRIAL_COUNTS
from fewlabels.study.plot_specs import describe_topic
from fewlabels.study.ranking import METHOD_COLUMNS, Comparison
from fewlabels.study.recommendation import recommend_methods


class Finding(NamedTuple):
    text: str
    details: tuple[str, ...] = ()


def format_findings(findings: Iterable[Finding]) -> str:
    """Return the findings as paragraphs wrapped for the terminal, with their details indented."""

    def wrap_text(text: str, indent: str) -> str:
        return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=2 * indent)

    return "\n\n".join(
        "\n".join([wrap_text(text, ""), *(wrap_text(line, "  ") for line in details)])
        for text, details in findings
        if text
    )


def describe_recommendations(study: Study) -> list[Finding]:
    """Describe the recommended method and its label budgets, for the overall topic and each m."""
    table = recommend_methods(study.cells)
    overall = table[table.topic == get_overall_topic(study.cells)]
    only_svm = {cell.classifier for cell in study.cells} == {"svm"}
    if not overall.beats_guessing.any():
        return [Finding(_describe_no_signal(overall.iloc[0]))]
    findings = []
    has_signal = table.groupby("topic", sort=False).beats_guessing.any()
    if topics := [describe_topic(topic) for topic in has_signal.index[~has_signal]]:
        text = "Even with the whole pool labelled, the classifier is not clearly better than "
        findings.append(Finding(f"{text}guessing on {format_list(topics)}."))
    for _, rows in overall.groupby("m"):
        row: Any = rows.iloc[0]
        if not row.beats_guessing:
            findings.append(Finding(f"In batches of {row.m}: {_describe_no_signal(row)}"))
            continue
        cell = Cell(*row[list(Cell._fields)])
        first_batch_size = study.cells[cell].n_labels[0]
        guess_f1 = study.cells[cell].compute_reference_means("f1").get("guesses", 0)
        budgets = tuple(_describe_budget(x, first_batch_size, guess_f1) for x in rows.itertuples())
        text = _describe_recommendation(row, study.config.trials, only_svm)
        metric_name = "a macro-F1" if study.config.multi_label else "an F1"
        text += f" Labelling the whole pool gives {metric_name} of {row.whole_pool:.3f}."
        findings.append(Finding(text, budgets))
        findings += map(Finding, _describe_further_metrics(study.cells, cell, only_svm))
        if study.without_names is not None:
            findings.append(Finding(_describe_class_name_gain(study, cell, only_svm)))
    return findings


def _describe_further_metrics(cells: Cells, cell: Cell, only_svm: bool) -> Iterator[str]:
    """Yield a paragraph on each metric that only some studies have."""
    curve = cells[cell]
    final = {metric: curve[metric][:, -1].mean() for metric in curve.metrics}
    after = f"After {curve.n_labels[-1]:,.0f} labels"
    if "micro_f1" in final:
        yield (
            f"{after} its macro-F1 is {final['f1']:.3f} and its micro-F1 {final['micro_f1']:.3f}. "
            f"The whole pool gives a micro-F1 of {curve['micro_f1_whole_pool'].mean():.3f}."
        )
    if "pool_accuracy" in final:
        text = (
            f"The guesses alone have an F1 of {curve['f1_guesses'].mean():.3f}, and get "
            f"{curve['pool_accuracy_guesses'].mean():.1%} of the pool right. {after} the F1 is "
            f"{final['f1']:.3f}, and {final['pool_accuracy']:.1%} of the pool is right."
        )
        shares = {
            other: cells[other]["pool_accuracy"][:, -1].mean()
            for other in (cell, *cells)
            if (other.topic, other.m) == (cell.topic, cell.m)
        }
        if (best := max(shares, key=shares.__getitem__)) != cell:
            text += (
                f" The strategy {best.strategy} with {_describe_model(best, only_svm)} gets the "
                f"most of it right, {shares[best]:.1%}."
            )
        yield text


def _describe_no_signal(row: Any) -> str:
    return (
        "The classifier is not clearly better than guessing, even with the whole pool labelled "
        f"(F1 {row.whole_pool:.3f} against {row.guessing:.3f}), so no number of labels can be "
        "advised. The table may have too few examples of a class, or its texts may say little "
        "about the labels."
    )


def _describe_model(row: Any, only_svm: bool) -> str:
    classifier = "" if only_svm else f" and the classifier {row.classifier}"
    return f"{row.features} features{classifier}"


def _describe_recommendation(row: Any, trial_count: int, only_svm: bool) -> str:
    scope = f"In batches of {row.m} ({describe_topic(row.topic)})"
    model = _describe_model(row, only_svm)
    if row.beats_random == "yes":
        return f"{scope}, use the strategy {row.strategy} with {model}."
    if row.beats_random == "no":
        return f"{scope}, label at random, with {model}: the other strategies do worse."
    prefix = f"{scope}, the strategy {row.strategy} with {model} leads"
    if row.beats_random == "untested":
        if trial_count == 1:
            return f"{prefix}, but one trial leaves that unsure. Run at least 10 trials."
        return f"{prefix}. A test against random sampling takes both that and another strategy."
    other, lead, low, high = "random sampling", row.lead, row.lead_low, row.lead_high
    if row.strategy == "random":
        other, lead, low, high = "the next best strategy", abs(lead), -high, -low
    if math.isfinite(row.trials_to_settle):
        trials_note = f"About {row.trials_to_settle:,.0f} trials would probably settle it"
    else:
        trials_note = f"Even {TRIAL_COUNTS[-1]:,} trials may not settle it"
    if max(-low, high) < 2 * budget.F1_TOLERANCE:
        trials_note += ", though the difference is too small to matter"
    return (
        f"{prefix}, but after {trial_count} trials that is unsure: it is {100 * lead:.1f} F1 "
        f"points ahead of {other}, give or take {100 * (high - lead):.1f} (95% interval). "
        f"{trials_note}."
    )


def _describe_budget(row: Any, first_batch_size: float, guess_f1: float) -> str:
    goal = f"{row.target:.0%} of that"
    if guess_f1 >= row.goal:
        return f"{goal} takes no labels: the guesses alone score {guess_f1:.3f}."
    if math.isnan(row.labels):
        return f"{goal} takes no labels: guessing scores {row.guessing:.3f}."
    if math.isinf(row.labels):
        return f"{goal} is not reached within the {row.budget:.0f} labels simulated."

    def format_labels(count: float) -> str:
        return f"over {row.budget:.0f}" if math.isinf(count) else str(math.ceil(count))

    verb = "is reached with the first" if row.labels <= first_batch_size else "takes"
    text = f"{goal} {verb} {format_labels(row.labels)} labels"
    if row.labels_high > first_batch_size:
        low, high = format_labels(row.labels_low), format_labels(row.labels_high)
        text += f" (95% interval {low} to {high})"
    if math.isnan(row.random_labels):
        return f"{text}."
    text += f"; random sampling takes {format_labels(row.random_labels)}"
    if math.isnan(row.saving) or round(row.saving, 1) <= 1:
        return f"{text}."
    if row.saving_is_lower_bound:
        return f"{text}, at least {int(10 * row.saving) / 10}× as many."
    interval = _format_range(row.saving_low, row.saving_high)
    return f"{text}, {row.saving:.1f}× as many (95% interval {interval})."


def _format_range(low: float, high: float) -> str:
    return f"{low:.1f} or more" if math.isinf(high) else f"{low:.1f} to {high:.1f}"


def _describe_class_name_gain(study: Study, cell: Cell, only_svm: bool) -> str:
    """Describe the gain for `cell` if it also ran without names, else for the best that did."""
    table = summary.compute_class_name_gain(study)
    rows = table[table.m == cell.m].sort_values("area", ascending=False, kind="stable")
    matches = rows[(rows[list(Cell._fields)] == list(cell)).all(axis=1)]
    row: Any = (rows if matches.empty else matches).iloc[0]
    method = f"{row.strategy} with {_describe_model(row, only_svm)}"
    text = f"Knowing the class names changes {f'the F1 of {method}' if matches.empty else 'its F1'}"
    text += f", averaged over the rounds, by {100 * row.gain:+.1f} points"
    if study.config.trials > 1:
        text += f" (95% interval {100 * row.gain_low:+.1f} to {100 * row.gain_high:+.1f})"
    if row.gain_low > 0 and round(row.saving, 1) > 1 and row.saving_low > 1:
        return f"{text}. Without them, the same final F1 takes {row.saving:.1f}× as many labels."
    return f"{text}."


def format_saving(row: Any, column: str = "saving") -> str:
    """Format the saving in `column` of a ranking's row with its interval: "2.1× (1.4 to 3.0)".

    An upper bound is shown without its number, which could exceed a better method's estimate.
    """
    value, low, high = (getattr(row, column + suffix) for suffix in ("", "_low", "_high"))
    if (unreached_count := getattr(row, f"{column}_corpora_not_reached", 0)) > 0:
        return f"not reached on {unreached_count:.0f} of {row.corpora}"
    if pd.isna(value):
        return "–"
    if getattr(row, f"{column}_is_upper_bound"):
        return "not reached"
    interval = "" if pd.isna(low) or low == high else f" ({_format_range(low, high)})"
    return f"{value:.1f}×{interval}"


def describe_comparison(comparison: Comparison) -> list[Finding]:
    """Describe, for each m, the best method, its saving and its significance across corpora."""
    findings, baseline = [], comparison.format_method(comparison.baseline)
    for m, rows in comparison.ranking.groupby("m", sort=False):
        best: Any = rows.iloc[0]
        name = comparison.format_method(best)
        subject = f"the baseline, {name}," if name == baseline else name
        sentences = [
            f"On {format_count(best.corpora, 'corpus', 'corpora')}, in batches of {m}, {subject} "
            f"has the best mean rank ({best.mean_rank:.1f} of {len(rows)})."
        ]
        if name != baseline:
            sentences.append(
                f"Against the baseline, {baseline}, it wins on {best.wins}, ties on {best.ties} "
                f"and loses on {best.losses}. It {_describe_saving(comparison, best, 'saving')}."
            )
            if len(comparison.saving_headings) > 1:
                saving = _describe_saving(comparison, best, "saving_baseline_unnamed")
                sentences.append(f"If the baseline is not given the class names, it {saving}.")
        if len(rows) > 1:
            sentences.append(_describe_significance(comparison, rows))
        findings.append(Finding(" ".join(sentences)))
    if corpora_without_signal := [
        name
        for name, study in comparison.studies.items()
        if not any(map(budget.beats_guessing, study.cells.values()))
    ]:
        names = format_list(corpora_without_signal)
        text = f"On {names}, no classifier is clearly better than guessing"
        findings.append(Finding(f"{text}, so the ranks and savings from there mean little."))
    return findings


def _describe_saving(comparison: Comparison, row: Any, column: str) -> str:
    """Return a predicate with the saving in `column` of a ranking's row, naming each range."""
    group = comparison.groups[row.m]
    results = group[(group[METHOD_COLUMNS] == list(row[METHOD_COLUMNS])).all(axis=1)]
    if unreached := results.corpus[results[f"{column}_is_upper_bound"]].tolist():
        goal = f"the baseline's final F1 on {format_list(unreached)}"
        return f"does not reach {goal}, so no saving in labels can be given"
    text = f"has a saving in labels of {row[column]:.1f}×"
    if row.corpora == 1:
        return text
    return (
        f"{text} (geometric mean, with a 95% interval over the corpora of "
        f"{_format_range(row[f'{column}_low'], row[f'{column}_high'])}; single corpora range "
        f"from {results[column].min():.1f}× to {results[column].max():.1f}×)"
    )


def _describe_significance(comparison: Comparison, rows: pd.DataFrame) -> str:
    if (rows.verdict == "too few corpora").any():
        return (
            "These are too few corpora to conclude anything about other corpora: with "
            f"{len(rows)} methods, that takes at least {comparison.min_corpus_count}."
        )
    other_better_count = int((rows.verdict.iloc[1:] == "better").sum())
    others = format_count(other_better_count, "other method")
    if rows.verdict.iloc[0] == "better":
        suffix = f", and so is that of {others}" if other_better_count else ""
        return f"Its lead over the baseline is clear across corpora{suffix}."
    if other_better_count:
        return f"Its own lead is unsure, but the baseline is clearly behind {others}."
    if (rows.verdict != "unsure").all():
        return "Every other method is clearly worse across corpora."
    return "Whether any method beats the baseline across corpora is unsure."
