"""The Label screen, and saving or undoing an answer."""

import math
import re

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.web.screens.common import (
    SHORTCUT_KEYS,
    describe_action,
    find_common_classes,
    get_label_sets,
    get_return_url,
    quote_labels,
    redirect_unchanged,
    redirect_with_message,
)
from fewlabels.web.state import get_session, get_worker

blueprint = Blueprint("label", __name__)

# A browser takes a second to lay out a book, and a label seldom needs more than its start.
PREVIEW_LENGTH = 20_000


@blueprint.get("/")
def show_label() -> str:
    """Show the document that the query's `id` names or, without one, the annotator's next."""
    worker, session, requested_id = get_worker(), get_session(), request.args.get("id")
    document_id = requested_id or session.get_next_document()
    if document_id is None:
        if not worker.fit_error:
            worker.request_refit()  # Another annotator may have leased or released documents.
        return render_template("finished.html" if session.is_pool_exhausted else "waiting.html")
    audit_ids = worker.job.dispatcher.get_pending_audit(session.name)
    annotations = worker.job.queries.get_active_annotations(document_id) if requested_id else []
    classes = worker.job.queries.get_class_names()
    has_many_classes = len(classes) > len(SHORTCUT_KEYS)
    # An audit's document has no ranking, so the order cannot reveal the model's prediction.
    is_ordered = has_many_classes or worker.job.is_multi_label
    ranking = worker.job.model.rank_classes(document_id) if is_ordered else []
    given_classes = {name for annotation in annotations for name in annotation.labels or ()}
    ranks = {name: index for index, name in enumerate(ranking)}
    choices = sorted(classes, key=make_label_key) if has_many_classes else list(classes)
    choices.sort(key=lambda name: ranks.get(name, math.inf))
    if worker.job.is_multi_label:
        choices.sort(key=lambda name: name not in given_classes)
    if has_many_classes:
        shortcuts = assign_shortcuts(choices) if ranking else {}
    else:
        shortcuts = assign_shortcuts(classes)
    parts = worker.job.queries.get_text_parts(document_id)
    return render_template(
        "label.html",
        id=document_id,
        parts=parts,
        text="\n".join(cell for _, cell in parts),
        max_length=None if "all" in request.args else PREVIEW_LENGTH,
        choices=choices,
        shortcuts=shortcuts,
        given_classes=given_classes,
        selected=find_common_classes(annotations),
        guess=worker.job.model.get_guess(document_id),
        aliases=worker.job.queries.get_aliases(),
        has_many_classes=has_many_classes,
        is_ranked=bool(ranking),
        pending_audit_count=len(audit_ids) if document_id in audit_ids else 0,
        annotations=annotations,
        return_url=get_return_url() if requested_id else None,
    )


def assign_shortcuts(classes: list[str]) -> dict[str, str]:
    """Return the digit key of each class that gets one.

    A digit that starts a name is never another class's key, so that "401k" can be typed. It is the
    key of a name such as "4" or "4 stars", if no other name starts with it.
    """
    shortcuts, free_keys = {}, []
    for key in SHORTCUT_KEYS:
        names = [name for name in classes if name.startswith(key)]
        if not names:
            free_keys.append(key)
        elif len(names) == 1 and re.match(r"\d(\s|$)", names[0]):
            shortcuts[names[0]] = key
    if len(classes) <= len(SHORTCUT_KEYS):
        # The order is fixed, so the other classes keep their keys when such a name is added.
        for name, key in zip(classes, SHORTCUT_KEYS, strict=False):
            if name not in shortcuts and key in free_keys:
                shortcuts[name] = key
                free_keys.remove(key)
    remaining = (name for name in classes if name not in shortcuts)
    return shortcuts | dict(zip(remaining, free_keys, strict=False))


@blueprint.post("/answer")
def save_answer() -> ResponseReturnValue:
    """Save the fields `label`, or else the answer `skip` or `no_class`.

    The field `overrule` means that the annotator saw the existing labels, so it replaces them all.
    """
    job, annotator, document_id = get_worker().job, get_session().name, request.form["id"]
    labels = _parse_answer(is_multi_label=job.is_multi_label)
    old_answers, old_classes = get_label_sets(job, document_id), job.queries.get_class_names()
    if "overrule" in request.form:
        action = job.editor.settle_document(document_id, labels, annotator)
    elif labels is not None:
        action = job.editor.label_document(document_id, labels, annotator)
    elif job.dispatcher.is_open(document_id, annotator):
        action = job.editor.skip_document(document_id, annotator)
    else:
        return redirect_unchanged("that document was answered meanwhile, and keeps its answer")
    if labels is None:
        if action is None:
            return redirect_unchanged("that document was skipped already")
        return redirect_with_message("Skipped.")
    if action is None:
        answer = quote_labels(list(map(job.queries.resolve_label, labels)))
        return redirect_unchanged(f"that document was labelled {answer} already")
    message = _describe_saved_labels(labels, action.labels or (), old_classes)
    if len(new_answers := get_label_sets(job, document_id)) > 1:
        message += ". It differs from another label: see Team"
    elif replaced_answers := old_answers - new_answers:
        message += f" in place of {quote_labels(min(replaced_answers))}"
    return redirect_with_message(f"{message}.")


def _parse_answer(*, is_multi_label: bool) -> list[str] | None:
    """Return the form's class names, which are none if no class applies, or None for a skip."""
    if "skip" in request.form:
        return None
    if "no_class" in request.form:
        return []
    if labels := [name.strip() for name in request.form.getlist("label") if name.strip()]:
        return labels
    if is_multi_label:
        raise UserError("Tick a class, or choose “No class applies”.")
    raise UserError("Type a name for the class.")


def _describe_saved_labels(submitted: list[str], saved: LabelSet, old_classes: list[str]) -> str:
    """Return a sentence, with no full stop, that also names any renamed and new classes."""
    message = f"Saved {quote_labels(saved)}"
    saved_keys, old_keys = (set(map(make_label_key, names)) for names in (saved, old_classes))
    if old_names := [name for name in submitted if make_label_key(name) not in saved_keys]:
        prefix = "" if len(saved) == 1 else "with "
        return f"{message}, {prefix}the current name of {quote_labels(old_names)}"
    if new_classes := [name for name in saved if make_label_key(name) not in old_keys]:
        if len(saved) == 1:
            return f"{message} as a new class"
        return f"{message} (new: {quote_labels(new_classes)})"
    return message


@blueprint.post("/undo")
def undo_action() -> ResponseReturnValue:
    session = get_session()
    # The form names the event that it showed, so submitting it twice undoes only that one.
    action = get_worker().job.editor.undo_action(request.form.get("event", ""), session.name)
    if action is None:
        return redirect_with_message("Nothing was undone, since that was no longer your last step.")
    if action.document_id and action.kind != "confirm":
        session.move_to_front(action.document_id)
    return redirect_with_message(f"Undid {describe_action(action)}.")
