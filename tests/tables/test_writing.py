"""Batches, and a user's table written back with predictions."""

import csv
import datetime as dt
import json
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewlabels.base.errors import UserError
from fewlabels.tables import check_writable, read_table, write_extended_table, write_table, writing

ADDED = pd.DataFrame({"score": [1.5, 0.25], "label_source": ["person", "model"]})
NEW_LABELS = ("label", [None, "1"])
CELLS = {
    "text": ["=1+1", "001"],
    "label": [1, None],
    "score": [0.123456789012, 7.0],
    "day": [dt.date(2024, 1, 2), None],
    "time": [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4, 5)],
    "seen": [True, False],
    "label_source": ["vendor", "vendor"],
}


@pytest.fixture(autouse=True)
def use_one_row_chunks(monkeypatch):
    monkeypatch.setattr(writing, "CHUNK_ROWS", 1)


def read_columns(path):
    """Return the file's columns. Workbooks are read with a library that fewlabels does not use."""
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    columns = {
        name: list(cells)
        for name, *cells in zip(*openpyxl.load_workbook(path).active.values, strict=True)
    }
    return columns | {"day": [day and day.date() for day in columns.get("day", [])]}


@pytest.mark.parametrize("output_name", ["p.xlsx", "p.parquet"])
@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_the_users_columns_keep_their_values_and_types(tmp_path, name, output_name):
    pq.write_table(pa.table(CELLS), tmp_path / "t.parquet")
    book = openpyxl.Workbook()
    for row in [list(CELLS), *zip(*CELLS.values(), strict=True)]:
        book.active.append(row)
    book.active["A2"].data_type = "s"
    book.save(tmp_path / "t.xlsx")
    names = write_extended_table(
        read_table(tmp_path / name), tmp_path / output_name, ADDED, labels=NEW_LABELS
    )
    assert names == {"score": "score_", "label_source": "label_source_"}
    added_columns = {"score_": [1.5, 0.25], "label_source_": ["person", "model"]}
    assert read_columns(tmp_path / output_name) == CELLS | {"label": [1, 1]} | added_columns
    written = read_table(tmp_path / output_name)
    assert (written.get_cells(written.find_added_column("label_source")) == "model").tolist() == [
        False,
        True,
    ]


def test_parquet_keeps_its_schema_and_a_workbook_gets_text_where_it_has_no_type(tmp_path):
    data = pa.table(
        {
            "id": pa.array([2**63 - 1, None]),
            "price": [Decimal("1.50"), None],
            "small": pa.array([0.1, float("inf")], pa.float32()),
            "zoned": pa.array([0, None], pa.timestamp("ms", "UTC")),
            "tags": [["a"], []],
            "meta": [{"by": "x"}, None],
            "label": pa.array(["1", None]).dictionary_encode(),
        }
    )
    pq.write_table(data, tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    write_extended_table(table, tmp_path / "p.parquet", ADDED)
    written = pq.read_table(tmp_path / "p.parquet")
    assert written.drop_columns(list(ADDED)).equals(pq.read_table(tmp_path / "t.parquet"))
    write_extended_table(table, tmp_path / "p.xlsx", ADDED, labels=NEW_LABELS)
    columns = read_columns(tmp_path / "p.xlsx")
    assert [columns[name][0] for name in data.column_names] == [
        "9223372036854775807", 1.5, 0.1, "1970-01-01 00:00:00+00:00", '["a"]', '{"by": "x"}', "1",
    ]  # fmt: skip


def test_json_keeps_its_nesting_digits_and_lists(tmp_path):
    records = [
        {"id": 2**60 + 1, "data": {"text": "a"}, "p": 0.1234567890123456, "label": ["1"]},
        {"id": None, "data": {"text": "b"}, "p": "n/a", "label": []},
    ]
    (tmp_path / "t.json").write_text(json.dumps(records))
    table = read_table(tmp_path / "t.json")
    write_extended_table(table, tmp_path / "p.jsonl", ADDED[["score"]], labels=NEW_LABELS)
    written = list(map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines()))
    assert written == [records[0] | {"score": 1.5}, records[1] | {"label": ["1"], "score": 0.25}]
    write_extended_table(table, tmp_path / "p.parquet", ADDED)
    assert read_columns(tmp_path / "p.parquet")["p"] == ["0.1234567890123456", "n/a"]


