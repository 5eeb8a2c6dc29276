"""Reading the labelled rows of a batch, of corrected predictions, or of another file of labels."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.config.settings import Config
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.documents import compute_digest
from fewlabels.labelling.spreadsheets.cells import ENCODING_ADVICE
from fewlabels.labelling.table import SourceTable, get_row_labels
from fewlabels.tables import (
    DEFAULT_LABEL_COLUMN,
    SOURCE_COLUMN,
    EncodingError,
    Table,
    extract_documents,
    read_table,
)

MARK_COLUMN = "batch"
_MARK = re.compile(r"\d+-[b-z]{6}")


class LabelledRow(NamedTuple):
    id: str
    text: str
    labels: LabelSet
    mark: str
    """The mark of the batch that the row belongs to, or "" if it has none."""
    source: str
    """The row's `label_source`, if the file holds predictions."""
    location: str


class LabelFile:
    def __init__(self, path: Path, source_table: SourceTable) -> None:
        self._source_table = source_table
        try:
            self._table = _read_table(path, source_table.batch_label_column)
        except EncodingError as error:
            raise UserError(f"{error.problem} {ENCODING_ADVICE}") from error
        cells = self._table.get_cells(self._table.find_added_column(MARK_COLUMN)).tolist()
        self._row_marks = [cell if _MARK.fullmatch(cell) else "" for cell in cells]
        self.marks = set(self._row_marks) - {""}
        self.is_predictions = self._table.find_added_column(SOURCE_COLUMN) is not None

    def read_rows(
        self, known_classes: Collection[str], *, include_model_labels: bool = False
    ) -> tuple[list[LabelledRow], Sequence[str]]:
        """Return the rows that have a label, and notes on the file."""
        table, source = self._table, self._source_table
        # A batch from before --label-column was first given has the default column.
        label_columns = self._find_columns(
            [source.batch_label_column], [source.label_column], [DEFAULT_LABEL_COLUMN]
        )
        has_indicators = bool(self._find_columns(list(source.documents.indicator_columns)))
        selector = source.documents.label_setting if has_indicators else None
        (label_column,) = label_columns or [
            selector or table.resolve_column(source.batch_label_column)
        ]
        text_columns = self._find_columns(source.batch_text_columns, source.documents.text_columns)
        id_columns = self._find_columns(
            [source.batch_id_column], [source.documents.id_column or ""]
        )
        if self.is_predictions and not source.has_ids:
            id_columns = []  # A column called id would be one of the table's own.
        columns = (
            text_columns or id_columns or list(map(table.resolve_column, source.batch_text_columns))
        )
        config = source.config.copy_with(
            text_columns=columns,
            label_column=label_column,
            id_column=None,
            guess_column=None,
            guess_confidence_column=None,
        )
        documents = extract_documents(
            table, config, known_classes=known_classes, include_model_labels=include_model_labels
        )
        ids = table.get_cells(*id_columns).tolist()
        texts = documents.texts if text_columns else [""] * len(ids)
        sources = table.get_cells(table.find_added_column(SOURCE_COLUMN)).tolist()
        row_labels = get_row_labels(documents, config)
        if selector and self.is_predictions:
            row_labels |= self._read_edited_indicators(config.copy_with(label_column=selector))
        rows = [
            LabelledRow(
                ids[i], texts[i], labels, self._row_marks[i], sources[i], table.format_location(i)
            )
            for i, labels in sorted(row_labels.items())
        ]
        return rows, documents.notes

    def _read_edited_indicators(self, config: Config) -> dict[int, LabelSet]:
        """Return the rows whose indicator columns, which were copied from the table, now differ."""
        documents, table_rows = (
            extract_documents(self._table, config),
            self._source_table.labelled_rows,
        )
        return {
            row: labels
            for row, labels in get_row_labels(documents, config).items()
            if labels not in table_rows.get(compute_digest(documents.texts[row]), ())
        }

    def _find_columns(self, *choices: Sequence[str]) -> list[str]:
        """Return the first of `choices` whose columns are all in the file, or an empty list."""
        present = set(map(make_label_key, self._table.frame.columns))
        found = next(
            (names for names in choices if present.issuperset(map(make_label_key, names))), []
        )
        return list(map(self._table.resolve_column, found))


def _read_table(path: Path, label_column: str) -> Table:
    try:
        return read_table(path, [label_column])
    except UserError:
        # Another job's batch may have other columns, and must still be recognised by its mark.
        return read_table(path)
