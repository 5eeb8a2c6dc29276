"""`fewlabels suggest` and `predict`, with the test as the annotator."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.corpus.documents import compute_canonical_order
from fewlabels.features.assembly import Features
from fewlabels.models.classifier import ClassNames
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial
from tests.support.data import generate_rows
from tests.support.labelling import (
    read_frame,
    read_person_labels,
    run_command,
    run_suggest,
    write_table,
)

ROWS = generate_rows()
TRUE_LABELS = {text: label for _, text, label in ROWS}
# Tests assert both the presence and the absence of each, so rewording one cannot go unnoticed.
EDITED_TEXT_NOTE, AUDIT_RESULT = "the text of id", "from a random audit of"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(ROWS)


def suggest_batch(output_path="b1.csv", *options, has_ids=True):
    return run_suggest("--out", output_path, *options, has_ids=has_ids)


def fill_and_transform(path, transform=lambda batch: batch, **csv_options):
    """Give a batch its true labels, and save `transform` of it. Return it untransformed."""
    batch = read_frame(path)
    batch["label"] = batch.text.map(TRUE_LABELS)
    transform(batch.copy()).to_csv(path, index=False, **csv_options)
    return batch


def get_true_labels(batch):
    return {text: TRUE_LABELS[text] for text in batch.text}


@pytest.mark.parametrize(("features", "strategy"), [("lsa", "auto"), ("tfidf", "hybrid")])
def test_ten_rounds_pick_what_a_simulated_trial_picks(features, strategy):
    ids, texts, labels = np.array(ROWS)[
        compute_canonical_order([row[0] for row in ROWS])
    ].T.tolist()
    config = Config(features=(features,), start="cold", rounds=9)
    fitted, pool = Features.fit(ids, texts, config, features)
    classes, y = np.unique(labels, return_inverse=True)
    names = ClassNames(fitted.transform(classes.tolist()), np.array([], np.intp))
    task, before = Task(ALL_CLASSES, 0, pool, y, pool, y, names), Path("t.csv").read_bytes()
    for picks, point in run_trial(task, load_strategy(strategy), 10, config):
        suggest_batch(f"b{point.round}.csv", "--strategy", strategy, "--features", features)
        assert fill_and_transform(f"b{point.round}.csv").id.tolist() == [ids[i] for i in picks]
    assert Path("t.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("transform", "csv_options"),
    [
        (lambda frame: frame.sort_values("text"), {}),
        (lambda frame: frame.assign(note="checked")[["note", "label", "text", "id"]], {}),
        (
            lambda frame: frame.assign(id=frame.id.astype(int)),
            {"sep": ";", "lineterminator": "\r\n"},
        ),
        (lambda frame: frame.assign(id=frame.id.astype(float)).drop(columns="text"), {}),
        (lambda frame: frame.assign(id="1.2E+15"), {}),
        (lambda frame: frame.assign(text=frame.text + " (a note)"), {}),
        (lambda frame: frame.rename(columns=str.upper), {"encoding": "utf-8-sig"}),
    ],
)
def test_a_batch_is_read_back_whatever_a_spreadsheet_did(transform, csv_options):
    suggest_batch()
    batch = fill_and_transform("b1.csv", transform, **csv_options)
    assert read_person_labels() == get_true_labels(batch)


def test_a_half_filled_batch_with_deleted_rows_counts_and_the_rest_may_follow():
    suggest_batch("b1.csv", "-m", "20")
    batch = fill_and_transform(
        "b1.csv", lambda frame: frame.assign(label=frame.label.where(frame.index < 8, "")).iloc[:15]
    )
    assert "Labels so far: 8 " in suggest_batch("b2.csv")
    batch.iloc[8:].to_csv("b1.csv", index=False)
    assert read_person_labels() == get_true_labels(batch)


def test_a_filled_batch_is_never_overwritten_and_its_labels_outlive_it():
    suggest_batch()
    assert "still waiting" in suggest_batch()
    first, content = fill_and_transform("b1.csv"), Path("b1.csv").read_bytes()
    assert "Wrote 10 documents to b1-2.csv" in suggest_batch()
    assert "b1-2.csv is still waiting" in suggest_batch()
    assert Path("b1.csv").read_bytes() == content
    Path("b1.csv").unlink()
    assert read_person_labels() == get_true_labels(first)


def test_labels_in_the_wrong_column_are_not_overwritten():
    suggest_batch()
    read_frame("b1.csv").assign(mine="sport").to_csv("b1.csv", index=False)
    suggest_batch("b1.csv", "-m", "5")
    assert set(read_frame("b1.csv").mine) == {"sport"}


@pytest.mark.parametrize("command", ["suggest", "predict"])
@pytest.mark.parametrize("output_path", ["t.csv", "other.csv"])
def test_no_other_file_is_overwritten(command, output_path):
    suggest_batch()
    fill_and_transform("b1.csv")
    Path("other.csv").write_text("work")
    before = Path(output_path).read_bytes()
    with pytest.raises(SystemExit, match="another --out"):
        run_command(command, "t.csv", "--out", output_path)
    assert Path(output_path).read_bytes() == before


@pytest.mark.parametrize("name", ["b1.xlsx", "done.xlsx"])
def test_a_batch_saved_under_another_name_is_read(name):
    suggest_batch()
    batch = read_frame("b1.csv")
    batch.assign(label=batch.text.map(TRUE_LABELS), id=batch.id.astype(int)).to_excel(
        name, index=False
    )
    suggest_batch("b2.csv", *([] if name == "b1.xlsx" else ["--labels", name]))
    assert read_person_labels() == get_true_labels(batch)


@pytest.mark.parametrize("has_ids", [True, False])
def test_labels_follow_their_documents_when_the_corpus_grows_and_is_reordered(has_ids):
    suggest_batch(has_ids=has_ids)
    batch = fill_and_transform("b1.csv")
    write_table([["new", "a fresh text", ""], *ROWS[::-1]])
    suggest_batch("b2.csv", has_ids=has_ids)
    assert not set(read_frame("b2.csv").text) & set(batch.text)
    assert read_person_labels() == get_true_labels(batch)


def test_ids_that_now_mean_other_texts_are_named_and_labels_stay_with_texts():
    suggest_batch()
    batch = fill_and_transform("b1.csv")
    write_table([[row[0], other[1], ""] for row, other in zip(ROWS, ROWS[::-1], strict=True)])
    assert len(re.findall(rf"t.csv, line \d+: {EDITED_TEXT_NOTE}", suggest_batch("b2.csv"))) == 10
    assert EDITED_TEXT_NOTE not in suggest_batch("b2.csv", "--keep-labels")
    assert read_person_labels() == get_true_labels(batch)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (
            lambda frame: frame.assign(id=frame.id.tolist()[::-1]),
            "line 2 has the id .* but the text of",
        ),
        (
            lambda frame: pd.concat([frame, frame.head(1).assign(id="zz", text="?!x")]),
            "line 12: cannot tell",
        ),
    ],
)
def test_an_ambiguous_batch_is_refused_by_row(transform, message):
    suggest_batch()
    fill_and_transform("b1.csv", transform)
    with pytest.raises(SystemExit, match=message):
        suggest_batch("b2.csv")


def test_a_label_that_contradicts_the_table_is_reported():
    suggest_batch()
    key = fill_and_transform("b1.csv").id[0]
    write_table(ROWS, {key: "other"})
    output = suggest_batch("b2.csv")
    assert re.search(f'"{key}" has two labels: "other" in t.csv, line .* in b1.csv, line 2', output)
    assert "Labels so far: 9 " in output


def test_corrections_new_classes_and_skips():
    suggest_batch()
    batch = fill_and_transform("b1.csv")
    suggest_batch("b2.csv")
    fill_and_transform("b1.csv", lambda frame: frame.assign(label=["weather", *frame.label[1:]]))
    second = fill_and_transform(
        "b2.csv", lambda frame: frame.assign(label=["SKIP", *frame.label[1:]])
    )
    output = suggest_batch("b3.csv", "-m", "1000")
    assert f'"weather" replaces the earlier label "{batch.label[0]}"' in output
    assert "1 skipped" in output
    assert set(read_frame("b3.csv").id) == {row[0] for row in ROWS} - {*batch.id, *second.id}


def test_an_audit_gives_the_only_estimate_of_quality():
    suggest_batch("b1.csv", "-m", "30")
    fill_and_transform("b1.csv")
    assert AUDIT_RESULT not in suggest_batch("audit.csv", "--audit", "50")
    fill_and_transform("audit.csv")
    output = suggest_batch("b2.csv")
    assert "Labels so far: 30 " in output
    assert f"{AUDIT_RESULT} 50" in output


def test_a_half_filled_audit_waits_and_keeps_its_documents():
    suggest_batch()
    fill_and_transform("b1.csv")
    suggest_batch("audit.csv", "--audit", "200")
    audit = fill_and_transform(
        "audit.csv", lambda frame: frame.assign(label=frame.label.where(frame.index < 30, ""))
    )
    assert "170 rows have no" in suggest_batch("audit.csv", "--audit", "200")
    suggest_batch("b2.csv", "-m", "50")
    assert not set(read_frame("b2.csv").id) & set(audit.id)


def test_the_models_labels_never_come_back_as_a_persons():
    suggest_batch()
    batch = fill_and_transform("b1.csv")
    run_command("predict", "t.csv", "--out", "p.csv")
    predictions = read_frame("p.csv")
    row = predictions.index[predictions.label_source == "model"][0]
    predictions.loc[row, ["label", "label_source"]] = "other", "person"
    predictions.to_csv("p.csv", index=False)
    assert "289 labels are ignored" in suggest_batch("b2.csv", "--labels", "p.csv")
    assert read_person_labels() == get_true_labels(batch) | {predictions.text[row]: "other"}


def test_a_batch_may_be_renamed_and_then_corrected():
    suggest_batch()
    fill_and_transform("b1.csv")
    suggest_batch("b2.csv")
    batch = fill_and_transform(
        Path("b1.csv").rename("fixed.csv"),
        lambda frame: frame.assign(label=["other", *frame.label[1:]]),
    )
    assert "replaces the earlier label" in suggest_batch("b2.csv", "--labels", "fixed.csv")
    assert read_person_labels() == get_true_labels(batch) | {batch.text[0]: "other"}


@pytest.mark.parametrize(
    ("known", "typed", "classes"), [("01", "1", {"01"}), ("1.1", "1.10", {"1.1", "1.10"})]
)
def test_only_what_a_spreadsheet_does_to_a_label_is_undone(known, typed, classes):
    for name, labels in (("b1.csv", [known, "x"] * 5), ("b2.csv", typed)):
        suggest_batch(name)
        read_frame(name).assign(label=labels).to_csv(name, index=False)
    assert set(read_person_labels().values()) == {"x", *classes}


@pytest.mark.parametrize("option", [["--label-column", "urgency"], ["--text-column", "id"]])
def test_labels_are_not_carried_over_to_other_columns(option):
    suggest_batch()
    fill_and_transform("b1.csv")
    with pytest.raises(SystemExit, match=f"were given with {option[0]}"):
        run_command("suggest", "t.csv", *option)


@pytest.mark.parametrize("write_count", range(6))
def test_an_interrupt_at_any_write_loses_nothing(monkeypatch, write_count):
    suggest_batch()
    batch, replace, allowed_writes = (
        fill_and_transform("b1.csv"),
        Path.replace,
        iter(range(write_count)),
    )

    def replace_or_interrupt(self, target):
        if next(allowed_writes, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, contextlib.suppress(SystemExit):
        patch.setattr(Path, "replace", replace_or_interrupt)
        suggest_batch("b2.csv")
    batch_path = re.search(r"b2(-\d)?\.csv", suggest_batch("b2.csv"))[0]
    second = fill_and_transform(batch_path)
    assert read_person_labels() == get_true_labels(batch) | get_true_labels(second)


def test_a_studys_config_sets_the_method():
    Path("c.yaml").write_text(
        "text_columns: [text]\nstrategies: [random]\nfeatures: [tfidf]\nm_values: [7]\n"
    )
    run_command("suggest", "t.csv", "--config", "c.yaml")
    assert len(read_frame("t-batch-1.csv")) == 7
    assert (
        json.loads(Path("t.csv.fewlabels/settings.json").read_text())["options"]["strategy"]
        == "random"
    )


SPECIAL_TEXTS = [
    "=1+1 goal",
    "+SUM(A1) oven",
    "-2+3 bank",
    "@x match",
    'a "quote"; and,\nbreak',
    "bell \x07 tax",
    "naïve 日本語 😀",
    "long " * 9000,
]


def write_special_batch(suffix):
    write_table([[f"00{i}", text, ""] for i, text in enumerate(SPECIAL_TEXTS)])
    suggest_batch(f"b1{suffix}")
    return Path(f"b1{suffix}")


def test_text_stays_text_in_a_workbook_and_in_predictions():
    sheet = (workbook := openpyxl.load_workbook(write_special_batch(".xlsx"))).active
    assert {cell.data_type for row in sheet.iter_rows(max_col=2) for cell in row} == {"s"}
    assert max(len(row[1].value) for row in sheet) == 32767
    for index, row in enumerate(sheet.iter_rows(min_row=2)):
        row[2].value = "ab"[index % 2]
    workbook.save("b1.xlsx")
    assert set(read_person_labels()) == set(SPECIAL_TEXTS)
    run_command("predict", "t.csv")
    assert read_frame("t-predictions.csv").text[0] == "'=1+1 goal"


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_batch_survives_libreoffice(tmp_path, suffix):
    def convert_file(path, output_format, output_directory):
        profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
        subprocess.run(
            [
                "soffice",
                profile,
                "--headless",
                "--convert-to",
                output_format,
                "--outdir",
                output_directory,
                path,
            ],
            check=True,
            capture_output=True,
        )

    convert_file(write_special_batch(suffix), "xlsx", "opened")
    sheet = (workbook := openpyxl.load_workbook("opened/b1.xlsx")).active
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    for row in sheet.iter_rows(min_row=2):
        row[2].value = f"class {int(row[0].value)}"
    workbook.save("opened/b1.xlsx")
    convert_file(
        "opened/b1.xlsx",
        "xlsx" if suffix == ".xlsx" else "csv:Text - txt - csv (StarCalc):44,34,76",
        ".",
    )
    assert read_person_labels() == {text: f"class {i}" for i, text in enumerate(SPECIAL_TEXTS)}
