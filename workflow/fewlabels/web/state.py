"""The state of one server: its job's model worker, kept in step with the files on disk."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flask import current_app, g, session

from fewlabels.base.errors import UserError
from fewlabels.base.files import get_file_version
from fewlabels.base.progress import ProgressCallback
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.web.links import TeamLinks
from fewlabels.web.security import get_link_holder
from fewlabels.web.session import AnnotatorSession
from fewlabels.web.start_form import StartForm
from fewlabels.web.worker import ModelWorker

POLL_INTERVAL_SECONDS = 1


@dataclass
class ServerState:
    table_path: Path
    job_factory: Callable[[Mapping[str, Any], ProgressCallback], LabellingJob]
    """Opens the job, given the options from the start form and a progress callback."""
    default_annotator: str = ""
    """The value of --by, or the name from the start form."""
    links: TeamLinks = field(default_factory=TeamLinks)
    restart_command: list[str] = field(default_factory=list)
    """The command that starts this server again, without --by."""
    start_form: StartForm | None = None
    worker: ModelWorker | None = None
    """None until `open_job` has succeeded. It is replaced whenever the table changes."""
    previous_job: LabellingJob | None = None
    table_error: str = ""
    """Why the changed table could not be read; empty if it could."""
    feature_progress: tuple[str, int, int] = ("", 0, 0)
    """The current step of feature extraction, its completed count and its total count."""
    _options: Mapping[str, Any] = field(default_factory=dict)
    _attempted_version: str = ""
    _open_lock: threading.RLock = field(default_factory=threading.RLock)
    _is_closed: threading.Event = field(default_factory=threading.Event)

    def open_job(self, options: Mapping[str, Any], annotator: str) -> None:
        """Open the job unless it is open, and start watching its files."""
        with self._open_lock:
            if self.worker is None:
                self.default_annotator = annotator
                self.reopen_job(options)
                threading.Thread(target=self._watch_files, daemon=True).start()

    def reopen_job(self, options: Mapping[str, Any]) -> None:
        """Open the job with `options` in place of the current one, which stays after an error."""
        with self._open_lock:
            worker = ModelWorker(self.job_factory(options, self._record_progress))
            if self.worker:
                self.previous_job = self.worker.job
                self.worker.close()
            elif self.default_annotator or not self.has_named_annotators(worker.job):
                worker.get_session(self.default_annotator).is_active = True
            self.worker, self._options, self.table_error = worker, options, ""
            self._attempted_version = worker.job.table_version
            worker.request_refit()

    def reopen_if_table_changed(self) -> None:
        with self._open_lock:
            if (version := get_file_version(self.table_path)) != self._attempted_version:
                self._attempted_version = version
                try:
                    self.reopen_job(self._options)
                except (UserError, OSError) as error:
                    self.table_error = f"The table has changed, and cannot be read. {error}"

    def has_named_annotators(self, job: LabellingJob) -> bool:
        return bool(self.links.annotators or job.get_annotators())

    def close(self) -> None:
        """Stop the worker, and return every session's queued documents to the pool."""
        self._is_closed.set()
        if self.worker:
            self.worker.close()

    def _watch_files(self) -> None:
        last_version = ""
        while not self._is_closed.wait(POLL_INTERVAL_SECONDS):
            try:
                # A table that is still being saved differs from one poll to the next.
                if last_version == (last_version := get_file_version(self.table_path)):
                    self.reopen_if_table_changed()
                if self.worker:
                    self.worker.poll_changes()
            except (UserError, OSError):  # fmt: skip
                continue  # The next request meets the same error, and shows it.
            except Exception:
                logging.getLogger(__name__).exception("The job's files could not be checked.")

    def _record_progress(self, step: str, completed_count: int, total_count: int) -> None:
        self.feature_progress = (step, completed_count, total_count)


def get_state() -> ServerState:
    state: ServerState = current_app.extensions["state"]
    return state


def get_worker() -> ModelWorker:
    """Return the worker, which is the same throughout a request. The job must be open."""
    worker: ModelWorker = g.setdefault("worker", get_state().worker)
    return worker


def get_annotator() -> str:
    """Return the name of the request's annotator: the link's, the chosen one, or that of --by."""
    return get_link_holder() or session.get("annotator") or get_state().default_annotator


def get_session() -> AnnotatorSession:
    return get_worker().get_session(get_annotator())
