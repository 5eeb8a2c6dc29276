"""Turning the cells that have changed in batches and other files of labels into events."""

from collections.abc import Sequence
from pathlib import Path

from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_sha256
from fewlabels.base.formatting import format_count, truncate_lines
from fewlabels.labelling.annotations.events import (
    Event,
    EventItem,
)
from fewlabels.labelling.columns import DISPUTED
from fewlabels.labelling.documents import compute_digest
from fewlabels.labelling.spreadsheets.changes import CellChanges
from fewlabels.labelling.spreadsheets.files import find_batch_copies
from fewlabels.labelling.spreadsheets.matching import RowMatcher
from fewlabels.labelling.spreadsheets.reader import LabelFile, LabelledRow
from fewlabels.labelling.store import JobStore
from fewlabels.tables import EmptyTableError


def list_label_files(store: JobStore) -> dict[str, Event | None]:
    """Return the stored name of each file that the job reads, and the batch written to it."""
    with store.mutex:
        store.refresh_state()
        written, accessed = dict(store.state.last_batch_by_file), store.state.last_access_by_file
        batches: dict[str, Event | None] = {
            n: None for n, e in accessed.items() if e.kind == "read"
        }
    for name, copies in find_batch_copies(store, written).items():
        batches |= {copy: written.get(copy, written[name]) for copy in copies}
    return batches


def import_label_files(store: JobStore, paths: Sequence[Path], annotator: str) -> list[str]:
    """Record what has changed in the job's files and in `paths`, and return notes.

    A file with an error gives no labels. The other files are imported before the error is raised.
    """
    for path in paths:
        if not path.is_file():
            raise UserError(f"--labels: there is no file {path.absolute()}.")
        if path.samefile(store.table.path):
            raise UserError(f"--labels: {path} is the table itself, whose labels are read anyway.")
    batches, accessed = list_label_files(store), store.state.last_access_by_file
    explicit_names = list(map(store.log.get_stored_name, paths))
    notes, errors, new_count = [], [], 0
    for name, batch in (dict.fromkeys(explicit_names) | batches).items():
        path = store.log.get_path(name)
        if not path.is_file() or not path.stat().st_size:
            continue
        checksum, is_explicit = compute_sha256(path), name in explicit_names
        if is_explicit or name not in accessed or accessed[name].sha256 != checksum:
            importer = _FileImporter(store, name, batch, annotator if is_explicit else None)
            try:
                importer.import_file(checksum)
            except UserError as error:
                errors.append(str(error))
            else:
                notes += importer.notes
                new_count += importer.new_count
    if new_count:
        notes.insert(0, f"Read {format_count(new_count, 'new label')}.")
    if errors:
        raise UserError("\n".join([*notes, *errors]))
    return notes


