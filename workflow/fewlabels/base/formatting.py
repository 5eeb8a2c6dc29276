"""Formatting counts, lists and excerpts for messages."""

from collections.abc import Iterable, Sequence

MAX_LINE_COUNT = 50


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return `count` with the noun in the matching number, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_list(items: Iterable[object]) -> str:
    """Join one or more items as in "a, b and c"."""
    *leading, last = map(str, items)
    return f"{', '.join(leading)} and {last}" if leading else last


def format_truncated_list(items: Iterable[object], max_count: int) -> str:
    """Join the first `max_count` items and count the rest, as in "4, 7, 9 and 12 more"."""
    strings = list(map(str, items))
    text = ", ".join(strings[:max_count])
    return f"{text} and {len(strings) - max_count:,} more" if len(strings) > max_count else text


def truncate_lines(lines: Sequence[str], max_count: int = MAX_LINE_COUNT) -> list[str]:
    """Return the first `max_count` lines, followed by a line that counts any others."""
    if len(lines) <= max_count:
        return list(lines)
    return [*lines[:max_count], f"There are {len(lines) - max_count:,} more like these."]


def format_excerpt(text: str, max_length: int = 40) -> str:
    """Return the start of `text` as one line of at most `max_length` characters."""
    line = " ".join(text[: 5 * max_length].split())
    return line if len(line) <= max_length else f"{line[: max_length - 1]}…"
