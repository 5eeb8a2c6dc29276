"""Several labels a document: what a job records, and which classes are unknown."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from fewlabels import UserError
from fewlabels.labelling.job.job import LabellingJob
from tests.support.labelling import (
    ROWS,
    fill_batch,
    parse_batch_path,
    read_frame,
    run_suggest,
    working_directory,  # noqa: F401
    write_frame,
    write_table,
)

IDS = [row[0] for row in ROWS]


def open_job(**options):
    defaults = {"id_column": "id", "features": "tfidf", "multi_label": True}
    return LabellingJob.open(Path("t.csv"), defaults | options)


def get_label_sets(job):
    return {key: view.labels for key, view in job.queries.get_labels().items()}


def get_label_matrix(job):
    """Return each training document's row of the label matrix, by id and class name."""
    with job.model.acquire_fit() as (_, fit):
        training_set = fit.training_set
        ids = map(fit.index.get_id, fit.index.get_digests(training_set.documents))
        rows = training_set.class_indices.tolist()
        return {
            key: dict(zip(training_set.class_names, row, strict=True))
            for key, row in zip(ids, rows, strict=True)
        }


def create_batch(job, size, **options):
    return job.dispatcher.create_batch("batch", size, **options).path


def test_no_class_differs_from_an_empty_cell_and_from_a_skip():
    path = create_batch(job := open_job(), 5)
    fill_batch(path, ["b; A", "None", "", "skip", '["a"]'])
    job.import_label_files()
    ids = read_frame(path).id.tolist()
    assert get_label_sets(open_job()) == {ids[0]: ("A", "b"), ids[1]: (), ids[4]: ("A",)}
    assert job.queries.get_skipped_ids() == [ids[3]]
    assert get_label_matrix(job)[ids[1]] == {"A": 0, "b": 0}


def test_reordering_a_cell_changes_nothing_and_editing_it_corrects_the_set():
    path = create_batch(job := open_job(), 2)
    fill_batch(path, ["a;b", "a;b"])
    job.import_label_files()
    fill_batch(path, ["B;a", "none"])
    notes = job.import_label_files()
    assert notes == [f'{path}, line 3: "no class" replaces the earlier label "a; b".']
    assert sorted(get_label_sets(job).values()) == [(), ("a", "b")]


@pytest.mark.parametrize("cell", ["a;skip", "none;a"])
def test_a_class_beside_a_special_word_is_refused_with_its_line(cell):
    path = create_batch(job := open_job(), 2)
    fill_batch(path, ["a", cell])
    with pytest.raises(UserError, match="line 3"):
        job.import_label_files()
    assert not get_label_sets(job)


def test_a_later_class_is_unknown_until_the_document_is_checked_again():
    job = open_job(classes=["a", "b"])
    for key, labels in zip(IDS, [["a"], [], ["b"], ["a", "c"], ["b"]], strict=False):
        job.editor.label_document(key, labels)
    assert [get_label_matrix(job)[key]["c"] for key in IDS[:5]] == [-1, -1, -1, 1, 0]
    assert get_label_matrix(job)[IDS[0]] == {"a": 1, "b": 0, "c": -1}

    job.editor.confirm_label(IDS[0], ["a"])
    action = job.editor.label_document(IDS[1], [])
    assert [get_label_matrix(open_job())[key]["c"] for key in IDS[:3]] == [0, 0, -1]
    assert job.editor.label_document(IDS[1], []) is None
    job.editor.undo_action(action.event_id)
    assert job.queries.get_unknown_classes(IDS[1]) == {"c"}


def test_a_class_that_is_listed_while_a_batch_is_out_is_unknown_for_that_batch():
    path = create_batch(open_job(classes=["a", "b"]), 2)
    fill_batch(path, ["a", "d"])
    job = open_job(classes=["a", "b", "c"])
    job.import_label_files()
    assert get_label_matrix(job)[read_frame(path).id[0]] == {"a": 1, "b": 0, "c": -1, "d": 0}


def test_a_class_list_is_known_to_the_labels_of_the_table():
    write_table(ROWS, {IDS[0]: "a", IDS[1]: "none"})
    assert get_label_matrix(open_job(classes=["a", "b"]))[IDS[0]] == {"a": 1, "b": 0}


def test_merging_two_classes_of_a_document_leaves_one_and_can_be_undone():
    job = open_job()
    job.editor.label_document(IDS[0], ["a", "b"])
    job.editor.label_document(IDS[1], ["c"])
    job.editor.rename_class("b", "a")
    job.editor.rename_class("c", "a")
    assert get_label_matrix(job) == {IDS[0]: {"a": 1}, IDS[1]: {"a": 1}}
    job.editor.undo_rename()
    job.editor.undo_rename()
    assert get_label_matrix(job)[IDS[0]] == {"a": 1, "b": 1, "c": -1}


