"""Read one sheet of an Excel workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fewlabels.base.errors import UserError, format_suggestion
from fewlabels.base.names import make_label_key
from fewlabels.base.texts import format_cell_value
from fewlabels.config.interface import format_setting
from fewlabels.tables.cells import compact_text_columns
from fewlabels.tables.decoding import open_bytes
from fewlabels.tables.header import HEAD_ROWS, extract_table, find_named_header, measure_width
from fewlabels.tables.table import Table, check_size, format_choices, format_locations

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

CHOICES_SHEET = "fewlabels classes"
"""The hidden sheet that holds the entries of a batch's drop-down list."""


def read_workbook(
    path: Path, columns: Sequence[str], header: bool | None, sheet_name: str | None
) -> Table:
    sheet, notes = _choose_sheet(path, _load_sheets(path, sheet_name), columns)
    grid = compact_text_columns(pd.DataFrame(_read_rows(sheet), dtype=object))
    table = extract_table(path, grid.set_axis(grid.index + 1), columns, header, "row")
    merged_rows = {top + 1 for (top, _), (bottom, _) in sheet.merged_cell_ranges if bottom > top}
    if merged_data_rows := sorted(merged_rows.intersection(table.line_numbers.tolist())):
        notes.append(
            f"Cells are merged downwards from {format_locations('row', merged_data_rows)}. Only "
            "the top row gets the value; unmerge and fill them if it is meant for all."
        )
    return replace(table, notes=(*notes, *table.notes))


def _load_sheets(path: Path, sheet_name: str | None) -> list[CalamineSheet]:
    """Return the non-empty sheets: all of them, or the one called `sheet_name`."""
    # A conda environment may lack this library, and needs it only for workbooks.
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open_bytes(path) as file:
            check_size(
                path, byte_count=sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            )
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if name != CHOICES_SHEET]
        selected = [
            name
            for name in names
            if sheet_name is None or make_label_key(name) == make_label_key(sheet_name)
        ]
        if sheet_name and not selected:
            raise UserError(
                f'{path} has no sheet "{sheet_name}". {format_suggestion(sheet_name, names)}'
            )
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in selected]
    except (zipfile.BadZipFile, CalamineError, NotImplementedError, ValueError) as error:
        # Calamine reports an oversized sheet with the same error type as a damaged one.
        raise UserError(
            f"{path} is damaged, is not an xlsx workbook, or has stray cells far from the table "
            f"({error}). Open it in a spreadsheet program, delete any such cells, and save it "
            "again as .xlsx or .csv."
        ) from error
    return [sheet for sheet in sheets if sheet.height]


def _choose_sheet(
    path: Path, sheets: list[CalamineSheet], columns: Sequence[str]
) -> tuple[CalamineSheet, list[str]]:
    """Return the only sheet, or else the only one that has `columns`, and notes on the choice."""
    if not sheets:
        raise UserError(f"{path}: the sheet is empty.")
    if len(sheets) == 1:
        return sheets[0], []
    matching = []
    for sheet in sheets:
        head = [list(map(format_cell_value, row)) for row in _read_rows(sheet, HEAD_ROWS)]
        if find_named_header(list(filter(measure_width, head)), columns) is not None:
            matching.append(sheet)
    if len(matching) != 1:
        names = format_choices([sheet.name for sheet in matching or sheets])
        detail = "" if matching or not columns else f", none headed {', '.join(columns)}"
        raise UserError(
            f"{path} has several sheets with data{detail}. "
            f"Set {format_setting('sheet')} to {names}."
        )
    others = format_choices([sheet.name for sheet in sheets if sheet is not matching[0]])
    note = f'Read the sheet "{matching[0].name}": the columns are not all in {others}.'
    return matching[0], [note]


def _read_rows(sheet: CalamineSheet, row_count: int | None = None) -> Iterator[list[Any]]:
    """Yield the rows from A1 on, so that row and column numbers match the spreadsheet's."""
    for row in sheet.to_python(skip_empty_area=False, nrows=row_count, preserve_errors=True):
        yield [cell if type(cell) is str else _convert_cell(cell) for cell in row]


def _convert_cell(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return getattr(cell, "value", cell)  # An error cell has its name, such as #N/A, in `value`.
