"""`fewlabels estimate`."""

from pathlib import Path

import pandas as pd
import pytest

from fewlabels.labelling.training.trainer import Trainer
from tests.support.data import generate_rows, write_csv
from tests.support.labelling import (
    COLUMN_OPTIONS,
    fill_batch,
    parse_batch_path,
    read_frame,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
)

ROWS = generate_rows(300)
TRUE_LABELS = {text: label for _, text, label in ROWS}


def write_table(row_count=200, months=("March", "January", "February")):
    """Write t.csv, in which the first 30 rows have labels."""
    rows = [
        [key, text, label if row < 30 else "", months[row % len(months)]]
        for row, (key, text, label) in enumerate(ROWS[:row_count])
    ]
    write_csv(Path("t.csv"), rows, ("id", "text", "label", "month"))


def run_estimate(*options):
    defaults = [*COLUMN_OPTIONS, "--id-column=id", "--features=tfidf"]
    return run_command("estimate", "t.csv", *defaults, *options)


def complete_audit(size):
    path = parse_batch_path(run_suggest("--audit", size))
    fill_batch(path, read_frame(path).text.map(TRUE_LABELS))


def read_widths():
    frame = pd.read_csv("t-shares.csv")
    return frame.share_high - frame.share_low


def test_it_asks_for_an_audit_and_then_writes_intervals_by_month():
    write_table()
    assert "--audit" in run_estimate()
    assert read_widths().isna().all()
    complete_audit(60)
    output = run_estimate("--group-column", "Month")
    frame = pd.read_csv("t-shares.csv")
    assert list(frame.group.unique()) == ["(all)", "January", "February", "March"]
    expected = pd.Series([label for *_, label in ROWS[1:200:3]]).value_counts(normalize=True)
    january = frame[frame.group == "January"].set_index("label")
    assert expected[january.index].between(january.share_low, january.share_high).all()
    assert f"{january.share_low.iloc[0]:.1%} to" in output
    assert "February" in Path("t-shares.svg").read_text("utf-8")


def test_rows_added_after_the_audit_widen_the_intervals_until_the_next_audit():
    write_table()
    complete_audit(100)
    run_estimate()
    assert read_widths().max() < 0.15
    write_table(300)
    assert "No audit covers 100 rows" in run_estimate()
    assert read_widths().min() > 100 / 300
    complete_audit(60)
    run_estimate()
    assert read_widths().max() < 0.15


def test_rows_that_were_handed_out_during_the_audits_draw_widen_the_intervals():
    write_table()
    run_suggest("-m", 50, "--by", "Ann")
    complete_audit(100)
    run_estimate()
    assert read_widths().min() >= 50 / 200


@pytest.mark.parametrize("name", ["t-shares.csv", "t-shares.svg"])
def test_an_edited_output_is_not_overwritten(name):
    write_table()
    run_estimate()
    Path(name).write_text("my own work")
    with pytest.raises(SystemExit, match=name):
        run_estimate()
    assert Path(name).read_text() == "my own work"


def test_the_table_a_batch_and_predictions_are_not_overwritten():
    write_table()
    batch_path = parse_batch_path(run_suggest())
    run_command("predict", "t.csv")
    for path in map(Path, ["t.csv", batch_path, "t-predictions.csv"]):
        content = path.read_bytes()
        with pytest.raises(SystemExit, match="another --out"):
            run_estimate("--out", path)
        assert path.read_bytes() == content


def test_a_group_that_looks_like_a_formula_is_escaped():
    write_table(months=["=1+1", "x"])
    run_estimate("--group-column", "month")
    assert set(read_frame("t-shares.csv").group) == {"(all)", "'=1+1", "x"}


@pytest.mark.parametrize(("column", "message"), [("id", "too many"), ("mont", 'mean "month"')])
def test_a_bad_group_column_is_refused_before_the_fit(column, message, monkeypatch):
    write_table()
    monkeypatch.delattr(Trainer, "fit")
    with pytest.raises(SystemExit, match=message):
        run_estimate("--group-column", column)
