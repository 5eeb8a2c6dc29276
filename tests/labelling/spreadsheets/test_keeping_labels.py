"""No label is lost or given to another document, whatever people do with the files."""

import datetime as dt
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tests.support.data import write_csv
from tests.support.labelling import (
    ROWS,
    TRUE_LABELS,
    edit_row,
    fill_batch,
    parse_batch_path,
    read_frame,
    read_person_labels,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
    write_frame,
    write_table,
)

FIRST_BATCH, EVENT_LOG = "t-batch-1.csv", Path("t.csv.fewlabels/labels.jsonl")
# Tests assert both the presence and the absence of each, so rewording one cannot go unnoticed.
CONFLICT_NOTE, EDITED_TEXT_NOTE, NEW_LABEL_NOTE = "Labels disagree", "the text of id", "a new label"


def complete_first_round(labels=None, **options):
    """Write, fill and read back the first batch. Return its labels, keyed by text."""
    run_suggest(**options)
    expected = fill_batch(FIRST_BATCH, labels)
    run_suggest(**options)
    return expected


@pytest.mark.parametrize("name", [FIRST_BATCH, "t-batch-1.xlsx"])
@pytest.mark.parametrize("columns", [None, ["id", "text", "label"]])
def test_a_job_reads_only_its_own_batches(name, columns):
    expected = complete_first_round()
    Path(FIRST_BATCH).unlink()
    run_suggest("--state", "urgency", "--out", name)
    # With the same classes, only the `batch` column identifies the job; without it, the classes do.
    other = fill_batch(name, ["high", "low"] * 5 if columns else ["food", "sport"] * 5)
    write_frame(read_frame(name)[columns or slice(None)], name)
    assert "another job" in run_suggest()
    assert read_person_labels() == expected
    assert read_person_labels("--state", "urgency") == other


def test_another_jobs_batch_is_never_reported_as_pending():
    run_suggest()
    Path(FIRST_BATCH).unlink()
    run_suggest("--state", "urgency")
    assert parse_batch_path(run_suggest()) == "t-batch-2.csv"


def test_a_second_job_leaves_the_first_ones_batch_alone():
    run_suggest("--out", "t-batch-1.xlsx")
    assert parse_batch_path(run_suggest("--state", "urgency")) == "t-batch-1-1.csv"


@pytest.mark.parametrize(
    ("classes", "corrupt"),
    [
        (["账单", "退款"], lambda text: text.encode("cp1252", "replace")),
        (["żółć", "x"], lambda text: text.encode("ascii", "replace")),
        (["账单", "x"], lambda text: text.encode().decode("cp1252", "ignore").encode()),
        (["é", "x"], lambda text: text.encode("cp1252")),
    ],
)
def test_labels_corrupted_by_a_code_page_are_refused_by_name(classes, corrupt):
    expected = complete_first_round(classes * 5)
    before = EVENT_LOG.read_bytes()
    Path(FIRST_BATCH).write_bytes(corrupt(Path(FIRST_BATCH).read_text(encoding="utf-8")))
    with pytest.raises(SystemExit, match=r"(?s)t-batch-1.csv.*line 2.*CSV UTF-8"):
        run_suggest()
    assert EVENT_LOG.read_bytes() == before
    Path(FIRST_BATCH).unlink()
    assert read_person_labels() == expected


def test_a_new_class_that_looks_like_a_number_is_its_own_and_is_queried():
    complete_first_round(["1.10", "x"] * 5)
    fill_batch("t-batch-2.csv", "1.1")
    assert 'Did you mean "1.10"?' in run_suggest()
    assert set(read_person_labels().values()) == {"1.10", "1.1", "x"}


def test_a_spreadsheet_that_shortens_a_number_corrects_nothing():
    expected = complete_first_round(["1.10", "x"] * 5)
    fill_batch(FIRST_BATCH, ["1.1", "x"] * 5)
    assert read_person_labels() == expected


def test_a_shortened_number_that_is_a_class_too_is_a_conflict():
    complete_first_round(["1.10", "1.1", *"xyxyxyxy"])
    fill_batch(FIRST_BATCH, ["1.1", "1.1", *"xyxyxyxy"])
    assert f"{CONFLICT_NOTE} on 1 document" in run_suggest()


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("origin", ["batch", "table", "elsewhere"])
def test_a_text_pasted_over_a_row_is_named(origin, has_ids):
    run_suggest(has_ids=has_ids)
    first, second, *_ = expected = fill_batch(FIRST_BATCH)
    other = next(text for text in TRUE_LABELS if text not in expected)
    edit_row(
        FIRST_BATCH, first, text={"batch": second, "table": other}.get(origin, "Something else")
    )
    with pytest.raises(SystemExit, match=r"t-batch-1.csv, line 2\b"):
        run_suggest(has_ids=has_ids)


