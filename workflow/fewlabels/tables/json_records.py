"""Read JSON Lines, and JSON documents that hold records or a serialized data frame."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import from_json

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.config.interface import format_setting
from fewlabels.tables.cells import compact_text_columns
from fewlabels.tables.decoding import get_format_suffix, read_utf8
from fewlabels.tables.header import has_common_name
from fewlabels.tables.table import (
    CHUNK_ROWS,
    Table,
    build_table,
    check_size,
    format_choices,
    normalize_name,
)

type JsonObject = dict[str, Any]

EXPECTED_FORMS = (
    'Give an array of objects, or one object a line, such as {"text": "...", "label": ""}.'
)


def read_json(path: Path, columns: Sequence[str], encoding: str) -> Table:
    data = read_utf8(path, encoding)
    notes: list[str] = []
    numbered_values: Iterable[tuple[int, Any]]
    if _is_one_document(path, data):
        document = _parse_json(path, data, 1)
        if isinstance(document, dict):
            document, notes = _extract_records(path, document, columns)
        unit, numbered_values = "record", enumerate(document, 1)
        del document
    else:
        lines = enumerate(io.BytesIO(data), 1)
        unit = "line"
        numbered_values = ((n, _parse_json(path, line, n)) for n, line in lines if line.strip())
    chunks = []
    for chunk in map(dict, batched(numbered_values, CHUNK_ROWS, strict=False)):
        if invalid := [number for number, value in chunk.items() if type(value) not in (dict, str)]:
            raise UserError(f"{path}, {unit} {invalid[0]}: not an object. {EXPECTED_FORMS}")
        records = [{"text": value} if type(value) is str else value for value in chunk.values()]
        chunks.append(compact_text_columns(pd.DataFrame(records, list(chunk), dtype=object)))
        check_size(path, row_count=(len(chunks) - 1) * CHUNK_ROWS)
    cells = pd.concat(chunks or [pd.DataFrame()])
    spellings: dict[str, str] = {}
    for key in list(cells.columns):
        first = spellings.setdefault(make_label_key(key), key)
        if first != key and not (cells[first].notna() & cells[key].notna()).any():
            cells[first] = cells[first].astype(object).fillna(cells.pop(key))
            notes.append(f'The keys "{first}" and "{key}" are read as one column.')
    return build_table(path, cells, unit, notes)


def _is_one_document(path: Path, data: bytes) -> bool:
    """Return whether `data` is a single array or object, as opposed to one value a line."""
    if object_line := re.match(rb"\s*\{[^\n]*\}[ \t\r]*(\n\s*|\Z)", data):
        return object_line.end() == len(data) and get_format_suffix(path) == ".json"
    return re.match(rb"\s*[\[{]", data) is not None


def _parse_json(path: Path, text: bytes, first_line: int) -> Any:
    try:
        return from_json(text)
    except ValueError:  # A text may hold a raw tab, or be truncated inside a surrogate pair.
        try:
            lenient = json.dumps(json.loads(text.rstrip(), strict=False), ensure_ascii=False)
        except ValueError as error:
            line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
            raise UserError(f"{path}, line {line}: not JSON ({cause}). {EXPECTED_FORMS}") from error
        return json.loads(lenient.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _extract_records(
    path: Path, document: JsonObject, columns: Sequence[str]
) -> tuple[list[Any], list[str]]:
    """Return the records in a JSON object, and notes. Failing all else, it is one record."""
    if isinstance(document.get("text"), str) and _has_columns(document, columns):
        return [document], []
    arrays = dict(_find_record_arrays(document))
    if (records := _convert_data_frame(document, columns, bool(arrays))) is not None:
        return records, []
    if matching := [key for key in arrays if _has_columns(set().union(*arrays[key]), columns)]:
        if len(matching) > 1:
            raise UserError(
                f"{path} has several arrays of records. Save {format_choices(matching[:10])} as a "
                "file of its own, or name a column that only one has with "
                f"{format_setting('text_columns')}."
            )
        return arrays[matching[0]], [f'Read the records under the key "{matching[0]}".']
    if len(arrays) == 1 and not _has_columns(document, columns):
        return next(iter(arrays.values())), []  # The error then lists the columns of the records.
    return [document], []


def _find_record_arrays(document: JsonObject, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield each array of objects in `document` with its dotted key path."""
    for key, value in document.items():
        if isinstance(value, dict) and not (key == "schema" and "data" in document):
            yield from _find_record_arrays(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield prefix + key, value


def _has_columns(keys: Iterable[str], columns: Sequence[str]) -> bool:
    """Return whether each of `columns` is one of `keys`, or a key path that starts with one."""
    prefixes = tuple(f"{normalize_name(key)}." for key in keys)
    return all(f"{normalize_name(name)}.".startswith(prefixes) for name in columns)


def _convert_data_frame(
    document: JsonObject, columns: Sequence[str], has_record_arrays: bool
) -> list[JsonObject] | None:
    """Return the rows of a data frame in pandas' orient "split", "list", "columns" or "index"."""
    values = list(document.values())
    match document:
        case {"columns": list(names), "data": list(rows)} if all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        if all(isinstance(item, dict) for value in values for item in value):
            return None
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not values or not all(isinstance(value, dict) for value in values):
        return None
    if not set(values[0]).intersection(*values) or (len(values) == 1 and has_record_arrays):
        return None
    inner_keys = list(dict.fromkeys(key for value in values for key in value))

    def rate_as_columns(keys: list[str]) -> tuple[bool, bool, bool, int]:
        is_numbered = all(key.isdecimal() for key in keys)
        return _has_columns(keys, columns), has_common_name(keys), not is_numbered, -len(keys)

    if rate_as_columns(list(document)) >= rate_as_columns(inner_keys):
        document = {
            key: {name: cells.get(key) for name, cells in document.items()} for key in inner_keys
        }
    if list(document) == list(map(str, range(len(document)))):
        return list(document.values())
    return [{"index": key} | record for key, record in document.items()]
