"""Decide which columns of a table hold its texts, ids, labels and guesses."""

import difflib
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from fewlabels.base.errors import UserError
from fewlabels.config.interface import format_setting
from fewlabels.config.settings import Config
from fewlabels.tables import indicators
from fewlabels.tables.label_sets import DEFAULT_SEPARATOR
from fewlabels.tables.labels import SOURCE_COLUMN
from fewlabels.tables.table import AmbiguousColumnError, MissingColumnError, Table, normalize_name

DEFAULT_LABEL_COLUMN = "label"
SAMPLE_ROWS = 1000


class LabelColumns(NamedTuple):
    column: str | None = None
    indicator_columns: dict[str, str] = {}  # noqa: RUF012
    selector: str | None = None
    """The value of `label_column` that selects `indicator_columns`."""


def resolve_guess_columns(table: Table, config: Config) -> tuple[str | None, str | None]:
    """Return the columns of the guesses and of their confidences."""
    if config.guess_confidence_column and not config.guess_column:
        raise UserError(
            f"{format_setting('guess_confidence_column')} needs {format_setting('guess_column')}."
        )
    if config.guess_column and config.multi_label:
        raise UserError(
            f"{format_setting('guess_column')} takes one class a row, so it cannot be combined "
            f"with {format_setting('multi_label')}."
        )
    guess_column, confidence_column = (
        table.resolve_column(name) if name else None
        for name in (config.guess_column, config.guess_confidence_column)
    )
    return guess_column, confidence_column


def find_label_columns(
    table: Table,
    config: Config,
    unused: list[str],
    known_classes: Collection[str],
    *,
    is_required: bool,
) -> LabelColumns:
    """Return the column of labels or the indicator columns. Only `unused` ones are guessed."""
    name, keys = config.label_column, set(map(normalize_name, table.frame.columns))
    if name is None:
        defaults = ("label", "labels") if config.multi_label else ("label",)
        name = next((n for key in defaults for n in unused if normalize_name(n) == key), None)
    if name is None and config.multi_label and not _find_list_columns(table, unused, config):
        candidates = indicators.find_indicator_candidates(table, unused, config)
        name = indicators.guess_column_selector(table, candidates, known_classes)
    if name is None and is_required:
        name = _guess_label_column(table, unused, config)
    if name is None and DEFAULT_LABEL_COLUMN in keys and config.guess_column:
        # The column "label" has another role, so `predict` has written to "label_", if at all.
        added = table.find_added_column(DEFAULT_LABEL_COLUMN)
        return LabelColumns(added if added in unused else None)
    is_selector = name and normalize_name(name) not in keys and indicators.is_column_selector(name)
    if name and is_selector and config.multi_label:
        return LabelColumns(None, indicators.select_indicator_columns(table, name, unused), name)
    if name and is_required:
        return LabelColumns(table.resolve_column(name))
    return LabelColumns(find_optional_label_column(table, name, unused))


def describe_indicator_candidates(table: Table, names: list[str], config: Config) -> str:
    """Return a sentence on how to read those of `names` that could be classes, or ""."""
    candidates = indicators.find_indicator_candidates(table, names, config)
    if len(candidates) < 2:
        return ""
    setting = format_setting("label_column", indicators.format_column_selector(candidates))
    if not config.multi_label:
        setting = f"{format_setting('multi_label', True)} and {setting}"
    return f" If it has a column for each class, add {setting}, without those that are not classes."


def _find_list_columns(table: Table, names: list[str], config: Config) -> list[str]:
    """Return those of `names` whose cells are lists, or joined names, with items that recur."""
    separator, columns = config.label_separator or DEFAULT_SEPARATOR, []
    for name in names:
        cells = table.frame[name].head(SAMPLE_ROWS)
        is_list = cells.str.match(r"\[[^{]*\]$")
        items = cells.mask(is_list, cells.str.strip("[]").str.replace(",", separator))
        items = items.str.split(separator, regex=False).explode().str.strip()
        if (is_list.any() or len(items) > len(cells)) and _is_categorical(items, 2):
            columns.append(name)
    return columns


def find_optional_label_column(table: Table, name: str | None, unused: list[str]) -> str | None:
    """Return the column `name`, by default "label", or None. A near miss raises an error."""
    key = normalize_name(name or DEFAULT_LABEL_COLUMN)
    exists = name is not None and key in map(normalize_name, table.frame.columns)
    # A name of ours ends in an underscore precisely because the table has the plain one.
    others = [
        other for other in map(normalize_name, unused) if other != key.rstrip("_") or other == key
    ]
    similar = difflib.get_close_matches(key, others, cutoff=0.8)
    if not (exists or similar or (key.isdecimal() and not table.has_header)):
        return None
    try:
        return table.resolve_column(name or DEFAULT_LABEL_COLUMN)
    except MissingColumnError as error:
        raise MissingColumnError(
            f"{error} To start a new one, add it to the table, empty."
        ) from error


def _is_categorical(cells: pd.Series[str], min_value_count: int = 1) -> bool:
    """Return whether the values in `cells` occur at least twice on average."""
    values = cells[cells != ""]
    return min_value_count <= values.nunique() <= len(values) / 2


def _guess_label_column(table: Table, names: list[str], config: Config) -> str:
    """Return the only column of lists, or else the only categorical one."""
    names = [name for name in names if not name.startswith(SOURCE_COLUMN)]
    lists = _find_list_columns(table, names, config) if config.multi_label else []
    candidates = lists or [name for name in names if _is_categorical(table.frame[name], 2)]
    advice = describe_indicator_candidates(table, names, config)
    if advice and config.multi_label and not lists:
        candidates = []
    return _get_only_candidate(table, candidates, "label_column", advice)


def guess_text_column(table: Table, names: list[str]) -> str:
    """Return the only column with several words in a cell."""
    head = table.frame.head(SAMPLE_ROWS).replace(r"(?s)^\[?\{[\"'].*", "", regex=True)
    word_counts = {name: head[name].str.count(r" |[^\x00-\x7f]").mean() for name in names}
    prose = [name for name in names if word_counts[name] > 1]
    # Lists or objects are candidates only if nothing else is, so that the error names them.
    prose = [name for name in prose if name not in table.structured_cells] or prose
    varied = [name for name in prose if not _is_categorical(table.frame[name])]
    # A categorical column stays a candidate if it has the longest cells: texts can recur too.
    is_longest_varied = prose and max(prose, key=word_counts.__getitem__) in varied
    return _get_only_candidate(
        table, varied if is_longest_varied else prose or names, "text_columns"
    )


def _get_only_candidate(table: Table, candidates: list[str], key: str, advice: str = "") -> str:
    if len(candidates) != 1:
        columns = ", ".join(f'"{name}"' for name in table.frame)
        raise AmbiguousColumnError(
            f"Name a column with {format_setting(key)}. {table.path} has: {columns}.{advice}"
        )
    return candidates[0]