@pytest.mark.parametrize("out", ["p.xlsx", "p.parquet"])
def test_predict_changes_no_column_and_no_type(out):
    table = pd.DataFrame(ROWS, columns=["id", "text", "label"]).assign(
        score=range(len(ROWS)), label_source="vendor", day=dt.datetime(2020, 1, 2, 9)
    )
    table.loc[20:, "label"] = ""
    write_frame(table, "own.xlsx")
    run_command("predict", "own.xlsx", "--text-column", "text", "--features", "tfidf", "--out", out)
    run_command(
        "predict", out, "--text-column", "text", "--features", "tfidf", "--out", "again.parquet"
    )
    if out.endswith(".xlsx"):
        header, *cells = openpyxl.load_workbook(out).active.values
    first_output = pd.read_parquet(out) if "parquet" in out else pd.DataFrame(cells, columns=header)
    second_output = pd.read_parquet("again.parquet")
    for name in ("id", "score", "label_source", "day"):
        assert first_output[name].tolist() == second_output[name].tolist() == table[name].tolist()
    assert second_output.score_.tolist() == pytest.approx(first_output.score_.tolist())
    assert second_output.label_source__.tolist() == ["person"] * 20 + ["model"] * 60


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("name", ["p.csv", "checked.xlsx"])
def test_one_changed_row_of_the_predictions_is_one_changed_label(name, has_ids):
    rows = [[f"-x{key}", *rest] for key, *rest in ROWS]
    write_table(rows, {key: "-ve" for key, _, _ in rows[:30]})
    table_labels = dict.fromkeys([text for _, text, _ in rows[:30]], "-ve")
    expected = complete_first_round(has_ids=has_ids)
    corrected_text, fixed_text, skipped_text, *_ = expected
    predicted_text = next(text for text in TRUE_LABELS if text not in table_labels | expected)
    run_command("predict", "t.csv", "--out", "p.csv")
    write_frame(read_frame("p.csv"), name)
    edit_row(FIRST_BATCH, fixed_text, label="fixed")

    edit_row(name, predicted_text, label="new", label_source="person")
    assert "Read 1 new label." in run_suggest("--labels", name, has_ids=has_ids)
    edit_row(name, corrected_text, label="corrected")
    edit_row(name, rows[0][1], label="overruled")
    edit_row(FIRST_BATCH, skipped_text, label="skip")
    assert CONFLICT_NOTE not in run_suggest(has_ids=has_ids)
    changes = {
        predicted_text: "new",
        corrected_text: "corrected",
        fixed_text: "fixed",
        rows[0][1]: "overruled",
    }
    del expected[skipped_text]
    assert read_person_labels() == table_labels | expected | changes
    edit_row(FIRST_BATCH, corrected_text, label="again")
    assert read_person_labels()[corrected_text] == "again"


def test_stale_predictions_never_undo_a_later_correction():
    expected = complete_first_round()
    text = next(iter(expected))
    run_command("predict", "t.csv", "--out", "p.csv")
    shutil.copy("p.csv", "copy.csv")
    edit_row(FIRST_BATCH, text, label="fixed")
    run_command("predict", "t.csv", "--out", "later.csv")
    assert read_person_labels("--labels", "p.csv")[text] == "fixed"
    assert f'"fixed" in {FIRST_BATCH}' in run_suggest("--labels", "copy.csv")


@pytest.mark.parametrize("suffix", [".CSV", ".XLSX"])
def test_a_batch_is_read_under_a_suffix_in_capitals(suffix):
    run_suggest()
    expected = fill_batch(FIRST_BATCH, output_path=f"t-batch-1{suffix}")
    assert read_person_labels() == expected


