"""Merge predicted labels into a user's label column, keeping the column's type."""

from collections.abc import Callable, Sequence

import pandas as pd

from fewlabels.base.texts import format_cell_value
from fewlabels.tables.cells import Column, convert_to_python


def merge_labels(old_cells: Column, new_labels: Column) -> Column:
    """Put each new label in its cell, with the type that it has elsewhere in the column."""
    if old_cells.dtype == "str":
        return old_cells.mask(new_labels != "", new_labels)
    values = convert_to_python(old_cells)
    typed_labels = {
        format_cell_value(value[0] if isinstance(value, list) and len(value) == 1 else value): value
        for value in values
    }
    merged = [
        typed_labels.get(label, label) if label else value
        for value, label in zip(values, new_labels, strict=True)
    ]
    cells = pd.Series(merged, dtype=object)
    return cells.astype(old_cells.dtype) if set(new_labels) - {""} <= typed_labels.keys() else cells


def merge_lists(
    old_cells: Column, new_labels: Column, parse_labels: Callable[[str], Sequence[str] | None]
) -> Column:
    """Put each new label set in its cell as a list, of numbers if all its classes were numbers."""
    values = convert_to_python(old_cells)
    items = {format_cell_value(x): x for value in values if isinstance(value, list) for x in value}
    lists = {label: list(parse_labels(label) or ()) for label in set(new_labels) - {""}}
    if all(name in items for names in lists.values() for name in names):
        lists = {label: [items[name] for name in names] for label, names in lists.items()}
    merged = [lists.get(label, value) for value, label in zip(values, new_labels, strict=True)]
    return pd.Series(merged, dtype=object)
