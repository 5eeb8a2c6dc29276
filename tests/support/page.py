"""A client of the page's server that needs no browser."""

import html
import re
from concurrent.futures import wait

from fewlabels.cli.label import create_server_state
from fewlabels.cli.main import build_parser
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.web.app import create_app
from tests.support.data import generate_rows, write_csv

ROWS = generate_rows(120)
TRUE_LABELS = {key: label for key, _, label in ROWS}
COLUMN_OPTIONS = ["--text-column", "text", "--id-column", "id", "--label-column", "label"]
# Tests assert the presence of each too, so rewording one cannot go unnoticed.
AUDIT_TAG, DOUBTS_PENDING_HEADING = "Random audit", "Checking every label"


def write_table(directory, labelled_count=0, rows=ROWS):
    cells = rows[:labelled_count] + [[key, text, ""] for key, text, _ in rows[labelled_count:]]
    return write_csv(directory / "t.csv", cells)


def get_field_values(page, name):
    return [html.unescape(value) for value in re.findall(f'name="{name}" value="([^"]*)"', page)]


class PageClient:
    """An authenticated test client of the server that `fewlabels label *arguments` would run."""

    def __init__(self, *arguments):
        self.state = create_server_state(build_parser().parse_args(["label", *map(str, arguments)]))
        self.app, self.tokens = create_app(self.state)
        self.http = self.app.test_client()
        self.http.get("/heartbeat", query_string={"token": self.tokens.reusable})

    def get(self, path="/", **query):
        """Return the HTML at `path`, after waiting for a refit and for any pending doubts."""
        worker = self.state.worker
        if worker and not worker.fit_error:
            worker.request_refit().result()
        response = self.http.get(path, query_string=query, follow_redirects=True)
        if DOUBTS_PENDING_HEADING in response.text:
            wait(worker.doubts.values())
            response = self.http.get(response.request.full_path)
        assert response.status_code == 200
        return response.text

    def post(self, path, **form):
        form["csrf_token"] = self.app.jinja_env.globals["csrf_token"]
        return self.http.post(path, data=form, follow_redirects=True).text

    def label_documents(self, count=1):
        """Give the next `count` documents their true labels, and return their ids."""
        ids = []
        for _ in range(count):
            ids.append(get_field_values(self.get(), "id")[0])
            self.post("/answer", id=ids[-1], label=TRUE_LABELS[ids[-1]])
        return ids

    def read_saved_labels(self):
        """Return the labels on disk, keyed by id, as another process would read them."""
        annotations = LabellingJob.open(self.state.table_path).queries.get_labels()
        return {key: annotation.label for key, annotation in annotations.items()}
