"""Keeping people's answers with their rows when a job's text or id column changes."""

from copy import replace

from fewlabels.labelling.annotations.events import Event
from fewlabels.labelling.documents import DocumentIndex
from fewlabels.labelling.store import JobStore


def move_answers(store: JobStore, old_index: DocumentIndex) -> None:
    """Move answers and assignments to the new text of their row. Call this in a transaction.

    `old_index` has the same rows as `store.index`, read with the old columns. An answer is not
    moved to an empty text or to one that has another answer. It stays in the log, and holds again
    once the columns are changed back.
    """
    state, index = store.state, store.index
    answered = {
        digest: None
        for digest in state.history
        if any(annotation.author is not None for annotation in state.get_annotations(digest))
    }
    assigned = (d for batch in state.batches.values() for d in state.get_batch_digests(batch))
    taken, items = {"", *answered}, []
    for digest in filter(old_index.__contains__, answered | dict.fromkeys(assigned)):
        if digest in index:  # Only its id may have changed.
            row = index.first_row_by_digest[digest]
        elif index.digests[row := _find_shown_row(store, old_index, digest)] in taken:
            continue
        taken.add(index.digests[row])
        items.append(replace(store.create_item(row), previous_digest=digest))
    if items:
        store.append_event(Event("move", items=items))


def _find_shown_row(store: JobStore, index: DocumentIndex, digest: str) -> int:
    """Return the row of `index` that a person last saw the text in, of those that have it."""
    shown = store.state.last_shown.get(digest)
    row = index.row_by_id.get(shown.document_id) if shown else None
    if row is None or index.digests[row] != digest:
        return index.first_row_by_digest[digest]
    return row
