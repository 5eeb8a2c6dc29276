"""Comparing a file's label cells with what the job last wrote or read there."""

from collections.abc import Iterator

from fewlabels.base.errors import UserError
from fewlabels.labelling.annotations import policy
from fewlabels.labelling.annotations.events import (
    Event,
    EventItem,
    UpdateMode,
    format_labels,
    make_label_set_key,
)
from fewlabels.labelling.annotations.resolution import Annotation, select_last_event
from fewlabels.labelling.documents import compute_digest
from fewlabels.labelling.spreadsheets.cells import is_garbled
from fewlabels.labelling.spreadsheets.matching import MatchedRow
from fewlabels.labelling.spreadsheets.reader import LabelledRow
from fewlabels.labelling.spreadsheets.spelling import LabelParser
from fewlabels.labelling.store import JobStore


class CellChanges:
    """The changes in the file with the stored `name`. Use it inside one transaction.

    `batch` and `predictions` are the events that wrote its content, if any. `annotator` is None
    unless the user has just passed the file to --labels.
    """

    def __init__(
        self,
        store: JobStore,
        name: str,
        batch: Event | None,
        predictions: Event | None,
        annotator: str | None,
    ) -> None:
        self._store, self._state, self._name = store, store.state, name
        self._batch, self._annotator = batch, annotator
        self._write = store.state.last_write_by_file.get(name)
        self._exported_state = None
        if predictions and predictions.kind == "predictions":
            self._exported_state = store.state.replay_until(predictions.last_event_id)
        self.errors: list[str] = []
        self.notes: list[str] = []
        self.new_count = 0

    def find_changes(self, matches: list[MatchedRow]) -> Iterator[EventItem]:
        """Yield an item for each cell that has changed."""
        has_garbled_texts = any(
            is_garbled(row.text, self._store.get_text(item.digest))
            and compute_digest(row.text) != item.digest
            for row, item in matches
            if "?" in "".join(row.labels) and self._state.has_document(item.digest)
        )
        rows = [row for row, _ in matches]
        parser = LabelParser(self._store, rows, has_garbled_texts=has_garbled_texts)
        groups: dict[tuple[str, str], list[MatchedRow]] = {}
        for row, item in matches:
            groups.setdefault((item.digest, item.batch_id), []).append((row, item))
        for (digest, _), group in groups.items():
            previous, exported = self._get_previous_cells(*group[0]), self._exported_state
            written = exported.labels.get(digest) if exported else None
            read = [annotation.item.labels for annotation in previous]
            earlier = [name for labels in (*read, written) for name in labels or ()]
            cells: dict[frozenset[str] | None, MatchedRow] = {}
            for row, item in group:
                try:
                    item.labels = parser.parse_labels(row, earlier)
                except UserError as error:
                    self.errors.append(f"{row.location}: {error}")
                else:
                    cells.setdefault(make_label_set_key(item.labels), (row, item))
            if written is not None and (len(cells) > 1 or not previous):
                cells.pop(make_label_set_key(written), None)
            if cells.keys() == set(map(make_label_set_key, read)):
                continue
            for row, item in cells.values():
                names = item.labels or ()
                # Two classes that a spreadsheet confuses become a dispute for a person to settle.
                is_ambiguous = any(parser.is_shortened(n, cell) for n in names for cell in earlier)
                item.mode = "add" if is_ambiguous else self._choose_mode(item, previous)
                if item.mode != "repeat":
                    location = f"{self._store.log.get_path(self._name)}, {row.location}"
                    notes = (
                        *self._describe_change(row, item),
                        *map(parser.describe_new_label, names),
                    )
                    self.notes += [f"{location}: {note}" for note in notes if note]
                yield item

    def _get_previous_cells(self, row: LabelledRow, item: EventItem) -> list[Annotation]:
        """Return the annotations that this file last gave to the document."""
        # After a merge, the last write may be another copy's batch that had the same file name.
        start = self._write.position if self._write and not (row.mark and item.batch_id) else 0
        return select_last_event(
            [
                annotation
                for annotation in self._state.history.get(item.digest, ())
                if annotation.event.file == self._name
                and annotation.event.position > start
                and (annotation.item.batch_id == item.batch_id or not (row.mark or self._batch))
                and (annotation.item.annotator == item.annotator or not self._annotator)
            ]
        )

    def _choose_mode(self, item: EventItem, previous: list[Annotation]) -> UpdateMode:
        if self._exported_state:
            was_annotated = bool(self._exported_state.active_annotations.get(item.digest))
            return policy.choose_prediction_mode(
                self._state,
                item,
                previous,
                was_annotated=was_annotated,
                is_own_file=bool(self._write),
            )
        get_path = self._store.log.get_path
        return policy.choose_cell_mode(self._state, item, previous, lambda n: get_path(n).exists())

    def _describe_change(self, row: LabelledRow, item: EventItem) -> Iterator[str]:
        """Yield notes on what the item replaces and how its cell was read, and count it if new."""
        state, label, cell = self._state, format_labels(item.labels), format_labels(row.labels)
        active = state.active_annotations.get(item.digest, [])
        replaced = {
            format_labels(state.get_labels(a)) or self._store.skip_word
            for a in active
            if not state.has_labels(a, item.labels)
            and (item.mode == "settle" or (item.mode == "correct" and a.author == item.annotator))
        }
        if replaced:
            earlier = '" and "'.join(sorted(replaced))
            yield f'"{label or cell}" replaces the earlier label "{earlier}".'
        elif label and not any(
            state.has_labels(a, item.labels) and a.author in (item.annotator, None) for a in active
        ):
            self.new_count += 1
        if label and make_label_set_key(item.labels) != make_label_set_key(row.labels):
            yield f'"{cell}" is read as the label "{label}".'
