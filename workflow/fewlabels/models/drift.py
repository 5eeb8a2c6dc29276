"""Detect a change of subject from the document frequencies of words.

A file on another subject can consist of words that the model knows, so that none of its texts is
unfamiliar. Some of those words are then far more frequent in the file than in the training table.
"""

from itertools import repeat

import numpy as np

from fewlabels.base.arrays import Floats
from fewlabels.features.counts import TokenizedTexts, Vocabulary
from fewlabels.features.terms import TermExtractor

# A word is overrepresented if a G-test shows that its document frequency in the file is more than
# MIN_FREQUENCY_RATIO times that in the table. The critical value is chi-squared's at p = 0.001.
MIN_FREQUENCY_RATIO, CRITICAL_VALUE = 2, 10.83
# A file has drifted if at least this share and this number of its texts have such a word.
MIN_DRIFTED_SHARE, MIN_DRIFTED_COUNT = 0.4, 10


def has_word_drift(
    texts: TokenizedTexts, extract_terms: TermExtractor, vocabulary: Vocabulary, min_text_count: int
) -> bool:
    """Return whether many of the distinct `texts` have an overrepresented word.

    `vocabulary` has every term that is in at least `min_text_count` of the table's texts. The most
    frequent overrepresented word is ignored, since one new word (a month) is no new subject.
    """
    terms, occurrences, offsets = texts.find_terms(extract_terms)
    counts = texts.count_terms(occurrences, offsets, len(terms))
    text_count = counts.shape[0]
    if text_count < MIN_DRIFTED_COUNT:
        return False
    file_frequencies = np.bincount(counts.indices, minlength=len(terms))

    # The IDF is log((n + 1) / (df + 1)) + 1, and the rarest term has df >= `min_text_count`. So
    # these are n + 1 and df + 1, or proportionally less, which makes the test conservative.
    idf = vocabulary.idf.astype(float)
    table_size = (min_text_count + 1) * np.exp(idf.max() - 1)
    frequency_by_term = dict(
        zip(vocabulary.term_lines.split("\n"), table_size * np.exp(1 - idf), strict=True)
    )
    # An unknown term gets the highest df + 1 that it can have had.
    table_frequencies = np.fromiter(
        map(frequency_by_term.get, terms, repeat(min_text_count)), float, len(terms)
    )

    statistics = compute_g_statistics(
        file_frequencies.astype(float),
        table_frequencies,
        MIN_FREQUENCY_RATIO * text_count / table_size,
    )
    columns = [
        column
        for column in np.flatnonzero(statistics > CRITICAL_VALUE)
        if any(map(str.isalpha, terms[column]))
    ]
    columns.sort(key=lambda column: (file_frequencies[column], terms[column]))
    drifted_count = np.count_nonzero(counts[:, columns[:-1]].sum(axis=1))
    return bool(drifted_count >= max(MIN_DRIFTED_SHARE * text_count, MIN_DRIFTED_COUNT))


def compute_g_statistics(first: Floats, second: Floats, expected_ratio: float) -> Floats:
    """Return the G statistic of each pair of positive counts against `expected_ratio`.

    It is negative where `first` / `second` is below that ratio.
    """
    expected_second = (first + second) / (1 + expected_ratio)
    expected_first = expected_ratio * expected_second
    statistics: Floats = 2 * (
        first * np.log(first / expected_first) + second * np.log(second / expected_second)
    )
    return np.copysign(statistics, first - expected_first)
