"""A job whose table has a column of unverified labels."""

from pathlib import Path

import pandas as pd
import pytest

from fewlabels import Labeller, UserError
from fewlabels.labelling.job.job import LabellingJob
from tests.support.labelling import (
    ROWS,
    TRUE_LABELS,
    fill_batch,
    parse_batch_path,
    read_frame,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
    write_frame,
)

TEXTS, LABELS = list(TRUE_LABELS), list(TRUE_LABELS.values())
CLASSES = sorted(set(LABELS))


def write_guesses(guesses):
    write_frame(read_frame("t.csv").assign(llm=guesses), "t.csv")


def predict_rows(*options):
    Path("out.parquet").unlink(missing_ok=True)
    run_command("predict", "t.csv", "--out", "out.parquet", *options)
    return pd.read_parquet("out.parquet")


def test_with_no_labels_the_predictions_are_the_guesses_and_follow_an_edit():
    options = "--text-column", "text", "--features", "tfidf", "--guess-column", "llm"
    for guesses in (LABELS, LABELS[1:] + LABELS[:1]):
        write_guesses(guesses)
        frame = predict_rows(*options)
        assert frame.label.tolist() == frame.llm.tolist() == guesses
        assert set(frame.label_source) == {"model"}


def test_a_batch_shows_the_guess_and_an_audit_hides_it():
    write_guesses(LABELS)
    path = parse_batch_path(run_suggest("--guess-column", "llm"))
    batch = read_frame(path)
    assert batch.guess.tolist() == batch.text.map(TRUE_LABELS).tolist()
    assert set(batch.label) == {""}
    fill_batch(path)
    audit = read_frame(parse_batch_path(run_suggest("--audit", "10")))
    assert list(audit.columns) == ["id", "text", "label", "batch"]
    job = LabellingJob.open(Path("t.csv"))
    assert {job.model.get_guess(key) for key in audit.id} == {""}
    assert job.model.get_guess(batch.id[0]) == batch.guess[0]


def test_guesses_follow_a_renamed_class():
    write_guesses(LABELS)
    run_suggest("--guess-column", "llm")
    run_command("rename", "t.csv", CLASSES[0], "renamed")
    expected = ["renamed" if label == CLASSES[0] else label for label in LABELS]
    assert predict_rows().label.tolist() == expected


def test_the_classes_follow_the_guesses_unless_they_are_listed():
    def get_classes(**options):
        options |= {"guess_column": "llm", "text_columns": ["text"]}
        return LabellingJob.open(Path("t.csv"), options).queries.get_class_names()

    write_guesses(["x", "y", "skip", "Y."] * (len(ROWS) // 4))
    assert [name.lower() for name in get_classes()] == ["x", "y"]
    write_guesses(["x", "z"] * (len(ROWS) // 2))
    assert get_classes() == ["x", "z"]
    assert get_classes(classes=["x", "w"]) == get_classes() == ["x", "w"]


def test_the_labeller_and_the_commands_agree():
    guesses = [CLASSES[0] if row % 5 == 0 else label for row, label in enumerate(LABELS)]
    write_guesses(guesses)
    labeller = Labeller.from_frame(
        read_frame("t.csv"), "text", id_column="id", guess_column="llm", features="tfidf"
    )
    path = parse_batch_path(run_suggest("--guess-column", "llm"))
    assert read_frame(path).id.tolist() == labeller.suggest(10)
    fill_batch(path)
    labeller.teach(dict(read_frame(path)[["id", "label"]].to_numpy()))
    assert predict_rows().label.tolist() == labeller.predict().label.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"guesses": LABELS[1:]},
        {"guesses": "llm"},
        {"guesses": LABELS, "guess_confidences": [1]},
        {"guesses": LABELS, "guess_confidences": TEXTS},
        {"guess_confidences": [1] * len(TEXTS)},
        {"guess_column": "llm"},
    ],
)
def test_the_labeller_refuses_guesses_that_do_not_fit_the_texts(options):
    with pytest.raises(UserError):
        Labeller(TEXTS, features="tfidf", **options)


def test_guesses_that_were_first_read_as_labels_stop_counting_as_labels():
    write_frame(read_frame("t.csv").assign(label=LABELS), "t.csv")
    assert set(predict_rows("--features", "tfidf").label_source) == {"person"}
    assert set(predict_rows("--guess-column", "label").label_source) == {"model"}
    run_command("train", "t.csv")
    frame = predict_rows("--model", "t.model")
    assert set(frame.label_source) == {"model"}
    assert frame.label.tolist() == LABELS
