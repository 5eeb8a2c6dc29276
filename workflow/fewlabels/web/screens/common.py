"""What all screens share: template variables, redirects and lists of documents."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from urllib.parse import urlencode

from flask import (
    current_app,
    flash,
    redirect,
    request,
)
from flask.typing import ResponseReturnValue

from fewlabels.base.formatting import format_list
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.job.editor import Action
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.labelling.job.queries import AnnotationView
from fewlabels.web.state import get_session, get_worker

SHORTCUT_KEYS = "1234567890"
ROWS_PER_PAGE = 20
# Flashed messages are stored in the cookie, which is limited to 4 kB.
MAX_MESSAGE_LENGTH = 300


@dataclass(frozen=True)
class DocumentRow:
    id: str
    text: str
    labels: LabelSet | None
    """None if the document has no labels, or conflicting ones."""
    selected: set[str]
    """The classes that all of its answers have."""
    choices: list[str]
    guess: str


@dataclass(frozen=True)
class Pagination:
    page_number: int
    page_count: int


def build_template_context() -> dict[str, Any]:
    """Return the variables that every screen of an open job may use."""
    if request.blueprint is None or current_app.extensions["state"].worker is None:
        return {}
    worker, session = get_worker(), get_session()
    last_action = worker.job.editor.get_last_action(session.name)
    return {
        "worker": worker,
        "annotator": session.name,
        "status": worker.status,
        "classes": worker.job.queries.get_class_names(),
        "label_counts": Counter(worker.job.queries.get_label_counts()),
        "label_count": worker.job.queries.get_label_count(),
        "conflicts": worker.job.queries.get_disagreements(),
        "last_action": last_action,
        "last_action_description": last_action and describe_action(last_action),
        "query": get_query(),
        "current_url": f"{request.path}?{urlencode(get_query())}".rstrip("?"),
    }


def get_return_url() -> str:
    """Return the request's `return_url` if it is a path on this server, and otherwise "/"."""
    url = request.values.get("return_url", "")
    return url if re.fullmatch(r"/[a-z]*([?#][!-~]*)?", url) else "/"


def redirect_with_message(message: str, category: str = "confirmation") -> ResponseReturnValue:
    """Redirect to the return URL, whose footer shows `message` with the CSS class `category`."""
    flash(message[:MAX_MESSAGE_LENGTH], category)
    return redirect(get_return_url(), 303)


def redirect_unchanged(reason: str) -> ResponseReturnValue:
    """Say that nothing changed. That response disables Undo, which would revert an earlier step."""
    return redirect_with_message(f"Nothing changed: {reason}.", "unchanged")


def describe_action(action: Action) -> str:
    """Return a noun phrase for `action`, such as "the label “sport”"."""
    if action.kind == "rename":
        return f"renaming “{action.old_name}” to “{action.label}”"
    if action.kind == "class":
        return f"the new class “{action.label}”"
    if action.kind == "remove":
        return f"removing the class “{action.old_name}”"
    if action.kind == "confirm":
        return f"confirming {describe_labels(action.labels)}"
    return describe_labels(action.labels)


def describe_labels(labels: LabelSet | None) -> str:
    """Return a noun phrase for an answer, such as "the labels “pin” and “new”"."""
    if labels is None:
        return "a skip"
    noun = {0: "answer", 1: "label"}.get(len(labels), "labels")
    return f"the {noun} {quote_labels(labels)}"


def quote_labels(labels: Sequence[str]) -> str:
    return format_list(f"“{name}”" for name in labels or ["no class applies"])


def get_label_sets(job: LabellingJob, document_id: str) -> set[LabelSet]:
    """Return the document's current answers: none if unlabelled, and several if they conflict."""
    annotations = job.queries.get_active_annotations(document_id)
    return {annotation.labels for annotation in annotations if annotation.labels is not None}


def find_common_classes(annotations: Sequence[AnnotationView]) -> set[str]:
    """Return the classes that every answer has. A skip is no answer."""
    label_sets = [set(view.labels) for view in annotations if view.labels is not None]
    return set.intersection(*label_sets) if label_sets else set()


def get_query() -> dict[str, str]:
    """Return the request's query parameters, without the access token."""
    return {key: value for key, value in request.args.items() if key != "token"}


def paginate_ids(ids: Sequence[str]) -> tuple[Sequence[str], Pagination]:
    """Return the `ids` on the request's `page`, which is clamped to the pages that exist."""
    page_count = max(math.ceil(len(ids) / ROWS_PER_PAGE), 1)
    page_number = min(max(request.args.get("page", 1, int), 1), page_count)
    start = (page_number - 1) * ROWS_PER_PAGE
    return ids[start : start + ROWS_PER_PAGE], Pagination(page_number, page_count)


def build_row(document_id: str, *suggested_classes: str) -> DocumentRow:
    """Return a list row for the document, with a choice for each class.

    With more classes than SHORTCUT_KEYS, the choices are only `suggested_classes`, the document's
    own labels, its guess and the classes of the annotator's last action, in that order.
    """
    job = get_worker().job
    annotations, guess = (
        job.queries.get_active_annotations(document_id),
        job.model.get_guess(document_id),
    )
    answers = [view.labels for view in annotations if view.labels is not None]
    choices = job.queries.get_class_names()
    if len(choices) > len(SHORTCUT_KEYS):
        last_action = job.editor.get_last_action(get_session().name)
        last_classes = (last_action.labels or [last_action.label]) if last_action else []
        shortlist = dict.fromkeys(chain(suggested_classes, *answers, [guess], last_classes))
        choices = [name for name in shortlist if name in choices]
    text = "\n\n".join(cell for _, cell in job.queries.get_text_parts(document_id))
    labels = answers[-1] if len(set(answers)) == 1 else None
    return DocumentRow(document_id, text, labels, find_common_classes(annotations), choices, guess)
