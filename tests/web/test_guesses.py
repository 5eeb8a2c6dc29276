"""Guesses and explanations on the page."""

import re

import pytest

from tests.support.data import WORDS_BY_CLASS, write_csv
from tests.support.page import AUDIT_TAG, ROWS, TRUE_LABELS, PageClient, get_field_values

# Every guess of "money" is wrong.
GUESSES = {key: "sport" if label == "money" else label for key, _, label in ROWS}
TEXT_BY_ID = {key: text for key, text, _ in ROWS}


@pytest.fixture
def client(tmp_path):
    """A job with 50 labels, whose guess column was chosen on the start form."""
    rows = [[key, text, label if int(key) < 50 else "", GUESSES[key]] for key, text, label in ROWS]
    path = write_csv(tmp_path / "t.csv", rows, ("id", "text", "label", "llm"))
    client = PageClient(path, "--features", "tfidf")
    columns = {"text_columns": "text", "id_column": "id", "label_column": "label"}
    client.post("/start", guess_column="llm", guess_confidence_column="", multi_label="", **columns)
    yield client
    client.state.worker.run_task(client.state.close)


def find_guesses(page):
    return re.findall(r"guess: <bdi>(\w+)", page)


def test_a_guess_is_shown_until_its_document_is_drawn_for_an_audit(client):
    page = client.get()
    assert find_guesses(page) == [GUESSES[get_field_values(page, "id")[0]]]
    assert '<span class="tag">guess</span>' in page
    assert find_guesses(client.get("/search", q=f'"{TEXT_BY_ID["100"]}"')) == [GUESSES["100"]]
    client.post("/audit", size=3)
    for _ in range(3):
        page = client.get()
        assert AUDIT_TAG in page
        assert '<span class="tag">guess</span>' not in page
        key = get_field_values(page, "id")[0]
        for other in (page, client.get(id=key), client.get("/search", q=f'"{TEXT_BY_ID[key]}"')):
            assert find_guesses(other) == []
        client.post("/answer", id=key, label=TRUE_LABELS[key])
        assert find_guesses(client.get(id=key)) == []


def test_progress_scores_the_guesses_beside_the_model(client):
    client.post("/audit", size=40)
    for key in client.state.worker.job.dispatcher.get_pending_audit():
        client.state.worker.job.editor.label_document(key, TRUE_LABELS[key])
    page, status = client.get("/progress"), client.state.worker.status
    model_score, guess_score = map(float, re.findall(r'"statistic">([\d.]+)%', page)[:2])
    assert 65 < guess_score < model_score
    assert f"overrules {status.overruled_count} " in page


def test_review_explains_a_training_label_and_no_other(client):
    assert "/explanation?id=" in client.get("/review")
    key = next(key for key in TRUE_LABELS if TRUE_LABELS[key] == "money")
    page = client.get("/explanation", id=key)
    words = re.findall(r"<mark><bdi>(\w+)", page)
    assert words[0] in WORDS_BY_CLASS["money"]
    assert set(words) <= set(TEXT_BY_ID[key].split())
    shown_ids = [key for key, text in TEXT_BY_ID.items() if text in page]
    assert len(shown_ids) == 4
    assert max(shown_ids) < "050"
    client.post("/audit", size=2)
    (answered_id,) = client.label_documents()
    for key in (answered_id, get_field_values(client.get(), "id")[0]):
        assert "Words for" not in client.get("/explanation", id=key, other="sport")
