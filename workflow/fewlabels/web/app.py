"""The Flask application: its request hooks and the error handlers."""

import shlex

from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_count, format_truncated_list
from fewlabels.web.screens import (
    classes,
    common,
    label,
    progress,
    review,
    search,
    shares,
    start,
    team,
)
from fewlabels.web.security import (
    AccessTokens,
    get_link_holder,
    install_access_control,
)
from fewlabels.web.state import ServerState, get_annotator, get_session, get_state, get_worker


def create_app(state: ServerState) -> tuple[Flask, AccessTokens]:
    """Return the application that serves `state`, and the tokens that give access to it."""
    app = Flask(__name__)
    app.extensions["state"] = app.jinja_env.globals["state"] = state
    # Macros see only globals.
    app.jinja_env.globals.update(
        get_form_context=_get_form_context, get_link_holder=get_link_holder, join_command=shlex.join
    )
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        format_number="{:,}".format,
        format_percent="{:.0%}".format,
        format_count=format_count,
        format_truncated_list=format_truncated_list,
    )
    tokens = install_access_control(app, state.links)
    app.context_processor(common.build_template_context)
    for screen in (start, label, search, review, classes, team, progress, shares):
        app.register_blueprint(screen.blueprint)

    @app.before_request
    def prepare_request() -> ResponseReturnValue | None:
        """Ask for the columns or the annotator's name in place of a screen that needs them."""
        if request.blueprint is None:
            return None
        if state.worker is None:
            if get_link_holder():
                return render_template("error.html", reason="The job has not been set up yet."), 503
            return None if request.blueprint == "start" else start.show_start()
        job = get_worker().job
        job.refresh_state()
        get_session().record_request()
        if request.method == "POST":
            _check_form_is_current(state)
        elif (
            not get_annotator()
            and request.blueprint not in ("start", "team", "progress", "shares")
            and state.has_named_annotators(job)
        ):
            get_session().release_documents()
            return team.ask_annotator()
        return None

    @app.after_request
    def schedule_refit(response: Response) -> Response:
        """Refit after the response has been sent, so that the fit does not delay it."""
        if state.worker and request.blueprint and response.status_code == 200:
            response.call_on_close(state.worker.refit_if_stale)
        return response

    @app.get("/heartbeat")
    def answer_heartbeat() -> ResponseReturnValue:
        if state.worker:
            get_session().record_request()
        return "", 204

    @app.errorhandler(UserError)
    @app.errorhandler(OSError)
    def handle_user_error(error: Exception) -> ResponseReturnValue:
        if request.method == "POST":
            return common.redirect_with_message(f"Not saved. {error}", "error")
        return render_template("error.html", reason=error), 400

    @app.errorhandler(HTTPException)
    def handle_http_error(error: HTTPException) -> ResponseReturnValue:
        reason = {
            404: "There is no such page.",
            500: "This is a bug in fewlabels. The terminal has the details.",
        }.get(error.code or 500, error.description)
        return render_template("error.html", reason=reason), error.code or 500

    return app, tokens


def _get_form_context() -> dict[str, str]:
    """Return the hidden fields that say for whom, and from which table, a form was rendered."""
    if get_state().worker is None:
        return {}
    return {"annotator": get_annotator(), "table_version": get_worker().job.index_version}


def _check_form_is_current(state: ServerState) -> None:
    """Refuse a form that would now credit another annotator, or label another text."""
    form, job, previous_job = request.form, get_worker().job, state.previous_job
    if form.get("annotator", get_annotator()) != get_annotator() and "by" not in form:
        raise UserError("Another tab has changed who is labelling.")
    version = form.get("table_version", job.index_version)
    if (
        "id" in form
        and version != job.index_version
        and not (
            previous_job
            and previous_job.index_version == version
            and previous_job.queries.get_text(form["id"]) == job.queries.get_text(form["id"])
        )
    ):
        raise UserError("The table has changed since this document was shown.")
