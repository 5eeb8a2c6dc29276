"""Detect class names that are probably missing values, misspellings or several labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator

from fewlabels.base.formatting import format_excerpt
from fewlabels.base.names import make_label_key
from fewlabels.config.interface import format_setting
from fewlabels.config.settings import Config
from fewlabels.tables.label_sets import COMMON_SEPARATORS, DEFAULT_SEPARATOR

MISSING_VALUE = re.compile(r"-(1|9+)(\.0)?|#?n/?a|<na>|nan|null|none|\\n|[?.-]+|tbd|unlabell?ed")


def find_joined_label(
    labels: Collection[str], known_classes: Collection[str]
) -> tuple[str, str] | None:
    """Return one of `labels` that plainly joins several classes, and its separator, or None.

    Each of its parts must be a class: a label by itself, or first in one label and later in
    another, which the levels of a hierarchy never are.
    """
    known_keys = set(map(make_label_key, known_classes))
    for separator in COMMON_SEPARATORS:
        splits = {
            label: list(map(make_label_key, label.split(separator)))
            for label in labels
            if separator in label.strip(separator) and make_label_key(label) not in known_keys
        }
        first_keys = {parts[0] for parts in splits.values()}
        later_keys = {key for parts in splits.values() for key in parts[1:]}
        keys = {"", *known_keys, *map(make_label_key, labels), *(first_keys & later_keys)}
        joined = [label for label, parts in splits.items() if keys.issuperset(parts)]
        # Commas are common in names, so one such label is no proof.
        if len(joined) > (1 if separator == "," else 0):
            return joined[0], separator
    return None


def format_split_settings(config: Config, separator: str) -> str:
    """Return the settings that `config` lacks to split cells at `separator`."""
    settings = []
    if not (config.multi_label or config.topics):
        settings.append(format_setting("multi_label", True))
    if not settings or separator != DEFAULT_SEPARATOR:
        settings.append(format_setting("label_separator", separator))
    return " and ".join(settings)


def describe_suspect_labels(class_sizes: dict[str, int], config: Config) -> Iterator[str]:
    """Yield notes on labels that may be missing values, several labels or misspellings."""
    keys = set(map(make_label_key, class_sizes))
    for label, size in class_sizes.items():
        if MISSING_VALUE.fullmatch(label.lower()):
            yield (
                f'"{label}" is read as a class, of {size:,}. If it means not labelled, add '
                f"{format_setting('missing_labels', label)}."
            )
    for separator in ";|,#/+&\n":
        # A semicolon or bar is seldom part of a name, so one part that is a class is enough.
        quantifier = any if separator in ";|" else all
        joined = [
            label
            for label in class_sizes
            if separator in label.strip(separator)
            and quantifier(make_label_key(part) in keys for part in label.split(separator))
        ]
        if joined:
            yield (
                f"{sum(class_sizes[label] for label in joined):,} cells seem to join two labels or "
                f'more, such as "{format_excerpt(joined[0])}"; each is read as one class. To split '
                f"them, add {format_split_settings(config, separator)}."
            )
    lookalikes: defaultdict[str, list[str]] = defaultdict(list)
    for label in sorted(class_sizes):
        plain = re.sub(r"(?<=\d)\.0$", "", unicodedata.normalize("NFKC", label)).rstrip(".,;")
        lookalikes[make_label_key(" ".join(plain.split()))].append(f'"{label}"')
    for group in lookalikes.values():
        if len(group) > 1:
            yield f"The labels {' and '.join(group)} look alike but are kept apart."
