"""Classifying a table with a saved model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fewlabels import Labeller, UserError
from fewlabels.base.progress import ignore_progress
from fewlabels.labelling.classification import classify_table
from fewlabels.tables.documents import CHUNK_ROWS
from tests.support.data import generate_rows, write_csv

_, TEXTS, LABELS = map(list, zip(*generate_rows(300), strict=True))
FOREIGN_TEXTS = [f"Вы выиграли приз {letter}" for letter in "абвгдежзиклмнопрстуф"]
RARE_WORDS = ["card", "transfer", "refund", "payment", "account", "fee"]


def generate_rare_word_texts(count):
    """Return texts of words that the model knows, three of which are rare in its table."""
    rng = np.random.default_rng(0)
    return [
        " ".join([*rng.choice(RARE_WORDS, 3), *text.split()[:4]])
        for _, text, _ in generate_rows(count, seed=1)
    ]


@pytest.fixture(scope="module", params=["tfidf", "lsa"])
def model(request):
    rare_word_texts = [f"{TEXTS[row]} {word}" for word in RARE_WORDS for row in range(3)]
    labeller = Labeller(TEXTS[:200] + rare_word_texts, features=request.param)
    names = {"sport": "[0, 10]", "food": "[1]", "money": "[2]"}
    labeller.teach({row: names[label] for row, label in enumerate(LABELS[:150])})
    return replace(labeller.model(), text_columns=("text",))


@pytest.fixture
def classify_rows(model, tmp_path):
    def classify(rows, header=("text", "label"), **options):
        table = write_csv(tmp_path / "new.csv", rows, header)
        result = classify_table(model, table, tmp_path / "out.csv", options, ignore_progress)
        return result, pd.read_csv(tmp_path / "out.csv")

    return classify


def test_the_promise_leaves_out_unfamiliar_texts_and_counts_them(classify_rows):
    result, frame = classify_rows([[text, ""] for text in TEXTS[200:] + FOREIGN_TEXTS[:3]])
    assert frame.is_unfamiliar.tolist() == [False] * 100 + [True] * 3
    assert result.confidence.confident_count == (frame.probability[:100] >= 0.9).sum()
    assert not result.confidence.is_different_population
    assert "expect" in str(result.confidence)
    assert "3 unfamiliar texts" in str(result.confidence)


def test_a_file_that_differs_as_a_whole_is_reported_and_gets_no_promise(classify_rows):
    result, _ = classify_rows([[text, ""] for text in TEXTS[200:220] + FOREIGN_TEXTS])
    assert result.confidence.confident_count
    assert "as a whole differ" in str(result.confidence)
    assert "expect" not in str(result.confidence)


def test_copies_of_one_odd_text_do_not_make_a_file_differ(classify_rows):
    result, _ = classify_rows([[text, ""] for text in TEXTS[200:] + FOREIGN_TEXTS[:1] * 100])
    assert result.confidence.unfamiliar_count == 100
    assert not result.confidence.is_different_population


def test_a_file_on_another_subject_is_reported_though_its_words_are_known(classify_rows):
    result, _ = classify_rows([[text, ""] for text in generate_rare_word_texts(100)])
    assert result.confidence.unfamiliar_count == 0
    assert result.confidence.is_different_population


@pytest.mark.parametrize("is_different", [False, True])
def test_the_distinct_texts_of_all_chunks_decide_the_report(classify_rows, is_different):
    same, other = TEXTS[200:], generate_rare_word_texts(100)
    copied, distinct = (same, other) if is_different else (other, same)
    texts = copied[:1] * CHUNK_ROWS + [copied[1].replace(" ", " " * n) for n in range(1, 200)]
    result, _ = classify_rows([[text, ""] for text in texts + distinct])
    assert result.confidence.is_different_population == is_different


def test_a_label_that_looks_like_a_list_is_the_models_class(classify_rows):
    _, frame = classify_rows([["goal team match", "[0, 10]"], ["oven flour sauce", "[1]"]])
    assert frame.label.tolist() == ["[0, 10]", "[1]"]
    assert (frame.score > 0).all()


@pytest.mark.parametrize(("header", "is_text_missing"), [("body", True), ("text", False)])
def test_only_a_missing_text_column_gets_the_hint_to_name_it(
    classify_rows, header, is_text_missing
):
    with pytest.raises(UserError, match="no column") as raised:
        classify_rows([["goal team match", "1"]], (header, "number"), id_column="ticket")
    assert ("--text-column" in str(raised.value)) == is_text_missing
