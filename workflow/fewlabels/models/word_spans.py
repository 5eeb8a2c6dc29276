"""Locating the words of a text as they are written, so that they can be shown or deleted."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import regex

type Span = tuple[int, int]

# Scripts without spaces have no words to find, so overlapping windows of graphemes stand in.
_IDEOGRAPH, _SOUTHEAST_ASIAN = r"[\p{Han}\p{Hiragana}]", r"[\p{Line_Break=SA}]"
_WINDOW_LENGTHS = {"ideographs": 2, "southeast_asian": 3}
_KATAKANA = r"[\p{Katakana}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_IDEOGRAPH}--{_SOUTHEAST_ASIAN}--{_KATAKANA}]"
_WORD_PATTERN = regex.compile(
    rf"(?!\p{{M}}){_LETTER}+(?:(?:['\u2019\u200c\u200d]|(?<=\d)[.,](?=\d)){_LETTER}+)*"
    rf"|(?P<ideographs>{_IDEOGRAPH}+)|(?P<southeast_asian>{_SOUTHEAST_ASIAN}+)|{_KATAKANA}+"
    r"|(?=[\p{So}\p{Sc}])\X",
    regex.VERSION1,
)


def find_word_spans(text: str) -> dict[str, list[Span]]:
    """Return the spans of each distinct word, number and symbol, keyed by its lower case."""
    spans: dict[str, list[Span]] = {}
    for match in _WORD_PATTERN.finditer(text):
        if match.lastgroup:
            for start, end in _iterate_windows(match, _WINDOW_LENGTHS[match.lastgroup]):
                spans.setdefault(text[start:end], []).append((start, end))
        else:
            spans.setdefault(match[0].lower(), []).append(match.span())
    return spans


def get_written_words(text: str, spans_by_rank: Sequence[Sequence[Span]]) -> list[str]:
    """Return the distinct substrings at the spans, by rank. Overlapping windows are joined."""
    merged = _merge_spans(span for spans in spans_by_rank for span in spans)
    words: dict[str, str] = {}
    for (first_offset, _), *_ in spans_by_rank:
        word = next(text[start:end] for start, end in merged if start <= first_offset < end)
        words.setdefault(word.lower(), word)
    return list(words.values())


def delete_spans(text: str, spans: Iterable[Span]) -> str:
    """Return `text` with a space in place of each span, so that no new word forms."""
    bounds = pairwise([(0, 0), *_merge_spans(spans), (len(text), len(text))])
    return " ".join(text[end:start] for (_, end), (start, _) in bounds)


def _iterate_windows(run: regex.Match[str], length: int) -> Iterator[Span]:
    offsets = [run.start() + match.start() for match in regex.finditer(r"\X", run[0])]
    offsets.append(run.end())
    return zip(offsets, offsets[min(length, len(offsets) - 1) :], strict=False)


def _merge_spans(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            start = merged.pop()[0]
        merged.append((start, end))
    return merged