class _FileImporter:
    """Imports one file. `annotator` is None unless the user has just passed it to --labels."""

    def __init__(
        self, store: JobStore, name: str, batch: Event | None, annotator: str | None
    ) -> None:
        self._store, self._state, self._name, self._annotator = store, store.state, name, annotator
        self._path, self._write = store.log.get_path(name), store.state.last_write_by_file.get(name)
        self._batch = None if self._write and self._write.kind != "batch" else batch
        self._matcher = RowMatcher(store, self._batch, is_own_file=bool(self._write))
        self.notes: list[str] = []
        self.new_count = 0

    def import_file(self, checksum: str) -> None:
        try:
            file = LabelFile(self._path, self._store.table)
        except EmptyTableError:
            return
        event = self._create_event(file, checksum)
        with self._store.mutex:
            known_classes = [*self._state.classes.names, *self._state.classes.aliases]
        rows, notes = ([], ()) if event.is_foreign else file.read_rows(known_classes)
        predictions = None
        if file.is_predictions:
            rows += self._read_reverted_rows(file, rows, known_classes)
            rows = [row for row in rows if row.source != DISPUTED and self._has_text(row)]
            last_predictions = self._state.last_predictions
            predictions = last_predictions and (self._write or last_predictions)
        matches = list(
            self._matcher.match_rows(rows, event.annotator, is_predictions=bool(predictions))
        )
        with self._store.begin_transaction() as state:
            # If it was saved again meanwhile, another process may have imported the newer file.
            if compute_sha256(self._path) != checksum:
                raise UserError(f"{self._path} changed while it was being read. Try again.")
            changes = CellChanges(
                self._store, self._name, self._batch, predictions, self._annotator
            )
            event.items = list(changes.find_changes(matches))
            if errors := [*self._matcher.errors, *changes.errors]:
                lines = truncate_lines([f"{self._path}, {error}" for error in errors])
                raise UserError("\n".join([*lines, f"Nothing was read from {self._path}."]))
            last = state.last_access_by_file.get(self._name, Event("wrote"))
            is_recorded = (last.kind, last.sha256, last.mark) == ("read", checksum, event.mark)
            is_verified = self._annotator is not None or file.marks or predictions
            if not is_verified and self._seems_foreign(event.items, len(rows)):
                # This is a guess, so it is not recorded, and every call reports it again.
                event.items, event.is_foreign = [], True
            elif event.items or not is_recorded:
                self._store.append_event(event)
        self.notes, self.new_count = [*notes, *truncate_lines(changes.notes)], changes.new_count
        if event.is_foreign:
            self.new_count = 0
            self.notes = [
                f"{self._path} seems to belong to another job, so it is not read. If its labels "
                f'are for this one, pass --labels "{self._path}".'
            ]
        if external_count := sum(item.is_external for item in event.items):
            self.notes.append(
                f"{self._path} has {format_count(external_count, 'labelled text')} that the table "
                f'lacks. They train the model too; --forget "{self._path}" takes that back.'
            )

    def _create_event(self, file: LabelFile, checksum: str) -> Event:
        """Return the event without its items. --labels accepts another job's marks."""
        last = self._state.last_access_by_file.get(self._name)
        last = last if last and last.kind == "read" else Event("read")
        unknown = file.marks - self._matcher.batch_by_mark.keys()
        accepted = set(last.mark.split()) if self._annotator is None else unknown
        if unknown - accepted and file.marks != unknown:
            raise UserError(
                f"{self._path} also has rows of another job's batch, {min(unknown - accepted)}. "
                f'Delete them or, if they are for this job, pass --labels "{self._path}".'
            )
        event = Event("read", file=self._name, sha256=checksum, mark=" ".join(sorted(accepted)))
        event.annotator = self._annotator or last.annotator
        event.is_foreign = not unknown <= accepted
        return event

    def _has_text(self, row: LabelledRow) -> bool:
        """Return False for a row whose text is empty in the table too, and so is no document."""
        table_row = self._store.index.row_by_id.get(row.id)
        return bool(
            row.text or (row.id if table_row is None else self._store.index.texts[table_row])
        )

    def _read_reverted_rows(
        self, file: LabelFile, rows: list[LabelledRow], known_classes: list[str]
    ) -> list[LabelledRow]:
        """Return the corrected predictions that have been changed back to the model's label."""
        events = self._state.events[self._write.position if self._write else 0 :]
        digests = {
            i.digest for e in events if e.kind == "read" and e.file == self._name for i in e.items
        }
        if not (digests := digests - {compute_digest(row.text) for row in rows}):
            return []
        all_rows, _ = file.read_rows(known_classes, include_model_labels=True)
        return [row for row in all_rows if compute_digest(row.text) in digests]

    def _seems_foreign(self, items: list[EventItem], row_count: int) -> bool:
        """Return whether a file without marks has been replaced by another job's.

        It has given labels before, and now changes nearly all or shares no class with the job.
        """
        changes = [item for item in items if item.mode != "repeat" and item.labels]
        if len(changes) < 4 or len(changes) < 0.75 * row_count:
            return False
        batch, start = self._batch, (self._write or self._batch or Event("wrote")).position
        imported = {
            item.digest
            for event in self._state.events[start:]
            if event.kind == "read"
            for item in event.items
            if event.file == self._name or (batch and item.batch_id == batch.id)
        }
        if sum(item.digest in imported for item in changes) >= 0.75 * row_count:
            return True
        shares_class = any(n in self._state.classes for item in changes for n in item.labels or ())
        return len(changes) == row_count and bool(imported) and not shares_class
