"""The Shares screen."""

import io
import re

import pandas as pd
import pytest

from tests.support.data import write_csv
from tests.support.page import COLUMN_OPTIONS, ROWS, PageClient


@pytest.fixture
def client(tmp_path):
    rows = [
        [key, text, label if row < 30 else "", "<b>north" if row % 2 else "south"]
        for row, (key, text, label) in enumerate(ROWS)
    ]
    path = write_csv(tmp_path / "t.csv", rows, ("id", "text", "label", "region"))
    client = PageClient(path, "--features", "tfidf", *COLUMN_OPTIONS)
    yield client
    client.state.worker.run_task(client.state.close)


def test_the_screen_asks_for_an_audit_and_then_shows_the_intervals_of_its_download(client):
    page = client.get("/shares")
    assert "Go to the audit" in page
    assert re.findall('<option value="([^"]+)"', page) == ["region"]
    client.post("/audit", size=10)
    job = client.state.worker.job
    for key in job.dispatcher.get_pending_audit():
        client.post("/answer", id=key, label=ROWS[int(key)][2])
    page = client.get("/shares", group="region")
    assert "&lt;b&gt;north" in page
    assert "<b>north" not in page
    frame = pd.read_csv(io.BytesIO(client.http.get("/download/shares.csv?group=region").data))
    assert list(frame.group.unique()) == ["(all)", "<b>north", "south"]
    assert f"{frame.share_low[4]:.1%} to {frame.share_high[4]:.1%}" in page


def test_a_bad_column_gets_a_message_beside_the_choice(client):
    page = client.get("/shares", group="text")
    assert "too many groups" in page
    assert '<option value="region"' in page


def test_an_annotators_link_does_not_disclose_the_tables_columns(client):
    client.state.links.set_annotators(["Ann"])
    client.http.get("/heartbeat", query_string={"token": client.state.links.get_token("Ann")})
    for path in ("/shares?group=region", "/download/shares.csv?group=region"):
        assert client.http.get(path).status_code == 403
