"""How one document's annotations resolve to a label, a skip or a conflict."""

from collections.abc import Iterable
from typing import NamedTuple

from fewlabels.labelling.annotations.events import Event, EventItem


class Annotation(NamedTuple):
    """One author's labels for one document, or their skip."""

    event: Event
    item: EventItem
    class_ids: tuple[int, ...] | None
    """The class of each of `item.labels`, or None for a skip."""

    @property
    def author(self) -> str | None:
        """The annotator's name, or None if the label is the table's own."""
        return None if self.event.kind == "table" else self.item.annotator

    def is_replaced_by(self, later: Annotation) -> bool:
        mode, known_ids = later.item.mode, later.item.known_event_ids
        return (
            mode != "add"
            and (mode == "settle" or self.author == later.author)
            and self.event is not later.event
            and (known_ids is None or self.event.id in known_ids)
        )


def select_active_annotations(annotations: Iterable[Annotation]) -> list[Annotation]:
    """Return the annotations, given oldest first, that no later one replaces or withdraws."""
    active: list[Annotation] = []
    for annotation in annotations:
        active = [earlier for earlier in active if not earlier.is_replaced_by(annotation)]
        if annotation.item.mode != "withdraw":
            active.append(annotation)
    return active


def select_last_event(annotations: list[Annotation]) -> list[Annotation]:
    """Return the annotations of the last event. A file may hold a document more than once."""
    return [annotation for annotation in annotations if annotation.event is annotations[-1].event]
