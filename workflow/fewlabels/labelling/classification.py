"""Classify a table with a saved model and no labelling job, and write predictions to a file."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_count
from fewlabels.base.names import make_label_key
from fewlabels.base.progress import ProgressCallback
from fewlabels.config.settings import Config
from fewlabels.labelling.annotations.events import LabelSet, make_label_set_key
from fewlabels.labelling.columns import (
    DISPUTED,
    NO_TEXT,
    PERSON,
    apply_manual_labels,
    summarize_confidence,
)
from fewlabels.labelling.table import build_table_config, check_output_path, get_row_labels
from fewlabels.models.explanation import EXPLANATION_COLUMN
from fewlabels.models.predictors import CLASS_PROBABILITY_PREFIX
from fewlabels.models.probabilities import ConfidenceSummary
from fewlabels.models.saved import TextClassifier
from fewlabels.tables import (
    DEFAULT_LABEL_COLUMN,
    MODEL_LABEL_COLUMN,
    MODEL_SOURCE,
    SOURCE_COLUMN,
    Documents,
    MissingColumnError,
    Table,
    check_writable,
    format_label_set,
    make_unique_name,
    parse_label_set,
    read_documents,
    read_table,
    write_extended_table,
)

# `score`, `probability`, `second_label`, `is_unfamiliar`, `label_source` and `model_label`.
ADDED_COLUMN_COUNT = 6
# The number of distinct texts whose word frequencies are compared with the training table's.
DRIFT_SAMPLE_SIZE = 1000
MODEL_TABLE_KEYS = "label_column", "missing_labels", "label_separator", "none_label"


@dataclass(frozen=True)
class PredictionSummary:
    """A summary of a written file of predictions."""

    row_count: int
    source_counts: dict[str, int]
    """The number of rows with each `label_source`."""
    confidence: ConfidenceSummary
    notes: Sequence[str]


def classify_table(
    model: TextClassifier,
    table_path: Path,
    output_path: Path,
    options: Mapping[str, Any],
    progress: ProgressCallback,
    *,
    explain: bool = False,
) -> PredictionSummary:
    """Write the table with the model's predictions. Its own labels are kept, as a person's."""
    check_output_path(output_path, table_path)
    if options.get("multi_label") and not model.is_multi_label:
        raise UserError(
            "This model gives one class a text. For several, train one in a job with --multi-label."
        )
    documents, label_column, config = _read_documents(model, table_path, options)
    # This refuses a table that the format cannot hold before the texts are classified.
    class_column_count = len(model.classes_) if model.is_multi_label else 0
    check_writable(documents.table, output_path, ADDED_COLUMN_COUNT + class_column_count + explain)
    table_labels = get_row_labels(documents, config)
    new_names = model.settings.get("renamed", {})
    class_by_key: dict[str, str] = {
        make_label_key(name): name for name in model.classes_
    } | new_names

    def resolve_name(name: str) -> str:
        return class_by_key.get(make_label_key(name), name)

    labels = {
        row: tuple(dict.fromkeys(map(resolve_name, names))) for row, names in table_labels.items()
    }
    frame, is_different_population = _classify_documents(
        model, documents, labels, progress, explain
    )

    notes = [*documents.content_notes, *describe_overruled_guesses(frame, documents, resolve_name)]
    if labels:
        agreement_count = int((frame.score[list(labels)] >= 0).sum())
        notes.append(
            f"The table's own {len(labels):,} labels stay. The model agrees with "
            f"{agreement_count:,}."
        )
    if renamed_count := sum(
        any(make_label_key(name) in new_names for name in names) for names in table_labels.values()
    ):
        notes.append(f"Those written under their class's new name: {renamed_count:,}.")
    result = write_predictions(
        output_path, frame, documents.table, label_column, table_labels, model.label_count, config
    )
    confidence = replace(result.confidence, is_different_population=is_different_population)
    return replace(result, confidence=confidence, notes=[*notes, *result.notes])


def write_predictions(
    path: Path,
    frame: pd.DataFrame,
    table: Table,
    label_column: str,
    table_labels: Mapping[int, LabelSet],
    label_count: int,
    config: Config,
) -> PredictionSummary:
    """Write `table` with the columns of `frame`, which has a row for each of its rows.

    `table_labels` are the labels in `label_column` by row; a cell whose label is unchanged keeps
    its value. `label_count` is the number of labels that the model was trained on. `config` says
    how to write a set of labels in one cell.
    """
    labels, added_columns, parse_labels = frame.label.tolist(), frame.drop(columns="label"), None
    unchanged_rows = [
        row
        for row, names in table_labels.items()
        if make_label_set_key(names)
        == make_label_set_key(labels[row] if config.multi_label else (labels[row],))
    ]
    if config.multi_label:
        prefix = CLASS_PROBABILITY_PREFIX
        classes = tuple(
            name.removeprefix(prefix) for name in frame.columns if name.startswith(prefix)
        )
        format_cell = cache(partial(format_label_set, config=config, known_classes=classes))
        parse_labels = partial(parse_label_set, config=config, known_classes=classes)
        labels = _format_cells(labels, frame[SOURCE_COLUMN] != NO_TEXT, format_cell)
        added_columns[MODEL_LABEL_COLUMN] = _format_cells(
            frame[MODEL_LABEL_COLUMN], frame.score.notna(), format_cell
        )
    for row in unchanged_rows:
        labels[row] = None
    notes = check_writable(table, path, added_columns.shape[1])
    written_names = write_extended_table(
        table, path, added_columns, labels=(label_column, labels), parse_labels=parse_labels
    )
    if renamed := [f'"{new}"' for name, new in written_names.items() if new != name]:
        notes.append(f"The table's own columns stay as they are. Ours: {', '.join(renamed)}.")
    source_counts = dict(Counter(frame[SOURCE_COLUMN].tolist()).most_common())
    return PredictionSummary(
        len(frame), source_counts, summarize_confidence(frame, label_count), notes
    )


def describe_overruled_guesses(
    frame: pd.DataFrame, documents: Documents, resolve_name: Callable[[str], str]
) -> list[str]:
    """Return a note on the guesses of `documents` that `frame` has replaced, if there are guesses.

    `resolve_name` returns the current name of a guessed class.
    """
    get_key = cache(lambda name: make_label_key(resolve_name(name)))
    rows = zip(documents.guesses or (), frame.label, frame[SOURCE_COLUMN], strict=False)
    counts = Counter(
        source if get_key(guess[0]) != make_label_key(label) else ""
        for guess, label, source in rows
        if guess and label
    )
    if not counts:
        return []
    return [
        f"Of {format_count(counts.total(), 'guess', 'guesses')}, the model overruled "
        f"{counts[MODEL_SOURCE]:,} and people's labels {counts[PERSON] + counts[DISPUTED]:,}."
    ]


def _format_cells(
    label_sets: Iterable[list[str]],
    is_filled: Iterable[bool],
    format_cell: Callable[[LabelSet], str],
) -> list[str]:
    pairs = zip(label_sets, is_filled, strict=True)
    return [format_cell(tuple(names)) if has_value else "" for names, has_value in pairs]


def _read_documents(
    model: TextClassifier, path: Path, options: Mapping[str, Any]
) -> tuple[Documents, str, Config]:
    """Return the table's documents, the column to write labels to, and the reader's config.

    The columns default to those of the model's training table. A table's only column is its text.
    """
    settings = {key: model.settings.get(key) for key in MODEL_TABLE_KEYS}
    options = {**options, "multi_label": model.is_multi_label}
    config = build_table_config(path, {"text_columns": model.text_columns, **settings, **options})
    label_column, classes = config.label_column or DEFAULT_LABEL_COLUMN, model.classes_.tolist()
    try:
        documents = read_documents(config, require_labels=False, known_classes=classes)
    except MissingColumnError as error:
        if "text_columns" in options:
            raise
        table = read_table(path, **config.file_options)
        columns = list(table.frame.columns)
        if len(columns) > 1:
            if set(model.text_columns) <= set(columns):
                raise
            raise UserError(f"{error} Name the text's column with --text-column.") from error
        named = {"text_columns": columns, "label_column": make_unique_name(label_column, columns)}
        config = build_table_config(path, {**settings, **options, **named})
        documents = read_documents(config, require_labels=False)
    columns = list(documents.table.frame.columns)
    return documents, documents.label_column or make_unique_name(label_column, columns), config


def _classify_documents(
    model: TextClassifier,
    documents: Documents,
    labels: Mapping[int, LabelSet],
    progress: ProgressCallback,
    explain: bool,
) -> tuple[pd.DataFrame, bool]:
    """Return the predictions, and whether the texts as a whole differ from the training table."""
    frames, atypical_flags, text_hashes, row_count = [], [], [], 0
    for texts in documents.iterate_text_chunks():
        rows = range(row_count, row_count + len(texts))
        chunk_labels = {row - row_count: labels[row] for row in rows if row in labels}
        frame, is_atypical = _classify_texts(model, texts, chunk_labels, explain)
        frames.append(frame)
        atypical_flags.append(is_atypical)
        text_hashes.append(np.fromiter(map(hash, texts), np.int64, len(texts)))
        row_count += len(texts)
        progress("Classifying texts", row_count, len(documents.labels))
    frame = pd.concat(frames, ignore_index=True)
    # Copies of a text are no further evidence, and the reference statistics count each text once.
    hashes, first_rows = np.unique(np.concatenate(text_hashes), return_index=True)
    distinct_rows = first_rows[hashes != hash("")]
    return frame, model.familiarity.is_different_population(
        frame.is_unfamiliar.to_numpy()[distinct_rows],
        np.concatenate(atypical_flags)[distinct_rows],
        _sample_texts(documents, distinct_rows),
    )


def _sample_texts(documents: Documents, rows: Indices) -> list[str]:
    """Return the texts of at most DRIFT_SAMPLE_SIZE of `rows`, the same ones in every run."""
    is_sampled = np.zeros(len(documents.labels), bool)
    # The order of `rows` depends on the process's hash seed.
    is_sampled[np.random.default_rng(0).permutation(np.sort(rows))[:DRIFT_SAMPLE_SIZE]] = True
    return list(compress(chain.from_iterable(documents.iterate_text_chunks()), is_sampled))


def _classify_texts(
    model: TextClassifier, texts: list[str], labels: Mapping[int, LabelSet], explain: bool
) -> tuple[pd.DataFrame, Mask]:
    def compute_probabilities(rows: Indices) -> Floats:
        return model.predict_proba([texts[row] for row in rows])

    columns, is_atypical = model.classify_and_assess(texts, explain=explain)
    frame = apply_manual_labels(columns, labels, model.predictor, compute_probabilities)
    if explain:  # This moves the widest column to the end.
        frame[EXPLANATION_COLUMN] = frame.pop(EXPLANATION_COLUMN)
    return frame, is_atypical
