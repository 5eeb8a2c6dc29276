"""State directories that earlier versions wrote open whole.

The two of format 1 were left by 7f7311d after batches that were deleted, saved as xlsx, renamed
and edited since, with a skip, a half-filled audit and predictions; their table was then reversed
and lost a labelled row. as-read-then.csv is what that version went on to read from them.
"""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from fewlabels.labelling.job.job import LabellingJob
from tests.support.data import ROOT
from tests.support.labelling import edit_row, read_frame, read_person_labels, run_command

STATE_DIRECTORY = Path("t.csv.fewlabels")


@pytest.fixture
def copy_stored_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.copytree(ROOT / "tests" / "stored" / name, ".", dirs_exist_ok=True)


def read_expected_labels():
    frame = read_frame("as-read-then.csv")
    return dict(zip(frame.text, frame.label, strict=True))


def test_the_smallest_state_of_format_1_opens(copy_stored_job):
    copy_stored_job("format-1")
    assert read_person_labels() == {
        "goal match": "sport",
        "oven flour": "food",
        "team coach": "sport",
    }


@pytest.mark.parametrize(("name", "label_count"), [("format-1-ids", 30), ("format-1-numbered", 29)])
def test_format_1_gives_the_labels_that_it_gave_then(copy_stored_job, name, label_count):
    copy_stored_job(name)
    original_log = (STATE_DIRECTORY / "labels.jsonl").read_bytes()
    output = run_command("suggest", "t.csv")
    assert "Read 3 new labels" in output
    assert f"Labels so far: {label_count} " in output
    assert "1 skipped" in output
    assert "random audit of 6 " in output
    assert "no longer has 1 labelled document" in output
    assert read_person_labels() == read_expected_labels()
    assert (STATE_DIRECTORY / "format-1" / "labels.jsonl").read_bytes() == original_log

    assert len(LabellingJob.open(Path("t.csv")).dispatcher.get_pending_audit()) == 2
    run_command("predict", "t.csv")  # Its own untouched output may still be replaced.
    text = read_frame("done.csv").text[0]
    edit_row("done.csv", text, label="fixed")
    assert read_person_labels() == read_expected_labels() | {text: "fixed"}


@pytest.mark.parametrize("write_count", range(4))
def test_a_migration_that_is_killed_can_be_run_again(copy_stored_job, monkeypatch, write_count):
    copy_stored_job("format-1-ids")
    replace, allowed_writes = Path.replace, iter(range(write_count))

    def replace_or_interrupt(self, target):
        if next(allowed_writes, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_or_interrupt)
        LabellingJob.open(Path("t.csv"))
    assert read_person_labels() == read_expected_labels()


def test_format_1_with_its_event_log_lost_is_recovered_from_the_batches(copy_stored_job):
    copy_stored_job("format-1-numbered")
    (STATE_DIRECTORY / "labels.jsonl").unlink()
    assert "was missing" in run_command("suggest", "t.csv")
    assert read_person_labels().items() < read_expected_labels().items()
    assert (
        set(read_frame("t-batch-3.xlsx").text.str.removeprefix("'")) < read_person_labels().keys()
    )


def test_format_2_opens(copy_stored_job):
    copy_stored_job("format-2")
    job = LabellingJob.open(Path("t.csv"))
    assert job.import_label_files() == []
    assert {
        job.queries.get_text(key): (annotation.label, annotation.annotator, annotation.is_audit)
        for key, annotation in job.queries.get_labels().items()
    } == {
        "goal match": ("sport", "", False),
        "bank loan today": ("money", "ann", False),
        "shares profit": ("money", "", False),
        "oven flour": ("food", "bob", True),
        "bake dinner": ("food", "bob", True),
        "tax credit": ("travel", "cy", False),
    }
    assert job.queries.get_skipped_ids() == ["3"]
    assert list(map(str, job.queries.get_disagreements()["6"])) == [
        '"sport" by ann in t-batch-1-ann.csv, line 2',
        '"travel" by bob on the page',
    ]
    assert job.queries.get_class_names() == ["sport", "food", "money", "travel"]


def test_format_3_opens(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests" / "stored" / "format-3", tmp_path / "job"))
    job = LabellingJob.open(Path("t.csv"))
    assert job.import_label_files() == []
    labels = job.queries.get_labels()
    assert {key: (view.label, view.annotator, view.is_audit) for key, view in labels.items()} == {
        "000": ("food", "bob", False),
        "003": ("cash", "ann", False),
        "006": ("food", "ann", False),
        "008": ("food", "bob", True),
    }
    assert job.queries.get_skipped_ids() == ["007"]
    assert list(job.queries.get_disagreements()) == ["001"]
    assert job.dispatcher.get_pending_audit() == ["002", "010"]
    assert job.queries.get_class_names() == ["food", "cash"]


def test_a_later_format_is_refused(copy_stored_job):
    copy_stored_job("format-2")
    (STATE_DIRECTORY / "settings.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(SystemExit, match="later fewlabels"):
        run_command("suggest", "t.csv")
