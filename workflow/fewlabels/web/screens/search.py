"""The Search screen."""

from flask import Blueprint, render_template, request
from markupsafe import Markup

from fewlabels.features.catalogue import SOURCES_BY_KIND
from fewlabels.labelling.search import build_excerpt
from fewlabels.labelling.training.trainer import SearchMode
from fewlabels.web.screens.common import build_row, paginate_ids
from fewlabels.web.state import get_worker

blueprint = Blueprint("search", __name__)

MAX_SEARCH_RESULTS = 200
EXCERPT_LENGTH = 600
SUGGESTED_CLASS_COUNT = 3


@blueprint.get("/search")
def show_search() -> str:
    worker, search_text = get_worker(), request.args.get("q", "").strip()
    if worker.status is None:
        return render_template("waiting.html")
    model, queries = worker.job.model, worker.job.queries
    mode: SearchMode = "meaning" if request.args.get("by") == "meaning" else "words"
    result_ids = model.search_documents(search_text, MAX_SEARCH_RESULTS, mode)
    page_ids, pagination = paginate_ids(result_ids)
    # The last fit may predate a rename.
    classes = queries.get_class_names()
    rankings = {
        id: [name for name in model.rank_classes(id) if name in classes][:SUGGESTED_CLASS_COUNT]
        for id in page_ids
    }
    rows = [build_row(id, *rankings[id]) for id in page_ids]
    highlighted_rows = rows if mode == "words" else []
    return render_template(
        "search.html",
        search_text=search_text,
        mode=mode,
        result_count=len(result_ids),
        is_truncated=len(result_ids) == MAX_SEARCH_RESULTS,
        rows=rows,
        rankings=rankings,
        annotations={id: queries.get_active_annotations(id) for id in page_ids},
        excerpts={row.id: _highlight_matches(row.text, search_text) for row in highlighted_rows},
        has_sentence_model="embeddings" in SOURCES_BY_KIND[model.method["features"]],
        pagination=pagination,
    )


def _highlight_matches(text: str, query: str) -> Markup:
    """Return the HTML of an excerpt. `Markup.format` and `Markup.join` escape the text."""
    return Markup().join(
        Markup("<mark>{}</mark>").format(part) if is_match else part
        for part, is_match in build_excerpt(text, query, EXCERPT_LENGTH)
    )
