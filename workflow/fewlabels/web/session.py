"""The state of one annotator on the server: document queue, answer rate and audit."""

import threading
import time
from collections import deque

from fewlabels.labelling.job.job import LabellingJob

# A batch is labelled to its end, as in a study. The next is picked when the queue is down to
# MIN_QUEUE_LENGTH plus what the annotator, at their recent rate, answers during two refits.
MIN_QUEUE_LENGTH = 3
RATE_WINDOW_REFITS = 10
# An open page sends heartbeats, in a background tab about one a minute.
IDLE_TIMEOUT_SECONDS = 300


class AnnotatorSession:
    """The documents queued for one annotator.

    Request threads read the queue without using the model, so they never wait for a fit. The
    `ModelWorker` calls `start_refit`, `refill_queue` and
    `record_answer_rate` from its own thread.
    """

    def __init__(self, job: LabellingJob, name: str) -> None:
        self.name = name
        self.is_active = False
        """Whether the annotator has asked for a document, and so has a queue."""
        self.is_pool_exhausted = False
        """Whether the last refill found no document to add to the queue."""
        self.is_audit_paused = False
        self.includes_audit_files = False
        """Whether the annotator has chosen to finish here an audit that was written to a file."""
        self._job = job
        self._queue: list[str] = []
        self._audit_id: str | None = None
        self._has_seen_audit = False
        self._lock = threading.RLock()
        self._last_request_time = time.monotonic()
        self._answer_count = 0
        self._answer_count_at_refit = 0
        self._answers_per_refit = deque([0], RATE_WINDOW_REFITS)

    @property
    def is_idle(self) -> bool:
        return time.monotonic() - self._last_request_time > IDLE_TIMEOUT_SECONDS

    @property
    def needs_documents(self) -> bool:
        return self.is_active and len(self._queue) <= self._refill_threshold

    @property
    def _refill_threshold(self) -> int:
        return MIN_QUEUE_LENGTH + 2 * max(self._answers_per_refit)

    def record_request(self) -> None:
        self._last_request_time = time.monotonic()

    def get_next_document(self) -> str | None:
        """Return the id to show, the same until it is answered. An audit precedes the queue."""
        dispatcher = self._job.dispatcher
        with self._lock:
            self.is_active = True
            audit_ids = dispatcher.get_pending_audit(self.name)
            self._prune_queue(set(audit_ids))
            if self.is_audit_paused:
                audit_ids = []
            elif audit_ids and not self.includes_audit_files:
                audit_ids = dispatcher.get_pending_audit(None)
            if self._audit_id not in audit_ids and (audit_ids or self._audit_id):
                self._audit_id = dispatcher.lease_first_open(audit_ids, self._queue, self.name)
            self._has_seen_audit |= bool(self._audit_id)
            return self._audit_id or next(iter(self._queue), None)

    def pop_finished_audit(self) -> bool:
        """Return True, once, when an audit that this annotator has worked on has ended."""
        if not self._has_seen_audit or self._job.dispatcher.get_pending_audit(self.name):
            return False
        self._has_seen_audit = self.includes_audit_files = False
        return True

    def move_to_front(self, document_id: str) -> None:
        """Show this document next, unless another annotator has taken it."""
        with self._lock:
            self._audit_id = None
            self._lease_queue([document_id, *self._queue])

    def release_documents(self) -> None:
        with self._lock:
            self.is_active, self._audit_id = False, None
            self._lease_queue([])

    def start_refit(self) -> None:
        self._answer_count_at_refit = self._answer_count

    def refill_queue(self) -> None:
        """Append the next batch if the queue is short."""
        with self._lock:
            self._prune_queue(set())
            if not self.needs_documents:
                return
            queued_ids, count = list(self._queue), max(self._job.batch_size, self._refill_threshold)
        new_ids = self._job.dispatcher.propose_documents(count, self.name, queued_ids)
        with self._lock:
            if self.is_active:
                self._lease_queue(self._queue + new_ids)
                self.is_pool_exhausted = not new_ids

    def record_answer_rate(self) -> None:
        """Record how many queued documents were answered since `start_refit`."""
        self._answers_per_refit.append(self._answer_count - self._answer_count_at_refit)

    def _lease_queue(self, ids: list[str]) -> None:
        audit_ids = [self._audit_id] if self._audit_id else []
        leased = self._job.dispatcher.lease_documents(dict.fromkeys(ids + audit_ids), self.name)
        self._queue = [document_id for document_id in leased if document_id != self._audit_id]

    def _prune_queue(self, audit_ids: set[str]) -> None:
        """Remove the documents that have been answered, or drawn for an audit."""
        open_ids = [id for id in self._queue if self._job.dispatcher.is_open(id, self.name)]
        self._answer_count += len(self._queue) - len(open_ids)
        self._queue = [document_id for document_id in open_ids if document_id not in audit_ids]
