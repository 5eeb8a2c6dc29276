"""Convert a model's scores to calibrated probabilities, and summarize them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.formatting import format_count
from fewlabels.base.vectors import Vectors
from fewlabels.models.classifier import MAX_SCORES_PER_CHUNK, LinearModel, Model, pop_best_scores
from fewlabels.models.cross_validation import CrossValidation, ScoredFold

CONFIDENT_PROBABILITY = 0.9
# With fewer labels, the probabilities of benchmarks/calibration.py's corpora can be 10 points off.
MIN_RELIABLE_LABEL_COUNT = 100
# Classes with lower scores add almost nothing to the odds against the best.
MAX_COMPETING_CLASSES = 50
# The softmax regression of models/guided.py has a share of an SVM's typical sharpness, which rises
# with its skill in cross-validation. Its plain folds have a multiple of an SVM's weight.
POSTERIOR_SKILLS, POSTERIOR_SHARPNESS_FACTORS = (0.08, 0.73), (0.3, 0.88)
POSTERIOR_PLAIN_FACTOR = 3
# The skill of a model with no labels, and the number of labels that it counts as.
PRIOR_SKILL, PRIOR_SKILL_WEIGHT = 0.55, 10


@dataclass(frozen=True)
class Calibration:
    """A softmax in which the classes behind the best count for less than their sum.

    The odds against the best class are (Σ exp(-sharpness · gap / crowding)) ^ crowding, over the
    gaps between its score and the others'. A crowding of 1 is the usual softmax, which is either
    underconfident when many classes have similar scores, or overconfident when they do not.
    """

    sharpness: float
    crowding: float = 0.8

    def compute_probabilities(self, scores: Floats) -> Floats:
        """Return an array shaped like `scores` whose rows sum to 1."""
        best = np.arange(len(scores)), scores.argmax(axis=1)
        other_scores = scores.astype(float)
        other_scores[best] = -np.inf
        second = other_scores.max(axis=1, keepdims=True)
        shares = np.exp(self.sharpness / self.crowding * (other_scores - second))
        share_sum = shares.sum(axis=1, keepdims=True)
        odds = np.exp(self.sharpness * (second - scores[best][:, None])) * share_sum**self.crowding
        shares *= odds / share_sum
        shares[best] = 1
        return np.asarray(shares / (1 + odds))


def fit_calibration(
    held_out: CrossValidation, random_samples: Sequence[ScoredFold] = ()
) -> Calibration:
    """Return the calibration under which the best class is right as often as its probability says.

    `random_samples` are further labelled documents that the model was not trained on, such as an
    audit's. The sharpness is the posterior mean of its logarithm, computed on a grid.
    """
    from fewlabels.models.guided import GuidedClassifier  # A saved model does not need it.

    classifier, class_count = held_out.classifier, len(held_out.model.classes)
    label_count = len(held_out.rows)
    prior_sharpness, plain_share = _estimate_prior_sharpness(held_out), 1 / class_count
    if isinstance(classifier, GuidedClassifier) and classifier.is_posterior_only(label_count):
        skill = _estimate_skill(held_out)
        prior_sharpness *= float(np.interp(skill, POSTERIOR_SKILLS, POSTERIOR_SHARPNESS_FACTORS))
        plain_share = min(POSTERIOR_PLAIN_FACTOR * plain_share, 1)
    log_grid = np.linspace(np.log(0.05), np.log(50), 120)
    # The prior is Student's t with 3 degrees of freedom, so scores of another scale override it.
    loss = 2 * np.log1p(((log_grid - np.log(prior_sharpness)) / 0.18) ** 2 / 3)
    # With one or two labels a class, a fold's model differs too much from the full model.
    fold_weight = label_count**2 / (label_count**2 + (2.5 * class_count) ** 2)
    # Holding out an actively selected label biases the plain folds, the more so with many classes.
    plain_share = max(plain_share, held_out.label_randomness)
    weighted_folds = [(held_out.plain_folds, fold_weight * plain_share), (random_samples, 1.0)]
    if plain_share < 1:
        weighted_folds.append((held_out.pseudo_labelled_folds, fold_weight * (1 - plain_share)))
    # A small random sample may have no error by chance, so its targets are smoothed (Platt 1999).
    smoothing = held_out.label_randomness / (label_count + 2)
    for folds, weight in weighted_folds:
        for fold in folds:
            loss += weight * _compute_log_losses(fold, np.exp(log_grid), smoothing)
    return Calibration(float(np.exp(np.average(log_grid, weights=np.exp(loss.min() - loss)))))


def _estimate_skill(held_out: CrossValidation) -> float:
    """Return the plain folds' accuracy, scaled so that chance is 0 and no error is 1."""
    hits = [hit for fold in held_out.plain_folds for hit in fold.is_correct.tolist()]
    chance = 1 / len(held_out.model.classes)
    skill_sum = (sum(hits) - chance * len(hits)) / (1 - chance)
    return float((skill_sum + PRIOR_SKILL * PRIOR_SKILL_WEIGHT) / (len(hits) + PRIOR_SKILL_WEIGHT))


