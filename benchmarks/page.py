"""Time each action on the labelling page, with Chromium and a real `fewlabels label` process.

    ./run python benchmarks/page.py [ROW_COUNT ...]
    ./run python benchmarks/page.py --multi-label

The next document is timed from the key press to the frame after it is drawn, with any wait for
picks. Every label starts a refit. With no arguments it writes results/published/page-times.csv.
--multi-label prints only the times to the next document, with several of 100 classes a text.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from harness import ROOT, publish_table
from synthetic import generate_table

# A package called `tests` in site-packages, as the group `peers` installs, would shadow ours.
sys.path.append(str(ROOT / "tests"))
from support.browser import launch_chromium, run_server

TABLE_SIZES = (10_000, 200_000)
CLASS_COUNT, INITIAL_LABEL_COUNT, KEY_PRESS_COUNT, READING_DELAY_MS = 20, 1_000, 100, 400
MULTI_LABEL_CLASS_COUNT = 100
TIMEOUT_MS = 900_000
OPTIONS = ["--text-column=text", "--label-column=label", "--id-column=id", "--features=lsa"]

# window.latency resolves to the milliseconds from the next key press until a new document is drawn.
START_TIMER_SCRIPT = """() => { window.latency = new Promise((resolve) => {
  const previousText = document.querySelector("#text");
  addEventListener("keydown", ({ timeStamp }) => new MutationObserver((_, observer) => {
    if ([previousText, null].includes(document.querySelector("#text"))) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
  }).observe(document.body, { childList: true }), { once: true, capture: true });
}) }"""


def time_key_press(page, key):
    """Return the milliseconds from pressing `key` until the next document is drawn."""
    page.wait_for_timeout(READING_DELAY_MS)
    page.evaluate(START_TIMER_SCRIPT)
    page.keyboard.press(key)
    return page.evaluate("window.latency")


def time_labels(page, labels_by_text):
    for _ in range(KEY_PRESS_COUNT):
        for label in labels_by_text[page.locator("#text").text_content()].split(";"):
            choice = page.locator(f'#choices [value="{label}"]')
            choice.focus()
            if choice.get_attribute("type") == "checkbox":
                page.keyboard.press("Space")
        yield time_key_press(page, "Enter")


def perform_actions(page, base_url, word):
    """Perform each action other than labelling, and yield its name when it has finished."""
    for name, path in {
        "Search by words, the first time": f"search?q={word}",
        "Search by words": f"search?q={word}",
        "Search by meaning": f"search?q={word}&by=meaning",
        "Open Progress": "progress",
        "Open Review, most doubted first": "review",
        "Next page of Review": "review?page=2",
    }.items():
        page.goto(base_url + path)
        page.wait_for_selector("#waiting", state="detached")
        yield name
    page.locator(".rows [aria-pressed=false]").first.click()
    page.wait_for_selector(".confirmation")
    yield "Correct a label"
    for name, path in {"Open Team": "team", "Open Classes": "classes"}.items():
        page.goto(base_url + path)
        yield name
    page.get_by_label("New name").fill("renamed")
    page.keyboard.press("Enter")
    page.wait_for_selector(".confirmation")
    yield "Rename a class"
    page.goto(base_url + "progress")
    yield "Open Progress after renaming"
    for link in ("Predictions as CSV", "Download the model"):
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        download.value.path()
        yield link
    page.get_by_role("button", name="Start an audit").click()
    page.wait_for_selector("#text")
    yield "Start an audit"


def format_duration(milliseconds):
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


def write_table(directory, table):
    """Write `table` with its first INITIAL_LABEL_COUNT labels, and return all labels by text."""
    labels = table.label.where(table.index < INITIAL_LABEL_COUNT)
    table.assign(label=labels).to_csv(directory / "t.csv", index=False)
    return dict(zip(table.text, table.label, strict=True))


def measure_label_sets(browser, directory):
    """Return the times to the next document. A text joins two generated texts and their labels."""
    halves = generate_table(2 * TABLE_SIZES[0], class_count=MULTI_LABEL_CLASS_COUNT)
    table = halves.groupby(halves.index // 2).agg(
        {"id": "first", "text": " ".join, "label": lambda labels: ";".join(labels.unique())}
    )
    labels_by_text, page = write_table(directory, table), browser.new_page()
    page.set_default_timeout(TIMEOUT_MS)
    with run_server(directory, "label", "t.csv", *OPTIONS, "--multi-label") as server:
        page.goto(server.url)
        latencies = list(time_labels(page, labels_by_text))
    percentiles = {"median": 50, "95th percentile": 95, "slowest": 100}
    return {name: format_duration(np.percentile(latencies, q)) for name, q in percentiles.items()}


def measure_page(browser, directory, row_count):
    """Return the formatted duration of each action, by name."""
    table = generate_table(row_count, class_count=CLASS_COUNT)
    labels_by_text = write_table(directory, table)
    page, milliseconds = browser.new_page(), {}
    page.set_default_timeout(TIMEOUT_MS)
    for name in ("First start, to the first document", "A later start"):
        start = time.perf_counter()
        with run_server(directory, "label", "t.csv", *OPTIONS) as server:
            page.goto(server.url)
            page.wait_for_selector("#text")
            milliseconds[name] = 1000 * (time.perf_counter() - start)
            if name != "A later start":
                continue
            latencies = list(time_labels(page, labels_by_text))
            milliseconds["Next document, median"] = np.median(latencies)
            milliseconds["Next document, 95th percentile"] = np.percentile(latencies, 95)
            milliseconds["Next document, slowest"] = max(latencies)
            milliseconds["Skip"], milliseconds["Undo"] = (
                time_key_press(page, "ArrowRight"),
                time_key_press(page, "ArrowLeft"),
            )
            start = time.perf_counter()
            for action in perform_actions(page, page.url, table.text[0].split()[0]):
                milliseconds[action] = 1000 * (time.perf_counter() - start)
                start = time.perf_counter()
    page.close()
    return {action: format_duration(duration) for action, duration in milliseconds.items()}


def main():
    if sys.argv[1:] == ["--multi-label"]:
        with launch_chromium() as browser, tempfile.TemporaryDirectory() as directory:
            print(measure_label_sets(browser, Path(directory)))
        return
    columns = {}
    with launch_chromium() as browser:
        for row_count in map(int, sys.argv[1:] or TABLE_SIZES):
            with tempfile.TemporaryDirectory() as directory:
                columns[f"{row_count:,} texts"] = measure_page(browser, Path(directory), row_count)
    table = pd.DataFrame(columns).reset_index(names="action")
    if sys.argv[1:]:
        print(table.to_string(index=False))
    else:
        publish_table("page-times", table)


if __name__ == "__main__":
    main()
