"""The state that a sequence of events adds up to. Only this module resolves labels.

A document has a label if its active annotations agree. If they differ it is disputed, and is left
out of training. Both `Labeller` and the commands rely on it.
"""

from collections import Counter
from collections.abc import Collection, Container, Iterable
from copy import replace
from itertools import chain

from fewlabels.base import limits
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.classes import ClassRegistry
from fewlabels.labelling.annotations.events import Event, EventItem, LabelSet
from fewlabels.labelling.annotations.resolution import Annotation, select_active_annotations
from fewlabels.labelling.annotations.spellings import may_change_spelling, update_spellings

_CLASS_KINDS = ("class", "remove", "rename")
_UNDOABLE_KINDS = ("label", "skip", "settle", "confirm", *_CLASS_KINDS)


class AnnotationState:
    """Unless noted otherwise, the dicts and sets are keyed by document digest."""

    def __init__(self, table_digests: Container[str]) -> None:
        self._table_digests = table_digests
        self.events: list[Event] = []
        self.classes = ClassRegistry()
        self.history: dict[str, list[Annotation]] = {}
        """All annotations, oldest first, including repeats and those that were undone."""
        self.active_annotations: dict[str, list[Annotation]] = {}
        self.external_texts: dict[str, str] = {}
        """The texts of labelled documents that came from another table."""
        self.last_shown: dict[str, EventItem] = {}
        """The id and excerpt that each document had when a person last saw it."""
        self.missing_digests: dict[str, None] = {}
        """The keys of `last_shown` that are not in the table."""
        self.confirmations: dict[str, list[Annotation]] = {}
        """The labels that a person has checked. They are not in `history`, and decide nothing."""

        # These hold only documents that are in the table or external.
        self.labels: dict[str, LabelSet] = {}
        self.audited: set[str] = set()
        """The labelled documents that measure the model and never train it."""
        self.skipped: set[str] = set()
        self.disputed: set[str] = set()
        self.dispute_version = 0
        """Incremented whenever a document that is or was disputed changes."""
        self._training_counts: Counter[str] = Counter()
        self._usage_counts: Counter[str] = Counter()
        self._used_names: dict[str, LabelSet] = {}

        self.batches: dict[str, Event] = {}
        """By event id."""
        self.undoable_events: dict[str, Event] = {}
        """By event id."""
        self.undoable_by_annotator: dict[str, dict[str, Event]] = {}
        self.last_rename_position = 0
        """The position of the last event that made or undid a rename."""
        self.last_batch_by_file: dict[str, Event] = {}
        self.last_write_by_file: dict[str, Event] = {}
        self.last_access_by_file: dict[str, Event] = {}
        self.last_predictions: Event | None = None
        self._annotator_by_key: dict[str, str] = {}
        self._undone_ids: set[str] = set()
        self._moved_to: dict[str, str] = {}

    @property
    def used_class_names(self) -> set[str]:
        """The classes of all labelled, audited and disputed documents."""
        return set(+self._usage_counts)

    @property
    def class_names(self) -> list[str]:
        """The declared classes, then the others that are in use, in order of first use."""
        undeclared = (name for name in self.classes.names if self._usage_counts[name])
        return list(dict.fromkeys([*self.classes.declared, *undeclared]))

    @property
    def label_counts(self) -> dict[str, int]:
        """The number of training documents of each class that has any, largest first."""
        counts = Counter({name: self._training_counts[name] for name in self.class_names})
        return dict((+counts).most_common())

    @property
    def next_batch_number(self) -> int:
        return max((batch.batch_number for batch in self.batches.values()), default=0) + 1

    def get_annotations(self, digest: str) -> list[Annotation]:
        """Return the document's history without repeats and without what was undone."""
        return [
            annotation
            for annotation in self.history.get(digest, ())
            if annotation.item.mode != "repeat" and annotation.event.id not in self._undone_ids
        ]

    def get_labels(self, annotation: Annotation) -> LabelSet | None:
        """Return the current names of the annotation's classes, sorted, or None for a skip."""
        class_ids = annotation.class_ids
        return (
            None if class_ids is None else tuple(sorted({*map(self.classes.get_name, class_ids)}))
        )

    def has_labels(self, annotation: Annotation, labels: LabelSet | None) -> bool:
        """Return whether `labels`, as typed today, mean the annotation's classes."""
        own_labels = self.get_labels(annotation)
        if own_labels is None or labels is None:
            return own_labels is labels
        return own_labels == self.classes.resolve_labels(labels)

    def get_confirmation(self, digest: str) -> Annotation | None:
        """Return the last confirmation of the document's current label, if there is one."""
        for annotation in reversed(self.confirmations.get(digest, ())):
            is_current = self.get_labels(annotation) == self.labels.get(digest)
            if is_current and annotation.event.id not in self._undone_ids:
                return annotation
        return None

    def has_document(self, digest: str) -> bool:
        return digest in self._table_digests or digest in self.external_texts

    def resolve_moved_digest(self, digest: str) -> str:
        """Return the digest of the edited text to which a document's labels were moved, if any."""
        while digest in self._moved_to and digest not in self._table_digests:
            digest = self._moved_to[digest]
        return digest

    def get_batch_digests(self, batch: Event) -> list[str]:
        return [self.resolve_moved_digest(item.digest) for item in batch.items]

    @property
    def annotators(self) -> list[str]:
        return list(self._annotator_by_key.values())

    def normalize_annotator(self, name: str) -> str:
        """Return the first spelling of an annotator's name, so that Ann and ann are one person."""
        name = " ".join(name.split())
        return self._annotator_by_key.get(make_label_key(name), name)

    def replay_until(self, event_id: str) -> AnnotationState:
        """Return the state as it was after the event `event_id`."""
        state = AnnotationState(self._table_digests)
        position = next((event.position for event in self.events if event.id == event_id), 0)
        state.apply_events(self.events[:position])
        return state

    def prepare_event(self, event: Event) -> Event:
        """Check a new event against the size limits, and record what its items may replace."""
        if event.kind != "rename" and (names := event.class_names):
            used = () if event.kind in ("table", "classes") else self.class_names
            classes = set(map(make_label_key, [*used, *map(self.classes.resolve_label, names)]))
            new = {i.digest for i in event.items if i.labels is not None} - self.labels.keys()
            limits.check_label_limits(len(classes), len(self.labels) + len(new) if new else 0)
        for item in event.items:
            if item.mode not in ("add", "repeat") and item.digest in self.history:
                item.known_event_ids = tuple(a.event.id for a in self.get_annotations(item.digest))
        return event

    def apply_events(self, events: Iterable[Event]) -> None:
        changed: dict[str, None] = {}
        for event in events:
            self.events.append(event)
            event.position = len(self.events)
            changed |= dict.fromkeys(self._apply_event(event))
            self.classes.record_position(event.position)
        for digest in changed:
            annotations = self.get_annotations(digest)
            self.active_annotations[digest] = select_active_annotations(annotations)
        for digest in self.history if self._update_spellings(changed) else changed:
            self._resolve_document(digest)

    def _apply_event(self, event: Event) -> Iterable[str]:
        """Return the documents whose label may have changed."""
        if event.annotator:
            self._annotator_by_key.setdefault(make_label_key(event.annotator), event.annotator)
        shown = {item.digest: item for item in event.items if item.text}
        self.last_shown |= shown
        self.missing_digests |= {d: None for d in shown if d not in self._table_digests}
        if event.kind == "forget":
            return self._forget_file(event.file)
        if event.file:
            self.last_access_by_file[event.file] = event
            if event.kind != "read":
                self.last_write_by_file[event.file] = event
        if event.kind in _UNDOABLE_KINDS:
            self.undoable_events[event.id] = event
            self.undoable_by_annotator.setdefault(event.annotator, {})[event.id] = event
        match event.kind:
            case "table" | "read" | "teach" | "label" | "skip" | "settle":
                return self._apply_annotations(event)
            case "confirm":
                for item in event.items:
                    class_ids = tuple(map(self.classes.register_label, item.labels or ()))
                    confirmation = Annotation(event, item, class_ids)
                    self.confirmations.setdefault(item.digest, []).append(confirmation)
            case "move":
                moved = [item for item in event.items if item.previous_digest != item.digest]
                return [digest for item in moved for digest in self._move_annotations(item)]
            case "batch":
                self.batches[event.id] = event
                if event.file:
                    self.last_batch_by_file[event.file] = event
            case "predictions":
                self.last_predictions = event
            case "classes":
                self.classes.set_class_list(event.classes)
            case "class":
                self.classes.add_class(event.new_name, event.id)
            case "remove":
                self.classes.remove_class(event.old_name, event.id)
            case "rename":
                self.classes.rename_class(event.old_name, event.new_name, event.id)
                self.last_rename_position = event.position
            case "undo" if undone := self.undoable_events.pop(event.undone_id, None):
                del self.undoable_by_annotator[undone.annotator][undone.id]
                self._undone_ids.add(undone.id)
                self.classes.undo_event(undone.id)
                if undone.kind == "rename":
                    self.last_rename_position = event.position
                if undone.items and not self._moved_to:
                    return [item.digest for item in undone.items if item.digest in self.history]
        return self.history if event.kind in (*_CLASS_KINDS, "classes", "undo") else ()

    def _apply_annotations(self, event: Event) -> list[str]:
        class_ids = {
            labels: None if labels is None else tuple(map(self.classes.register_label, labels))
            for labels in dict.fromkeys(item.labels for item in event.items)
        }
        for item in event.items:
            annotation = Annotation(event, item, class_ids[item.labels])
            self.history.setdefault(item.digest, []).append(annotation)
            if item.is_external:
                self.external_texts[item.digest] = item.text
        return [item.digest for item in event.items]

    def _move_annotations(self, item: EventItem) -> tuple[str, str]:
        source, target = item.previous_digest, item.digest
        history = self.history.pop(source, [])
        # The table's own labels follow its rows without a move.
        self.history[source] = [a for a in history if a.author is None]
        merged = [a for a in history if a.author is not None] + self.history.get(target, [])
        self.history[target] = sorted(merged, key=lambda annotation: annotation.event.position)
        self._moved_to.pop(target, None)
        self._moved_to[source] = target
        return source, target

    def _forget_file(self, file: str) -> Iterable[str]:
        self.last_access_by_file.pop(file, None)
        for digest, history in self.history.items():
            history[:] = [annotation for annotation in history if annotation.event.file != file]
            if not history:
                self.external_texts.pop(digest, None)
            elif not self.get_annotations(digest) and history[-1].item.mode == "repeat":
                # A copy of the file repeated its label, and is now the label's only source.
                history[-1] = history[-1]._replace(item=replace(history[-1].item, mode="add"))
        return self.history

    def _update_spellings(self, changed: Collection[str]) -> bool:
        """Return whether the `changed` documents have respelled a class."""
        classes, active = self.classes, self.active_annotations
        return (
            bool(classes.respelled_ids)
            and any(may_change_spelling(classes, self.history[d], active[d]) for d in changed)
            and update_spellings(classes, chain.from_iterable(active.values()))
        )

    def _resolve_document(self, digest: str) -> None:
        """Decide whether the document is labelled, audited, skipped, disputed or none of these."""
        if (labels := self.labels.pop(digest, None)) and digest not in self.audited:
            self._training_counts.subtract(labels)
        for name in self._used_names.pop(digest, ()):
            self._usage_counts[name] -= 1
        if digest in self.disputed:
            self.dispute_version += 1
        for group in (self.audited, self.skipped, self.disputed):
            group.discard(digest)
        active = self.active_annotations[digest]
        if not active or not self.has_document(digest):
            return
        # One person's label outweighs another's skip.
        answers = {labels for labels in map(self.get_labels, active) if labels is not None}
        self._used_names[digest] = sum(answers, ())
        for name in self._used_names[digest]:
            self._usage_counts[name] += 1
        if len(answers) != 1:
            (self.disputed if answers else self.skipped).add(digest)
            if answers:
                self.dispute_version += 1
            return
        labels = self.labels[digest] = answers.pop()
        batches = (self.batches.get(a.item.batch_id) for a in self.get_annotations(digest))
        if self.batches and any(batch and batch.purpose == "audit" for batch in batches):
            self.audited.add(digest)
        else:
            for label in labels:
                self._training_counts[label] += 1
