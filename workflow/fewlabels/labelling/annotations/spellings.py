"""Choosing a class's spelling, when its labels were typed in several."""

from collections.abc import Iterable

from fewlabels.labelling.annotations.classes import ClassRegistry
from fewlabels.labelling.annotations.resolution import Annotation


def may_change_spelling(
    classes: ClassRegistry, history: list[Annotation], active: list[Annotation]
) -> bool:
    """Return whether a change to the document with this `history` can respell a class."""
    has_inactive = len(history) > len(active)
    return any(
        class_id in classes.respelled_ids and (has_inactive or label != classes.get_name(class_id))
        for annotation in history
        for class_id, label in _get_typed_labels(annotation)
    )


def update_spellings(classes: ClassRegistry, active: Iterable[Annotation]) -> bool:
    """Spell each class as its oldest `active` annotation does. Return whether a name changed."""
    spellings: dict[int, str] = {}
    for annotation in sorted(active, key=lambda annotation: annotation.event.position):
        for class_id, label in _get_typed_labels(annotation):
            spellings.setdefault(class_id, label)
    return sum(classes.set_spelling(*pair) for pair in spellings.items()) > 0


def _get_typed_labels(annotation: Annotation) -> Iterable[tuple[int, str]]:
    return zip(annotation.class_ids or (), annotation.item.labels or (), strict=True)
