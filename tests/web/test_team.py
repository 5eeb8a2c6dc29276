"""Who is labelling and who has which document, with real server processes."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from fewlabels.labelling.job.job import LabellingJob
from fewlabels.labelling.status import Step
from fewlabels.web.screens.progress import select_full_rounds
from tests.support.browser import (
    CHROMIUM_PATH,
    get_document_text,
    launch_chromium,
    run_server,
    submit_label,
)
from tests.support.data import generate_rows, write_csv
from tests.support.labelling import (
    COLUMN_OPTIONS,
    ROWS,
    TRUE_LABELS,
    fill_batch,
    read_frame,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
    write_table,
)
from tests.support.team import (
    NGINX_PATH,
    AnnotatorClient,
    find_free_port,
    read_links,
    run_nginx,
    wait_until,
)

TABLE_LABELS = {key: label for key, _, label in ROWS[:10]}
AUDIT_TAG, NAME_QUESTION = "Random audit", "Who is labelling?"


@contextmanager
def serve_table(*options, has_ids=True):
    """Yield the server with its private `links`. It is killed at the end."""
    id_options = ["--id-column", "id"] if has_ids else []
    arguments = ["t.csv", *COLUMN_OPTIONS, *id_options, "--features", "tfidf", *options]
    with run_server(".", "label", *arguments) as server:
        server.links = read_links(server)
        yield server


def read_annotations():
    return LabellingJob.open(Path("t.csv")).queries.get_labels()


def read_annotators():
    return {key: annotation.annotator for key, annotation in read_annotations().items()}


@pytest.mark.skipif(not CHROMIUM_PATH, reason="needs Chromium")
def test_two_people_keep_their_names_and_their_own_documents_across_a_restart():
    write_table(ROWS, TABLE_LABELS)
    expected = []
    with launch_chromium() as browser:
        for is_restart in (False, True):
            with serve_table() as server:
                pages = {name: browser.new_page() for name in ("Ann", "Bob")}
                for name, page in pages.items():
                    page.goto(server.url)
                    if is_restart:
                        page.get_by_role("button", name=name).click()
                        continue
                    if name == "Ann":
                        page.get_by_role("link", name="Team").click()
                    page.locator("#by").fill(name)
                    page.keyboard.press("Enter")
                    page.wait_for_selector(".confirmation")
                    page.get_by_role("link", name="Label", exact=True).click()
                for name, page in [*pages.items()] * 2:
                    expected.append((text := get_document_text(page), name))
                    submit_label(page, TRUE_LABELS[text])
                for page in pages.values():
                    page.close()
    texts = {key: text for key, text, _ in ROWS}
    assert sorted((texts[k], name) for k, name in read_annotators().items() if name) == sorted(
        expected
    )


def test_an_audit_goes_on_after_a_kill_and_under_another_name():
    write_table(ROWS[:22], TABLE_LABELS)
    with serve_table("--by", "ann") as server:
        client = AnnotatorClient(server.url)
        client.wait_for_document()
        client.post("audit", size=12)
        assert "no longer seem worthwhile" not in client.get("progress")
        ids = client.label_documents(5)
    with serve_table() as server:
        client = AnnotatorClient(server.url)
        assert NAME_QUESTION in client.response.text
        assert AUDIT_TAG in client.post("annotator", by="bob")
        ids += client.label_documents(3)
        client.post("annotator", by="cy")
        ids += client.label_documents(4)
        assert "The audit is finished" in client.response.text
        assert "random audit of 12 documents" in client.response.text
        assert "too few for one figure" in client.response.text
    assert {key for key, a in read_annotations().items() if a.is_audit} == set(ids)
    assert len(set(ids)) == 12


def test_an_audit_can_be_put_off_shrunk_and_ended():
    write_table(ROWS, TABLE_LABELS)
    with serve_table() as server:
        client = AnnotatorClient(server.url)
        client.wait_for_document()
        client.post("audit", size=60)
        sample = LabellingJob.open(Path("t.csv")).dispatcher.get_pending_audit()
        client.post("pause-audit")
        assert not set(client.label_documents(5)) & set(sample)
        assert "4 to go" in client.post("audit", size=4)
        assert client.label_documents(2) == sample[:2]
        client.post("cancel-audit")
        client.label_documents(1)
        assert AUDIT_TAG not in client.response.text
    assert [key for key, a in read_annotations().items() if a.is_audit] == sample[:2]


def test_the_page_and_the_same_persons_batches_share_no_document():
    write_table(ROWS[:40], TABLE_LABELS)
    run_suggest("--out", "before.csv")
    with serve_table() as server:
        client = AnnotatorClient(server.url)
        client.wait_for_document()
        run_suggest("--audit", "10", "--out", "during.csv")
        ids = [
            *client.label_documents(10),
            *read_frame("before.csv").id,
            *read_frame("during.csv").id,
        ]
        assert len(set(ids)) == 30
        wait_until(lambda: "No document is free" in client.get())
        fill_batch("before.csv")
        wait_until(lambda: "30 labels" in client.get("?id=000"))


def test_a_changed_table_is_noticed_and_no_label_goes_to_another_text():
    write_table(ROWS[:40], TABLE_LABELS)
    with serve_table(has_ids=False) as server:
        client, downloader = AnnotatorClient(server.url), AnnotatorClient(server.url)
        shown_id = client.wait_for_document()
        write_table(ROWS[:50], TABLE_LABELS)
        assert len(pd.read_csv(io.StringIO(downloader.get("download/predictions.csv")))) == 50
        assert "Saved “a”" in client.post("answer", id=shown_id, label="a")
        shown_id = client.wait_for_document()
        write_table(ROWS[::-1], TABLE_LABELS)
        wait_until(lambda: "69</span>" in downloader.get("progress"))
        assert "The table has changed" in client.post("answer", id=shown_id, label="b")
        Path("t.csv").write_text("other\ncolumns\n")
        wait_until(lambda: "cannot be read" in downloader.get("progress"))
        assert client.label_documents(1, "c")


def test_a_tab_cannot_label_under_the_name_that_another_tab_has_chosen():
    with serve_table("--by", "ann", "--state", "the job") as server:
        client = AnnotatorClient(server.url)
        shown_id = client.wait_for_document()
        assert "--state &#39;the job&#39; --by ann" in client.response.text
        client.post("annotator", by="bob")
        assert "Not saved" in client.post("answer", id=shown_id, label="a", annotator="ann")


def test_a_private_link_survives_a_restart_and_can_be_revoked():
    write_table(ROWS, TABLE_LABELS)
    with serve_table("--annotators", "Ann", "Bob", "Cy") as server:
        links = server.links
        ann, bob, cy = map(AnnotatorClient, links.values())
        expected = dict.fromkeys(ann.label_documents(2), "Ann")
        bob.label_documents(1)
        bob.post("undo", event=bob.get_field("event"))
        assert "token=" not in ann.get("team")
        for path, form in (("annotator", {"by": "Bob"}), ("revoke-link", {"name": "Bob"})):
            ann.post(path, **form)
            assert ann.response.status_code == 403
            ann.get()
        cy.get("download/predictions.csv")
        assert cy.response.status_code == 403
        shown_id = ann.wait_for_document()
    with serve_table("--annotators", "Ann", "Bob") as server:
        assert server.links == {name: links[name] for name in ("Ann", "Bob")}
        ann.post("answer", id=shown_id, label="a")
        owner = AnnotatorClient(server.url)
        assert links["Bob"] in owner.get("team")
        assert links["Bob"] not in owner.post("revoke-link", name="Bob", return_url="/team")
        for client in (bob, cy, AnnotatorClient(links["Bob"])):
            client.get()
            assert client.response.status_code == 403
    assert read_annotators() == dict.fromkeys(TABLE_LABELS, "") | expected | {shown_id: "Ann"}
    assert Path("t.csv.fewlabels/links.json").stat().st_mode & 0o077 == 0


@pytest.mark.skipif(not NGINX_PATH, reason="needs nginx")
@pytest.mark.parametrize("directives", ["", "proxy_set_header Host $host;"])
def test_ten_people_behind_a_tls_proxy_lose_double_and_misattribute_nothing(tmp_path, directives):
    write_csv(Path("t.csv"), [[key, text, ""] for key, text, _ in generate_rows(600)])
    names, public_port = [f"person {n}" for n in range(10)], find_free_port()
    with serve_table(
        "--annotators", *names, "--public-url", f"https://localhost:{public_port}"
    ) as server:
        port = server.url.split(":")[2].split("/")[0]
        with run_nginx(tmp_path, public_port, port, directives) as certificate:
            clients = [AnnotatorClient(server.links[name], certificate) for name in names]
            assert all(cookie.secure for cookie in clients[0].http.cookies)
            with ThreadPoolExecutor(10) as executor:
                answers = list(
                    executor.map(AnnotatorClient.label_documents, clients, [15] * 10, names)
                )
    expected = {key: (name, name) for name, ids in zip(names, answers, strict=True) for key in ids}
    assert {key: (a.label, a.annotator) for key, a in read_annotations().items()} == expected
    assert len(expected) == 150


@pytest.mark.parametrize(
    "url", ["http://labels.example.org", "https://example.org/labels", "example.org"]
)
def test_a_public_url_with_a_path_or_without_tls_is_refused(url, capsys):
    with pytest.raises(SystemExit):
        run_command("label", "t.csv", "--public-url", url)
    assert f"--public-url: '{url}'" in capsys.readouterr().err


@pytest.mark.parametrize("annotator_count", [2, 3, 5])
@pytest.mark.parametrize("uses_page", [True, False])
def test_the_overlap_is_the_share_of_each_persons_documents(annotator_count, uses_page):
    write_csv(Path("t.csv"), [[key, text, ""] for key, text, _ in generate_rows(600)])
    options = {"id_column": "id", "features": "tfidf", "strategy": "random", "overlap": 0.3}
    job = LabellingJob.open(Path("t.csv"), options)
    dispatcher, answered = job.dispatcher, {name: set() for name in "abcde"[:annotator_count]}
    for _ in range(10):
        assigned = {
            name: dispatcher.lease_documents(dispatcher.propose_documents(10, name), name)
            if uses_page
            else dispatcher.create_batch("batch", 10, name).ids
            for name in answered
        }
        for name, ids in assigned.items():
            answered[name].update(ids)
            for key in ids:
                job.editor.label_document(key, "x", name)
    for name, ids in answered.items():
        others = set().union(*(answered[other] for other in answered if other != name))
        assert len(ids & others) / len(ids) == pytest.approx(0.3, abs=0.04)


def test_the_chart_leaves_out_partial_rounds():
    steps = [Step(count, 0.1) for count in (20, 30, 33, 43, 44)]
    assert [step.labels for step in select_full_rounds(steps)] == [20, 30, 43]
