"""The Progress screen: the status, audits and downloads."""

import io
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import (
    Blueprint,
    Response,
    abort,
    flash,
    g,
    redirect,
    render_template,
    request,
    send_file,
)
from flask.typing import ResponseReturnValue

from fewlabels.base.errors import UserError
from fewlabels.labelling.status import Step
from fewlabels.labelling.training.training_set import PAGE_ROUND_SIZE
from fewlabels.tables import get_table_stem
from fewlabels.web.screens.common import get_return_url, redirect_with_message
from fewlabels.web.security import require_owner
from fewlabels.web.state import get_session, get_state, get_worker
from fewlabels.web.worker import ModelWorker

blueprint = Blueprint("progress", __name__)


# A smaller audit is shown only as its interval, which is then over 11 points wide.
MIN_AUDIT_SIZE_FOR_VALUE = 30


def select_full_rounds(steps: Sequence[Step]) -> list[Step]:
    """Leave out partial rounds, which change few predictions only because they are short."""
    sizes = [step.labels - previous.labels for previous, step in pairwise(steps)]
    full_size = min(PAGE_ROUND_SIZE, max(sizes, default=0))
    return [
        *steps[:1],
        *(step for step, size in zip(steps[1:], sizes, strict=True) if size >= full_size),
    ]


@blueprint.before_app_request
def show_finished_audit() -> ResponseReturnValue | None:
    """Show an audit's result in place of the first document after it."""
    is_next_document = request.endpoint == "label.show_label" and "id" not in request.args
    if is_next_document and get_state().worker and get_session().pop_finished_audit():
        flash("The audit is finished. Here is its result.", "confirmation")
        return redirect("/progress?audit=finished", 303)
    return None


@blueprint.get("/progress")
def show_progress() -> str:
    worker = get_worker()
    if worker.status:
        worker.request_refit().result()
    status = worker.status
    if status is None or worker.fit_error:
        return render_template("waiting.html")
    steps = select_full_rounds(status.progress)
    return render_template(
        "progress.html",
        pending_audit_count=len(worker.job.dispatcher.get_pending_audit(get_session().name)),
        steps=steps,
        min_audit_size=MIN_AUDIT_SIZE_FOR_VALUE,
        # The chart's y axis ends at the highest point, rounded up to a multiple of 10%.
        y_max=max([1, *(math.ceil(step.changed * 10) for step in steps)]) / 10,
        classes_by_count=sorted(status.counts, key=lambda name: (-status.counts[name], name)),
        notes=worker.job.queries.describe_unused_labels() + worker.notes,
    )


def refresh_worker() -> ModelWorker:
    """Return the worker after it has read the current table and batches, and has refitted."""
    get_state().reopen_if_table_changed()
    if error := get_state().table_error:
        raise UserError(error)
    g.pop("worker", None)
    get_worker().request_refit().result()
    return get_worker()


def send_download(file_name: str, write_file: Callable[[Path], object]) -> Response:
    """Send the file that `write_file` writes on the worker's thread."""
    with TemporaryDirectory() as directory:
        path = Path(directory, file_name)
        get_worker().run_task(lambda: write_file(path))
        # Read it now, since Windows cannot remove a file that is still being sent.
        return send_file(io.BytesIO(path.read_bytes()), download_name=file_name, as_attachment=True)


@blueprint.get("/download/<name>")
def download_file(name: str) -> Response:
    require_owner()  # The predictions hold every column of the table.
    worker = refresh_worker()
    job, stem = worker.job, get_table_stem(worker.job.table_path)
    write_file: Callable[[Path], object]
    if name == "model":
        file_name, write_file = f"{stem}.model", job.model.save_classifier
    elif name in ("predictions.csv", "predictions.xlsx"):
        file_name, write_file = (
            f"{stem}-{name}",
            partial(job.model.write_predictions, is_download=True),
        )
    else:
        abort(404)
    return send_download(file_name, write_file)


@blueprint.post("/audit")
def start_audit() -> ResponseReturnValue:
    """Resume the pending audit with at most `size` documents or, if there is none, draw them."""
    worker, session, size = get_worker(), get_session(), request.form.get("size", type=int)
    dispatcher = worker.job.dispatcher
    if size is not None and size < 1:
        raise UserError(f"An audit needs at least one document, not {size}.")
    if not dispatcher.get_pending_audit(session.name):
        # Without `size`, the form only resumes an audit, which has ended meanwhile.
        if not (size and worker.run_task(lambda: dispatcher.start_audit(size, session.name))):
            return redirect_with_message("No document is left to audit.")
    elif size:
        dispatcher.shrink_audit(size, session.name)
    session.is_audit_paused, session.includes_audit_files = False, True
    return redirect_with_message("The audit is on.")


@blueprint.post("/cancel-audit")
def cancel_audit() -> ResponseReturnValue:
    get_worker().job.dispatcher.shrink_audit(0, get_session().name)
    get_session().pop_finished_audit()
    return redirect_with_message("The audit has ended. The labels given in it still count.")


@blueprint.post("/pause-audit")
def pause_audit() -> ResponseReturnValue:
    get_session().is_audit_paused = True
    return redirect_with_message("The audit waits for you under Progress.")


@blueprint.post("/refit")
def retry_fit() -> ResponseReturnValue:
    get_worker().request_refit().result()
    return redirect(get_return_url(), 303)
