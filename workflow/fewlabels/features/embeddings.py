"""Sentence embeddings: from a pretrained model, or the user's own vectors."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fewlabels.base import code
from fewlabels.base.arrays import Floats
from fewlabels.base.cache import CacheEntry
from fewlabels.base.errors import UserError
from fewlabels.base.progress import ProgressCallback, ignore_progress
from fewlabels.base.vectors import Vectors, normalise_rows
from fewlabels.config.settings import Config
from fewlabels.features.encoders import embed_texts
from fewlabels.features.languages import choose_embedding_weight, choose_sentence_model
from fewlabels.features.sentence_model import EXTRAS, SentenceModel, resolve_sentence_model
from fewlabels.features.views import EMBEDDING_WEIGHT

# The fitted embeddings of each source that has no cache directory. They are not a field of the
# source, because a saved or pickled model must not hold them.
_uncached_embeddings: WeakKeyDictionary[Embeddings, Floats] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Embeddings:
    """The dense source of features. `model` is None if the user supplies `vectors`."""

    model: SentenceModel | None
    weight: float = EMBEDDING_WEIGHT
    """The `embedding_weight` for a view, which is low if the model does not know the language."""

    def transform(self, texts: Sequence[str]) -> Vectors:
        return Vectors.from_matrix(
            _embed_with_cache(texts, self._require_model(), CacheEntry(None, ""), ignore_progress)
        )

    def load_fitted_embeddings(self, texts: Sequence[str], cache_directory: Path | None) -> Floats:
        """Return the vectors that `fit` computed for `texts`. Call this once for each source."""
        if self in _uncached_embeddings:
            return _uncached_embeddings.pop(self)
        model = self._require_model()
        return _embed_with_cache(
            texts, model, get_cache_entry(cache_directory, model), ignore_progress
        )

    def _require_model(self) -> SentenceModel:
        if self.model is None:
            raise UserError(
                "These features are your own vectors, so fewlabels cannot compute those of a "
                "new text. Use a sentence model (`embedding_model`) in place of `vectors`."
            )
        return self.model


def fit(
    ids: Sequence[str],
    texts: Sequence[str],
    config: Config,
    cache: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> tuple[Embeddings, Vectors]:
    if config.vectors:
        return Embeddings(None), Vectors.from_matrix(
            normalise_rows(_read_user_vectors(Path(config.vectors), ids))
        )
    model_name = choose_sentence_model(config.embedding_model, texts)
    model = resolve_sentence_model(model_name, config.embedding_prefix)
    model.download_files(progress)
    vectors = _embed_with_cache(texts, model, get_cache_entry(cache, model), progress)
    source = Embeddings(model, choose_embedding_weight(model, texts))
    if cache is None:
        _uncached_embeddings[source] = vectors
    return source, Vectors.from_matrix(vectors)


def restore(model: dict[str, Any] | None, weight: float) -> Embeddings:
    return Embeddings(SentenceModel(**model) if model else None, weight)


def get_cache_entry(directory: Path | None, model: SentenceModel) -> CacheEntry:
    """Return the cache entry for embeddings. Its key holds only what can change a text's vector."""
    libraries = [code.get_version(name) for name in EXTRAS[model.extra] if name in code.LIBRARIES]
    return CacheEntry(
        directory, "texts-embedded", model, code.digest_modules("features.encoders"), libraries
    )


def _embed_with_cache(
    texts: Sequence[str], model: SentenceModel, entry: CacheEntry, progress: ProgressCallback
) -> Floats:
    """Embed each distinct text that `entry` lacks. The entry is saved even after an interrupt."""
    keys = [hashlib.blake2b(text.encode(), digest_size=12).hexdigest() for text in texts]
    uncached = dict(zip(keys, texts, strict=True))
    row_keys: list[str] = []
    blocks: list[Floats] = []
    if cached := entry.load_value():
        blocks.append(cached.pop("vectors")[[key in uncached for key in cached["keys"]]])
        row_keys = [key for key in cached["keys"] if uncached.pop(key, None) is not None]
    row_keys += uncached
    embedded_count = 0
    if uncached or not blocks:
        progress("Embedding texts", embedded_count, len(uncached))
        try:
            for block in embed_texts(list(uncached.values()), model):
                blocks.append(block)
                embedded_count += len(block)
                progress("Embedding texts", embedded_count, len(uncached))
        finally:
            if embedded_count:
                blocks = [np.concatenate(blocks)]
                entry.save_value({"keys": row_keys[: len(blocks[0])], "vectors": blocks[0]})
    row_by_key = {key: row for row, key in enumerate(row_keys)}
    (vectors,) = blocks
    return vectors[[row_by_key[key] for key in keys]]


def _read_user_vectors(path: Path, ids: Sequence[str]) -> Floats:
    """Read the vectors of `ids`. Matching by id makes them independent of the table's row order."""
    advice = "Write it with numpy.savez(path, ids=list(ids), vectors=matrix)."
    try:
        with np.load(path) as file:
            file_ids, vectors = file["ids"].astype(str).tolist(), file["vectors"].astype(np.float32)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path} does not hold plain arrays `ids` and `vectors`. {advice}"
        ) from error
    if vectors.ndim != 2 or len(vectors) != len(file_ids) or len(set(file_ids)) < len(file_ids):
        raise UserError(f"{path} must hold one row of `vectors` for each distinct id. {advice}")
    row_by_id = {key.strip(): row for row, key in enumerate(file_ids)}
    if missing := [key for key in ids if key not in row_by_id]:
        raise UserError(
            f'{path} has no vector for {len(missing):,} documents, such as id "{missing[0]}".'
        )
    selected: Floats = vectors[[row_by_id[key] for key in ids]]
    if (invalid_rows := np.flatnonzero(~np.isfinite(selected).all(axis=1))).size:
        raise UserError(f'{path}: the vector of id "{ids[invalid_rows[0]]}" holds NaN or infinity.')
    return selected
