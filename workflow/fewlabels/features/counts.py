"""Term counts and TF-IDF weights as scikit-learn computes them, without its slow import."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, repeat
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.errors import UserError
from fewlabels.features.terms import TermExtractor

# For privacy, a term or vector in a saved model must come from at least this many texts.
MIN_TEXT_COUNT = 3


class TokenizedTexts:
    """Texts that Arrow has split at whitespace, so that Python handles each distinct token once."""

    def __init__(self, texts: Sequence[str], dtype: DTypeLike) -> None:
        split = pc.utf8_split_whitespace(pa.array(texts, pa.large_string()))
        tokens = split.flatten().dictionary_encode()
        self._distinct_tokens = tokens.dictionary.to_pylist()
        self._token_counts = csr_array(
            (np.ones(len(tokens), dtype), tokens.indices.to_numpy(), split.offsets.to_numpy()),
            shape=(len(texts), len(self._distinct_tokens)),
        )

    def find_terms(self, extract_terms: TermExtractor) -> tuple[list[str], Indices, Indices]:
        """Return the distinct terms, each occurrence's index among them, and the tokens' offsets.

        The occurrences in distinct token i are those from offset i to offset i + 1.
        """
        term_indices: dict[str, int] = defaultdict(count().__next__)
        occurrences: list[int] = []
        offsets = [0]
        for token in self._distinct_tokens:
            occurrences += map(term_indices.__getitem__, extract_terms(token))
            offsets.append(len(occurrences))
        return list(term_indices), np.array(occurrences, np.int32), np.array(offsets, np.int32)

    def count_terms(self, columns: Indices, offsets: Indices, column_count: int) -> csr_array:
        """Return the texts-by-terms counts, given each occurrence's column, or -1 to ignore it."""
        is_known = (columns >= 0).astype(self._token_counts.dtype)
        shape = len(self._distinct_tokens), column_count
        counts = self._token_counts @ csr_array((is_known, columns.clip(0), offsets), shape=shape)
        counts.sort_indices()
        return counts


@dataclass(frozen=True)
class TermFilter:
    """Keeps the terms that occur in at least `min_text_count` texts or in `class_texts`."""

    min_text_count: int = MIN_TEXT_COUNT
    class_texts: Sequence[str] = ()
    """The names and descriptions of classes, which the user wrote and which are not private."""


@dataclass(frozen=True)
class Vocabulary:
    """The terms of a corpus with their inverse document frequencies."""

    term_lines: str
    """The sorted terms, one on each line. With no terms, one empty line matches nothing."""
    idf: Floats
    sublinear: bool
    unit_length: bool

    @classmethod
    def fit(
        cls,
        texts: TokenizedTexts,
        extract_terms: TermExtractor,
        term_filter: TermFilter,
        *,
        sublinear: bool = True,
        unit_length: bool = True,
    ) -> tuple[Self, csr_array]:
        """Return the vocabulary of `texts` and their TF-IDF matrix."""
        terms, occurrences, offsets = texts.find_terms(extract_terms)
        if not terms:
            raise UserError(
                "The texts hold no words, only numbers, signs or stop words. "
                "Is it the right column?"
            )
        order = sorted(range(len(terms)), key=terms.__getitem__)
        terms = [terms[index] for index in order]
        counts = texts.count_terms(
            np.argsort(order).astype(np.int32)[occurrences], offsets, len(terms)
        )
        frequencies = np.bincount(counts.indices, minlength=len(terms))
        is_kept = frequencies >= term_filter.min_text_count
        if term_filter.class_texts:
            class_terms = set(
                TokenizedTexts(term_filter.class_texts, np.int32).find_terms(extract_terms)[0]
            )
            is_kept |= [term in class_terms for term in terms]
        text_count = counts.shape[0]
        if not is_kept.any():
            counts, frequencies = csr_array((text_count, 1), dtype=counts.dtype), np.array([0])
        elif not is_kept.all():
            counts, frequencies = counts[:, np.flatnonzero(is_kept)], frequencies[is_kept]
        # The IDF must not reveal that a single text has a term of a class.
        frequencies = frequencies.clip(min(term_filter.min_text_count, text_count))
        idf = np.log((text_count + 1) / (frequencies.astype(counts.dtype) + 1)) + 1
        vocabulary = cls("\n".join(compress(terms, is_kept)), idf, sublinear, unit_length)
        return vocabulary, vocabulary._apply_weights(counts)

    def transform(self, texts: TokenizedTexts, extract_terms: TermExtractor) -> csr_array:
        """Return the TF-IDF matrix of `texts`. Terms outside the vocabulary are ignored."""
        terms, occurrences, offsets = texts.find_terms(extract_terms)
        columns = np.fromiter(map(self._term_columns.get, terms, repeat(-1)), np.int32, len(terms))
        return self._apply_weights(texts.count_terms(columns[occurrences], offsets, len(self.idf)))

    @cached_property
    def _term_columns(self) -> dict[str, int]:
        return dict(zip(self.term_lines.split("\n"), range(len(self.idf)), strict=True))

    def _apply_weights(self, counts: csr_array) -> csr_array:
        """Convert `counts` to TF-IDF weights in place, and return it."""
        values = counts.data
        if self.sublinear:
            np.log(values, out=values)
            values += 1
        values *= self.idf[counts.indices]
        if self.unit_length:
            squares = np.square(values).astype(np.float64), counts.indices, counts.indptr
            norms = np.sqrt(csr_array(squares, shape=counts.shape) @ np.ones(len(self.idf)))
            del squares
            values /= norms.repeat(np.diff(counts.indptr))
        return counts
