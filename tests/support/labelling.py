"""Helpers that run the labelling commands and edit their spreadsheets as an annotator would."""

import contextlib
import io
import re
from pathlib import Path

import pandas as pd
import pytest

from fewlabels.cli.main import main
from tests.support.data import generate_rows, write_csv

ROWS = generate_rows(80)
TRUE_LABELS = {text: label for _, text, label in ROWS}
COLUMN_OPTIONS = ["--text-column", "text", "--label-column", "label"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run the test in a temporary directory whose t.csv holds ROWS with no labels."""
    monkeypatch.chdir(tmp_path)
    write_table(ROWS)


def write_table(rows, labels=()):
    """Write `rows` to t.csv. `labels` maps ids to labels; the other rows get none."""
    write_csv(Path("t.csv"), [[key, text, dict(labels).get(key, "")] for key, text, _ in rows])


def run_command(*arguments):
    """Run `fewlabels` in this process and return its standard output."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main(list(map(str, arguments)))
    return output.getvalue()


def run_suggest(*options, has_ids=True, table="t.csv"):
    id_options = ["--id-column", "id"] if has_ids else []
    return run_command("suggest", table, *COLUMN_OPTIONS, *id_options, "--features=tfidf", *options)


def parse_batch_path(output):
    """Return the path of the new batch that the `output` of `suggest` names."""
    return re.search(r"Wrote \d+ documents? to (\S+), ", output)[1]


def read_frame(path, **csv_options):
    if str(path).lower().endswith(".xlsx"):
        return pd.read_excel(path, dtype=str, keep_default_na=False, engine="openpyxl")
    return pd.read_csv(path, dtype=str, keep_default_na=False, **csv_options)


def write_frame(frame, path, **csv_options):
    if str(path).lower().endswith(".xlsx"):
        with Path(path).open("wb") as file:
            frame.to_excel(file, index=False, engine="openpyxl")
    else:
        frame.to_csv(path, index=False, **csv_options)


def fill_batch(path, labels=None, output_path=None):
    """Write `labels`, by default the true ones, into a batch. Return them keyed by text."""
    batch = read_frame(path)
    batch["label"] = batch.text.map(TRUE_LABELS) if labels is None else labels
    write_frame(batch, output_path or path)
    return {text: label for text, label in zip(batch.text, batch.label, strict=True) if label}


def edit_row(path, text, /, **cells):
    """Set `cells`, keyed by column, in the rows of `path` that have this `text`."""
    frame = read_frame(path)
    assert (frame.text == text).any()
    frame.loc[frame.text == text, list(cells)] = list(cells.values())
    write_frame(frame, path)


def read_person_labels(*options, table="t.csv"):
    """Run `predict` and return the labels whose `label_source` is "person", keyed by text."""
    run_command("predict", table, "--out", "seen.parquet", *options)
    rows = pd.read_parquet("seen.parquet").query("label_source == 'person'")
    Path("seen.parquet").unlink()
    return dict(zip(rows.text, rows.label, strict=True))
