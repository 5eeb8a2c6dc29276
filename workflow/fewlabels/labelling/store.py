"""A job's table, event log and annotation state, shared safely among threads and processes."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import EXCERPT_LENGTH, Event, EventItem, LabelSet
from fewlabels.labelling.annotations.log import EventLog
from fewlabels.labelling.annotations.state import AnnotationState
from fewlabels.labelling.table import SourceTable

_EXTERNAL_ID_PREFIX = "outside the table: "


class JobStore:
    def __init__(self, log: EventLog, table: SourceTable, skip_word: str) -> None:
        self.log, self.table, self.index, self.skip_word = log, table, table.index, skip_word
        self.state = AnnotationState(table.index)
        self.is_multi_label = table.config.multi_label
        self.mutex = threading.RLock()
        """Held while `state` is read or changed."""

    @property
    def last_event_id(self) -> str:
        return self.state.events[-1].id if self.state.events else ""

    def refresh_state(self) -> None:
        """Apply the events that any process has appended to the log."""
        with self.mutex:
            self.state.apply_events(self.log.read_new_events())

    @contextmanager
    def begin_transaction(self) -> Iterator[AnnotationState]:
        """Yield the current state, which then changes only through `append_event`."""
        with self.mutex, self.log.acquire_lock():
            self.refresh_state()
            yield self.state

    def append_event(self, event: Event) -> Event:
        """Store and apply the event. Call this inside a transaction."""
        self.log.append_events([self.state.prepare_event(event)])
        self.refresh_state()
        return event

    def parse_skip(self, labels: LabelSet) -> LabelSet | None:
        """Return None if `labels` is the skip word, and otherwise `labels`, which must lack it."""
        if make_label_key(self.skip_word) not in map(make_label_key, labels):
            return labels
        if len(labels) > 1:
            raise UserError(
                f'"{self.skip_word}" sets a document aside, so it cannot stand beside a class.'
            )
        return None

    def create_item(self, row: int) -> EventItem:
        """Return an event item that identifies the document in a row of the table."""
        index = self.index
        return EventItem(index.digests[row], index.ids[row], text=index.texts[row][:EXCERPT_LENGTH])

    def get_id(self, digest: str) -> str:
        return self.index.get_id(digest) if digest in self.index else _EXTERNAL_ID_PREFIX + digest

    def get_digest(self, document_id: str) -> str:
        if (row := self.index.row_by_id.get(document_id)) is not None and self.index.digests[row]:
            return self.index.digests[row]
        digest = document_id.removeprefix(_EXTERNAL_ID_PREFIX)
        if row is None and digest in self.state.external_texts:
            return digest
        raise UserError(f'{self.table.path} has no text with the id "{document_id}".')

    def get_guesses(self, digests: Sequence[str]) -> list[str]:
        """Return the guess of each of the table's documents under its current name, or ""."""
        guesses, by_digest = self.index.guesses, self.index.pool.document_by_digest
        values = (
            guesses.get_values([by_digest[d] for d in digests]) if guesses else [""] * len(digests)
        )
        with self.mutex:
            return list(map(self.state.classes.resolve_label, values))

    def get_text(self, digest: str) -> str:
        row = self.index.first_row_by_digest.get(digest)
        return self.state.external_texts[digest] if row is None else self.index.texts[row]
