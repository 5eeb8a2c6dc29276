"""How far each pair of annotators agrees."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from fewlabels.base.arrays import UNKNOWN_LABEL, Indices
from fewlabels.labelling.annotations.label_matrix import ClassTimeline, build_label_matrix
from fewlabels.labelling.annotations.resolution import Annotation
from fewlabels.labelling.annotations.state import AnnotationState
from fewlabels.learning import metrics

MAX_CLASSES_SHOWN = 5

type AnswerPair = tuple[Annotation, Annotation]


@dataclass(frozen=True)
class Agreement:
    """Compares two annotators' first answers, on the documents that both have labelled."""

    first: str
    second: str
    document_count: int
    agreed_count: int
    kappa: float | None
    """Cohen's (1960), or None if both gave the same answer throughout.

    With several labels a document, it is pooled over the classes (de Vries et al. 2008).
    """
    class_kappas: dict[str, float] = field(default_factory=dict)
    """With several labels a document, the kappa of each class that has one, in ascending order."""

    def __str__(self) -> str:
        kappa = "undefined, with one class" if self.kappa is None else f"{self.kappa:.2f}"
        text = (
            f"{self.first} and {self.second} agree on {self.agreed_count:,} of "
            f"{self.document_count:,} shared documents (Cohen's kappa {kappa})."
        )
        lowest = [f"{name} {value:.2f}" for name, value in self.class_kappas.items() if value < 1]
        if lowest:
            text += f" Lowest kappa by class: {', '.join(lowest[:MAX_CLASSES_SHOWN])}."
        return text


def compute_agreement(state: AnnotationState, *, is_multi_label: bool) -> list[Agreement]:
    answers_by_pair: dict[tuple[str, str], list[AnswerPair]] = {}
    for digest in (digest for digest, history in state.history.items() if len(history) > 1):
        first: dict[str, Annotation] = {}
        for annotation in state.get_annotations(digest):
            # Whoever settles has seen the other answers.
            is_independent = annotation.author and annotation.item.mode != "settle"
            if is_independent and annotation.class_ids is not None:
                first.setdefault(annotation.item.annotator, annotation)
        for a, b in combinations(sorted(first), 2):
            answers_by_pair.setdefault((a, b), []).append((first[a], first[b]))
    compare = _compare_label_sets if is_multi_label else _compare_labels
    return [compare(state, *names, pairs) for names, pairs in sorted(answers_by_pair.items())]


def _compare_labels(state: AnnotationState, a: str, b: str, pairs: list[AnswerPair]) -> Agreement:
    codes, names = pd.factorize(pd.Series([state.get_labels(x) for pair in pairs for x in pair]))
    kappa = metrics.compute_kappa(codes[::2], codes[1::2]) if len(names) > 1 else None
    return Agreement(a, b, len(pairs), int(np.sum(codes[::2] == codes[1::2])), kappa)


def _compare_label_sets(
    state: AnnotationState, a: str, b: str, pairs: list[AnswerPair]
) -> Agreement:
    """A class is compared on a document unless one of the two answers predates it."""
    timeline, names = ClassTimeline(state), state.classes.names
    first, second = (
        build_label_matrix(
            names,
            [state.get_labels(answer) or () for answer in answers],
            [timeline.find_unknown_classes(answer) for answer in answers],
        )
        for answers in zip(*pairs, strict=True)
    )
    is_compared = (first != UNKNOWN_LABEL) & (second != UNKNOWN_LABEL)
    differs, counts = is_compared & (first != second), is_compared.sum(axis=0)
    first_counts: Indices = (is_compared & (first == 1)).sum(axis=0)
    second_counts: Indices = (is_compared & (second == 1)).sum(axis=0)
    # Kappa is 1 minus the ratio of the observed disagreements to those expected by chance.
    observed = differs.sum(axis=0)
    expected = first_counts + second_counts - 2 * first_counts * second_counts / counts.clip(1)
    kappas = {names[i]: float(1 - observed[i] / expected[i]) for i in np.flatnonzero(expected)}
    return Agreement(
        a,
        b,
        len(pairs),
        int(np.sum(~differs.any(axis=1))),
        float(1 - observed.sum() / expected.sum()) if kappas else None,
        dict(sorted(kappas.items(), key=lambda item: item[::-1])),
    )
