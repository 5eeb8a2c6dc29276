"""The `Table` that every format is read into, and the checks that all formats share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.base import limits
from fewlabels.base.arrays import Indices, Mask
from fewlabels.base.errors import UserError, format_suggestion
from fewlabels.base.formatting import format_count, format_excerpt, format_truncated_list
from fewlabels.base.names import make_label_key
from fewlabels.config.interface import format_setting
from fewlabels.tables.cells import (
    Column,
    convert_to_text,
    find_structured_cell,
    is_filled,
    select_rows,
    unescape_formulas,
)

CHUNK_ROWS = 10_000
MAX_NESTED_KEYS = 100
"""An object with more keys than this, such as word counts, is data and not a set of columns."""


class EmptyTableError(UserError):
    """The table has a header and no rows."""


class AmbiguousColumnError(UserError):
    """No column was named, and none or several could be meant."""


class MissingColumnError(UserError):
    """The table has no column of the requested name."""


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pd.DataFrame
    """Every cell as text, and "" when empty. A nested key has a column too, such as data.text."""
    original: pd.DataFrame
    """The file's own columns with their types, to be written back."""
    line_numbers: Indices
    """The number of the `unit` at which each row starts in the file, from 1."""
    unit: str
    """What messages count positions in: "line", "row" or "record"."""
    notes: tuple[str, ...]
    name_counts: Counter[str]
    """How many of the file's columns have each name."""
    structured_cells: dict[str, tuple[int, str]]
    """By column, the row index and a description of its first object, list or binary value."""
    has_header: bool = True
    delimiter: str | None = None

    def resolve_column(self, name: str) -> str:
        """Return the name of the column that `name` refers to, ignoring case and spacing."""
        names = list(self.frame.columns)
        if name.strip() in names:
            matches = [name.strip()]
        else:
            matches = [other for other in names if normalize_name(other) == normalize_name(name)]
        if len(matches) > 1:
            raise UserError(
                f'{self.path}: "{name}" could be {format_choices(matches)}. Spell it exactly.'
            )
        if matches and (name_count := self.name_counts[matches[0]]) > 1:
            raise UserError(
                f'{self.path} has {name_count} columns named "{name}". Rename all but one.'
            )
        if matches:
            return matches[0]
        if self.has_header:
            raise MissingColumnError(
                f'{self.path} has no column "{name}". {format_suggestion(name, names)}'
            )
        samples = [
            f'{other} holds "{format_excerpt(self.frame[other].iloc[0])}"' for other in names[:5]
        ]
        raise MissingColumnError(
            f'{self.path} has no column "{name}", and seems to have no header. Name its columns by '
            f"number: {', '.join(samples)}. If the first row is a header, add "
            f"{format_setting('header', True)}."
        )

    def find_added_column(self, name: str) -> str | None:
        """Return the column that fewlabels last added as `name`, if any. See `make_unique_name`."""
        # Airtable and Power Query turn label_source into "Label Source".
        keys = {column: normalize_name(column).replace(" ", "_") for column in self.frame.columns}
        matches = [column for column, key in keys.items() if key.rstrip("_") == name]
        return max(matches, key=len, default=None)

    def get_cells(self, column: str | None = None) -> pd.Series[str]:
        """Return the cells of `column` without surrounding spaces, or empty cells for None."""
        return pd.Series("", self.frame.index) if column is None else self.frame[column].str.strip()

    def find_empty_lists(self, column: str) -> Mask:
        """Return a mask of the rows whose value is an empty list, which `frame` shows as ""."""
        parents = [name for name in self.original.columns if f"{column}.".startswith(f"{name}.")]
        cells = dict(_flatten_columns(self.original[parents])).get(column)
        if cells is None or (cells.dtype != object and cells.dtype.type is not list):
            return np.zeros(len(self.frame), bool)
        return np.array([isinstance(value, list) and not value for value in cells.tolist()], bool)

    def format_location(self, row: int) -> str:
        """Return where the row with index `row` is in the file, such as "line 7"."""
        return f"{self.unit} {self.line_numbers[row]}"


