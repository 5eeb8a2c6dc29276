"""Which annotator has which documents: pending batches, leases, and the overlap between people."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import Literal

from fewlabels.labelling.annotations.events import BatchPurpose, Event
from fewlabels.labelling.job.leases import Leases
from fewlabels.labelling.job.sampling_frames import save_sampling_frame
from fewlabels.labelling.spreadsheets.files import find_batch_copies
from fewlabels.labelling.store import JobStore

BATCH_TIMEOUT = timedelta(days=7)
# An annotator's share of overlapping documents is measured over this many of their last answers.
OVERLAP_WINDOW = 200
# Older annotations are not searched for overlap, so that a refill takes constant time.
MAX_OVERLAP_LOOKBACK = 2000

type Channel = BatchPurpose | Literal["page"]
"""How documents reach an annotator: on the page, or in a file with that purpose."""


class Assignments:
    """Documents are digests here. `overlap` is the share that a second annotator labels too.

    Call the methods with the store's mutex held, and `lease_documents` inside a transaction.
    """

    def __init__(self, store: JobStore, overlap: float) -> None:
        self._store, self._state, self._overlap = store, store.state, overlap
        self._leases = Leases(store.log.directory)

    def create_batch_event(
        self, digests: Iterable[str], purpose: BatchPurpose, annotator: str
    ) -> Event:
        """Return the event that assigns the documents. It is not appended yet."""
        if purpose == "audit":
            picks = (batch for batch in self.get_pending_batches() if batch.purpose == "batch")
            held = {digest for batch in picks for digest in self.get_unanswered(batch)}
            save_sampling_frame(self._store.log.directory, self._store.index, held)
        rows = map(self._store.index.first_row_by_digest.__getitem__, digests)
        items, number = list(map(self._store.create_item, rows)), self._state.next_batch_number
        return Event(
            "batch", annotator=annotator, batch_number=number, purpose=purpose, items=items
        )

    def get_unanswered(self, batch: Event) -> list[str]:
        """An audit takes anyone's answer. Any other batch needs a new answer from its owner."""
        state = self._state
        digests = [d for d in state.get_batch_digests(batch) if d in self._store.index]
        if batch.purpose == "audit":
            return [digest for digest in digests if not state.active_annotations.get(digest)]
        return [
            digest
            for digest in digests
            if not any(
                annotation.author == batch.annotator and annotation.event.position > batch.position
                for annotation in state.get_annotations(digest)
            )
        ]

    def get_pending_batches(self) -> list[Event]:
        """Return each annotator's last batch and every audit, if unfinished and not deleted.

        Picked documents return to the pool after BATCH_TIMEOUT. An audit's do not, since picking
        the hard ones out of it would overstate the model's accuracy.
        """
        state = self._state
        latest: dict[str | tuple[str, str], Event] = {}
        for batch in state.batches.values():
            latest.pop(batch.undone_id, None)
            latest[batch.id if batch.purpose == "audit" else (batch.annotator, batch.purpose)] = (
                batch
            )
        oldest = (datetime.now(UTC) - BATCH_TIMEOUT).isoformat(timespec="seconds")
        batches = [
            batch
            for batch in latest.values()
            if (batch.purpose == "audit" or batch.timestamp > oldest) and self.get_unanswered(batch)
        ]
        copies = find_batch_copies(self._store, [batch.file for batch in batches if batch.file])

        def has_file(batch: Event) -> bool:
            accesses = (state.last_access_by_file.get(name, batch) for name in copies[batch.file])
            is_current = state.last_write_by_file[batch.file] is batch
            return is_current and not all(access.is_foreign for access in accesses)

        return [batch for batch in batches if not batch.file or has_file(batch)]

    def get_pending_audits(self, annotator: str | None) -> list[Event]:
        """Return the page's audits, which anyone may answer, and those in the annotator's files."""
        batches = (batch for batch in self.get_pending_batches() if batch.purpose == "audit")
        return [batch for batch in batches if not batch.file or batch.annotator == annotator]

    def get_audit_digests(self, batches: Iterable[Event]) -> list[str]:
        """Return the unanswered documents of the audits among `batches`, in their random order."""
        audits = (batch for batch in batches if batch.purpose == "audit")
        return list(dict.fromkeys(d for batch in audits for d in self.get_unanswered(batch)))

    def find_batch_id(self, digest: str, annotator: str) -> str:
        """Return the id of the pending batch that this annotator's answer belongs to, or ""."""
        for batch in reversed(self.get_pending_batches()):
            is_theirs = batch.annotator == annotator or batch.purpose == "audit"
            if is_theirs and digest in self._state.get_batch_digests(batch):
                return batch.id
        return ""

    def get_holders(self, annotator: str, channel: Channel) -> dict[str, set[str]]:
        """Return who has each document, other than this annotator through this channel."""
        held = list(self._leases.read_other_leases())
        for name, digests in self._leases.digests_by_annotator.items():
            if (name, "page") != (annotator, channel):
                held.append((name, digests))
        for batch in self.get_pending_batches():
            if channel == "page":
                is_own = batch.purpose == "audit" and (
                    not batch.file or batch.annotator == annotator
                )
            else:
                is_own = bool(batch.file) and (batch.annotator, batch.purpose) == (
                    annotator,
                    channel,
                )
            if not is_own:
                held.append((batch.annotator, self.get_unanswered(batch)))
        holders: dict[str, set[str]] = {}
        for name, digests in held:
            for digest in filter(self._state.has_document, digests):
                holders.setdefault(digest, set()).add(name)
        return holders

    def is_open(self, digest: str, annotator: str, holders: Collection[str] = ()) -> bool:
        """Return whether the annotator may be asked about a document that `holders` have too."""
        if not (self._state.active_annotations.get(digest) or holders):
            return True
        return bool(self._overlap) and self._needs_second_annotator(digest, annotator, holders)

    def select_open(self, digests: Iterable[str], annotator: str, channel: Channel) -> list[str]:
        """Return those of `digests` that nobody has taken since they were proposed."""
        holders = self.get_holders(annotator, channel)
        return [d for d in digests if self.is_open(d, annotator, holders.get(d, ()))]

    def lease_documents(self, digests: Iterable[str], annotator: str) -> list[str]:
        """Replace the annotator's lease by those of `digests` that are open, and return them."""
        leased = self.select_open(digests, annotator, "page")
        self._leases.set_lease(annotator, leased)
        return leased

    def select_overlap_documents(
        self, annotator: str, channel: Channel, count: int, queued: Sequence[str]
    ) -> dict[int, str]:
        """Return the documents that another labels too, by index among the next `count`.

        A document counts toward the share of both its annotators, so it is taken from whoever is
        furthest below their own share.
        """
        if not (annotator and self._overlap):
            return {}
        holders = self.get_holders(annotator, channel)
        excluded = {*self.get_audit_digests(self.get_pending_batches()), *queued}
        # For each annotator: how many shared documents are due, and which could be shared.
        deficits: defaultdict[str, float] = defaultdict(float)
        candidates: defaultdict[str, list[str]] = defaultdict(list)
        document_counts: Counter[str] = Counter()
        recent = islice(reversed(self._state.history), MAX_OVERLAP_LOOKBACK)
        for digest in dict.fromkeys(chain(queued, holders, recent)):
            names = self._get_authors(digest).union(holders.get(digest, ()))
            names |= {annotator} if digest in queued else set()
            for name in sorted(names):
                document_counts[name] += 1
                if document_counts[name] <= OVERLAP_WINDOW:
                    deficits[name] += self._overlap - (len(names) > 1)
                if (
                    len(candidates[name]) < count
                    and digest in self._store.index
                    and digest not in excluded
                    and self._needs_second_annotator(digest, annotator, holders.get(digest, ()))
                ):
                    candidates[name].append(digest)
        chosen: dict[int, str] = {}
        for index in range(count):
            deficits[annotator] += self._overlap
            donors = [name for name, digests in candidates.items() if digests]
            is_due = deficits[annotator] >= 1 - 1e-9 and len(chosen) < self._overlap * count - 1e-9
            if is_due and donors:
                donor = max(donors, key=deficits.__getitem__)
                chosen[index] = candidates[donor].pop(0)
                deficits[annotator] -= 1
                deficits[donor] -= 1
        return chosen

    def _get_authors(self, digest: str) -> set[str]:
        return {a.author for a in self._state.get_annotations(digest) if a.author is not None}

    def _needs_second_annotator(self, digest: str, annotator: str, holders: Iterable[str]) -> bool:
        """Return whether exactly one other named person has the document, and it is not settled."""
        state, authors = self._state, self._get_authors(digest)
        others = authors.union(holders)
        is_from_table = bool(state.active_annotations.get(digest)) and not authors
        return (
            bool(annotator)
            and len(others) == 1
            and not others & {annotator, ""}
            and not is_from_table
            and digest not in state.skipped
            and digest not in state.audited
            and not any(a.item.mode == "settle" for a in state.get_annotations(digest))
        )
