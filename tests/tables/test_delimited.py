"""CSV and TSV: separators, headers, quotes and encodings."""

import csv
import io
import os
import random
from pathlib import Path

import pandas as pd
import pytest

from fewlabels.base import limits
from fewlabels.base.errors import UserError
from fewlabels.config.settings import Config
from fewlabels.tables import read_documents, read_table

COLUMNS = ["text", "label"]
EXPECTED_ROWS = [["lost, again", "card"], ["NA", "no"], ["001", "card"]]


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


def get_rows(table):
    return table.frame.to_numpy().tolist()


@pytest.mark.parametrize("columns", [COLUMNS, []], ids=["named", "guessed"])
@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"lost, again",card\nNA,no\n001,card\n',
        '\ufeff"text",label\r\n"lost, again",card\r\nNA,no\r\n001,card',
        'text,label\r"lost, again",card\rNA,no\r001,card\r',
        "text;label\nlost, again;card\nNA;no\n001;card\n",
        "text|label\nlost, again|card\nNA|no\n001|card\n",
        "text\tlabel\nlost, again\tcard\nNA\tno\n001\tcard\n",
        "sep=;\ntext;label\nlost, again;card\nNA;no\n001;card\n",
        ' Text ,LABEL \n\n"lost, again",card\n , \n  \nNA,no\n001,card\n\n',
        'Tickets\n\ntext,label\n"lost, again",card\nNA,no\n001,card\n',
        'Text,\n,\ntext,label\n"lost, again",card\nNA,no\n001,card\n',
        "Tickets, March\ntext;label\nlost, again;card\nNA;no\n001;card\n",
        'text,label,\n"lost, again",card,\nNA,no,\n001,card,\n',
        'text,label\n"lost, again",card,\nNA,no,\n001,card,\n',
        'text, label\n"lost, again", "card"\nNA, no\n001, card\n',
    ],
)
def test_everyday_forms_give_the_clean_table(write_file, content, columns):
    table = read_table(write_file(content), columns)
    assert [name.lower() for name in table.frame.columns] == COLUMNS
    assert get_rows(table) == EXPECTED_ROWS


def test_lines_and_notes_account_for_the_whole_file(write_file):
    table = read_table(write_file('Tickets\n\ntext;label\n" a\nb ";x\n;\nc;y\n'), COLUMNS)
    assert get_rows(table) == [[" a\nb ", "x"], ["c", "y"]]
    assert table.line_numbers.tolist() == [4, 7]
    assert table.delimiter == ";"
    assert table.notes == ("Skipped 2 blank rows.", 'Skipped line 1 above the header ("Tickets").')


@pytest.mark.parametrize("columns", [["2", "1"], []])
def test_a_headerless_tsv_keeps_its_stray_quotes(write_file, columns):
    table = read_table(write_file('ham\t"Hi" you\nspam\t"win, now\nham\tok"\n', "t.tsv"), columns)
    assert list(table.frame.columns) == ["1", "2"]
    assert get_rows(table) == [["ham", '"Hi" you'], ["spam", '"win, now'], ["ham", 'ok"']]


def test_two_stray_quotes_do_not_join_the_rows_of_a_tsv(write_file):
    table = read_table(
        write_file('label\ttext\na\t"open\nb\tmiddle\nc\t5 inch"\n', "t.tsv"), COLUMNS
    )
    assert table.frame["text"].tolist() == ['"open', "middle", '5 inch"']


def test_two_stray_quotes_in_a_csv_are_reported(write_file):
    table = read_table(write_file('text,label\n"open,a\nmiddle,b\n5 inch",c\n'), COLUMNS)
    assert "line 2 runs over lines that look like rows" in table.notes[0]


def test_a_letter_in_a_cell_is_not_taken_for_rows(write_file):
    assert read_table(write_file('text,label\n"Dear Jo,\nthanks",a\n"a, b\nc",b\n')).notes == ()


def test_names_asked_of_a_headerless_file_lead_to_numbers(write_file):
    with pytest.raises(UserError, match='by number: 1 holds "ham", 2 holds "hi"'):
        read_table(write_file("ham\thi\nspam\twin\nham\tok\n"), COLUMNS)


def test_the_header_setting_overrules_the_guess(write_file):
    assert len(read_table(write_file("text,label\na,b\n"), header=False).frame) == 2
    assert list(read_table(write_file("2020,x\na,x\n"), header=True).frame) == ["2020", "x"]
    assert get_rows(read_table(write_file("0,1\na,b\n"), ["0", "1"])) == [["a", "b"]]


@pytest.mark.parametrize("columns", [["text"], []])
def test_one_column_keeps_its_commas(write_file, columns):
    table = read_table(write_file('text\nyes, please\nno\n"a, ""b"""\n'), columns)
    assert get_rows(table) == [["yes, please"], ["no"], ['a, "b"']]


def test_unnamed_and_repeated_columns_get_names(write_file):
    table = read_table(write_file(",text,note,note\n0,a,b,c\n"), ["text"])
    assert list(table.frame.columns) == ["column 1", "text", "note", "note (2)"]


