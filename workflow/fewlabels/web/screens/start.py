"""The start screen, which also changes the columns of an open job."""

from typing import Any

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_count
from fewlabels.labelling.job.queries import PAGE_LOCATION
from fewlabels.labelling.job.settings import JobSettings
from fewlabels.web.screens.common import redirect_with_message
from fewlabels.web.security import require_owner
from fewlabels.web.start_form import StartForm, build_start_form, parse_start_form
from fewlabels.web.state import get_state, get_worker

blueprint = Blueprint("start", __name__)


@blueprint.get("/start")
def show_start() -> str:
    require_owner()
    form = _get_form()
    values = {"by": get_state().default_annotator} | form.defaults
    return render_template("start.html", form=form, values=values)


@blueprint.post("/start")
def save_columns() -> ResponseReturnValue:
    """Open the job, or reopen it with other columns. Only a new job's form has the field `by`."""
    require_owner()
    state = get_state()
    if state.worker and "by" in request.form:
        return redirect_with_message("The job had been started meanwhile, and keeps its columns.")
    form, values = _get_form(), parse_start_form(request.form)
    annotator = request.form.get("by", "").strip()
    label_column = values.get("label_column")
    try:
        has_label_sets = label_column in form.separators or label_column == form.indicator_selector
        if label_column and has_label_sets and not values.get("multi_label"):
            _suggest_multi_label(values)
        options = form.resolve_options(values)
        if state.worker:
            return _change_columns(options)
        state.open_job(options, annotator)
        state.start_form = None  # It holds a copy of the table.
    except (UserError, OSError) as error:
        values |= {"by": annotator}
        return render_template("start.html", form=form, values=values, error=error), 400
    return redirect("/", 303)


def _suggest_multi_label(values: dict[str, Any]) -> None:
    """Raise UserError and tick the option in `values`, unless the user has just unticked it."""
    if not (get_state().worker or "was_multi_label" in request.form):
        values["multi_label"] = True
        raise UserError(
            f"“{values['label_column']}” gives a row several labels, so “Several labels "
            "a document” is now ticked. Untick it if each cell is one class."
        )


def _get_form() -> StartForm:
    state = get_state()
    if state.worker is None and state.start_form:
        return state.start_form
    settings = JobSettings.read_file(get_worker().job.state_directory)
    return build_start_form(state.table_path, settings.options)


def _change_columns(options: dict[str, Any]) -> ResponseReturnValue:
    old_count = _count_page_labels()
    get_state().reopen_job(options | {"move_answers": True})
    g.pop("worker", None)
    if (unused_count := old_count - _count_page_labels()) > 0:
        # The Label screen reloads itself once the model is ready, which would hide this message.
        flash(
            "Saved the columns. The new text is empty or repeated for "
            f"{format_count(unused_count, 'label')}: kept, unused, until you change them back.",
            "error",
        )
        return redirect(url_for(".show_start"), 303)
    return redirect_with_message("Saved the columns.")


def _count_page_labels() -> int:
    views = get_worker().job.queries.get_labels().values()
    return sum(view.location == PAGE_LOCATION for view in views)
