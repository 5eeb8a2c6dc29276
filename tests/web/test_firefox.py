"""The page's main path in Firefox."""

import time

import pytest

from fewlabels.labelling.job.job import LabellingJob
from tests.support.browser import KEY_DELAY_MS, run_server
from tests.support.data import WORDS_BY_CLASS, generate_rows, write_csv
from tests.support.firefox import (
    ARROW_LEFT,
    ARROW_RIGHT,
    ENTER,
    FIREFOX_PATH,
    TIMEOUT_SECONDS,
    launch_firefox,
)
from tests.support.polling import wait_until

pytestmark = pytest.mark.skipif(not FIREFOX_PATH, reason="needs firefox on the PATH")
ROWS = generate_rows(60)


def test_start_label_skip_undo_and_review(tmp_path):
    write_csv(tmp_path / "t.csv", [row[:2] for row in ROWS], ("id", "text"))
    true_labels, classes = {text: label for _, text, label in ROWS}, list(WORDS_BY_CLASS)
    expected = {}

    def send_keys(keys):
        """Type `keys`, wait for another document, and return the text of the previous one."""
        text = tab.get_text("#text")
        time.sleep(KEY_DELAY_MS / 1000)
        tab.type_keys(keys)
        assert wait_until(lambda: tab.get_text("#text") != text, TIMEOUT_SECONDS)
        return text

    with (
        run_server(tmp_path, "label", "t.csv", "--features", "tfidf") as server,
        launch_firefox(tmp_path / "profile") as tab,
    ):
        tab.open_url(server.url)
        tab.click_element("#classes")
        tab.type_keys(ENTER.join(classes))
        tab.click_element("button.primary")
        for index in range(6):
            label = true_labels[tab.get_text("#text")]
            keys = label[:3] + ENTER if index % 2 else str(classes.index(label) + 1)
            expected[send_keys(keys)] = label
        skipped_text = send_keys(ARROW_RIGHT)
        send_keys(ARROW_LEFT)
        assert tab.get_text("#text") == skipped_text
        expected[send_keys("travel" + ENTER)] = "travel"

        tab.open_url(server.url.replace("/?", "/review?order=newest&"))
        assert tab.get_text("#text-1") == skipped_text
        tab.click_element('#row-1 button[value="food"]')
        assert "in place of “travel”" in tab.get_text(".confirmation")
        expected[skipped_text] = "food"
        tab.open_url(server.url.replace("/?", "/progress?"))
        assert tab.get_text(".statistic").strip() == "7"
        assert not tab.script_errors

    queries = LabellingJob.open(tmp_path / "t.csv").queries
    assert {queries.get_text(key): a.label for key, a in queries.get_labels().items()} == expected
