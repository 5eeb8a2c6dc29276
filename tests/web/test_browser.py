"""The page in Chromium. Set FEWLABELS_COMMAND to test another installation's `fewlabels`."""

import csv
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from fewlabels.labelling.job.job import LabellingJob
from tests.features.test_sentence_models import write_model
from tests.support.browser import (
    CHROMIUM_PATH,
    COMMAND,
    KEY_DELAY_MS,
    TIMEOUT_MS,
    get_document_text,
    launch_chromium,
    press_key,
    run_server,
    submit_label,
)
from tests.support.data import WORDS_BY_CLASS, generate_rows, write_csv
from tests.support.page import COLUMN_OPTIONS, write_table
from tests.support.polling import wait_until

pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="needs chromium on the PATH")
ROWS = generate_rows(200)
TRUE_LABELS = {text: label for _, text, label in ROWS}
LABEL_ARGUMENTS = ["label", "t.csv", "--features", "tfidf"]


@pytest.fixture
def page():
    """A browser tab. The test fails on a script error, or on a request to another host."""
    errors, hosts = [], set()
    with launch_chromium() as browser:
        context = browser.new_context()
        context.set_default_timeout(TIMEOUT_MS)
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        context.clock.install()
        yield context.new_page()
    assert not errors
    assert hosts == {"127.0.0.1"}


