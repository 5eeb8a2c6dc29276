"""A changed label in the output of `predict` is a correction, whatever its `label_source`."""

import pandas as pd
import pytest

from tests.support.labelling import (
    ROWS,
    edit_row,
    read_frame,
    read_person_labels,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
    write_frame,
    write_table,
)

TABLE_LABELS = {text: label for _, text, label in ROWS[:20]}


@pytest.fixture
def job():
    write_table(ROWS, {key: label for key, _, label in ROWS[:20]})
    run_suggest()


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize("name", ["p.csv", "checked.xlsx"])
@pytest.mark.parametrize("options", [[], ["--model", "t.model"]])
def test_only_the_changed_rows_become_labels(name, options):
    run_command("train", "t.csv")
    run_command("predict", "t.csv", "--out", "p.csv", *options)
    frame = read_frame("p.csv")
    frame.loc[30:59, "label"] = frame.second_label
    write_frame(frame.iloc[::-1], name)
    expected = TABLE_LABELS | dict(zip(frame.text[30:60], frame.label[30:60], strict=True))
    assert read_person_labels("--labels", name) == expected


@pytest.mark.usefixtures("job")
def test_a_correction_can_be_changed_back_to_the_models_label():
    run_command("predict", "t.csv", "--out", "p.csv")
    row = read_frame("p.csv").iloc[50]
    edit_row("p.csv", row.text, label=row.second_label)
    run_suggest("--labels", "p.csv")
    edit_row("p.csv", row.text, label=row.label)
    assert read_person_labels() == TABLE_LABELS | {row.text: row.label}


@pytest.mark.parametrize("convert", [float, lambda number: [f"class {number}"]])
def test_a_label_in_the_form_of_its_column_is_no_correction(convert):
    labels = [convert(n % 2) if n < 20 else None for n in range(len(ROWS))]
    pd.DataFrame({"text": [row[1] for row in ROWS], "label": labels}).to_parquet("t.parquet")
    run_command("predict", "t.parquet", "--features", "tfidf", "--out", "p.parquet")
    assert "Labels so far: 20 " in run_command("suggest", "t.parquet", "--labels", "p.parquet")


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize(
    "transform",
    [
        lambda frame: frame.drop(columns="text"),
        lambda frame: frame.rename(columns=lambda name: name.replace("_", " ").title()),
    ],
    ids=["no text column", "respelled headers"],
)
def test_a_correction_survives_changes_to_the_columns(transform):
    run_command("predict", "t.csv", "--out", "p.csv")
    edit_row("p.csv", ROWS[50][1], label="other")
    write_frame(transform(read_frame("p.csv")), "p.csv")
    assert read_person_labels("--labels", "p.csv") == TABLE_LABELS | {ROWS[50][1]: "other"}
