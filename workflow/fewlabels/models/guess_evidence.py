"""Document vectors that carry each document's guess, and what its text says about that guess."""

from dataclasses import dataclass

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.guesses import NO_GUESS, Guesses
from fewlabels.models.ridge import RidgeProblem, solve_ridge

# The model of the guesses is fitted to the first so many, since the pool is in random order.
MAX_SAMPLE_SIZE = 3000
# It has a column for each of the most frequent values, up to this many.
MAX_SMOOTHED_COUNT = 200
RIDGE_PENALTY = 1.0
# The mean and standard deviation of the correlation between real guesses and that model's scores.
TYPICAL_CORRELATION, CORRELATION_SPREAD = 0.3, 0.15
# The standard deviation of that correlation's z-score for guesses that are unrelated to the texts.
NULL_SPREAD = 1.5
# With fewer guesses, real ones often show no correlation either.
MIN_TESTED_COUNT = 1000
# A value's mean rank is shrunk toward 0 with this many pseudo-documents.
RANK_PRIOR_COUNT = 10


@dataclass(frozen=True, eq=False)
class GuessEvidence:
    """The features of the guesses. They depend on neither the labels nor the class list."""

    guesses: Guesses
    ranks: Floats
    """The quantile of each document's confidence, minus the mean for its value; 0 if missing."""
    smoothed: Floats
    """Each document's scores for `smoothed_values`, from a model of the other guesses."""
    smoothed_values: Indices
    log_odds: float
    """The log Bayes factor for guesses that depend on the texts, against random ones."""


@dataclass(frozen=True)
class GuessedVectors(Vectors):
    """Vectors whose subsets keep their guesses. Inner products are those of the texts alone."""

    evidence: GuessEvidence
    rows: Indices
    """Each document's index into the arrays of `evidence`."""

    def __getitem__(self, rows: Indices | slice) -> GuessedVectors:
        return GuessedVectors(self.sparse[rows], self.dense[rows], self.evidence, self.rows[rows])

    @property
    def value_indices(self) -> Indices:
        """Each document's index into the values of the guesses, or NO_GUESS."""
        return self.evidence.guesses.indices[self.rows]


def attach_guesses(
    vectors: Vectors, guesses: Guesses, training_count: int | None = None
) -> GuessedVectors:
    """Return `vectors` with `guesses`. Only the first `training_count` documents are fitted."""
    guessed = np.flatnonzero(guesses.indices[:training_count] != NO_GUESS)
    sample = guessed[:MAX_SAMPLE_SIZE]
    counts = np.bincount(guesses.indices[sample])
    values = np.argsort(-counts, kind="stable")[: min(MAX_SMOOTHED_COUNT, (counts > 1).sum())]
    targets = (guesses.indices[sample, None] == values).astype(np.float32)
    smoothed, log_odds = np.zeros((len(vectors), len(values)), np.float32), 0.0
    if len(values):
        smoothed = _smooth_targets(vectors, sample, targets)
        # A value that is guessed too often would otherwise be favoured a second time.
        smoothed -= smoothed[sample].mean(axis=0)
        log_odds = _compute_log_odds(targets - targets.mean(axis=0), smoothed[sample])
    ranks = _rank_confidences(guesses, guessed)
    evidence = GuessEvidence(guesses, ranks, smoothed, values, log_odds)
    return GuessedVectors(vectors.sparse, vectors.dense, evidence, np.arange(len(vectors)))


def _rank_confidences(guesses: Guesses, guessed: Indices) -> Floats:
    """Return `GuessEvidence.ranks`, with the quantiles and means of the documents `guessed`."""
    confidences, indices = guesses.confidences, guesses.indices
    is_given = np.isfinite(confidences) & (indices != NO_GUESS)
    rows = guessed[is_given[guessed]]
    reference = np.sort(confidences[rows])
    positions = reference.searchsorted(confidences) + reference.searchsorted(confidences, "right")
    ranks = (positions - len(rows)) / max(2 * len(rows), 1)
    # A guesser is most confident of the class that it guesses too often.
    width = len(guesses.values) + 1
    sums, counts = (np.bincount(indices[rows], weights, width) for weights in (ranks[rows], None))
    means = sums / (counts + RANK_PRIOR_COUNT)
    return np.where(is_given, ranks - means[indices], 0).astype(np.float32)


def _smooth_targets(vectors: Vectors, sample: Indices, targets: Floats) -> Floats:
    """Return the scores of a ridge regression on `sample`, leave-one-out for that sample."""
    documents = vectors[sample]
    is_known, no_features = np.ones(targets.shape, bool), np.zeros((*targets.T.shape, 0), "f4")
    kernel = documents.gram(documents)
    solution = solve_ridge(
        RidgeProblem(documents, kernel, targets, is_known, no_features, RIDGE_PENALTY)
    )
    scores = vectors.project(documents.compute_weighted_sums(solution.duals)) + solution.biases
    scores[sample] = targets - solution.held_out_residuals
    return scores.astype(np.float32, copy=False)


def _compute_log_odds(targets: Floats, scores: Floats) -> float:
    """Return the log Bayes factor for a typical correlation of two centred arrays, against none."""
    norms = float(np.linalg.norm(targets) * np.linalg.norm(scores))
    if not norms or len(targets) < MIN_TESTED_COUNT:
        return 0.0
    correlation, null_variance = np.vdot(targets, scores) / norms, NULL_SPREAD**2 / len(targets)
    variance = null_variance + CORRELATION_SPREAD**2
    # A negative correlation speaks for random guesses no more than none does.
    correlation = max(float(correlation), 0)
    squares = correlation**2 / null_variance - (correlation - TYPICAL_CORRELATION) ** 2 / variance
    return float(squares - np.log(variance / null_variance)) / 2