def normalize_name(name: str) -> str:
    """Return a key that is equal for column names that differ only in case or whitespace."""
    return make_label_key(" ".join(name.split()))


def build_table(
    path: Path, cells: pd.DataFrame, unit: str, notes: list[str], blank_count: int = 0
) -> Table:
    """Return a `Table` of `cells` without blank rows and with unique column names.

    The index of `cells` holds line numbers. The caller has already dropped `blank_count` rows.
    """
    file_names = [str(name).strip() or f"column {n}" for n, name in enumerate(cells.columns, 1)]
    names: list[str] = []
    for name in file_names:
        numbered = (f"{name} ({number})" for number in count(2))
        names.append(
            next(n for n in numbered if n not in file_names + names) if name in names else name
        )
    is_used = [
        bool(str(name).strip()) or is_filled(convert_to_text(column)).any()
        for name, column in cells.items()
    ]
    cells = cells.set_axis(names, axis="columns")[list(compress(names, is_used))]
    text_columns, structured_cells = {}, {}
    for name, column in _flatten_columns(cells):
        text_columns[name] = unescape_formulas(convert_to_text(column))
        if structured_cell := find_structured_cell(column):
            structured_cells[name] = structured_cell
    frame = pd.DataFrame(text_columns)
    has_data = np.any([is_filled(column) for _, column in frame.items()], axis=0)
    if not has_data.any():
        raise EmptyTableError(f"{path} has no rows of data.")
    if not has_data.all():
        blank_count += int((~has_data).sum())
        table = build_table(path, select_rows(cells, has_data), unit, notes, blank_count)
        return replace(table, name_counts=Counter(file_names))
    check_size(path, row_count=len(cells))
    if blank_count:
        notes = [f"Skipped {format_count(blank_count, 'blank row')}.", *notes]
    for _, column in frame.items():
        if (long_lines := frame.index[column.str.len() > limits.MAX_TEXT_CHARACTERS]).size:
            raise UserError(
                f"{path}, {unit} {long_lines[0]}: a text has more than "
                f"{limits.MAX_TEXT_CHARACTERS:,} characters. Shorten it or split it."
            )
    lines = cells.index.to_numpy()
    frame, cells = frame.reset_index(drop=True), cells.reset_index(drop=True)
    return Table(
        path, frame, cells, lines, unit, tuple(notes), Counter(file_names), structured_cells
    )


def _flatten_columns(cells: pd.DataFrame) -> Iterator[tuple[str, Column]]:
    """Yield each column, and after one that holds objects, a column for each of their keys."""
    for name, column in cells.items():
        yield str(name), column
        if column.dtype == object or column.dtype.type is dict:
            objects = [value if isinstance(value, dict) else {} for value in column.tolist()]
            if 0 < len(set().union(*objects)) <= MAX_NESTED_KEYS:
                nested = pd.DataFrame(objects, cells.index, dtype=object).add_prefix(f"{name}.")
                yield from _flatten_columns(nested.drop(columns=cells.columns, errors="ignore"))


def check_size(path: Path, row_count: int = 0, byte_count: int = 0) -> None:
    if row_count > limits.MAX_DOCUMENT_COUNT or byte_count > limits.MAX_FILE_BYTES:
        raise UserError(
            f"{path} has more than {limits.MAX_DOCUMENT_COUNT:,} rows or {limits.MAX_FILE_BYTES:,} "
            "bytes, the most that fewlabels reads. Split it, or use a random sample of its rows."
        )


def format_locations(unit: str, numbers: Sequence[int] | Indices) -> str:
    """Return a phrase such as "line 4" or "lines 4, 7, 9 and 12 more"."""
    return f"{unit}{'s' if len(numbers) > 1 else ''} {format_truncated_list(numbers, 3)}"


def format_choices(names: Sequence[str]) -> str:
    return " or ".join(f'"{name}"' for name in names)
