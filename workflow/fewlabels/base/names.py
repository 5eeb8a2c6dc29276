"""Comparing class names, and converting them to text."""

import re
import unicodedata


def make_label_key(label: str) -> str:
    """Return a key that ignores case, surrounding whitespace and Unicode normal form."""
    # A spreadsheet that decodes UTF-8 as Windows-1252 puts the byte-order mark in the first cell.
    label = label.removeprefix("ï»¿")
    # Canonical caseless matching: the Unicode Standard, section 3.13.
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", label.strip()).casefold())


def format_class_text(name: str, description: str = "") -> str:
    """Return `name` as words ("card arrival" for cardArrival), followed by any `description`."""
    words = re.sub(r"[_\-./:]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
    return f"{words}: {description}" if description else words
