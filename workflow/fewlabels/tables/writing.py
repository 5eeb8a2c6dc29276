"""Write tables that people open in spreadsheets, where users' text must stay text."""

import csv
import datetime as dt
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.base.errors import UserError
from fewlabels.base.files import write_atomically
from fewlabels.base.formatting import format_count
from fewlabels.base.texts import format_cell_value
from fewlabels.tables.cells import Column, convert_to_python, convert_to_text, escape_formulas
from fewlabels.tables.merging import merge_labels, merge_lists
from fewlabels.tables.table import CHUNK_ROWS, Table
from fewlabels.tables.workbook import CHOICES_SHEET

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
# Excel's limits. One more row holds the header, and a cell's length is in UTF-16 code units.
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_LENGTH, MAX_DIGITS = 1_048_575, 16_384, 32_767, 15
TRUNCATION_MARK = " [cut]"
XLSX_ESCAPED = re.compile(r"_x[0-9a-fA-F]{4}_|[\x00-\x08\x0b-\x1f\ufffe\uffff]")
TIME_FORMATS = {dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss"}
TIME_FORMATS |= dict.fromkeys([dt.datetime, pd.Timestamp], "yyyy-mm-dd hh:mm:ss")
TIME_FORMATS |= dict.fromkeys([dt.timedelta, pd.Timedelta], "[h]:mm:ss")


def check_format(path: Path, formats: tuple[str, ...] = OUTPUT_SUFFIXES) -> None:
    if path.suffix.lower() not in formats:
        raise UserError(f"Cannot write {path}: its name must end in {', '.join(formats)}.")


def check_writable(table: Table, path: Path, added_column_count: int = 0) -> list[str]:
    """Refuse a `path` whose format cannot hold `table` and the added columns.

    Call this before slow work. It returns a note if writing will truncate cells.
    """
    _check_shape(path, len(table.original), table.original.shape[1] + added_column_count)
    if path.suffix.lower() != ".xlsx":
        return []
    truncated_count = 0
    for name in table.original.columns:
        cells = table.frame[name]
        long_cells = cells[cells.str.len() > MAX_CELL_LENGTH // 2]
        truncated_count += sum(_truncate_cell(cell) != cell for cell in long_cells)
    if not truncated_count:
        return []
    return [
        f"A workbook holds {MAX_CELL_LENGTH:,} characters in a cell, so {path} has only the start "
        f"of {format_count(truncated_count, 'cell')}. A .csv or .parquet file keeps them whole."
    ]


def _check_shape(path: Path, row_count: int, column_count: int) -> None:
    check_format(path)
    for unit, count, limit in (
        ("rows", row_count, MAX_SHEET_ROWS),
        ("columns", column_count, MAX_SHEET_COLUMNS),
    ):
        if path.suffix.lower() == ".xlsx" and count > limit:
            raise UserError(
                f"A workbook holds {limit:,} {unit}, not {count:,}. Write a .csv or .parquet file."
            )


def make_unique_name(name: str, existing_names: Sequence[str]) -> str:
    """Return `name` with more trailing underscores than any variant of it in `existing_names`."""
    variants = [
        other for other in existing_names if other.casefold().rstrip("_") == name.casefold()
    ]
    return name + "_" * max((len(other) - len(name) + 1 for other in variants), default=0)


def write_table(
    frame: pd.DataFrame,
    path: Path,
    *,
    for_excel: bool = False,
    delimiter: str | None = None,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write `frame` in the format that the suffix of `path` names.

    Set `for_excel` for a file that a person fills in. `choices` gives one column a drop-down list.
    """
    if for_excel and path.suffix.lower() in (".csv", ".tsv"):
        frame = frame.apply(
            lambda cells: escape_formulas(convert_to_text(cells)).map(_truncate_cell)
        )
    _write_frame(frame, path, for_excel, delimiter, choices or {})


def write_extended_table(
    table: Table,
    path: Path,
    added: pd.DataFrame,
    *,
    labels: tuple[str, Sequence[str | None]] | None = None,
    parse_labels: Callable[[str], Sequence[str] | None] | None = None,
) -> dict[str, str]:
    """Write the user's `table` with the columns `added`, and return the unique name of each.

    `labels` is a column name and a label for each row. A row with no label keeps its cell.
    `parse_labels` splits a label that stands for a set, so that a column of lists stays one.
    """
    frame = table.original.copy(deep=False)
    if path.suffix.lower() in (".csv", ".tsv"):
        frame = frame.apply(convert_to_text)
    if labels is not None:
        name, new_labels = labels[0], pd.Series(list(labels[1]), dtype="str").fillna("")
        old_cells = frame[name] if name in frame else table.frame.get(name, new_labels)
        has_list_type = path.suffix.lower() in (".parquet", ".jsonl")
        if parse_labels and has_list_type and any(isinstance(value, list) for value in old_cells):
            frame[name] = merge_lists(old_cells, new_labels, parse_labels)
        else:
            old_cells = convert_to_text(old_cells) if parse_labels else old_cells
            frame[name] = merge_labels(old_cells, new_labels)
    names = {name: make_unique_name(name, list(frame.columns)) for name in added.columns}
    frame = pd.concat([frame, added.rename(columns=names).set_axis(frame.index)], axis=1)
    _write_frame(frame, path, True, table.delimiter, {})
    return names


def _write_frame(
    frame: pd.DataFrame,
    path: Path,
    for_excel: bool,
    delimiter: str | None,
    choices: Mapping[str, Sequence[str]],
) -> None:
    _check_shape(path, *frame.shape)
    with write_atomically(path) as temporary_path:
        match path.suffix.lower():
            case ".parquet":
                columns = {str(name): _convert_to_arrow(cells) for name, cells in frame.items()}
                pq.write_table(pa.table(columns), temporary_path, row_group_size=10 * CHUNK_ROWS)
            case ".jsonl":
                encode = json.JSONEncoder(ensure_ascii=False, default=format_cell_value).encode
                with temporary_path.open("w", encoding="utf-8", newline="") as file:
                    for row in _iterate_rows(frame):
                        file.write(encode(dict(zip(frame.columns, row, strict=True))) + "\n")
            case ".xlsx":
                _write_workbook(frame, temporary_path, choices)
            case ".tsv":
                _write_delimited(frame, temporary_path, "\t", for_excel)
            case _:
                _write_delimited(
                    frame, temporary_path, (delimiter or ",").replace("\t", ","), for_excel
                )


def _iterate_rows(
    frame: pd.DataFrame, convert: Callable[[Column], list[Any]] = convert_to_python
) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(frame), CHUNK_ROWS):
        chunk = frame.iloc[start : start + CHUNK_ROWS]
        yield from zip(*(convert(cells) for _, cells in chunk.items()), strict=True)


def _convert_to_arrow(cells: Column) -> pa.Array:
    """Return `cells` as an Arrow array, which is of text if their types are mixed."""
    if cells.dtype != object:
        return pa.array(cells)
    values = [None if value == "" else value for value in convert_to_python(cells)]
    types = set(map(type, values)) - {type(None)}
    with suppress(pa.ArrowException, OverflowError, ValueError):
        if types == {dt.date, dt.datetime}:
            return pa.array(pd.DatetimeIndex(values))
        if len(types) == 1 or types == {int, float}:
            array = pa.array(values)
            if "struct<>" not in str(array.type):  # Parquet has no empty objects.
                return array
    return pa.array(convert_to_text(cells))


def _write_delimited(frame: pd.DataFrame, path: Path, delimiter: str, for_excel: bool) -> None:
    # Excel detects UTF-8 by its byte-order mark. Quotes keep a text whole if it also splits at ";".
    with path.open("w", encoding="utf-8-sig" if for_excel else "utf-8", newline="") as file:
        header = escape_formulas(pd.Series(frame.columns, dtype="str"))
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerow(header)
        quoting: Any = csv.QUOTE_ALL if for_excel else csv.QUOTE_MINIMAL
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=quoting)
        writer.writerows(_iterate_rows(frame, _convert_for_csv))


def _convert_for_csv(cells: Column) -> list[Any]:
    values = convert_to_python(escape_formulas(cells))
    if cells.dtype.kind == "f":
        return [None if value is None else f"{value:.6g}" for value in values]
    return values


def _write_workbook(frame: pd.DataFrame, path: Path, choices: Mapping[str, Sequence[str]]) -> None:
    import xlsxwriter

    options = {"constant_memory": len(frame) > CHUNK_ROWS, "use_zip64": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        # The text format also preserves a label that is typed in as 001 or 1/2.
        text_format = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        plain_format = book.add_format({"valign": "top"})
        header_format = book.add_format({"num_format": "@", "bold": True})
        time_formats = {
            kind: book.add_format({"num_format": pattern, "valign": "top"})
            for kind, pattern in TIME_FORMATS.items()
        }

        def write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any) -> None:
            text = _truncate_cell(text)
            if text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would copy this into the file as XML. A rich string avoids that, but
                # escapes control characters twice, so a text with those gets a trailing space.
                if XLSX_ESCAPED.search(text):
                    sheet.write_string(row, column, _truncate_cell(f"{text} "), cell_format)
                else:
                    sheet.write_rich_string(row, column, "<", plain_format, text[1:], cell_format)
            elif text:
                sheet.write_string(row, column, text, cell_format)

        sheet.freeze_panes(1, 0)
        for column, (name, cells) in enumerate(frame.items()):
            sample = [str(name), *convert_to_text(cells.head(200)), *choices.get(str(name), ())]
            sheet.set_column(
                column, column, min(max(20, 2 + max(map(len, sample))), 90), text_format
            )
            write_text(sheet, 0, column, str(name), header_format)
        for row, values in enumerate(_iterate_rows(frame), start=1):
            for column, value in enumerate(values):
                if _has_excel_type(value):
                    sheet.write(row, column, value, time_formats.get(type(value), plain_format))
                else:
                    write_text(sheet, row, column, format_cell_value(value), text_format)
        for name, entries in choices.items():
            if not entries:
                continue
            # A list inside the validation rule could hold only 255 characters, and no commas.
            hidden_sheet = book.add_worksheet(CHOICES_SHEET)
            hidden_sheet.hide()
            for row, entry in enumerate(entries):
                write_text(hidden_sheet, row, 0, entry, text_format)
            source = f"='{CHOICES_SHEET}'!$A$1:$A${len(entries)}"
            index = frame.columns.get_loc(name)
            rule = {"validate": "list", "source": source, "show_error": False}
            sheet.data_validation(1, index, len(frame), index, rule)


def _has_excel_type(value: Any) -> bool:
    """Return whether Excel can hold `value` as a number or a time.

    It keeps 15 digits, no time zone and no year before 1900.
    """
    if type(value) in TIME_FORMATS:
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    if isinstance(value, Decimal) and Decimal(f"{value:.{MAX_DIGITS}g}") != value:
        return False
    return isinstance(value, int | float | Decimal) and abs(value) < 10**MAX_DIGITS


def _truncate_cell(cell: str) -> str:
    """Return `cell`, or its start and TRUNCATION_MARK if it is too long for a spreadsheet."""
    encoded = cell.encode("utf-16-le")
    if len(encoded) <= 2 * MAX_CELL_LENGTH:
        return cell
    start = encoded[: 2 * (MAX_CELL_LENGTH - len(TRUNCATION_MARK))]
    return start.decode("utf-16-le", "ignore") + TRUNCATION_MARK
