"""Find and read indicator columns: one column for each class, whose cells say yes or no."""

import json
import re
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from fewlabels.base.arrays import Indices
from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_count, format_excerpt, format_truncated_list
from fewlabels.base.names import make_label_key
from fewlabels.config.interface import format_setting
from fewlabels.config.settings import Config
from fewlabels.tables.cells import Column
from fewlabels.tables.labels import SOURCE_COLUMN, LabelCells
from fewlabels.tables.structure import parse_structure
from fewlabels.tables.table import Table, normalize_name

YES, NO, EMPTY, INVALID = 1, 0, -1, -2
# Each notation's words for yes and for no. Excel translates its booleans when it saves a CSV file.
NOTATIONS = (
    (("1", "1.0", "1,0", "1.00", "1,00"), ("0", "0.0", "0,0", "0.00", "0,00")),
    (("true", "t", "wahr", "vrai", "verdadero"), ("false", "f", "falsch", "faux", "falso")),
    (("yes", "y", "ja", "oui", "sí"), ("no", "n", "nein", "non")),
    (("x", "✓", "✔", "checked"), ("-", "unchecked")),
)
VALUES = {
    word: value
    for notation in NOTATIONS
    for words, value in zip(notation, (YES, NO), strict=True)
    for word in words
}
EMPTY_KEYS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null"}
MIN_VALID_RATIO = 2
CLASS_PREFIX = re.compile(r"(?i)(labels?|class|topics?|tags?|category|intent)[_.:= -]+(?=.)")
FLAG_PREFIX = re.compile(r"(?i:is|has|was)([_ .-]|[A-Z])")
SAMPLE_ROWS, MAX_NAMES_SHOWN = 1000, 10


def is_column_selector(name: str) -> bool:
    """Return whether `name` has the syntax of a list, a range or a pattern of columns."""
    return bool(re.search(r"[,;:*]|^\[", name))


def select_indicator_columns(table: Table, selector: str, unused: list[str]) -> dict[str, str]:
    """Return the class of each column that `selector` names: "a,b,c", "a:c" or "topic_*".

    A pattern matches only `unused` columns, and the class is what its asterisk stands for.
    """
    if isinstance(names := parse_structure(selector), list):
        return {name: name for name in map(table.resolve_column, map(str, names))}
    columns, classes = list(table.frame.columns), dict[str, str]()
    keys = set(map(normalize_name, columns))
    for part in filter(str.strip, selector.split(";" if ";" in selector else ",")):
        if normalize_name(part) in keys or not re.search("[:*]", part):
            selected = {(name := table.resolve_column(part)): name}
        elif "*" in part:
            prefix, _, suffix = map(re.escape, part.strip().partition("*"))
            selected = {
                name: match[1].strip()
                for name in unused
                if (match := re.fullmatch(f"{prefix}(.+){suffix}", name, re.IGNORECASE))
                and not name.startswith(SOURCE_COLUMN)
            }
            if not selected:
                raise UserError(f'{table.path} has no column that matches "{part}".')
        else:
            first, last = sorted(columns.index(table.resolve_column(n)) for n in part.split(":", 1))
            selected = {name: name for name in columns[first : last + 1]}
        classes |= selected
    return classes


def find_indicator_candidates(table: Table, names: Sequence[str], config: Config) -> list[str]:
    """Return those of `names` whose filled cells mostly say yes or no.

    A few other values do not disqualify a column, or a typing error would silently drop a class.
    """
    candidates = []
    # A column of zeros is a class even if `missing_labels` has "0".
    other_words = [word for word in config.missing_labels if make_label_key(word) not in VALUES]
    for name in names:
        sample = table.frame[name].head(SAMPLE_ROWS)
        # The column of a rare class may have no mark in the sample.
        cells = sample if (sample != "").any() else table.frame[name]
        values = _parse_values(cells, other_words)
        if (values >= NO).sum() > MIN_VALID_RATIO * (values == INVALID).sum():
            candidates.append(name)
    return candidates


def guess_column_selector(
    table: Table, candidates: list[str], known_classes: Collection[str]
) -> str | None:
    """Return a selector of the `candidates` that are classes, or None if that is ambiguous."""
    columns, known_keys = list(table.frame.columns), set(map(make_label_key, known_classes))
    if not candidates or not table.has_header:
        return None
    prefixes = {match[0] for name in candidates if (match := CLASS_PREFIX.match(name))}
    if len(prefixes) == 1:
        (prefix,) = prefixes
        if sum(name.startswith(prefix) for name in candidates) > 1:
            return f"{prefix}*"
    if known_keys:
        if known_keys.isdisjoint(map(make_label_key, candidates)):
            return None
        return format_column_selector([n for n in columns if make_label_key(n) in known_keys])
    adjacent = columns[columns.index(candidates[0]) : columns.index(candidates[-1]) + 1]
    keys = {key for name in adjacent for key in _get_cell_keys(table, name)} - EMPTY_KEYS
    is_uniform = any(keys <= {*yes, *no} for yes, no in NOTATIONS)
    if len(candidates) > 1 and is_uniform and not any(map(FLAG_PREFIX.match, candidates)):
        return format_column_selector(adjacent)
    return None


