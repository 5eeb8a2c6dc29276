"""The status of a labelling job: its label counts, the advice on stopping, and its audit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fewlabels.learning.audit_report import Audit
from fewlabels.learning.stopping import Advice

MAX_COUNTS_SHOWN = 20


def format_class_counts(counts: Mapping[str, int]) -> str:
    """Return "name count" for each class or, if there are many, for the first and last few."""
    parts = [f"{name} {count:,}" for name, count in counts.items()]
    if len(parts) > MAX_COUNTS_SHOWN + 1:
        half = MAX_COUNTS_SHOWN // 2
        parts[half:-half] = [f"{len(parts) - MAX_COUNTS_SHOWN} more classes"]
    return ", ".join(parts)


class Step(NamedTuple):
    labels: int
    """The number of labels after a round."""
    changed: float
    """The share of the predictions that this round changed."""


@dataclass(frozen=True)
class Status:
    """Every count is of documents, so copies of one text count once."""

    counts: dict[str, int]
    """The number of training labels of each class, largest first."""
    skipped: int
    disputed: int
    unlabelled: int
    in_margin: int | None
    """The number of unlabelled documents inside the margin, or None while there is no model."""
    changed: float | None
    """The share of all documents whose prediction the last round changed."""
    progress: tuple[Step, ...]
    advice: Advice
    audit: Audit | None
    label_count: int
    """The number of documents that train the model, each of which may have several classes."""
    is_multi_label: bool = False
    guess_count: int = 0
    """The number of unlabelled documents that have a guess."""
    overruled_count: int = 0
    """The number of those to which the model gives another class."""

    @property
    def has_model(self) -> bool:
        return self.in_margin is not None

    @property
    def worthwhile(self) -> bool:
        """Whether more labels still seem worthwhile."""
        return self.advice.worthwhile

    def __str__(self) -> str:
        lines = [self._format_counts()]
        if self.in_margin is None:
            condition = (
                "a class applies to one labelled document and not to another"
                if self.is_multi_label
                else "two classes have been seen"
            )
            return f"{lines[0]}\nThere is no classifier until {condition}."
        if not self.label_count:
            evidence = "guesses" if self.guess_count else "names of the classes"
            lines.append(f"The classifier has only the {evidence} to go by.")
        if count := self.unlabelled:
            lines.append(
                f"Inside the margin: {self.in_margin:,} of {count:,} unlabelled documents."
            )
        if self.changed is not None:
            lines.append(f"The last round changed {self.changed:.1%} of the predictions.")
        return "\n".join(map(str, filter(None, [*lines, self.advice, self.audit])))

    def _format_counts(self) -> str:
        used = {name: count for name, count in self.counts.items() if count}
        heading = "Documents labelled so far" if self.is_multi_label else "Labels so far"
        line = f"{heading}: {self.label_count:,}"
        if used:
            line += f" ({format_class_counts(used)})"
        if self.skipped:
            line += f", {self.skipped:,} skipped"
        if self.disputed:
            line += f", {self.disputed:,} disputed"
        if used and (unused_count := len(self.counts) - len(used)):
            line += f". Listed classes with no label yet: {unused_count}"
        return f"{line}."
