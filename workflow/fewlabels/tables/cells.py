"""Conversions and tests on whole columns of cells."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fewlabels.base.arrays import Mask
from fewlabels.base.texts import format_cell_value

type Column = pd.Series[Any]

# With \s or \d in a pattern, pandas would convert every cell to a Python string.
FORMULA = r"[ \t\r\n]*[=+\-@][ \t\r\n]*[^ \t\r\n]"
ESCAPED_FORMULA = f"^'+({FORMULA})"
"""In a CSV file, a leading apostrophe keeps a spreadsheet from evaluating a cell."""
NUMBER = r"[+-]?[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?"


def escape_formulas(cells: Column) -> Column:
    """Prefix an apostrophe to the text cells that a spreadsheet would evaluate."""
    if cells.dtype != "str":
        return cells
    return cells.mask(cells.str.match(FORMULA) & ~cells.str.fullmatch(NUMBER), "'" + cells)


def unescape_formulas(cells: Column) -> Column:
    has_escapes = cells.str.match(ESCAPED_FORMULA).any()
    return cells.str.replace(ESCAPED_FORMULA, r"\1", regex=True) if has_escapes else cells


def convert_to_text(cells: Column) -> Column:
    """Return each cell as a person would type it, and "" for a missing value."""
    if cells.dtype.type is str or cells.dtype.kind in "iu":
        return cells.astype("str").fillna("") if cells.hasnans else cells.astype("str")
    return pd.Series(map(format_cell_value, convert_to_python(cells)), cells.index, dtype="str")


def convert_to_python(cells: Column) -> list[Any]:
    """Return the cells as plain Python values, with None for a missing value."""
    if cells.dtype == pd.ArrowDtype(pa.float32()):  # Otherwise 0.1 would be 0.10000000149011612.
        cells = cells.astype(pd.ArrowDtype(pa.string())).astype(pd.ArrowDtype(pa.float64()))
    values = cells.tolist()
    for row in np.flatnonzero(cells.isna()).tolist():
        values[row] = None
    return values


def compact_text_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Store the columns that hold only text in Arrow arrays, which take less memory."""
    return cells.astype(
        {name: "str" for name in cells if pd.api.types.infer_dtype(cells[name]) == "string"}
    )


def is_filled(cells: Column) -> Mask:
    return ((cells != "") & ~cells.str.isspace()).to_numpy()


def select_rows(cells: pd.DataFrame, mask: Mask) -> pd.DataFrame:
    """Return `cells[mask]` without the intermediate copy of all rows that pandas makes."""
    return pd.DataFrame({name: column[mask] for name, column in cells.items()})


def find_structured_cell(cells: Column) -> tuple[int, str] | None:
    """Return the row index and a description of the first object, list or binary value."""
    if cells.dtype != object and cells.dtype.type not in (dict, list, bytes):
        return None
    for row, value in enumerate(cells):
        if isinstance(value, dict | list) and value:
            return row, "objects" if isinstance(value, dict) else "lists"
        if isinstance(value, bytes) and (
            b"\0" in value or "\ufffd" in value.decode(errors="replace")
        ):
            return row, "binary data"
    return None
