"""Class names that resemble lists, numbers or formulas."""

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fewlabels.base.names import make_label_key
from fewlabels.config.settings import Config
from fewlabels.tables import (
    extract_documents,
    read_classes,
    read_table,
    write_extended_table,
    write_table,
)

CONFIG = Config(text_columns=["text"], label_column="label")
SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"]
FRAGMENTS = [*"[]{}'\",;|=+-@ \t\r\n01.é", "_x000D_", "<r>", "</r>", "NA", "true", "__label__"]
CLASS_NAMES = (
    st.one_of(st.text(max_size=8), st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join))
    .map(str.strip)
    .filter(make_label_key)
)


@pytest.fixture
def read_labels(tmp_path):
    def read_labels(cells, config=CONFIG, **options):
        pd.DataFrame({"text": "a text", "label": cells}).to_csv(tmp_path / "t.csv", index=False)
        return extract_documents(read_table(tmp_path / "t.csv"), config, **options).labels

    return read_labels


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    names=st.lists(
        CLASS_NAMES, min_size=1, max_size=8, unique_by=lambda name: make_label_key(name).lstrip("'")
    )
)
@example(
    names=["[1]", "[0, 10]", "[]", "['a']", "1", "1.0", "001", "'=x", "-y", '{"a": 1}', "a\rb"]
)
@example(names=["0\r0\t0"])
@example(names=["<r>_x000D_", "<r>a\rb</r>", "<r>a</r>"])
def test_any_class_name_survives_a_round_trip(tmp_path_factory, suffix, names):
    directory = tmp_path_factory.mktemp("tables")
    frame = pd.DataFrame({"text": [f"text number {n}" for n in range(len(names))], "label": ""})
    batch, predictions, empty = (directory / f"{stem}{suffix}" for stem in "abc")
    write_table(frame.assign(label=names), batch, for_excel=True)
    write_table(frame, empty)
    scores = pd.DataFrame({"score": [0.5] * len(names)})
    write_extended_table(read_table(empty), predictions, scores, labels=("label", names))
    for path in (batch, predictions):
        documents = extract_documents(read_table(path, ["label"]), CONFIG, known_classes=names)
        assert documents.labels == [(name,) for name in names]


def test_a_known_class_is_matched_before_a_cell_is_parsed_or_split(read_labels):
    config = Config(text_columns=["text"], label_column="label", label_separator=";")
    labels = read_labels(
        ["[1]", " [0, 10]", "A;b", "a;c"], config, known_classes=["[1]", "[0, 10]", "a;b"]
    )
    assert labels == [("[1]",), ("[0, 10]",), ("A;b",), ("a", "c")]


@pytest.mark.parametrize(
    ("cells", "known_classes", "expected"),
    [
        (["[1]", "[0, 10]", "3", ""], [], [("1",), ("0", "10"), ("3",), ()]),
        (["[0, 10]", "(10, 20]"], [], [("[0, 10]",), ("(10, 20]",)]),
        (["[1]", "[2]"], ["[1]"], [("[1]",), ("[2]",)]),
        (["[1]", "skip"], ["1"], [("1",), ("skip",)]),
        (["['a']", "b"], [], [("a",), ("b",)]),
    ],
)
def test_a_list_of_numbers_among_names_is_a_name(read_labels, cells, known_classes, expected):
    assert read_labels(cells, known_classes=known_classes) == expected


@pytest.mark.parametrize("file_name", ["classes.txt", "classes.csv"])
@pytest.mark.parametrize(
    "names", [["[1]", "[0, 10]"], ["[0, 10]", "[10, 20]", "[20,30]"], ["[0,5]", "[5,9]"]]
)
def test_a_list_of_classes_keeps_names_in_brackets(tmp_path, file_name, names):
    lines = names if file_name.endswith(".txt") else [f'"{name}"' for name in names]
    (tmp_path / file_name).write_text("\n".join(lines))
    assert list(read_classes(tmp_path / file_name)) == names
