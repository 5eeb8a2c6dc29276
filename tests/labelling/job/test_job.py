"""Teams, renaming, and a job that several people and programs use at once."""

import dataclasses
import os
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from fewlabels import UserError
from fewlabels.base import limits
from fewlabels.labelling.documents import compute_digest
from fewlabels.labelling.job import assignment
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.labelling.spreadsheets import file_import
from fewlabels.labelling.training.fit import Fit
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

LEDGER = Path("t.csv.fewlabels/labels.jsonl")


def open_job(**options):
    return LabellingJob.open(Path("t.csv"), {"id_column": "id", "features": "tfidf"} | options)


def get_labels(job):
    return {key: annotation.label for key, annotation in job.queries.get_labels().items()}


def test_each_person_gets_other_documents_and_signs_their_labels():
    run_suggest("--by", "Ann", "--out", "a.xlsx")
    run_suggest("--by", "Bob", "--out", "b.xlsx")
    assert not set(read_frame("a.xlsx").id) & set(read_frame("b.xlsx").id)
    fill_batch("a.xlsx", output_path="from Ann.csv")
    assert "b.xlsx is still waiting" in run_suggest("--by", "bob", "--labels", "from Ann.csv")
    assert {annotation.annotator for annotation in open_job().queries.get_labels().values()} == {
        "Ann"
    }


def test_two_batches_of_the_same_documents_point_to_by():
    run_suggest("--out", "a.csv")
    assert "a.csv has the same documents" in run_suggest("--out", "b.csv")


def test_nobody_elses_waiting_batch_is_overwritten():
    run_suggest("--by", "ann", "--out", "b.csv")
    assert parse_batch_path(run_suggest("--by", "bob", "--out", "b.csv")) == "b-2.csv"


@pytest.mark.parametrize("cause", ["deleted", "old"])
def test_an_abandoned_batch_returns_to_the_pool(cause, monkeypatch):
    run_suggest("--by", "ann", "--out", "a.csv")
    ids = set(read_frame("a.csv").id)
    if cause == "deleted":
        Path("a.csv").unlink()
    else:
        monkeypatch.setattr(assignment, "BATCH_TIMEOUT", timedelta(seconds=-5))
    assert set(read_frame(parse_batch_path(run_suggest("--by", "bob"))).id) == ids


def test_an_overlap_gives_kappa_and_disagreements_that_a_batch_settles():
    run_suggest("--by", "ann", "--overlap", "0.5", "-m", "20", "--out", "a.csv")
    run_suggest("--by", "bob", "--out", "b.csv")
    ann, bob = fill_batch("a.csv"), fill_batch("b.csv")
    shared = [text for text in bob if text in ann]
    assert len(shared) == 10
    for text in shared[:3]:
        bob[text] = "food" if ann[text] == "sport" else "sport"
        edit_row("b.csv", text, label=bob[text])
    kappa = cohen_kappa_score(*([labels[text] for text in shared] for labels in (ann, bob)))
    output = run_suggest("--settle", "--by", "cy", "--out", "s.csv")
    assert f"agree on 7 of 10 shared documents (Cohen's kappa {kappa:.2f})" in output
    assert "Labels so far: 27 " in output
    assert set(read_frame("s.csv").text) == set(shared[:3])
    assert read_frame("s.csv").opinions.str.contains("by ann in a.csv.*by bob in b.csv").all()
    fill_batch("s.csv")
    assert read_person_labels() == {text: TRUE_LABELS[text] for text in ann | bob}
    assert f"kappa {kappa:.2f}" in run_suggest("--by", "ann")


def test_the_overlap_holds_on_a_page_that_asks_anew_after_every_label():
    job = open_job(overlap=0.25, strategy="random")
    for key in job.dispatcher.propose_documents(20, "ann"):
        job.editor.label_document(key, "x", "ann")
    for _ in range(20):
        job.editor.label_document(
            job.dispatcher.lease_documents(job.dispatcher.propose_documents(8, "bob"), "bob")[0],
            "x",
            "bob",
        )
    assert job.queries.compute_agreement()[0].document_count == 5
    queued = job.dispatcher.propose_documents(8, "bob")
    later = job.dispatcher.propose_documents(8, "bob", queued)
    assert len({*queued, *later}) == 16
    assert len({*queued, *later} & job.queries.get_labels().keys()) == 4


def test_a_document_that_the_table_has_labelled_meanwhile_is_not_shared():
    first = open_job(overlap=0.5).dispatcher.create_batch("batch", 10, "ann").ids
    write_table(ROWS, {first[0]: "a"})
    job = open_job()
    assert first[0] not in job.dispatcher.propose_documents(10, "bob")
    assert len(set(first) & set(job.dispatcher.create_batch("batch", 10, "bob").ids)) == 5


