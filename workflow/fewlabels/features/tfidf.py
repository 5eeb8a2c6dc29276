"""The paper's features: stemmed words, weighted by TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features.counts import TermFilter, TokenizedTexts, Vocabulary
from fewlabels.features.terms import create_word_extractor


@dataclass(frozen=True)
class Tfidf:
    stemmer: str
    stop_words: str
    words: Vocabulary

    def transform(self, texts: Sequence[str]) -> Vectors:
        extract_terms = create_word_extractor(self.stemmer, self.stop_words)
        return Vectors.from_matrix(
            self.words.transform(TokenizedTexts(texts, np.float64), extract_terms)
        )


def fit(
    texts: Sequence[str], config: Config, term_filter: TermFilter | None = None
) -> tuple[Tfidf, Vectors]:
    """Return the fitted source and the vectors of `texts`.

    By default all terms are kept, as in the paper.
    """
    words, weights = Vocabulary.fit(
        TokenizedTexts(texts, np.float64),
        create_word_extractor(config.stemmer, config.stop_words),
        term_filter or TermFilter(min_text_count=1),
        sublinear=config.term_frequency == "sublinear",
        unit_length=config.unit_length,
    )
    return Tfidf(config.stemmer, config.stop_words, words), Vectors.from_matrix(weights)


def restore(stemmer: str, stop_words: str, words: dict[str, Any]) -> Tfidf:
    return Tfidf(stemmer, stop_words, Vocabulary(**words))
