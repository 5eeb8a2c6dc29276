"""The features and the sentence model to use where the user names none.

docs/label-savings.md and docs/methods.md have the evidence.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress

from fewlabels.base.errors import UserError
from fewlabels.base.progress import ProgressCallback, ignore_progress
from fewlabels.config.settings import Config
from fewlabels.features.catalogue import uses_embeddings
from fewlabels.features.languages import (
    UNKNOWN_SHARE_RANGE,
    choose_sentence_model,
    measure_foreign_share,
    measure_unknown_share,
)
from fewlabels.features.sentence_model import (
    AUTOMATIC_MODEL,
    ENGLISH_MODEL,
    PINNED_MODELS,
    SentenceModel,
)

# About five minutes of embedding on two cores; the model reads a text's first 1,200 or so.
SLOW_CHARACTER_COUNT, EMBEDDED_CHARACTERS_PER_TEXT = 30_000_000, 1200
# From about this mean length, a text's own words tell nearly as much as its embedding.
MIN_LONG_TEXT_LENGTH = 500
# Each text's dense vectors take about 8 kB while they are built.
MAX_EMBEDDED_TEXT_COUNT = 1_000_000
# Lexical vectors take about 40 bytes a character while they are built: 8 GB for this many.
MAX_LEXICAL_CHARACTERS = 200_000_000
# Up to this share of foreign texts, the English model replaces an unavailable multilingual one.
MAX_FALLBACK_FOREIGN_SHARE = 0.6
# A job keeps the features that it started with, so removing the cause is not enough.
SELECT_COMBINED = "pass `--features combined` (in a config or in Python, set `features`)."


def recommend_features(texts: Sequence[str]) -> str:
    """Return the features of `recommend_config`."""
    return recommend_config(Config(), texts)[0].features[0]


def recommend_config(
    config: Config,
    texts: Sequence[str],
    class_texts: Sequence[str] = (),
    progress: ProgressCallback = ignore_progress,
    *,
    keep_features: bool = False,
) -> tuple[Config, str]:
    """Return `config` with the best `features` and a named `embedding_model`, and a note.

    A sentence model that `config` names is kept. The note, which is also logged as a warning, says
    why the choice is weaker than it could be. It is usually empty.
    """
    if config.vectors:
        return config if keep_features else config.copy_with(features=("combined",)), ""
    if not keep_features:
        features, model_name, note = _choose_features(
            config.embedding_model, texts, class_texts, progress
        )
        if note:
            logging.getLogger(__name__).warning(note)
        return config.copy_with(features=(features,), embedding_model=model_name), note
    if uses_embeddings(config):
        model_name = choose_sentence_model(config.embedding_model, texts, class_texts)
        return config.copy_with(embedding_model=model_name), ""
    return config, ""


def _choose_features(
    model_name: str, texts: Sequence[str], class_texts: Sequence[str], progress: ProgressCallback
) -> tuple[str, str, str]:
    """Return the features, the sentence model's name and the note."""

    def fall_back_to(features: str, reason: str) -> tuple[str, str, str]:
        return features, model_name, f"Using the features {features} instead of combined. {reason}"

    if (character_count := sum(map(len, texts))) > MAX_LEXICAL_CHARACTERS:
        return fall_back_to(
            "tfidf",
            f"The texts have {character_count:,} characters, and other features would take over "
            f"8 GB of memory. If you have that, {SELECT_COMBINED}",
        )
    if model_name != AUTOMATIC_MODEL:
        return "combined", model_name, ""
    if len(texts) > MAX_EMBEDDED_TEXT_COUNT:
        return fall_back_to(
            "lsa",
            f"The embeddings of {len(texts):,} texts would take over 8 GB of memory. If you have "
            f"that, {SELECT_COMBINED}",
        )
    try:
        model = PINNED_MODELS[choose_sentence_model(model_name, texts, class_texts)]
        if reason := _find_reason_not_to_embed(model, texts):
            return fall_back_to("lsa", f"{reason} To embed them anyway, {SELECT_COMBINED}")
        return "combined", *_download_sentence_model(model, texts, progress)
    except UserError as error:
        return fall_back_to("lsa", f"{error} Then {SELECT_COMBINED}")


def _find_reason_not_to_embed(model: SentenceModel, texts: Sequence[str]) -> str:
    """Return why `model` is not worth its time, or "". Log a warning if it is, but is slow."""
    character_count = sum(min(len(text), EMBEDDED_CHARACTERS_PER_TEXT) for text in texts)
    is_slow = character_count > SLOW_CHARACTER_COUNT
    # The multilingual model often helps with a language that it was not trained on.
    if (is_slow or model == ENGLISH_MODEL) and (
        measure_unknown_share(model, texts) >= UNKNOWN_SHARE_RANGE[1]
    ):
        return "The texts are in no language that the sentence models know."
    if is_slow:
        duration = f"Embedding {len(texts):,} texts takes over five minutes on two cores"
        if character_count >= MIN_LONG_TEXT_LENGTH * len(texts):
            return f"{duration}, and gains little on texts as long as these."
        logging.getLogger(__name__).warning(
            f"{duration}, but saves many labels. It is done once, and resumes after an "
            "interruption. To start sooner, use the features lsa."
        )
    return ""


def _download_sentence_model(
    model: SentenceModel, texts: Sequence[str], progress: ProgressCallback
) -> tuple[str, str]:
    """Download `model`, or failing that the next best. Return its name and the note."""
    try:
        model.download_files(progress)
    except UserError as error:
        if model != ENGLISH_MODEL and measure_foreign_share(texts) <= MAX_FALLBACK_FOREIGN_SHARE:
            with suppress(UserError):
                ENGLISH_MODEL.download_files(progress)
                return ENGLISH_MODEL.name, (
                    f"Using the English sentence model, though not all texts and class names are "
                    f"English. {error} Then set `embedding_model: {AUTOMATIC_MODEL}` in a file, "
                    "and pass that with `--config`."
                )
        raise
    return model.name, ""