@pytest.mark.parametrize("purpose", ["batch", "audit"])
def test_a_document_that_cannot_be_handed_out_is_passed_over(monkeypatch, purpose):
    job, offered = open_job(), []

    def select_open(_, ids, annotator, channel):
        offered.append(ids)
        assert len(offered) < 3, "it is offered again and again"
        return [key for key in ids if key != offered[0][0]]

    monkeypatch.setattr(assignment.Assignments, "select_open", select_open)
    batch = job.dispatcher.create_batch(purpose, 5)
    assert len(batch.ids) == 5
    assert offered[0][0] not in [compute_digest(job.queries.get_text(key)) for key in batch.ids]


def test_a_dispute_names_each_labels_line_after_rows_have_shifted():
    for first in ([], ["a new text,"]):
        lines = ["text,label", *first, "one text,a", "another text,b", "One text,c"]
        Path("t.csv").write_text("\n".join(lines))
        (opinions,) = open_job(id_column=None).queries.get_disagreements().values()
    assert [(o.label, o.location) for o in opinions] == [
        ("a", "t.csv, line 3"),
        ("c", "t.csv, line 5"),
    ]


def test_a_pages_documents_are_kept_from_others_until_released():
    job = open_job()
    held = job.dispatcher.lease_documents(job.dispatcher.propose_documents(10, "ann"), "ann")
    assert not set(held) & set(open_job().dispatcher.propose_documents(70, "bob"))
    assert open_job().dispatcher.lease_documents(held, "bob") == []
    job.dispatcher.lease_documents([], "ann")
    assert open_job().dispatcher.lease_documents(held, "bob") == held


def test_renaming_reaches_the_table_and_old_batches_and_can_be_undone():
    write_table(ROWS, {key: label for key, _, label in ROWS[:10]})
    run_suggest("--out", "a.csv")
    expected = fill_batch("a.csv") | {text: label for _, text, label in ROWS[:10]}
    run_suggest("--out", "b.csv")
    files = [Path(name).read_bytes() for name in ("t.csv", "a.csv")]
    assert "Merged" in run_command("rename", "t.csv", "FOOD", "money")
    assert "Renamed" in run_command("rename", "t.csv", "--by", "cy", "sport", "games")
    expected |= fill_batch("b.csv")
    names = {"food": "money", "money": "money", "sport": "games"}
    assert read_person_labels() == {text: names[label] for text, label in expected.items()}
    assert files == [Path(name).read_bytes() for name in ("t.csv", "a.csv")]
    run_command("rename", "t.csv", "--undo")
    run_command("rename", "t.csv", "--undo")
    assert read_person_labels() == expected
    with pytest.raises(SystemExit, match="no renaming to undo"):
        run_command("rename", "t.csv", "--undo")
    with pytest.raises(SystemExit, match='Did you mean "sport"'):
        run_command("rename", "t.csv", "sprot", "games")


def test_two_classes_can_swap_names():
    write_table(ROWS, {"000": "a", "001": "b"})
    job = open_job()
    for old, new in ("ac", "ba", "cb"):
        job.editor.rename_class(old, new)
    write_table(ROWS, {"000": "a", "001": "b", "002": "a"})
    assert get_labels(open_job()) == {"000": "b", "001": "a", "002": "a"}


def test_a_merge_ends_a_disagreement_and_an_old_name_can_be_declared_anew():
    job = open_job()
    job.editor.label_document("000", "a", "ann")
    job.editor.label_document("000", "b", "bob")
    assert list(job.queries.get_disagreements()) == ["000"]
    job.editor.rename_class("a", "b")
    job.editor.add_class("a")
    job.editor.label_document("001", "a")
    assert get_labels(job) == get_labels(open_job()) == {"000": "b", "001": "a"}


def test_a_double_press_in_two_tabs_records_once_and_undoes_once():
    one, two = open_job(), open_job()
    first, second = one.editor.label_document("000", "a"), one.editor.label_document("001", "b")
    assert two.editor.label_document("001", "B") is None
    assert two.editor.undo_action(second.event_id) == second
    assert one.editor.undo_action(second.event_id) is None
    assert one.editor.get_last_action() == first
    assert get_labels(open_job()) == {"000": "a"}


def test_saving_over_an_older_copy_of_a_batch_brings_no_old_label_back():
    run_suggest("--out", "b.csv")
    text, key = next(iter(fill_batch("b.csv", "a"))), read_frame("b.csv").id[0]
    write_frame(read_frame("b.csv"), "b.xlsx")
    run_suggest()
    edit_row("b.csv", text, label="b")
    run_suggest()
    open_job().editor.label_document(key, "c")
    write_frame(read_frame("b.csv"), "b.xlsx")
    run_suggest()
    assert get_labels(open_job())[key] == "c"


def test_an_opinion_names_its_annotator_and_location():
    write_table(ROWS, {"000": "a"})
    job = open_job()
    job.editor.label_document("000", "b", "ann")
    opinions = [
        dataclasses.astuple(annotation)[:3]
        for annotation in job.queries.get_active_annotations("000")
    ]
    assert opinions == [(("a",), "", "t.csv, line 2"), (("b",), "ann", "the page")]


