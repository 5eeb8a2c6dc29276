"""Choose a pinned sentence model, and its weight, by the languages of texts and class names."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import batched
from typing import Any

import numpy as np
import regex

from fewlabels.base.arrays import create_rng
from fewlabels.features.sentence_model import (
    AUTOMATIC_MODEL,
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    SentenceModel,
    require_extra,
)
from fewlabels.features.views import EMBEDDING_WEIGHT

MAX_SAMPLE_SIZE, MAX_SAMPLED_CHARACTERS = 1000, 300
# A text is foreign if it fails both tests. Alone, the vocabulary rejects 4% of English text
# messages and the identifier 5%. Together they reject at most 0.3% of each of ten English corpora.
MIN_ENGLISH_WORD_SHARE, MIN_FOREIGN_ODDS = 0.6, 20
# About a fifth of very short foreign texts pass as English, so this detects a twentieth.
MIN_FOREIGN_SHARE, MIN_FOREIGN_COUNT = 0.04, 3
# The identifier's codes for English, for Nigerian Pidgin and for text in no language.
ENGLISH_CODES = ("en", "pcm", "zxx")
# The languages in the multilingual model's card, then close varieties that the identifier confuses.
MULTILINGUAL_CODES = regex.findall(
    r"\w+",
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh "
    "an ary arz bs ext hbo nn pcm wuu yue",
)
# A few words are too little to tell related languages apart.
TEXTS_PER_IDENTIFICATION = 5
# The embedding's weight falls to MIN_WEIGHT as the share of texts in languages that the model does
# not know rises through this range. At that weight a useless embedding costs under a point.
UNKNOWN_SHARE_RANGE, MIN_WEIGHT = (0.4, 0.8), 0.5
# The multilingual embedding is half of each inner product.
MULTILINGUAL_WEIGHT = 3**0.5


def choose_sentence_model(name: str, texts: Sequence[str], class_texts: Sequence[str] = ()) -> str:
    """Return `name`, or for AUTOMATIC_MODEL the name of the pinned model that suits the texts."""
    if name != AUTOMATIC_MODEL:
        return name
    require_extra(ENGLISH_MODEL.extra, ENGLISH_MODEL.name)
    if measure_foreign_share(texts) or _has_foreign_names(class_texts):
        return MULTILINGUAL_MODEL.name
    return ENGLISH_MODEL.name


def choose_embedding_weight(model: SentenceModel, texts: Sequence[str]) -> float:
    """Return the weight of the embeddings of `texts` in a view. Other models get the default."""
    full_weight = MULTILINGUAL_WEIGHT if model.network_file == WEIGHTS_FILE else EMBEDDING_WEIGHT
    unknown_share = measure_unknown_share(model, texts)
    return float(np.interp(unknown_share, UNKNOWN_SHARE_RANGE, [full_weight, MIN_WEIGHT]))


def measure_unknown_share(model: SentenceModel, texts: Sequence[str]) -> float:
    """Return the share of `texts` in no language that a pinned `model` knows, or else 0."""
    sample, is_unknown = _sample_texts(texts), []
    if model.network_file == WEIGHTS_FILE:
        for group in batched(sample, TEXTS_PER_IDENTIFICATION, strict=False):
            language, _ = _load_identifier().classify(" ".join(group))
            is_unknown.append(language not in MULTILINGUAL_CODES)
    elif model.revision == ENGLISH_MODEL.revision:
        is_unknown = [not _has_english_words(text) for text in sample]
    return sum(is_unknown) / max(len(is_unknown), 1)


def measure_foreign_share(texts: Sequence[str]) -> float:
    """Return the share of `texts` in other languages than English, or 0 if they are too few."""
    sample = _sample_texts(texts)
    min_count = max(MIN_FOREIGN_SHARE * len(sample), min(MIN_FOREIGN_COUNT, len(sample) / 2))
    candidates = [text for text in sample if not _has_english_words(text)]
    # Most English tables end here, and do not wait for the identifier to load.
    if len(candidates) < min_count:
        return 0
    count = sum(map(_is_identified_as_foreign, candidates))
    return count / len(sample) if count and count >= min_count else 0


def _sample_texts(texts: Sequence[str]) -> list[str]:
    # A fixed stride could coincide with the period of a table that alternates its languages.
    rows = create_rng(0, "languages").permutation(len(texts))[:MAX_SAMPLE_SIZE]
    return [texts[row][:MAX_SAMPLED_CHARACTERS] for row in rows]


def _has_foreign_names(class_texts: Sequence[str]) -> bool:
    # Abbreviations such as "pos" and "neg" belong to no language.
    text = regex.sub(r"\b[A-Za-z]{1,3}\b", "", " ".join(class_texts))
    return not _has_english_words(text) and _is_identified_as_foreign(text)


def _has_english_words(text: str) -> bool:
    """Return whether enough of the letters are in words that the English model has as tokens."""
    words = regex.findall(r"[\p{L}\p{M}]{2,}", text.lower())
    known_count = sum(len(word) for word in words if word in _load_english_vocabulary())
    return known_count >= MIN_ENGLISH_WORD_SHARE * sum(map(len, words))


def _is_identified_as_foreign(text: str) -> bool:
    probabilities = dict(_load_identifier().rank(text))
    language = max(probabilities, key=probabilities.__getitem__)
    is_foreign = probabilities[language] > MIN_FOREIGN_ODDS * probabilities["en"]
    return bool(is_foreign) and language not in ENGLISH_CODES


@cache
def _load_english_vocabulary() -> frozenset[str]:
    tokenizer = json.loads(ENGLISH_MODEL.fetch_file(TOKENIZER_FILE).read_bytes())
    return frozenset(tokenizer["model"]["vocab"])


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
