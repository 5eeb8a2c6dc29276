"""Read fastText's format, in which the words of a line that start with __label__ are its labels."""

import re
from pathlib import Path

import pandas as pd

from fewlabels.tables.cells import compact_text_columns
from fewlabels.tables.decoding import get_format_suffix
from fewlabels.tables.table import Table, build_table

LABEL_PREFIX = "__label__"
# fastText's own examples put a comma after the label.
LABEL_WORD = re.compile(rf"(?<!\S){LABEL_PREFIX}([^\s,;|]+)(?: ?,)?(?:\s+|$)")


def is_fasttext(path: Path, first_lines: list[str]) -> bool:
    """Return whether the first line has a label or, in a .txt file, any line starts with one."""
    if LABEL_WORD.search(first_lines[0]):
        return True
    return get_format_suffix(path) == ".txt" and any(map(LABEL_WORD.match, first_lines))


def read_fasttext(path: Path, data: bytes) -> Table:
    """Return a table with the columns "text" and "label", and a list for several labels."""
    rows = []
    for line in map(bytes.decode, data.splitlines()):
        labels = LABEL_WORD.findall(line)
        rows.append(
            (LABEL_WORD.sub("", line).strip(), labels[0] if len(labels) == 1 else labels or "")
        )
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), ["text", "label"], dtype=object)
    return build_table(path, compact_text_columns(cells), "line", [])
