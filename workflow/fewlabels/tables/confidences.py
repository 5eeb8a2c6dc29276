"""Parse the confidences of guesses, on any common scale, into numbers from 0 to 1."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Floats
from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_excerpt
from fewlabels.base.names import make_label_key
from fewlabels.config.interface import format_setting
from fewlabels.config.settings import Config

WORD_VALUES = {"very low": 0.1, "low": 0.3, "medium": 0.5, "moderate": 0.5, "high": 0.7}
WORD_VALUES |= {"very high": 0.9}
NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|-inf)\s*(%|/\s*[1-9]\d*)?")
NO_VALUE = re.compile(r"#?n/?a|<na>|nan|null|none|unknown|[?-]*")
# Rounding can make the log-probability of a certain answer slightly positive.
TOLERANCE = 1e-4
MAX_RATING, MAX_PERCENTAGE = 10, 100


def parse_confidences(
    cells: Sequence[str], config: Config, format_location: Callable[[int], str]
) -> Floats:
    """Return the confidence in each of `cells` from 0 to 1, or NaN where there is none.

    `format_location(index)` names a cell in an error message.
    """
    codes, unique_cells = pd.Series(cells, dtype="str").factorize()
    missing_keys = set(map(make_label_key, config.missing_labels))
    values, has_scale = np.full(len(unique_cells), np.nan), np.zeros(len(unique_cells), bool)
    is_invalid = np.zeros(len(unique_cells), bool)
    for index, cell in enumerate(unique_cells):
        key = make_label_key(cell).strip("\"'*").rstrip(".").replace("\u2212", "-")
        if make_label_key(cell) in missing_keys or NO_VALUE.fullmatch(key):
            continue
        if (word := key.replace("_", " ").removesuffix(" confidence")) in WORD_VALUES:
            values[index], has_scale[index] = WORD_VALUES[word], True
        elif match := NUMBER.fullmatch(key):
            scale = MAX_PERCENTAGE if match[2] == "%" else float((match[2] or "/1")[1:])
            values[index] = float(match[1].replace(",", ".")) / scale
            has_scale[index] = bool(match[2])
        else:
            is_invalid[index] = True
    is_plain = ~has_scale & ~np.isnan(values)
    values[is_plain] = _rescale_numbers(values[is_plain])
    if (rows := np.flatnonzero((is_invalid | (values < 0) | (values > 1 + TOLERANCE))[codes])).size:
        cell = format_excerpt(cells[rows[0]])
        raise UserError(
            f'{format_location(int(rows[0]))}: "{cell}" is not a confidence. Give probabilities, '
            "percentages, ratings up to 10, log-probabilities, or the words low, medium and high. "
            f"If it means that there is none, add {format_setting('missing_labels', cell)}."
        )
    return np.asarray(np.minimum(values, 1)[codes])


def _rescale_numbers(numbers: Floats) -> Floats:
    """Return `numbers` on the scale from 0 to 1. One that fits no scale stays outside it."""
    if (numbers <= TOLERANCE).all() and (numbers < 0).any():
        return np.exp(numbers)
    is_large = numbers > 1 + TOLERANCE
    if not is_large.any():
        return numbers
    if numbers.max() <= MAX_RATING:
        return np.asarray(numbers / np.ceil(numbers.max()))
    if numbers[is_large].min() > MAX_RATING and ((numbers > 0) & (numbers < 1)).any():
        # A language model answers 0.85 in one row and 85 in the next.
        return np.where(is_large, numbers / MAX_PERCENTAGE, numbers)
    return numbers / MAX_PERCENTAGE
