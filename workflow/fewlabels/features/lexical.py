"""The sparse source of `lsa` and `combined`: words and character 4-grams, with equal weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features.counts import TermFilter, TokenizedTexts, Vocabulary
from fewlabels.features.terms import create_lexical_extractor, extract_four_grams


@dataclass(frozen=True)
class Lexical:
    stemmer: str
    words: Vocabulary
    four_grams: Vocabulary

    def transform(self, texts: Sequence[str]) -> Vectors:
        tokenized = TokenizedTexts(texts, np.float32)
        return _concatenate_blocks(
            self.words.transform(tokenized, create_lexical_extractor(self.stemmer)),
            self.four_grams.transform(tokenized, extract_four_grams),
        )


def fit(
    texts: Sequence[str], config: Config, term_filter: TermFilter | None = None
) -> tuple[Lexical, Vectors]:
    """Return the fitted source and the vectors of `texts`. By default, rare terms are omitted."""
    tokenized, term_filter = TokenizedTexts(texts, np.float32), term_filter or TermFilter()
    words, word_weights = Vocabulary.fit(
        tokenized, create_lexical_extractor(config.stemmer), term_filter
    )
    grams, gram_weights = Vocabulary.fit(tokenized, extract_four_grams, term_filter)
    return Lexical(config.stemmer, words, grams), _concatenate_blocks(word_weights, gram_weights)


def restore(stemmer: str, words: dict[str, Any], four_grams: dict[str, Any]) -> Lexical:
    return Lexical(stemmer, Vocabulary(**words), Vocabulary(**four_grams))


def _concatenate_blocks(word_weights: csr_array, gram_weights: csr_array) -> Vectors:
    weights = hstack([word_weights, gram_weights], format="csr")
    weights.data *= 0.5**0.5
    return Vectors.from_matrix(weights)
