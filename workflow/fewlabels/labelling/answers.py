"""Converting the labels and guesses that are given in Python."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import pandas as pd

from fewlabels.base.errors import UserError
from fewlabels.base.texts import coerce_text, format_cell_value
from fewlabels.config.settings import Config
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.documents import RowGuesses
from fewlabels.tables import parse_confidences, parse_guesses, parse_label_set


def parse_answer(value: Any, config: Config, known_classes: Collection[str]) -> LabelSet | None:
    """Return the classes that `value` names, or None if it is missing or an empty string.

    With `config.multi_label`, a string is read as a table's cell is.
    """
    value = value.as_py() if hasattr(value, "as_py") else value
    is_list = isinstance(value, Collection) and not isinstance(value, str | bytes | Enum | Mapping)
    if not config.multi_label:
        if is_list:
            raise UserError(
                f"Expected one label, not {value!r:.80}. For several, pass `multi_label=True`."
            )
        return (label,) if (label := coerce_text(value)) else None
    if not is_list:
        return parse_label_set(coerce_text(value), config, known_classes)
    names = [name for name in map(coerce_text, value) if name]
    return parse_label_set(format_cell_value(names), config, known_classes) if names else ()


def parse_row_guesses(
    guesses: Iterable[Any],
    confidences: Iterable[Any] | None,
    row_count: int,
    config: Config,
    known_classes: Collection[str],
) -> RowGuesses:
    """Read the values as a table's cells are read. Each sequence must have `row_count` of them."""

    def convert_values(name: str, values: Iterable[Any]) -> list[str]:
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise UserError(f"`{name}` must be a sequence with a value for each text.")
        if len(cells := list(map(coerce_text, values))) != row_count:
            raise UserError(f"There are {row_count:,} texts but {len(cells):,} `{name}`.")
        return cells

    if config.multi_label:
        raise UserError("`guesses` takes one class a text, so it cannot go with `multi_label`.")
    values, _ = parse_guesses(convert_values("guesses", guesses), config, known_classes)
    if confidences is None:
        return RowGuesses(values, None)
    cells = convert_values("guess_confidences", confidences)
    return RowGuesses(values, parse_confidences(cells, config, "guess_confidences[{}]".format))


def read_indicator_frame(frame: pd.DataFrame, columns: Sequence[str]) -> Iterable[list[str] | None]:
    """Return each row's `columns` that hold 1, or None if all of them are missing."""
    cells = frame[list(columns)]
    if invalid := [c for c in columns if not cells[c].dropna().isin([0, 1, False, True]).all()]:
        raise UserError(f'The column "{invalid[0]}" must hold only 0, 1 or missing values.')
    is_present, is_missing = cells.eq(1).fillna(False).to_numpy(bool), cells.isna().all(axis=1)
    return (
        None if is_unlabelled else cells.columns[row].tolist()
        for row, is_unlabelled in zip(is_present, is_missing, strict=True)
    )