def test_agreement_by_class_matches_scikit_learn():
    names, rng = ["a", "b", "c"], np.random.default_rng(0)
    job, first = open_job(classes=names), rng.random((30, 3)) < [0.5, 0.3, 0.2]
    second = first ^ (rng.random((30, 3)) < [0, 0.1, 0.3])
    for annotator, matrix in (("Ann", first), ("Bob", second)):
        for key, row in zip(IDS, matrix, strict=False):
            job.editor.label_document(key, np.array(names)[row].tolist(), annotator)
    (agreement,) = job.queries.compute_agreement()
    expected = {name: cohen_kappa_score(first[:, i], second[:, i]) for i, name in enumerate(names)}
    assert agreement.class_kappas == pytest.approx(expected)
    assert min(expected.values()) < agreement.kappa < 1
    assert agreement.agreed_count == (first == second).all(axis=1).sum()
    assert len(job.queries.get_disagreements()) == 30 - agreement.agreed_count


def test_a_dispute_names_its_classes_and_is_settled_as_a_set():
    job = open_job()
    job.editor.label_document(IDS[0], ["a", "b"], "Ann")
    job.editor.label_document(IDS[0], ["a", "c"], "Bob")
    assert job.queries.describe_unused_labels()[1].endswith("They differ in b, c.")
    fill_batch(job.dispatcher.create_batch("settle", 10).path, ["none"])
    job.import_label_files()
    assert get_label_sets(job) == {IDS[0]: ()}


def test_indicator_columns_are_the_classes_even_with_no_positive():
    frame = read_frame("t.csv").drop(columns="label").assign(a="", b="", c="")
    frame.loc[:2, ["a", "b", "c"]] = [["1", "1", "0"], ["0", "0", "0"], ["1", "0", "0"]]
    write_frame(frame, "t.csv")
    job = open_job(label_column="a,b,c")
    assert get_label_matrix(job)[IDS[1]] == {"a": 0, "b": 0, "c": 0}
    fill_batch(create_batch(job, 1), ["c"])
    (job := open_job()).import_label_files()
    assert sorted(get_label_sets(job).values()) == [(), ("a",), ("a", "b"), ("c",)]


def test_a_job_keeps_its_kind_once_someone_has_answered():
    fill_batch(parse_batch_path(run_suggest("-m", "2")), ["a", "b"])
    run_suggest()
    with pytest.raises(UserError, match="without --multi-label"):
        open_job()


def test_label_sets_are_not_read_as_single_labels_after_the_settings_are_lost():
    open_job().editor.label_document(IDS[0], ["a", "b"])
    Path("t.csv.fewlabels/settings.json").unlink()
    with pytest.raises(UserError, match="--multi-label"):
        open_job(multi_label=None)
    assert get_label_sets(open_job()) == {IDS[0]: ("a", "b")}


def test_a_single_label_job_refuses_a_set():
    with pytest.raises(UserError):
        open_job(multi_label=False).editor.label_document(IDS[0], ["a", "b"])


def write_indicators(**columns):
    """Write t.csv with the first cells of each indicator column, and no label column."""
    cells = {name: [*values, *[""] * (len(ROWS) - len(values))] for name, values in columns.items()}
    write_frame(read_frame("t.csv")[["id", "text"]].assign(**cells), "t.csv")


def test_the_filled_cells_of_a_later_indicator_column_are_known():
    write_indicators(a="101", b="010")
    open_job().editor.label_document(IDS[9], ["a"])
    write_indicators(a="101", b="010", c="10")
    job = open_job(label_column="a,b,c")
    assert [get_label_matrix(job)[IDS[row]]["c"] for row in (0, 1, 2, 9)] == [1, 0, -1, -1]
    assert open_job().version == job.version


def test_edited_indicator_cells_of_predictions_are_corrections():
    write_indicators(a="101", b="010")
    (job := open_job()).model.write_predictions(path := Path("p.csv"))
    frame = read_frame(path)
    frame.loc[[0, 5], ["a", "b"]] = [["0", "0"], ["1", "1"]]
    write_frame(frame, path)
    job.import_label_files([path])
    assert get_label_sets(job) == {IDS[0]: (), IDS[1]: ("b",), IDS[2]: ("a",), IDS[5]: ("a", "b")}


def test_a_first_batch_with_several_labels_is_read_once_the_option_is_given():
    fill_batch(parse_batch_path(run_suggest("-m", "3")), ["a", "b", "a;b"])
    with pytest.raises(SystemExit, match="--multi-label"):
        run_suggest()
    assert "Read 3 new labels" in run_suggest("--multi-label")
