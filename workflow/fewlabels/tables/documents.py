"""Select the id, text and labels of each row of a table, in the same way for every command."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np

from fewlabels.base.arrays import Floats
from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_excerpt
from fewlabels.base.names import make_label_key
from fewlabels.config.interface import format_setting
from fewlabels.config.settings import Config
from fewlabels.tables.cells import is_filled
from fewlabels.tables.columns import (
    DEFAULT_LABEL_COLUMN,
    describe_indicator_candidates,
    find_label_columns,
    guess_text_column,
    resolve_guess_columns,
)
from fewlabels.tables.confidences import parse_confidences
from fewlabels.tables.fasttext import LABEL_WORD
from fewlabels.tables.formats import read_table
from fewlabels.tables.guesses import parse_guesses
from fewlabels.tables.indicators import is_column_selector, read_indicator_columns
from fewlabels.tables.labels import LabelCells, read_labels
from fewlabels.tables.structure import add_nested_columns, build_structure_error, parse_structure
from fewlabels.tables.table import CHUNK_ROWS, Table, format_locations


@dataclass(frozen=True)
class Documents:
    """One entry for each row of the table, in its order. An unlabelled row has no labels."""

    table: Table
    text_columns: tuple[str, ...]
    label_column: str | None
    id_column: str | None
    labels: list[tuple[str, ...]]
    content_notes: tuple[str, ...]
    """Notes on what was skipped, merged or may be misread."""
    label_column_hint: str | None
    """How to name the label column, if none was found and another column could be it."""
    is_labelled: list[bool]
    """True with no labels means that no class applies, which takes `multi_label`."""
    indicator_columns: dict[str, str]
    """The class of each column, if the table has one for each class. `label_column` is None."""
    label_setting: str | None
    """The value of the key `label_column` that selects the same column or columns again."""
    guesses: list[tuple[str, ...]] | None = None
    """One name for each row, or () where there is no guess."""
    guess_confidences: Floats | None = None
    """From 0 to 1, and NaN where there is none."""

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.content_notes, *filter(None, [self.label_column_hint]))

    @cached_property
    def ids(self) -> list[str]:
        if self.id_column is None:
            return list(map(str, range(1, len(self.labels) + 1)))
        return self.table.get_cells(self.id_column).tolist()

    @cached_property
    def texts(self) -> list[str]:
        return [text for chunk in self.iterate_text_chunks() for text in chunk]

    def iterate_text_chunks(self, row_count: int = CHUNK_ROWS) -> Iterator[list[str]]:
        """Yield the texts in lists of at most `row_count`, so that not all are in memory."""
        for start in range(0, len(self.labels), row_count):
            parts = [
                self.table.frame[name][start : start + row_count].tolist()
                for name in self.text_columns
            ]
            texts = map("\n".join, zip(*parts, strict=True))
            yield [text.replace("\r\n", "\n").replace("\r", "\n").strip() for text in texts]


def read_documents(
    config: Config,
    *,
    require_labels: bool = True,
    known_classes: Collection[str] = (),
    include_model_labels: bool = False,
) -> Documents:
    """Read the table `config.corpus`. The keywords are those of `extract_documents`."""
    is_selector = config.multi_label and is_column_selector(config.label_column or "")
    required = (
        *config.text_columns,
        config.id_column,
        config.label_column if require_labels and not is_selector else None,
        config.guess_column,
        config.guess_confidence_column,
    )
    table = read_table(Path(config.corpus), list(filter(None, required)), **config.file_options)
    return extract_documents(
        table,
        config,
        require_labels=require_labels,
        known_classes=known_classes,
        include_model_labels=include_model_labels,
    )


def extract_documents(
    table: Table,
    config: Config,
    *,
    require_labels: bool = True,
    known_classes: Collection[str] = (),
    include_model_labels: bool = False,
) -> Documents:
    """Return the documents in `table`. A column that `config` omits is guessed if only one fits.

    Unless `require_labels`, the table may lack a label column. A cell that matches one of
    `known_classes` is that class, and is never parsed as a list. Unchanged labels of the model
    are ignored unless `include_model_labels`.
    """
    guess_names = (config.guess_column, config.guess_confidence_column)
    names = (*config.text_columns, config.id_column, config.label_column, *guess_names)
    table = add_nested_columns(table, filter(None, names))
    text_columns = tuple(map(table.resolve_column, config.text_columns))
    id_column = table.resolve_column(config.id_column) if config.id_column else None
    guess_column, confidence_column = resolve_guess_columns(table, config)
    used = (*text_columns, id_column, guess_column, confidence_column)
    unused = [name for name in table.frame.columns if name not in used]
    label_column, indicator_columns, selector = find_label_columns(
        table, config, unused, known_classes, is_required=require_labels
    )
    label_columns = [label_column] if label_column else list(indicator_columns)
    if not text_columns:
        candidates = [name for name in unused if name not in label_columns]
        text_columns = (table.resolve_column(guess_text_column(table, candidates)),)
    _check_roles(table, label_columns, text_columns, guess_column, confidence_column)
    notes, hint = list(table.notes), None
    for name in text_columns:
        notes += _check_texts(table, name, is_guessed=not config.text_columns)
    if id_column is not None:
        _check_ids(table, id_column)
    cells = LabelCells([()] * len(table.frame), [False] * len(table.frame), [])
    if label_column is not None:
        cells = read_labels(table, label_column, config, known_classes, include_model_labels)
    elif indicator_columns:
        cells = read_indicator_columns(table, indicator_columns, config)
    elif not guess_column and (others := [name for name in unused if name not in text_columns]):
        hint = (
            f'{table.path} has no column "{config.label_column or DEFAULT_LABEL_COLUMN}". If '
            f"another holds labels, name it with {format_setting('label_column')}."
            f"{describe_indicator_candidates(table, others, config)}"
        )
    documents = Documents(
        table, text_columns, label_column, id_column, cells.labels, (*notes, *cells.notes), hint,
        cells.is_labelled, indicator_columns, selector or label_column,
    )  # fmt: skip
    if guess_column is None:
        return documents
    return _add_guesses(documents, guess_column, confidence_column, config, known_classes)


def _add_guesses(
    documents: Documents,
    column: str,
    confidence_column: str | None,
    config: Config,
    known_classes: Collection[str],
) -> Documents:
    table, confidences = documents.table, None
    names = sorted({name for labels in set(documents.labels) for name in labels})
    classes = {make_label_key(name): name for name in (*known_classes, *names)}
    guesses, notes = parse_guesses(table.frame[column].tolist(), config, classes.values())
    if not any(guesses):
        notes = [f'The column "{column}" holds no guesses.']
    if confidence_column is not None:
        confidences = parse_confidences(
            table.frame[confidence_column]
            .where(np.fromiter(map(bool, guesses), bool), "")
            .tolist(),
            config,
            lambda row: f'{table.path}, {table.format_location(row)}, column "{confidence_column}"',
        )
    return replace(
        documents,
        content_notes=(*documents.content_notes, *notes),
        guesses=[(name,) if name else () for name in guesses],
        guess_confidences=confidences,
    )


def _check_roles(
    table: Table,
    label_columns: Collection[str],
    text_columns: Collection[str],
    guess_column: str | None,
    confidence_column: str | None,
) -> None:
    """Refuse a column that two settings name."""
    columns: dict[str, Collection[str | None]] = {
        "label_column": label_columns,
        "text_columns": text_columns,
        "guess_column": [guess_column],
        "guess_confidence_column": [confidence_column],
    }
    reasons = {
        ("label_column", "text_columns"): ", which would show the classifier its answers",
        ("label_column", "guess_column"): (
            ", so every guess would count as a person's label and none could be checked"
        ),
    }
    for first, second in combinations(columns, 2):
        for name in filter(None, columns[first]):
            if name in columns[second]:
                raise UserError(
                    f'{table.path}: "{name}" is both {format_setting(first)} and '
                    f"{format_setting(second)}{reasons.get((first, second), '')}. "
                    "Change one of them."
                )


def _check_texts(table: Table, column: str, *, is_guessed: bool) -> list[str]:
    """Refuse a text column whose values are objects, lists or binary data, and return notes.

    Strings that only look like structure are refused if `is_guessed`, and otherwise get a note.
    """
    setting = format_setting("text_columns")
    if column in table.structured_cells:
        raise build_structure_error(
            table, column, *table.structured_cells[column], "texts", setting
        )
    sample = {row: cell for row, cell in enumerate(table.frame[column].head(100)) if cell}
    for description, matches in (
        ("serialized objects or lists", parse_structure),
        ("texts with their labels inside", LABEL_WORD.search),
    ):
        rows = [row for row, cell in sample.items() if matches(cell)]
        if 2 * len(rows) > len(sample):
            if is_guessed:
                raise build_structure_error(
                    table, column, rows[0], description, "plain texts", setting
                )
            return [
                f'The column "{column}" seems to hold {description}. They are read as they are.'
            ]
    return []


def _check_ids(table: Table, column: str) -> None:
    ids = table.get_cells(column)
    remedy = (
        "Give every row an id of its own, "
        f"or leave {format_setting('id_column')} out to number the rows."
    )
    if (lines := table.line_numbers[~is_filled(ids)]).size:
        raise UserError(
            f"{table.path}, {format_locations(table.unit, lines)}: "
            f'no id in column "{column}". {remedy}'
        )
    if len(duplicates := ids[ids.duplicated()].unique()):
        locations = format_locations(
            table.unit, table.line_numbers[np.flatnonzero(ids == duplicates[0])]
        )
        total = f" In all, {len(duplicates):,} ids are repeated." if len(duplicates) > 1 else ""
        raise UserError(
            f'{table.path}: the id "{format_excerpt(duplicates[0])}" in column "{column}" is '
            f"repeated, on {locations}.{total} {remedy}"
        )
