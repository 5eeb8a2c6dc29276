"""`fewlabels train`, `predict --model` and `--classes`."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from fewlabels import load_model
from fewlabels.tables import Documents
from tests.support.data import WORDS_BY_CLASS, write_csv
from tests.support.labelling import (
    ROWS,
    fill_batch,
    read_frame,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
    write_table,
)

TABLE_LABELS = {key: label for key, _, label in ROWS[:30]} | {
    "030": "money",
    "031": "food",
    "032": "food",
}
OPTIONS = ["--text-column", "text", "--features", "tfidf"]


def test_a_saved_model_gives_the_jobs_own_predictions_in_chunks(monkeypatch):
    write_table([*ROWS, ["empty", "", ""]], TABLE_LABELS)
    run_command("train", "t.csv", *OPTIONS)
    assert "probability of 0.9" in run_command("predict", "t.csv", "--out", "job.parquet")
    shutil.rmtree("t.csv.fewlabels")
    monkeypatch.setattr(Documents.iterate_text_chunks, "__defaults__", (7,))
    run_command("predict", "t.csv", "--model", "t.model", "--out", "model.parquet")
    job_output, model_output = pd.read_parquet("job.parquet"), pd.read_parquet("model.parquet")
    assert list(job_output.columns)[2:] == [
        "label",
        "score",
        "probability",
        "second_label",
        "is_unfamiliar",
        "label_source",
        "model_label",
    ]
    pd.testing.assert_frame_equal(job_output, model_output, atol=1e-4)
    assert not Path("t.csv.fewlabels").exists()


@pytest.mark.parametrize("header", ["label", "team", "note"])
@pytest.mark.parametrize("label_column", ["label", "team"])
def test_a_tables_only_column_is_its_text_whatever_it_is_called(header, label_column):
    write_csv(Path("t.csv"), ROWS, ["id", "text", label_column])
    run_command("train", "t.csv", *OPTIONS, "--label-column", label_column)
    write_csv(Path("new.csv"), [["oven flour sauce"], ["goal team match"]], [header])
    run_command("predict", "new.csv", "--model", "t.model")
    assert read_frame("new-predictions.csv").iloc[:, :2].to_numpy().tolist() == [
        ["oven flour sauce", "food"],
        ["goal team match", "sport"],
    ]


def test_a_model_finds_its_text_columns_and_overwrites_nothing():
    write_table(ROWS, TABLE_LABELS)
    run_command("train", "t.csv", *OPTIONS)
    write_csv(Path("new.csv"), [["oven flour sauce", "goal team match"]], ["note", "Text"])
    run_command("predict", "new.csv", "--model", "t.model")
    assert read_frame("new-predictions.csv").label.tolist() == ["sport"]
    with pytest.raises(SystemExit, match="another --out"):
        run_command("predict", "new.csv", "--model", "t.model")
    Path("lines.txt").write_text("oven flour and sauce.\nthe goal of the team.\n")
    run_command("predict", "lines.txt", "--model", "t.model")
    assert read_frame("lines-predictions.csv").label.tolist() == ["food", "sport"]
    write_csv(Path("new.csv"), [["1", "oven flour sauce"]], ["id", "body"])
    with pytest.raises(SystemExit, match="--text-column"):
        run_command("predict", "new.csv", "--model", "t.model", "--out", "p.csv")


def test_the_model_of_a_compressed_table_is_named_without_either_suffix():
    write_table(ROWS, TABLE_LABELS)
    Path("posts.csv.gz").write_bytes(gzip.compress(Path("t.csv").read_bytes()))
    run_command("train", "posts.csv.gz", *OPTIONS)
    assert Path("posts.model").exists()


def test_train_replaces_only_a_model():
    write_table(ROWS, TABLE_LABELS)
    Path("notes.model").write_text("work")
    run_command("train", "t.csv", *OPTIONS)
    run_command("train", "t.csv")
    for output_path in ("t.csv", "notes.model"):
        with pytest.raises(SystemExit, match="another --out"):
            run_command("train", "t.csv", "--out", output_path)


@pytest.mark.parametrize("header", [["id", "text", "label"], ["a b", "c d", "e f"]])
def test_predict_with_no_job_and_no_labels_names_the_remedy_and_creates_nothing(header):
    write_csv(Path("t.csv"), [[text, text + "!", ""] for _, text, _ in ROWS], header)
    with pytest.raises(SystemExit, match="--model"):
        run_command("predict", "t.csv", *(OPTIONS if "text" in header else []))
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_list_of_classes_gives_a_model_with_no_labels_and_is_remembered():
    write_csv(Path("classes.csv"), WORDS_BY_CLASS.items(), ["name", "description"])
    assert "only the names of the classes" in run_command(
        "predict", "t.csv", *OPTIONS, "--classes", "classes.csv"
    )
    assert (read_frame("t-predictions.csv").label == [label for _, _, label in ROWS]).mean() > 0.8
    Path("classes.csv").unlink()
    assert "only the names of the classes" in run_command("train", "t.csv")
    assert sorted(load_model("t.model").classes_) == sorted(WORDS_BY_CLASS)


def test_a_label_outside_the_list_is_queried_and_kept():
    Path("classes.txt").write_text("sport\nfood\n")
    write_table(ROWS, {"000": "fod"})
    assert 'not in the list of classes: "fod"' in run_suggest("--classes", "classes.txt")
    fill_batch("t-batch-1.csv", ["sprot", "weather", *["FOOD"] * 8])
    output = run_suggest()
    assert 'line 2: "sprot" is not in the list of classes. Did you mean "sport"?' in output
    assert "food 8, " in output
    assert "weather 1" in output


@pytest.mark.parametrize(("recommended", "expected"), [("logistic", "logistic"), ("forest", "svm")])
def test_a_saved_model_follows_the_studys_classifier_and_classes(recommended, expected):
    write_csv(Path("study.csv"), ROWS)
    Path("c.yaml").write_text(
        "study: s\ncorpus: study.csv\ntext_columns: [text]\nfeatures: [tfidf]\nclasses: labels\n"
        "classifiers: [svm, logistic, own.py:forest]\n"
    )
    (tables_directory := Path("results/s/tables")).mkdir(parents=True)
    write_csv(
        tables_directory / "recommendation.csv", [["auto", recommended]], ["strategy", "classifier"]
    )
    assert ("is your own" in run_command("train", "t.csv", "--config", "c.yaml")) == (
        recommended != expected
    )
    run_command("train", "t.csv")
    model = load_model("t.model")
    assert (model.settings["classifier"], sorted(model.classes_)) == (
        expected,
        sorted(WORDS_BY_CLASS),
    )


def test_of_a_study_of_several_corpora_the_tables_own_advice_is_followed():
    write_table(ROWS, TABLE_LABELS)
    Path("c.yaml").write_text(
        "study: s\nfeatures: [tfidf]\nclassifiers: [svm, logistic]\n"
        "corpora: {mine: {corpus: t.csv, text_columns: [text]}, other: {corpus: scipy-docs}}\n"
    )
    (tables_directory := Path("results/s/mine/tables")).mkdir(parents=True)
    write_csv(
        tables_directory / "recommendation.csv", [["auto", "logistic"]], ["strategy", "classifier"]
    )
    run_command("train", "t.csv", "--config", "c.yaml")
    assert load_model("t.model").settings["classifier"] == "logistic"


def test_help_imports_nothing_heavy():
    code = "import sys, fewlabels.cli.main as m; m.build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pydantic"} & set(modules)


def test_a_saved_model_reads_the_old_name_of_a_class_as_the_job_does():
    write_table(ROWS, TABLE_LABELS)
    run_command("rename", "t.csv", "food", "cooking", *OPTIONS)
    run_command("train", "t.csv", *OPTIONS)
    run_command("predict", "t.csv", "--out", "job.parquet")
    run_command("predict", "t.csv", "--model", "t.model", "--out", "model.parquet")
    job_output, model_output = pd.read_parquet("job.parquet"), pd.read_parquet("model.parquet")
    assert "food" not in set(model_output.label)
    pd.testing.assert_frame_equal(job_output, model_output, atol=1e-4)
