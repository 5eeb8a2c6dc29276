"""Ids, texts and labels."""

import itertools
import subprocess
import sys

import pandas as pd
import pytest

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.config.loading import validate_config
from fewlabels.tables import MissingColumnError, extract_documents, read_documents

DEFAULTS = {"text_columns": ["text"], "label_column": "label", "id_column": None}


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, name="t.csv", require_labels=True, **settings):
        (tmp_path / name).write_bytes(content.encode())
        return read_documents(
            validate_config(DEFAULTS | settings | {"corpus": tmp_path / name}),
            require_labels=require_labels,
        )

    return read_content


def test_every_row_becomes_a_document(read_content):
    content = 'title,text,label\n A,"b\r\nc ",no\n\n,d, \n,,x\n'
    documents = read_content(content, text_columns=["Title", "text"])
    assert documents.ids == ["1", "2", "3"]
    assert documents.texts == ["A\nb\nc", "d", ""]
    assert documents.labels == [("no",), (), ("x",)]


def test_labels_are_optional_and_ids_are_text(read_content):
    documents = read_content("id,text\n 001 ,a\n1,b\nNA,c\n", require_labels=False, id_column="ID")
    assert (documents.ids, documents.labels) == (["001", "1", "NA"], [(), (), ()])


def test_spellings_merge_into_the_commonest(read_content):
    documents = read_content("text,label\na,Spam\nb,spam \nc,spam\nd,ham\n")
    assert documents.labels == [("spam",), ("spam",), ("spam",), ("ham",)]
    assert documents.notes == (
        'Read as the one label "spam": "Spam" (1), "spam" (1), "spam " (1).',
    )


def test_a_tie_between_spellings_ignores_row_order(read_content):
    for order in itertools.permutations(["a,spam", "b,Spam", "c,SPAM"]):
        assert set(read_content("\n".join(["text,label", *order])).labels) == {("SPAM",)}


def test_a_separator_gives_several_labels(read_content):
    documents = read_content("text,label\na,x; y;x\nb,;\nc,y\n", label_separator=";")
    assert (documents.labels, documents.notes) == ([("x", "y"), (), ("y",)], ())


def test_lists_are_several_labels(read_content, tmp_path):
    frame = pd.DataFrame({"text": ["a", "b", "c", "d"], "label": [["x", "y"], [], None, ["y"]]})
    frame.to_parquet(tmp_path / "t.parquet")
    expected = [("x", "y"), (), (), ("y",)]
    assert read_documents(validate_config({"corpus": tmp_path / "t.parquet"})).labels == expected
    assert read_content(frame.to_json(orient="records", lines=True), "t.jsonl").labels == expected


def test_json_may_mix_lists_and_plain_labels(read_content):
    content = '{"text": "a", "label": [1.0, 2]}\n{"text": "b", "label": "1.50"}\n'
    assert read_content(content, "t.jsonl").labels == [("1", "2"), ("1.50",)]


def test_brackets_in_a_csv_are_only_a_name(read_content):
    assert read_content("text,label\na,[bug]\n").labels == [("[bug]",)]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("id,text,label\n7,a,x\n8,b,x\n7 ,c,x\n", {"id_column": "id"}, 'id "7" .* lines 2, 4'),
        ("id,text,label\n7,a,x\n ,b,x\n", {"id_column": "id"}, "line 3: no id"),
        ("text,label\na,x\n", {"text_columns": ["text", "Label"]}, "both `label_column`"),
        ("a,b,label\nc,d,x\n", {"text_columns": []}, "Name a column with `text_columns`"),
    ],
)
def test_a_refusal_names_its_cause(read_content, content, settings, message):
    with pytest.raises(UserError, match=message):
        read_content(content, **settings)


def test_label_key_folds_case_spaces_and_normal_form_but_not_accents():
    assert make_label_key(" CAFE\u0301\u00a0") == make_label_key("café") != make_label_key("cafe")


def test_label_key_needs_no_pandas():
    code = "import sys, fewlabels.base.names; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_labels_that_look_alike_are_kept_apart_and_reported(read_content):
    documents = read_content("text,label\na,card\nb,card.\nc,C\nd,C++\n")
    assert len(set(documents.labels)) == 4
    assert documents.notes == ('The labels "card" and "card." look alike but are kept apart.',)


def test_a_column_that_never_changes_is_not_taken_for_the_texts(read_content):
    rows = [f"my {thing} is lost,2 Jan 2024,x\n" for thing in ("card", "phone")]
    header = "note,day,label\n"
    assert read_content(header + "".join(rows), text_columns=[]).text_columns == ("note",)
    with pytest.raises(UserError, match="Name a column with `text_columns`"):
        read_content(header + "".join(rows * 2), text_columns=[])


def test_dates_that_vary_are_not_taken_for_texts_that_recur(read_content):
    rows = [
        f"my card is {('lost', 'late')[day % 2]} again,{day} Jan 2024,x\n" for day in range(1, 9)
    ]
    with pytest.raises(UserError, match="Name a column with `text_columns`"):
        read_content("note,day,label\n" + "".join(rows), text_columns=[])


def test_model_labels_are_returned_only_on_request(read_content):
    documents = read_content("text,label,label_source\na,x,model\nb,y,person\n")
    assert (documents.labels, len(documents.notes)) == ([(), ("y",)], 1)
    documents = extract_documents(
        documents.table, validate_config(DEFAULTS), include_model_labels=True
    )
    assert (documents.labels, documents.notes) == ([("x",), ("y",)], ())


@pytest.mark.parametrize(
    "content", ["body,label\na,x\n", "a b c.,x\nd e f.,x\n", "text,lable\na,x\n"]
)
def test_a_missing_column_has_its_own_error_type(read_content, content):
    with pytest.raises(MissingColumnError):
        read_content(content, require_labels=False)


def test_the_hint_at_a_label_column_is_apart_from_the_other_notes(read_content):
    documents = read_content("text,team\na,x\n", require_labels=False)
    assert documents.content_notes == ()
    assert documents.notes == (documents.label_column_hint,)
