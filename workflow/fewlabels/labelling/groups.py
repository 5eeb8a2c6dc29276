"""The groups of a table's rows, such as months, in the order in which a reader expects them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Indices, Mask
from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_excerpt
from fewlabels.base.texts import coerce_text
from fewlabels.tables import make_unique_name

MAX_GROUP_COUNT = 1000
# Above this many groups, a column is also refused if its groups average under two rows.
MAX_SINGLETON_GROUP_COUNT = 50
WHOLE_TABLE, MISSING_GROUP = "(all)", "(missing)"
# After the separators have become spaces. The first format that fits all values decides.
DATE_FORMATS = (
    "%B", "%b", "%B %Y", "%b %Y", "%b %y", "%Y %B", "%Y %b", "%m %Y", "Q%m %Y", "%d %m %Y",
    "%m %d %Y", "%d %m %y", "%m %d %y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class Grouping:
    name: str
    """The column's name, or "" if the rows are not grouped."""
    values: list[Any]
    """The name of the whole table, then each group's value. Rows with no value come last."""
    indices: Indices
    """Each row's group, counted from 0 without the whole table; -1 if the rows are not grouped."""
    ordered_count: int = 0
    """How many groups, from the first, form a sequence such as months."""

    @classmethod
    def from_values(cls, values: Iterable[Any] | None, row_count: int) -> Self:
        """Group the rows by `values`, or raise UserError if there are too many distinct ones."""
        if values is None:
            return cls("", [WHOLE_TABLE], np.full(row_count, -1))
        if isinstance(values, str | dict | set | pd.DataFrame) or not isinstance(values, Iterable):
            raise UserError('`groups` must have a value for each text, such as frame["month"].')
        cells = values if isinstance(values, pd.Series) else pd.Series(list(values), dtype=object)
        if len(cells) != row_count:
            raise UserError(f"There are {row_count:,} texts but {len(cells):,} values in `groups`.")
        name = cells.name if cells.name and isinstance(cells.name, str) else "group"
        texts = pd.Series(list(map(coerce_text, cells.tolist())), dtype="str")
        first_cells = texts[texts != ""].drop_duplicates()
        _check_group_count(name, first_cells.tolist(), row_count)
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
            keys: Sequence[Any] | None = cells.cat.codes.iloc[first_cells.index].tolist()
        else:
            keys = _find_sequence_keys(first_cells)
        ordered_count = len(keys or ())
        if keys is None:
            # In a table that is sorted by the column, such as by German month, that order is kept.
            is_sorted = (texts != texts.shift()).sum() == texts.nunique()
            keys = list(first_cells.index if is_sorted else first_cells.str.casefold())
        first_cells = first_cells.iloc[sorted(range(len(keys)), key=keys.__getitem__)]
        indices = pd.Index(first_cells).get_indexer(pd.Index(texts))
        group_values = [
            value.strip() if isinstance(value, str) else value
            for value in cells.iloc[first_cells.index].tolist()
        ]
        if (indices < 0).any():
            indices[indices < 0] = len(group_values)
            group_values.append(make_unique_name(MISSING_GROUP, first_cells.tolist()))
        whole_table = make_unique_name(WHOLE_TABLE, first_cells.tolist())
        return cls(name, [whole_table, *group_values], indices, ordered_count)

    def select_rows(self, is_selected: Mask) -> Self:
        """Return the grouping of the selected rows, without the groups that have none of them."""
        indices = self.indices[is_selected]
        if not self.name:
            return replace(self, indices=indices)
        groups, indices = np.unique(indices, return_inverse=True)
        values = [self.values[0], *(self.values[group + 1] for group in groups)]
        ordered_count = int((groups < self.ordered_count).sum())
        return replace(self, values=values, indices=indices, ordered_count=ordered_count)


def is_groupable(value_count: int, row_count: int) -> bool:
    """Return whether a column with `value_count` distinct values can group `row_count` rows."""
    return value_count <= min(MAX_GROUP_COUNT, max(MAX_SINGLETON_GROUP_COUNT, row_count // 2))


def _check_group_count(name: str, values: list[str], row_count: int) -> None:
    if not is_groupable(len(values), row_count):
        raise UserError(
            f'"{name}" has {len(values):,} different values in {row_count:,} rows, such as '
            f'"{format_excerpt(values[0])}". That is too many groups: the limit is '
            f"{MAX_GROUP_COUNT:,}, with two rows each on average. Group by a coarser column, such "
            "as the month in place of the date."
        )


def _find_sequence_keys(texts: pd.Series[str]) -> list[Any] | None:
    """Return a sort key for each of `texts` if all are numbers, dates or names with numbers."""
    words = texts.str.replace(r"[-/.,\s]+", " ", regex=True).str.strip()
    if (numbers := pd.to_numeric(texts, errors="coerce")).notna().all():
        # As a number, the month 12.2024 would follow 01.2025.
        months = pd.to_datetime(texts, format="%m.%Y", errors="coerce")
        return (months if months.notna().all() else numbers).tolist()
    for date_format in DATE_FORMATS:
        if (dates := pd.to_datetime(words, format=date_format, errors="coerce")).notna().all():
            return dates.tolist()
    for weekdays in (WEEKDAYS, tuple(day[:3] for day in WEEKDAYS)):
        if words.str.lower().isin(weekdays).all():
            return list(map(weekdays.index, words.str.lower()))
    # This covers 2025-03, 2025Q1 and "week 7".
    parts = [re.split(r"([0-9]{1,18})", text) for text in texts]
    if len({tuple(text_parts[::2]) for text_parts in parts}) == 1:
        return [list(map(int, text_parts[1::2])) for text_parts in parts]
    return None
