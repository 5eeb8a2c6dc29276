"""Helpers that drive a `fewlabels label` process with Chromium, for tests and benchmarks."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# FEWLABELS_COMMAND names another installation's executable, such as a wheel's.
EXECUTABLE = os.environ.get("FEWLABELS_COMMAND")
COMMAND = [EXECUTABLE] if EXECUTABLE else [sys.executable, "-m", "fewlabels"]
# This must exceed DEBOUNCE_MS in page.js, within which a second key press is ignored.
KEY_DELAY_MS = 270
TIMEOUT_MS = 120_000


@contextmanager
def launch_chromium():
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=OFFLINE_FLAGS)
        yield browser
        browser.close()


@contextmanager
def run_server(directory, *arguments, command=COMMAND):
    """Yield the server's process, with the `url` that it printed and that whole `url_line`."""
    command = [*command, *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            matches = (re.search(r"http://127\S+", line) for line in process.stdout)
            match = next(filter(None, matches), None)
            assert match, f"{command} printed no URL."
            process.url, process.url_line = match[0], match.string
            yield process
        finally:
            process.kill()


def get_document_text(page):
    """Wait until the page shows a document, and return its text."""
    return page.locator("#text").text_content(timeout=TIMEOUT_MS)


def press_key(page, key):
    """Press `key` after KEY_DELAY_MS, and wait until the server's response replaces the page."""
    page.wait_for_timeout(KEY_DELAY_MS)
    old_page = page.query_selector("#page")
    page.keyboard.press(key)
    old_page.wait_for_element_state("hidden", timeout=TIMEOUT_MS)


def submit_label(page, label):
    """Label the document with the class's shortcut or, if it has none, by typing `label`."""
    button = page.locator("#choices button[aria-keyshortcuts]").filter(
        has=page.get_by_text(label, exact=True)
    )
    if button.count():
        press_key(page, button.get_attribute("aria-keyshortcuts"))
    else:
        page.keyboard.type(label)
        press_key(page, "Enter")
