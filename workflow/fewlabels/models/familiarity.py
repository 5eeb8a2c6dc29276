"""Detect texts that are unlike the table that a model's features were fitted on.

A text's *novelty* is measured in up to two ways, each from 0 to about 1:

- the share of its words that the vocabulary lacks;
- the squared distance of its embedding from the principal subspace of the table's embeddings.

The thresholds are quantiles of the table's own novelty, with each text measured as if it were
not in the table. They therefore set the rate of false flags whatever the table's size or subject.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.texts import make_text_key
from fewlabels.base.vectors import Vectors
from fewlabels.features.assembly import Features
from fewlabels.features.counts import MIN_TEXT_COUNT, TokenizedTexts
from fewlabels.features.embeddings import Embeddings
from fewlabels.features.lexical import Lexical
from fewlabels.features.terms import TermExtractor, create_lexical_extractor, create_word_extractor
from fewlabels.features.tfidf import Tfidf
from fewlabels.models.drift import has_word_drift
from fewlabels.models.subspace import BATCH_SIZE, TEXTS_PER_AXIS, Subspace

MAX_REFERENCE_SIZE = 2000
MAX_CHARACTERS_READ = 1000
FOLD_COUNT = 5

# The shares of the table's texts above each threshold. The measures split FLAG_RATE between them.
FLAG_RATE, ATYPICAL_RATE = 0.025, 0.25
# In a table of templated texts the quantiles are near 0, but one new word is not unfamiliar.
MIN_UNFAMILIAR, MIN_ATYPICAL = 0.2, 0.05
# Upper limits on the threshold, for mostly and for wholly unknown texts, so that a few odd rows do
# not make another language familiar. Each applies if at most the given share of texts exceeds it.
MAX_SHARE_BY_LIMIT = {0.75: 0.025, 0.99: 0.03}
# The weight of the model's probabilities against equal ones: for a text just above the threshold,
# and for one far above it. The first keeps every unfamiliar text at or below a probability of 0.8.
NEAR_WEIGHT, FAR_WEIGHT = 0.6, 0.1
# A file differs if it exceeds one of the two rates by this much, at this significance level.
RATE_TOLERANCE, SIGNIFICANCE_LEVEL = 0.05, 0.001


class Thresholds(NamedTuple):
    """The novelty above which a text is atypical, and that above which it is unfamiliar."""

    atypical: float
    unfamiliar: float

    @classmethod
    def fit(cls, novelty: Floats, flag_rate: float) -> Self:
        """Return thresholds that about ATYPICAL_RATE and `flag_rate` of new texts exceed."""
        descending = np.sort(novelty)[::-1]
        expected_count = flag_rate * len(novelty)
        # One standard deviation fewer, so that a small table rarely gets too low a threshold.
        unfamiliar = descending[max(0, int(expected_count - math.sqrt(expected_count)) - 1)]
        for limit, max_share in MAX_SHARE_BY_LIMIT.items():
            if np.mean(novelty > limit) <= max_share:
                unfamiliar = min(unfamiliar, limit)
        atypical = min(descending[int(ATYPICAL_RATE * len(novelty))], unfamiliar)
        return cls(max(float(atypical), MIN_ATYPICAL), max(float(unfamiliar), MIN_UNFAMILIAR))


@dataclass(frozen=True)
class TermMeasure:
    """Novelty as the share of a text's words that are not in the vocabulary of `source`."""

    source: Lexical | Tfidf
    thresholds: Thresholds
    min_text_count: int = MIN_TEXT_COUNT
    """The vocabulary has every term that is in at least this many of the table's texts."""

    @classmethod
    def fit(
        cls, source: Lexical | Tfidf, sample: Sequence[str], table_size: int, flag_rate: float
    ) -> Self:
        # Without the text itself, each of its terms would be in one text fewer.
        frequencies = np.rint((table_size + 1) * np.exp(1 - source.words.idf.astype(float)) - 1)
        terms = np.array(source.words.term_lines.split("\n")[: len(frequencies)], object)
        known_terms = frozenset(terms[frequencies > MIN_TEXT_COUNT])
        novelty = _compute_unknown_shares(source, known_terms, sample)
        return cls(source, Thresholds.fit(novelty, flag_rate))

    @classmethod
    def from_vocabulary(cls, source: Lexical | Tfidf) -> Self:
        """Flag only texts with hardly any known word, for a model that has no thresholds.

        Such a model lists every term of its table. The share of terms that occur in one text only
        estimates the share of unknown words in new texts (Good 1953).
        """
        idf = source.words.idf.astype(float)
        frequencies = np.rint(2 * np.exp(idf.max() - idf) - 1)
        threshold = min(0.5 + float((frequencies == 1).sum() / frequencies.sum()), 0.99)
        return cls(source, Thresholds(threshold, threshold), min_text_count=1)

    @cached_property
    def _known_terms(self) -> frozenset[str]:
        return frozenset(self.source.words.term_lines.split("\n"))

    def compute_novelty(self, texts: Sequence[str]) -> Floats:
        return _compute_unknown_shares(self.source, self._known_terms, texts)

    def has_drift(self, texts: Sequence[str]) -> bool:
        """Return whether the word frequencies of `texts` show another subject than the table's."""
        distinct = {make_text_key(text): text[:MAX_CHARACTERS_READ] for text in texts}
        tokenized = TokenizedTexts(list(distinct.values()), np.float32)
        extract_terms = _create_extractor(self.source)
        return has_word_drift(tokenized, extract_terms, self.source.words, self.min_text_count)


