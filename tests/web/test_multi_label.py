"""The page of a job with several labels a document."""

import io
import re

import pandas as pd
import pytest

from fewlabels.labelling.job.job import LabellingJob
from tests.support.data import WORDS_BY_CLASS, write_csv
from tests.support.page import AUDIT_TAG, ROWS, PageClient, get_field_values, write_table

# A text has the classes of which it has two words or more.
LABEL_SETS = {
    key: [
        name
        for name, words in WORDS_BY_CLASS.items()
        if sum(word in words.split() for word in text.split()) >= 2
    ]
    for key, text, _ in ROWS
}
JOINED_ROWS = [[key, text, ";".join(LABEL_SETS[key])] for key, text, _ in ROWS]
MANY_CLASSES = [*(f"a{letter}" for letter in "abcdefghij"), *WORDS_BY_CLASS]


@pytest.fixture
def open_job(open_page):
    def open_job(*options, rows=JOINED_ROWS, classes=WORDS_BY_CLASS, **keywords):
        return open_page("--multi-label", *options, rows=rows, classes=classes, **keywords)

    return open_job


def read_label_sets(client):
    views = LabellingJob.open(client.state.table_path).queries.get_labels()
    return {key: set(view.labels) for key, view in views.items()}


def get_choices(page):
    return list(filter(None, get_field_values(page, "label")))


def get_ticked(page):
    return re.findall(r'name="label" value="([^"]*)"[^>]*checked', page)


def get_rows(page):
    rows = page.split('<li class="card stack"')[1:]
    return {get_field_values(row, "id")[0]: row for row in rows}


def test_a_set_no_class_and_a_skip_are_three_answers_and_each_can_be_undone(open_job):
    client = open_job()
    client.post("/answer", id="000", label=["food", "sport", "travel"])
    client.post("/answer", id="001", no_class="")
    client.post("/answer", id="002", skip="")
    assert "Not saved" in client.post("/answer", id="003")
    assert read_label_sets(client) == {"000": {"food", "sport", "travel"}, "001": set()}
    assert list(get_rows(client.get("/review", order="skipped"))) == ["002"]
    assert " 2 labelled</a>" in client.get()
    for expected_id in ("002", "001", "000"):
        page = client.post("/undo", event=get_field_values(client.get(), "event")[0])
        assert get_field_values(page, "id")[0] == expected_id
    assert read_label_sets(client) == {}


def test_a_job_of_single_labels_refuses_a_set_or_no_class(open_page):
    client = open_page(classes=WORDS_BY_CLASS)
    client.post("/answer", id="000", label=["food", "sport"])
    client.post("/answer", id="001", no_class="")
    assert client.read_saved_labels() == {}


@pytest.mark.parametrize("classes", [list(WORDS_BY_CLASS), MANY_CLASSES])
def test_the_likeliest_classes_come_first_except_in_an_audit(open_job, classes):
    client = open_job(labelled_count=80, classes=classes)
    pages = {key: client.get(id=key) for key in list(LABEL_SETS)[80:100]}
    assert sum(get_choices(page)[0] in LABEL_SETS[key] for key, page in pages.items()) >= 18
    assert not any(map(get_ticked, pages.values()))
    client.post("/audit", size=10)
    orders = set()
    for _ in range(10):
        page = client.get()
        assert AUDIT_TAG in page
        assert not get_ticked(page)
        orders.add(tuple(get_choices(page)))
        key = get_field_values(page, "id")[0]
        client.post("/answer", id=key, label=LABEL_SETS[key])
    assert len(orders) == 1
    assert "whole set" in client.get("/progress")
    for row in list(get_rows(client.get("/review", order="newest")).values())[:10]:
        assert "Why this label?" not in row


def test_review_names_the_class_to_add_and_a_correction_replaces_the_set(open_job):
    key = next(key for key, labels in LABEL_SETS.items() if labels == ["sport", "food"])
    rows = [[k, text, "sport" if k == key else cell] for k, text, cell in JOINED_ROWS]
    client = open_job(rows=rows, labelled_count=120, classes=MANY_CLASSES)
    row = get_rows(client.get("/review", **{"class": "food"}))[key]
    assert "The model would add <bdi>food</bdi>" in row
    assert (get_ticked(row), set(get_choices(row))) == (["sport"], {"sport", "food"})
    assert get_ticked(client.get(id=key)) == ["sport"]
    client.post("/answer", id=key, label=["sport", "food"], overrule=1)
    assert read_label_sets(client)[key] == {"sport", "food"}
    page = client.post("/confirm", document=key, confirmed=["sport", "food"])
    assert "Confirmed" in page


