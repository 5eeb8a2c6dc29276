"""Extraction of terms from a token (a run of non-whitespace characters), in any script."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import regex

from fewlabels.base.imports import import_without_parents

type TermExtractor = Callable[[str], list[str]]

# Function words only. scikit-learn's list also holds "interest", a Reuters topic, and "not",
# "top", "up" and "bill", which distinguish one request from another.
FUNCTION_WORDS = frozenset(
    """about also am an and any are as at be because been being both but by can could did do does
    doing each for from had has have having he her hers herself him himself his if in into is it
    its itself ll may me might must my myself of on onto or our ours ourselves re shall she should
    so some such than that the their theirs them themselves then there these they this those thus
    to too upon us ve very was we were whether which while who whom whose will with would you your
    yours yourself yourselves""".split()  # noqa: SIM905
)

# Scripts that put no spaces between words, and Hangul, which joins particles to them.
_UNSPACED_SCRIPT = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED_SCRIPT}]"
_WORD_PATTERN = regex.compile(rf"({_UNSPACED_SCRIPT}+)|({_LETTER}{{2,}}|\p{{So}})", regex.VERSION1)
_WORD_OR_SYMBOL_PATTERN = regex.compile(rf"({_UNSPACED_SCRIPT}+)|({_LETTER}+|.)", regex.VERSION1)
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


def normalize_text(text: str) -> str:
    """Return `text` in lower case and in Unicode form NFKC. Accents are kept."""
    return unicodedata.normalize("NFKC", text).lower()


@cache
def _load_stemmer(name: str) -> Callable[[str], str]:
    if name == "none":
        return str
    if name == "porter":
        # Importing all of NLTK would double the time of a later `suggest`.
        stemmer = import_without_parents("nltk.stem.porter", "nltk", "nltk.stem").PorterStemmer()
    else:
        from nltk.stem import LancasterStemmer, SnowballStemmer  # Slow to import.

        stemmer = LancasterStemmer() if name == "lancaster" else SnowballStemmer(name)
    # A saved model stems each batch twice, for its features and for its familiarity.
    return lru_cache(2**16)(stemmer.stem)


def _load_stop_words(name: str) -> frozenset[str]:
    if name != "scikit-learn":
        return FUNCTION_WORDS if name == "english" else frozenset()
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # Slow to import.

    return frozenset(ENGLISH_STOP_WORDS)


def _mask_digits(token: str) -> str:
    """Normalise `token` and replace each digit by 0: a number's format predicts the class best."""
    return normalize_text(token).translate(_DIGITS_TO_ZERO)


def _convert_matches(matches: list[tuple[str, str]], stem: Callable[[str], str]) -> list[str]:
    """Return the stem of each word, and the characters and bigrams of each unspaced run."""
    terms: list[str] = []
    for run, word in matches:
        if run:
            terms += run
            terms += (run[i : i + 2] for i in range(len(run) - 1))
        elif term := stem(word):
            terms.append(term)
    return terms


def create_word_extractor(stemmer: str, stop_words: str) -> TermExtractor:
    """Return an extractor of the words of two or more characters, except numbers and stop words."""
    stem, excluded_words = _load_stemmer(stemmer), _load_stop_words(stop_words)
    stem_word = cache(lambda word: "" if word in excluded_words or word.isdigit() else stem(word))
    return lambda token: _convert_matches(_WORD_PATTERN.findall(normalize_text(token)), stem_word)


def create_lexical_extractor(stemmer: str) -> TermExtractor:
    """Return an extractor of all words, of numbers with their digits masked, and of symbols."""
    stem = cache(_load_stemmer(stemmer))
    return lambda token: _convert_matches(
        _WORD_OR_SYMBOL_PATTERN.findall(_mask_digits(token)), stem
    )


def extract_four_grams(token: str) -> list[str]:
    padded = f" {_mask_digits(token)} "
    return [padded[i : i + 4] for i in range(max(1, len(padded) - 3))] if token else []
