"""Two copies of a state directory diverge, and a sync tool or git brings them together."""

import contextlib
import shutil
from pathlib import Path

import pytest

from fewlabels.labelling.documents import compute_digest
from fewlabels.labelling.job.job import LabellingJob
from tests.support.data import ROOT
from tests.support.labelling import (
    ROWS,
    edit_row,
    fill_batch,
    read_frame,
    read_person_labels,
    run_suggest,
    working_directory,  # noqa: F401
)

LEDGER = Path("t.csv.fewlabels/labels.jsonl")


def split_ledgers(ours, theirs):
    """Return the lines that both ledgers start with, and each one's further lines."""
    ours, theirs = ours.splitlines(keepends=True), theirs.splitlines(keepends=True)
    common = [a for a, b in zip(ours, theirs, strict=False) if a == b]
    return (b"".join(lines) for lines in (common, ours[len(common) :], theirs[len(common) :]))


def save_conflicted_copy(ours, theirs):
    LEDGER.write_bytes(ours)
    LEDGER.with_stem("labels (conflicted copy 2027-01-08)").write_bytes(theirs)


def save_conflicted_directory(ours, theirs):
    LEDGER.write_bytes(ours)
    (directory := Path("t.csv (conflicted copy).fewlabels")).mkdir()
    (directory / LEDGER.name).write_bytes(theirs)


def merge_both_sides(ours, theirs):
    LEDGER.write_bytes(b"".join(split_ledgers(ours, theirs)))


def merge_with_markers(ours, theirs):
    LEDGER.write_bytes(
        b"%s<<<<<<< HEAD\n%s=======\n%s>>>>>>> b\n" % (*split_ledgers(ours, theirs),)
    )


def concatenate_ledgers(ours, theirs):
    LEDGER.write_bytes(ours + theirs)


@pytest.fixture(
    params=[
        save_conflicted_copy,
        save_conflicted_directory,
        merge_both_sides,
        merge_with_markers,
        concatenate_ledgers,
    ]
)
def merge_ledgers(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["ours first", "theirs first"])
def synchronize(request, merge_ledgers):
    """A function that brings the directory `other` into the working directory."""

    def synchronize_directories(other):
        for path in other.glob("t-*.csv"):
            if not Path(path.name).exists():
                shutil.copy(path, path.name)
            elif Path(path.name).read_bytes() != path.read_bytes():
                shutil.copy(path, f"{path.stem} (conflicted copy 2027-01-08).csv")
        ledgers = [LEDGER.read_bytes(), (other / LEDGER).read_bytes()]
        merge_ledgers(*(ledgers[::-1] if request.param else ledgers))

    return synchronize_directories


@pytest.fixture
def copy_job(tmp_path_factory):
    return lambda: shutil.copytree(".", tmp_path_factory.mktemp("other"), dirs_exist_ok=True)


def open_job():
    return LabellingJob.open(Path("t.csv"), {"id_column": "id", "features": "tfidf"})


def get_labels(job):
    return {key: annotation.label for key, annotation in job.queries.get_labels().items()}


def test_picks_and_an_audit_with_the_same_batch_number_stay_apart(synchronize, copy_job):
    run_suggest()
    first = fill_batch("t-batch-1.csv")
    other = copy_job()
    run_suggest()
    picks = fill_batch("t-batch-2.csv")
    run_suggest()
    with contextlib.chdir(other):
        run_suggest("--audit", "20")
        audit = fill_batch("t-audit-2.csv")
        run_suggest()
    synchronize(other)
    assert read_person_labels() == first | picks | audit
    queries = open_job().queries
    audited = {queries.get_text(key) for key, o in queries.get_labels().items() if o.is_audit}
    assert audited == audit.keys()
    assert sum(queries.get_label_counts().values()) == len((first | picks).keys() - audit)


def test_two_batches_of_one_name_are_both_read_and_can_be_corrected(synchronize, copy_job):
    open_job()
    other = copy_job()
    run_suggest()
    expected = fill_batch("t-batch-1.csv")
    read_person_labels()
    with contextlib.chdir(other):
        run_suggest("--strategy", "random")
        theirs = fill_batch("t-batch-1.csv")
    synchronize(other)
    assert read_person_labels() == expected | theirs
    text = next(text for text in read_frame("t-batch-1.csv").text if text not in theirs)
    edit_row("t-batch-1.csv", text, label="fixed")
    assert read_person_labels() == expected | theirs | {text: "fixed"}


def test_concurrent_answers_are_disputed_and_a_later_one_replaces_both(synchronize, copy_job):
    open_job().editor.label_document("000", "old")
    other = copy_job()
    open_job().editor.label_document("000", "a")
    with contextlib.chdir(other):
        open_job().editor.label_document("000", "b")
    synchronize(other)
    job = open_job()
    assert {annotation.label for annotation in job.queries.get_disagreements()["000"]} == {"a", "b"}
    job.editor.label_document("000", "b")
    assert get_labels(open_job()) == {"000": "b"}


@pytest.mark.parametrize("stored_name", [None, "format-2"])
def test_an_undo_takes_back_only_its_own_copys_event(synchronize, copy_job, stored_name):
    if stored_name:
        shutil.copytree(ROOT / "tests" / "stored" / stored_name, ".", dirs_exist_ok=True)
    expected, other = get_labels(open_job()), copy_job()
    key = read_frame("t.csv").id[4]
    open_job().editor.label_document(key, "kept", "dan")
    with contextlib.chdir(other):
        editor = open_job().editor
        editor.undo_action(editor.label_document(key, "undone", "dan").event_id, "dan")
    synchronize(other)
    assert get_labels(open_job()) == expected | {key: "kept"}


def test_format_2_ledgers_that_reused_numbers_are_merged(merge_ledgers):
    open_job()
    digests = [compute_digest(text) for _, text, _ in ROWS]

    def format_ledger(purpose, row):
        item = f'"digest":"{digests[row]}","id":"00{row}"'
        return (
            f'{{"kind":"batch","number":1,"batch":1,"purpose":"{purpose}","items":[{{{item}}}]}}\n'
            f'{{"kind":"label","number":2,"items":[{{{item},"label":"a","batch":1}}]}}\n'
        ).encode()

    merge_ledgers(format_ledger("batch", 0), format_ledger("audit", 1))
    labels = open_job().queries.get_labels()
    assert {key: annotation.is_audit for key, annotation in labels.items()} == {
        "000": False,
        "001": True,
    }


def test_a_users_own_json_lines_in_the_state_directory_are_left_alone():
    open_job()
    LEDGER.with_stem("labels-export").write_text('{"id": 1, "text": "goal", "label": "a"}\n')
    assert get_labels(open_job()) == {}
