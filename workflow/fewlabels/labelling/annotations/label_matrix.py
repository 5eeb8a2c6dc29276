"""With several labels a document: whether each class is present, absent or unknown."""

from bisect import bisect_right
from collections.abc import Collection, Sequence

import numpy as np

from fewlabels.base.arrays import UNKNOWN_LABEL, LabelMatrix
from fewlabels.labelling.annotations.resolution import Annotation
from fewlabels.labelling.annotations.state import AnnotationState


class ClassTimeline:
    """An answer says nothing about a class that was first listed or used after it was given."""

    def __init__(self, state: AnnotationState) -> None:
        self._state, positions = state, state.classes.first_positions
        self._names = sorted(state.class_names, key=positions.__getitem__)
        self._positions = [positions[name] for name in self._names]
        self._unknown_by_key: dict[tuple[int, str], frozenset[str]] = {}

    def find_unknown_classes(self, annotation: Annotation) -> frozenset[str]:
        """Return the classes that the annotation's author had no reason to consider."""
        event, item, _ = annotation
        # A batch may have been filled in at any time since it was written.
        is_first_read = event.kind == "read" and item.mode == "add"
        position = (
            self._state.batches.get(item.batch_id, event) if is_first_read else event
        ).position
        start = bisect_right(self._positions, position)
        if start == len(self._names):
            return frozenset()
        key = start, event.id if is_first_read else ""
        if key not in self._unknown_by_key:
            used = map(self._state.classes.resolve_label, event.class_names if key[1] else ())
            self._unknown_by_key[key] = frozenset(self._names[start:]).difference(used)
        return self._unknown_by_key[key]

    def find_document_unknowns(self, digest: str) -> frozenset[str]:
        """Return the classes that are unknown to all answers behind a labelled document's label."""
        state = self._state
        answers = [a for a in state.active_annotations[digest] if a.class_ids is not None]
        if confirmation := state.get_confirmation(digest):
            answers.append(confirmation)
        return min(map(self.find_unknown_classes, answers), key=len)


def build_label_matrix(
    class_names: Sequence[str],
    label_sets: Sequence[Collection[str]],
    unknown_sets: Sequence[frozenset[str]],
) -> LabelMatrix:
    """Return a row for each of `label_sets`, and a column for each of `class_names`."""
    matrix = np.zeros((len(label_sets), len(class_names)), np.int8)
    masks = {names: [name in names for name in class_names] for names in set(unknown_sets) if names}
    unknown_rows = {names: np.array(mask) * UNKNOWN_LABEL for names, mask in masks.items()}
    column_by_name = {name: column for column, name in enumerate(class_names)}
    for row, (labels, unknown) in enumerate(zip(label_sets, unknown_sets, strict=True)):
        if unknown:
            matrix[row] = unknown_rows[unknown]
        for name in labels:
            matrix[row, column_by_name[name]] = 1
    return matrix