def run_fewlabels(directory, *arguments):
    process = subprocess.run([*COMMAND, *arguments], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def open_screen(page, screen):
    with page.expect_navigation():
        page.get_by_role("navigation").get_by_role("link", name=screen).click()


@contextmanager
def pause_clock(page):
    """Stop the page's clock, so that a slow machine cannot lengthen the time between inputs."""
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
    yield
    page.clock.resume()


def download_file(page, name, path):
    open_screen(page, "Progress")
    with page.expect_download() as download_info:
        page.get_by_role("link", name=name).click()
    download_info.value.save_as(path)
    return path


def test_from_a_fresh_table_to_a_model_no_interruption_loses_or_doubles_a_label(page, tmp_path):
    write_csv(tmp_path / "t.csv", [row[:2] for row in ROWS], ("id", "text"))
    expected = {}

    def label_documents(count=1):
        for _ in range(count):
            text = get_document_text(page)
            assert text not in expected
            expected[text] = TRUE_LABELS[text]
            submit_label(page, TRUE_LABELS[text])
            expect(page.locator(".label-count")).to_contain_text(f" {len(expected)} label")

    with run_server(tmp_path, *LABEL_ARGUMENTS) as server:
        page.goto(server.url)
        expect(page.get_by_role("checkbox", name="text")).to_be_checked()
        assert not (tmp_path / "t.csv.fewlabels").exists()
        page.get_by_label("What are the classes?").fill("\n".join(WORDS_BY_CLASS))
        page.get_by_label("Your name").fill("first")
        page.get_by_role("button", name="Start labelling").click()
        label_documents(3)
        assert urlsplit(server.url).query
        assert not urlsplit(page.url).query

        # A reload keeps the document, and undo brings one back.
        text = get_document_text(page)
        page.reload()
        assert get_document_text(page) == text
        for key in ("ArrowRight", "1"):
            press_key(page, key)
            assert get_document_text(page) != text
            press_key(page, "ArrowLeft")
            assert get_document_text(page) == text

        # The second press comes when the next document is up, and must not label it unread.
        with pause_clock(page):
            label_documents()
            text = get_document_text(page)
            page.keyboard.press("1")
        page.wait_for_timeout(KEY_DELAY_MS)
        page.reload()
        assert get_document_text(page) == text

        # A second tab still shows a document that the first has labelled.
        tab = page.context.new_page()
        tab.goto(server.url)
        assert get_document_text(tab) == text
        label_documents()
        press_key(tab, "ArrowRight")
        expect(tab.locator("#message")).to_contain_text("keeps its answer")
        text = get_document_text(tab)
        label_documents()
        submit_label(tab, TRUE_LABELS[text])
        tab.close()

        # Someone else takes a batch meanwhile, and fills it in.
        run_fewlabels(tmp_path, "suggest", "t.csv", "--by", "second", "--out", "b.csv")
        batch = read_rows(tmp_path / "b.csv")
        label_documents(12)
        assert not {row["text"] for row in batch} & set(expected)
        filled_rows = [[row["id"], row["text"], TRUE_LABELS[row["text"]]] for row in batch]

        server.kill()
        server.wait()
        page.wait_for_timeout(KEY_DELAY_MS)
        page.keyboard.press("1")
        expect(page.get_by_role("alertdialog")).to_contain_text("fewlabels has stopped")
        page.keyboard.press("Escape")
        expect(page.get_by_role("alertdialog")).to_be_visible()

    write_csv(tmp_path / "b.csv", filled_rows)
    expected |= {text: name for _, text, name in filled_rows}
    with run_server(tmp_path, "label", "t.csv", "--by", "first") as server:
        page.goto(server.url)
        label_documents()
        rows = read_rows(download_file(page, "Predictions as CSV", tmp_path / "out.csv"))
        assert {r["text"]: r["label"] for r in rows if r["label_source"] == "person"} == expected
        download_file(page, "Download the model", tmp_path / "t.model")

    write_csv(tmp_path / "new.csv", [[words] for words in WORDS_BY_CLASS.values()], ("text",))
    run_fewlabels(tmp_path, "predict", "new.csv", "--model", "t.model", "--out", "new-out.csv")
    assert [row["label"] for row in read_rows(tmp_path / "new-out.csv")] == list(WORDS_BY_CLASS)


def test_typing_finds_or_adds_a_class_and_markup_stays_text(page, tmp_path):
    markup = '<img src=x onerror="document.title=1">&amp;'
    write_csv(tmp_path / "t.csv", [[f"{markup} {row[1]}"] for row in ROWS[:40]], ("text",))
    names = [
        *WORDS_BY_CLASS,
        "crème brûlée",
        markup,
        *(f"other_{letter}" for letter in "abcdefghij"),
    ]
    (tmp_path / "classes.txt").write_text("\n".join(names), "utf-8")
    with run_server(
        tmp_path, *LABEL_ARGUMENTS, "--text-column", "text", "--classes", "classes.txt"
    ) as server:
        page.goto(server.url)
        for query, keys, expected_label in (
            ("brulee", [], "crème brûlée"),
            ("img", [], markup),
            ("FOOD", [], "food"),
            ("spor", ["ArrowDown"], "spor"),
            ("top 10", [], "top 10"),
        ):
            assert get_document_text(page).startswith(markup)
            page.keyboard.type(query)
            for key in keys:
                page.keyboard.press(key)
            press_key(page, "Enter")
            expect(page.locator("#announcer")).to_contain_text(f"Saved “{expected_label}”")
        for screen in ("Label", "Review", "Classes", "Progress"):
            open_screen(page, screen)
            expect(page.locator("main")).to_contain_text(markup)
            assert page.locator("main img").count() == 0


@contextmanager
def open_job_page(page, directory, classes, labelled_count=0, options=()):
    """Show the first document of a new job, and yield a function that reads the saved labels."""
    write_table(directory, labelled_count)
    (directory / "classes.txt").write_text("\n".join(classes), "utf-8")
    arguments = [*LABEL_ARGUMENTS, *COLUMN_OPTIONS, "--classes", "classes.txt", *options]
    with run_server(directory, *arguments) as server:
        page.goto(server.url)
        get_document_text(page)
        job = LabellingJob.open(directory / "t.csv")

        def read_labels():
            job.refresh_state()
            return [annotation.label for annotation in job.queries.get_labels().values()]

        yield read_labels


def test_typing_saves_only_the_class_that_was_meant(page, tmp_path):
    classes = ["transport", "water sports", "sports news", "food", "money", "401k"]
    with open_job_page(page, tmp_path, classes) as read_labels:
        filter_box, highlighted = page.locator("#filter"), page.locator(".highlighted .name")
        page.keyboard.type("401k", delay=KEY_DELAY_MS)
        press_key(page, "Enter")
        assert read_labels() == ["401k"]

        # No class starts with 2, so it is a shortcut, whose label is undone as the name goes on.
        page.wait_for_timeout(KEY_DELAY_MS)
        text = get_document_text(page)
        with pause_clock(page):
            page.keyboard.type("2024 plan")
            expect(page.locator("#message")).to_contain_text("Undid")
        expect(filter_box).to_have_value("2024 plan")
        assert (get_document_text(page), read_labels()) == (text, ["401k"])

        page.keyboard.press("Escape")
        page.keyboard.type("sport")
        for name in ("sports news", "water sports", "transport", "New class “sport”"):
            assert highlighted.text_content() == name
            page.keyboard.press("ArrowDown")

        for key in ("ArrowRight", "1"):
            filter_box.fill("x")
            page.keyboard.press("Backspace")
            press_key(page, key)
        assert read_labels() == ["401k", "transport"]

        page.wait_for_timeout(KEY_DELAY_MS)
        page.keyboard.type("mnoey\n")
        assert highlighted.text_content() == "money"
        press_key(page, "Enter")
        assert read_labels()[2:] == ["money"]

        LabellingJob.open(tmp_path / "t.csv").editor.rename_class("money", "food")
        page.reload()
        page.keyboard.type("Money")
        assert highlighted.text_content() == "food"
        assert page.locator("#new-class").is_hidden()


def test_a_new_name_may_start_with_a_digit_that_is_a_shortcut(page, tmp_path):
    with open_job_page(page, tmp_path, ["sport", "failed", "money"]) as read_labels:
        # The letters of "3d" and "2fa" also match the class "failed".
        for count, name in enumerate(("1st class", "3d", "2fa"), 1):
            page.wait_for_timeout(KEY_DELAY_MS)
            with pause_clock(page):
                page.keyboard.press(name[0])
                expect(page.locator("#message")).to_contain_text("Saved")
                page.clock.run_for(400 if len(name) <= 3 else 150)
                page.keyboard.type(name[1:])
                if len(name) <= 3:
                    page.keyboard.press("Enter")
                expect(page.locator("#message")).to_contain_text("Undid")
            expect(page.locator("#filter")).to_have_value(name)
            press_key(page, "Enter")
            assert read_labels()[count - 1 :] == [name]


def test_keys_tick_several_classes_and_enter_saves_them(page, tmp_path):
    classes = [*WORDS_BY_CLASS, *(f"other {letter}" for letter in "abcdefghij")]
    with open_job_page(page, tmp_path, classes, 30, ["--multi-label"]) as read_labels:
        first, _, third = page.locator("#choices .name").all_text_contents()[:3]
        page.keyboard.type("1232other j\ntravel\n")
        expect(page.get_by_role("checkbox", checked=True)).to_have_count(4)
        expect(page.locator("#announcer")).to_have_text("travel ticked")
        press_key(page, "Enter")
        assert set(read_labels()[-1].split("; ")) == {first, third, "other j", "travel"}

        page.wait_for_timeout(KEY_DELAY_MS)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="No class applies")).to_be_focused()
        assert len(read_labels()) == 31
        press_key(page, "Enter")
        assert read_labels()[31:] == ["no class"]

        page.set_viewport_size({"width": 375, "height": 600})
        for button in page.locator(".class-picker button:visible").all():
            expect(button).to_be_in_viewport(ratio=0.99, timeout=1000)
        page.goto(f"{page.url}review?order=newest")
        page.locator("#row-3").get_by_text("Why this label?").click()
        expect(page.locator("#row-3 mark").first).to_be_visible()


