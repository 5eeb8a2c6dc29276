"""Formats whose cells have types: JSON Lines, Parquet and xlsx."""

import datetime
import random

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewlabels.base import limits
from fewlabels.base.errors import UserError
from fewlabels.tables import read_table

WRITERS = {
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.XLSX": lambda frame, path: frame.to_excel(path, index=False, engine="xlsxwriter"),
}


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_values_become_the_text_a_person_would_type(tmp_path, name):
    frame = pd.DataFrame(
        {
            "text": ["NA", "001", None, "null"],
            "label": [1.0, None, None, 0.25],
            "id": pd.array([123456789012345, 2, None, 4], dtype="Int64"),
            "seen": [True, False, None, None],
        }
    )
    WRITERS[name](frame, tmp_path / name)
    table = read_table(tmp_path / name)
    assert table.frame.to_numpy().tolist() == [
        ["NA", "1", "123456789012345", "true"],
        ["001", "", "2", "false"],
        ["null", "0.25", "4", ""],
    ]
    assert table.notes == ("Skipped 1 blank row.",)
    assert table.line_numbers.tolist() == ([2, 3, 5] if name == "t.XLSX" else [1, 2, 4])


@pytest.mark.parametrize("name", WRITERS)
def test_any_text_comes_back(tmp_path, name):
    rng = random.Random(0)
    pieces = ["a", "NA", "001", "語", "🙂", " ", ",", "\t", '"', "\n", "\r\n", "\u2028", "<", "&"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(300)]
    WRITERS[name](pd.DataFrame({"id": range(300), "text": texts}), tmp_path / name)
    assert read_table(tmp_path / name, ["text"]).frame["text"].tolist() == texts


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_truncated_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](pd.DataFrame({"text": ["a", "b"]}), path)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(UserError, match=r"damaged|line 2: not JSON"):
        read_table(path)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("limit", ["MAX_DOCUMENT_COUNT", "MAX_TEXT_CHARACTERS"])
def test_limits_hold_in_every_format(tmp_path, monkeypatch, name, limit):
    WRITERS[name](pd.DataFrame({"text": ["a", "b", "ccc"]}), tmp_path / name)
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(UserError, match="more than 2 "):
        read_table(tmp_path / name)


def test_json_keys_may_vary_from_line_to_line(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"text": "a\\ud83d"}\n{"id": 9007199254740993, "Text": "b"}\n')
    assert read_table(path).frame.to_dict("list") == {
        "text": ["a\ufffd", "b"],
        "id": ["", "9007199254740993"],
    }


def test_a_json_array_of_rows_is_refused(tmp_path):
    (tmp_path / "t.json").write_text('[["a"]]')
    with pytest.raises(UserError, match="record 1: not an object"):
        read_table(tmp_path / "t.json")


def test_parquet_types_keep_their_values(tmp_path):
    columns = {
        "id": pa.array([2**63 - 1, None]),
        "score": pa.array([0.1, 2], pa.float32()),
        "label": pa.array(["a", None]).dictionary_encode(),
        "day": pa.array([datetime.date(2024, 1, 2), None]),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame.to_numpy().tolist() == [
        ["9223372036854775807", "0.1", "a", "2024-01-02"],
        ["", "2", "", ""],
    ]


def test_a_named_pandas_index_is_a_column(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"]}, index=pd.RangeIndex(5, 7, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame["id"].tolist() == ["5", "6"]


def test_a_table_is_found_anywhere_on_its_sheet(tmp_path):
    rows = [[], ["Tickets"], [None, "text", "label"], [None, "a", "#N/A"]]
    table = read_table(write_workbook(tmp_path / "t.xlsx", data=rows))
    assert table.frame.to_dict("list") == {"text": ["a"], "label": ["#N/A"]}
    assert table.format_location(0) == "row 4"


def test_the_named_columns_choose_the_sheet(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", about=[["Read me"]], data=[["text"], ["a"]])
    table = read_table(path, ["text"])
    assert table.frame["text"].tolist() == ["a"]
    assert '"about"' in table.notes[0]


def test_two_fitting_sheets_need_the_setting(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", May=[["text"], ["a"]], June=[["text"], ["b"]])
    with pytest.raises(UserError, match='Set `sheet` to "May" or "June"'):
        read_table(path, ["text"])
    with pytest.raises(UserError, match='Did you mean "June"'):
        read_table(path, sheet="Jun")
    assert read_table(path, sheet="june").frame["text"].tolist() == ["b"]


def test_a_label_merged_over_rows_is_reported(tmp_path):
    book = openpyxl.Workbook()
    for row in [["text", "label"], ["a", "x"], ["b"]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "t.xlsx")
    assert "merged downwards from row 2" in read_table(tmp_path / "t.xlsx").notes[0]


def test_paths_that_hold_no_table_are_explained(tmp_path):
    (tmp_path / "t.xls").write_text("x")
    write_workbook(tmp_path / "blank.xlsx")
    write_workbook(tmp_path / "book.csv")
    cases = {
        "absent.csv": "does not exist",
        ".": "is a directory",
        "t.xls": "save it as .xlsx",
        "blank.xlsx": "is empty",
        "book.csv": "name it .xlsx",
    }
    for name, message in cases.items():
        with pytest.raises(UserError, match=message):
            read_table(tmp_path / name)


def test_a_stray_cell_in_the_far_corner_is_refused_at_once(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="stray cells"):
        read_table(tmp_path / "t.xlsx")