def test_an_audit_from_a_file_can_be_finished_on_the_page():
    run_suggest("--audit", "5")
    job = open_job()
    for key in job.dispatcher.get_pending_audit():
        job.editor.label_document(key, "a")
    assert [annotation.is_audit for annotation in job.queries.get_labels().values()] == [True] * 5
    assert job.queries.get_label_counts() == {}


WORKER = """
import sys
from pathlib import Path
from fewlabels.labelling.job.job import LabellingJob

name, options = sys.argv[1], {"id_column": "id", "features": "tfidf", "strategy": "random"}
print(flush=True), input()
job = LabellingJob.open(Path("t.csv"), options)
for key in job.dispatcher.create_batch("batch", 10, name).ids:
    print(job.editor.label_document(key, name, name).document_id)
"""


def test_processes_at_once_lose_and_double_nothing():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers = {n: subprocess.Popen([sys.executable, "-c", WORKER, n], **pipes) for n in "abc"}
    for worker in workers.values():
        worker.stdout.readline()
    for worker in workers.values():
        print(file=worker.stdin)
    expected = {key: n for n, worker in workers.items() for key in worker.communicate()[0].split()}
    assert get_labels(open_job()) == expected
    assert LEDGER.read_text().count('"kind":"label"') == len(expected) == 30


def test_a_fit_holds_no_lock(monkeypatch):
    job, other, propose = open_job(), open_job(), Fit.propose_documents

    def write_while_fitting(fit, *arguments):
        for writer, key in ((job, "000"), (other, "001")):
            thread = threading.Thread(target=writer.editor.label_document, args=(key, "a"))
            thread.start()
            thread.join(20)
        assert len(open_job().queries.get_labels()) == 2
        return propose(fit, *arguments)

    monkeypatch.setattr(Fit, "propose_documents", write_while_fitting)
    assert len(job.dispatcher.create_batch("batch", 80).ids) == 78


def test_a_kill_at_any_byte_of_a_write_costs_only_that_write():
    job = open_job()
    job.editor.label_document("000", "账单")
    before = len(LEDGER.read_bytes())
    job.editor.label_document("001", "退款")
    content = LEDGER.read_bytes()
    for end in (*range(before, len(content), 23), len(content) - 1):
        LEDGER.write_bytes(content[:end])
        open_job().editor.label_document("002", "c")
        assert get_labels(open_job()).keys() == {
            "000",
            "002",
            *(["001"] if end == len(content) - 1 else []),
        }


def test_a_damaged_or_vanished_ledger_is_never_written_over():
    job = open_job()
    job.editor.label_document("000", "a")
    LEDGER.write_bytes(b"?\n" + LEDGER.read_bytes())
    with pytest.raises(UserError, match="line 1, is damaged"):
        open_job()
    LEDGER.unlink()
    with pytest.raises(UserError, match="removed or replaced"):
        job.editor.label_document("001", "a")


def test_a_batch_that_has_not_changed_is_not_read_again(monkeypatch):
    run_suggest()
    fill_batch("t-batch-1.csv")
    run_suggest()
    monkeypatch.delattr(file_import, "LabelFile")
    assert "Labels so far: 10 " in run_suggest()


def test_labels_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABEL_COUNT", 5)
    write_table(ROWS, {key: label for key, _, label in ROWS[:6]})
    with pytest.raises(UserError, match="6 labels; the limit is 5"):
        open_job()
    assert not LEDGER.parent.exists()


def test_the_directory_can_be_moved_and_used_from_anywhere(tmp_path_factory, monkeypatch):
    Path("classes.txt").write_text("sport\nfood\nmoney\n")
    run_suggest("--classes", "classes.txt")
    expected, directory = fill_batch("t-batch-1.csv"), Path.cwd()
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    directory.rename("moved")
    assert read_person_labels(table="moved/t.csv") == expected


def test_a_page_round_that_grows_label_by_label_is_one_step_of_progress():
    write_table(ROWS, {key: label for key, _, label in ROWS[:20]})
    job = open_job()
    for key, _, label in ROWS[20:23]:
        job.editor.label_document(key, label)
        progress = job.model.compute_status().progress
    assert [step.labels for step in progress] == [23]


def test_classes_are_ranked_by_the_last_fit_without_a_new_one():
    write_table(ROWS, {key: label for key, _, label in ROWS[:40]})
    job = open_job()
    assert job.model.rank_classes("050") == []
    job.model.write_predictions(Path("p.csv"))
    job.editor.label_document("041", "weather")
    row = read_frame("p.csv").iloc[50]
    ranking = job.model.rank_classes("050")
    assert (ranking[:2], len(ranking)) == ([row.label, row.second_label], 3)


def test_classes_of_equal_size_keep_their_order_whatever_the_hash_seed():
    write_table(ROWS, {key: "dcbafe"[int(key) % 6] for key, _, _ in ROWS[:24]})
    open_job()
    script = (
        "from pathlib import Path; from fewlabels.labelling.job.job import LabellingJob; "
        "print(*LabellingJob.open(Path('t.csv')).queries.get_label_counts(), sep='')"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert output.strip() == "dcbafe"
