"""A labelling job, as the commands and the page use it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from fewlabels.base.files import get_file_version
from fewlabels.base.progress import ProgressCallback
from fewlabels.labelling.annotations.events import Event
from fewlabels.labelling.job.assignment import Assignments
from fewlabels.labelling.job.dispatcher import Dispatcher
from fewlabels.labelling.job.editor import JobEditor
from fewlabels.labelling.job.model import JobModel
from fewlabels.labelling.job.opening import open_store
from fewlabels.labelling.job.options import DEFAULT_BATCH_SIZE, merge_options, read_study_options
from fewlabels.labelling.job.queries import JobQueries
from fewlabels.labelling.job.shares import JobShares
from fewlabels.labelling.spreadsheets.file_import import import_label_files, list_label_files
from fewlabels.labelling.store import JobStore
from fewlabels.tables.label_sets import DEFAULT_SEPARATOR


class LabellingJob:
    """A facade over the parts of a job, which several threads and processes may use at once.

    `queries` reads the annotations and `editor` changes them; neither ever waits for a fit.
    `dispatcher` gives documents to annotators, and `model` fits, predicts and exports.
    """

    def __init__(
        self,
        store: JobStore,
        options: dict[str, Any],
        notes: list[str],
        progress: ProgressCallback | None,
    ) -> None:
        self._store, self.notes = store, notes
        self.table_path, self.state_directory = store.table.path, store.log.directory
        self.skip_word, self.label_column = store.skip_word, store.table.batch_label_column
        self.is_multi_label, self.none_word = store.is_multi_label, store.table.config.none_label
        self.label_separator = store.table.config.label_separator or DEFAULT_SEPARATOR
        self.table_version = store.table.version
        documents = store.table.documents
        self.index_version = f"{self.table_version} {documents.id_column} {documents.text_columns}"
        """A value that changes whenever an id may refer to another text."""
        self.document_count = len(store.index)
        self.batch_size: int = options.get("m", DEFAULT_BATCH_SIZE)
        self.overlap: float = options.get("overlap", 0)
        assignments = Assignments(store, self.overlap)
        self.queries = JobQueries(store)
        self.editor = JobEditor(store, assignments)
        self.model = JobModel(store, assignments, options, progress)
        self.shares = JobShares(store, self.model)
        self.dispatcher = Dispatcher(store, assignments, self.model, self.queries)

    @classmethod
    def open(
        cls,
        table_path: Path,
        options: Mapping[str, Any] | None = None,
        *,
        state: Path | None = None,
        config: Path | None = None,
        progress: ProgressCallback | None = None,
        needs_labels: bool = False,
    ) -> Self:
        """Read the table and the ledger, but no batch. `options` are remembered.

        `config` is a study's. With `needs_labels`, raise NoLabelsError and start no job if the
        table has neither labels nor a class list.
        """
        study_options, notes = read_study_options(config, table_path) if config else ({}, [])
        given = merge_options(study_options, options or {})
        store, options, more_notes = open_store(table_path, state, given, needs_labels=needs_labels)
        return cls(store, options, notes + more_notes, progress)

    @property
    def version(self) -> str:
        """A value that changes with every event."""
        return self._store.last_event_id

    def refresh_state(self) -> None:
        """Apply the events that other processes have recorded."""
        self._store.refresh_state()

    def get_annotators(self) -> list[str]:
        with self._store.mutex:
            return self._store.state.annotators

    def register_annotator(self, name: str) -> str:
        """Record the name, so that the job knows it after a restart. Return its usual spelling."""
        with self._store.begin_transaction() as state:
            if (name := state.normalize_annotator(name)) not in state.annotators:
                self._store.append_event(Event("annotator", annotator=name))
            return name

    def get_file_versions(self) -> dict[str, str]:
        """Return a value that changes whenever a file of labels is saved, added or removed."""
        paths = map(self._store.log.get_path, list_label_files(self._store))
        return {str(path): get_file_version(path) for path in paths}

    def import_label_files(self, paths: Sequence[Path] = (), annotator: str = "") -> list[str]:
        """Record the cells that have changed in the batches and in `paths`, and return notes."""
        return import_label_files(
            self._store, paths, self._store.state.normalize_annotator(annotator)
        )
