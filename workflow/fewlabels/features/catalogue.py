"""The kinds of features and their sources. This module imports no source."""

from collections.abc import Iterator
from pathlib import Path

from fewlabels.base.errors import UserError, ValidationIssue
from fewlabels.base.files import compute_sha256
from fewlabels.config.settings import Config
from fewlabels.features.sentence_model import (
    AUTOMATIC_MODEL,
    PINNED_MODELS,
    SentenceModel,
    resolve_sentence_model,
)

# For each kind of features, the names of its source modules in this package.
SOURCES_BY_KIND: dict[str, tuple[str, ...]] = {
    "tfidf": ("tfidf",),
    "lsa": ("lexical",),
    "embeddings": ("embeddings",),
    "combined": ("lexical", "embeddings"),
}
# For each kind that has a view, the view's share of every inner product.
VIEW_SHARE = {"lsa": 1 / 2, "combined": 2 / 3}


def uses_embeddings(config: Config) -> bool:
    return any("embeddings" in SOURCES_BY_KIND.get(kind, ()) for kind in config.features)


def identify_external_inputs(source: str, config: Config) -> list[str]:
    """Return the cache key parts of the vectors file or sentence model that `source` reads."""
    if source != "embeddings":
        return []
    if config.vectors:
        return [compute_sha256(Path(config.vectors))]
    return [
        str(part)
        for m in _resolve_candidate_models(config)
        for part in (m.revision, m.prefix, m.network_file, m.pooling, m.max_tokens)
    ]


def find_embedding_issues(config: Config) -> Iterator[ValidationIssue]:
    """Yield the config keys, with messages, that prevent computing the config's embeddings."""
    if not uses_embeddings(config):
        return
    if not config.vectors:
        try:
            _resolve_candidate_models(config)
        except UserError as error:
            yield "embedding_model", str(error)
    elif not Path(config.vectors).is_file():
        yield "vectors", f"there is no file {Path(config.vectors).absolute()}."


def _resolve_candidate_models(config: Config) -> list[SentenceModel]:
    """Return the sentence model that `config` names, or else those that the texts may select."""
    names = PINNED_MODELS if config.embedding_model == AUTOMATIC_MODEL else [config.embedding_model]
    return [resolve_sentence_model(name, config.embedding_prefix) for name in names]
