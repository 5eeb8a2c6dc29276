"""Checks of the guesses against the labels, for what a regression would learn only slowly."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, gammaln

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.models.guess_evidence import GuessedVectors
from fewlabels.models.guesses import NO_GUESS

# A class with no label is doubted once random labels would have included about this many of it.
UNCONFIRMED_COUNT, MIN_CLASS_FACTOR = 3, 0.05
# A doubted value is refuted once this many of its documents have other labels.
MIN_REFUTING_COUNT = 10
# Fewer suffice if so many, and this share, are of one class that is never guessed.
MIN_SYNONYM_COUNT, MIN_SYNONYM_SHARE = 3, 0.7
# Evidence of random guesses takes effect linearly between these label counts. The first labels are
# picked where the guesses are doubtful, so real guesses look random on them too.
RANDOM_LABEL_COUNTS = (10, 40)


@dataclass(frozen=True)
class GuessChecks:
    """The guesses of `pool`, and the `labels` of its `rows`."""

    pool: GuessedVectors
    value_classes: Indices
    """For each value of the guesses, its class index or -1. A last -1 is for NO_GUESS."""
    rows: Indices
    labels: Indices

    def compute_random_share(self) -> float:
        """Return the weight, from 0 to 1, of the hypothesis that the guesses are random."""
        values = self.pool.value_indices
        if (values == NO_GUESS).all():
            return 1.0
        label_odds = _compute_label_odds(values[self.rows], self.labels, self.value_classes)
        # Labels picked where the guesses are doubtful cannot show that all guesses are random.
        log_odds = self.pool.evidence.log_odds + max(label_odds, 0)
        weight = np.interp(len(self.rows), RANDOM_LABEL_COUNTS, (0, 1))
        return float(weight * max(0, 1 - 2 * expit(log_odds)))

    def compute_class_factors(self, classes: Indices) -> Floats:
        """Return 1 for each of `classes`, or less if it is guessed often and yet has no label.

        That shortens its documents' distances, so that a strategy picks them until a label confirms
        the class or the model abandons it. A confident guess would otherwise never be checked.
        """
        guessed = self.value_classes[self.pool.value_indices]
        counts = np.bincount(guessed[guessed >= 0], minlength=classes.max() + 1)[classes]
        expected_counts = counts / len(guessed) * len(self.labels)
        factors = np.exp(-((expected_counts / UNCONFIRMED_COUNT) ** 2)).clip(MIN_CLASS_FACTOR)
        return np.where(np.isin(classes, self.labels), 1, factors)

    def find_refuted_values(self) -> Mask:
        """Mark each value that is a doubted class, and whose documents' labels show it to be none.

        With no class list, "pos" and "unclear" are classes to begin with, even if people then label
        the first "positive" and never use the second.
        """
        classes, width = self.value_classes, len(self.value_classes)
        if len(np.unique(self.labels)) < 2:
            return np.zeros(width, bool)
        pairs = self.pool.value_indices[self.rows] % width, self.labels
        counts = csr_array((np.ones(len(self.rows)), pairs), (width, self.labels.max() + 1))
        totals = counts.sum(axis=1)
        min_counts = np.maximum(MIN_SYNONYM_COUNT, MIN_SYNONYM_SHARE * totals)
        is_synonym = counts.max(axis=1).toarray() >= min_counts
        # A guesser often confuses two real classes on the doubtful documents that are picked first.
        is_synonym &= ~np.isin(counts.argmax(axis=1), classes)
        is_doubted = self.compute_class_factors(classes.clip(0)) < 0.5
        return np.asarray(
            (classes >= 0) & is_doubted & (is_synonym | (totals >= MIN_REFUTING_COUNT))
        )


def _compute_label_odds(values: Indices, labels: Indices, value_classes: Indices) -> float:
    """Return the log Bayes factor for `labels` that depend on the guessed `values`.

    Under dependence, each value's labels have a Dirichlet prior with one pseudo-label spread as all
    labels are, and one for the value's own class.
    """
    class_shares = (np.bincount(labels) + 1) / (len(labels) + labels.max() + 1)
    pairs, counts = np.unique([values, labels], axis=1, return_counts=True)
    shares = class_shares[pairs[1]]
    own_classes = value_classes[pairs[0]]
    priors = shares + np.where(own_classes < 0, shares, own_classes == pairs[1])
    value_counts = np.unique(values, return_counts=True)[1]
    dependent = (gammaln(priors + counts) - gammaln(priors)).sum() - gammaln(2 + value_counts).sum()
    return float(dependent - counts @ np.log(shares))