def _estimate_prior_sharpness(held_out: CrossValidation) -> float:
    """Return the sharpness that linear models of this size had on the development corpora.

    The scores of other models are log-probabilities, so their sharpness starts from 1.
    """
    class_count, label_count = len(held_out.model.classes), len(held_out.rows)
    typical = 1 + 0.8 * math.log(class_count) if isinstance(held_out.model, LinearModel) else 1
    # Classes with a single label estimate the share of documents in classes not yet seen.
    singleton_count = sum(
        int(np.isin(fold.labels, fold.classes, invert=True).sum()) for fold in held_out.plain_folds
    )
    unseen_share = (
        singleton_count / max(sum(len(fold.rows) for fold in held_out.plain_folds), 1) / 2
    )
    return (
        typical
        * (1 - unseen_share)
        * (label_count + class_count / 3)
        / (label_count + class_count / 2)
    )


def _compute_log_losses(fold: ScoredFold, sharpnesses: Floats, smoothing: float) -> Floats:
    """Return the log loss of the best class's probability for each of `sharpnesses`."""
    top_scores = np.sort(fold.scores, axis=1)[:, -MAX_COMPETING_CLASSES:]
    gaps, targets = top_scores[:, -1:] - top_scores[:, :-1], fold.is_correct * (1 - smoothing)
    crowding = Calibration.crowding
    losses = []
    for sharpness in sharpnesses.tolist():
        best = 1 / (1 + np.exp(-sharpness / crowding * gaps).sum(axis=1) ** crowding)
        losses.append(-targets @ np.log(best + 1e-4) - (1 - targets) @ np.log(1 - best + 1e-4))
    return np.array(losses)


class ClassRanking(NamedTuple):
    """Each document's two most probable classes, with the first one's distance and probability."""

    best: Indices
    second: Indices
    distance: Floats
    probability: Floats


def rank_classes(model: Model, calibration: Calibration, documents: Vectors) -> ClassRanking:
    results = []
    for batch in documents.iter_chunks(MAX_SCORES_PER_CHUNK // len(model.classes)):
        scores = model.scores(batch)
        probability = calibration.compute_probabilities(scores).max(axis=1)
        best, distance = pop_best_scores(scores)
        second = scores.argmax(axis=1)
        results.append((model.classes[best], model.classes[second], distance, probability))
    return ClassRanking(*map(np.concatenate, zip(*results, strict=True)))


@dataclass(frozen=True)
class ConfidenceSummary:
    """How many of a model's predictions are confident, and how many of those should be right."""

    row_count: int
    confident_count: int
    expected_correct_count: float
    has_few_labels: bool
    unfamiliar_count: int = 0
    """Unfamiliar texts are never among the confident ones, since their probability is lowered."""
    is_different_population: bool = False
    """Whether the texts as a whole differ from the training table, which voids the calibration."""
    is_multi_label: bool = False
    """Whether a prediction is a set of classes, which is right only if all of it is."""

    @classmethod
    def from_probabilities(
        cls,
        probability: Floats,
        label_count: int = MIN_RELIABLE_LABEL_COUNT,
        unfamiliar_count: int = 0,
    ) -> Self:
        """`probability` is that of each predicted class, and NaN for a row with no text."""
        confident = probability[probability >= CONFIDENT_PROBABILITY]
        row_count = int(np.isfinite(probability).sum())
        has_few_labels = label_count < MIN_RELIABLE_LABEL_COUNT
        return cls(
            row_count, len(confident), float(confident.sum()), has_few_labels, unfamiliar_count
        )

    def __str__(self) -> str:
        sentences = [self._describe_confident()]
        if self.unfamiliar_count:
            sentences.append(
                f"That leaves out {format_count(self.unfamiliar_count, 'unfamiliar text')} "
                f"({_format_percent(self.unfamiliar_count / self.row_count)}), which the model "
                "knows little of: see the column is_unfamiliar."
            )
        if self.is_different_population:
            sentences.append(
                "These texts as a whole differ from the table that the model was trained on, so "
                "even its confident labels may be wrong. Check a sample, or train on such texts."
            )
        return "\n".join(sentences)

    def _describe_confident(self) -> str:
        subject = "the model's label sets" if self.is_multi_label else "the model's labels"
        if not self.confident_count:
            return f"None of {subject} has a probability of {CONFIDENT_PROBABILITY} or more."
        share = _format_percent(self.confident_count / self.row_count).capitalize()
        finding = f"{share} of {subject} have a probability of {CONFIDENT_PROBABILITY} or more"
        if self.is_different_population:
            return f"{finding}."
        if self.has_few_labels:
            return (
                f"{finding}, but with under {MIN_RELIABLE_LABEL_COUNT} labels that is only a rough "
                "guide."
            )
        accuracy = _format_percent(min(self.expected_correct_count / self.confident_count, 0.999))
        outcome = "right in every class" if self.is_multi_label else "right"
        return f"{finding}; expect {accuracy} of those to be {outcome}."


def _format_percent(share: float) -> str:
    """Format `share` as a whole percentage, without rounding it to 0% or 100%."""
    if 0.995 <= share < 1:
        return "over 99%"
    return "under 1%" if 0 < share <= 0.005 else f"{share:.0%}"