def test_earlier_documents_are_offered_for_a_class_that_was_added_later(open_job):
    rows = [
        [k, text, cell.replace("food", "").strip(";") or "none"] for k, text, cell in JOINED_ROWS
    ]
    client = open_job(rows=rows, labelled_count=40, classes=["sport", "money"])
    assert "order=missing" not in client.get("/review")
    client.post("/add-class", name="food")
    for key in list(LABEL_SETS)[40:]:
        client.post("/answer", id=key, label=LABEL_SETS[key])
    assert "order=missing" in client.get("/review")
    first, second, *_ = offered = list(get_rows(client.get("/review", order="missing")))
    assert set(offered) <= set(list(LABEL_SETS)[:40])
    assert all("food" in LABEL_SETS[key] for key in offered[:5])
    client.post("/answer", id=first, label=LABEL_SETS[first], overrule=1)
    client.post("/confirm", document=second, confirmed=sorted(read_label_sets(client)[second]))
    assert not {first, second} & set(get_rows(client.get("/review", order="missing")))


def test_a_dispute_ticks_the_shared_classes_and_names_the_others(open_job):
    client = open_job(classes=MANY_CLASSES)
    for name, labels in (("Ann", ["sport", "food"]), ("Bob", ["sport", "money"])):
        client.post("/annotator", by=name)
        client.post("/answer", id="000", label=labels)
        client.post("/answer", id="001", label=["aa"])
    page = client.get("/team")
    (row,) = get_rows(page).values()
    assert get_ticked(row) == ["sport"]
    assert "differ in <strong>food, money</strong>" in row
    kappas = dict(re.findall(r"<bdi>(\w+)</bdi></th><td>([\d.]+)</td>", page))
    assert kappas == {"food": "0.00", "money": "0.00", "sport": "1.00", "aa": "1.00"}
    client.post("/answer", id="000", label=["sport", "money"], overrule=1)
    assert not get_rows(client.get("/team"))


def test_merged_classes_are_one_in_search_and_in_the_download(open_job):
    client = open_job(labelled_count=60)
    key, text, _ = next(row for row in JOINED_ROWS if row[2] == "sport;food")
    client.post("/rename", old="food", new="sport")
    assert get_ticked(get_rows(client.get("/search", q=f'"{text}"'))[key]) == ["sport"]
    table = pd.read_csv(io.BytesIO(client.http.get("/download/predictions.csv").data))
    assert set(table.label) <= {"sport", "money", "money;sport", "sport;money", "none"}


@pytest.mark.parametrize("join_labels", [";".join, "|".join, str])
def test_the_start_form_ticks_the_option_for_cells_with_several_labels(tmp_path, join_labels):
    rows = [[key, text, join_labels(LABEL_SETS[key])] for key, text, _ in ROWS]
    client = PageClient(write_table(tmp_path, 60, rows), "--features", "tfidf")
    assert 'name="multi_label" value="1" checked' in client.get()
    assert 'name="text_columns" value="text" checked' in client.get()
    form = {"text_columns": "text", "id_column": "id", "label_column": "label"}
    assert "is now ticked" in client.post("/start", multi_label="", **form)
    assert client.state.worker is None
    client.post("/start", multi_label=["", "1"], **form)
    assert read_label_sets(client) == {k: set(LABEL_SETS[k]) for k in list(LABEL_SETS)[:60]}
    assert 'name="multi_label" value="1" checked' in client.get("/start")
    client.state.close()


@pytest.mark.parametrize("is_chosen", [True, False])
def test_the_start_form_reads_a_column_for_each_class_only_if_chosen(tmp_path, is_chosen):
    rows = [[k, text, *(int(c in LABEL_SETS[k]) for c in WORDS_BY_CLASS)] for k, text, _ in ROWS]
    path = write_csv(tmp_path / "t.csv", rows, ("id", "text", *WORDS_BY_CLASS))
    client = PageClient(path, "--features", "tfidf")
    (selector,) = re.findall(r'value="([^"]*)" *>A column for each class', client.get())
    form = {"text_columns": "text", "id_column": "id", "multi_label": "1"}
    client.post("/start", label_column=selector if is_chosen else "", **form)
    expected = {key: set(labels) for key, labels in LABEL_SETS.items()}
    assert read_label_sets(client) == (expected if is_chosen else {})
    assert (f'value="{selector}" selected' in client.get("/start")) == is_chosen
    client.state.close()
