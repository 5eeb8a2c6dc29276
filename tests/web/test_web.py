"""The page's server, with no browser."""

import io
import re
import signal
import socket
import sys
import threading
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pandas as pd
import pytest

from fewlabels.base.errors import UserError
from fewlabels.cli.main import main
from fewlabels.labelling.job.editor import JobEditor
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.labelling.training.trainer import Trainer
from tests.support.browser import run_server
from tests.support.data import ROOT, WORDS_BY_CLASS
from tests.support.page import (
    AUDIT_TAG,
    COLUMN_OPTIONS,
    DOUBTS_PENDING_HEADING,
    ROWS,
    TRUE_LABELS,
    PageClient,
    get_field_values,
    write_table,
)


def test_only_the_printed_address_and_the_page_itself_are_authorized(tmp_path):
    write_table(tmp_path)
    with run_server(tmp_path, "label", "t.csv", *COLUMN_OPTIONS, "--features", "tfidf") as server:
        url = urlsplit(server.url)
        printed = (
            server.url_line.replace("t.csv", "tickets.csv") + "    " + server.stdout.readline()
        )
        printed = printed.replace(f"{url.port}/?{url.query}", "PORT/?token=TOKEN")
        assert printed in (ROOT / "docs" / "browser.md").read_text("utf-8")

        def send_request(path, form=None, **headers):
            connection = HTTPConnection(url.netloc)
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
            with connection.getresponse() as response:
                response.text = response.read().decode()
            connection.close()
            return response

        for path in ("/", "/?token=", "/?token=%C3%A9", "/static/page.js", "/download/model", "/x"):
            response = send_request(path)
            assert (response.status, "t.csv" in response.text) == (403, False)
        first_response = send_request(f"/classes?{url.query}")
        assert "default-src 'none'" in first_response.headers["Content-Security-Policy"]
        cookie, *attributes = first_response.headers["Set-Cookie"].split("; ")
        assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
        assert send_request("/", Cookie=cookie, Host=f"localhost:{url.port}").status == 200
        for host in ("elsewhere.invalid", f"localhost.invalid:{url.port}"):
            assert send_request(f"/?{url.query}", Cookie=cookie, Host=host).status == 403

        csrf_token = get_field_values(first_response.text, "csrf_token")[0]
        form = {"id": "001", "label": "food", "csrf_token": csrf_token}
        own_origin = f"http://{url.netloc}"
        assert send_request("/answer", form, Origin=own_origin).status == 403
        assert (
            send_request(
                "/answer", form | {"csrf_token": ""}, Cookie=cookie, Origin=own_origin
            ).status
            == 403
        )
        for origin in ("http://elsewhere.invalid", "http://127.0.0.1", "null"):
            assert send_request("/answer", form, Cookie=cookie, Origin=origin).status == 403
        assert not LabellingJob.open(tmp_path / "t.csv").queries.get_labels()
        for return_url in (
            "//elsewhere.invalid",
            "/\\elsewhere.invalid",
            "http://elsewhere.invalid",
        ):
            response = send_request(
                "/answer", form | {"return_url": return_url}, Cookie=cookie, Origin=own_origin
            )
            assert (response.status, response.headers["Location"]) == (303, "/")
        assert (tmp_path / "t.csv.fewlabels" / "labels.jsonl").read_text().count(
            '"kind":"label"'
        ) == 1

        if sys.platform != "win32":
            server.send_signal(signal.SIGINT)
            assert "Stopped. The labels are in" in server.stdout.read()
            assert server.wait() == 0


def test_the_token_on_the_browsers_command_line_works_once(open_page):
    client = open_page()
    path = f"/heartbeat?token={client.tokens.single_use}"
    assert [client.app.test_client().get(path).status_code for _ in "12"] == [204, 403]


