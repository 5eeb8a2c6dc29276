"""The background thread that refits the model for all annotators."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.labelling.status import Status
from fewlabels.labelling.training.doubts import Doubt
from fewlabels.labelling.training.training_set import TrainingSet
from fewlabels.web.session import AnnotatorSession

# With several annotators, the time between refits is this multiple of a refit's duration.
REST_FACTOR, MAX_REST_SECONDS = 9, 10

type DoubtKind = Literal["doubted", "missing"]
"""The labels that may be wrong, or those that may lack a class that was added later."""


class ModelWorker:
    """Runs all work that needs the model on one thread, and keeps the results for the views.

    Each refit imports the batch files, and refills the annotators' queues.
    """

    def __init__(self, job: LabellingJob) -> None:
        self.job = job
        self.status: Status | None = None
        """None until the first refit has succeeded."""
        self.doubts: dict[DoubtKind, Future[list[Doubt]]] = {}
        """The result of the last `request_doubts` of each kind."""
        self.late_classes: list[str] = []
        """The classes that some training documents were labelled without, as of the last refit."""
        self.notes = list(job.notes)
        self.import_error = ""
        """Why the last refit could not read a batch file; empty if it could."""
        self.fit_error = ""
        """Why the last refit failed; empty if it succeeded."""
        self._sessions: dict[str, AnnotatorSession] = {}
        self._file_versions = job.get_file_versions()
        self._executor = ThreadPoolExecutor(1, "model")
        self._next_refit_time = 0.0
        self._is_closed = False
        self._refit_lock = threading.Lock()
        self._refit_future: Future[None] | None = None
        self._requested_version: str | None = None

    def get_session(self, annotator: str) -> AnnotatorSession:
        key = make_label_key(annotator)
        if key not in self._sessions:
            self._sessions.setdefault(key, AnnotatorSession(self.job, annotator))
        return self._sessions[key]

    def poll_changes(self) -> None:
        """Release the documents of closed pages, and refit if a file of labels has changed."""
        for session in list(self._sessions.values()):
            if session.is_active and session.is_idle:
                session.release_documents()
        if (versions := self.job.get_file_versions()) != self._file_versions:
            self._file_versions = versions
            self.request_refit()
        self.refit_if_stale()

    def refit_if_stale(self) -> None:
        """Request a refit if this or another process has logged an event since the last request.

        A team's labels would keep the worker fitting all the time, which slows every request. So
        with several annotators it rests after a refit, and meanwhile picks with the last fit.
        """
        if self.job.version == self._requested_version:
            return
        sessions = [session for session in list(self._sessions.values()) if session.is_active]
        if len(sessions) < 2 or time.monotonic() >= self._next_refit_time:
            self._next_refit_time = math.inf
            self.request_refit()
        elif any(s.needs_documents and not s.is_pool_exhausted for s in sessions):
            self._executor.submit(self._refill_queues)

    def request_refit(self) -> Future[None]:
        """Schedule a refit. Requests made before it starts all share it."""
        with self._refit_lock:
            self._requested_version = self.job.version
            future = self._refit_future
            if future is None or future.running() or future.done():
                future = self._refit_future = self._executor.submit(self._refit_model)
            return future

    def request_doubts(self, kind: DoubtKind) -> Future[list[Doubt]]:
        """Schedule the check of all labels, unless one of this `kind` is already pending."""
        if kind not in self.doubts or self.doubts[kind].done():
            model = self.job.model
            task = model.find_missing_labels if kind == "missing" else model.find_doubts
            self.doubts[kind] = self._executor.submit(task)
        return self.doubts[kind]

    def run_task[T](self, task: Callable[[], T]) -> T:
        """Run `task` on the worker's thread and wait for it, since the model is not thread-safe."""
        return self._executor.submit(task).result()

    def close(self) -> None:
        """Release all documents. Pending refits do nothing, and the running one is not awaited."""
        self._is_closed = True
        for session in list(self._sessions.values()):
            session.release_documents()

    def _refit_model(self) -> None:
        if self._is_closed:
            return
        start = time.monotonic()
        try:
            self._import_batches()
            sessions = list(self._sessions.values())
            for session in sessions:
                session.start_refit()
            with self.job.model.acquire_fit() as (_, fit):
                for session in sessions:
                    session.refill_queue()
                self.status, self.fit_error = fit.compute_status(), ""
                self.late_classes = _find_late_classes(fit.training_set)
            self.notes = list(dict.fromkeys(self.notes + self.job.model.notes))
            for session in sessions:
                session.record_answer_rate()
        except (UserError, OSError) as error:
            self.fit_error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("The model could not be fitted.")
            self.fit_error = f"The model could not be fitted: {error!r}"
        end = time.monotonic()
        self._next_refit_time = end + min(REST_FACTOR * (end - start), MAX_REST_SECONDS)

    def _refill_queues(self) -> None:
        """An error is left to the next refit, which meets it too and reports it."""
        with self.job.model.acquire_fit(may_be_stale=True):
            for session in list(self._sessions.values()):
                session.refill_queue()

    def _import_batches(self) -> None:
        try:
            self.notes = list(dict.fromkeys(self.notes + self.job.import_label_files()))
            self.import_error = ""
        except UserError as error:
            self.import_error = str(error)


def _find_late_classes(training_set: TrainingSet) -> list[str]:
    unknown = training_set.unknown_classes
    name_sets = {unknown[d] for d in training_set.documents.tolist() if d in unknown}
    return sorted(set[str]().union(*name_sets))