@pytest.mark.parametrize("destroy_log", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_event_log_is_recovered_from_the_batches_and_reported(destroy_log):
    expected = complete_first_round()
    run_suggest("--audit", "12", "--out", "a.csv")
    expected |= fill_batch("a.csv")
    destroy_log(EVENT_LOG)
    output = run_suggest()
    assert f"{EVENT_LOG.name} was missing or empty" in output
    assert "Labels so far: 10 " in output
    assert read_person_labels() == expected


def test_batches_written_since_a_backup_of_the_event_log_are_recovered():
    run_suggest()
    expected, backup = fill_batch(FIRST_BATCH), EVENT_LOG.read_bytes()
    expected |= fill_batch(parse_batch_path(run_suggest()))
    EVENT_LOG.write_bytes(backup)
    assert "lacks its last lines" in run_suggest()
    assert read_person_labels() == expected


def test_a_batch_with_rows_of_another_jobs_is_refused():
    run_suggest()
    edit_row(FIRST_BATCH, next(iter(fill_batch(FIRST_BATCH))), batch="7-bcdfgh")
    with pytest.raises(SystemExit, match="another job's batch, 7-bcdfgh"):
        run_suggest()


def test_a_table_with_no_header_takes_batches_and_corrected_predictions():
    Path("t.tsv").write_text(
        "".join(f"{label if key < '020' else ''}\t{text}.\n" for key, text, label in ROWS)
    )
    run_command(
        "suggest", "t.tsv", "--text-column", "2", "--label-column", "1", "--features", "tfidf"
    )
    fill_batch(FIRST_BATCH, "sport")
    run_command("predict", "t.tsv", "--out", "p.xlsx")
    predictions = read_frame("p.xlsx")
    predictions.iloc[0, 0] = "other"
    write_frame(predictions, "p.xlsx")
    output = run_command("suggest", "t.tsv", "--labels", "p.xlsx")
    assert "Labels so far: 30 " in output
    assert "other 1" in output


def test_filled_batches_are_pointed_out_when_the_whole_state_is_lost():
    expected = complete_first_round()
    shutil.rmtree(EVENT_LOG.parent)
    assert "This job did not write t-batch-1." in run_suggest()
    assert read_person_labels("--labels", FIRST_BATCH) == expected


def test_a_batch_has_the_tables_separator_and_cells_that_a_spreadsheet_can_hold():
    rows = [["1", "goal, " * 9000, ""], ["2", "oven; flour", ""]]
    write_frame(pd.DataFrame(rows, columns=["id", "text", "label"]), "t.csv", sep=";")
    run_suggest()
    batch = read_frame(FIRST_BATCH, sep=";").sort_values("id")
    assert batch.text.iloc[0].endswith("[cut]")
    assert batch.text.str.len().max() <= 32_767
    write_frame(batch.assign(label=["sport", "food"]), FIRST_BATCH, sep=";")
    assert read_person_labels() == {rows[0][1]: "sport", "oven; flour": "food"}


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("repair_option", ["--keep-labels", "--settle"])
def test_edited_texts_are_all_named_and_no_repair_needs_the_event_log(repair_option, has_ids):
    expected = complete_first_round(has_ids=has_ids)
    edited_texts = list(expected)[:3]
    new_texts = {text: f"{text} and more" for text in edited_texts}
    write_table([[key, new_texts.get(text, text), ""] for key, text, _ in ROWS])
    output = run_suggest(has_ids=has_ids)
    assert output.count(EDITED_TEXT_NOTE) == 3
    assert "Labels so far: 7 " in output
    assert EVENT_LOG.name not in output
    output = run_suggest(repair_option, has_ids=has_ids)
    if repair_option == "--settle":
        name = parse_batch_path(output)
        fill_batch(name, read_frame(name).text.str.removesuffix(" and more").map(TRUE_LABELS))
    else:
        edit_row(FIRST_BATCH, edited_texts[0], label="fixed")
        expected[edited_texts[0]] = "fixed"
    assert read_person_labels() == {
        new_texts.get(text, text): label for text, label in expected.items()
    }
    assert EDITED_TEXT_NOTE not in run_suggest(has_ids=has_ids)


def test_all_conflicts_are_named_and_end_when_a_label_is_corrected():
    expected = complete_first_round()
    keys = read_frame(FIRST_BATCH).id[:3].tolist()
    write_table(ROWS, dict.fromkeys(keys, "other"))
    output = run_suggest()
    assert all(f'Document "{key}" has two labels' in output for key in keys)
    assert "Labels so far: 7 " in output
    texts = list(expected)
    edit_row(FIRST_BATCH, texts[0], label="other")
    write_table(ROWS, {keys[0]: "other", keys[1]: expected[texts[1]]})
    assert read_person_labels() == expected | {texts[0]: "other"}


def test_two_copies_of_a_batch_that_differ_are_a_conflict():
    run_suggest()
    text = next(iter(fill_batch(FIRST_BATCH)))
    write_frame(read_frame(FIRST_BATCH), "t-batch-1.xlsx")
    edit_row("t-batch-1.xlsx", text, label="other")
    assert '"other" in t-batch-1.xlsx, row 2' in run_suggest()
    edit_row(FIRST_BATCH, text, label="other")
    assert read_person_labels()[text] == "other"


def test_forgetting_one_copy_of_a_batch_leaves_the_others_labels():
    run_suggest()
    expected = fill_batch(FIRST_BATCH, output_path="a.csv")
    shutil.copy("a.csv", "b.csv")
    run_suggest("--labels", "a.csv", "--labels", "b.csv")
    assert read_person_labels("--forget", "a.csv") == expected


@pytest.mark.parametrize(("label", "is_new"), [("skip", False), ("weather", True)])
def test_an_unknown_label_is_reported_as_new_unless_it_is_skip(label, is_new):
    complete_first_round()
    fill_batch("t-batch-2.csv", [label, *["sport"] * 9])
    assert (NEW_LABEL_NOTE in run_suggest()) == is_new


def test_copies_of_a_text_are_labelled_once():
    texts = [text for _, text, _ in ROWS[:8]]
    rows = [[text, TRUE_LABELS[text] if i < 4 else ""] for i, text in enumerate(texts)]
    write_csv(Path("t.csv"), rows + [[text.upper(), ""] for text in texts], ["text", "label"])
    run_suggest("-m", "5", has_ids=False)
    assert sorted(fill_batch(FIRST_BATCH)) == sorted(texts[4:])
    assert read_person_labels() == {
        convert_case(text): TRUE_LABELS[text] for text in texts for convert_case in (str, str.upper)
    }


def test_two_labels_of_one_text_in_the_table_are_named_and_not_trained_on():
    rows = [[text, label] for _, text, label in ROWS[:10] for _ in range(2)]
    rows[1][1] = "other"
    write_csv(Path("t.csv"), rows, ["text", "label"])
    output = run_suggest(has_ids=False)
    assert f'"{rows[0][1]}" in t.csv, line 2, and "other" in t.csv, line 3' in output
    assert "Labels so far: 9 " in output
    run_command("predict", "t.csv", "--out", "p.csv")
    assert read_frame("p.csv").label.tolist() == [label for _, label in rows]
    assert read_frame("p.csv").label_source[:3].tolist() == ["disputed", "disputed", "person"]


@pytest.mark.parametrize("has_ids", [True, False])
def test_earlier_labels_train_the_model_of_new_rows_and_can_be_withdrawn(has_ids):
    write_table(ROWS[30:])
    # Without an id column, both files number their rows from 1.
    write_csv(
        Path("old.csv"),
        ROWS[:30] if has_ids else [[i, *row[1:]] for i, row in enumerate(ROWS[:30])],
    )
    run_suggest("-m", "50", has_ids=has_ids)
    assert "Labels so far: 30 " in run_suggest("--labels", "old.csv", has_ids=has_ids)
    Path("old.csv").unlink()
    run_command("predict", "t.csv", "--out", "p.csv")
    predictions = read_frame("p.csv")
    assert predictions.label_source.tolist() == ["model"] * 50
    assert (predictions.label == predictions.text.map(TRUE_LABELS)).mean() > 0.7
    assert "Labels so far: 0" in run_suggest("--forget", "old.csv", has_ids=has_ids)


def test_a_table_that_was_replaced_can_come_back_as_earlier_labels():
    write_csv(Path("t.csv"), ROWS[:30])
    run_suggest()
    Path("t.csv").rename("old.csv")
    write_table(ROWS[30:])
    assert "Labels so far: 0" in run_suggest()
    assert "Labels so far: 30 " in run_suggest("--labels", "old.csv")


def test_a_word_for_not_labelled_holds_in_the_table_and_in_batches():
    write_table(ROWS, {key: label if key < "012" else "-1" for key, _, label in ROWS})
    assert "Labels so far: 12 " in run_suggest("--missing-label=-1")
    fill_batch(FIRST_BATCH, ["-1", "sport"] * 5)
    assert "Labels so far: 17 " in run_suggest()


def test_a_workbook_offers_the_classes():
    Path("classes.txt").write_text("sport\nfood\n")
    run_suggest("--classes", "classes.txt", "--out", "b.xlsx")
    workbook = openpyxl.load_workbook("b.xlsx")
    (validation,) = workbook.active.data_validations.dataValidation
    sheet, cells = validation.formula1.lstrip("=").split("!")
    assert [row[0].value for row in workbook[sheet.strip("'")][cells]] == ["sport", "food", "skip"]
    assert str(validation.sqref) == "C2:C11"
