"""Objects, scripts, binary data and label prefixes never pass as texts or class names."""

import json
import random
import shutil
from collections import Counter
from compression import bz2, gzip, lzma, zstd
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewlabels.base import limits
from fewlabels.base.errors import UserError
from fewlabels.cli.main import main
from fewlabels.config.settings import Config
from fewlabels.tables import MissingColumnError, get_table_stem, read_documents

EXPORTS = Path(__file__).parents[1] / "stored" / "exports"
FRAME = pd.read_csv(EXPORTS / "citation_like_ids.csv")[["text", "label"]]
TEXTS, LABELS = FRAME.text.tolist(), [(label,) for label in FRAME.label]
RESPONSES = {"text_columns": "fields.text", "label_column": "responses.team"}
READABLE = {
    "fasttext.txt": {},
    "responses.jsonl": RESPONSES | {"label_column": "responses.team.value"},
    "class_label.parquet": {},
    "wrapped.json": {"text_columns": "text"},
    "pandas.json": {"text_columns": "text"},
    "posts.jsonl.zst": {},
    "citation_like_ids.csv": {"text_columns": "text"},
    "header_line_break.csv": {"text_columns": "What went wrong? (one sentence)"},
}
REFUSED = [
    ("one_hot.jsonl", {}, "indicator vectors"),
    ("script_archive.js", {}, "a script that holds JSON"),
    ("survey.dta", {}, "a Stata file"),
    ("responses.jsonl", RESPONSES, 'holds objects.* --label-column: "responses.team.value"'),
    (
        "rich_text.jsonl",
        {"text_columns": "fields.description", "label_column": "fields.description.type"},
        "holds objects, not texts",
    ),
    ("class_directories", {}, "is a directory|There is no file"),
]


def read_file(path, **settings):
    return read_documents(Config(corpus=str(EXPORTS / path), **settings), require_labels=False)


def run_command(command, name, settings, *arguments):
    options = {"text_columns": "--text-column", "label_column": "--label-column"}
    main(
        [command, name, *arguments, *(f"{options[key]}={value}" for key, value in settings.items())]
    )


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(EXPORTS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", READABLE)
def test_an_export_gives_its_texts_and_labels(name):
    documents = read_file(name, **READABLE[name])
    assert (documents.texts, documents.labels) == (TEXTS, LABELS)


@pytest.mark.parametrize("name", READABLE)
def test_every_command_sees_the_labels_of_an_export(working_directory, capsys, name):
    settings = READABLE[name]
    run_command("init", name, settings)
    assert "garden (8), kitchen (8), office (8)" in capsys.readouterr().out
    run_command("train", name, settings, "--features=tfidf", "--out=t.model")
    run_command("suggest", name, {})
    run_command("predict", name, {}, "--out=job.csv")
    run_command("predict", name, {}, "--model=t.model", "--out=model.csv")
    for output in ("job.csv", "model.csv"):
        frame = pd.read_csv(output)
        assert Counter(frame.label_source) == {"person": 24}
        assert frame[settings.get("label_column", "label")].tolist() == FRAME.label.tolist()


@pytest.mark.parametrize("command", ["init", "suggest", "train", "predict"])
@pytest.mark.parametrize(
    ("name", "settings", "message"), REFUSED, ids=[case[0] for case in REFUSED]
)
def test_every_command_refuses_structure_by_name(
    working_directory, command, name, settings, message
):
    with pytest.raises(SystemExit, match=message):
        run_command(command, name, settings)
    assert len(list(working_directory.iterdir())) == len(list(EXPORTS.iterdir()))


def test_a_row_of_sub_questions_is_part_of_the_header():
    documents = read_file("survey_sub_questions.csv", text_columns="Tell us more")
    assert (documents.texts, documents.labels) == (TEXTS, [()] * 24)


def test_a_first_row_without_an_id_is_data(tmp_path):
    (tmp_path / "t.csv").write_text("id,text,\n,a b c,note\n2,d e f,\n3,g h i,\n")
    assert len(read_file(tmp_path / "t.csv").texts) == 3


@pytest.mark.parametrize("settings", [{}, {"text_columns": "text"}], ids=["guessed", "named"])
@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "list"])
@pytest.mark.parametrize("index", [[0, 1], [7, 3], ["a", "b"]], ids=str)
def test_a_data_frame_is_read_in_any_orient(tmp_path, index, orient, indent, settings):
    frame = FRAME.head(2).set_axis(index)
    content = (
        json.dumps(frame.to_dict("list"))
        if orient == "list"
        else frame.to_json(orient=orient, indent=indent)
    )
    (tmp_path / "t.json").write_text(content)
    documents = read_file(tmp_path / "t.json", **settings)
    assert (documents.texts, documents.labels) == (TEXTS[:2], LABELS[:2])


def test_the_named_column_selects_one_of_several_arrays(tmp_path):
    path = tmp_path / "t.json"
    path.write_text(
        json.dumps({"users": [{"name": "Al"}], "page": {"posts": FRAME.to_dict("records")}})
    )
    assert read_file(path, text_columns="text").texts == TEXTS
    with pytest.raises(UserError, match=r'"users" or "page\.posts"'):
        read_file(path)


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_a_single_record_is_one_document(tmp_path, name):
    (tmp_path / name).write_text(
        json.dumps({"text": "a b c", "spans": [{"text": "a"}, {"text": "b"}]})
    )
    assert read_file(tmp_path / name, text_columns="text").texts == ["a b c"]


