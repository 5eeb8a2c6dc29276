"""A kind of features: its sources and, for `lsa` and `combined`, the view that joins them."""

import hashlib
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, Self

import numpy as np

from fewlabels.base import code
from fewlabels.base.cache import CacheEntry
from fewlabels.base.progress import ProgressCallback, ignore_progress
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import FEATURE_KEYS, Config
from fewlabels.features.catalogue import SOURCES_BY_KIND, VIEW_SHARE, identify_external_inputs
from fewlabels.features.counts import TermFilter
from fewlabels.features.views import EMBEDDING_WEIGHT, View, fit_view

DIGEST_BATCH_SIZE = 8192
# Up to this many texts, the terms of class names are kept however rare they are. In a larger table
# a rare term hardly matters, and a new class must not invalidate the cached features.
MAX_SMALL_TABLE_SIZE = 500


class Source(Protocol):
    """The fitted transformer that a source module's `fit` and `restore` return."""

    def transform(self, texts: Sequence[str]) -> Vectors:
        """Return each text's vector, which is independent of the other texts and equals `fit`'s."""


@dataclass(frozen=True)
class Features:
    """The fitted transformation from texts to the classifier's input vectors."""

    kind: str
    sources: Sequence[Source]
    view: View | None
    digest: str
    """A digest of the texts, settings and code that produced these features."""

    @classmethod
    def fit(
        cls,
        ids: Sequence[str],
        texts: Sequence[str],
        config: Config,
        kind: str,
        cache_directory: Path | None = None,
        progress: ProgressCallback = ignore_progress,
        class_texts: Sequence[str] = (),
    ) -> tuple[Self, Vectors]:
        """Return the features of a labelling job, and the vectors of its distinct `texts`.

        They omit terms that occur in fewer than MIN_TEXT_COUNT texts. In a small table, the terms
        of `class_texts` (the declared classes' names and descriptions) are exempt.
        """
        is_small = len(texts) <= MAX_SMALL_TABLE_SIZE
        term_filter = TermFilter(class_texts=sorted(class_texts) if is_small else [])
        key_parts = _list_cache_key_parts(ids, texts, config, kind)
        entry = CacheEntry(cache_directory, kind, key_parts, term_filter)
        if cached := entry.load_value():
            return cls.restore(**cached[0]), Vectors(**cached[1])
        fitted = [
            fit_source(name, ids, texts, config, cache_directory, progress, term_filter)
            for name in SOURCES_BY_KIND[kind]
        ]
        sources, blocks = zip(*fitted, strict=True)
        view = None
        if kind in VIEW_SHARE:
            progress("Finding similar texts", 0, len(texts))
            view = fit_view(
                blocks, np.arange(len(texts)), config.seed, 0, get_embedding_weight(sources)
            )
        features = cls(kind, sources, view, entry.digest)
        vectors = features.join_blocks(blocks, progress)
        entry.save_value((features, vectors))
        return features, vectors

    @classmethod
    def restore(
        cls, kind: str, sources: list[dict[str, Any]], view: dict[str, Any] | None, digest: str
    ) -> Self:
        """Rebuild features from their fields in the cache. Model files use features/schema.py."""
        restored = [
            import_source_module(name).restore(**fields)
            for name, fields in zip(SOURCES_BY_KIND[kind], sources, strict=True)
        ]
        return cls(kind, restored, View(**view) if view else None, digest)

    def transform(self, texts: Sequence[str]) -> Vectors:
        return self.join_blocks(self.transform_sources(texts))

    def transform_class_texts(self, texts: Sequence[str], cache_directory: Path | None) -> Vectors:
        """Return `transform(texts)` from the cache, so that no sentence model has to be loaded."""
        entry = CacheEntry(cache_directory, "class-texts", self.digest, list(texts))
        if cached := entry.load_value():
            return Vectors(**cached)
        vectors = self.transform(texts)
        entry.save_value(vectors)
        return vectors

    def transform_sources(self, texts: Sequence[str]) -> list[Vectors]:
        return [source.transform(texts) for source in self.sources]

    def join_blocks(
        self, blocks: Sequence[Vectors], progress: ProgressCallback = ignore_progress
    ) -> Vectors:
        """Return the classifier's input vectors, given the vectors of each source."""
        if self.view is None:
            return blocks[0]
        dense = self.view.transform(blocks, np.arange(len(blocks[0])), progress)
        return blocks[0].append_dense_block(dense, VIEW_SHARE[self.kind])


def get_embedding_weight(sources: Sequence[Source]) -> float:
    return getattr(sources[-1], "weight", EMBEDDING_WEIGHT)


def import_source_module(source: str) -> ModuleType:
    return importlib.import_module(f"fewlabels.features.{source}")


def fit_source(
    name: str,
    ids: Sequence[str],
    texts: Sequence[str],
    config: Config,
    cache_directory: Path | None,
    progress: ProgressCallback,
    term_filter: TermFilter | None = None,
) -> tuple[Source, Vectors]:
    """Fit the source module `name`. Without `term_filter`, the source's default applies."""
    fit: Callable[..., tuple[Source, Vectors]] = import_source_module(name).fit
    if name == "embeddings":
        return fit(ids, texts, config, cache_directory, progress)
    progress("Counting words", 0, len(texts))
    fitted = fit(texts, config, term_filter)
    progress("Counting words", len(texts), len(texts))
    return fitted


def _list_cache_key_parts(
    ids: Sequence[str], texts: Sequence[str], config: Config, kind: str
) -> list[object]:
    table_digest = hashlib.sha256()
    for column in (ids, texts) if config.vectors else (texts,):
        table_digest.update(np.fromiter(map(len, column), np.int64).tobytes())
        for batch in batched(column, DIGEST_BATCH_SIZE, strict=False):
            table_digest.update("".join(batch).encode(errors="replace"))
    libraries = ["nltk", "regex", "scikit-learn"]
    if "embeddings" in SOURCES_BY_KIND[kind]:
        libraries += ["onnxruntime", "tokenizers", "sentence-transformers"]
    return [
        kind,
        table_digest.hexdigest(),
        [code.digest_package(), *map(code.get_version, libraries)],
        [getattr(config, key) for key in ("seed", *FEATURE_KEYS)],
        [identify_external_inputs(name, config) for name in SOURCES_BY_KIND[kind]],
    ]
