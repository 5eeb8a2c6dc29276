"""The events of a labelling job, and their stored form: one JSON object a line."""

import secrets
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter, with_config

from fewlabels.base.names import make_label_key

EXCERPT_LENGTH = 100

type LabelSet = tuple[str, ...]
"""The class names that one annotation gives to a document, which are none if no class applies.
A skip has None in their place."""

type UpdateMode = Literal["add", "correct", "settle", "repeat", "withdraw"]
"""`add` joins the document's annotations. `correct` replaces its author's, `withdraw` removes its
author's, and `settle` replaces everyone's. `repeat` only records the value of a cell, so that a
later change can be detected."""

type BatchPurpose = Literal["batch", "audit", "settle"]

type EventKind = Literal[
    "table",  # Labels changed in the table.
    "read",  # Cells changed in a file.
    "teach",  # A call of a Labeller method. It is never stored.
    "label",  # This and the next two: an answer on the page.
    "skip",
    "settle",
    "confirm",  # A label was checked and found right.
    "batch",  # Documents were assigned.
    "predictions",  # Predictions were written.
    "wrote",  # Another output file was written.
    "classes",  # The class list was replaced.
    "class",  # A class was added to the list.
    "remove",  # A class was removed from the list.
    "rename",
    "move",  # Labels were transferred to edited texts.
    "forget",  # All annotations from a file were removed.
    "undo",
    "annotator",  # A person gave their name on the page.
]

# The schema of state format 3: each field's JSON key. Renaming a field must not change its key.
_JSON_KEYS = {
    "kind": "kind", "id": "event", "timestamp": "when", "annotator": "by", "file": "file",
    "sha256": "sha256", "batch_number": "number_of_batch", "purpose": "purpose", "mark": "mark",
    "is_foreign": "is_foreign", "old_name": "old", "new_name": "new", "undone_id": "undoes",
    "last_event_id": "as_of", "classes": "classes", "items": "items", "position": "position",
    "digest": "digest", "document_id": "id", "labels": "labels", "mode": "how", "batch_id": "batch",
    "location": "line", "text": "text", "is_external": "outside", "previous_digest": "was",
    "known_event_ids": "after",
}  # fmt: skip
_SCHEMA = ConfigDict(alias_generator=_JSON_KEYS.__getitem__, extra="forbid")


@with_config(_SCHEMA)
@dataclass(slots=True)
class EventItem:
    """The part of an event that concerns one document."""

    digest: str
    document_id: str
    labels: LabelSet | None = None
    """Spelled as they were typed."""
    mode: UpdateMode = "add"
    annotator: str = ""
    batch_id: str = ""
    """The id of the event that assigned the document, if there is one."""
    location: str = ""
    text: str = ""
    """The start of the text, or the whole text of an external document."""
    is_external: bool = False
    """Whether the document came from a file of labels, and is not in the table."""
    previous_digest: str = ""
    """In a move, the digest before the text was edited."""
    known_event_ids: tuple[str, ...] | None = ()
    """The events whose annotations this item may replace: those in the log when it was written.
    Annotations merged from another copy of the log are not among them. None means all."""


@with_config(_SCHEMA)
@dataclass(slots=True)
class Event:
    kind: EventKind
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    """Random, so that two copies of a state directory never issue the same id."""
    timestamp: str = ""
    annotator: str = ""
    file: str = ""
    """Relative to the state directory."""
    sha256: str = ""
    batch_number: int = 0
    """For the batch's file name only: two copies of a state directory may issue the same."""
    purpose: BatchPurpose = "batch"
    mark: str = ""
    """The value in the `batch` column of the file. A class list from the table has "table"."""
    is_foreign: bool = False
    """Whether the file belongs to another job."""
    old_name: str = ""
    new_name: str = ""
    undone_id: str = ""
    """The event that an undo takes back, or the audit that a smaller audit replaces."""
    last_event_id: str = ""
    """The last event that the written predictions reflect."""
    classes: dict[str, str] = field(default_factory=dict)
    items: list[EventItem] = field(default_factory=list)
    position: Annotated[int, Field(exclude=True)] = 0
    """The event's position in the log, from 1. It is set when the event is applied."""

    @property
    def class_names(self) -> set[str]:
        """Every class name that the event uses."""
        label_sets = {item.labels for item in self.items if item.labels}
        return set(self.classes).union([self.new_name], *label_sets) - {""}


EVENT_ADAPTER = TypeAdapter(Event)


def encode_event(event: Event) -> bytes:
    return EVENT_ADAPTER.dump_json(event, by_alias=True, exclude_defaults=True)


def format_labels(labels: LabelSet | None) -> str:
    """Return the labels as they are shown in a message, or "" for a skip."""
    return "" if labels is None else "; ".join(labels) or "no class"


def make_label_set_key(labels: LabelSet | None) -> frozenset[str] | None:
    """Return a key that ignores the order and the spelling of the names."""
    return None if labels is None else frozenset(map(make_label_key, labels))
