"""The Review screen, which lists the labels given so far, and the skipped documents."""

from concurrent.futures import wait
from dataclasses import dataclass
from urllib.parse import urlencode

from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue

from fewlabels.labelling.explanations import Explanation, explain_label
from fewlabels.labelling.job.queries import AnnotationView
from fewlabels.labelling.training.doubts import Doubt
from fewlabels.web.screens.common import (
    build_row,
    get_query,
    paginate_ids,
    quote_labels,
    redirect_unchanged,
    redirect_with_message,
)
from fewlabels.web.state import get_session, get_worker
from fewlabels.web.worker import DoubtKind

blueprint = Blueprint("review", __name__)

# If the doubts take longer than this, Review shows the waiting screen.
DOUBTS_TIMEOUT_SECONDS = 1


@dataclass
class Comparison:
    """A document's classes when the doubts were computed, and those that the model would give."""

    labels: set[str]
    predicted: set[str]


@blueprint.get("/review")
def show_review() -> ResponseReturnValue:
    """List the labels in the query's `order`: doubted, missing, newest; or the skipped documents.

    The query's `as_of` is the log position at which the doubts were requested. They are reused
    until a class is renamed, so the order is stable while labels are corrected or confirmed.
    """
    worker, order = get_worker(), request.args.get("order")
    if worker.status is None:
        return render_template("waiting.html")
    queries, as_of = worker.job.queries, request.args.get("as_of", -1, int)
    skipped_ids, classes = queries.get_skipped_ids(), set(queries.get_class_names())
    if order == "skipped":
        page_ids, pagination = paginate_ids(skipped_ids)
        return render_template(
            "review.html",
            order=order,
            skipped_count=len(skipped_ids),
            rows=list(map(build_row, page_ids)),
            pagination=pagination,
        )
    comparisons = {}
    if order != "newest":
        kind: DoubtKind = "missing" if order == "missing" else "doubted"
        if queries.has_renames_since(as_of):
            query = get_query() | {"as_of": str(queries.get_log_position())}
            worker.request_doubts(kind)
            return redirect(f"/review?{urlencode(query)}")
        future = worker.doubts.get(kind) or worker.request_doubts(kind)
        if not wait([future], DOUBTS_TIMEOUT_SECONDS).done:
            return render_template("waiting.html", is_computing_doubts=True)
        comparisons = _merge_doubts(future.result())
    annotations, confirmations = queries.get_labels(), queries.get_confirmations()
    ids = [id for id in comparisons if id in annotations]
    if order != "missing":
        ids += [id for id in reversed(annotations) if id not in comparisons]
        ids.sort(key=lambda id: id in confirmations and confirmations[id] <= as_of)
    class_filter, label_count = queries.resolve_label(request.args.get("class", "")), len(ids)
    if class_filter in classes:
        label_count = sum(class_filter in (view.labels or ()) for view in annotations.values())
        ids = [
            id
            for id in ids
            if class_filter in _list_related_classes(annotations[id], comparisons.get(id), as_of)
        ]
    page_ids, pagination = paginate_ids(ids)
    predictions = {
        id: sorted(comparisons[id].predicted)
        for id in page_ids
        if id in comparisons and comparisons[id].predicted <= classes
    }
    return render_template(
        "review.html",
        order=order,
        class_filter=class_filter if class_filter in classes else "",
        label_count=len(ids) if order == "missing" else label_count,
        skipped_count=len(skipped_ids),
        annotations=annotations,
        confirmations=confirmations,
        predictions=predictions,
        unknown_classes={id: sorted(queries.get_unknown_classes(id)) for id in page_ids},
        rows=[build_row(id, *predictions.get(id, ())) for id in page_ids],
        pagination=pagination,
    )


@blueprint.get("/explanation")
def show_explanation() -> str:
    """Show why the document `id` has its labels, and why it might have the classes `other`."""
    worker, document_id = get_worker(), request.args["id"]
    row = build_row(document_id)
    class_names = list(dict.fromkeys([*(row.labels or ()), *request.args.getlist("other")]))

    def compute_explanation() -> Explanation | None:
        with worker.job.model.acquire_fit() as (_, fit):
            return explain_label(fit, document_id, class_names)

    explanation = worker.run_task(compute_explanation)
    return render_template("explanation.html", row=row, explanation=explanation)


@blueprint.post("/confirm")
def confirm_label() -> ResponseReturnValue:
    editor, form = get_worker().job.editor, request.form
    labels = form.getlist("confirmed")
    if action := editor.confirm_label(form["document"], labels, get_session().name):
        return redirect_with_message(f"Confirmed {quote_labels(action.labels or ())}.")
    return redirect_unchanged("that label was confirmed already")


def _merge_doubts(doubts: list[Doubt]) -> dict[str, Comparison]:
    """Return a Comparison for each document, in the order of its first doubt."""
    comparisons: dict[str, Comparison] = {}
    for doubt in doubts:
        labels, predicted = (
            {names} if isinstance(names, str) else set(names)
            for names in (doubt.label, doubt.guess)
        )
        comparisons.setdefault(doubt.id, Comparison(labels, set())).predicted |= predicted
    return comparisons


def _list_related_classes(
    annotation: AnnotationView, comparison: Comparison | None, as_of: int
) -> set[str]:
    """Return the classes under which a document is listed.

    A corrected row stays under its former classes, and a set of labels is also listed under any
    class that the model would add to it.
    """
    classes = set(annotation.labels or ())
    if comparison and annotation.position > as_of:
        classes |= comparison.labels
    if comparison and get_worker().job.is_multi_label:
        classes |= comparison.predicted
    return classes
