"""The features' part of a model file: its keys, their types, and the checks of its arrays.

The field names of the classes below are the file format.
"""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from fewlabels.base.archive import check_array
from fewlabels.config.settings import Stemmer
from fewlabels.features.assembly import Features, Source, get_embedding_weight
from fewlabels.features.catalogue import SOURCES_BY_KIND, VIEW_SHARE
from fewlabels.features.counts import Vocabulary
from fewlabels.features.embeddings import Embeddings
from fewlabels.features.lexical import Lexical
from fewlabels.features.sentence_model import SentenceModel
from fewlabels.features.tfidf import Tfidf
from fewlabels.features.views import COMPONENT_COUNT, MAX_SAMPLE_SIZE, RANKS, View

# An array as `read_archive` returns it. `check_array` validates it, given the expected shape.
type StoredArray = Any


class StoredObject(BaseModel):
    """A JSON object in a model file."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class StoredVocabulary(StoredObject):
    lines: str
    idf: StoredArray
    sublinear: bool
    unit_length: bool

    @classmethod
    def encode(cls, vocabulary: Vocabulary) -> StoredVocabulary:
        return cls(
            lines=vocabulary.term_lines,
            idf=vocabulary.idf,
            sublinear=vocabulary.sublinear,
            unit_length=vocabulary.unit_length,
        )

    def decode(self) -> Vocabulary:
        term_count = self.lines.count("\n") + 1
        idf = check_array(self.idf, "f", (term_count,), minimum=1)
        return Vocabulary(self.lines, idf, self.sublinear, self.unit_length)


class StoredTfidf(StoredObject):
    stemmer: Stemmer
    stop_words: Literal["english", "scikit-learn", "none"]
    words: StoredVocabulary

    @classmethod
    def encode(cls, source: Any) -> StoredTfidf:
        words = StoredVocabulary.encode(source.words)
        return cls(stemmer=source.stemmer, stop_words=source.stop_words, words=words)

    def decode(self) -> Tfidf:
        return Tfidf(self.stemmer, self.stop_words, self.words.decode())


class StoredLexical(StoredObject):
    stemmer: Stemmer
    words: StoredVocabulary
    grams: StoredVocabulary

    @classmethod
    def encode(cls, source: Any) -> StoredLexical:
        words, grams = map(StoredVocabulary.encode, (source.words, source.four_grams))
        return cls(stemmer=source.stemmer, words=words, grams=grams)

    def decode(self) -> Lexical:
        return Lexical(self.stemmer, self.words.decode(), self.grams.decode())


class StoredSentenceModel(StoredObject):
    name: str = Field(min_length=1)
    revision: str = Field(min_length=1)
    prefix: str
    network: str
    pooling: Literal["", "mean", "cls"]
    max_tokens: int = Field(ge=0, le=1_000_000)

    @classmethod
    def encode(cls, model: SentenceModel) -> StoredSentenceModel:
        return cls.model_validate(
            {
                "name": model.name,
                "revision": model.revision,
                "prefix": model.prefix,
                "network": model.network_file,
                "pooling": model.pooling,
                "max_tokens": model.max_tokens,
            }
        )

    def decode(self) -> SentenceModel:
        if self.network and not (self.pooling and self.max_tokens):
            raise ValueError("an ONNX network needs pooling and max_tokens")
        return SentenceModel(
            self.name, self.revision, self.prefix, self.network, self.pooling, self.max_tokens
        )


class StoredEmbeddings(StoredObject):
    model: StoredSentenceModel
    weight: float = Field(default=2**0.5, gt=0, le=100)
    """Formats 1 and 2 lack this key, and were trained with the default."""

    @classmethod
    def encode(cls, source: Any) -> StoredEmbeddings:
        return cls(model=StoredSentenceModel.encode(source.model), weight=source.weight)

    def decode(self) -> Embeddings:
        return Embeddings(self.model.decode(), self.weight)


SOURCE_SCHEMAS: dict[str, type[StoredTfidf | StoredLexical | StoredEmbeddings]] = {
    "tfidf": StoredTfidf,
    "lexical": StoredLexical,
    "embeddings": StoredEmbeddings,
}


class StoredView(StoredObject):
    axes: StoredArray
    centres: list[StoredArray]
    landmarks: StoredArray
    places: StoredArray = None
    """Format 1 lacks this key, and has one row of `axes` for each term."""
    # Formats 1 and 2 lack these keys, and were trained with the defaults.
    neighbour_count: int = Field(default=5, ge=1)
    neighbour_weight: float = Field(default=1.0, ge=0, le=1)

    @classmethod
    def encode(cls, view: View) -> StoredView:
        return cls(
            axes=view.axes,
            centres=view.centres,
            landmarks=view.landmarks,
            places=view.term_indices,
            neighbour_count=view.neighbour_count,
            neighbour_weight=view.neighbour_weight,
        )

    def decode(self, sources: list[Source]) -> View:
        lexical, *embeddings = (source.transform([]) for source in sources)
        term_count = lexical.sparse.shape[1]
        embedding_widths = [vectors.dense.shape[1] for vectors in embeddings]
        if self.places is None:
            row_count, term_indices = term_count, np.arange(term_count, dtype=np.int32)
        else:
            row_count = min(self.axes.shape[0], term_count + 1)
            term_indices = check_array(self.places, "i", (term_count,), 0, row_count - 1)
        axes = check_array(self.axes, "f", (row_count, max(RANKS)))
        centres = [
            check_array(centre, "f", (width,))
            for centre, width in zip(self.centres, [max(RANKS), *embedding_widths], strict=True)
        ]
        shape = (
            min(self.landmarks.shape[0], MAX_SAMPLE_SIZE),
            COMPONENT_COUNT + sum(embedding_widths),
        )
        if shape[0] == 0:
            raise ValueError("the view has no landmarks")
        landmarks = check_array(self.landmarks, "f", shape)
        return View(
            axes,
            centres,
            landmarks,
            term_indices,
            self.neighbour_count,
            self.neighbour_weight,
            get_embedding_weight(sources),
        )


class StoredFeatures(StoredObject):
    kind: str
    sources: list[dict[str, Any]]
    view: StoredView | None
    digest: Literal[""] = ""
    """The digest is not stored, because it would let a reader confirm a guess of the table."""

    @classmethod
    def encode(cls, features: Features) -> StoredFeatures:
        sources = [
            SOURCE_SCHEMAS[name].encode(source).model_dump()
            for name, source in zip(SOURCES_BY_KIND[features.kind], features.sources, strict=True)
        ]
        view = StoredView.encode(features.view) if features.view else None
        return cls(kind=features.kind, sources=sources, view=view)

    def decode(self) -> Features:
        sources: list[Source] = [
            SOURCE_SCHEMAS[name].model_validate(source).decode()
            for name, source in zip(SOURCES_BY_KIND[self.kind], self.sources, strict=True)
        ]
        if (self.view is not None) != (self.kind in VIEW_SHARE):
            raise ValueError(f"the view does not match the features {self.kind}")
        return Features(self.kind, sources, self.view.decode(sources) if self.view else None, "")
