"""Measure the calibration of probabilities, and how many wrong labels `doubts` ranks first.

    python benchmarks/calibration.py CORPORA

docs/classifier.md gives the protocol.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewlabels.models.probabilities import CONFIDENT_PROBABILITY, ConfidenceSummary
from harness import publish_table
from simulated_jobs import (
    add_label_noise,
    measure_corpora,
)

LABEL_COUNTS = (100, 200, 400)
NOISY_LABEL_COUNT, NOISE_RATE = 400, 0.05
SMALL_TABLE_SIZE, SMALL_TABLE_LABEL_COUNT = 150, 40
# Nearly all class probabilities are close to 0, and would hide the error of the others.
MIN_CLASS_PROBABILITY = 0.05


def compute_calibration_error(probabilities, is_correct):
    """Return the expected calibration error in percentage points, over ten bins of equal width."""
    bins = np.minimum((10 * probabilities).astype(int), 9)
    return 100 * np.abs(np.bincount(bins, probabilities - is_correct)).sum() / len(is_correct)


def measure_errors(probabilities, is_correct):
    """Return the calibration error, and that of outcomes drawn from `probabilities` themselves."""
    draws = np.random.default_rng(0).random((20, len(is_correct))) < probabilities
    sampling_errors = [compute_calibration_error(probabilities, draw) for draw in draws]
    return compute_calibration_error(probabilities, is_correct), np.mean(sampling_errors)


def measure_model(split, labeller):
    """Return a record of the calibration of `labeller`'s model on the test set."""
    model = labeller.model()
    predictions = split.evaluate_model(model)
    probabilities, is_correct = (
        predictions.probability.to_numpy(),
        predictions.is_correct.to_numpy(),
    )
    trust = ConfidenceSummary.from_probabilities(probabilities)
    record = {
        "label_count": len(labeller.labels),
        "row_count": trust.row_count,
        "confident_count": trust.confident_count,
        "expected_correct_count": trust.expected_correct_count,
        "correct_count": is_correct[probabilities >= CONFIDENT_PROBABILITY].sum(),
    }
    record["error"], record["sampling_error"] = measure_errors(probabilities, is_correct)
    if not split.is_multi_label:
        return record
    by_class = predictions[[f"probability_{name}" for name in model.classes_]].to_numpy()
    is_true = np.array([[name in names for name in model.classes_] for names in split.test_labels])
    is_shown, sizes = by_class >= MIN_CLASS_PROBABILITY, is_true.sum(axis=0)
    for name, cells in (
        ("class", is_shown),
        ("rare", is_shown & (sizes <= np.quantile(sizes, 1 / 3))),
    ):
        errors = measure_errors(by_class[cells], is_true[cells])
        record[f"{name}_error"], record[f"{name}_sampling_error"] = errors
    return record


def measure_calibration(split):
    """Yield a record for each of LABEL_COUNTS, without and with the list of classes."""
    for has_class_list in (False, True):
        labeller = split.create_labeller(classes=split.classes if has_class_list else None)
        for label_count in LABEL_COUNTS:
            record = measure_model(split, split.label_until(labeller, label_count))
            yield record | {"case": f"{label_count} labels", "has_class_list": has_class_list}


def measure_small_table(split):
    rows = slice(SMALL_TABLE_SIZE)
    split = replace(split, texts=split.texts[rows], labels=split.labels[rows])
    labeller = split.create_labeller(classes=split.classes)
    record = measure_model(split, split.label_until(labeller, SMALL_TABLE_LABEL_COUNT))
    return record | {"case": f"{SMALL_TABLE_LABEL_COUNT} labels of {SMALL_TABLE_SIZE} texts"}


def measure_noise(split):
    """Return a record with the number of wrong labels, and those in the first tenth of `doubts`."""
    labeller = split.create_labeller(classes=split.classes if split.is_multi_label else None)
    noisy_labels = add_label_noise(split.labels, NOISE_RATE, np.random.default_rng(split.index))
    split.label_until(labeller, NOISY_LABEL_COUNT, noisy_labels)
    doubts = pd.DataFrame(labeller.doubts())
    is_wrong = split.convert_labels(doubts.label) != split.labels[doubts.id]
    return measure_model(split, labeller) | {
        "case": f"{NOISY_LABEL_COUNT} labels, {NOISE_RATE:.0%} wrong",
        "wrong_count": is_wrong.sum(),
        "found_count": is_wrong[: len(is_wrong) // 10].sum(),
    }


def measure_late_classes(split):
    """Return a record of `find_missing_labels`, if every fifth class is added after 200 labels."""
    late = frozenset(split.classes[::5])
    labeller = split.create_labeller(classes=[name for name in split.classes if name not in late])
    split.label_until(labeller, 200, [names - late for names in split.labels])
    missing = {(row, name) for row in labeller.labels for name in split.labels[row] & late}
    offers = split.label_until(labeller, 300).find_missing_labels()
    found = missing.intersection((offer.id, offer.class_name) for offer in offers)
    return {"missing": len(missing), "offered": len(offers), "found": len(found)}


def measure_split(split):
    records = [*measure_calibration(split), measure_noise(split)]
    if split.is_multi_label:
        records += measure_small_table(split), measure_late_classes(split)
    return records


def summarise_calibration(records):
    records = records.dropna(subset="has_class_list")
    errors = records.pivot_table("error", ["corpus", "has_class_list"], "label_count", sort=False)
    errors = errors.map("{:.1f}".format).groupby("corpus", sort=False).agg(" / ".join)
    table = errors.rename(columns="{:.0f} labels".format)
    by_corpus = records.groupby("corpus", sort=False)
    sums = by_corpus.sum()
    confident_counts = sums.confident_count
    table["if perfect"] = by_corpus.sampling_error.mean().map("{:.1f}".format)
    table["at 0.9 or more"] = (confident_counts / sums.row_count).map("{:.0%}".format)
    table["expected right"] = (sums.expected_correct_count / confident_counts).map("{:.1%}".format)
    table["were right"] = (sums.correct_count / confident_counts).map("{:.1%}".format)
    return table.reset_index()


def summarise_class_calibration(records):
    means = records.dropna(subset="class_error").groupby("case", sort=False).mean(numeric_only=True)
    columns = {
        "error": "whole set",
        "class_error": "classes",
        "class_sampling_error": "classes, if perfect",
        "rare_error": "rare classes",
        "rare_sampling_error": "rare classes, if perfect",
    }
    return means[list(columns)].map("{:.1f}".format).rename(columns=columns).reset_index()


def summarise_noise_detection(records):
    sums = records.groupby("corpus", sort=False)[["found_count", "wrong_count"]].sum()
    recall = (sums.found_count / sums.wrong_count).map("{:.0%}".format)
    return recall.to_frame("wrong labels in the first tenth").reset_index()


def publish_records(records):
    publish_table("calibration", summarise_calibration(records))
    publish_table("calibration_by_class", summarise_class_calibration(records))
    publish_table("doubts", summarise_noise_detection(records))
    late = records.dropna(subset="missing").groupby("corpus", sort=False)
    publish_table(
        "late_classes", late[["missing", "offered", "found"]].sum().astype(int).reset_index()
    )


def main():
    publish_records(measure_corpora(__doc__, measure_split))


if __name__ == "__main__":
    main()
