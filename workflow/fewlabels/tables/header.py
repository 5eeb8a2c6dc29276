"""Find the header among the first rows of a text file or a sheet, and the table under it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_excerpt
from fewlabels.base.names import make_label_key
from fewlabels.config.interface import format_setting
from fewlabels.tables.cells import ESCAPED_FORMULA, convert_to_text, is_filled, select_rows
from fewlabels.tables.decoding import get_format_suffix
from fewlabels.tables.table import Table, build_table, format_locations, normalize_name

type Row = list[str]

HEAD_ROWS = 100
"""The header and the delimiter are detected from this many rows."""
SAMPLE_ROWS = 1000
COMMON_NAMES = {"id", "text", "label", "labels", "category", "class", "title", "body", "abstract"}
COMMON_NAMES |= {"description", "comment", "message"}
NUMBER_OR_PROSE = re.compile(r"[-+]?[\d.,]+|.{80,}|.* .* .*[.!]", re.DOTALL)
# Qualtrics and SurveyMonkey put these cells in the second or third row of their headers.
SURVEY_HEADER_CELL = re.compile(r'\{"ImportId":.*|Open-Ended Response|Response ID')


def are_column_numbers(columns: Sequence[str]) -> bool:
    return bool(columns) and all(name.strip().isdecimal() for name in columns)


def has_common_name(row: Row) -> bool:
    return not COMMON_NAMES.isdisjoint(map(make_label_key, row))


def measure_width(row: Row) -> int:
    """Return the number of cells up to the last one that is not blank."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)


def find_named_header(head: list[Row], columns: Sequence[str]) -> int | None:
    """Return the index of the row that names all `columns`, or None if there is no such row."""
    keys = set(map(normalize_name, columns))
    if are_column_numbers(columns):
        # A number is a name only in a first row that enumerates its cells or has fewer of them.
        head = [row for row in head[:1] if _is_enumeration(row) or max(map(int, keys)) > len(row)]
    matches = [index for index, row in enumerate(head) if keys and _has_names(row, keys)]
    # A title may equal a column name, so a row of several cells takes precedence.
    return min(matches, key=lambda index: measure_width(head[index]) == 1, default=None)


def _has_names(row: Row, keys: set[str]) -> bool:
    return keys <= {normalize_name(_unescape_name(cell)) for cell in row}


def _unescape_name(cell: str) -> str:
    return re.sub(ESCAPED_FORMULA, r"\1", cell)


def _is_enumeration(row: Row) -> bool:
    return [cell.strip() for cell in row if cell.strip()][:2] in (["0", "1"], ["1", "2"], ["0"])


def find_likeliest_header(head: list[Row], columns: Sequence[str]) -> int:
    """Return the index of the row that names `columns`, or else of the first of usual width."""
    if (index := find_named_header(head, columns)) is not None:
        return index
    widths = [measure_width(row) for row in head]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    return next(index for index, width in enumerate(widths) if not usual or width >= usual[0][0])


def _is_first_row_header(path: Path, rows: list[Row]) -> bool:
    first_cells = {(index, cell.strip()) for index, cell in enumerate(rows[0]) if cell.strip()}
    # A label recurs further down its column. A header recurs only as a whole row.
    counts = Counter((index, cell.strip()) for row in rows for index, cell in enumerate(row))
    if len({counts[cell] for cell in first_cells}) > 1:
        return False
    if has_common_name(rows[0]) or _is_enumeration(rows[0]):
        return True
    if len(first_cells) == 1 and (
        get_format_suffix(path) == ".txt" or len("".join(rows[0]).split()) > 3
    ):
        return False
    return not any(NUMBER_OR_PROSE.fullmatch(cell) for _, cell in first_cells)


def _count_extra_header_rows(rows: list[Row]) -> int:
    """Return how many rows after `rows[0]` continue the header, as in exports of surveys."""
    for offset in (2, 1):
        if offset < len(rows) and any(map(SURVEY_HEADER_CELL.fullmatch, rows[offset])):
            return offset
    return 1 if len(rows) > 2 and _is_subheader(rows[0], rows[1], rows[2:]) else 0


def _is_subheader(names: Row, row: Row, data_rows: list[Row]) -> bool:
    """Return whether `row` names sub-questions: it lacks the ids that start the data rows."""
    if "".join(row[:2]).strip() or not all(other[0].strip() for other in (names, *data_rows)):
        return False
    fills_unnamed_column = any(
        cell.strip() and not name.strip() for name, cell in zip(names, row, strict=True)
    )
    return fills_unnamed_column or make_label_key(names[0]) == "respondent id"


def extract_table(
    path: Path, grid: pd.DataFrame, columns: Sequence[str], header: bool | None, unit: str
) -> Table:
    """Return the table in `grid`, which holds all cells of a file, indexed by line number."""
    sample = grid.head(SAMPLE_ROWS).apply(convert_to_text)
    if (sample := sample[sample.apply(is_filled).any(axis=1)]).empty:
        raise UserError(f"{path} is empty.")
    lines, rows = sample.index.tolist(), sample.to_numpy().tolist()
    index = find_likeliest_header(rows[:HEAD_ROWS], columns)
    is_named = find_named_header(rows[:HEAD_ROWS], columns) is not None
    extra_count = _count_extra_header_rows(rows[index:])
    is_guessed = header is None and (not is_named or are_column_numbers(columns))
    if is_guessed and not is_named:
        header = not are_column_numbers(columns) and (
            extra_count > 0 or _is_first_row_header(path, rows[index:])
        )
    notes = []
    if header is False:
        if is_guessed:
            notes.append(
                f"Read without a header: {unit} {lines[0]} is data, and columns go by number. If "
                f"it is a header, add {format_setting('header', True)} and use its names."
            )
        cells = grid.set_axis(range(1, grid.shape[1] + 1), axis="columns")
        return replace(build_table(path, cells, unit, notes), has_header=False)

    names = rows[index]
    if index:
        title = format_excerpt(" ".join(rows[0]))
        notes.append(
            f'Skipped {format_locations(unit, lines[:index])} above the header ("{title}").'
        )
    if is_guessed and (not has_common_name(names) or any(name.count(" ") > 1 for name in names)):
        notes.append(
            f"The header is taken to be {unit} {lines[index]} "
            f'("{format_excerpt(" ".join(names))}"). If '
            f"that is data, add {format_setting('header', False)}."
        )
    cells, header_lines = grid.loc[lines[index] + 1 :], lines[index + 1 : index + 1 + extra_count]
    if len(names) > 1:
        equals_name = [
            column == name for (_, column), name in zip(cells.items(), names, strict=True)
        ]
        header_lines += cells.index[np.all(equals_name, axis=0)].tolist()
    if header_lines:
        cells = select_rows(cells, ~cells.index.isin(header_lines))
        notes.append(
            f"Skipped {format_locations(unit, header_lines)}, "
            "where the header continues or is repeated."
        )
    cells = cells.set_axis(list(map(_unescape_name, names)), axis="columns")
    blank_count = len(grid.loc[: lines[index]]) - index - 1
    return build_table(path, cells, unit, notes, blank_count)
