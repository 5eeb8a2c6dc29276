"""The Team screen: who is labelling, agreement, and the disputes to settle."""

from itertools import chain

from flask import Blueprint, render_template, request, session
from flask.typing import ResponseReturnValue

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.labelling.job.queries import find_disputed_classes
from fewlabels.web.screens.common import build_row, paginate_ids, redirect_with_message
from fewlabels.web.security import get_link_holder, require_owner
from fewlabels.web.state import get_session, get_state, get_worker

blueprint = Blueprint("team", __name__)


@blueprint.get("/team")
def show_team() -> str:
    job = get_worker().job
    conflicts = job.queries.get_disagreements()
    page_ids, pagination = paginate_ids(list(conflicts))
    rows = [
        build_row(id, *chain(*(view.labels or () for view in conflicts[id]))) for id in page_ids
    ]
    links = get_state().links
    return render_template(
        "team.html",
        rows=rows,
        pagination=pagination,
        conflicts=conflicts,
        disputed_classes={id: find_disputed_classes(conflicts[id]) for id in page_ids},
        agreement=job.queries.compute_agreement(),
        urls={} if get_link_holder() else {n: links.format_url(n) for n in links.annotators},
    )


def ask_annotator() -> str:
    names = [*get_worker().job.get_annotators(), *get_state().links.annotators]
    by_key = {make_label_key(name): name for name in reversed(names)}
    return render_template("annotator.html", names=[by_key[key] for key in sorted(by_key)])


@blueprint.post("/annotator")
def change_annotator() -> ResponseReturnValue:
    require_owner()
    if not request.form["by"].strip():
        raise UserError("Type a name.")
    name = get_worker().job.register_annotator(request.form["by"])
    get_session().release_documents()
    session["annotator"] = name
    get_session().is_active = True
    get_worker().request_refit()
    return redirect_with_message(f"You are labelling as {name}.")


@blueprint.post("/revoke-link")
def revoke_link() -> ResponseReturnValue:
    require_owner()
    name = request.form["name"]
    get_state().links.replace_token(name)
    get_worker().get_session(name).release_documents()
    return redirect_with_message(f"The old link of {name} no longer works. Send them the new one.")
