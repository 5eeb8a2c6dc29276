"""Why a job's document has a class: its words, and the most similar labelled texts."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fewlabels.base.arrays import Indices, create_rng, find_smallest_indices
from fewlabels.base.formatting import format_excerpt
from fewlabels.base.progress import ProgressCallback, ignore_progress
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.documents import NO_DOCUMENT
from fewlabels.labelling.training.fit import Fit
from fewlabels.models.explanation import Evidence, Explainer

SIMILAR_TEXT_COUNT, EXCERPT_LENGTH = 3, 80
# A whole table is compared with a sample of at most this many labelled texts, in linear time.
MAX_REFERENCE_COUNT = 5000
CHUNK_SIZE = 4096


class SimilarText(NamedTuple):
    id: Any
    text: str
    labels: LabelSet

    def __str__(self) -> str:
        labels = " + ".join(self.labels) or "no class"
        return f'"{format_excerpt(self.text, EXCERPT_LENGTH)}" ({labels}, id {self.id})'


class Explanation(NamedTuple):
    evidence: list[Evidence]
    similar_texts: list[SimilarText]


def explain_rows(fit: Fit, progress: ProgressCallback = ignore_progress) -> list[str]:
    """Return the explanation of the model's label for each row of the index; "" with no text."""
    explainer, pool, texts = _create_explainer(fit), fit.learner.pool, fit.index.pool_texts
    if explainer is None:
        return [""] * len(fit.index.ids)
    reference = np.sort(
        create_rng("similar texts").permutation(fit.training_set.documents)[:MAX_REFERENCE_COUNT]
    )
    descriptions = {document: str(_get_similar_text(fit, document)) for document in reference}
    explanations = {NO_DOCUMENT: ""}
    for start in range(0, len(pool), CHUNK_SIZE):
        progress("Explaining predictions", start, len(pool))
        documents = np.arange(start, min(start + CHUNK_SIZE, len(pool)))
        words = explainer.describe_predictions(texts[start : start + CHUNK_SIZE], pool[documents])
        neighbours = _find_neighbours(fit, documents, reference)
        for document, text, similar in zip(documents.tolist(), words, neighbours, strict=True):
            listing = "; ".join(descriptions[other] for other in similar)
            explanations[document] = (
                f"{text} Similar labelled texts: {listing}." if listing else text
            )
    progress("Explaining predictions", len(pool), len(pool))
    return [explanations[document] for document in fit.index.pool.document_by_row.tolist()]


def explain_label(fit: Fit, document_id: Any, class_names: Sequence[str]) -> Explanation | None:
    """Explain `class_names` for a document that trains the model. Return None for any other.

    So nothing is explained for an audit's document, whose label the model must not influence.
    """
    index, explainer, training = fit.index, _create_explainer(fit), fit.training_set.documents
    row = index.row_by_id.get(document_id)
    if explainer is None or row is None or index.pool.document_by_row[row] not in training:
        return None
    documents = index.pool.document_by_row[[row]]
    (evidence,) = explainer.find_evidence(
        [index.texts[row]], fit.learner.pool[documents], [class_names]
    )
    (similar,) = _find_neighbours(fit, documents, training)
    return Explanation(evidence, [_get_similar_text(fit, document) for document in similar])


def _create_explainer(fit: Fit) -> Explainer | None:
    return Explainer(fit.features, fit.model, fit.training_set.class_names) if fit.model else None


def _find_neighbours(fit: Fit, documents: Indices, reference: Indices) -> Iterator[list[int]]:
    """Yield the members of `reference` that are most similar to each document, except itself."""
    similarities = fit.learner.pool[documents].gram(fit.learner.pool[reference])
    similarities[documents[:, None] == reference] = 0
    for row in similarities:
        nearest = find_smallest_indices(-row, SIMILAR_TEXT_COUNT)
        yield reference[nearest[row[nearest] > 0]].tolist()


def _get_similar_text(fit: Fit, document: int) -> SimilarText:
    row = fit.index.pool.document_rows[document]
    return SimilarText(fit.index.ids[row], fit.index.texts[row], fit.training_set.labels[document])
