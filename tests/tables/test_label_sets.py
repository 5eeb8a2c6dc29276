"""Several labels a document: lists, joined cells and indicator columns."""

from functools import partial

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.config.settings import Config
from fewlabels.corpus.table import read_corpus
from fewlabels.tables import (
    AmbiguousColumnError,
    SeveralLabelsError,
    format_label_set,
    parse_label_set,
    read_documents,
    read_table,
    write_extended_table,
    write_table,
)

CONFIG = Config(multi_label=True)
FRAGMENTS = [*"ab[]{}()'\",;| \n1", "none", "__label__"]
NAMES = st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join).map(str.strip).filter(bool)


def get_label_sets(documents):
    rows = zip(documents.labels, documents.is_labelled, strict=True)
    return [labels if is_labelled else None for labels, is_labelled in rows]


@pytest.fixture
def read_rows(tmp_path):
    def read_rows(header, *rows, known_classes=(), require_labels=True, **values):
        lines = [f"text,{header}", *(f"text number {n},{row}" for n, row in enumerate(rows))]
        (tmp_path / "t.csv").write_text("\n".join(lines))
        config = Config(**{"corpus": tmp_path / "t.csv", "multi_label": True} | values)
        return read_documents(config, known_classes=known_classes, require_labels=require_labels)

    return read_rows


@pytest.mark.parametrize(
    "cell",
    [
        "a;b", " a ; b;", '["a", "b"]', "['a', 'b']", "['a' 'b']", "('a', 'b')", "{'a', 'b'}",
        'c("a", "b")', "[a, b]", "{a,b}", "__label__a __label__b", "a;b;a",
    ],
)  # fmt: skip
def test_each_notation_gives_the_same_set(cell):
    assert parse_label_set(cell, CONFIG) == ("a", "b")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("", None), (" ; ", None), ("None", ()), ("[]", ()), ("set()", ()), ("skip", ("skip",))],
)
def test_no_class_differs_from_no_label(cell, expected):
    assert parse_label_set(cell, CONFIG) == expected


def test_known_classes_decide_where_a_cell_is_split():
    assert parse_label_set("R;D;a", CONFIG, ["r;d"]) == ("R;D", "a")
    assert parse_label_set("a, b", CONFIG, ["a", "b"]) == ("a", "b")
    assert parse_label_set("a, c", CONFIG, ["a", "b"]) == ("a, c",)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(NAMES, max_size=5, unique_by=make_label_key), st.integers(0, 5))
@example(["a", "b", "a;b"], 2)
@example(["none"], 0)
def test_a_formatted_set_is_parsed_unchanged(classes, count):
    labels = tuple(classes[:count])
    cell = format_label_set(labels, CONFIG, classes)
    assert parse_label_set(cell, CONFIG, classes) == labels


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_lists_keep_their_meaning_through_predictions(tmp_path, suffix):
    source, output = tmp_path / "t.parquet", tmp_path / f"out{suffix}"
    cells = [["a", "b"], [], None, None, None, None]
    write_table(pd.DataFrame({"text": "a text here", "labels": cells}), source)
    documents = read_documents(CONFIG.copy_with(corpus=str(source)))
    assert get_label_sets(documents) == [("a", "b"), (), None, None, None, None]
    added = pd.DataFrame(
        {
            "label_source": ["person"] * 2 + ["model"] * 4,
            "model_label": ["a", "a", "b;a", "none", "a;b", "none"],
        }
    )
    write_extended_table(
        read_table(source),
        output,
        added,
        labels=("labels", ["a;b", "none", "a;b", "none", "none", "b"]),
        parse_labels=partial(parse_label_set, config=CONFIG),
    )
    documents = read_documents(CONFIG.copy_with(corpus=str(output), text_columns=("text",)))
    assert get_label_sets(documents) == [("a", "b"), (), None, None, (), ("b",)]
    if suffix == ".parquet":
        assert list(pd.read_parquet(output).labels[0]) == ["a", "b"]


def test_empty_lists_alone_are_not_labels(read_rows):
    assert get_label_sets(read_rows("label", "[]", "[]")) == [None, None]
    assert get_label_sets(read_rows("label", "none", "none")) == [(), ()]
    assert get_label_sets(read_rows("label", "[]", "a", missing_labels=["[]"])) == [None, ("a",)]


