"""The Classes screen: adding, renaming and merging classes."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from fewlabels.web.screens.common import describe_action, redirect_unchanged, redirect_with_message
from fewlabels.web.state import get_session, get_worker

blueprint = Blueprint("classes", __name__)


@blueprint.get("/classes")
def show_classes() -> str:
    job = get_worker().job
    return render_template(
        "classes.html",
        renames=job.editor.get_renames(),
        unused_classes=job.queries.get_unused_class_names(),
    )


@blueprint.post("/rename")
def rename_class() -> ResponseReturnValue:
    job, old_name, new_name = get_worker().job, request.form["old"], request.form["new"].strip()
    old_classes = job.queries.get_class_names()
    action = job.editor.rename_class(old_name, new_name, get_session().name)
    if action is None:
        return redirect_unchanged(f"that class is called “{new_name}” already")
    if action.label in old_classes:
        return redirect_with_message(f"Merged “{action.old_name}” into “{action.label}”.")
    return redirect_with_message(f"Renamed “{action.old_name}” to “{action.label}”.")


@blueprint.post("/undo-rename")
def undo_rename() -> ResponseReturnValue:
    editor, event_id = get_worker().job.editor, request.form["rename"]
    if all(action.event_id != event_id for action in editor.get_renames()):
        return redirect_unchanged("that renaming was undone already")
    action = editor.undo_rename(get_session().name, event_id)
    return redirect_with_message(f"Undid {describe_action(action)}.")


@blueprint.post("/add-class")
def add_class() -> ResponseReturnValue:
    job, name = get_worker().job, request.form["name"].strip()
    if job.editor.add_class(name, get_session().name):
        return redirect_with_message(f"Added “{name}”.")
    return redirect_unchanged(f"“{job.queries.resolve_label(name)}” is a class already")


@blueprint.post("/remove-class")
def remove_class() -> ResponseReturnValue:
    name = request.form["unused"]
    if get_worker().job.editor.remove_class(name, get_session().name):
        return redirect_with_message(f"Removed “{name}”.")
    return redirect_unchanged(f"there is no class “{name}”")
