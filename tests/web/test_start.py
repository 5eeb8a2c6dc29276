"""The start screen, and changing a job's columns on the page."""

import io
import re

import pandas as pd
import pytest

from fewlabels.base.errors import UserError
from fewlabels.cli.main import main
from fewlabels.labelling.job.job import LabellingJob
from tests.support.page import ROWS, TRUE_LABELS, PageClient, get_field_values

CLASSES = "food\nmoney\nsport"
TEXT_BY_ID = {key: text for key, text, _ in ROWS}


@pytest.fixture
def open_table(tmp_path):
    """Serve a table that has `columns` besides id, subject and body."""
    clients = []

    def open_table(*options, **columns):
        frame = pd.DataFrame({"id": list(TEXT_BY_ID), "body": list(TEXT_BY_ID.values())})
        frame = frame.assign(subject="Ticket number " + frame.id).assign(**columns)
        frame.to_csv(tmp_path / "t.csv", index=False)
        clients.append(PageClient(tmp_path / "t.csv", "--features", "tfidf", *options))
        return clients[-1]

    yield open_table
    for client in clients:
        client.state.close()


def submit_columns(client, text_columns, **fields):
    fields = {"id_column": "id", "label_column": ""} | fields
    return client.post("/start", text_columns=text_columns, **fields)


def get_label_options(page):
    """Return the values of the label column's options, and those that are selected."""
    select = re.search(r'<select name="label_column">.*?</select>', page, re.DOTALL)[0]
    return re.findall('value="([^"]*)"', select), re.findall('value="([^"]*)" selected', select)


def read_labels_by_text(client):
    queries = LabellingJob.open(client.state.table_path).queries
    return {queries.get_text(key): view.label for key, view in queries.get_labels().items()}


@pytest.mark.parametrize("name", ["label", "Label", "labels"])
def test_a_column_called_label_can_be_left_alone(open_table, name):
    client = open_table(**{name: ["red", "blue"] * 60, "new_label": "x"})
    assert "" in get_label_options(client.get())[0]
    submit_columns(client, "body", classes=CLASSES)
    assert get_field_values(client.get(), "label") == CLASSES.split()
    labelled_ids = client.label_documents(6)
    assert client.read_saved_labels() == {key: TRUE_LABELS[key] for key in labelled_ids}
    assert get_label_options(client.get("/start"))[1] == []

    output_path = client.state.table_path.with_name("out.csv")
    main(["predict", str(client.state.table_path), "--out", str(output_path)])
    output = pd.read_csv(output_path)
    assert output[name].tolist() == ["red", "blue"] * 60
    assert set(output.new_label) == {"x"}


def test_a_column_called_label_is_preselected_unless_it_holds_ids(open_table):
    assert get_label_options(open_table(label=["a", "b"] * 60).get())[1] == ["label"]
    assert get_label_options(open_table(label=range(120)).get())[1] == []


def test_a_column_called_label_can_be_the_text(open_table):
    client = open_table(label=list(TEXT_BY_ID.values()))
    submit_columns(client, "label", classes=CLASSES)
    assert client.state.worker.job.queries.get_text("107") == TEXT_BY_ID["107"]


@pytest.mark.parametrize(("label_column", "id_column"), [("id", ""), ("id", "id"), ("subject", "")])
def test_a_column_of_distinct_values_is_refused_as_labels(open_table, label_column, id_column):
    client = open_table()
    page = submit_columns(client, "body", label_column=label_column, id_column=id_column)
    assert "120 different values" in page
    assert client.state.worker is None
    with pytest.raises(UserError, match="120 different values"):
        open_table("--text-column", "body", "--label-column", label_column)
    assert [path.name for path in client.state.table_path.parent.iterdir()] == ["t.csv"]


def test_one_example_of_each_class_is_accepted_as_labels(open_table):
    client = open_table(team=[f"class {i}" for i in range(30)] + [""] * 90)
    submit_columns(client, "body", label_column="team")
    assert len(client.read_saved_labels()) == 30


