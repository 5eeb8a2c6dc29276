"""The words of a text that speak most for a class, and whether they account for its score.

A class's *lead* is half the gap between its score and the best other class's or, in a multi-label
model, its score. The words come from the explained text alone, so no training text is revealed.

1. Each word is transformed as a text of its own. Projecting that vector out of the text's
   estimates how far deleting the word lowers the lead.
2. The best words are deleted, and the text is transformed and scored again. The words explain the
   class if that removes at least MIN_EXPLAINED_SHARE of the lead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, Literal, NamedTuple

import numpy as np

from fewlabels.base.arrays import Floats, Indices, find_smallest_indices
from fewlabels.base.vectors import Vectors
from fewlabels.features.assembly import Features
from fewlabels.features.embeddings import Embeddings
from fewlabels.features.views import COMPONENT_COUNT
from fewlabels.models.classifier import BinaryRelevanceModel, Model
from fewlabels.models.guess_evidence import GuessedVectors
from fewlabels.models.guesses import NO_GUESS
from fewlabels.models.word_spans import Span, delete_spans, find_word_spans, get_written_words

type Cause = Literal["words", "embedding", "guess", "other"]

EXPLANATION_COLUMN = "explanation"
MAX_WORD_COUNT, MIN_RELATIVE_DROP, MIN_EXPLAINED_SHARE = 5, 0.2, 0.5
# The dense vectors of a text's words overlap, so each word gets only part of its projection.
DENSE_PROJECTION_WEIGHT = 0.5
# Dense vectors are computed for this many words of a text: those whose terms count most or, with
# no terms, the first ones, since a sentence model reads little more.
CANDIDATE_COUNT, CANDIDATE_COUNT_WITHOUT_TERMS = 20, 150
MAX_BATCH_TEXTS, MAX_BATCH_CHARACTERS = 8192, 1_000_000
CAVEATS: dict[Cause, str] = {
    "words": "",
    "embedding": "The words explain little: the embedding of the whole text decided.",
    "guess": "The words explain little: the guess decided.",
    "other": "The words explain little of the score.",
}


class Evidence(NamedTuple):
    """Why a text has a class."""

    class_name: str
    words: list[str]
    """As they are written in the text, the strongest first."""
    cause: Cause

    @property
    def caveat(self) -> str:
        return CAVEATS[self.cause]


class _Query(NamedTuple):
    """A text's row in its batch, a column of the model's scores, and the words to choose from."""

    row: int
    column: int
    words: list[str]


@dataclass(frozen=True)
class Explainer:
    features: Features
    model: Model
    class_names: Sequence[str]
    """The class name of each class index."""

    def find_evidence(
        self, texts: Sequence[str], vectors: Vectors, labels: Sequence[Sequence[str]] | None = None
    ) -> list[list[Evidence]]:
        """Return each text's Evidence for its `labels`, by default the predicted classes.

        Labels that are not classes of the model are omitted.
        """
        if labels is None:
            labels = self._predict_labels(vectors)
        names = [self.class_names[index] for index in self.model.classes]
        column_by_name = dict(zip(names, count(), strict=False))
        evidence: list[list[Evidence]] = [[] for _ in texts]
        for batch in _split_batches(texts):
            spans = list(map(find_word_spans, texts[batch]))
            queries = [
                _Query(row, column_by_name[name], list(spans[row]))
                for row, label_set in enumerate(labels[batch])
                for name in label_set
                if name in column_by_name
            ]
            results = self._explain_queries(queries, texts[batch], spans, vectors[batch])
            for query, (words, cause) in zip(queries, results, strict=True):
                evidence[batch.start + query.row].append(
                    Evidence(names[query.column], words, cause)
                )
        return evidence

    def describe_predictions(self, texts: Sequence[str], vectors: Vectors) -> list[str]:
        """Return the column `explanation` for non-empty `texts`."""
        return list(map(format_evidence, self.find_evidence(texts, vectors)))

    def build_columns(self, texts: Sequence[str]) -> dict[str, list[Any]]:
        """Return the columns of `TextClassifier.explain_predictions`."""
        evidence: list[list[Evidence]] = []
        for batch in (texts[rows] for rows in _split_batches(texts)):
            evidence += self.find_evidence(batch, self.features.transform(batch))
        evidence = [items if text else [] for text, items in zip(texts, evidence, strict=True)]
        columns: dict[str, list[Any]] = {"label": [], "words": [], "is_explained": []}
        for items in evidence:
            if isinstance(self.model, BinaryRelevanceModel):
                columns["label"].append([item.class_name for item in items])
                columns["words"].append({item.class_name: item.words for item in items})
            else:
                columns["label"].append(items[0].class_name if items else "")
                columns["words"].append(items[0].words if items else [])
            columns["is_explained"].append({item.cause for item in items} == {"words"})
        pairs = zip(texts, evidence, strict=True)
        return columns | {EXPLANATION_COLUMN: [text and format_evidence(e) for text, e in pairs]}

    def _predict_labels(self, vectors: Vectors) -> list[list[str]]:
        names, (predicted, _) = np.array(self.class_names, object), self.model.classify(vectors)
        if isinstance(self.model, BinaryRelevanceModel):
            return [sorted(names[self.model.classes[is_predicted]]) for is_predicted in predicted]
        return [[name] for name in names[predicted]]

    def _explain_queries(
        self,
        queries: list[_Query],
        texts: Sequence[str],
        spans: Sequence[dict[str, list[Span]]],
        vectors: Vectors,
    ) -> list[tuple[list[str], Cause]]:
        sources = self.features.sources
        # A user's own vectors cannot be computed for a word or a shortened text.
        if not queries or any(isinstance(s, Embeddings) and s.model is None for s in sources):
            return [([], "embedding") for _ in queries]
        queries = self._select_candidates(queries, vectors)
        chosen_spans, shortened_texts = [], []
        all_drops = self._estimate_drops(queries, vectors, is_sparse_only=False)
        for (row, _, words), drops in zip(queries, all_drops, strict=True):
            best = find_smallest_indices(-drops, MAX_WORD_COUNT)
            best = best[drops[best] > max(MIN_RELATIVE_DROP * float(drops.max(initial=0)), 1e-6)]
            chosen_spans.append([spans[row][words[index]] for index in best.tolist()])
            shortened_texts.append(delete_spans(texts[row], chain(*chosen_spans[-1])))
        rows, columns = np.array([query[:2] for query in queries]).T
        causes = self._find_causes(vectors[rows], self.features.transform(shortened_texts), columns)
        return [
            (get_written_words(texts[row], chosen), cause)
            for row, chosen, cause in zip(rows.tolist(), chosen_spans, causes, strict=True)
        ]

    def _select_candidates(self, queries: list[_Query], vectors: Vectors) -> list[_Query]:
        """Return `queries` with only the words that are worth the cost of a dense vector."""
        if not vectors.sparse.shape[1]:
            return [q._replace(words=q.words[:CANDIDATE_COUNT_WITHOUT_TERMS]) for q in queries]
        long_queries = [query for query in queries if len(query.words) > CANDIDATE_COUNT]
        if not (long_queries and vectors.dense.shape[1]):
            return queries
        all_drops = self._estimate_drops(long_queries, vectors, is_sparse_only=True)
        selected = []
        for query in queries:
            if len(query.words) > CANDIDATE_COUNT:
                best = find_smallest_indices(-next(all_drops), CANDIDATE_COUNT)
                selected.append(query._replace(words=[query.words[i] for i in best.tolist()]))
            else:
                selected.append(query)
        return selected

    def _estimate_drops(
        self, queries: list[_Query], vectors: Vectors, *, is_sparse_only: bool
    ) -> Iterator[Floats]:
        """Yield, for each query, how far the lead is estimated to fall without each word."""
        # The empty text keeps the batch from being empty.
        distinct_words = dict.fromkeys(chain([""], *(query.words for query in queries)))
        index_by_word = dict(zip(distinct_words, count(), strict=False))
        transformer = self.features.sources[0] if is_sparse_only else self.features
        words = transformer.transform(list(distinct_words))
        zeros = np.zeros((len(words), vectors.dense.shape[1]), vectors.dense.dtype)
        biases = self.model.scores(Vectors(words.sparse[:1] * 0, zeros[:1]))
        sparse_scores = self.model.scores(Vectors(words.sparse, zeros)) - biases
        sparse_scores /= np.maximum(words.sparse.power(2).sum(axis=1), 1e-9)[:, None]
        if words.dense.size:
            dense_scores = self.model.scores(Vectors(words.sparse * 0, words.dense)) - biases
            squared_norms = np.einsum("ij,ij->i", words.dense, words.dense)
            dense_scores *= DENSE_PROJECTION_WEIGHT / np.maximum(squared_norms, 1e-9)[:, None]
        word_counts = [len(query.words) for query in queries]
        all_indices = np.array([index_by_word[w] for q in queries for w in q.words], np.intp)
        all_rows = np.repeat([query.row for query in queries], word_counts)
        products = _compute_sparse_products(vectors, all_rows, words, all_indices)
        scores, start = self.model.scores(vectors), 0
        for (row, column, _), word_count in zip(queries, word_counts, strict=True):
            pairs = slice(start, start := start + word_count)
            indices = all_indices[pairs]
            parts = products[pairs, None] * sparse_scores[indices]
            if words.dense.size:
                similarities = np.maximum(words.dense[indices] @ vectors.dense[row], 0)
                parts += similarities[:, None] * dense_scores[indices]
            leads = self._compute_leads(np.vstack([scores[row], scores[row] - parts]), column)
            yield leads[0] - leads[1:]

    def _find_causes(self, vectors: Vectors, shortened: Vectors, columns: Indices) -> list[Cause]:
        """Return what decided each class, given the texts' vectors with and without their words.

        `replace` keeps the guesses that `vectors` may carry.
        """
        dense_without_embedding = vectors.dense.copy()
        dense_without_embedding[:, COMPONENT_COUNT if self.features.view else 0 :] = 0
        leads, without_words, without_embedding, without_guess = (
            self._compute_leads(self.model.scores(variant), columns)
            for variant in (
                vectors,
                replace(vectors, sparse=shortened.sparse, dense=shortened.dense),
                replace(vectors, dense=dense_without_embedding),
                _remove_guesses(vectors),
            )
        )
        threshold = np.minimum(leads, (1 - MIN_EXPLAINED_SHARE) * leads) - 1e-6
        conditions = [
            (without_guess <= 0) & (leads > 0),
            without_words < threshold,
            leads <= 0,
            (without_embedding <= 0) | (vectors.sparse.shape[1] == 0),
        ]
        choices = ["guess", "words", "other", "embedding"]
        return list(np.select(conditions, choices, "other").tolist())

    def _compute_leads(self, scores: Floats, columns: Indices | int) -> Floats:
        """Return the lead of the class at `columns` in each row. `scores` is overwritten."""
        cells = np.arange(len(scores)), columns
        own_scores: Floats = scores[cells]
        if isinstance(self.model, BinaryRelevanceModel):
            return own_scores
        scores[cells] = -np.inf
        return np.asarray((own_scores - scores.max(axis=1)) / 2)


def format_evidence(evidence: Sequence[Evidence]) -> str:
    """Return sentences such as "Words for billing: charged, twice.", each with any caveat."""
    sentences = (
        f"Words for {item.class_name}: {', '.join(item.words) or '(none)'}. {item.caveat}".rstrip()
        for item in evidence
    )
    return " ".join(sentences) or "No class applies."


def _remove_guesses(vectors: Vectors) -> Vectors:
    """Return the documents as if they had no guess. What other guesses say about them remains."""
    if not isinstance(vectors, GuessedVectors):
        return vectors
    evidence = vectors.evidence
    guesses = replace(evidence.guesses, indices=np.full_like(evidence.guesses.indices, NO_GUESS))
    evidence = replace(evidence, guesses=guesses, ranks=np.zeros_like(evidence.ranks))
    return replace(vectors, evidence=evidence)


def _compute_sparse_products(
    texts: Vectors, text_rows: Indices, words: Vectors, word_rows: Indices
) -> Floats:
    """Return the inner product of each pair's sparse blocks, in time linear in the words' terms."""
    terms = words.sparse[word_rows].tocoo()
    if not terms.nnz:
        return np.zeros(len(word_rows))
    weights = terms.data * texts.sparse[text_rows[terms.row], terms.col]
    return np.bincount(terms.row, weights, len(word_rows))


def _split_batches(texts: Sequence[str]) -> Iterator[slice]:
    start = character_count = 0
    for stop, text in enumerate(texts, 1):
        character_count += len(text)
        is_full = stop - start == MAX_BATCH_TEXTS or character_count >= MAX_BATCH_CHARACTERS
        if is_full or stop == len(texts):
            yield slice(start, stop)
            start, character_count = stop, 0
