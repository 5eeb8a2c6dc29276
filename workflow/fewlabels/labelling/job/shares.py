"""A job's class shares, by a column of its table, and the files that hold them."""

from pathlib import Path

from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_sha256, write_atomically, write_file
from fewlabels.base.texts import coerce_text
from fewlabels.labelling.annotations.events import Event
from fewlabels.labelling.groups import Grouping, is_groupable
from fewlabels.labelling.job.model import JobModel
from fewlabels.labelling.job.sampling_frames import read_sampling_frames
from fewlabels.labelling.share_chart import render_chart
from fewlabels.labelling.shares import ShareReport, build_share_report
from fewlabels.labelling.spreadsheets.files import is_replaceable
from fewlabels.labelling.store import JobStore
from fewlabels.labelling.table import check_output_path
from fewlabels.tables import write_table

CHART_SUFFIX = ".svg"


class JobShares:
    def __init__(self, store: JobStore, model: JobModel) -> None:
        self._store, self._model = store, model

    def list_group_columns(self) -> list[str]:
        """Return the columns, other than the texts and labels, that can group the rows."""
        documents = self._store.table.documents
        frame, excluded = documents.table.frame, {*documents.text_columns, documents.label_column}
        excluded |= {documents.id_column, *documents.table.structured_cells}
        value_counts = {name: frame[name].nunique() for name in frame if name not in excluded}
        return [str(n) for n, count in value_counts.items() if is_groupable(count, len(frame))]

    def build_grouping(self, column: str | None) -> Grouping:
        """Return the rows' groups by `column`, if any. It does not fit the model."""
        table = self._store.table.documents.table
        cells = table.get_cells(table.resolve_column(column)) if column else None
        return Grouping.from_values(cells, len(table.frame))

    def build_report(self, grouping: Grouping) -> ShareReport:
        with self._model.acquire_fit() as (_, fit):
            frames = read_sampling_frames(self._store.log.directory, fit.index)
            return build_share_report(fit, grouping, self._model.resolve_row_labels(), frames)

    def check_output_path(self, path: Path) -> None:
        """Refuse to overwrite any file other than shares that are unchanged since their writing."""
        store = self._store
        if (name := store.log.get_stored_name(path)) in store.state.last_batch_by_file:
            raise UserError(f"{path} is the name of a batch. Name another --out.")
        write = store.state.last_write_by_file.get(name)
        may_replace = is_replaceable(store, path) and not (write and write.kind == "predictions")
        check_output_path(path, store.table.path, may_replace=may_replace)

    def save_report(self, report: ShareReport, path: Path) -> None:
        """Write the report as `write_report` does, and record the file as replaceable."""
        store = self._store
        event = Event("wrote", file=store.log.get_stored_name(path))
        with write_atomically(path) as temporary_path:
            write_report(report, temporary_path)
            event.sha256 = compute_sha256(temporary_path)
            with store.begin_transaction():
                self.check_output_path(path)
                store.append_event(event)


def write_report(report: ShareReport, path: Path) -> None:
    """Write the chart if `path` ends in CHART_SUFFIX, and otherwise the table."""
    if path.suffix.lower() == CHART_SUFFIX:
        write_file(path, render_chart(report))
    else:
        frame = report.frame.assign(group=report.frame.group.map(coerce_text))
        write_table(frame.astype({"group": "str", "label": "str"}), path)
