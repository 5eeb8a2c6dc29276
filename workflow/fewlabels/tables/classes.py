"""Read a list of classes: one name a line, or a table of names and descriptions."""

import re
from pathlib import Path

from fewlabels.base import limits
from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.tables.decoding import EncodingError, get_format_suffix
from fewlabels.tables.delimited import NO_DELIMITER
from fewlabels.tables.formats import read_table
from fewlabels.tables.header import Row

NAME_HEADERS = (
    "name",
    "names",
    "class",
    "classes",
    "label",
    "labels",
    "category",
    "intent",
    "topic",
)
DESCRIPTION_HEADERS = ("description", "descriptions", "definition", "meaning", "explanation")
UNCLOSED_BRACKET = re.compile(r"[\[(][^\])]*$")


def read_classes(path: Path) -> dict[str, str]:
    """Return each class's description by its name, with "" where it has none."""
    try:
        table = read_table(path, header=False)
    except EncodingError as error:  # The `encoding` setting applies only to the table of texts.
        raise UserError(f"{error.problem} Save it as UTF-8.") from error
    if table.delimiter == "," and any(map(UNCLOSED_BRACKET.search, table.frame.iloc[:, 0])):
        # The comma is inside a name, such as [0,5].
        table = read_table(path, header=False, delimiter=NO_DELIMITER)
    rows = [[cell.strip() for cell in row] for row in table.frame.to_numpy().tolist()]
    rows = [row for row in rows if not row[0].startswith("```")] or [[""]]
    if not table.has_header:  # A title may precede a header.
        rows = rows[next((i for i, row in enumerate(rows) if all(_find_columns(row))), 0) :]
    first_row = list(table.frame.columns) if table.has_header else rows[0]
    width, (name_columns, description_columns) = len(first_row), _find_columns(first_row)
    if not name_columns and width > (1 if table.has_header else 2):
        raise UserError(f'{path} has {width} columns. Head two "name" and "description".')
    may_have_header = not table.has_header and (width > 1 or get_format_suffix(path) != ".txt")
    if may_have_header and (name_columns or description_columns or _has_one_word_header(rows)):
        rows = rows[1:]
    if width == 2 and not name_columns:
        name_columns = [1 if description_columns == [0] else 0]
    name_column = name_columns[0] if name_columns else 0
    if width == 2 and name_column == 0:
        description_columns = [1]

    classes: dict[str, tuple[str, str]] = {}
    for row in rows:
        name, description = (
            row[name_column],
            row[description_columns[0]] if description_columns else "",
        )
        if not name:
            raise UserError(f"{path}: a class has no name.")
        if classes.setdefault(make_label_key(name), (name, description))[1] != description:
            raise UserError(f'{path}: "{name}" has two descriptions.')
    if not 1 <= len(classes) <= limits.MAX_CLASS_COUNT:
        raise UserError(
            f"{path} lists {len(classes):,} classes. Give 1 to {limits.MAX_CLASS_COUNT:,}."
        )
    return dict(classes.values())


def _find_columns(row: Row) -> tuple[list[int], list[int]]:
    """Return the indices of the cells that could head the names, and the descriptions."""
    keys = list(map(make_label_key, row))
    return (
        [keys.index(header) for header in NAME_HEADERS if header in keys],
        [keys.index(header) for header in DESCRIPTION_HEADERS if header in keys],
    )


def _has_one_word_header(rows: list[Row]) -> bool:
    """Return whether the second of two columns starts with one word, followed only by phrases."""
    if len(rows[0]) != 2 or len(rows) <= 2:
        return False
    return bool(rows[0][1]) and " " not in rows[0][1] and all(" " in row[1] for row in rows[1:])