def test_a_taken_port_or_a_missing_table_is_named_before_anything_is_served(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        with pytest.raises(SystemExit, match=f"Cannot listen on --port {port}"):
            main(["label", str(write_table(tmp_path)), "--port", port, "--no-browser"])
    with pytest.raises(SystemExit, match=r"none\.csv does not exist"):
        main(["label", str(tmp_path / "none.csv"), "--no-browser"])
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_a_wrong_answer_about_a_fresh_table_is_explained_and_keeps_the_rest(open_page, tmp_path):
    client = open_page(columns=[], labelled_count=9)
    assert "Which column holds the text?" in client.get("/review")
    page = client.post("/start", text_columns="text", classes="food, skip")
    assert "would set a document aside" in page
    assert ">food\nskip</textarea>" in page
    assert not (tmp_path / "t.csv.fewlabels").exists()
    client.post("/start", text_columns="text", id_column="id", classes=" money\r\n\r\nfood")
    assert get_field_values(client.get(), "label") == ["money", "food", "sport"]
    assert len(client.read_saved_labels()) == 9


def test_labels_do_not_wait_for_the_model(open_page):
    client = open_page(labelled_count=20)
    client.label_documents(7)
    page, release = client.get(), threading.Event()
    client.state.worker._executor.submit(release.wait, 60)
    # The rest of the first batch, and the second, which was picked in advance.
    for _ in range(13):
        key = get_field_values(page, "id")[0]
        page = client.post("/answer", id=key, label=TRUE_LABELS[key])
    assert len(client.read_saved_labels()) == 40
    assert "Choosing the next documents" in page
    assert DOUBTS_PENDING_HEADING in client.http.get("/review", follow_redirects=True).text
    release.set()
    assert client.label_documents()


def test_a_form_sent_twice_counts_once(open_page):
    client = open_page()
    first, second = client.label_documents(2)
    client.post("/answer", id=second, label=TRUE_LABELS[second])
    (event,) = get_field_values(client.get(), "event")
    assert "Undid the label" in client.post("/undo", event=event)
    assert "Nothing was undone" in client.post("/undo", event=event)
    assert client.read_saved_labels() == {first: TRUE_LABELS[first]}
    assert get_field_values(client.get(), "id")[0] == second


def test_a_label_that_cannot_be_saved_is_not_confirmed(open_page, monkeypatch):
    client = open_page()
    key = get_field_values(client.get(), "id")[0]
    assert "Not saved. " in client.post("/answer", id=key, label="skip")
    assert "Not saved. " in client.post("/answer", id="none", label="food")

    def raise_disk_full(*_):
        raise OSError("No space left")

    monkeypatch.setattr(JobEditor, "label_document", raise_disk_full)
    page = client.post("/answer", id=key, label="food")
    assert "Not saved. No space left" in page
    assert get_field_values(page, "id")[0] == key


def test_a_failed_fit_is_shown_and_can_be_tried_again(open_page, monkeypatch):
    def raise_locked(*_):
        raise UserError("The cache is locked.")

    monkeypatch.setattr(Trainer, "fit", raise_locked)
    client = open_page()
    assert "The cache is locked." in client.get()
    monkeypatch.undo()
    assert get_field_values(client.post("/refit"), "id")


def test_digits_as_classes_are_their_own_keys(open_page):
    page = open_page(classes="012").get()
    assert re.findall(r'value="(\d)" aria-keyshortcuts="(\d)"', page) == [(d, d) for d in "012"]


def test_of_many_classes_the_likeliest_come_first_but_not_in_an_audit(open_page):
    names = [*WORDS_BY_CLASS, *(f"class {letter}" for letter in "abcdefghij")]
    client = open_page(labelled_count=60, classes=names)
    top_classes = {
        key: get_field_values(client.get(id=key), "label")[0] for key in list(TRUE_LABELS)[60:80]
    }
    assert sum(TRUE_LABELS[key] == name for key, name in top_classes.items()) >= 16

    client.post("/audit", size=5)
    client.post("/audit", size=5)
    client.post("/pause-audit")
    assert AUDIT_TAG not in client.get()
    client.post("/audit")
    for pending_count in range(5, 0, -1):
        page = client.get()
        assert f"{AUDIT_TAG} · {pending_count} to go" in page
        assert get_field_values(page, "label") == sorted(names)
        (key,) = client.label_documents()
    assert get_field_values(client.get(id=key), "label") == sorted(names)
    page = client.get("/progress")
    assert "random audit of 5 documents" in page
    assert "on new texts" in page


def test_search_finds_documents_and_labels_them_in_place(open_page):
    client = open_page()
    expected = {key for key, text, _ in ROWS if "oven" in text and "flour" in text}
    page = client.get("/search", q="Oven flour")
    assert set(get_field_values(page, "id")) == expected
    key, return_url = get_field_values(page, "id")[0], get_field_values(page, "return_url")[0]
    page = client.post("/answer", id=key, label="baking", return_url=return_url)
    assert 'value="baking" aria-pressed="true"' in page
    assert client.read_saved_labels() == {key: "baking"}
    nearest = get_field_values(client.get("/search", q="oven flour bread", by="meaning"), "id")
    assert nearest[0] in expected
    assert "Nothing found" in client.get("/search", q="oven flour bread")


def test_review_puts_a_wrong_label_first_and_corrects_it_even_in_the_table(open_page):
    wrong = ["999", WORDS_BY_CLASS["food"], "money"]
    client = open_page(labelled_count=61, rows=[wrong, *ROWS])
    page = client.get("/review", **{"class": "money"})
    listed_ids = get_field_values(page, "id")
    assert listed_ids[0] == "999"
    assert {TRUE_LABELS[key] for key in listed_ids[1:]} == {"money"}
    page = client.post(
        "/answer",
        id="999",
        label="food",
        overrule=1,
        return_url=get_field_values(page, "return_url")[0],
    )
    assert "Saved “food” in place of “money”" in page
    assert get_field_values(page, "id") == listed_ids
    assert client.read_saved_labels()["999"] == "food"


def test_two_people_get_different_documents_and_settle_a_disagreement(open_page):
    first = open_page("--by", "first", labelled_count=20)
    first.get()
    second = open_page("--by", "second", labelled_count=20)
    pairs = [(*first.label_documents(), *second.label_documents()) for _ in range(12)]
    assert len({key for pair in pairs for key in pair}) == 24
    key = pairs[0][0]
    assert "differs from another label" in second.post("/answer", id=key, label="other")
    page = first.get("/team")
    assert get_field_values(page, "id") == [key]
    assert "0 of 1" in page
    first.post("/answer", id=key, label="other", overrule=get_field_values(page, "overrule")[0])
    assert "No disagreements" in second.get("/team")
    assert first.read_saved_labels()[key] == "other"


def test_progress_lists_classes_of_equal_size_by_name(open_page):
    rows = [[key, text, label] for (key, text, _), label in zip(ROWS, "cbzza", strict=False)]
    page = open_page(rows=rows + ROWS[5:], labelled_count=5).get("/progress")
    assert re.findall(r"/review\?class=(\w)", page) == list("zabc")


def test_a_merge_reaches_the_predictions_and_can_be_undone(open_page):
    client = open_page(labelled_count=40)

    def download_labels():
        data = client.http.get("/download/predictions.csv").data
        return set(pd.read_csv(io.BytesIO(data)).label)

    page = client.post("/rename", old="money", new="Food")
    assert "Merged “money” into" in page
    assert download_labels() == {"sport", "food"}
    client.post("/undo", event=get_field_values(client.get(), "event")[0])
    assert download_labels() == set(WORDS_BY_CLASS)


def test_every_screen_works_with_no_label_and_with_every_document_labelled(open_page):
    client = open_page(rows=ROWS[:12])
    screens = ("/", "/search", "/review", "/classes", "/team", "/progress")
    for count in (0, 12):
        client.label_documents(count)
        for screen in screens:
            client.get(screen)
        assert not client.state.worker.fit_error
        assert (client.http.get("/download/model").status_code == 200) == bool(count)
    assert "Nothing is left to label" in client.get()


def test_the_example_opens_a_table_of_its_own(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    import try_the_page

    client = PageClient(*try_the_page.write_example_files(tmp_path)[1:])
    assert get_field_values(client.get(), "label") == list(try_the_page.CLASSES.values())
    assert client.state.worker.job.document_count > 200
