"""The model that scores a document by its text and its guess, and the features that it reads."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import softmax

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.classifier import LinearModel, Model
from fewlabels.models.guess_evidence import GuessedVectors
from fewlabels.models.guess_prior import GuessPrior, compute_typical_sharpness
from fewlabels.models.guesses import NO_GUESS

# A confusion is smoothed with this share of the count expected under independence, plus this count.
SMOOTHING_SHARE, SMOOTHING_COUNT = 0.02, 0.1
# The features of a chunk of documents fit in the processor's cache.
MAX_CHUNK_SCORES, MIN_CHUNK_SIZE = 200_000, 1000


def align_scores(scores: Floats, columns: Indices, classes: Indices, fill_value: float) -> Floats:
    """Rearrange `scores`, which has a column for each class in `columns`, to `classes`."""
    if np.array_equal(columns, classes):
        return scores
    aligned = np.full((len(scores), len(classes)), fill_value, np.float32)
    _, source, target = np.intersect1d(columns, classes, return_indices=True)
    aligned[:, target] = scores[:, source]
    return aligned


def compute_confusions(values: Indices, columns: Indices, shape: tuple[int, int]) -> csr_array:
    """Return log P(value | class) from labelled pairs, up to a constant for each value.

    There is a row for each value, the last for NO_GUESS. It is 0 for a pair that never occurs.
    """
    counts = csr_array((np.ones(len(values), np.float32), (values % shape[0], columns)), shape)
    pairs = counts.tocoo()
    expected_counts = counts.sum(axis=1)[pairs.row] * counts.sum(axis=0)[pairs.col] / len(values)
    counts.data = np.log1p(pairs.data / (SMOOTHING_SHARE * expected_counts + SMOOTHING_COUNT))
    return counts


@dataclass(frozen=True)
class GuessFeatures:
    """Computes the features of guessed documents for the class indices in `classes`."""

    classes: Indices
    value_columns: Indices
    """For each value of the guesses, its index into `classes` or -1. A last -1 is for NO_GUESS."""
    text_model: Model | None
    """A model of the texts that was fitted to none of the labels that weight these features."""
    confusions: csr_array | None
    """From `compute_confusions` on the labels of `text_model`, if it has any."""

    def compute_shared(self, documents: GuessedVectors) -> list[Floats]:
        """Return five documents-by-classes arrays, each with one weight for all classes.

        They are the guess, the guess times the rank of its confidence, the smoothed guess, the text
        model's probabilities, and those probabilities where no class is guessed.
        """
        evidence, class_count = documents.evidence, len(self.classes)
        columns = self.value_columns[documents.value_indices][:, None]
        guessed = (columns == np.arange(class_count)).astype(np.float32)
        smoothed_columns = self.value_columns[evidence.smoothed_values]
        smoothed = align_scores(
            evidence.smoothed[documents.rows], smoothed_columns, np.arange(class_count), 0
        )
        text = np.zeros_like(guessed)
        if model := self.text_model:
            is_linear = isinstance(model, LinearModel)
            # Other models' scores are log-probabilities.
            sharpness = compute_typical_sharpness(class_count) if is_linear else 1
            scores = align_scores(model.scores(documents), model.classes, self.classes, -1e9)
            logits = np.multiply(scores, sharpness, dtype=np.float32)
            if self.confusions is not None:
                logits += self.confusions[documents.value_indices].toarray()
            text = softmax(logits, axis=1)
        ranked = guessed * evidence.ranks[documents.rows, None]
        return [guessed, ranked, smoothed, text, text * (columns < 0)]

    def compute_specific(self, documents: GuessedVectors) -> Vectors:
        """Return the features that have a weight for each class.

        The sparse block has an indicator for each value and for NO_GUESS, then the same times the
        rank of the confidence. The dense block has the smoothed guesses.
        """
        evidence, count, width = documents.evidence, len(documents), len(self.value_columns)
        columns = np.where(documents.value_indices == NO_GUESS, width - 1, documents.value_indices)
        blocks = [
            csr_array((data, columns, np.arange(count + 1)), (count, width))
            for data in (np.ones(count, np.float32), evidence.ranks[documents.rows])
        ]
        return Vectors(hstack(blocks, format="csr"), evidence.smoothed[documents.rows])


@dataclass(frozen=True)
class GuessModel(LinearModel):
    """A linear model of the text, plus terms of the guess for documents that are GuessedVectors."""

    features: GuessFeatures
    shared_weights: Floats
    specific_weights: Floats
    """A column for each of `classes`."""
    class_factors: Floats
    """For each of `classes`, the factor on all scores of the documents predicted as that class."""
    prior: GuessPrior | None = None
    """The model of no labels."""
    prior_shares: tuple[float, float] = (0.0, 0.0)
    """Its share of the scores of a document with a guessed class, and of one without."""
    text_model: Model | None = None
    """The text classifier's model of all labels."""
    text_shares: tuple[float, float] = (0.0, 0.0)
    """Its share of the scores of a document with a guess, and of one without."""

    def compute_decision(self, documents: Vectors) -> Floats:
        if not isinstance(documents, GuessedVectors):
            return super().compute_decision(documents)
        size = max(MAX_CHUNK_SCORES // len(self.classes), MIN_CHUNK_SIZE)
        starts = range(0, max(len(documents), 1), size)
        return np.vstack([self._score_chunk(documents[start : start + size]) for start in starts])

    def _score_chunk(self, documents: GuessedVectors) -> Floats:
        scores = self.features.compute_specific(documents).project(self.specific_weights)
        shared = self.features.compute_shared(documents)
        for weight, feature in zip(self.shared_weights.tolist(), shared, strict=True):
            scores += weight * feature
        scores += to_class_columns(super().compute_decision(documents))
        values = documents.value_indices[:, None]
        if model := self.text_model:
            text_scores = model.scores(documents)
            if not isinstance(model, LinearModel):
                text_scores = 2 * softmax(text_scores, axis=1) - 1
            shares = np.where(values != NO_GUESS, *self.text_shares)
            scores *= 1 - shares
            scores += shares * align_scores(text_scores, model.classes, self.classes, -1)
        if self.prior:
            shares = np.where(self.features.value_columns[values] >= 0, *self.prior_shares)
            scores *= 1 - shares
            scores += shares * self.prior.compute_scores(shared)
        scores *= self.class_factors[scores.argmax(axis=1), None]
        return to_hyperplanes(scores)


def to_hyperplanes(columns: Floats) -> Floats:
    """Convert a last axis of classes to LinearModel's layout, which has one column for two."""
    return np.diff(columns) / 2 if columns.shape[-1] == 2 else columns


def to_class_columns(hyperplanes: Floats) -> Floats:
    """Convert a last axis in LinearModel's layout to one with a column for each class."""
    return np.hstack([-hyperplanes, hyperplanes]) if hyperplanes.shape[-1] == 1 else hyperplanes
