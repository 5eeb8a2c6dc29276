"""Convert between one cell and the set of classes that it names, for `multi_label`."""

import ast
import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_excerpt
from fewlabels.base.names import make_label_key
from fewlabels.base.texts import format_cell_value
from fewlabels.config.interface import format_setting
from fewlabels.config.settings import Config
from fewlabels.tables.fasttext import LABEL_PREFIX
from fewlabels.tables.structure import parse_structure

DEFAULT_SEPARATOR, EMPTY_LIST = ";", "[]"
COMMON_SEPARATORS = ";|,\n"
# Spark prints a list as [a, b], and PostgreSQL as {a,b}.
UNQUOTED_LIST = re.compile(r"\[[^][{}'\"]*\]|\{[^][{}'\":]*\}")


class ContradictoryLabelsError(UserError):
    """A cell holds both `none_label` and a class."""


def parse_label_set(
    cell: str, config: Config, known_classes: Collection[str] = ()
) -> tuple[str, ...] | None:
    """Return the classes in `cell`: () if no class applies, and None if it is not labelled.

    A name that matches one of `known_classes` is never split.
    """
    return LabelSetParser(config, known_classes).parse(cell)


def format_label_set(
    labels: Sequence[str], config: Config, known_classes: Collection[str] = ()
) -> str:
    """Return the cell that `parse_label_set` reads as `labels`, given the same other arguments.

    That is the joined names or `none_label`, or a JSON list where those would be misread.
    """
    parser = LabelSetParser(config, known_classes)
    cell = parser.separator.join(labels) or config.none_label
    with suppress(ContradictoryLabelsError):
        if parser.parse(cell) == tuple(labels):
            return cell
    return json.dumps(list(labels), ensure_ascii=False)


class LabelSetParser:
    """`parse_label_set` for many cells."""

    def __init__(self, config: Config, known_classes: Collection[str] = ()) -> None:
        self.separator = config.label_separator or DEFAULT_SEPARATOR
        self._class_keys = _make_class_keys(tuple(known_classes))
        self._missing_keys = {"", *map(make_label_key, config.missing_labels)}
        self._none_key = make_label_key(config.none_label)

    def parse(self, cell: str) -> tuple[str, ...] | None:
        if make_label_key(cell) in self._missing_keys:
            return None
        items = self.split_cell(cell)
        names = {
            key: item.strip()
            for item in items
            if (key := make_label_key(item)) not in self._missing_keys
        }
        if items and not names:
            return None
        if self._none_key not in names or self._none_key in self._class_keys:
            return tuple(names.values())
        if len(names) > 1:
            raise ContradictoryLabelsError(
                f'"{format_excerpt(cell)}" names a class beside "{names[self._none_key]}", which '
                "means that no class applies. Remove one of them, or choose another word with "
                f"{format_setting('none_label')}."
            )
        return ()

    def split_cell(self, cell: str) -> list[str]:
        """Return the items of a list, or the parts of a joined cell, as they are spelled."""
        if self._is_class(cell := cell.strip()):
            return [cell]
        if (items := _parse_list(cell)) is not None:
            return list(map(format_cell_value, items))
        if cell.startswith(LABEL_PREFIX):
            return [name.strip(f" ,{self.separator}") for name in cell.split(LABEL_PREFIX)]
        return [name for part in self._split_joined(cell) for name in self._split_classes(part)]

    def _is_class(self, name: str) -> bool:
        return make_label_key(name) in self._class_keys

    def _split_joined(self, cell: str) -> list[str]:
        """Split `cell` at the separator, except inside the name of a known class."""
        parts, names = cell.split(self.separator), []
        max_length = 1 + _count_max_separators(self._class_keys, self.separator)
        start = 0
        while start < len(parts):
            ends = range(min(len(parts), start + max_length), start + 1, -1)
            end = next(
                (i for i in ends if self._is_class(self.separator.join(parts[start:i]))), start + 1
            )
            names.append(self.separator.join(parts[start:end]))
            start = end
        return names

    def _split_classes(self, name: str) -> list[str]:
        """Split `name` at any common separator, if that leaves nothing but known classes."""
        parts = list(filter(str.strip, re.split(f"[{COMMON_SEPARATORS}]", name)))
        is_joined = parts and not self._is_class(name) and all(map(self._is_class, parts))
        return parts if is_joined else [name]


@lru_cache(8)
def _make_class_keys(classes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(make_label_key, classes))


@lru_cache(8)
def _count_max_separators(keys: frozenset[str], separator: str) -> int:
    return max((key.count(separator.casefold()) for key in keys), default=0)


def _parse_list(cell: str) -> Sequence[Any] | None:
    """Return the items of a list, tuple or set, or None if `cell` is none of those."""
    if isinstance(items := parse_structure(cell), list):
        return items
    if cell in ("()", "{}", "set()"):
        return []
    # A Python tuple or set, or an R vector.
    if match := re.fullmatch(r"(?:c?\(|\{)(\s*['\"].*)[)}]", cell, re.DOTALL):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return list(ast.literal_eval(f"[{match[1]}]"))
    return cell[1:-1].split(",") if UNQUOTED_LIST.fullmatch(cell) else None
