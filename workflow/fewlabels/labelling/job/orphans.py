"""Finding people's labels whose id no longer has the text that was labelled."""

from dataclasses import dataclass, field

from fewlabels.labelling.annotations.resolution import Annotation
from fewlabels.labelling.spreadsheets.cells import is_edited_text
from fewlabels.labelling.store import JobStore


@dataclass
class OrphanedLabels:
    """Each is given by the digest of the text that was labelled."""

    edited: dict[str, int] = field(default_factory=dict)
    """The text was edited and has no label yet. The value is the row that has the id now."""
    moved: dict[str, int] = field(default_factory=dict)
    """The text is in another row. The value is the row that has the id now."""
    removed: list[str] = field(default_factory=list)


def get_manual_annotations(store: JobStore, digest: str) -> list[Annotation]:
    """Return the document's active annotations, except skips and the table's."""
    active = store.state.active_annotations.get(digest, ())
    return [a for a in active if a.author is not None and a.item.labels is not None]


def find_orphaned_labels(store: JobStore, *, skip_moved: bool = False) -> OrphanedLabels:
    """With `skip_moved`, only the texts that the table lacks are examined, which is far quicker."""
    state, index, has_ids, orphans = store.state, store.index, store.table.has_ids, OrphanedLabels()
    for digest in state.missing_digests if skip_moved else state.last_shown:
        shown = state.last_shown[digest]
        row = index.row_by_id.get(shown.document_id)
        is_unchanged = row is not None and index.digests[row] == digest
        if (
            is_unchanged
            or digest in state.external_texts
            or not get_manual_annotations(store, digest)
        ):
            continue
        if digest in index:
            if row is not None and has_ids:
                orphans.moved[digest] = row
        # Row numbers shift when a table grows or is sorted, so without ids the text must decide.
        elif row is None or not (
            has_ids or is_edited_text(index.texts[row][: len(shown.text) + 5], shown.text)
        ):
            orphans.removed.append(digest)
        elif index.digests[row] and not state.active_annotations.get(index.digests[row]):
            orphans.edited[digest] = row
    return orphans
