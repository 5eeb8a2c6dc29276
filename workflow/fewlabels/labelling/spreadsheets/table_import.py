"""Turning the label cells that have changed in the table into an event."""

import math
from collections.abc import Iterator
from itertools import compress

from fewlabels.base.errors import UserError
from fewlabels.base.formatting import format_count, format_excerpt
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import Event, EventItem, UpdateMode, make_label_set_key
from fewlabels.labelling.annotations.resolution import Annotation, select_last_event
from fewlabels.labelling.annotations.state import AnnotationState
from fewlabels.labelling.store import JobStore


def import_table_labels(store: JobStore, *, is_new_column: bool) -> list[str]:
    """Record the table's changed labels, and return notes. Call this inside a transaction.

    A label whose cell was emptied stays. It is withdrawn only if another label column is now in
    use, if it has been declared to mean not labelled, or if emptying that cell ends a dispute.
    """
    table, state, previous = store.table, store.state, _get_previous_cells(store)
    items = list(_find_changed_cells(store, previous))
    missing_keys = set(map(make_label_key, table.config.missing_labels))
    retained = []
    for digest in (digest for digest in previous if digest not in table.labelled_rows):
        annotation = previous[digest][0]
        is_overruled = (
            table.row_labels and digest in state.disputed and not _is_only_source(state, digest)
        )
        if is_new_column or is_overruled or _is_missing(annotation, missing_keys):
            items.append(EventItem(digest, annotation.item.document_id, mode="withdraw"))
        elif annotation.item.labels is not None and _is_only_source(state, digest):
            retained.append(annotation.item)
    if items:
        store.append_event(Event("table", items=items))
    notes = list(_describe_retained_labels(store, retained))
    if is_new_column and previous:
        notes.append(
            f'The labels now come from the column "{table.label_column}", so the '
            f"{format_count(len(previous), 'label')} of the earlier column no longer count."
        )
    return notes


def check_skip_word(store: JobStore) -> None:
    """Refuse the skip word in the table, except in place of a label that the table had before."""
    skip_key = make_label_key(store.skip_word)
    if not (spellings := {n for n in store.table.class_names if make_label_key(n) == skip_key}):
        return
    previous = _get_previous_cells(store)
    for row, labels in store.table.row_labels.items():
        is_withdrawal = len(labels) == 1 and store.index.digests[row] in previous
        if spellings.intersection(labels) and not is_withdrawal:
            raise create_skip_word_error(store.table.format_location(row), store.skip_word)


def create_skip_word_error(location: str, skip_word: str) -> UserError:
    return UserError(
        f'{location} has the label "{skip_word}", which in a batch would set a document aside. '
        "Choose another word for that with --skip-label."
    )


def _get_previous_cells(store: JobStore) -> dict[str, list[Annotation]]:
    """Return, by digest, the labels that the table last gave to each document."""
    previous = {}
    for digest, history in store.state.history.items():
        cells = select_last_event([a for a in history if a.author is None])
        if cells and cells[0].item.mode != "withdraw":
            previous[digest] = cells
    return previous


def _is_only_source(state: AnnotationState, digest: str) -> bool:
    """Return whether all of the document's active annotations are the table's."""
    return all(annotation.author is None for annotation in state.active_annotations[digest])


def _is_missing(annotation: Annotation, missing_keys: set[str]) -> bool:
    """Return whether the annotation has only words that now mean not labelled."""
    keys = make_label_set_key(annotation.item.labels)
    return bool(keys and keys <= missing_keys)


def _find_changed_cells(
    store: JobStore, previous: dict[str, list[Annotation]]
) -> Iterator[EventItem]:
    state = store.state
    label_sets = {labels: store.parse_skip(labels) for labels in {*store.table.row_labels.values()}}
    completed = _find_completed_documents(store, previous)
    for digest, rows in store.table.labelled_rows.items():
        cells = [label_sets[labels] for labels in rows]
        before = [] if digest in completed else previous.get(digest, [])
        if set(cells) == {annotation.item.labels for annotation in before}:
            continue
        # A cell that was only respelled, or updated after a rename, corrects nothing.
        names = {labels and state.classes.resolve_labels(labels) for labels in cells}
        mode: UpdateMode = "repeat" if names == set(map(state.get_labels, before)) else "correct"
        for labels, row in zip(cells, rows.values(), strict=True):
            yield EventItem(digest, store.index.ids[row], labels, mode)


def _find_completed_documents(store: JobStore, previous: dict[str, list[Annotation]]) -> set[str]:
    """Return the documents with a filled cell in an indicator column newer than their label.

    Their sets may be unchanged, but that column's class is no longer unknown for them.
    """
    state, documents, completed = store.state, store.table.documents, set[str]()
    if not documents.indicator_columns:
        return completed
    positions = {
        digest: cells[0].event.position
        for digest, cells in previous.items()
        if any(cells[0] is annotation for annotation in state.active_annotations[digest])
    }
    oldest = min(positions.values(), default=math.inf)
    starts = dict.fromkeys(store.table.class_names, math.inf) | state.classes.first_positions
    for column, name in documents.indicator_columns.items():
        if (start := starts.get(state.classes.resolve_label(name), 0)) > oldest:
            filled = compress(store.index.digests, documents.table.get_cells(column) != "")
            completed.update(digest for digest in filled if positions.get(digest, start) < start)
    return completed


def _describe_retained_labels(store: JobStore, items: list[EventItem]) -> Iterator[str]:
    table, index = store.table, store.index
    if emptied := [item for item in items if item.digest in index]:
        yield (
            f"{table.path} no longer shows {format_count(len(emptied), 'label')} that it had, such "
            f'as that of "{format_excerpt(store.get_text(emptied[0].digest))}". They stay. To '
            f'withdraw one, type "{store.skip_word}" in its cell.'
        )
    # If the row with the same id has the same label, its text was edited and the label followed.
    if removed := [
        item
        for item in items
        if item.digest not in index
        and table.row_labels.get(index.row_by_id.get(item.document_id, -1)) != item.labels
    ]:
        yield (
            f"{table.path} no longer has {format_count(len(removed), 'row')} that it had a label "
            f"for, such as id {removed[0].document_id}. Their labels are kept, unused."
        )
