"""Parse cells that hold lists or objects, and expose the keys inside them as columns."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_truncated_list
from fewlabels.base.texts import format_cell_value
from fewlabels.tables.table import Table, normalize_name

SAMPLE_ROWS, MAX_KEYS_SHOWN = 100, 8


def parse_structure(cell: str) -> list[Any] | dict[Any, Any] | None:
    """Return the list or object in `cell` as JSON, Python or NumPy prints it, or else None."""
    if not (text := cell.strip()).startswith(("[", "{")):
        return None
    for parse in (json.loads, _parse_python_literal):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            if isinstance(value := parse(text), list | dict):
                return value
    return None


def _parse_python_literal(text: str) -> Any:
    # NumPy prints no commas between the items of an array.
    if "'" in text:
        return ast.literal_eval(re.sub(r"'\s+'", "', '", text))
    return ast.literal_eval(re.sub(r"(?<=[\d.])\s+(?=[\d-])", ", ", text))


def add_nested_columns(table: Table, names: Iterable[str]) -> Table:
    """Return `table` with a column for each of `names` that is a key path into its cells.

    For example, "responses.value" collects "value" from the objects listed in "responses". Such
    columns are built only on request, because an export can have hundreds of them.
    """
    for name in names:
        key = normalize_name(name)
        columns = {normalize_name(column): column for column in table.frame.columns}
        parents = [other for other in columns if key.startswith(f"{other}.")]
        if key in columns or not parents:
            continue
        parent = columns[max(parents, key=len)]
        rows = [
            [value for path, value in _walk_cell(parent, cell) if normalize_name(path) == key]
            for cell in table.frame[parent].tolist()
        ]
        if any(rows):
            frame = table.frame.copy(deep=False)
            texts = [
                format_cell_value(values[0] if len(values) == 1 else values) for values in rows
            ]
            frame[name.strip()] = pd.Series(texts, dtype="str")
            lists = ((row, "lists") for row, values in enumerate(rows) if len(values) > 1)
            structured_cells = dict(table.structured_cells)
            if first_list := next(lists, None):
                structured_cells[name.strip()] = first_list
            table = replace(table, frame=frame, structured_cells=structured_cells)
    return table


def _walk_cell(column: str, cell: str) -> Iterator[tuple[str, Any]]:
    return _walk_value(column, parse_structure(cell))


def _walk_value(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield each scalar inside `value` with its dotted key path. A list adds nothing to a path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _walk_value(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _walk_value(path, item)
    elif value is not None:
        yield path, value


def build_structure_error(
    table: Table, column: str, row: int, description: str, expected: str, setting: str
) -> UserError:
    """Return the error that `column` holds `description` in `row`, offering the keys inside it.

    `expected` is what the column should hold, and `setting` is how the user names the column.
    """
    cells = table.frame[column].iloc[row : row + SAMPLE_ROWS]
    paths = dict.fromkeys(
        f'"{path}"' for cell in cells for path, _ in _walk_cell(column, cell) if path != column
    )
    if paths:
        keys = format_truncated_list(paths, MAX_KEYS_SHOWN)
        remedy = f"Name a key inside them with {setting}: {keys}."
    else:
        remedy = f"Export the {expected} as a plain column, and name it with {setting}."
    return UserError(
        f'{table.path}, {table.format_location(row)}: the column "{column}" holds {description}, '
        f"not {expected}. {remedy}"
    )
