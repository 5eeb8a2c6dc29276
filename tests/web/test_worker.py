"""Several annotator sessions on one model worker."""

from pathlib import Path

import pytest

from fewlabels.labelling.job.job import LabellingJob
from fewlabels.models.catalogue import BUILT_IN_CLASSIFIERS
from fewlabels.web.state import ServerState
from tests.support.data import generate_rows, write_csv

ROWS = generate_rows(120)
TRUE_LABELS = {key: label for key, _, label in ROWS}
TABLE_LABEL_COUNT = 20
JOB_OPTIONS = {"text_columns": ["text"], "id_column": "id", "features": "tfidf"}


@pytest.fixture
def training_sizes(monkeypatch):
    """A list that receives the number of labels of every SVM that is fitted."""
    sizes, fit = [], BUILT_IN_CLASSIFIERS["svm"]

    def record_and_fit(documents, labels, *arguments, **keywords):
        sizes.append(len(labels))
        return fit(documents, labels, *arguments, **keywords)

    monkeypatch.setitem(BUILT_IN_CLASSIFIERS, "svm", record_and_fit)
    return sizes


@pytest.fixture
def state(tmp_path, training_sizes, monkeypatch):
    """A server with sessions for ann and bob, whose queues are filled. It never polls."""
    monkeypatch.setattr("fewlabels.web.state.POLL_INTERVAL_SECONDS", 1e6)
    unlabelled_rows = [[key, text, ""] for key, text, _ in ROWS[TABLE_LABEL_COUNT:]]
    path = write_csv(tmp_path / "t.csv", ROWS[:TABLE_LABEL_COUNT] + unlabelled_rows)
    state = ServerState(path, lambda options, _: LabellingJob.open(path, options))
    state.open_job(JOB_OPTIONS, "ann")
    state.worker.get_session("bob").is_active = True
    state.worker.request_refit().result()
    yield state
    state.worker.run_task(state.close)


def label_queue(job, session):
    """Label every document in the session's queue, with no refit. Return their ids."""
    ids = []
    while (document_id := session.get_next_document()) is not None:
        job.editor.label_document(document_id, TRUE_LABELS[document_id], session.name)
        ids.append(document_id)
    return ids


def test_two_sessions_get_different_documents_from_one_fit(state, training_sizes):
    worker, labelled_ids = state.worker, []
    for _ in range(3):
        for session in map(worker.get_session, ("ann", "bob")):
            ids = label_queue(worker.job, session)
            assert len(ids) == 10
            labelled_ids += ids
        training_sizes.clear()
        worker.request_refit().result()
        label_count = TABLE_LABEL_COUNT + len(labelled_ids)
        assert training_sizes.count(label_count) == 1
        assert sum(worker.status.counts.values()) == label_count
    assert len(set(labelled_ids)) == 60


def test_sessions_share_an_audit_and_each_can_pause_it(state):
    worker = state.worker
    ann, bob = map(worker.get_session, ("ann", "bob"))
    audit_ids = worker.run_task(lambda: worker.job.dispatcher.start_audit(3, "ann"))
    assert [ann.get_next_document(), bob.get_next_document()] == audit_ids[:2]
    ann.is_audit_paused = True
    assert ann.get_next_document() not in [None, *audit_ids]
    assert bob.get_next_document() == audit_ids[1]


def test_the_documents_of_a_closed_page_return_to_the_pool(state, monkeypatch):
    worker = state.worker
    document_id = worker.get_session("ann").get_next_document()
    assert worker.job.dispatcher.lease_documents([document_id], "cy") == []
    monkeypatch.setattr("fewlabels.web.session.IDLE_TIMEOUT_SECONDS", -1)
    worker.poll_changes()
    assert worker.job.dispatcher.lease_documents([document_id], "cy") == [document_id]


def test_a_resting_worker_refills_queues_from_its_last_fit(state, training_sizes, monkeypatch):
    worker, labelled_ids = state.worker, []
    monkeypatch.setattr("fewlabels.web.worker.REST_FACTOR", 1e9)
    monkeypatch.setattr("fewlabels.web.worker.MAX_REST_SECONDS", 1e9)
    worker.request_refit().result()
    training_sizes.clear()
    for name in ("ann", "bob") * 3:
        labelled_ids += label_queue(worker.job, worker.get_session(name))
        worker.refit_if_stale()
        worker.run_task(lambda: None)
    assert len(set(labelled_ids)) == len(labelled_ids) >= 60
    assert training_sizes == []


def test_the_first_poll_requests_no_refit_unless_a_file_has_changed(state, monkeypatch):
    state.worker.job.dispatcher.create_batch("batch", 5, "cy")
    state.reopen_job(JOB_OPTIONS)
    state.worker.request_refit().result()
    requests = []
    monkeypatch.setattr(state.worker, "request_refit", lambda: requests.append(1))
    state.worker.poll_changes()
    assert not requests
    (path,) = state.worker.job.get_file_versions()
    Path(path).write_bytes(Path(path).read_bytes() + b"\n")
    state.worker.poll_changes()
    assert requests
