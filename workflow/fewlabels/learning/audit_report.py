"""The results of an audit, overall and by class, as they are shown to the user."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from fewlabels.base.formatting import format_truncated_list
from fewlabels.learning.audit import Estimate, Proportion

MAX_PRINTED_CLASSES = 12


@dataclass(frozen=True)
class ClassResult:
    """The precision and recall of one class on the audit's documents."""

    name: str
    precision: Proportion | None
    """None if the model predicted this class for none of them."""
    recall: Proportion | None
    """None if none of them is of this class."""
    is_seen: bool
    """Whether the model was trained on a label of this class."""

    @property
    def f1(self) -> float:
        shares = [share for share in (self.precision, self.recall) if share]
        return 2 * shares[0].correct_count / sum(share.total_count for share in shares)

    @property
    def error_count(self) -> int:
        return sum(
            share.total_count - share.correct_count
            for share in (self.precision, self.recall)
            if share
        )

    def __str__(self) -> str:
        precision = f"precision {self.precision}" if self.precision else "never predicted"
        recall = f"recall {self.recall}" if self.recall else "none in the audit"
        return f"{self.name}: {precision}, {recall}"


def compute_class_results(
    true_labels: Sequence[Collection[str]],
    predicted_labels: Sequence[Collection[str]],
    seen_classes: Collection[str],
) -> tuple[ClassResult, ...]:
    """Return a result for each class in the documents' true or predicted sets, by ascending F1."""
    pairs = zip(true_labels, predicted_labels, strict=True)
    correct_counts = Counter(name for true, predicted in pairs for name in {*true} & {*predicted})
    predicted_counts, true_counts = Counter(chain(*predicted_labels)), Counter(chain(*true_labels))
    results = (
        ClassResult(
            name,
            Proportion(correct_counts[name], predicted_counts[name])
            if predicted_counts[name]
            else None,
            Proportion(correct_counts[name], true_counts[name]) if true_counts[name] else None,
            name in seen_classes,
        )
        for name in true_counts | predicted_counts
    )
    return tuple(sorted(results, key=lambda result: (result.f1, -result.error_count, result.name)))


@dataclass(frozen=True)
class Audit:
    """The accuracy estimates from an audit of `size` documents."""

    size: int
    accuracy: Estimate | None
    """The accuracy on the rows that the model labels now, or None if there are none."""
    new_texts: Estimate
    """The accuracy on new texts from the same distribution as the table."""
    classes: tuple[ClassResult, ...]
    """The result of each class, by ascending F1."""
    is_multi_label: bool = False
    """Whether a document counts as right only if its whole set of classes is."""
    guesses: Estimate | None = None
    """The accuracy of the job's guesses on the rows of `accuracy`. A missing guess is wrong."""

    @property
    def unseen(self) -> tuple[str, ...]:
        """The classes that occur in the audit but not in the training set."""
        return tuple(c.name for c in self.classes if c.recall and not c.is_seen)

    @property
    def recall(self) -> dict[str, Proportion]:
        return {c.name: c.recall for c in self.classes if c.recall}

    def __str__(self) -> str:
        measure = "Accuracy of the whole set of classes" if self.is_multi_label else "Accuracy"
        lines = [f"{measure}, from a random audit of {self.size:,} documents:"]
        if self.accuracy:
            lines.append(f"  on the rows that the model labels now: {self.accuracy}")
        if self.guesses:
            lines.append(f"  of the guesses alone, on those rows: {self.guesses}")
        subject = "of a saved model, which reads no guess, " if self.guesses else ""
        lines.append(f"  {subject}on new texts like the table's: {self.new_texts}")
        if names := format_truncated_list(self.unseen, MAX_PRINTED_CLASSES):
            lines.append(f"The audit found classes that the model has no label of: {names}.")
        heading = "Classes"
        if len(self.classes) > MAX_PRINTED_CLASSES:
            heading = f"The worst {MAX_PRINTED_CLASSES} of {len(self.classes)} classes"
        lines.append(f"{heading} in the audit, worst first, with 95% intervals:")
        return "\n".join([*lines, *(f"  {c}" for c in self.classes[:MAX_PRINTED_CLASSES])])
