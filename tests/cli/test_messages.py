"""The labelling commands' messages are true, short, and safe to follow."""

import shutil
from pathlib import Path

import pytest

from tests.support.data import write_csv
from tests.support.labelling import (
    ROWS,
    fill_batch,
    parse_batch_path,
    run_command,
    run_suggest,
    working_directory,  # noqa: F401
    write_table,
)

TABLE_LABELS = {key: label for key, _, label in ROWS[:30]}
# Tests assert both the presence and the absence of each, so rewording one cannot go unnoticed.
AUDIT_HINT, ALL_LABELLED_NOTE = "--audit 100", "has been labelled"


@pytest.mark.parametrize("first_options", [["--audit", "5"], ["--settle"]])
def test_the_method_is_remembered_whatever_the_first_call_writes(first_options):
    run_suggest(*first_options, "--strategy", "random")
    assert "picked by random with tfidf features" in run_command("suggest", "t.csv")


def test_an_audit_is_proposed_once_there_is_a_model():
    write_table(ROWS, TABLE_LABELS)
    assert AUDIT_HINT in run_suggest()


def test_a_fully_labelled_table_is_reported():
    write_table(ROWS[:30], TABLE_LABELS)
    assert ALL_LABELLED_NOTE in run_suggest()


def test_a_waiting_audit_is_neither_asked_for_again_nor_called_labelled():
    write_table(ROWS, TABLE_LABELS)
    run_suggest("--audit", "20")
    output = run_suggest()
    assert "Your audit is still waiting for 20 labels." in output
    assert AUDIT_HINT not in output
    Path(parse_batch_path(output)).unlink()  # An audit leaves out a pending batch's documents.
    run_suggest("--audit", "100")
    output = run_suggest()
    assert ALL_LABELLED_NOTE not in output
    assert "waiting in an audit" in output


def test_documents_that_others_hold_are_accounted_for():
    write_table(ROWS[:40], TABLE_LABELS)
    run_suggest("--by", "ann")
    output = run_suggest("--by", "bob")
    assert "No document is left to suggest. Handed out or disputed: 10." in output
    assert AUDIT_HINT not in output


def test_rename_lists_only_some_of_many_classes_and_takes_names_with_a_dash():
    write_table(ROWS, {key: f"-c{key}" for key, _, _ in ROWS})
    first, second = (f"-c{key}" for key, _, _ in ROWS[-2:])
    output = run_command("rename", "t.csv", "--text-column", "text", "--", first, second)
    assert f"{second} 2" in output
    assert "59 more classes" in output


def test_rename_lists_classes_of_equal_size_by_name():
    write_table(ROWS, {key: label for (key, _, _), label in zip(ROWS, "zzdcba", strict=False)})
    output = run_command("rename", "t.csv", "c", "e", "--text-column", "text")
    assert "z 2, a 1, b 1, d 1, e 1." in output


def test_rename_with_undo_names_the_surplus_argument():
    with pytest.raises(SystemExit, match=r'--undo .*"sport"'):
        run_command("rename", "t.csv", "sport", "--undo")


def test_the_note_on_guesses_names_the_column_that_counts():
    rows = [[text, label, "crm", "model"] for _, text, label in ROWS]
    write_csv(Path("t.csv"), rows, ["text", "label", "label_source", "label_source_"])
    assert 'their label_source_ is "model"' in run_suggest(has_ids=False)


def test_batches_that_outlive_their_job_are_named():
    run_suggest()
    fill_batch("t-batch-1.csv", output_path="t-batch-1.xlsx")
    shutil.rmtree("t.csv.fewlabels")
    assert "This job did not write t-batch-1.csv or t-batch-1.xlsx." in run_suggest()


def test_three_labels_of_one_text_are_not_called_two():
    write_table([[key, "one text", ""] for key in "abc"] + ROWS, {"a": "x", "b": "y", "c": "z"})
    assert 'Document "a" has 3 labels' in run_suggest()
