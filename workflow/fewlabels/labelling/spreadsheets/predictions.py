"""Writing a job's predictions, and recording the file so that corrections can be read back."""

from copy import replace
from pathlib import Path

import pandas as pd

from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_sha256, write_atomically
from fewlabels.labelling.annotations.events import Event
from fewlabels.labelling.classification import (
    PredictionSummary,
    describe_overruled_guesses,
    write_predictions,
)
from fewlabels.labelling.spreadsheets.files import is_replaceable
from fewlabels.labelling.store import JobStore
from fewlabels.labelling.table import check_output_path


def check_predictions_path(store: JobStore, path: Path) -> None:
    if path.exists() and store.log.get_stored_name(path) in store.state.last_batch_by_file:
        raise UserError(f"{path} is a batch. Name another --out.")
    check_output_path(path, store.table.path, may_replace=is_replaceable(store, path))


def write_job_predictions(
    store: JobStore,
    frame: pd.DataFrame,
    path: Path,
    last_event_id: str,
    label_count: int,
    *,
    is_download: bool,
) -> PredictionSummary:
    """`frame` has the table's rows first, and reflects the events up to `last_event_id`."""
    table, frame = store.table, frame.iloc[: len(store.index.ids)]
    file = "" if is_download else store.log.get_stored_name(path)
    event = Event("predictions", file=file, last_event_id=last_event_id)
    with write_atomically(path) as temporary_path:
        summary = write_predictions(
            temporary_path,
            frame,
            table.documents.table,
            table.label_column,
            table.row_labels,
            label_count,
            table.config,
        )
        event.sha256 = compute_sha256(temporary_path)
        with store.begin_transaction():
            if not is_download:
                check_predictions_path(store, path)
            store.append_event(event)
    with store.mutex:
        notes = describe_overruled_guesses(
            frame, table.documents, store.state.classes.resolve_label
        )
    return replace(summary, notes=[*summary.notes, *notes])
