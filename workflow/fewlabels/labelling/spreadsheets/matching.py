"""Finding the document, batch and annotator of each labelled row of a file."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property

from fewlabels.base.errors import UserError
from fewlabels.labelling.annotations.events import EXCERPT_LENGTH, Event, EventItem
from fewlabels.labelling.documents import compute_digest
from fewlabels.labelling.spreadsheets.cells import (
    TRUNCATION_MARK,
    extract_letters,
    is_edited_text,
    is_same_text,
    normalize_cell,
)
from fewlabels.labelling.spreadsheets.reader import LabelledRow
from fewlabels.labelling.store import JobStore

type MatchedRow = tuple[LabelledRow, EventItem]


class RowMatcher:
    """Matches the rows of one file. `errors` collects the rows that cannot be matched.

    `file_batch` is the batch that was written to the file, if any.
    """

    def __init__(self, store: JobStore, file_batch: Event | None, *, is_own_file: bool) -> None:
        self._store, self._index, self._state = store, store.index, store.state
        self._file_batch, self._is_own_file = file_batch, is_own_file
        with store.mutex:
            self._batches = list(store.state.batches.values())
        self.batch_by_mark = {batch.mark: batch for batch in self._batches if batch.mark}
        self.errors: list[str] = []

    def match_rows(
        self, rows: list[LabelledRow], annotator: str, *, is_predictions: bool
    ) -> Iterator[MatchedRow]:
        """Yield each row with an unlabelled event item. A batch's owner overrides `annotator`."""
        rows_by_mark: dict[str, list[LabelledRow]] = {}
        for row in rows:
            rows_by_mark.setdefault(row.mark, []).append(row)
        marked = [self.batch_by_mark[mark] for mark in rows_by_mark if mark in self.batch_by_mark]
        # A row that was added to a batch has no mark, but belongs to the batch's owner.
        default_batch = marked[0] if len(marked) == 1 else self._file_batch
        for mark, group in rows_by_mark.items():
            batch = self.batch_by_mark.get(mark) if mark else default_batch
            is_own = bool(batch) or self._is_own_file
            batches = [] if is_predictions else [batch] if batch else self._batches
            assigned = _AssignedItems(item for each in batches for item in each.items)
            matches = []
            for row in group:
                try:
                    digest = self._find_digest(row, assigned, is_own=is_own)
                except UserError as error:
                    self.errors.append(str(error))
                else:
                    item = self._create_item(row, digest, is_own=is_own or is_predictions)
                    matches.append((row, item))
            if not (is_own or mark or is_predictions):
                batch = self._infer_batch({item.digest for _, item in matches}, annotator)
            batch_digests = set(self._state.get_batch_digests(batch)) if batch else set()
            for row, item in matches:
                item.annotator = batch.annotator if batch else annotator
                # A batch that was recovered without the ledger lists no documents.
                if batch and (item.digest in batch_digests or not batch_digests):
                    item.batch_id = batch.id
                yield row, item

    def _create_item(self, row: LabelledRow, digest: str | None, *, is_own: bool) -> EventItem:
        state, text_digest = self._state, compute_digest(row.text)
        item = EventItem(state.resolve_moved_digest(digest or text_digest), row.id)
        may_be_new = digest is None or (not is_own and item.digest == text_digest)
        if may_be_new and not state.has_document(item.digest):
            item.is_external, item.text = True, row.text
        elif item.digest not in state.last_shown:
            item.text = row.text[:EXCERPT_LENGTH]
            if item.digest in self._index:  # The file's id may be altered, or another table's.
                item = self._store.create_item(self._index.first_row_by_digest[item.digest])
        item.location = row.location
        return item

    def _infer_batch(self, digests: set[str], annotator: str) -> Event | None:
        """Return the batch that an unmarked file is a copy of, preferring picks to an audit."""
        candidates = [
            batch
            for batch in self._batches
            if annotator in ("", batch.annotator)
            and digests.issubset(self._state.get_batch_digests(batch))
        ]
        if len({batch.annotator for batch in candidates}) != 1:
            return None
        return max(candidates, key=lambda batch: (batch.purpose == "batch", batch.position))

    def _find_digest(
        self, row: LabelledRow, assigned: _AssignedItems, *, is_own: bool
    ) -> str | None:
        """Return the digest of the row's document, or None if its text is not in the table.

        The id and the text must not name different documents. Unless the file `is_own`, its ids may
        come from another table.
        """
        index, has_ids, digest = self._index, self._store.table.has_ids, compute_digest(row.text)
        by_id = list(assigned.by_id.get(normalize_cell(row.id), {}).values())
        table_row = index.row_by_id.get(row.id)
        table_digest = "" if table_row is None else index.digests[table_row]
        if digest and digest in (table_digest, *(item.digest for item in by_id)):
            return digest
        if table_row is not None and table_digest and has_ids and not by_id:
            by_id = [self._store.create_item(table_row)]
        if not digest:
            return _get_only_digest([i for i in by_id if i.document_id == row.id] or by_id, row)

        if digest in index or digest in assigned.digests:
            by_text = [digest]
        elif same := [item for item in by_id if is_same_text(row.text, self._get_text(item))]:
            return _get_only_digest([i for i in same if i.document_id == row.id] or same, row)
        else:
            by_text = self._find_by_letters(row.text)
        if by_text and by_id and (is_own or has_ids):
            raise UserError(
                f'{row.location} has the id "{row.id}" but the text of id '
                f'"{self._store.get_id(by_text[0])}". Was it pasted over, or was one column sorted '
                "without the others? Put the text or the id right."
            )
        if len(by_text) == 1:
            return by_text[0]
        if digest in self._state.history and not by_id:
            return digest
        if not (is_own or by_text):
            return None
        edited = [item for item in by_id if is_edited_text(row.text, self._get_text(item))]
        return _get_only_digest(edited, row)

    def _find_by_letters(self, text: str) -> list[str]:
        letters, by_letters = extract_letters(text.removesuffix(TRUNCATION_MARK)), self._by_letters
        if text.endswith(TRUNCATION_MARK):
            return [d for key in by_letters if key.startswith(letters) for d in by_letters[key]]
        return by_letters.get(letters, []) if letters else []

    @cached_property
    def _by_letters(self) -> dict[str, list[str]]:
        digests: dict[str, list[str]] = {}
        for digest, row in self._index.first_row_by_digest.items():
            digests.setdefault(extract_letters(self._index.texts[row]), []).append(digest)
        return digests

    def _get_text(self, item: EventItem) -> str:
        """Return the document's text, or its excerpt if it has left the table."""
        return self._store.get_text(item.digest) if item.digest in self._index else item.text


class _AssignedItems:
    """The documents of some batches, by digest and by the id that they had in the batch."""

    def __init__(self, items: Iterable[EventItem]) -> None:
        self.digests: set[str] = set()
        self.by_id: dict[str | Decimal, dict[str, EventItem]] = {}
        for item in items:
            self.digests.add(item.digest)
            self.by_id.setdefault(normalize_cell(item.document_id), {})[item.digest] = item


def _get_only_digest(items: list[EventItem], row: LabelledRow) -> str:
    if len(items) != 1:
        raise UserError(
            f'{row.location}: cannot tell which document this is, with the id "{row.id}" and that '
            "text. Restore its id and its text, or delete the row."
        )
    return items[0].digest