def format_column_selector(names: Sequence[str]) -> str:
    """Return the value of `label_column` that selects the indicator columns `names`."""
    if len(names) > 1 and not any(map(is_column_selector, names)):
        return ",".join(names)
    return json.dumps(list(names), ensure_ascii=False)


def _get_cell_keys(table: Table, column: str) -> set[str]:
    return set(map(make_label_key, table.frame[column].unique()))


def read_indicator_columns(table: Table, classes: dict[str, str], config: Config) -> LabelCells:
    """Return each row's labels. `classes` has the class of each column."""
    values = np.column_stack([_read_values(table, column, config) for column in classes])
    names, none_key = list(classes.values()), make_label_key(config.none_label)
    is_class = np.array([make_label_key(name) != none_key for name in names])
    is_yes, is_filled = values == YES, values != EMPTY
    has_class, is_labelled = is_yes[:, is_class].any(axis=1), is_filled.any(axis=1)
    if (rows := np.flatnonzero(has_class & is_yes[:, ~is_class].any(axis=1))).size:
        raise UserError(
            f'{table.path}, {table.format_location(rows[0])} marks both a class and "'
            f'{config.none_label}", which means that no class applies. Clear one of them, or '
            f"choose another word with {format_setting('none_label')}."
        )
    shown = format_truncated_list([f'"{name}"' for name in classes], MAX_NAMES_SHOWN)
    notes = [
        f"Each of these columns is read as a class: {shown}. To choose others, list them in "
        f"{format_setting('label_column')}."
    ]
    if not is_yes.any():
        is_labelled[:] = False
        notes.append("No row has a class, so all rows are read as not labelled.")
    elif not is_class.all():
        is_labelled = is_yes.any(axis=1)
    elif none_count := int((is_labelled & ~has_class).sum()):
        column = next(compress(classes, values[np.argmax(is_labelled & ~has_class)] == NO))
        word = table.get_cells(column)[np.argmax(is_labelled & ~has_class)]
        notes.append(
            f'No class applies to {format_count(none_count, "row")} with only "{word}". If that '
            f"means not labelled, add {format_setting('missing_labels', word)}."
        )
    elif not is_labelled.all() and not (values == NO).any():
        notes.append(
            "A row without a mark is read as not labelled. To say that no class applies, mark it "
            f'in a column "{config.none_label}".'
        )
    if (rows := np.flatnonzero((values == NO).any(axis=1) & ~is_filled.all(axis=1))).size:
        notes.append(
            f"An empty cell in a labelled row is read as no, in {format_count(len(rows), 'row')} "
            f"such as {table.format_location(rows[0])}."
        )
    labels = [tuple(compress(names, row)) for row in (is_yes & is_class).tolist()]
    return LabelCells(labels, is_labelled.tolist(), notes)


def _parse_values(cells: Column, missing_labels: Sequence[str]) -> Indices:
    """Return YES, NO, EMPTY or INVALID for each of `cells`."""
    empty_keys = [*EMPTY_KEYS, *map(make_label_key, missing_labels)]
    meanings, (codes, unique_cells) = VALUES | dict.fromkeys(empty_keys, EMPTY), cells.factorize()
    values = [meanings.get(make_label_key(cell), INVALID) for cell in unique_cells]
    return np.array(values, np.int8).take(codes)


def _read_values(table: Table, column: str, config: Config) -> Indices:
    """Return YES, NO or EMPTY for each cell of `column`."""
    values = _parse_values(table.frame[column], config.missing_labels)
    if (rows := np.flatnonzero(values == INVALID)).size:
        cell = format_excerpt(table.frame[column][rows[0]])
        raise UserError(
            f'{table.path}, {table.format_location(rows[0])}: the column "{column}" holds '
            f'"{cell}", but a column for a class holds 1 or 0, true or false, yes or no, or x. If '
            f"that means not labelled, add {format_setting('missing_labels', cell)}. If the column "
            f"is not a class, list those that are in {format_setting('label_column')}."
        )
    return values
