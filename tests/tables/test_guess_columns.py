"""Columns of guesses and of their confidences."""

import numpy as np
import pytest

from fewlabels.base.errors import UserError
from fewlabels.config.settings import Config
from fewlabels.tables import parse_confidences, parse_guesses, read_documents

CLASSES = ["card_arrival", "C", "C++", "1", "-1"]


@pytest.mark.parametrize(
    "cell",
    [
        "Card_Arrival", '"card arrival".', "**Card arrival**", "Label: card-arrival",
        '{"label": "card_arrival", "reason": "x"}', "card_arrival\n\nThe customer is waiting.",
        '```json\n["card_arrival"]\n```',
    ],
)  # fmt: skip
def test_a_decorated_guess_is_its_class(cell):
    assert parse_guesses([cell], Config(), CLASSES)[0] == ["card_arrival"]


def test_similar_classes_stay_apart():
    guesses = parse_guesses(["c.", "c++.", "1.0", "-1.0", "not C"], Config(), CLASSES)[0]
    assert guesses == ["C", "C++", "1", "-1", "not C"]


def test_a_refusal_is_no_guess():
    cells = ["", "N/A", "I'm sorry, I can't help.", "This could be either of the two classes", "x"]
    assert parse_guesses(cells, Config(), CLASSES)[0] == ["", "", "", "", "x"]


def test_guesses_without_classes_take_the_commonest_spelling():
    assert parse_guesses(["Spam.", "spam", "'spam'"], Config())[0] == ["spam"] * 3


@pytest.mark.parametrize(
    "cells",
    [
        ["0.5", "0.7", ""], ["0,5", ",7", "NA"], ["50", "70", "nan"], ["50%", "70 %", "-"],
        ["0.5", "70", ""], ["-0.693147", "-0.356675", ""], ["Medium", "high.", ""],
        ["5/10", "7/10", ""],
    ],
)  # fmt: skip
def test_each_scale_gives_the_same_confidences(cells):
    np.testing.assert_allclose(parse_confidences(cells, Config(), str), [0.5, 0.7, np.nan], 1e-5)


@pytest.mark.parametrize("cell", ["sure", "-1", "250"])
def test_an_invalid_confidence_is_located(cell):
    with pytest.raises(UserError, match=f'^1: "{cell}"'):
        parse_confidences(["0.9", cell], Config(), str)


@pytest.fixture
def config(tmp_path):
    rows = ["my card is late,Not at all urgent.,0.9", "help me now please,,high"] * 2
    (tmp_path / "t.csv").write_text("\n".join(["body,label,p", *rows]))
    return Config(corpus=tmp_path / "t.csv", guess_column="label", guess_confidence_column="p")


def test_guesses_are_neither_texts_nor_labels(config):
    documents = read_documents(config, require_labels=False)
    assert (documents.text_columns, documents.label_column) == (("body",), None)
    assert documents.guesses[:2] == [("Not at all urgent",), ()]
    np.testing.assert_equal(documents.guess_confidences[:2], [0.9, np.nan])


@pytest.mark.parametrize(
    "changes", [{"label_column": "Label"}, {"guess_column": None}, {"multi_label": True}]
)
def test_conflicting_settings_are_refused(config, changes):
    with pytest.raises(UserError, match="`guess_column`"):
        read_documents(config.copy_with(**changes), require_labels=False)