@pytest.mark.parametrize("id_columns", [("id", "id"), ("", ""), ("", "id"), ("id", "")])
def test_answers_stay_with_their_rows_when_the_columns_change(open_table, id_columns):
    client = open_table()
    submit_columns(client, "subject", id_column=id_columns[0], classes=CLASSES)
    assert 'href="/start"' in client.get()
    assert 'value="subject" checked' in client.get("/start")
    queries, expected = client.state.worker.job.queries, {}
    for key in ("103", "104", "105"):
        row_id = queries.get_text(key).split()[-1]
        expected[TEXT_BY_ID[row_id]] = TRUE_LABELS[row_id]
        client.post("/answer", id=key, label=TRUE_LABELS[row_id])
    client.post("/answer", id="106", skip="")

    submit_columns(client, "body", id_column=id_columns[1])
    queries = client.state.worker.job.queries
    assert read_labels_by_text(client) == expected
    assert len(queries.get_skipped_ids()) == 1
    assert queries.describe_unused_labels() == []
    assert queries.get_class_names() == CLASSES.split()
    assert queries.get_text(get_field_values(client.get(), "id")[0]) in TEXT_BY_ID.values()
    client.post("/undo", event=get_field_values(client.get(), "event")[0])
    assert queries.get_skipped_ids() == []


@pytest.mark.parametrize("wrong_cells", [["same"] * 120, [""] * 60 + ["a", "b"] * 30])
def test_changing_to_a_wrong_column_and_back_loses_no_label(open_table, wrong_cells):
    client = open_table(wrong=wrong_cells)
    submit_columns(client, "body", classes=CLASSES)
    expected = {key: label for key, _, label in ROWS[58:63]}
    for key, label in expected.items():
        client.post("/answer", id=key, label=label)
    assert "kept, unused" in submit_columns(client, "wrong")
    submit_columns(client, "body")
    assert client.read_saved_labels() == expected


def test_an_audit_goes_on_after_the_text_column_changes(open_table):
    client = open_table()
    submit_columns(client, "subject", classes=CLASSES)
    audit_ids = client.state.worker.job.dispatcher.start_audit(10)
    client.label_documents(4)
    submit_columns(client, ["subject", "body"])
    job = client.state.worker.job
    assert job.dispatcher.get_pending_audit() == audit_ids[4:]
    assert [view.is_audit for view in job.queries.get_labels().values()] == [True] * 4


def test_a_batch_that_is_filled_after_the_change_labels_its_own_rows(open_table, tmp_path):
    client = open_table()
    submit_columns(client, "subject", classes=CLASSES)
    main(["suggest", str(tmp_path / "t.csv"), "--out", str(tmp_path / "b.csv")])
    submit_columns(client, "body")
    batch = pd.read_csv(io.StringIO((tmp_path / "b.csv").read_text("utf-8-sig")), dtype=str)
    batch.assign(label=batch.id.map(TRUE_LABELS)).to_csv(tmp_path / "b.csv", index=False)
    client.get()
    assert client.read_saved_labels() == {key: TRUE_LABELS[key] for key in batch.id}


def test_a_refused_change_leaves_the_job_as_it_was(open_table):
    client = open_table()
    submit_columns(client, "body", classes=CLASSES)
    labelled_ids = client.label_documents(2)
    assert "120 different values" in submit_columns(client, "subject", label_column="id")
    assert set(read_labels_by_text(client)) == {TEXT_BY_ID[key] for key in labelled_ids}


def test_a_form_from_before_the_change_labels_nothing(open_table):
    client = open_table()
    submit_columns(client, "body", id_column="", classes=CLASSES)
    version = get_field_values(client.get(), "table_version")[0]
    submit_columns(client, "body")
    client.post("/answer", id="105", label="food", table_version=version)
    assert client.read_saved_labels() == {}


def test_a_second_start_form_changes_no_columns(open_table):
    client = open_table()
    submit_columns(client, "body", classes=CLASSES)
    submit_columns(client, "subject", classes="a\nb", by="")
    queries = client.state.worker.job.queries
    assert (queries.get_text("107"), queries.get_class_names()) == (
        TEXT_BY_ID["107"],
        CLASSES.split(),
    )


def test_the_holder_of_a_private_link_cannot_change_the_columns(open_table):
    client = open_table()
    submit_columns(client, "body", classes=CLASSES)
    client.state.links.set_annotators(["Ann"])
    client.http = client.app.test_client()
    client.http.get("/", query_string={"token": client.state.links.get_token("Ann")})
    assert 'href="/start"' not in client.get()
    assert client.http.get("/start").status_code == 403
    submit_columns(client, "subject")
    assert client.state.worker.job.queries.get_text("107") == TEXT_BY_ID["107"]
