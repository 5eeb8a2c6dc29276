"""Files in the shapes that other programs export, with generated texts."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from fewlabels.base.errors import UserError
from fewlabels.config.loading import validate_config
from fewlabels.tables import read_classes, read_documents

STORED_DIRECTORY = Path(__file__).parents[1] / "stored" / "tables"
THEMES = {"text_columns": "Q1", "label_column": "Theme"}


def read_file(path, labelled=False, **settings):
    return read_documents(
        validate_config({"corpus": STORED_DIRECTORY / path, **settings}), require_labels=labelled
    )


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


@pytest.mark.parametrize("labelled", [True, False], ids=["study", "labelling"])
@pytest.mark.parametrize(
    ("file", "settings", "sizes", "note"),
    [
        ("predicted.csv", {}, {"garden": 4, "kitchen": 4, "": 52}, "52 labels are ignored"),
        ("survey_three_headers.csv", THEMES, {"garden": 4, "kitchen": 4, "": 4}, "lines 2, 3,"),
        ("minus_one.csv", {}, {"0": 6, "1": 6, "-1": 48}, '`missing_labels: "-1"`'),
        ("minus_one.csv", {"missing_labels": "-1"}, {"0": 6, "1": 6, "": 48}, None),
        ("list_cells.csv", {}, {"garden": 6, "kitchen": 6, "": 48}, None),
        ("array.json", {}, {"garden": 3, "kitchen": 3}, None),
        ("packed.jsonl.gz", {}, {"garden": 3, "kitchen": 3}, None),
    ],
)
def test_a_study_and_a_labelling_job_see_the_same_labels(file, settings, sizes, note, labelled):
    documents = read_file(file, labelled, **settings)
    assert Counter(map("".join, documents.labels)) == sizes
    assert all(text.startswith("My note on") for text in documents.texts)
    assert [note in actual for actual in documents.notes] == ([True] if note else [])


@pytest.mark.parametrize("labelled", [True, False])
def test_two_label_columns_of_one_name_are_refused(labelled):
    with pytest.raises(UserError, match='2 columns named "Labels"'):
        read_file(
            "repeated_label_columns.csv", labelled, text_columns="Summary", label_column="Labels"
        )


def test_joined_labels_are_pointed_out(write_file):
    assert "6 cells seem to join two labels" in read_file("hash_labels.csv").notes[0]
    assert read_file("hash_labels.csv", label_separator="#").notes == ()
    assert read_file(write_file("t.csv", "text,label\na b c,C#\nd e f,C\ng h i,I/O\n")).notes == ()


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("['a', 'b']", ("a", "b")),
        ("['a' 'b']", ("a", "b")),
        ('["it\'s", null]', ("it's",)),
        ("[0, 2]", ("0", "2")),
        ("[urgent] fix", ("[urgent] fix",)),
        ("[1], [2]", ("[1], [2]",)),
    ],
)
def test_lists_are_read_as_python_numpy_and_json_print_them(tmp_path, cell, labels):
    pd.DataFrame({"text": ["a"], "label": [cell]}).to_csv(tmp_path / "t.csv", index=False)
    assert read_file(tmp_path / "t.csv").labels == [labels]


def test_the_newest_label_source_decides(write_file):
    content = "text,label,label_source,label_source_\na,x,model,person\nb,y,vendor,model\n"
    assert read_file(write_file("t.csv", content), text_columns="text").labels == [("x",), ()]


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
@pytest.mark.parametrize("settings", [{}, {"text_columns": "1"}], ids=["first", "later"])
@pytest.mark.parametrize("file", ["one_per_line.txt", "one_per_line_commas.txt"])
def test_a_text_a_line_loses_no_text(write_file, file, settings, suffix):
    content = (STORED_DIRECTORY / file).read_text()
    assert read_file(write_file(f"t{suffix}", content), **settings).texts == content.splitlines()


@pytest.mark.parametrize(
    "content", ["hi\nlost card\n", "yes, do\nno, never\n", '"open it\nmid way\n5 inch"\n']
)
def test_a_txt_file_is_not_mistaken_for_a_table(write_file, content):
    assert read_file(write_file("t.txt", content)).texts == content.splitlines()


@pytest.mark.parametrize("label", ["cards", "comment"])
def test_a_header_that_may_be_data_is_noted(write_file, label):
    documents = read_file(
        write_file("t.csv", f"my card is lost,{label}\nsend it back now,returns\n")
    )
    assert f'taken to be line 1 ("my card is lost {label}")' in documents.notes[0]


def test_a_survey_needs_no_option():
    assert len(read_file("survey_three_headers.csv").texts) == 12


def test_a_label_that_equals_a_columns_number_makes_no_header(write_file):
    assert read_file(write_file("t.csv", "a b,1\nc d,0\n"), text_columns="1").texts == [
        "a b",
        "c d",
    ]


def test_the_header_of_a_second_file_pasted_below_is_no_document(write_file):
    documents = read_file(write_file("t.csv", "text,label\na,x\ntext,label\nb,y\n"))
    assert (documents.texts, "line 3" in documents.notes[0]) == (["a", "b"], True)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ((STORED_DIRECTORY / "refs.ris").read_text(), "RIS"),
        ("Provider: a publisher\r\n\r\nTY  - JOUR\r\nTI  - Mulch\r\n", "RIS"),
        ("\nPMID- 123\nTI  - Mulch\n", "PubMed"),
        ("\ufeffFN Clarivate Analytics Web of Science\r\nVR 1.0\r\nPT J\r\n", "Web of Science"),
        ("@article{a2000,\n  title = {Mulch},\n}\n", "BibTeX"),
        ("%0 Journal Article\n%T Mulch\n", "EndNote"),
        ('<?xml version="1.0"?>\n<records/>\n', "XML"),
    ],
)
def test_what_is_no_table_never_passes_for_a_column_of_texts(write_file, content, name):
    with pytest.raises(UserError, match=f"{name}.*as CSV"):
        read_file(write_file("export.txt", content))


def test_a_citation_inside_a_cell_is_a_text(write_file):
    assert len(read_file(write_file("t.csv", 'text,label\n"see\nTY  - JOUR",x\n')).texts) == 1


def test_nested_keys_are_columns(tmp_path):
    pd.read_json(STORED_DIRECTORY / "nested_tasks.jsonl", lines=True).to_parquet(
        tmp_path / "t.parquet"
    )
    for path in ("nested_tasks.jsonl", tmp_path / "t.parquet"):
        for settings in ({}, {"text_columns": "data.text"}):
            texts = read_file(path, **settings).texts
            assert texts == (STORED_DIRECTORY / "one_per_line.txt").read_text().splitlines()


UNDESCRIBED = {"card": "", "top up": ""}
DESCRIBED = {"card": "lost, or stolen", "top up": "adding money"}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("c.txt", "\ufeffcard\r\n\r\n top up \r\nCard", UNDESCRIBED),
        ("c.txt", "name\nfood, drink\n001\n", {"name": "", "food, drink": "", "001": ""}),
        ("c.txt", "card\tlost, or stolen\ntop up\tadding money\n", DESCRIBED),
        ("c.csv", "card\ntop up\n", UNDESCRIBED),
        ("c.csv", "Label\ncard\ntop up\n", UNDESCRIBED),
        ("c.csv", 'card,"lost, or stolen"\ntop up,adding money\n', DESCRIBED),
        ("c.csv", "Klasse;Inhalt\ncard;lost, or stolen\ntop up;adding money\n", DESCRIBED),
        ("c.csv", "id;description;name\n1;lost, or stolen;card\n2;adding money;top up", DESCRIBED),
        ("c.csv", "Our classes\n\nname,description\ncard,\ntop up,\n", UNDESCRIBED),
        ("c.csv", "id,name\n1,card\n2,top up\n", UNDESCRIBED),
        ("c.json", '["card", "top up"]', UNDESCRIBED),
        ("c.jsonl", '{"name": "card"}\n{"name": "top up"}', UNDESCRIBED),
    ],
)
def test_a_list_of_classes_is_read_in_its_usual_forms(write_file, name, content, expected):
    assert read_classes(write_file(name, content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,description\n", "lists 0 classes"),
        ("name,description\na,one thing\nA,another\n", '"A" has two descriptions'),
        ("name,description\n,one thing\n", "no name"),
        ("a,b,c\n", "3 columns"),
        (b"caf\xe9\n", r"Save it as UTF-8\.$"),
    ],
)
def test_an_invalid_list_of_classes_is_explained(write_file, content, message):
    with pytest.raises(UserError, match=message):
        read_classes(write_file("c.csv", content))