def test_a_key_path_collects_values_from_a_list_also_in_a_csv(tmp_path):
    cells = [[{"value": "a"}, {"value": "A"}], [], [{"value": "a"}, {"value": "b"}]]
    pd.DataFrame({"text": TEXTS[:3], "answers": cells}).to_csv(tmp_path / "t.csv", index=False)
    assert read_file(tmp_path / "t.csv", label_column="answers.value").labels == [
        ("a",),
        (),
        ("a", "b"),
    ]
    with pytest.raises(UserError, match=r'"answers\.value"'):
        read_file(tmp_path / "t.csv", label_column="answers")
    with pytest.raises(MissingColumnError):
        read_file(tmp_path / "t.csv", text_columns="answers.absent")


def test_the_key_that_a_refusal_offers_gives_the_texts():
    key_path = "fields.description.content.content.text"
    with pytest.raises(UserError, match=key_path):
        read_file("rich_text.jsonl", text_columns="fields.description")
    assert read_file("rich_text.jsonl", text_columns=key_path).texts == TEXTS


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("text", [["a", "b"], ["c"]], "holds lists"),
        ("text", [None, {"body": "a"}], "row 2: .* holds objects"),
        ("text", [b"\x89PNG\0", b"a"], "holds binary data"),
        ("label", [b"\x89PNG\0", b"a"], "holds binary data"),
        ("label", [[[0, 4]], [[2, 3]]], "holds nested lists"),
        ("label", [[0.9, 0.1], [0.2, 0.8]], "probabilities"),
        ("label", ["[0 1 0]", "[1 0 0]"], "indicator vectors"),
        ("label", ["{'name': 'a'}", "b"], "holds objects"),
    ],
)
def test_structured_values_are_refused(tmp_path, column, values, message):
    pq.write_table(
        pa.table({"text": TEXTS[:2], "label": ["a", "b"], column: values}), tmp_path / "t.pq"
    )
    with pytest.raises(UserError, match=message):
        read_file(tmp_path / "t.pq", text_columns="text")


@pytest.mark.parametrize("text", ['{"a": "b c d"}', "__label__a b c d"])
def test_strings_that_look_like_structure_are_texts_only_if_named(tmp_path, text):
    pd.DataFrame({"text": [text] * 2, "label": "a"}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(UserError, match="not plain texts"):
        read_file(tmp_path / "t.csv")
    documents = read_file(tmp_path / "t.csv", text_columns="text")
    assert (documents.texts, len(documents.notes)) == ([text] * 2, 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.txt", "one, two\n__label__a __label__b three\n"),
        ("t.txt", "one, two\r\n__label__a , three __label__b"),
        ("t.tsv", "text\tlabel\none, two\t\nthree\t__label__a __label__b\n"),
    ],
)
def test_fasttext_prefixes_are_removed(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    documents = read_file(tmp_path / name)
    assert (documents.texts, documents.labels) == (["one, two", "three"], [(), ("a", "b")])


def test_class_label_metadata_names_lists_and_missing_labels(tmp_path):
    feature = {"_type": "ClassLabel", "names": ["a", "b"]}
    features = {"one": feature, "many": {"_type": "List", "feature": feature}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    columns = {"text": TEXTS[:2], "one": [1, -1], "many": [[0, 1], []]}
    pq.write_table(pa.table(columns, metadata=metadata), tmp_path / "t.pq")
    assert read_file(tmp_path / "t.pq", label_column="one").labels == [("b",), ()]
    assert read_file(tmp_path / "t.pq", label_column="many").labels == [("a", "b"), ()]


@pytest.mark.parametrize(
    ("suffix", "module"), [(".GZ", gzip), (".bz2", bz2), (".xz", lzma), (".zst", zstd)]
)
def test_a_compressed_file_must_be_whole_and_within_the_limit(
    tmp_path, monkeypatch, suffix, module
):
    path, content = (
        tmp_path / f"t.v2.CSV{suffix}",
        module.compress(b"text;label\n" + b"a;x\n" * 1000),
    )
    assert get_table_stem(path) == "t.v2"
    for damaged in (content[:-9], b"text,label\n"):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="Cannot read"):
            read_file(path)
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UserError, match=f"add {suffix.lower()} to its name"):
        read_file(tmp_path / "t.csv")
    path.write_bytes(content)
    assert len(read_file(path).texts) == 1000
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(UserError, match="or 1,000 bytes"):
        read_file(path)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_binary_data_is_refused_in_any_encoding(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes(random.Random(0).randbytes(5000))
    with pytest.raises(UserError, match="binary data"):
        read_file(tmp_path / "t.csv", encoding=encoding)


@pytest.mark.parametrize("version", [114, 118])
def test_old_and_new_stata_files_are_named(tmp_path, version):
    FRAME.to_stata(tmp_path / "t.csv", version=version)
    with pytest.raises(UserError, match="Stata"):
        read_file(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "settings", [{"text_columns": "summary"}, {"header": True}, {"delimiter": ","}], ids=str
)
def test_an_explicit_setting_overrules_the_guess_of_a_format(tmp_path, settings):
    (tmp_path / "t.csv").write_text("key,summary\nPMID: 1,a b c\nPMID: 2,d e f\n")
    with pytest.raises(UserError, match="PubMed"):
        read_file(tmp_path / "t.csv")
    assert read_file(tmp_path / "t.csv", **settings).texts == ["a b c", "d e f"]
