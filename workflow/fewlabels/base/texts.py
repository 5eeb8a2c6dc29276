"""Converting users' values to strings, and comparing texts."""

import json
from collections.abc import Collection
from decimal import Decimal
from enum import Enum
from os import PathLike
from typing import Any

import numpy as np

from fewlabels.base import limits
from fewlabels.base.errors import UserError


def format_cell_value(value: object) -> str:
    """Return a value from a workbook, JSON or Parquet as the string that a person would type."""
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer():
            # Without the conversion through `str`, 1e23 would be 99999999999999991611392.
            return str(int(Decimal(str(value))))
        case bytes():
            return value.decode("utf-8", "backslashreplace")
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=format_cell_value) if value else ""
    return "" if value is None or str(value) == "<NA>" or value != value else str(value)


def coerce_text(value: Any) -> str:
    """Return a text or label from the Python API as a valid UTF-8 string.

    Raises `UserError` for a collection, a path or a string over the length limit.
    """
    if hasattr(value, "as_py"):  # An element of an Arrow array.
        value = value.as_py()
    if isinstance(value, str):
        if len(value) > limits.MAX_TEXT_CHARACTERS:
            raise UserError(f"The limit for one text is {limits.MAX_TEXT_CHARACTERS:,} characters.")
        # Arrow and the tokenizer reject a lone surrogate, which truncated JSON can contain.
        return (value if value.isascii() else value.encode(errors="replace").decode()).strip()
    if isinstance(value, Collection | PathLike) and not isinstance(value, bytes | Enum):
        raise UserError(f"Expected one text or label, not {value!r:.80}.")
    return format_cell_value(value.item() if isinstance(value, np.generic) else value)


def make_text_key(text: str) -> str:
    """Return a key that ignores case and whitespace, for detecting duplicate texts."""
    return " ".join(text.casefold().split())
