"""The model of no labels, which predicts each guess and follows the guesses' frequencies."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fewlabels.base.arrays import Floats

# The weight of the guess in a document's probabilities, and its slope in the confidence's rank.
GUESS_WEIGHT, RANK_SLOPE = 0.7, 0.3
# The weight of the class names' log-probabilities, where the smoothed guesses have weight 1.
NAME_WEIGHT = 0.15
# `fit_calibration` gives a linear model of no labels this share of the typical sharpness.
SHARPNESS_SHARE = 2 / 3
MIN_PROBABILITY = 1e-6


def compute_typical_sharpness(class_count: int) -> float:
    """Return the logits that one unit of a linear model's score is typically worth."""
    return 1 + 0.8 * math.log(class_count)


@dataclass(frozen=True)
class GuessPrior:
    """A mixture of the guess and a softmax of the text, which stands alone if there is no guess."""

    biases: Floats
    """The softmax's bias for each class."""

    def compute_scores(self, shared: list[Floats]) -> Floats:
        """Return scaled log-probabilities, given the result of `GuessFeatures.compute_shared`."""
        guessed, ranked, *_ = shared
        sharpness = compute_typical_sharpness(len(self.biases))
        text = softmax(_compute_logits(shared) + self.biases, axis=1)
        # A weight above 0.5 makes the guess the best class, whatever the text.
        weights = guessed * (GUESS_WEIGHT + RANK_SLOPE * ranked).clip(0.55, 0.95)
        probabilities = weights + (1 - weights.sum(axis=1, keepdims=True)) * text
        return np.asarray(np.log(probabilities + MIN_PROBABILITY) / (SHARPNESS_SHARE * sharpness))


def fit_guess_prior(shared: list[Floats]) -> GuessPrior:
    """Fit the prior to the result of `GuessFeatures.compute_shared` for a random sample."""
    guessed = shared[0]
    counts = guessed.sum(axis=0)
    # Centring keeps the class names from shifting the frequencies.
    means = guessed.sum(axis=1) @ _compute_logits(shared) / max(float(counts.sum()), 1)
    # The documents with no guess count for the classes with none: a rule for "spam" leaves "ham"
    # blank. Where most classes are guessed, such a class gets only an average class's part.
    is_unguessed = counts == 0
    part_count = np.bincount(is_unguessed).max()
    counts[is_unguessed] = (len(guessed) - counts.sum()) / part_count
    return GuessPrior(np.log(counts + 0.5) - means)


def _compute_logits(shared: list[Floats]) -> Floats:
    _, _, smoothed, names, _ = shared
    scores = smoothed + NAME_WEIGHT * np.log(names + MIN_PROBABILITY)
    return np.asarray(compute_typical_sharpness(scores.shape[1]) * scores)