def test_the_none_label_beside_a_class_is_refused(read_rows):
    with pytest.raises(UserError, match="line 3"):
        read_rows("label", "a", "a;none")


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("TRUE", "False"), ("y", "n")])
def test_indicator_columns_are_found(read_rows, yes, no):
    documents = read_rows("a,b", f"{yes},{yes}", f"{no},{yes}", f"{no},{no}", ",")
    assert get_label_sets(documents) == [("a", "b"), ("b",), (), None]
    assert documents.label_setting == "a,b"


def test_marks_need_a_column_to_say_that_no_class_applies(read_rows):
    assert get_label_sets(read_rows("a,b", "x,X", ",")) == [("a", "b"), None]
    assert get_label_sets(read_rows("a,b,None", "x,x,", ",,x", ",,")) == [("a", "b"), (), None]


def test_zeros_alone_are_not_labels(read_rows):
    assert get_label_sets(read_rows("a,b", "0,0", "0,0")) == [None, None]
    assert get_label_sets(read_rows("a,b", "0,1", "0,0", missing_labels=["0"])) == [("b",), None]


@pytest.mark.parametrize(
    ("header", "row"),
    [("is_vip,a,b", "1,0,1"), ("vip,a,b", "true,0,1"), ("vip,day,a,b", "1,7,0,1")],
)
def test_other_flags_never_become_classes(read_rows, header, row):
    with pytest.raises(AmbiguousColumnError):
        read_rows(header, row, row)
    assert not any(read_rows(header, row, require_labels=False).is_labelled)
    assert read_rows(header, row, known_classes=["a", "b"]).labels == [("b",)]
    for selector in ("a,b", "A; b", "a:b", ["a", "b"]):
        assert read_rows(header, row, label_column=selector).labels == [("b",)]


def test_a_pattern_gives_the_class_names(read_rows):
    assert read_rows("vip,label_a,label_b", "1,1,1").labels == [("a", "b")]
    assert read_rows("vip,Q1 [a],Q1 [b]", "1,1,1", label_column="Q1 [*]").labels == [("a", "b")]


def test_a_column_of_lists_takes_precedence_over_flags(read_rows):
    assert read_rows("tags,vip,new", *["a;b,1,0", "b,0,1"] * 2).label_column == "tags"


def test_a_stray_value_never_drops_a_class(read_rows):
    rows = ["1,1,0"] * 3
    assert get_label_sets(read_rows("a,b,c", "NA,NA,NA", *rows))[:2] == [None, ("a", "b")]
    with pytest.raises(AmbiguousColumnError, match="a,b,c"):
        read_rows("a,b,c", "1?,0,1", *rows)


def test_an_indicator_column_refuses_other_values(read_rows):
    with pytest.raises(UserError, match=r'line 3: the column "b" holds "2"'):
        read_rows("a,b", "0,1", "1,2", label_column="a,b")


@pytest.mark.parametrize("cells", [["a", "b", "a;b"], ["a|b", "b|a"], ["a", "b", '"a,b"', '"b,a"']])
def test_joined_labels_need_the_option(read_rows, cells):
    with pytest.raises(SeveralLabelsError, match="multi_label"):
        read_rows("label", *cells, multi_label=False)
    names = [cell.strip('"') for cell in cells]
    documents = read_rows("label", *cells, multi_label=False, known_classes=names)
    assert documents.labels == [(name,) for name in names]


def test_a_study_never_splits_a_listed_class(tmp_path):
    (tmp_path / "t.csv").write_text("text,label\none,a\ntwo,b\nthree,a;b\nfour,[1]\n")
    (tmp_path / "classes.txt").write_text("a\nb\na;b\n[1]\n")
    config = Config(corpus=tmp_path / "t.csv", classes=tmp_path / "classes.txt")
    labels = [document.labels for document in read_corpus(config).documents]
    assert labels == [("a",), ("b",), ("a;b",), ("[1]",)]


def test_a_hierarchy_is_not_taken_for_joined_labels(read_rows):
    documents = read_rows("label", "sport", "sport|golf", "art|film", multi_label=False)
    assert documents.labels[1] == ("sport|golf",)
