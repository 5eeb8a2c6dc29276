"""Comparing a cell with its original value after a spreadsheet has altered it."""

import difflib
import re
from decimal import Decimal, InvalidOperation

from fewlabels.base.names import make_label_key

TRUNCATION_MARK = "[cut]"
ENCODING_ADVICE = 'Save it again as "CSV UTF-8" or xlsx.'


def extract_letters(text: str) -> str:
    """Return the letters and digits of `text` in lower case, which a spreadsheet preserves."""
    return re.sub(r"_x[0-9A-F]{4}_|[\W_]", "", text).casefold()


def normalize_cell(cell: str) -> str | Decimal:
    """Return a key that is equal for cells that a spreadsheet confuses, such as 001, 1 and 1.0."""
    try:
        number = Decimal(cell)
    except InvalidOperation:
        return make_label_key(cell)
    return number if number.is_finite() else make_label_key(cell)


def is_garbled(cell: str, original: str) -> bool:
    """Return whether `cell` is `original` saved or opened in a narrow code page."""
    if original.isascii():
        return False
    if "?" in cell or "\ufffd" in cell:
        return _extract_ascii_letters(cell) == _extract_ascii_letters(original)
    return extract_letters(cell) == extract_letters(original.encode().decode("cp1252", "ignore"))


def is_same_text(cell: str, original: str) -> bool:
    """Return whether `cell` differs from `original` only by what a spreadsheet does to a text."""
    expected, letters = map(extract_letters, (original, cell.removesuffix(TRUNCATION_MARK)))
    return (
        (expected.startswith(letters) if cell.endswith(TRUNCATION_MARK) else expected == letters)
        or normalize_cell(cell) == normalize_cell(original)
        or is_garbled(cell, original)
    )


def is_edited_text(cell: str, original: str) -> bool:
    """Return whether `cell` is `original` with something added, or with a few letters changed."""
    expected, letters = extract_letters(original), extract_letters(cell)
    matcher = difflib.SequenceMatcher(None, expected[:1000], letters[:1000], autojunk=False)
    return bool(expected) and (expected in letters or matcher.ratio() >= 0.9)


def _extract_ascii_letters(text: str) -> str:
    return extract_letters(text.encode("ascii", "ignore").decode())
