"""The one reader and writer of users' tables. docs/tables.md states its rules."""

from fewlabels.tables.classes import read_classes
from fewlabels.tables.columns import DEFAULT_LABEL_COLUMN
from fewlabels.tables.confidences import parse_confidences
from fewlabels.tables.decoding import EncodingError, get_table_stem
from fewlabels.tables.documents import Documents, extract_documents, read_documents
from fewlabels.tables.formats import read_table
from fewlabels.tables.guesses import parse_guesses
from fewlabels.tables.indicators import is_column_selector
from fewlabels.tables.label_sets import format_label_set, parse_label_set
from fewlabels.tables.labels import (
    MODEL_LABEL_COLUMN,
    MODEL_SOURCE,
    SOURCE_COLUMN,
    SeveralLabelsError,
)
from fewlabels.tables.table import AmbiguousColumnError, EmptyTableError, MissingColumnError, Table
from fewlabels.tables.writing import (
    check_format,
    check_writable,
    make_unique_name,
    write_extended_table,
    write_table,
)

__all__ = [
    "DEFAULT_LABEL_COLUMN", "MODEL_LABEL_COLUMN", "MODEL_SOURCE", "SOURCE_COLUMN",
    "AmbiguousColumnError", "Documents", "EmptyTableError", "EncodingError", "MissingColumnError",
    "SeveralLabelsError", "Table", "check_format", "check_writable", "extract_documents",
    "format_label_set", "get_table_stem", "is_column_selector",
    "make_unique_name", "parse_confidences", "parse_guesses",
    "parse_label_set", "read_classes", "read_documents", "read_table", "write_extended_table",
    "write_table",
]  # fmt: skip
