"""Each action on the page changes only what it names, and its message says what happened."""

import html
import re
import shutil
import sys

import pytest

from fewlabels.labelling.job.job import LabellingJob
from tests.support.data import WORDS_BY_CLASS, write_csv
from tests.support.page import COLUMN_OPTIONS, ROWS, TRUE_LABELS, PageClient, get_field_values

WRONG_ROW = ["999", WORDS_BY_CLASS["food"], "money"]


@pytest.fixture
def client(open_page):
    return open_page(labelled_count=41, rows=[WRONG_ROW, *ROWS], classes=["sport", "travel"])


def get_message(page):
    return html.unescape(re.search(r'id="message">\s*<span[^>]*>(.*?)</span>', page, re.S)[1])


def undo_last_action(client, **form):
    return client.post("/undo", event=get_field_values(client.get(), "event")[0], **form)


def reopen_job(client):
    return LabellingJob.open(client.state.table_path)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["a", "b", "c", "d", "401k"], {"a": "1", "b": "2", "c": "3", "d": "6", "401k": "5"}),
        (["2 stars", "1 star", "other"], {"2 stars": "2", "1 star": "1", "other": "3"}),
        (["1", "2", "10"], {"1": "4", "2": "2", "10": "3"}),
    ],
)
def test_a_digit_that_starts_a_name_is_no_other_classs_key(open_page, classes, expected):
    page = open_page(classes=classes).get()
    assert dict(re.findall(r'value="([^"]*)" aria-keyshortcuts="(\d)"', page)) == expected


def test_the_message_names_a_new_class_and_a_merged_name(client):
    assert "new class" in get_message(client.post("/answer", id="050", label="sprot"))
    assert "new class" not in get_message(client.post("/answer", id="051", label="Sprot"))
    client.post("/rename", old="sprot", new="sport")
    message = get_message(client.post("/answer", id="052", label="sprot"))
    assert message == "Saved “sport”, the current name of “sprot”."


def test_pressing_the_ticked_class_changes_nothing_and_offers_no_undo(client):
    client.label_documents()
    version = client.state.worker.job.version
    page = client.post("/answer", id="999", label="money", overrule=1, return_url="/classes")
    assert get_message(page).startswith("Nothing changed")
    assert '<button id="undo" disabled' in page
    assert client.state.worker.job.version == version
    assert '<button id="undo" disabled' not in client.get()


def test_adding_a_class_in_another_case_respells_nothing(client):
    labels = client.read_saved_labels()
    assert "“food” is a class already" in get_message(client.post("/add-class", name="FOOD"))
    assert client.read_saved_labels() == labels


def test_a_merge_can_be_undone_after_more_labels_and_unrelated_renames(client):
    expected = client.read_saved_labels() | {"050": "food"}
    client.post("/rename", old="money", new="food")
    client.post("/answer", id="050", label="food")
    client.post("/rename", old="travel", new="trips")
    client.post("/rename", old="food", new="meals")
    last, _, merge = get_field_values(client.get("/classes"), "rename")
    assert "undone first" in get_message(client.post("/undo-rename", rename=merge))
    client.post("/undo-rename", rename=last)
    assert "Undid" in get_message(client.post("/undo-rename", rename=merge))
    assert "Nothing" in get_message(client.post("/undo-rename", rename=merge))
    assert client.read_saved_labels() == expected
    assert "trips" in reopen_job(client).queries.get_class_names()


def test_review_follows_renames_and_undos(client):
    def get_count(page):
        return int(re.search(r'"muted">(\d+) labels?\.', page)[1])

    def reload_page():
        path, query = return_url.split("#")[0].split("?")
        return client.get(path, **dict(pair.split("=") for pair in query.split("&")))

    counts = reopen_job(client).queries.get_label_counts()
    return_url = get_field_values(client.get("/review", **{"class": "money"}), "return_url")[0]
    client.post("/answer", id="999", label="sport", overrule=1)
    assert get_count(reload_page()) == counts["money"] - 1
    undo_last_action(client)
    client.post("/rename", old="food", new="meals")
    assert "would say <bdi>meals" in reload_page()
    client.post("/rename", old="money", new="sport")
    assert get_count(reload_page()) == counts["money"] + counts["sport"]
    undo_last_action(client)
    assert get_count(reload_page()) == counts["money"]


