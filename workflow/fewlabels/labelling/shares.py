"""The class shares of a table, from a fit and its audit. See docs/guesses-and-shares.md."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, Mask
from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_count, format_list
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.annotations.label_matrix import build_label_matrix
from fewlabels.labelling.documents import NO_DOCUMENT
from fewlabels.labelling.groups import Grouping
from fewlabels.labelling.training.fit import Fit, limit_threads
from fewlabels.learning.shares import Population, estimate_shares, plan_audit_sizes

PLANNED_MARGINS = (0.05, 0.03, 0.02, 0.01)
PLANNED_GROUP_MARGINS = (0.1, 0.05)
# A smaller share of rows that no audit could draw still widens the intervals, but gets no note.
MIN_NOTED_SHARE = 0.01


@dataclass(frozen=True)
class ShareReport:
    frame: pd.DataFrame
    """A row for each group and class. The whole table comes first, as does its largest class."""
    grouping: Grouping
    labelled_row_count: int
    audit_size: int
    notes: list[str]

    @property
    def has_intervals(self) -> bool:
        return bool(self.frame.share_low.notna().all())

    @property
    def summary(self) -> str:
        """A sentence that says what the estimates rest on."""
        row_count = int(self.frame.row_count.iloc[0])
        if (self.frame.share_low == self.frame.share_high).all():
            return f"All {format_count(row_count, 'row')} have labels, so the shares are exact."
        basis = f"Of {format_count(row_count, 'row')}, {self.labelled_row_count:,} have labels"
        if not self.audit_size:
            return f"{basis}. With no audit, the rest count as the model predicts."
        return f"{basis}, including a random audit of {format_count(self.audit_size, 'document')}."


def build_share_report(
    fit: Fit,
    grouping: Grouping,
    row_labels: Mapping[int, LabelSet],
    sampling_frames: Iterable[Mask] = (),
) -> ShareReport:
    """Estimate the shares among the rows of `grouping`, which are the first of the fit's index.

    A row with no text or a disputed document takes its labels from `row_labels`. Each of
    `sampling_frames` marks the pool documents that one audit could draw.
    """
    is_counted = fit.index.pool.document_by_row[: len(grouping.indices)] != NO_DOCUMENT
    is_counted[list(row_labels)] = True
    grouping = grouping.select_rows(is_counted)
    population, class_names = _build_population(
        fit, is_counted, grouping, row_labels, sampling_frames
    )
    with limit_threads():
        shares = estimate_shares(population)
        notes = _describe_audit(population, grouping, fit)
    row_counts = population.row_counts.sum(axis=1).astype(int)
    order = np.argsort(-shares.share[0], kind="stable")
    frame = pd.DataFrame(
        {
            "group": pd.Series(grouping.values, dtype=object).repeat(len(order)).to_numpy(),
            "label": np.tile(np.array(class_names, object)[order], len(row_counts)),
            "row_count": row_counts.repeat(len(order)),
            "share": shares.share[:, order].ravel(),
            "share_low": shares.low[:, order].ravel(),
            "share_high": shares.high[:, order].ravel(),
        }
    )
    if omitted_count := int((~is_counted).sum()):
        notes.append(f"Left out: {format_count(omitted_count, 'row')} with no text and no label.")
    is_incomplete = (population.labels == UNKNOWN_LABEL).any(axis=1)
    if count := int(population.copy_counts[population.labelled[is_incomplete]].sum()):
        notes.append(
            f"Some classes were added after {format_count(count, 'row')} had been labelled. For "
            "those classes, such rows count as unlabelled."
        )
    labelled_row_count = int(population.copy_counts[population.labelled].sum())
    return ShareReport(frame, grouping, labelled_row_count, int(population.is_audited.sum()), notes)


def _build_population(
    fit: Fit,
    is_counted: Mask,
    grouping: Grouping,
    row_labels: Mapping[int, LabelSet],
    sampling_frames: Iterable[Mask],
) -> tuple[Population, list[str]]:
    """Return the population and its class names, which begin with those of the training set."""
    training_set, pool_size = fit.training_set, len(fit.index)
    documents = fit.index.pool.document_by_row[: len(is_counted)].copy()
    in_table = set(documents.tolist())
    labels = {d: names for d, names in training_set.labels.items() if d in in_table}
    # A row that has labels apart from its text's becomes a document of its own.
    document_count = pool_size
    for row, names in row_labels.items():
        if documents[row] == NO_DOCUMENT or training_set.is_disputed[documents[row]]:
            documents[row], labels[document_count] = document_count, names
            document_count += 1
    other_names = set().union(*labels.values()).difference(training_set.class_names)
    class_names = [*training_set.class_names, *sorted(other_names, key=make_label_key)]
    labelled = np.array(list(labels), np.intp)
    is_audited = np.isin(labelled, training_set.audit_documents)
    is_fully_labelled = np.isin(documents[is_counted], labelled).all()
    if not class_names or not (fit.model or is_audited.any() or is_fully_labelled):
        raise UserError("Estimating shares takes a classifier or an audit. Label more first.")
    unknown_sets = [training_set.unknown_classes.get(document, frozenset()) for document in labels]

    def compute_probabilities(indices: Indices) -> Floats:
        probabilities = np.zeros((len(indices), len(class_names)))
        if fit.model:
            probabilities[:, : len(training_set.class_names)] = fit.compute_probabilities(indices)
        return probabilities

    distance, cohorts = np.zeros(document_count), np.zeros(document_count, np.intp)
    if fit.model:
        distance[:pool_size] = fit.learner.assess_pool().distance
    for is_eligible in sampling_frames:
        cohorts[:pool_size] = pd.factorize(2 * cohorts[:pool_size] + is_eligible)[0]
    population = Population(
        documents=documents[is_counted],
        groups=grouping.indices,
        group_count=len(grouping.values) - 1,
        labelled=labelled,
        labels=build_label_matrix(class_names, list(labels.values()), unknown_sets),
        is_audited=is_audited,
        compute_probabilities=compute_probabilities,
        distance=distance,
        cohorts=cohorts,
        is_multi_label=training_set.is_multi_label,
    )
    return population, class_names


def _describe_audit(population: Population, grouping: Grouping, fit: Fit) -> list[str]:
    """Return the audit size to aim for or, if there is an audit, notes on what it misses."""
    is_unlabelled = np.ones(len(population.distance), bool)
    is_unlabelled[population.labelled] = False
    unlabelled_counts = population.copy_counts * is_unlabelled
    if not unlabelled_counts.any():
        return []
    sample, notes = population.labelled[population.is_audited], []
    has_unlabelled = (population.row_counts @ is_unlabelled)[1:] > 0
    if not len(sample):
        notes.append(
            "These shares may be biased, and have no interval until there is a random audit. "
            f"For 95% intervals, audit about {_format_plan(population, PLANNED_MARGINS)}."
        )
        if len(groups := np.flatnonzero(has_unlabelled)) > 1:
            sizes = population.row_counts.sum(axis=1)[groups + 1]
            group = int(groups[np.argsort(sizes)[len(groups) // 2]])
            plan = _format_plan(population, PLANNED_GROUP_MARGINS, group)
            notes.append(f'A group of median size, "{grouping.values[group + 1]}", takes {plan}.')
        return notes
    is_unsampled = ~np.isin(population.cohorts, population.cohorts[sample])
    count = int(unlabelled_counts[is_unsampled].sum())
    if count >= MIN_NOTED_SHARE * len(population.groups):
        notes.append(
            f"No audit covers {format_count(count, 'row')}, added after it was drawn or handed out "
            "at the time. The intervals allow any class for those. Another audit narrows them."
        )
    if count := (has_unlabelled & (population.row_counts[:, sample].sum(axis=1)[1:] == 0)).sum():
        notes.append(
            f"The audit has no row of {format_count(count, 'group')}, whose intervals therefore "
            "allow any class for the unlabelled rows."
        )
    training_set = fit.training_set
    is_unanswered = training_set.is_skipped | training_set.is_disputed
    is_unanswered |= training_set.is_open & ~training_set.is_available
    if count := int(unlabelled_counts[: len(is_unanswered)][is_unanswered].sum()):
        notes.append(
            f"Skipped, disputed or waiting in an audit: {format_count(count, 'row')}. The estimate "
            "assumes that the model is as often right on those as on similar audited ones."
        )
    return notes


def _format_plan(population: Population, margins: Sequence[float], group: int = -1) -> str:
    """Return a phrase such as "120 documents for ±5 points and 400 for ±2"."""
    sizes = plan_audit_sizes(population, margins, group)
    # Of the margins that take the same size, the smallest remains.
    (size, margin), *others = dict(zip(sizes, margins, strict=True)).items()
    first = f"{format_count(size, 'document')} for ±{format_count(round(100 * margin), 'point')}"
    return format_list([first, *(f"{size:,} for ±{100 * margin:g}" for size, margin in others)])
