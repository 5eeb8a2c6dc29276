"""The stopping rule that labelling jobs report and studies evaluate.

The aim is that tripling the labels after "stop" adds under 3 points of macro-F1. That requires two
conditions. The later half of the labels must have changed few predictions, since stability over a
few rounds (Bloodgood and Vijay-Shanker 2009) shows only that the last batches were uninformative.
And the labels must cover all regions of the pool, or a cluster of documents may never have been
seen. Run benchmarks/stopping.py after changing any constant here.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, Mask
from fewlabels.base.formatting import format_count
from fewlabels.base.vectors import Vectors
from fewlabels.learning.learner import CHECKPOINT_GROWTH, Assessment, Learner
from fewlabels.models.guess_evidence import GuessedVectors
from fewlabels.strategies.auto import compute_coverage
from fewlabels.strategies.geometry import SAMPLE_SIZE

# The fewest labels between the two compared models. Fewer seldom change even a poor model.
MIN_WINDOW_SIZE = 50
# The weight of a label in the first batch, which no model selected and which may be very large.
FIRST_BATCH_WEIGHT = 0.1
# A model of more labels than this is not refitted if its predictions are not stored.
REFIT_LIMIT = 2000
# The largest change that counts as stable, as 1 - macro-F1 of earlier against current predictions.
MAX_STABLE_CHANGE = 0.008
# A model fits each label, correct or not, so a change on a labelled document has a low weight.
LABELLED_WEIGHT = 0.05
# A class is rare below this share of the mean class size. A newly labelled member of it has a
# higher weight, since it may be the first of a new cluster.
RARE_CLASS_SHARE, RARE_CLASS_WEIGHT = 0.1, 0.3
# At most this share of the documents may have no label in their neighbourhood.
MAX_UNCOVERED_SHARE = 0.1
# A cluster larger than this share of the pool is found early, so it needs no check.
LARGE_CLUSTER_SHARE = 0.03
# With at most this many classes, a cluster as small as the smallest class affects macro-F1.
REFERENCE_CLASS_COUNT = 8
# The number of documents that are checked for a label in their neighbourhood.
PROBE_COUNT = 250
# A class's clusters are estimated from this many members, and capped at this count.
MEMBER_SAMPLE_SIZE, MAX_CLUSTER_COUNT = 40, 6


class Verdict(StrEnum):
    CONTINUE = "go on"
    UNDECIDED = "cannot tell yet"
    STOP = "stop"
    EXHAUSTED = "nothing left"


@dataclass(frozen=True)
class Advice:
    """A verdict on whether more labels are worthwhile, with its reason."""

    verdict: Verdict
    reason: str
    """A clause for the user, with no initial capital or full stop."""
    required_action: str | None = None
    """For `Verdict.UNDECIDED`, what the user must do to get a decision, as a clause."""

    @property
    def worthwhile(self) -> bool:
        return self.verdict not in (Verdict.STOP, Verdict.EXHAUSTED)

    def __str__(self) -> str:
        return {
            Verdict.CONTINUE: f"More labels still seem worthwhile: {self.reason}.",
            Verdict.UNDECIDED: "We cannot tell yet whether more labels are worthwhile: "
            f"{self.reason}. To settle it, {self.required_action}.",
            Verdict.STOP: f"More labels no longer seem worthwhile: {self.reason}.",
            Verdict.EXHAUSTED: f"No document is left to pick: {self.reason}.",
        }[self.verdict]


def get_stopping_advice(learner: Learner, is_available: Mask | None = None) -> Advice:
    """Decide whether more labels are worthwhile.

    `is_available` marks the documents that can still be labelled; by default, all unlabelled ones.
    """
    assessment, label_count = learner.assess_pool(), learner.cumulative_label_counts[-1]
    if is_available is None:
        is_available = assessment.is_unlabelled
    if not is_available.any():
        return Advice(Verdict.EXHAUSTED, "every document has been labelled or skipped")
    if label_count < 2 * MIN_WINDOW_SIZE:
        return Advice(Verdict.CONTINUE, "there are few so far")
    if learner.config.multi_label and not (learner.labels == 1).any():
        return Advice(
            Verdict.UNDECIDED,
            "no class applies to any document labelled so far",
            "find a document of some class and label it",
        )
    if (learner.labels == learner.labels[0]).all():
        return Advice(
            Verdict.UNDECIDED,
            "all labels so far are of one class",
            "find a document of another class and label it",
        )
    first_batch_size = learner.cumulative_label_counts[1]
    weighted_count = label_count - (1 - FIRST_BATCH_WEIGHT) * first_batch_size
    window = max(MIN_WINDOW_SIZE, math.ceil(weighted_count / 2))
    if label_count - window < first_batch_size:
        required_count = max(MIN_WINDOW_SIZE, math.ceil(FIRST_BATCH_WEIGHT * first_batch_size))
        return _request_more_labels(max(1, first_batch_size + required_count - label_count))
    if (earlier := _find_earlier_predictions(learner, label_count - window)) is None:
        if label_count - window > REFIT_LIMIT:
            return _request_more_labels(math.ceil((CHECKPOINT_GROWTH - 1) * label_count))
        return Advice(Verdict.CONTINUE, "a second class turned up only lately")
    earlier_label_count, earlier_predicted = earlier
    window_text = f"the last {label_count - earlier_label_count:,} labels"
    if _compute_prediction_change(earlier_predicted, assessment) > MAX_STABLE_CHANGE:
        return Advice(Verdict.CONTINUE, f"{window_text} still changed the classifier")
    if isinstance(learner.pool, GuessedVectors):
        # The aim is then the table, which a label improves even if the model stays the same.
        rows, labels = learner.labelled[earlier_label_count:], learner.labels[earlier_label_count:]
        count = int(np.count_nonzero(earlier_predicted[rows] != labels))
        if count > MAX_STABLE_CHANGE * len(learner.pool):
            rows_text = format_count(count, "row")
            return Advice(Verdict.CONTINUE, f"{window_text} still corrected {rows_text}")
    stop = Advice(Verdict.STOP, f"{window_text} hardly changed the classifier")
    cluster_size = _estimate_rare_cluster_size(learner)
    if cluster_size is None:
        return stop
    uncovered_share = _compute_uncovered_share(learner, cluster_size, is_available)
    if uncovered_share > MAX_UNCOVERED_SHARE:
        # The number of random labels that would bring the uncovered share down to the limit.
        required = (
            len(is_available) / cluster_size * math.log(uncovered_share / MAX_UNCOVERED_SHARE)
        )
        additional_count = min(math.ceil(required), int(is_available.sum()))
        return Advice(
            Verdict.UNDECIDED,
            f"{window_text} changed little, but one class is rare, and "
            f"{uncovered_share:.0%} of the documents are unlike any labelled one, "
            "so more of it or another such class may be among them",
            f'label about {additional_count:,} more, picked by the strategy "auto" or "random"',
        )
    return stop


def _request_more_labels(additional_count: int) -> Advice:
    return Advice(
        Verdict.UNDECIDED,
        "too few labels have been added to see what they change",
        f"label about {additional_count:,} more",
    )


def _find_earlier_predictions(learner: Learner, max_label_count: int) -> tuple[int, Indices] | None:
    """Return the label count and predictions of the last checkpoint within `max_label_count`.

    If that checkpoint is neither stored nor small enough to refit, the next stored one is used.
    Returns None if there is none, or if the checkpoint had no model.
    """
    label_counts, checkpoints = learner.cumulative_label_counts, learner.checkpoints
    start = bisect_right(checkpoints, max_label_count, key=label_counts.__getitem__) - 1
    for batch_count in checkpoints[start:]:
        if label_counts[batch_count] > max(max_label_count, label_counts[-1] / CHECKPOINT_GROWTH):
            break
        if (predicted := learner.get_predictions(batch_count, REFIT_LIMIT)) is not None:
            return label_counts[batch_count], predicted
        if label_counts[batch_count] <= REFIT_LIMIT:
            break
    return None


def _compute_prediction_change(before: Indices, assessment: Assessment) -> float:
    """Return the weighted 1 - macro-F1 of the predictions `before` against the current ones."""
    after = assessment.predicted
    if after.ndim == 2:
        class_count, (changed, changed_classes) = after.shape[1], np.nonzero(before != after)
    else:
        class_count, changed = max(before.max(), after.max()) + 1, np.flatnonzero(before != after)
        changed_classes = np.concatenate([before[changed], after[changed]])
        changed = np.tile(changed, 2)
    sizes = _count_members(after, class_count)
    f1_denominators = sizes + _count_members(before, class_count)
    present_count = max(int(np.count_nonzero(f1_denominators)), 1)
    is_rare = sizes < RARE_CLASS_SHARE * max(len(after), int(sizes.sum())) / present_count
    labelled_weights = np.where(is_rare, RARE_CLASS_WEIGHT, LABELLED_WEIGHT)
    weights = np.where(assessment.is_unlabelled[changed], 1, labelled_weights[changed_classes])
    return float((weights / f1_denominators[changed_classes]).sum() / present_count)


def _count_members(labels: Indices, class_count: int = 0) -> Indices:
    """Return the size of each class in `labels`, which are class indices or a label matrix."""
    return (labels == 1).sum(axis=0) if labels.ndim == 2 else np.bincount(labels, None, class_count)


def _estimate_rare_cluster_size(learner: Learner) -> int | None:
    """Return the size of one cluster of the smallest class, or None if that class is large."""
    labels, pool_labels = learner.labels, learner.assess_pool().predicted.copy()
    rows, seen_classes = learner.labelled, np.flatnonzero(_count_members(labels))
    pool_labels[rows] = np.where(labels == UNKNOWN_LABEL, pool_labels[rows], labels)
    sizes = _count_members(pool_labels)[seen_classes]
    # With many classes each weighs less in macro-F1, so only a larger cluster matters.
    size = int(sizes.min()) * max(1, len(seen_classes) / REFERENCE_CLASS_COUNT)
    if size >= LARGE_CLUSTER_SHARE * len(pool_labels):
        return None
    smallest = seen_classes[sizes.argmin()]
    is_member = pool_labels[:, smallest] if labels.ndim == 2 else pool_labels == smallest
    members = np.flatnonzero(is_member)[:MEMBER_SAMPLE_SIZE]
    probes, _ = learner.compute_once(_sample_neighbourhoods)
    return math.ceil(size / _estimate_cluster_count(learner.pool[members], learner.pool[probes]))


def _estimate_cluster_count(members: Vectors, references: Vectors) -> float:
    """Estimate how many clusters `members` form, with `references` as the baseline similarity.

    In one cluster, a member's largest similarity to another is about 1.5 times its mean similarity.
    With several clusters most other members are distant, and the ratio is 3 or more.
    """
    if len(members) < 3:
        return 1
    similarities = members.gram(members) - members.gram(references).mean()
    off_diagonal = similarities[~np.eye(len(members), dtype=bool)].reshape(len(members), -1)
    if off_diagonal.mean() <= 0:
        return MAX_CLUSTER_COUNT
    ratio = off_diagonal.max(axis=1).mean() / off_diagonal.mean()
    return float(np.interp(ratio, [1.8, 3.2], [1, MAX_CLUSTER_COUNT]))


def _compute_uncovered_share(learner: Learner, cluster_size: int, is_available: Mask) -> float:
    """Return the share of documents with no label among their `cluster_size` nearest neighbours.

    A document counts as its own neighbour. One that is not available counts as covered.
    """
    pool = learner.pool
    probes, similarities = learner.compute_once(_sample_neighbourhoods)
    neighbour_rank = math.ceil((cluster_size - 1) * min(1, SAMPLE_SIZE / len(pool)))
    coverage_by_labels = compute_coverage(pool[probes], pool[learner.labelled])
    # The same product may round differently in another matrix.
    is_uncovered = coverage_by_labels < similarities[:, neighbour_rank] - 1e-5
    return float(np.mean(is_available[probes] & is_uncovered))


def _sample_neighbourhoods(pool: Vectors, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Return probe documents and their descending similarities to a sample that includes them."""
    sample = rng.choice(len(pool), min(len(pool), SAMPLE_SIZE), replace=False)
    probes = sample[:PROBE_COUNT]
    return probes, np.sort(pool[probes].gram(pool[sample]))[:, ::-1]