def test_a_confirmed_label_leaves_the_top_of_review_until_it_changes(client):
    page = client.get("/review")
    assert get_field_values(page, "id")[0] == "999"
    return_url = get_field_values(page, "return_url")[0]
    assert "Not saved" in client.post("/confirm", document="999", confirmed="sport")
    confirmed_page = client.post(
        "/confirm", document="999", confirmed="money", return_url=return_url
    )
    assert get_field_values(confirmed_page, "id") == get_field_values(page, "id")
    assert "Nothing changed" in client.post("/confirm", document="999", confirmed="money")
    undo_last_action(client)
    assert get_field_values(client.get("/review"), "id")[0] == "999"

    client.post("/confirm", document="999", confirmed="money")
    client.post("/rename", old="money", new="finance")
    restarted = PageClient(client.state.table_path)
    assert "999" not in get_field_values(restarted.get("/review"), "id")
    restarted.post("/answer", id="999", label="sport", overrule=1)
    assert get_field_values(restarted.get("/review"), "id")[0] == "999"
    restarted.state.worker.run_task(restarted.state.close)


def test_a_skipped_document_is_listed_in_review_and_can_be_labelled(client):
    client.post("/answer", id="050", skip="")
    assert "1 skipped document" in client.get("/review")
    page = client.get("/review", order="skipped")
    assert get_field_values(page, "id") == ["050"]
    page = client.post(
        "/answer", id="050", label="food", return_url=get_field_values(page, "return_url")[0]
    )
    assert not get_field_values(page, "id")
    assert client.read_saved_labels()["050"] == "food"


def test_only_an_unused_class_can_be_removed_and_it_can_come_back(client):
    def has_class():
        return "travel" in reopen_job(client).queries.get_class_names()

    assert re.findall(r'"Unused class">(.*)</select>', client.get("/classes")) == [
        '<option value="travel">travel</option>'
    ]
    assert "Not saved" in client.post("/remove-class", unused="sport")
    client.post("/remove-class", unused="travel")
    assert not has_class()
    client.post("/add-class", name="travel")
    assert has_class()
    undo_last_action(client)
    assert not has_class()
    undo_last_action(client)
    assert has_class()


def test_removals_and_confirmations_merge_from_a_diverged_copy(client, tmp_path):
    job, directory = reopen_job(client), tmp_path / "copy"
    shutil.copytree(job.state_directory, directory, ignore=shutil.ignore_patterns("cache"))
    other = LabellingJob.open(client.state.table_path, state=directory)
    other.editor.remove_class("travel")
    other.editor.confirm_label("999", "money")
    job.editor.label_document("050", "travel")
    shutil.copy(directory / "labels.jsonl", job.state_directory / "labels (conflict).jsonl")
    queries = reopen_job(client).queries
    assert queries.get_labels()["050"].label == "travel"
    assert "travel" in queries.get_class_names()
    assert list(queries.get_confirmations()) == ["999"]


def test_each_text_column_is_a_paragraph_under_its_name(tmp_path):
    rows = [[key, f"Subject {key}", text, ""] for key, text, _ in ROWS]
    path = write_csv(tmp_path / "t.csv", rows, ("id", "subject", "text", "label"))
    client = PageClient(path, "--features", "tfidf", "--text-column", "subject", *COLUMN_OPTIONS)
    parts = re.findall(r'data-column="(\w+)">([^<]*)<', client.get(id="007"))
    assert parts == [("subject", "Subject 007"), ("text", ROWS[7][1])]
    client.state.worker.run_task(client.state.close)


def test_the_work_of_a_label_does_not_grow_with_the_number_of_labels(client, monkeypatch):
    job = client.state.worker.job
    client.get()
    monkeypatch.setattr(type(client.state.worker), "refit_if_stale", lambda _: None)

    def count_calls(key):
        """Return the number of function calls in the request that labels `key`, and the next."""
        events = []
        sys.setprofile(lambda _frame, event, _argument: events.append(event))
        try:
            client.post("/answer", id=key, label="food", return_url="/?id=118")
        finally:
            sys.setprofile(None)
        return len(events)

    job.editor.label_document("040", "FOOD", "ann")
    count_calls("041")
    call_count = count_calls("042")
    for key in list(TRUE_LABELS)[43:115]:
        job.editor.label_document(key, "sport", "ann")
        job.editor.label_document(key, TRUE_LABELS[key], "bob")
    count_calls("115")
    assert count_calls("116") < call_count + 100
