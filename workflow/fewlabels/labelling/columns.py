"""The columns of a prediction, where some rows have a person's label. See docs/classifier.md."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Floats, Indices, LabelMatrix, Mask
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.annotations.label_matrix import build_label_matrix
from fewlabels.models.class_probabilities import compute_answer_probabilities
from fewlabels.models.predictors import Columns, MultiLabelPredictor, Predictor
from fewlabels.models.probabilities import ConfidenceSummary
from fewlabels.tables import MODEL_LABEL_COLUMN, MODEL_SOURCE, SOURCE_COLUMN

PERSON, NO_TEXT, DISPUTED = "person", "no text", "disputed"


def apply_manual_labels(
    columns: Columns,
    labels: Mapping[int, LabelSet],
    predictor: Predictor,
    compute_probabilities: Callable[[Indices], Floats],
    unknown_classes: Mapping[int, frozenset[str]] | None = None,
) -> pd.DataFrame:
    """Return `predictor`'s `columns`, overridden by people's `labels`, with SOURCE_COLUMN.

    It edits `columns`. `compute_probabilities(rows)` returns the probability of each of
    `predictor.classes` for those rows. `labels` and `unknown_classes` are keyed by row.
    """
    has_text, predicted = np.isfinite(columns["score"]), columns["label"]
    rows = np.fromiter(labels, np.intp)
    judged = {row: labels[row] for row in rows[has_text[rows]].tolist()}
    text_columns = ["second_label"]
    if isinstance(predictor, MultiLabelPredictor):
        _judge_label_sets(columns, judged, predictor, unknown_classes or {})
        # Each cell gets a list of its own, so that a caller can edit it.
        given = np.fromiter((list(labels.get(*pair)) for pair in enumerate(predicted)), object)
    else:
        _judge_labels(columns, judged, predictor, compute_probabilities)
        given = predicted.copy()
        given[rows] = [name for (name,) in labels.values()]
        text_columns += ["label", MODEL_LABEL_COLUMN]
    sources = np.array([NO_TEXT, MODEL_SOURCE], object)[has_text.astype(int)]
    sources[rows] = PERSON
    # A reader compares the label with the model's, to tell which rows a person has corrected.
    added = {"label": given, SOURCE_COLUMN: sources, MODEL_LABEL_COLUMN: predicted}
    return pd.DataFrame(columns | added).astype(dict.fromkeys(text_columns, "str"))


def _judge_labels(
    columns: Columns,
    labels: Mapping[int, LabelSet],
    predictor: Predictor,
    compute_probabilities: Callable[[Indices], Floats],
) -> None:
    """Make the rows of `columns` in which the model disagrees describe the person's label."""
    predicted = columns["label"]
    if differing := {row: name for row, (name,) in labels.items() if name != predicted[row]}:
        rows = np.fromiter(differing, np.intp)
        indices = pd.Index(predictor.classes).get_indexer(pd.Index(list(differing.values())))
        of_given = compute_probabilities(rows)[np.arange(len(rows)), indices]
        columns["probability"][rows] = np.where(indices < 0, 0, of_given)
        columns["score"][rows] *= -1
        columns["second_label"][rows] = predicted[rows]


def _judge_label_sets(
    columns: Columns,
    labels: Mapping[int, LabelSet],
    predictor: MultiLabelPredictor,
    unknown_classes: Mapping[int, frozenset[str]],
) -> None:
    """Make the rows of `columns` in which the model disagrees describe the person's label set."""
    rows, classes = np.fromiter(labels, np.intp), predictor.classes.tolist()
    unknown_sets = [unknown_classes.get(row, frozenset()) for row in labels]
    matrix, has_other_class = encode_label_sets(classes, list(labels.values()), unknown_sets)
    probabilities = np.column_stack([columns[name][rows] for name in predictor.probability_columns])
    answers = compute_answer_probabilities(probabilities, matrix)
    differs = has_other_class | (answers < 0.5).any(axis=1)
    of_given = np.where(has_other_class, 0, answers.prod(axis=1))
    columns["probability"][rows[differs]] = of_given[differs]
    columns["score"][rows[differs]] *= -1
    columns["second_label"][rows] = predictor.find_second_labels(probabilities, matrix == 1)


def encode_label_sets(
    class_names: Sequence[str],
    label_sets: Sequence[LabelSet],
    unknown_sets: Sequence[frozenset[str]],
) -> tuple[LabelMatrix, Mask]:
    """Return the LabelMatrix over `class_names`, and which sets have a class outside them."""
    other_names = set().union(*label_sets).difference(class_names)
    matrix = build_label_matrix([*class_names, *other_names], label_sets, unknown_sets)
    return matrix[:, : len(class_names)], (matrix[:, len(class_names) :] == 1).any(axis=1)


def summarize_confidence(frame: pd.DataFrame, label_count: int) -> ConfidenceSummary:
    """Summarize the rows of `frame` that a model trained on `label_count` labels has labelled."""
    predicted = frame.loc[frame[SOURCE_COLUMN] == MODEL_SOURCE, ["probability", "is_unfamiliar"]]
    summary = ConfidenceSummary.from_probabilities(
        predicted.probability.to_numpy(), label_count, int(predicted.is_unfamiliar.sum())
    )
    return replace(summary, is_multi_label=frame.label.dtype == object)