def test_a_csv_keeps_its_separator_and_every_cell_however_often_it_is_written(tmp_path):
    rows = [["text", "label", "score"], ["a" * 40_000, " Spam", "1.000000001"], ["'=x", "", "007"]]
    (tmp_path / "t.csv").write_text("\n".join(map(";".join, rows)))
    write_extended_table(
        read_table(tmp_path / "t.csv"), tmp_path / "p.csv", ADDED, labels=NEW_LABELS
    )
    write_extended_table(read_table(tmp_path / "p.csv"), tmp_path / "q.csv", ADDED)
    with (tmp_path / "q.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.reader(file, delimiter=";"))
    assert [row[:3] for row in written] == [*rows[:2], ["'=x", "1", "007"]]
    assert written[0][3:] == ["score_", "label_source", "score__", "label_source_"]


@pytest.mark.parametrize("name", ["b.csv", "b.tsv", "b.xlsx"])
def test_a_batch_comes_back_as_it_was_but_for_a_cut(tmp_path, name):
    batch = pd.DataFrame(
        {"-id": ["-x9", "-1"], "text": ["=" * 40_000, "<r>a & b</r>"], "label": "+ve"}
    )
    write_table(batch, tmp_path / name, for_excel=True, delimiter=";")
    table = read_table(tmp_path / name, ["-id"])
    long_text = table.original.text[0]
    assert (len(long_text), long_text[-7:]) == (32_767, "= [cut]")
    assert table.frame.drop(columns="text").equals(batch.drop(columns="text"))
    assert table.frame.text[1] == "<r>a & b</r>"
    assert table.delimiter == {"b.csv": ";", "b.tsv": "\t"}.get(name)


def test_the_drop_down_holds_any_names_and_allows_another(tmp_path):
    names = ["=1+1", "001", *(f'{"long, " * 60}"{number}"' for number in range(500))]
    batch = pd.DataFrame({"text": ["a", "b"], "label": ""})
    write_table(batch, tmp_path / "b.xlsx", for_excel=True, choices={"label": names})
    book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    (rule,) = book.active.data_validations.dataValidation
    sheet, cells = rule.formula1.split("!")
    assert [(cell.value, cell.data_type) for (cell,) in book[sheet.strip("'")][cells]] == [
        (name, "s") for name in names
    ]
    assert (str(rule.sqref), rule.showErrorMessage) == ("B2:B3", False)
    table = read_table(tmp_path / "b.xlsx")
    assert (table.frame.equals(batch), table.notes) == (True, ())


def test_a_workbook_that_would_lose_columns_is_refused(tmp_path):
    with pytest.raises(UserError, match="16,384 columns, not 16,385"):
        write_table(pd.DataFrame([range(16_385)]), tmp_path / "p.xlsx")
    assert not list(tmp_path.iterdir())


def test_the_limits_of_a_workbook_are_checked_before_any_work(tmp_path):
    (tmp_path / "t.csv").write_text(f"text,label\n{'a' * 32_767},x\n{'🙂' * 16_384},y\n", "utf-8")
    table = read_table(tmp_path / "t.csv")
    assert check_writable(table, tmp_path / "p.csv", 16_383) == []
    (note,) = check_writable(table, tmp_path / "p.xlsx", 16_382)
    assert "of 1 cell." in note
    with pytest.raises(UserError, match="not 16,385"):
        check_writable(table, tmp_path / "p.xlsx", 16_383)


def test_a_workbook_keeps_long_decimals_and_markup_in_names(tmp_path):
    name, value = "<r>a & b</r>", Decimal("0.12345678901234567890")
    write_table(pd.DataFrame({name: [value]}), tmp_path / "p.xlsx", choices={name: [name]})
    book = openpyxl.load_workbook(tmp_path / "p.xlsx")
    assert [list(sheet.values) for sheet in book] == [[(name,), (str(value),)], [(name,)]]
