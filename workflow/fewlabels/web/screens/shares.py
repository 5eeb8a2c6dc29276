"""The Shares screen: each class's share of the table, by a column of it, and its downloads."""

from functools import partial

from flask import Blueprint, Response, abort, render_template, request

from fewlabels.base.errors import UserError
from fewlabels.labelling.job.shares import write_report
from fewlabels.labelling.share_chart import format_share, render_chart
from fewlabels.labelling.shares import ShareReport
from fewlabels.tables import get_table_stem
from fewlabels.web.screens.progress import refresh_worker, send_download
from fewlabels.web.security import require_owner
from fewlabels.web.state import get_worker
from fewlabels.web.worker import ModelWorker

blueprint = Blueprint("shares", __name__)
# The groups disclose the table's other columns.
blueprint.before_request(require_owner)

MAX_TABLE_ROWS = 500


@blueprint.get("/shares")
def show_shares() -> str:
    if get_worker().status is None:
        return render_template("waiting.html")
    worker = refresh_worker()
    if worker.fit_error:
        return render_template("waiting.html")
    report, error = None, ""
    try:
        report = _build_report(worker)
    except UserError as user_error:
        error = str(user_error)
    return render_template(
        "shares.html",
        group_columns=worker.job.shares.list_group_columns(),
        report=report,
        error=error,
        chart=report and render_chart(report),
        format_share=format_share,
        max_row_count=MAX_TABLE_ROWS,
    )


@blueprint.get("/download/shares.<suffix>")
def download_shares(suffix: str) -> Response:
    if suffix not in ("csv", "xlsx", "svg"):
        abort(404)
    worker = refresh_worker()
    file_name = f"{get_table_stem(worker.job.table_path)}-shares.{suffix}"
    return send_download(file_name, partial(write_report, _build_report(worker)))


def _build_report(worker: ModelWorker) -> ShareReport:
    shares = worker.job.shares
    grouping = shares.build_grouping(request.args.get("group"))
    return worker.run_task(lambda: shares.build_report(grouping))
