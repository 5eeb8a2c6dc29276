"""Parse the cells of a label column into class names, each with one spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_count, format_excerpt, truncate_lines
from fewlabels.base.names import make_label_key
from fewlabels.base.texts import format_cell_value
from fewlabels.config.interface import format_setting
from fewlabels.config.settings import Config
from fewlabels.tables.cells import ESCAPED_FORMULA
from fewlabels.tables.fasttext import LABEL_PREFIX
from fewlabels.tables.label_sets import EMPTY_LIST, ContradictoryLabelsError, LabelSetParser
from fewlabels.tables.structure import build_structure_error, parse_structure
from fewlabels.tables.suspects import (
    describe_suspect_labels,
    find_joined_label,
    format_split_settings,
)
from fewlabels.tables.table import Table

SOURCE_COLUMN, MODEL_LABEL_COLUMN, MODEL_SOURCE = "label_source", "model_label", "model"
MAX_NOTES = 10


class SeveralLabelsError(UserError):
    """A cell joins several labels, and the settings do not split it."""


class LabelCells(NamedTuple):
    """The parsed cells of a column of labels, one entry for each row."""

    labels: list[tuple[str, ...]]
    is_labelled: list[bool]
    """True with no labels means that no class applies."""
    notes: list[str]


def read_labels(
    table: Table,
    column: str,
    config: Config,
    known_classes: Collection[str],
    include_model_labels: bool,
) -> LabelCells:
    """Return the labels of each row, and notes on what was ignored, merged or may be misread."""
    source_column = None if include_model_labels else table.find_added_column(SOURCE_COLUMN)
    column_cells = _get_label_cells(table, column, config)
    is_ignored = _find_model_labels(table, column, source_column, config, known_classes)
    codes, unique_cells = column_cells.mask(is_ignored, "").factorize()
    # The reader drops an apostrophe before a formula, also where it is part of a class name.
    known_keys = set(map(make_label_key, known_classes))
    escaped = {make_label_key(re.sub(ESCAPED_FORMULA, r"\1", name)): name for name in known_classes}
    escaped = {key: name for key, name in escaped.items() if key not in known_keys}
    known = known_keys | escaped.keys()
    cells = list(map(str, unique_cells))
    if config.multi_label:
        parsed = _parse_label_sets(table, column, cells, config, known)
    else:
        parsed = _parse_labels(table, column, cells, config, known)
    cell_labels = [labels or () for labels in parsed]
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for labels, count in zip(cell_labels, np.bincount(codes).tolist(), strict=True):
        for label in labels:
            spellings[make_label_key(label)][label] += count
    names = {key: escaped.get(key) or choose_spelling(counts) for key, counts in spellings.items()}
    merged = [
        tuple(dict.fromkeys(names[make_label_key(label)] for label in labels))
        for labels in cell_labels
    ]

    notes = [
        f'Read as the one label "{names[key]}": '
        + ", ".join(f'"{spelling}" ({count:,})' for spelling, count in sorted(counts.items()))
        + "."
        for key, counts in sorted(spellings.items())
        if len(counts) > 1
    ]
    notes = truncate_lines(notes, MAX_NOTES)
    if is_ignored.any():
        notes.append(
            f"{table.path}: {is_ignored.sum():,} labels are ignored, as their {source_column} is "
            f'"{MODEL_SOURCE}". Change that to "person" where you have checked one.'
        )
    class_sizes = {names[key]: counts.total() for key, counts in sorted(spellings.items())}
    if not config.label_separator and (joined := find_joined_label(class_sizes, known)):
        row = int(np.argmax(codes == next(i for i, x in enumerate(merged) if joined[0] in x)))
        raise SeveralLabelsError(
            f'{table.path}, {table.format_location(row)}: "{format_excerpt(joined[0])}" joins '
            f"several labels. To give a document several, add "
            f"{format_split_settings(config, joined[1])}. If it is one class, list it with "
            f"{format_setting('classes')}."
        )
    notes += list(describe_suspect_labels(class_sizes, config))[:MAX_NOTES]
    is_labelled = np.array([labels is not None for labels in parsed])[codes]
    empty_count = int((is_labelled & (column_cells == EMPTY_LIST)).sum())
    if config.multi_label and empty_count:
        # Annotation tools export an empty list for a document that nobody has seen.
        if column_cells.isin(["", EMPTY_LIST]).all():
            is_labelled[:] = False
            notes.append(f'Every list in "{column}" is empty, so no row is read as labelled.')
        else:
            notes.append(
                f"No class applies to {format_count(empty_count, 'row')} with an empty list. If "
                f"that means not labelled, add {format_setting('missing_labels', EMPTY_LIST)}."
            )
    return LabelCells([merged[code] for code in codes.tolist()], is_labelled.tolist(), notes)


def _get_label_cells(table: Table, column: str, config: Config) -> pd.Series[str]:
    """Return the cells of `column`. With `multi_label`, an empty list is not an empty cell."""
    cells = table.frame[column]
    return cells.mask(table.find_empty_lists(column), EMPTY_LIST) if config.multi_label else cells


def _parse_labels(
    table: Table, column: str, cells: list[str], config: Config, known_keys: set[str]
) -> list[tuple[str, ...] | None]:
    """Return the labels in each of `cells`, or None if it has none."""
    missing_keys = {"", *map(make_label_key, config.missing_labels)}
    structures = _parse_structures(cells, known_keys, missing_keys)
    _check_structures(table, column, structures)
    return [
        tuple(
            label
            for item in structures.get(cell, [cell])
            for label in _split_label(format_cell_value(item), config.label_separator, known_keys)
            if make_label_key(label) not in missing_keys
        )
        or None
        for cell in cells
    ]


def _parse_label_sets(
    table: Table, column: str, cells: list[str], config: Config, known_keys: set[str]
) -> list[tuple[str, ...] | None]:
    """Return what `parse_label_set` gives for each of `cells`, in the cell's own spelling."""
    structures = {cell: parse_structure(cell) for cell in cells}
    _check_structures(
        table,
        column,
        {
            c: value
            for c, value in structures.items()
            if value and make_label_key(c) not in known_keys
        },
    )
    parser, label_sets = LabelSetParser(config, known_keys), []
    for cell in cells:
        try:
            label_sets.append(parser.parse(cell))
        except ContradictoryLabelsError as error:
            location = table.format_location(table.frame[column].tolist().index(cell))
            raise ContradictoryLabelsError(f"{table.path}, {location}: {error}") from error
    return label_sets


