"""The words that `explain_predictions` and `predict --explain` give for a label."""

import numpy as np
import pandas as pd
import pytest

from fewlabels import Labeller, load_model
from fewlabels.cli.main import main
from fewlabels.models import explanation
from tests.features.test_sentence_models import write_model
from tests.support.data import WORDS_BY_CLASS, generate_rows, write_csv

ROWS = generate_rows(200)
TEXTS = [text for _, text, _ in ROWS]
LABELS = {row: label for row, (_, _, label) in enumerate(ROWS[:150])}


def train_labeller(texts=TEXTS, labels=LABELS, features="tfidf", **options):
    labeller = Labeller(texts, features=features, **options)
    labeller.teach(labels)
    return labeller


def delete_words(text, words):
    return " ".join(word for word in text.split() if word not in words) or "."


@pytest.mark.parametrize("features", ["tfidf", "lsa"])
@pytest.mark.parametrize("filler_count", [0, 30])
def test_deleting_the_words_lowers_the_probability_more_than_deleting_others(
    features, filler_count
):
    model, rng = train_labeller(features=features).model(), np.random.default_rng(0)
    filler = "".join(f"w{index} " for index in range(filler_count))
    texts = [filler + text for text in TEXTS[150:]]
    frame = model.explain_predictions(texts)
    assert frame.label.tolist() == model.predict(texts).tolist()
    assert all(row.words[0] in WORDS_BY_CLASS[row.label] for row in frame.itertuples())
    others = [
        rng.permutation(delete_words(text, words).split())[: len(words)].tolist()
        for text, words in zip(TEXTS[150:], frame.words, strict=True)
    ]
    cells = np.arange(len(texts)), model.classes_.searchsorted(frame.label)
    without_words, without_others = (
        model.predict_proba(list(map(delete_words, texts, deleted, strict=True)))[cells]
        for deleted in (frame.words, others)
    )
    assert (without_words < without_others).all()


def test_a_saved_model_gives_the_words_as_written_however_the_texts_are_batched(
    tmp_path, monkeypatch
):
    train_labeller(features="lsa").model().save(tmp_path / "t.model")
    model = load_model(tmp_path / "t.model")
    texts = pd.Series(["The REFEREES, and two Strikers!", None, "zzz", "Baking"], list("abcd"))
    frame = model.explain_predictions(texts)
    assert frame.words.map(set).to_dict() == {
        "a": {"REFEREES", "Strikers"}, "b": set(), "c": set(), "d": {"Baking"},
    }  # fmt: skip
    assert frame.is_explained.tolist() == [True, False, False, True]
    assert frame.explanation["b"] == ""
    assert "explain little" in frame.explanation["c"]
    monkeypatch.setattr(explanation, "MAX_BATCH_TEXTS", 1)
    assert model.explain_predictions(texts).equals(frame)
    assert model.explain_predictions([]).empty


def test_words_are_found_in_a_text_without_spaces():
    rng, keywords = np.random.default_rng(0), ["信用卡", "足球赛"]
    fillers = ["".join(rng.choice(list("我们今天想要问一下这个"), 8)) for _ in range(60)]
    texts = [text[:4] + keywords[row % 2] + text[4:] for row, text in enumerate(fillers)]
    model = train_labeller(texts, {row: keywords[row % 2][0] for row in range(50)}).model()
    frame = model.explain_predictions(texts[50:])
    assert all(keywords[row % 2] in words[0] for row, words in enumerate(frame.words))
    assert frame.words.str[0].str.len().max() <= 5


def test_each_predicted_class_of_a_multi_label_model_has_its_own_words():
    keywords = {"sport": "referee", "food": "garlic", "money": "invoice"}
    labels = {row: [c for c in keywords if keywords[c] in text] for row, text in enumerate(TEXTS)}
    model = train_labeller(labels=labels, multi_label=True).model()
    frame = model.explain_predictions(["garlic today, referee", "city news"])
    assert frame.label.tolist() == [["food", "sport"], []]
    assert frame.words.tolist() == [{"food": ["garlic"], "sport": ["referee"]}, {}]


@pytest.mark.onnxruntime
def test_the_caveat_names_the_embedding_if_the_label_does_not_rest_on_the_words(tmp_path):
    # In this model "x" and every unknown word have one direction, and "y" has the other.
    model_path = write_model(
        tmp_path, ((3, 0), (3, 0), (0, 3)), sentence_bert_config={"max_seq_length": 64}
    )
    texts = [" ".join([word] * count) for count in range(1, 11) for word in "xy"]
    labels = {row: f"class {text[0]}" for row, text in enumerate(texts)}
    model = train_labeller(texts, labels, "embeddings", embedding_model=model_path).model()
    frame = model.explain_predictions(["y x y", " ".join("abcdefghijklmnop")])
    assert (frame.words[0], frame.is_explained.tolist()) == (["y"], [True, False])
    assert frame.explanation.str.contains("embedding").tolist() == [False, True]


def test_the_caveat_names_the_guess_if_the_text_says_nothing():
    guesses = [label for _, _, label in ROWS]
    labeller = train_labeller([*TEXTS, "city", "week"], guesses=[*guesses, "money", None])
    frame = labeller.predict(explain=True).tail(2)
    assert frame.label.iloc[0] == "money"
    assert frame.explanation.str.contains("the guess decided").tolist() == [True, False]


def test_own_vectors_give_similar_texts_and_no_words(tmp_path):
    vectors = np.eye(3)[[list(WORDS_BY_CLASS).index(label) for _, _, label in ROWS]]
    np.savez(tmp_path / "v.npz", ids=list(map(str, range(200))), vectors=vectors)
    labeller = train_labeller(features="embeddings", vectors=str(tmp_path / "v.npz"))
    text = labeller.predict(explain=True).explanation[199]
    assert "embedding" in text
    assert text.count(f"({ROWS[199][2]}, id") == 3


def test_a_job_adds_similar_training_texts_and_a_saved_model_adds_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new_rows = [["near", f"{TEXTS[7]} today", ""], ["empty", "", ""]]
    write_csv(tmp_path / "t.csv", ROWS[:100] + new_rows)
    options = ["--text-column", "text", "--id-column", "id", "--explain", "--out"]
    main(["predict", "t.csv", "--features", "tfidf", *options, "job.csv"])
    main(["train", "t.csv", "--out", "t.model"])
    main(["predict", "t.csv", "--model", "t.model", *options, "model.csv"])
    job, saved = (
        pd.read_csv(name, keep_default_na=False, index_col="id").explanation
        for name in ("job.csv", "model.csv")
    )
    assert job["near"].startswith(f'{saved["near"]} Similar labelled texts: "{TEXTS[7]}"')
    assert "id 007" not in job["007"]
    assert job["empty"] == saved["empty"] == ""
    assert not saved.str.contains("Similar").any()


def test_an_audited_document_is_never_a_similar_text():
    labeller = train_labeller()
    audit_ids = labeller.audit_sample(30)
    labeller.teach({row: ROWS[row][2] for row in audit_ids})
    ids = labeller.predict(explain=True).explanation.str.extractall(r"id (\d+)\)")[0].astype(int)
    assert len(ids) == 3 * len(ROWS)
    assert ids.max() < len(LABELS)
