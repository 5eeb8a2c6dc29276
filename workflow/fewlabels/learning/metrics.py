"""Metrics of agreement between two arrays of class indices, or two label matrices."""

import numpy as np

from fewlabels.base.arrays import UNKNOWN_LABEL, Indices, Mask


def compute_confusion_matrix(true_labels: Indices, predicted: Indices) -> Indices:
    """Return the counts by true class (row) and predicted class (column), at least 2 by 2."""
    class_count = max(2, int(true_labels.max()) + 1, int(predicted.max()) + 1)
    counts = np.bincount(true_labels * class_count + predicted, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def compute_accuracy_and_f1(
    true_labels: Indices, predicted: Indices, *, macro: bool
) -> tuple[float, float]:
    """Return the accuracy and the F1 of class 1 or, if `macro`, the mean F1 of the true classes.

    A class that is only predicted is left out, so that all strategies average the same classes.
    """
    counts = compute_confusion_matrix(true_labels, predicted)
    true_positives, sizes = counts.diagonal(), counts.sum(axis=0) + counts.sum(axis=1)
    f1 = 2 * true_positives / np.maximum(sizes, 1)
    accuracy = float(true_positives.sum() / len(true_labels))
    return accuracy, float(f1[counts.any(axis=1)].mean() if macro else f1[1])


def compute_macro_and_micro_f1(
    true_labels: Indices, predicted: Indices | Mask
) -> tuple[float, float]:
    """Return the macro-F1 and the micro-F1 of a boolean matrix against a LabelMatrix.

    Unknown labels are ignored. The macro-F1 averages the classes that have a true document.
    """
    is_true, is_predicted = true_labels == 1, (predicted == 1) & (true_labels != UNKNOWN_LABEL)
    true_positives = (is_true & is_predicted).sum(axis=0)
    sizes = is_true.sum(axis=0) + is_predicted.sum(axis=0)
    f1 = (2 * true_positives / np.maximum(sizes, 1))[is_true.any(axis=0)]
    return float(f1.sum() / max(len(f1), 1)), float(2 * true_positives.sum() / max(sizes.sum(), 1))


def compute_kappa(first: Indices, second: Indices) -> float:
    """Return Cohen's kappa, or 0 if both arrays assign every document to one and the same class.

    For two boolean matrices, the observed and the chance disagreement are summed over the classes.
    """
    if first.ndim == 2:
        first_rates, second_rates = first.mean(axis=0), second.mean(axis=0)
        chance = float(np.mean(first_rates + second_rates - 2 * first_rates * second_rates))
        return 1 - float(np.mean(first != second)) / chance if chance > 0 else 0.0
    counts = compute_confusion_matrix(first, second)
    expected = float(counts.sum(axis=0) @ counts.sum(axis=1)) / len(first) ** 2
    observed = float(counts.trace()) / len(first)
    return (observed - expected) / (1 - expected) if expected < 1 else 0.0
