"""Read a file in any supported format into a validated `Table`."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from fewlabels.base import limits
from fewlabels.base.errors import UserError
from fewlabels.tables.decoding import get_format_suffix, open_bytes
from fewlabels.tables.delimited import read_delimited
from fewlabels.tables.json_records import read_json
from fewlabels.tables.parquet import read_parquet
from fewlabels.tables.structure import add_nested_columns
from fewlabels.tables.table import Table, check_size
from fewlabels.tables.unsupported import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, check_binary_format
from fewlabels.tables.workbook import read_workbook

SUPPORTED_FORMATS = "fewlabels reads CSV, TSV, JSON, JSON Lines, Parquet and xlsx."
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SIGNATURE_BYTES = 512


def read_table(
    path: Path,
    columns: Sequence[str] = (),
    *,
    encoding: str = "utf-8",
    header: bool | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read every column. `columns` must exist; they locate the header, delimiter and sheet.

    A setting that does not apply to the format is ignored.
    """
    suffix = get_format_suffix(path)
    try:
        _check_file(path)
        if suffix in WORKBOOK_SUFFIXES:
            table = read_workbook(path, columns, header, sheet)
        elif suffix in PARQUET_SUFFIXES:
            table = read_parquet(path)
        elif suffix in JSON_SUFFIXES:
            table = read_json(path, columns, encoding)
        else:
            table = read_delimited(path, columns, encoding, header, delimiter)
    except (OSError, RecursionError) as error:
        raise _build_read_error(path, error) from error
    table = add_nested_columns(table, columns)
    for name in columns:
        table.resolve_column(name)
    pa.default_memory_pool().release_unused()
    return table


def _check_file(path: Path) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist (looked for {path.absolute()}).")
    if path.is_dir():
        raise UserError(
            f"{path} is a directory. Name one file: {SUPPORTED_FORMATS} If each file in it is a "
            'text, collect them in a table with the columns "text" and "label".'
        )
    if not path.is_file():
        raise UserError(f"{path} is a pipe or a device. Name one file: {SUPPORTED_FORMATS}")
    try:
        with open_bytes(path) as file:
            start = file.read(SIGNATURE_BYTES)
            file.seek(limits.MAX_FILE_BYTES)  # Only decompressing a file shows its true size.
            size = limits.MAX_FILE_BYTES + len(file.read(1))
    except Exception as error:  # Each decompressor has its own error types.
        raise _build_read_error(path, error) from error
    check_size(path, byte_count=size)
    if not start:
        raise UserError(f"{path} is empty.")
    check_binary_format(path, start)


def _build_read_error(path: Path, error: Exception) -> UserError:
    return UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.")
