"""Finding documents by their words or by their meaning, and showing the part that matches."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, islice
from typing import NamedTuple

import numpy as np
import regex

from fewlabels.base.arrays import Indices, find_smallest_indices
from fewlabels.base.vectors import Vectors

# Accents, the optional vowels of Hebrew and Arabic, and invisible characters. The marks of other
# scripts, such as Devanagari's vowels and Japanese voicing marks, distinguish words.
_IGNORED = regex.compile(
    r"[\u0300-\u036f\u0640\p{Default_Ignorable_Code_Point}"
    r"[\p{Mn}&&[\p{scx=Hebrew}\p{scx=Arabic}]]]+",
    regex.V1,
)
# These letters have no Unicode decomposition.
_BASE_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}

# Unicode counts #, @ and % as punctuation, but they are part of C#, @name and 50%.
_SEPARATOR = r"[\s\p{P}--[#@%]]"
_WORD = rf"[^{_SEPARATOR}]+"
_QUOTES = '"“”„«»「」『』'
# A phrase in quotes, or words that punctuation joins, as in e-mail, don't and 1,000.
_TERM = regex.compile(
    rf"[{_QUOTES}](?P<phrase>[^{_QUOTES}]*)[{_QUOTES}]"
    rf"|{_WORD}(?:(?:[\p{{Pd}}'\u2019._/:]+|(?<=\d),(?=\d)){_WORD})*",
    regex.V1,
)
# The separator is optional, except between digits: e-mail finds email, but 3.5 does not find 35.
_WORD_GAP = rf"(?:{_SEPARATOR}+|(?<!\d)|(?!\d))"
# A character of a script that puts spaces around its words.
_SPACED = r"[\p{L}\p{M}\p{N}--[\p{Han}\p{scx=Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}]]"
_BOUNDARY = rf"(?!(?<={_SPACED}){_SPACED})"

MAX_FRAGMENT_COUNT = 3
OFFSET_BLOCK_LENGTH = 16


class Term(NamedTuple):
    """A part of a query. A folded text that matches `pattern` contains all of `words`."""

    words: list[str]
    pattern: regex.Pattern[str]


class Segment(NamedTuple):
    text: str
    is_match: bool


def fold_text(text: str) -> str:
    """Return `text` without the distinctions of case, accents and Unicode compatibility forms."""
    if text.isascii():
        return text.lower()
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, base in _BASE_LETTERS.items():
        text = text.replace(letter, base)
    return unicodedata.normalize("NFC", text)


def fold_texts(texts: Sequence[str]) -> list[str]:
    return list(map(fold_text, texts))


def parse_query(query: str) -> list[Term]:
    """Return the distinct terms of `query`. Punctuation is ignored, unless there is nothing else.

    A phrase in quotes matches whole words. Any other word may be part of a longer one.
    """
    query, words_by_pattern = fold_text(query), {}
    for match in _TERM.finditer(query):
        if words := regex.findall(_WORD, match[0], regex.V1):
            first, *others = map(regex.escape, words)
            if match["phrase"]:
                # A pattern that starts with a literal is found several times faster.
                first += f"(?<={_BOUNDARY}{first})"
            pattern = _WORD_GAP.join([first, *others]) + (_BOUNDARY if match["phrase"] else "")
            words_by_pattern[pattern] = words
    if not words_by_pattern:
        symbols = regex.findall(rf"[^\s{_QUOTES}]+", query)
        words_by_pattern = {regex.escape(symbol): [symbol] for symbol in symbols}
    return [
        Term(words, regex.compile(pattern, regex.V1)) for pattern, words in words_by_pattern.items()
    ]


def search_by_words(folded_texts: Sequence[str], query: str, count: int) -> Indices:
    """Return the texts that match every term of `query`, ranked by the share of its words."""
    terms = parse_query(query)
    words = {word for term in terms for word in term.words}
    candidates: Sequence[int] = range(len(folded_texts)) if words else []
    for word in sorted(words, key=len, reverse=True):
        candidates = [i for i in candidates if word in folded_texts[i]]
    texts = [folded_texts[i] for i in candidates]
    matched_lengths = np.zeros(len(texts))
    for word in words:
        matched_lengths += len(word) * np.array([text.count(word) for text in texts])
    order = np.argsort(-matched_lengths / list(map(len, texts)), kind="stable").tolist()
    # The patterns are slower than the substring tests, so they run only until `count` have matched.
    matches = (candidates[i] for i in order if all(t.pattern.search(texts[i]) for t in terms))
    return np.fromiter(islice(matches, count), np.intp)


def search_by_meaning(pool: Vectors, query: Vectors, count: int) -> Indices:
    """Return the documents whose features are most similar to those of `query`."""
    similarity = pool.project(query.compute_weighted_sums(np.ones((1, 1))))[:, 0]
    nearest = find_smallest_indices(-similarity, count)
    return nearest[similarity[nearest] > 0]


def build_excerpt(text: str, query: str, max_length: int) -> list[Segment]:
    """Return about `max_length` characters of `text`, split at the matches of `query`.

    A longer text is cut to fragments around the first match of each term, with "…" for the rest.
    """
    terms, segments, previous_end = parse_query(query), list[Segment](), 0
    for start, end in _select_fragments(text, terms, max_length):
        if start > previous_end:
            segments.append(Segment(" … " if segments else "…", False))
        segments += _split_at_matches(text[start:end], terms)
        previous_end = end
    return [*segments, Segment("…", False)] if previous_end < len(text) else segments


def _select_fragments(text: str, terms: Sequence[Term], max_length: int) -> list[tuple[int, int]]:
    """Return the disjoint ranges of `text` to show, in ascending order."""
    if len(text) <= max_length:
        return [(0, len(text))]
    folded = fold_text(text)
    matches = filter(None, (term.pattern.search(folded) for term in terms))
    offsets = sorted(_unfold_offset(text, m.start()) for m in islice(matches, MAX_FRAGMENT_COUNT))
    if not offsets or offsets[-1] < 0.8 * max_length:
        return [(0, max_length)]
    length, fragments = max_length // len(offsets), list[tuple[int, int]]()
    for offset in offsets:
        start = max(min(offset - length // 3, len(text) - length), 0)
        end = start + length
        if fragments and start <= fragments[-1][1]:
            start = fragments.pop()[0]
        elif start:
            start = text.find(" ", start, min(offset, start + OFFSET_BLOCK_LENGTH)) + 1 or start
        fragments.append((start, end))
    return fragments


def _unfold_offset(text: str, folded_offset: int) -> int:
    """Return the offset in `text` of `folded_offset`, to within OFFSET_BLOCK_LENGTH."""
    if text.isascii():
        return folded_offset
    # A block ends with a whole grapheme, since folding composes the characters of one.
    blocks = regex.finditer(rf"(?s).{{0,{OFFSET_BLOCK_LENGTH}}}\X", text)
    for block in blocks:
        folded_offset -= len(fold_text(block[0]))
        if folded_offset < 0:
            return block.start()
    return len(text)


def _split_at_matches(text: str, terms: Sequence[Term]) -> Iterator[Segment]:
    """Yield all of `text`. A match that covers part of a grapheme is extended to the whole one."""
    graphemes = regex.findall(r"\X", text)
    parts = fold_texts(graphemes)
    folded = "".join(parts)
    is_match = np.zeros(len(folded), bool)
    for term in terms:
        for match in term.pattern.finditer(folded):
            is_match[match.start() : match.end()] = True
    ends = accumulate(map(len, parts))
    flags = (bool(is_match[end - len(p) : end].any()) for p, end in zip(parts, ends, strict=True))
    for flag, group in groupby(zip(graphemes, flags, strict=True), lambda pair: pair[1]):
        yield Segment("".join(grapheme for grapheme, _ in group), flag)