def _create_extractor(source: Lexical | Tfidf) -> TermExtractor:
    if isinstance(source, Lexical):
        return create_lexical_extractor(source.stemmer)
    return create_word_extractor(source.stemmer, source.stop_words)


def _compute_unknown_shares(
    source: Lexical | Tfidf, known_terms: frozenset[str], texts: Sequence[str]
) -> Floats:
    """Return each text's share of unknown words. With no known word it is 1 or slightly more.

    The excess grows with the number of words, so that a sentence in another language is still
    flagged by a table in which many short texts have no known word. Numbers and symbols are
    common to all languages, so they count only in a text that has no other term.
    """
    extract_terms = _create_extractor(source)
    counts = np.empty((len(texts), 4))
    for start in range(0, len(texts), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        chunks = TokenizedTexts([text[:MAX_CHARACTERS_READ] for text in texts[rows]], np.float32)
        terms, occurrences, starts = chunks.find_terms(extract_terms)
        # The columns are unknown words, known words, other unknown terms and other known terms.
        columns = [(0 if any(map(str.isalpha, t)) else 2) + (t in known_terms) for t in terms]
        counts[rows] = chunks.count_terms(
            np.array(columns, np.int32)[occurrences], starts, 4
        ).toarray()
    word_counts, symbol_counts = counts[:, :2], counts[:, 2:]
    unknown, known = np.where(word_counts.any(axis=1, keepdims=True), word_counts, symbol_counts).T
    shares: Floats = unknown / np.maximum(unknown + known, 1)
    shares[known == 0] = 1 + unknown[known == 0] / 1e6
    return shares


@dataclass(frozen=True)
class EmbeddingMeasure:
    """Novelty as the squared distance of a text's embedding from `subspace`."""

    subspace: Subspace
    thresholds: Thresholds

    @classmethod
    def fit(cls, sample: Floats, flag_rate: float) -> Self:
        folds = np.arange(len(sample)) % FOLD_COUNT
        novelty = [
            Subspace.fit(sample[folds != fold]).compute_distances(sample[folds == fold])
            for fold in range(FOLD_COUNT)
        ]
        thresholds = Thresholds.fit(np.concatenate(novelty), flag_rate)
        return cls(Subspace.fit_without_outliers(sample), thresholds)


@dataclass(frozen=True)
class Novelty:
    """The result of `Familiarity.assess_texts`, with one entry a text."""

    weight: Floats
    """The weight of the model's probabilities against equal ones. It is 1 for a familiar text."""
    is_atypical: Mask

    def __getitem__(self, rows: Indices) -> Novelty:
        return Novelty(self.weight[rows], self.is_atypical[rows])

    @property
    def is_unfamiliar(self) -> Mask:
        return self.weight < 1

    def shrink_probabilities(self, probabilities: Floats, class_count: int) -> Floats:
        """Move each row towards 1 / `class_count`. This keeps the order of the classes."""
        return (self.weight * probabilities.T + (1 - self.weight) / class_count).T


@dataclass(frozen=True)
class Familiarity:
    """The reference statistics of a table. With neither measure, every text is familiar."""

    term_measure: TermMeasure | None = None
    embedding_measure: EmbeddingMeasure | None = None
    reference_size: int = 100
    """The number of texts behind the thresholds."""

    @classmethod
    def fit(cls, features: Features, texts: Sequence[str], embeddings: Floats | None) -> Self:
        """`texts` are those that `features` was fitted on, and `embeddings` has a row for each."""
        sample = np.random.default_rng(0).permutation(len(texts))[:MAX_REFERENCE_SIZE]
        source = get_term_source(features)
        if embeddings is not None and len(texts) < TEXTS_PER_AXIS:
            embeddings = None  # Their mean would be too close to each of so few.
        flag_rate = FLAG_RATE / 2 if source and embeddings is not None else FLAG_RATE
        sample_texts = [texts[row] for row in sample]
        return cls(
            TermMeasure.fit(source, sample_texts, len(texts), flag_rate) if source else None,
            None if embeddings is None else EmbeddingMeasure.fit(embeddings[sample], flag_rate),
            len(sample),
        )

    def assess_texts(self, texts: Sequence[str], embeddings: Floats | None) -> Novelty:
        """Return the novelty of `texts`. A text is unfamiliar if either measure says so."""
        measured = []
        if terms := self.term_measure:
            measured.append((terms.compute_novelty(texts), terms.thresholds))
        if (measure := self.embedding_measure) and embeddings is not None:
            measured.append((measure.subspace.compute_distances(embeddings), measure.thresholds))
        weight, is_atypical = np.ones(len(texts)), np.zeros(len(texts), bool)
        for novelty, (atypical, unfamiliar) in measured:
            scale = max(min(unfamiliar - atypical, 1 - unfamiliar), 1e-9)
            excess = (novelty - unfamiliar) / scale
            weight = np.minimum(
                weight,
                np.where(excess > 0, np.interp(excess, [0, 1], [NEAR_WEIGHT, FAR_WEIGHT]), 1),
            )
            # The last measure decides, since embeddings show a change of subject better than words.
            is_atypical = novelty > atypical
        return Novelty(weight, is_atypical)

    def is_different_population(
        self, is_unfamiliar: Mask, is_atypical: Mask, sample: Sequence[str]
    ) -> bool:
        """Return whether a file has too many unfamiliar or atypical texts, or another subject.

        The masks have an entry for each distinct text, and `sample` is a random sample of those.
        The tolerated rates include the thresholds' sampling error, so that false alarms do not
        grow with the number of texts.
        """
        for flags, rate in (is_unfamiliar, FLAG_RATE), (is_atypical, ATYPICAL_RATE):
            standard_error = math.sqrt(rate * (1 - rate) / self.reference_size)
            tolerated = rate + RATE_TOLERANCE + 2.5 * standard_error
            if (count := int(flags.sum())) > tolerated * len(flags):
                from scipy.special import bdtrc  # Slow to import.

                if bdtrc(count - 1, len(flags), tolerated) < SIGNIFICANCE_LEVEL:
                    return True
        return self.term_measure is not None and self.term_measure.has_drift(sample)


def get_term_source(features: Features) -> Lexical | Tfidf | None:
    return next((s for s in features.sources if isinstance(s, Lexical | Tfidf)), None)


def get_embeddings(blocks: Sequence[Vectors]) -> Floats | None:
    """Return the embeddings among the `blocks` of `Features.transform_sources`, if any."""
    return blocks[-1].dense if blocks[-1].dense.shape[1] else None


@dataclass(frozen=True)
class TableReference:
    """The familiarity of the table that `features` was fitted on, computed at its first use."""

    features: Features
    texts: Sequence[str]
    cache_directory: Path | None

    @cached_property
    def _embeddings(self) -> Floats | None:
        source = self.features.sources[-1]
        if isinstance(source, Embeddings) and source.model:
            return source.load_fitted_embeddings(self.texts, self.cache_directory)
        return None

    @cached_property
    def familiarity(self) -> Familiarity:
        return Familiarity.fit(self.features, self.texts, self._embeddings)

    @cached_property
    def novelty(self) -> Novelty:
        """The novelty of `texts` themselves, exactly as a saved model would assess them."""
        return self.familiarity.assess_texts(self.texts, self._embeddings)
