"""The index from rows and ids to documents. Copies of one text are one document."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from fewlabels.base import limits
from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.errors import UserError
from fewlabels.base.texts import coerce_text, make_text_key
from fewlabels.corpus.documents import compute_canonical_order
from fewlabels.models.guesses import Guesses

NO_DOCUMENT = -1


def compute_digest(text: str) -> str:
    """Return a digest that is equal for copies of `text`, and empty for an empty text."""
    key = make_text_key(text).encode(errors="replace")
    return hashlib.sha256(key).hexdigest()[:16] if key else ""


class Pool(NamedTuple):
    """The learner's numbering of the documents, which sorting the table does not change."""

    rows: Indices
    """The rows that have a text, in canonical order."""
    document_rows: list[int]
    """For each document, the row whose text and id it is given to the features with."""
    document_by_row: Indices
    document_by_digest: dict[str, int]
    copy_counts: Indices


class RowGuesses(NamedTuple):
    """The guess of each row of the table, which is "" if it has none, and its confidence."""

    values: list[str]
    confidences: Floats | None


class DocumentIndex:
    """Annotations refer to a document by its digest, and the learner by its index in `pool`."""

    def __init__(
        self,
        texts: list[str],
        ids: list[Any],
        digests: list[str] | None = None,
        row_guesses: RowGuesses | None = None,
    ) -> None:
        self.texts, self.ids, self.row_guesses = texts, ids, row_guesses
        self.digests = digests or list(map(compute_digest, texts))
        self.first_row_by_digest = dict(zip(self.digests[::-1], range(len(ids))[::-1], strict=True))
        self.first_row_by_digest.pop("", None)

    @classmethod
    def from_values(cls, values: Iterable[str | None], ids: Iterable[Hashable] | None) -> Self:
        """Validate and index texts given in Python. `ids` defaults to their positions."""
        if isinstance(values, str | pd.DataFrame):
            raise UserError("Give a list of texts, or a DataFrame to `Labeller.from_frame`.")
        texts = list(map(coerce_text, values))
        ids = list(range(len(texts)) if ids is None else ids)
        if len(ids) != len(texts):
            raise UserError(f"There are {len(texts):,} texts but {len(ids):,} ids.")
        if len(texts) > limits.MAX_DOCUMENT_COUNT:
            raise UserError(
                f"There are {len(texts):,} texts; the limit is {limits.MAX_DOCUMENT_COUNT:,}."
            )
        if len(set(ids)) < len(ids):
            raise UserError(f"The id {Counter(ids).most_common(1)[0][0]!r} is repeated.")
        return cls(texts, ids)

    def __contains__(self, digest: object) -> bool:
        return digest in self.first_row_by_digest

    def __len__(self) -> int:
        return len(self.first_row_by_digest)

    @cached_property
    def row_by_id(self) -> dict[Any, int]:
        return {document_id: row for row, document_id in enumerate(self.ids)}

    @cached_property
    def pool(self) -> Pool:
        rows: Indices = np.flatnonzero(list(map(bool, self.digests)))
        rows = rows[compute_canonical_order([str(self.ids[row]) for row in rows.tolist()])]
        by_digest: dict[str, int] = {}
        documents = [by_digest.setdefault(self.digests[r], len(by_digest)) for r in rows.tolist()]
        _, first, copy_counts = np.unique(documents, return_index=True, return_counts=True)
        by_row = np.full(len(self.ids), NO_DOCUMENT)
        by_row[rows] = documents
        return Pool(rows, rows[first].tolist(), by_row, by_digest, copy_counts)

    @cached_property
    def pool_texts(self) -> list[str]:
        return [self.texts[row] for row in self.pool.document_rows]

    @cached_property
    def guesses(self) -> Guesses | None:
        """The guesses by pool document. Rows that were appended have none."""
        if self.row_guesses is None:
            return None
        documents = self.pool.document_by_row[: len(self.row_guesses.values)]
        return Guesses.from_rows(*self.row_guesses, documents, len(self))

    def append_rows(self, texts: list[str], ids: list[Any]) -> DocumentIndex:
        """Return an index that has further rows after these."""
        if not texts:
            return self
        digests = [*self.digests, *map(compute_digest, texts)]
        return DocumentIndex(self.texts + texts, self.ids + ids, digests, self.row_guesses)

    def get_rows(self, ids: Iterable[Hashable]) -> list[int]:
        """Return the row of each id that a user gave, or raise UserError for an unknown one."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            raise UserError(f"Give a list of ids, such as [{ids!r}].")
        rows = []
        for key in ids:
            if not isinstance(key, Hashable) or key not in self.row_by_id:
                raise UserError(f"No document has the id {key!r}. The first id is {self.ids[0]!r}.")
            rows.append(self.row_by_id[key])
        return rows

    def get_id(self, digest: str) -> Any:
        """Return the id of the first row that holds the document."""
        return self.ids[self.first_row_by_digest[digest]]

    def get_digests(self, documents: Indices | Sequence[int]) -> list[str]:
        return [self.digests[self.pool.document_rows[document]] for document in documents]

    def build_mask(self, digests: Iterable[str]) -> Mask:
        """Return a mask over the pool. Digests that are not in the index are ignored."""
        mask, by_digest = np.zeros(len(self), bool), self.pool.document_by_digest
        mask[[by_digest[digest] for digest in digests if digest in by_digest]] = True
        return mask
