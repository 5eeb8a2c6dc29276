"""The changes that a person makes to a job directly: answers, classes, and undoing them."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal

from fewlabels.base.errors import UserError, format_suggestion
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import (
    EXCERPT_LENGTH,
    Event,
    EventItem,
    LabelSet,
    format_labels,
)
from fewlabels.labelling.annotations.label_matrix import ClassTimeline
from fewlabels.labelling.annotations.resolution import Annotation
from fewlabels.labelling.job.assignment import Assignments
from fewlabels.labelling.job.orphans import find_orphaned_labels
from fewlabels.labelling.store import JobStore

type Answer = str | Sequence[str]
"""A class name or, in a multi-label job, any number of them."""


@dataclass(frozen=True)
class Action:
    """Something that a person did and can undo. A rename is from `old_name` to `label`."""

    event_id: str
    kind: str
    """One of label, skip, settle, confirm, rename, class and remove."""
    document_id: str
    label: str
    """As it is shown. It is empty for a skip."""
    old_name: str
    labels: LabelSet | None = None


class JobEditor:
    """Each change is on disk when its method returns. None means that nothing had to change."""

    def __init__(self, store: JobStore, assignments: Assignments) -> None:
        self._store, self._state, self._assignments = store, store.state, assignments

    def label_document(self, document_id: str, label: Answer, annotator: str = "") -> Action | None:
        """Record an answer, which replaces any earlier one by the same annotator."""
        return self._record_answer("label", document_id, self._check_answer(label), annotator)

    def skip_document(self, document_id: str, annotator: str = "") -> Action | None:
        return self._record_answer("skip", document_id, None, annotator)

    def settle_document(
        self, document_id: str, label: Answer | None, annotator: str = ""
    ) -> Action | None:
        """Overrule everyone, including the table. A `label` of None skips the document."""
        labels = None if label is None else self._check_answer(label)
        return self._record_answer("settle", document_id, labels, annotator)

    def confirm_label(self, document_id: str, label: Answer, annotator: str = "") -> Action | None:
        """Record that `label` is right. Raise UserError if the document no longer has it."""
        digest = self._store.get_digest(document_id)
        with self._store.begin_transaction() as state:
            labels = state.classes.resolve_labels(self._check_answer(label))
            if state.labels.get(digest) != labels:
                raise UserError(f'That document is no longer labelled "{format_labels(labels)}".')
            if (confirmation := state.get_confirmation(digest)) and self._is_complete(confirmation):
                return None
            item = EventItem(digest, document_id, labels)
            return self._append_event(Event("confirm", items=[item]), annotator)

    def add_class(self, name: str, annotator: str = "") -> Action | None:
        name = self._check_name(name)
        with self._store.begin_transaction() as state:
            if make_label_key(name) in map(make_label_key, state.class_names):
                return None
            return self._append_event(Event("class", new_name=name), annotator)

    def remove_class(self, name: str, annotator: str = "") -> Action | None:
        """Remove a class from the list. Raise UserError if a document has it as a label."""
        with self._store.begin_transaction() as state:
            if name in state.used_class_names:
                raise UserError(f'"{name}" has labels. Correct them, or merge it into another.')
            if name not in state.class_names:
                return None
            return self._append_event(Event("remove", old_name=name), annotator)

    def rename_class(self, old_name: str, new_name: str, annotator: str = "") -> Action | None:
        """Rename a class, or merge it into another, wherever its labels were or will be typed."""
        new_name = self._check_name(new_name)
        with self._store.begin_transaction() as state:
            names = {make_label_key(name): name for name in state.class_names}
            if make_label_key(old_name) not in names:
                if old_name in state.classes and state.classes.resolve_label(old_name) == new_name:
                    return None
                hint = (
                    format_suggestion(old_name, names.values()) if names else "There are none yet."
                )
                raise UserError(f'There is no class "{old_name}". {hint}')
            old_name = names.pop(make_label_key(old_name))
            new_name = names.get(make_label_key(new_name), new_name)
            if old_name == new_name:
                return None
            return self._append_event(
                Event("rename", old_name=old_name, new_name=new_name), annotator
            )

    def get_last_action(self, annotator: str = "") -> Action | None:
        with self._store.mutex:
            annotator = self._state.normalize_annotator(annotator)
            events = self._state.undoable_by_annotator.get(annotator)
            return self._create_action(next(reversed(events.values()))) if events else None

    def get_renames(self) -> list[Action]:
        """Return everyone's renames and merges that are in effect, the newest first."""
        with self._store.mutex:
            events = reversed(self._state.undoable_events.values())
            return [self._create_action(event) for event in events if event.kind == "rename"]

    def undo_action(self, event_id: str, annotator: str = "") -> Action | None:
        """Undo the annotator's last action, but only if it is the event `event_id`."""
        with self._store.begin_transaction():
            action = self.get_last_action(annotator)
            if action is None or action.event_id != event_id:
                return None
            return self._append_undo(action, annotator)

    def undo_rename(self, annotator: str = "", event_id: str | None = None) -> Action:
        """Undo the rename `event_id` or, by default, the last one, whoever made it."""
        with self._store.begin_transaction():
            for action in self.get_renames():
                if event_id in (None, action.event_id):
                    return self._append_undo(action, annotator)
            raise UserError("There is no renaming to undo.")

    def forget_file(self, path: Path) -> None:
        """Remove all annotations that came from a file, and stop reading that file."""
        name = self._store.log.get_stored_name(path)
        with self._store.begin_transaction() as state:
            if state.last_access_by_file.get(name, Event("wrote")).kind != "read":
                raise UserError(f"--forget: no labels have been read from {path}.")
            if path.exists() and name in state.last_batch_by_file:
                raise UserError(
                    f"--forget: {path} is a batch, and would be read again. Remove it first."
                )
            self._store.append_event(Event("forget", file=name))

    def move_orphaned_labels(self, annotator: str = "") -> int:
        """Move labels to the edited texts of their ids, accept changed ids, and count both."""
        store = self._store
        with store.begin_transaction():
            orphans = find_orphaned_labels(store)
            rows = orphans.edited | {d: store.index.first_row_by_digest[d] for d in orphans.moved}
            if items := [replace(store.create_item(r), previous_digest=d) for d, r in rows.items()]:
                self._append_event(Event("move", items=items), annotator)
            return len(items)

    def _record_answer(
        self,
        kind: Literal["label", "skip", "settle"],
        document_id: str,
        labels: LabelSet | None,
        annotator: str,
    ) -> Action | None:
        digest = self._store.get_digest(document_id)
        with self._store.begin_transaction() as state:
            annotator, active = state.normalize_annotator(annotator), state.active_annotations
            replaced = [
                a for a in active.get(digest, ()) if kind == "settle" or a.author == annotator
            ]
            if replaced and all(
                state.has_labels(a, labels) and self._is_complete(a) for a in replaced
            ):
                return None
            item = EventItem(
                digest, document_id, labels, "settle" if kind == "settle" else "correct"
            )
            item.annotator, item.text = annotator, self._store.get_text(digest)[:EXCERPT_LENGTH]
            item.batch_id = self._assignments.find_batch_id(digest, annotator)
            return self._append_event(Event(kind, items=[item]), annotator)

    def _append_event(self, event: Event, annotator: str) -> Action:
        event.annotator = self._state.normalize_annotator(annotator)
        return self._create_action(self._store.append_event(event))

    def _create_action(self, event: Event) -> Action:
        document_id, label, labels = "", event.new_name, None
        for item in event.items[:1]:
            is_present = self._state.has_document(item.digest)
            document_id = self._store.get_id(item.digest) if is_present else item.document_id
            labels = item.labels and self._state.classes.resolve_labels(item.labels)
            label = format_labels(labels)
        return Action(event.id, event.kind, document_id, label, event.old_name, labels)

    def _append_undo(self, action: Action, annotator: str) -> Action:
        """Undo `action`. Raise UserError if a later rename involves one of its two names."""
        if action.kind == "rename":
            keys = {make_label_key(action.old_name), make_label_key(action.label)}
            for later in takewhile(lambda other: other != action, self.get_renames()):
                if keys & {make_label_key(later.old_name), make_label_key(later.label)}:
                    raise UserError(
                        f'"{later.old_name}" has been renamed since. That must be undone first.'
                    )
        self._append_event(Event("undo", undone_id=action.event_id), annotator)
        return action

    def _is_complete(self, annotation: Annotation) -> bool:
        """Return False if repeating the answer would show that a later class does not apply."""
        if not self._store.is_multi_label or annotation.class_ids is None:
            return True
        return not ClassTimeline(self._state).find_unknown_classes(annotation)

    def _check_answer(self, answer: Answer) -> LabelSet:
        names = map(self._check_name, [answer] if isinstance(answer, str) else answer)
        labels = tuple({make_label_key(name): name for name in names}.values())
        if len(labels) != 1 and not self._store.is_multi_label:
            raise UserError("This job takes one class a document.")
        return labels

    def _check_name(self, name: str) -> str:
        """Return a class name without surrounding spaces, or raise UserError if it is invalid."""
        if not (name := name.strip()):
            raise UserError("A class needs a name.")
        if make_label_key(name) == make_label_key(self._store.skip_word):
            raise UserError(f'"{name}" sets a document aside, so it cannot name a class.')
        none_key = make_label_key(self._store.table.config.none_label)
        if self._store.is_multi_label and make_label_key(name) == none_key:
            raise UserError(f'"{name}" means that no class applies, so it cannot name a class.')
        return name