def _find_model_labels(
    table: Table,
    column: str,
    source_column: str | None,
    config: Config,
    known_classes: Collection[str],
) -> pd.Series[bool]:
    """Return a mask of the rows that the model has labelled, and nobody has corrected since."""
    is_model = table.get_cells(source_column).str.lower() == MODEL_SOURCE
    if is_model.any() and (original_column := table.find_added_column(MODEL_LABEL_COLUMN)):
        cells, originals = (
            _get_label_cells(table, name, config).str.strip() for name in (column, original_column)
        )
        differs = is_model & (cells != originals) & (originals != "")
        pairs = list(zip(cells[differs], originals[differs], strict=True))
        parser = LabelSetParser(config, known_classes)
        is_same = {
            pair: _is_same_label(*pair) or (config.multi_label and _is_same_set(parser, *pair))
            for pair in set(pairs)
        }
        is_model[differs] = np.array([is_same[pair] for pair in pairs], bool)
    return is_model


def _is_same_set(parser: LabelSetParser, *cells: str) -> bool:
    """Return whether `cells` name the same classes, in any order and notation."""
    with suppress(ContradictoryLabelsError):
        return len({frozenset(map(make_label_key, parser.parse(c) or ())) for c in cells}) == 1
    return False


def _is_same_label(cell: str, label: str) -> bool:
    """The label column keeps its type, so `cell` may hold the label as a number or in a list."""
    if isinstance(items := parse_structure(cell), list) and len(items) == 1:
        cell = format_cell_value(items[0])
    with suppress(InvalidOperation):
        if Decimal(cell) == Decimal(label):
            return True
    return make_label_key(cell) == make_label_key(label)


def _parse_structures(
    cells: list[str], known_keys: Collection[str], missing_keys: set[str]
) -> dict[str, Any]:
    """Return the list or object in each cell that holds one. A known class is never parsed.

    A list of numbers could also be a name, such as the interval [0, 10]. It is a name if the column
    holds other names, unless all its numbers are known classes.
    """
    structures = {
        cell: structure
        for cell in cells
        if make_label_key(cell) not in known_keys
        and (structure := parse_structure(cell)) is not None
    }
    names = (
        cell
        for cell in cells
        if cell not in structures and make_label_key(cell) not in missing_keys
    )
    if all(re.fullmatch(r"-?[\d.]+", name.strip()) for name in names):
        return structures
    return {
        cell: structure
        for cell, structure in structures.items()
        if not _is_number_list(structure)
        or all(format_cell_value(item) in known_keys for item in structure)
    }


def _is_number_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float) for item in value)


def _check_structures(table: Table, column: str, structures: dict[str, Any]) -> None:
    """Refuse binary data, objects, nested lists and indicator vectors as labels."""
    setting = format_setting("label_column")
    row, description = table.structured_cells.get(column, (0, ""))
    if description == "binary data":
        raise build_structure_error(table, column, row, description, "class names", setting)
    for cell, value in structures.items():
        items = value if isinstance(value, list) else [value]
        if nested := [item for item in items if item and isinstance(item, dict | list | tuple)]:
            row = table.frame[column].tolist().index(cell)
            description = "objects" if isinstance(nested[0], dict) else "nested lists"
            raise build_structure_error(table, column, row, description, "class names", setting)
    vectors = {cell: value for cell, value in structures.items() if value}
    lengths = set(map(len, vectors.values()))
    is_vector = (_is_number_list(v) and 0 <= min(v) <= max(v) <= 1 for v in vectors.values())
    # One distinct [0, 1] is more likely a list of two class numbers.
    min_length = 2 if len(vectors) > 1 else 3
    if len(lengths) == 1 and min(lengths) >= min_length and all(is_vector):
        raise UserError(
            f'{table.path}: the column "{column}" holds indicator vectors (one-hot) or '
            f"probabilities, such as {format_excerpt(next(iter(vectors)))}, which do not name the "
            f"classes. Export the class names as a column, and name it with {setting}."
        )


def _split_label(label: str, separator: str | None, known_keys: Collection[str]) -> list[str]:
    """Split `label` at `separator` and at fastText's prefixes, unless it is a known class."""
    if make_label_key(label) in known_keys:
        return [label]
    parts = [part.strip() for part in label.split(separator)] if separator else [label]
    if label.lstrip().startswith(LABEL_PREFIX):
        return [name.strip() for part in parts for name in part.split(LABEL_PREFIX)]
    return parts


def choose_spelling(spellings: Counter[str]) -> str:
    """Return the most frequent spelling without surrounding spaces, or the first in a tie."""
    counts: Counter[str] = Counter()
    for spelling, count in spellings.items():
        counts[spelling.strip()] += count
    return min(counts, key=lambda spelling: (-counts[spelling], spelling))
