"""Measure the coverage and the width of the audit's two confidence intervals.

    python benchmarks/audit.py CORPORA

docs/classifier.md gives the protocol.
"""

import numpy as np
import pandas as pd

from fewlabels.base.texts import make_text_key
from fewlabels.corpus.documents import find_first_copies
from fewlabels.learning.audit import Proportion
from fewlabels.learning.audit_report import compute_class_results
from harness import publish_table
from simulated_jobs import measure_corpora

AUDIT_SIZE, MIN_REMAINING_COUNT = 200, 50
# If no label is added after the audit, it cannot change the model, so one model serves many audits.
AUDITS_PER_MODEL = 10
# The number of labels in the table, of those added before the audit, and of those added after it.
SCENARIOS = {
    "before any label, with 300 since": (0, 0, 300),
    "after 100 labels, with 300 since": (0, 100, 300),
    "after 400 labels": (0, 400, 0),
    "after 500 labels from the table and 100 more": (500, 100, 0),
    "after 500 labels from the table, with 200 since": (500, 0, 200),
}
ESTIMATE_NAMES = ("rows of the model", "new texts")


def generate_audited_labellers(split, initial_count, count_before, count_after):
    """Yield a labeller with a completed audit, once for each audit of the scenario."""
    classes = split.classes if split.index % 2 else None
    labeller = split.create_labeller(classes=classes)
    labeller.teach(dict(enumerate(split.labels[:initial_count])))
    split.label_until(labeller, initial_count + count_before)
    if count_after:
        labeller.teach({row: split.labels[row] for row in labeller.audit_sample(AUDIT_SIZE)})
        yield split.label_until(labeller, initial_count + count_before + count_after)
        return
    rng, labels = np.random.default_rng(split.index), labeller.labels
    first_rows = find_first_copies(map(make_text_key, split.texts))
    labelled_rows = set(first_rows[list(labels)].tolist())
    for _ in range(AUDITS_PER_MODEL):
        shuffled_rows = dict.fromkeys(first_rows[rng.permutation(len(first_rows))].tolist())
        sample = [row for row in shuffled_rows if row not in labelled_rows][:AUDIT_SIZE]
        labeller.teach({row: split.labels[row] for row in sample}, audit=True)
        yield labeller
        labeller.withdraw(sample)


def measure_class_coverage(audit, labels, predicted):
    """Return the share of the intervals of precision and recall that hold those of `predicted`."""
    label_sets = (
        [label if isinstance(label, frozenset) else {label} for label in column]
        for column in (labels, predicted)
    )
    truth = {result.name: result for result in compute_class_results(*label_sets, ())}
    return np.mean(
        [
            share.interval[0] <= getattr(truth[result.name], measure).value <= share.interval[1]
            for result in audit.classes
            for measure in ("precision", "recall")
            if (share := getattr(result, measure))
        ]
    )


def measure_intervals(split, label_counts):
    """Yield a record for each audit and estimate, which compares it with the true accuracy."""
    model, first_rows = None, find_first_copies(map(make_text_key, split.texts))
    for labeller in generate_audited_labellers(split, *label_counts):
        if model is None:
            model = labeller.model()
            predictions = labeller.predict()
            predicted = split.convert_labels(predictions.model_label)
            is_correct = predicted == split.labels
            test_accuracy = split.evaluate_model(model).is_correct.mean()
        audit, labelled_rows = labeller.status().audit, [*labeller.labels, *labeller.audit_labels]
        pool_accuracy = is_correct[~np.isin(first_rows, first_rows[labelled_rows])].mean()
        is_untrained = ~np.isin(first_rows, first_rows[list(labeller.labels)])
        classes_covered = measure_class_coverage(
            audit, split.labels[is_untrained], predicted[is_untrained]
        )
        estimates, accuracies = (audit.accuracy, audit.new_texts), (pool_accuracy, test_accuracy)
        for name, estimate, accuracy in zip(ESTIMATE_NAMES, estimates, accuracies, strict=True):
            low, high = estimate.interval
            yield {
                "estimate": name,
                "covered": low <= accuracy <= high,
                "classes_covered": classes_covered,
                "error": 100 * (estimate.value - accuracy),
                "width": high - low,
                "exact_width": np.ptp(
                    Proportion(round(accuracy * AUDIT_SIZE), AUDIT_SIZE).interval
                ),
            }


def measure_split(split):
    """Return the records of every scenario for which the pool is large enough."""
    kind = "several" if split.is_multi_label else "one"
    return [
        {"labels a document": kind, "audit drawn": scenario} | record
        for scenario, label_counts in SCENARIOS.items()
        if sum(label_counts) + AUDIT_SIZE + MIN_REMAINING_COUNT <= len(split.texts)
        for record in measure_intervals(split, label_counts)
    ]


def summarise_scenario(records):
    cells = {"corpora": records.corpus.nunique(), "audits": len(records) // len(ESTIMATE_NAMES)}
    for name, group in records.groupby("estimate", sort=False):
        cells[f"{name}: covered"] = f"{group.covered.mean():.0%}"
        cells[f"{name}: width"] = f"{group.width.sum() / group.exact_width.sum():.2f}×"
    cells["classes: covered"] = f"{records.classes_covered.mean():.0%}"
    return pd.Series(cells)


def publish_records(records):
    groups = records.groupby(["labels a document", "audit drawn"], sort=False)
    publish_table("audit", groups.apply(summarise_scenario).reset_index())
    print(records.pivot_table(["covered", "error"], "corpus", "estimate").round(2).to_string())


def main():
    publish_records(measure_corpora(__doc__, measure_split))


if __name__ == "__main__":
    main()
