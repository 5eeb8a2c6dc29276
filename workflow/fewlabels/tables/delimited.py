"""Read CSV, TSV or one text a line, so that no stray quotation mark merges rows unnoticed."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from fewlabels.base.errors import UserError
from fewlabels.config.interface import format_setting
from fewlabels.tables.cells import select_rows
from fewlabels.tables.decoding import get_format_suffix, read_utf8
from fewlabels.tables.fasttext import is_fasttext, read_fasttext
from fewlabels.tables.header import (
    HEAD_ROWS,
    Row,
    are_column_numbers,
    extract_table,
    find_likeliest_header,
    find_named_header,
    has_common_name,
)
from fewlabels.tables.table import Table, format_locations
from fewlabels.tables.unsupported import check_text_format

DELIMITER_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
NO_DELIMITER = "\uffff"
"""No text holds this Unicode noncharacter, so with it every line is one cell."""
SAMPLE_BYTES, MAX_ROW_BYTES = 1 << 20, 1 << 25
LINE_END = r"\r\n?|\n"

type Heads = dict[str, list[Row]]
"""The first rows of a file, as each candidate delimiter splits them."""


def read_delimited(
    path: Path, columns: Sequence[str], encoding: str, header: bool | None, delimiter: str | None
) -> Table:
    csv.field_size_limit(MAX_ROW_BYTES)
    data, header_names = read_utf8(path, encoding), columns if header is not False else ()
    if declaration := re.match(rb'"?sep=(.)"?(?=[\r\n])', data):  # Excel's convention.
        data, delimiter = data[declaration.end() :], delimiter or declaration[1].decode()
    if delimiter is None:
        heads = {mark: _read_head(data, mark, skipinitialspace=True) for mark in DELIMITER_NAMES}
        if not (header or are_column_numbers(columns) or _has_clear_header(heads, header_names)):
            if is_fasttext(path, [" ".join(row) for row in heads["\t"]]):
                return read_fasttext(path, data)
            check_text_format(path, data)
        delimiter = _detect_delimiter(path, data, heads, header_names)
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise UserError(
            f"{format_setting('delimiter')} is {delimiter!r}. "
            'Give one character, such as ";", or "tab".'
        )
    grid, ragged_rows, notes = _parse_grid(path, data, delimiter, header_names)
    del data
    table = extract_table(path, grid.iloc[1:] if declaration else grid, columns, header, "line")
    notes += _check_ragged_rows(table, ragged_rows, grid.shape[1])
    delimiter = None if delimiter == NO_DELIMITER else delimiter
    return replace(table, delimiter=delimiter, notes=(*table.notes, *notes))


def _check_ragged_rows(table: Table, ragged_rows: dict[int, Row], width: int) -> list[str]:
    """Refuse a row with data beyond `width` columns, and return notes on other ragged rows."""
    lines = table.line_numbers[np.isin(table.line_numbers, list(ragged_rows))].tolist()
    for line in lines:
        if "".join(ragged_rows[line][width:]).strip():
            raise UserError(
                f"{table.path}, line {line}: {len(ragged_rows[line])} cells in a table of {width} "
                'columns. Put "quotes" around a cell that holds the separator, or set '
                f"{format_setting('delimiter')}."
            )
    if any(len(ragged_rows[line]) < width for line in lines) or 0 < len(lines) < len(
        table.line_numbers
    ):
        return [
            f"Too few or too many cells on {format_locations('line', lines)}; the last ones are "
            "read as empty. If a text holds a line break or the separator there, put it in quotes."
        ]
    return []


def _read_head(data: bytes, delimiter: str, **dialect: Any) -> list[Row]:
    """Return the first rows that are not blank, parsed leniently."""
    lines = io.StringIO(data[:SAMPLE_BYTES].decode(errors="ignore"), newline="")
    rows = csv.reader(lines, delimiter=delimiter, **dialect)
    return list(islice((row for row in rows if "".join(row).strip()), HEAD_ROWS)) or [[""]]


def _has_clear_header(heads: Heads, columns: Sequence[str]) -> bool:
    """Return whether a row names `columns`, or the first row holds a common column name."""
    return any(
        find_named_header(head, columns) is not None
        or (len(head[0]) > 1 and has_common_name(head[0]))
        for head in heads.values()
    )


def _detect_delimiter(path: Path, data: bytes, heads: Heads, columns: Sequence[str]) -> str:
    """Return the delimiter that yields a header with `columns`, or else the most regular rows."""
    header_indices = {
        delimiter: index
        for delimiter, head in heads.items()
        if (index := find_named_header(head, columns)) is not None
    }
    if splitting := [mark for mark, index in header_indices.items() if len(heads[mark][index]) > 1]:
        return min(splitting, key=header_indices.__getitem__)
    if header_indices and not are_column_numbers(columns):
        return NO_DELIMITER
    regular_shares, is_txt = {}, get_format_suffix(path) == ".txt"
    for delimiter, head in heads.items():
        rows = head[find_likeliest_header(head, ()) :]
        regular_count = sum(len(row) == len(rows[0]) > 1 for row in rows)
        # Prose holds commas too, so a file that may be one text a line must split regularly.
        is_padded = _is_space_padded(data, delimiter, ())
        may_be_prose = len(rows) < len(head) or is_padded or (is_txt and delimiter != "\t")
        is_regular = regular_count >= max(2, 0.9 * len(rows)) and not (is_padded and is_txt)
        if regular_count and (is_regular or not may_be_prose or has_common_name(rows[0])):
            regular_shares[delimiter] = regular_count / len(head)
    best = [mark for mark, share in regular_shares.items() if share == max(regular_shares.values())]
    if len(best) > 1 and "\t" not in best:  # Prose seldom holds tabs.
        raise UserError(
            f"{path} splits equally well at {' and at '.join(DELIMITER_NAMES[d] for d in best)}. "
            f"Set {format_setting('delimiter')} to the one that separates its columns."
        )
    return best[0] if best else NO_DELIMITER


def _is_space_padded(data: bytes, delimiter: str, columns: Sequence[str]) -> bool:
    """Return whether a space follows each delimiter in the header."""
    head = _read_head(data, delimiter)
    later_cells = head[find_likeliest_header(head, columns)][1:]
    return (
        delimiter != "\t"
        and bool(later_cells)
        and all(cell.startswith(" ") for cell in later_cells)
    )


def _parse_grid(
    path: Path, data: bytes, delimiter: str, columns: Sequence[str]
) -> tuple[pd.DataFrame, dict[int, Row], list[str]]:
    """Return the results of `_parse_rows`, and notes.

    Quotes are honoured, except in a tab-separated or one-column file that was written without them.
    """
    escaped = re.escape(delimiter).encode()
    if _is_space_padded(data, delimiter, columns):
        data = re.sub(rb'("[^"]*")|(%b) +' % escaped, rb"\1\2", data)
    # pyarrow accepts any quotation mark, even one that merges rows, so quoting is validated first.
    quoted_cell, inner_quote = rb'"(?:[^"]++|"")*+"', rb'(?<=[^\r\n])(?<!%b)"' % escaped
    valid = re.match(
        rb'(?:[^"]++|%b|%b(?=%b|[\r\n]|\Z))*+' % (inner_quote, quoted_cell, escaped), data
    )
    valid_length, suspect_lines = valid.end() if valid else 0, []
    if valid_length == len(data):
        grid, ragged_rows = _parse_rows(path, data, delimiter, columns, csv.QUOTE_MINIMAL)
        multiline_rows = select_rows(grid, np.diff(grid.index, append=np.inf) > 1).itertuples()
        suspect_lines = [
            line for line, *row in multiline_rows if _holds_merged_rows(path, row, delimiter)
        ]
    # If every cell under the header is quoted, as in our own batches, no quotation mark is stray.
    all_quoted = rb"[^\n]*\n(?:%b(?:%b|\r?\n|\Z))*+" % (quoted_cell, escaped)
    if suspect_lines and delimiter != NO_DELIMITER and re.fullmatch(all_quoted, data):
        suspect_lines = []
    if delimiter in ("\t", NO_DELIMITER) and (suspect_lines or valid_length < len(data)):
        raw_grid, raw_ragged = _parse_rows(path, data, delimiter, columns, csv.QUOTE_NONE)
        full_lines = (
            line for line, *row in raw_grid.itertuples() if any(row) and line not in raw_ragged
        )
        first_line = next(full_lines, 0)
        if not any("".join(row).strip() for line, row in raw_ragged.items() if line > first_line):
            return (
                raw_grid,
                raw_ragged,
                ["Quotation marks are read as part of the text: a line is a row."],
            )
    if valid_length < len(data):
        line = 1 + len(re.findall(LINE_END.encode(), data[:valid_length]))
        is_closed = re.match(quoted_cell, data[valid_length:])
        problem = "but does not end with one" if is_closed else "never closed"
        raise UserError(
            f"{path}, line {line}: a cell starts with a quotation mark {problem}. Put the whole "
            'cell in quotes and double those inside it: "say ""hi"" to them".'
        )
    notes = []
    if suspect_lines:
        notes.append(
            f"A quoted cell on {format_locations('line', suspect_lines)} runs over lines that look "
            "like rows. It is read as one cell; if they are rows, remove the quotation mark that "
            "opens it."
        )
    return grid, ragged_rows, notes


def _parse_rows(
    path: Path, data: bytes, delimiter: str, columns: Sequence[str], quoting: Literal[0, 3]
) -> tuple[pd.DataFrame, dict[int, Row]]:
    """Return all rows at the header's width, and the rows of another width, both by line number."""
    head = _read_head(data, delimiter, quoting=quoting)
    width = len(head[find_likeliest_header(head, columns)])
    names, ragged_rows = list(map(str, range(width))), {}
    # pyarrow splits only at ASCII characters, so an unused one replaces any other delimiter.
    ascii_delimiter, ascii_data = delimiter, data
    if not delimiter.isascii():
        ascii_delimiter = next(
            chr(code) for code in (*range(1, 9), *range(14, 32)) if code not in data
        )
        ascii_data = data.replace(delimiter.encode(), ascii_delimiter.encode())

    def record_ragged_row(row: Any) -> str:
        lines = [row.text.replace(ascii_delimiter, delimiter)]
        ragged_rows[row.number] = next(csv.reader(lines, delimiter=delimiter, quoting=quoting))
        return "skip"

    options = (
        ReadOptions(use_threads=False, block_size=MAX_ROW_BYTES, column_names=names),
        ParseOptions(
            delimiter=ascii_delimiter,
            quote_char=False if quoting == csv.QUOTE_NONE else '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=record_ragged_row,
        ),
        ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    try:
        grid = read_csv(pa.BufferReader(ascii_data), *options).to_pandas()
    except pa.ArrowInvalid as error:
        raise UserError(
            f"{path} is empty, or has a row of over {MAX_ROW_BYTES:,} bytes."
        ) from error
    if ascii_data is not data:
        grid = grid.replace(ascii_delimiter, delimiter, regex=True)
    grid.index = np.delete(np.arange(len(grid) + len(ragged_rows) + 1), [0, *ragged_rows])
    if ragged_rows:
        rows = [(row + [""] * width)[:width] for row in ragged_rows.values()]
        grid = pd.concat(
            [grid, pd.DataFrame(rows, list(ragged_rows), names, dtype="str")]
        ).sort_index()
    break_counts = sum(cells.str.count(LINE_END).to_numpy() for _, cells in grid.items())
    lines = grid.index + np.cumsum(break_counts) - break_counts
    return grid.set_axis(lines), {lines[number - 1]: row for number, row in ragged_rows.items()}


def _holds_merged_rows(path: Path, row: Row, delimiter: str) -> bool:
    """Return whether `row` looks like several rows that two stray quotation marks have merged."""
    lines, delimiter_count = re.split(r"[\r\n]+", delimiter.join(row)), len(row) - 1
    if len(lines) == 1 or not delimiter_count:
        return len(lines) > 1 and get_format_suffix(path) == ".txt"
    # In prose a space follows a comma, or a greeting ends with one, or a tab indents a line.
    boundary = re.compile(r"(?<!^)\t" if delimiter == "\t" else f"{re.escape(delimiter)}(?! )")
    is_greeting = delimiter_count == 1 and lines[0].endswith(",")
    return not is_greeting and all(len(boundary.findall(line)) == delimiter_count for line in lines)