def test_uneven_rows_that_lose_nothing_are_reported(write_file):
    table = read_table(write_file("text,label\na,x\nb\nc,y,\nd,y\n"), COLUMNS)
    assert get_rows(table) == [["a", "x"], ["b", ""], ["c", "y"], ["d", "y"]]
    assert "Too few or too many cells on lines 3, 4" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("text,label\n", "no rows"),
        ("txet,label\na,b\n", 'no column "text". Did you mean "txet"'),
        ("text,text,label\na,b,c\n", '2 columns named "text"'),
        ("Text,TEXT,label\na,b,c\n", 'could be "Text" or "TEXT"'),
        ('text,label\na,x\n"b,y\nc,z\n', "line 3: .* never closed"),
        ('text,label\n"a,x\nsay "hi",y\n', "line 2: .* does not end with one"),
        ("text,label\na,x\nb,y,\nyes, please,y\n", "line 4: 3 cells in a table of 2"),
        ("a,b;c\nd,e;f\n", "commas and at semicolons. Set `delimiter`"),
        (b"text,label\r\n" + b"a,x\r\n" * 9000 + b"caf\xe9,y", "line 9002: .*`encoding`"),
        ("text,label\na,x\n".encode("utf-16"), "line 1: .*`encoding`"),
        ("text,label\na,x\n".encode("utf-16-le"), "line 1: .*`encoding`"),
        (b"\x1f\x8b\x08", "compressed"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_refusal_names_its_cause(write_file, content, message):
    with pytest.raises(UserError, match=message):
        read_table(write_file(content), COLUMNS)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_and_delimiter_are_used(write_file, encoding):
    path = write_file("text\tlabel\ncafé €\tx\n".encode(encoding))
    assert get_rows(read_table(path, encoding=encoding, delimiter="tab")) == [["café €", "x"]]


@pytest.mark.parametrize("setting", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"delimiter": ""}])
def test_a_bad_setting_is_named(write_file, setting):
    with pytest.raises(UserError, match=f"`{next(iter(setting))}`"):
        read_table(write_file("text,label\na,x\n"), **setting)


def test_a_very_long_cell_survives(write_file):
    assert get_rows(read_table(write_file(f"text,label\n{'a' * 500_000},x\n"))) == [
        ["a" * 500_000, "x"]
    ]


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_DOCUMENT_COUNT", 1, "more than 1 rows"),
        ("MAX_FILE_BYTES", 9, "or 9 bytes"),
        ("MAX_TEXT_CHARACTERS", 6, "line 3: .* more than 6 characters"),
    ],
)
def test_limits_are_enforced(write_file, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UserError, match=message):
        read_table(write_file("text,label\na,x\nsevenxx,y\n"), COLUMNS)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_whatever_pandas_writes_comes_back(tmp_path, separator):
    rng = random.Random(0)
    pieces = ["a", "NA", "001", "é", "語", " ", ",", ";", "\t", "|", '"', "\n", "\r\n", "\\"]
    for _ in range(60):
        cells = [
            [str(row), *("".join(rng.choices(pieces, k=rng.randrange(6))) for _ in COLUMNS)]
            for row in range(rng.randint(1, 8))
        ]
        pd.DataFrame(cells, columns=["id", *COLUMNS]).to_csv(
            tmp_path / "t.csv",
            sep=separator,
            index=False,
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            lineterminator=rng.choice(["\n", "\r\n"]),
        )
        assert get_rows(read_table(tmp_path / "t.csv", COLUMNS)) == cells


@pytest.mark.parametrize(
    ("file", "text_columns", "label_column", "row_count", "class_count"),
    [
        ("sms-spam/sms.tsv", ["2"], "1", 5574, 2),
        ("banking77/train.csv", ["text"], "category", 10003, 77),
        ("nagtegaal-2019/records.csv", ["title", "abstract"], "label_included", 2019, 2),
    ],
)
def test_published_corpora_keep_every_row(file, text_columns, label_column, row_count, class_count):
    if not (directory := os.environ.get("FEWLABELS_CORPORA")):
        pytest.skip("FEWLABELS_CORPORA does not name a directory with the published corpora")
    path = Path(directory, file)
    documents = read_documents(
        Config(corpus=str(path), text_columns=text_columns, label_column=label_column)
    )
    assert (len(documents.texts), len(set(documents.labels))) == (row_count, class_count)
    assert read_table(path).frame.equals(documents.table.frame)


def test_a_title_over_a_headerless_tsv_is_kept_and_reported(write_file):
    table = read_table(write_file('Inbox\nham\t"Hi" you\nspam\twin\n', "t.tsv"), ["1", "2"])
    assert get_rows(table) == [["Inbox", ""], ["ham", '"Hi" you'], ["spam", "win"]]
    assert any("too many cells on line 1" in note for note in table.notes)


def test_cells_lines_and_problems_are_those_of_the_strict_csv_module(write_file):
    rng, outcomes = random.Random(0), set()
    for _ in range(150):
        body = "".join(rng.choices(["a", "a", ",", '"', '"', "\n", "\r\n", "\r"], k=9))
        content = f"text,label\nx,y\n{body}"
        reader, line, expected = csv.reader(io.StringIO(content, ""), strict=True), 1, {}
        try:
            for row in reader:
                if "".join(row).strip():
                    expected[line] = row
                line = reader.line_num + 1
            problem = "cells in a" if any("".join(r[2:]).strip() for r in expected.values()) else ""
        except csv.Error:
            problem = "quotation mark"
        outcomes.add(problem)
        if problem:
            with pytest.raises(UserError, match=problem):
                read_table(write_file(content), COLUMNS)
        else:
            table = read_table(write_file(content), COLUMNS)
            assert get_rows(table) == [[*row, ""][:2] for row in expected.values()][1:]
            assert table.line_numbers.tolist() == list(expected)[1:]
    assert len(outcomes) == 3


def test_any_character_can_separate(write_file):
    table = read_table(write_file('text§label\n"a§\nb"§x\nc\n'), delimiter="§")
    assert get_rows(table) == [["a§\nb", "x"], ["c", ""]]