def test_letters_typed_during_a_slow_save_are_kept(page, tmp_path):
    with open_job_page(page, tmp_path, WORDS_BY_CLASS) as read_labels:
        routes = []
        page.route("**/answer", lambda route: routes.append(route))
        for keys in ("1", "\n"):
            page.wait_for_timeout(KEY_DELAY_MS)
            old_page = page.query_selector("#page")
            with page.expect_request("**/answer"):
                page.keyboard.type(keys)
            page.keyboard.type("foo")
            routes.pop().continue_()
            old_page.wait_for_element_state("hidden")
            expect(page.locator("#filter")).to_have_value("foo")
        assert read_labels() == ["sport", "food"]


def test_a_double_click_does_not_hit_the_row_that_takes_the_first_ones_position(page, tmp_path):
    with open_job_page(page, tmp_path, [*WORDS_BY_CLASS, "travel"], 20) as read_labels:
        page.goto(f"{page.url}review?order=newest")
        box = page.locator('#row-2 button[value="travel"]').bounding_box()
        position = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        with pause_clock(page):
            page.mouse.click(*position)
            expect(page.locator("#message")).to_contain_text("Saved")
            page.clock.run_for(350)
            page.mouse.click(*position)
            assert page.locator("#page").get_attribute("aria-busy") is None
            assert read_labels().count("travel") == 1
            page.clock.run_for(350)
            page.mouse.click(*position)
            assert wait_until(lambda: read_labels().count("travel") == 2, TIMEOUT_MS / 1000)


def test_on_a_phone_the_text_has_room_and_all_ten_classes_show(page, tmp_path):
    page.set_viewport_size({"width": 375, "height": 600})
    classes = [*WORDS_BY_CLASS, "travel", "technology", "local news", "health", "arts", "tv", "law"]
    with open_job_page(page, tmp_path, classes):
        assert page.locator("#document").bounding_box()["height"] > 10 * 23
        for button in page.locator(".class-picker button:visible").all():
            expect(button).to_be_in_viewport(ratio=0.99, timeout=1000)


# It runs the command with the test's model, and embeds 60 texts for each gate file that appears.
GATED_EMBEDDING_SCRIPT = """
import pathlib, time
from fewlabels.cli.main import main
from fewlabels.features import embeddings, sentence_model

def embed_in_halves(texts, model, embed_texts=embeddings.embed_texts):
    for index, half in enumerate(filter(None, (texts[:60], texts[60:]))):
        while not pathlib.Path(f"gate{index}").exists():
            time.sleep(0.05)
        yield from embed_texts(half, model)

embeddings.embed_texts = embed_in_halves
embeddings.resolve_sentence_model = lambda *_: sentence_model.resolve_sentence_model("model")
main()
"""


@pytest.mark.onnxruntime
def test_the_first_embedding_shows_its_progress_and_then_a_document(page, tmp_path):
    write_table(tmp_path)
    write_model(tmp_path / "model")
    options = ["--features", "embeddings"]
    command = [sys.executable, "-c", GATED_EMBEDDING_SCRIPT]
    with run_server(
        tmp_path, "label", "t.csv", *COLUMN_OPTIONS, *options, command=command
    ) as server:
        page.goto(server.url)
        for index, embedded_count in enumerate((0, 60)):
            expect(page.locator("#waiting p").first).to_have_text(f"{embedded_count} of 120")
            progress_bar = page.get_by_role("progressbar", name="Embedding texts")
            expect(progress_bar).to_have_attribute("value", str(embedded_count))
            (tmp_path / f"gate{index}").touch()
        assert get_document_text(page) in TRUE_LABELS
