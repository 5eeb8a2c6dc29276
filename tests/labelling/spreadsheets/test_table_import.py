"""The table's own labels survive another export, a new file name and odd class names."""

from pathlib import Path

import pytest

from tests.support.data import write_csv
from tests.support.labelling import (
    ROWS,
    fill_batch,
    read_frame,
    read_person_labels,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
    write_frame,
    write_table,
)

TABLE_LABELS = {key: label for key, _, label in ROWS[:40]}
EXPECTED = {text: label for _, text, label in ROWS[:40]}


@pytest.fixture
def job_with_table_labels():
    write_table(ROWS, TABLE_LABELS)
    run_suggest()


@pytest.mark.usefixtures("job_with_table_labels")
@pytest.mark.parametrize("has_column", [True, False])
def test_labels_stay_when_the_table_is_exported_again_without_them(has_column):
    batch_labels = fill_batch("t-batch-1.csv")
    frame = read_frame("t.csv").assign(label="")
    write_frame(frame if has_column else frame.drop(columns="label"), "t.csv")
    output = run_command("train", "t.csv")
    assert "no longer shows 40 labels" in output
    assert "from 50 labels" in output
    assert read_person_labels() == EXPECTED | batch_labels


@pytest.mark.usefixtures("job_with_table_labels")
def test_labels_of_removed_rows_are_reported_and_return_with_their_rows():
    write_table(ROWS[30:], TABLE_LABELS)
    assert "no longer has 30 rows" in run_suggest()
    write_table(ROWS)
    assert read_person_labels() == EXPECTED


@pytest.mark.usefixtures("job_with_table_labels")
def test_the_skip_word_withdraws_a_label_that_the_table_had():
    write_table(ROWS, TABLE_LABELS | {"000": "skip"})
    assert read_person_labels() == dict(list(EXPECTED.items())[1:])
    write_table(ROWS, TABLE_LABELS | {"070": "skip"})
    with pytest.raises(SystemExit, match="--skip-label"):
        run_suggest()


def test_a_word_that_is_later_declared_missing_is_no_class():
    write_table(ROWS, {key: "-1" for key, _, _ in ROWS} | TABLE_LABELS)
    run_suggest()
    assert read_person_labels("--missing-label=-1") == EXPECTED


@pytest.mark.usefixtures("job_with_table_labels")
def test_another_label_column_does_not_inherit_the_labels():
    write_frame(read_frame("t.csv").assign(urgency=["high", "low", *[""] * 78]), "t.csv")
    output = run_command("suggest", "t.csv", "--label-column", "urgency")
    assert "Labels so far: 2 " in output
    assert "40 labels of the earlier column" in output


@pytest.mark.usefixtures("job_with_table_labels")
def test_labels_stay_when_their_column_is_renamed_and_empty():
    write_frame(read_frame("t.csv").drop(columns="label").assign(team=""), "t.csv")
    assert "from 40 labels" in run_command("train", "t.csv", "--label-column", "team")


@pytest.mark.usefixtures("job_with_table_labels")
def test_a_renamed_table_starts_no_empty_job_beside_its_state():
    batch_labels = fill_batch("t-batch-1.csv")
    Path("t.csv").rename("final.csv")
    with pytest.raises(SystemExit, match=r"t\.csv\.fewlabels .* final\.csv\.fewlabels"):
        run_command("suggest", "final.csv")
    Path("t.csv.fewlabels").rename("final.csv.fewlabels")
    assert read_person_labels(table="final.csv") == EXPECTED | batch_labels


@pytest.mark.usefixtures("job_with_table_labels")
def test_the_state_of_a_deleted_table_does_not_block_other_texts():
    Path("t.csv").unlink()
    write_csv(Path("other.csv"), [[key, f"new {text}", ""] for key, text, _ in ROWS])
    run_suggest(table="other.csv")
    assert len(read_frame("other-batch-1.csv")) == 10


def test_declared_classes_that_look_like_lists_stay_classes_everywhere():
    classes = ["[1]", "[0, 10]"]
    Path("classes.txt").write_text("\n".join(classes))
    write_table(ROWS, {"000": "[1]", "001": "[0, 10]"})
    run_suggest("--classes", "classes.txt")
    expected = fill_batch("t-batch-1.csv", classes * 5) | {ROWS[0][1]: "[1]", ROWS[1][1]: "[0, 10]"}
    Path("classes.txt").unlink()
    assert read_person_labels() == expected


def test_only_a_table_without_labels_gets_the_hint_to_pass_a_model():
    hint = "--model"
    with pytest.raises(SystemExit, match=hint):
        run_command("predict", "t.csv")
    with pytest.raises(SystemExit, match="no column") as error:
        run_command("predict", "t.csv", "--text-column", "missing")
    assert hint not in str(error.value)
