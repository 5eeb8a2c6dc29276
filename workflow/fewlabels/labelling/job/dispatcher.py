"""Giving documents to annotators: the model's picks, audit samples and disputes to settle."""

from collections.abc import Iterable
from copy import replace
from pathlib import Path

from fewlabels.labelling.annotations.events import BatchPurpose, Event
from fewlabels.labelling.job.assignment import Assignments, Channel
from fewlabels.labelling.job.model import JobModel
from fewlabels.labelling.job.queries import JobQueries
from fewlabels.labelling.job.settings import BatchRecord, JobSettings
from fewlabels.labelling.spreadsheets import batches
from fewlabels.labelling.spreadsheets.batches import Batch
from fewlabels.labelling.store import JobStore


class Dispatcher:
    """Combines the model's choices with the assignments. Its public methods use the table's ids."""

    def __init__(
        self, store: JobStore, assignments: Assignments, model: JobModel, queries: JobQueries
    ) -> None:
        self._store, self._assignments, self._model, self._queries = (
            store,
            assignments,
            model,
            queries,
        )
        self._normalize_annotator = store.state.normalize_annotator

    def is_open(self, document_id: str, annotator: str = "") -> bool:
        """Return whether the annotator may still be asked about the document."""
        digest = self._store.get_digest(document_id)
        with self._store.mutex:
            return self._assignments.is_open(digest, self._normalize_annotator(annotator))

    def get_pending_audit(self, annotator: str | None = "") -> list[str]:
        """Return the unanswered ids of the page's audit and, unless None, the annotator's files."""
        with self._store.mutex:
            audits = self._assignments.get_pending_audits(
                annotator and self._normalize_annotator(annotator)
            )
            return self._get_ids(self._assignments.get_audit_digests(audits))

    def lease_first_open(self, ids: Iterable[str], queued: list[str], annotator: str) -> str | None:
        """Lease the first of `ids` that nobody has, beside those `queued`, and return it."""
        with self._store.begin_transaction():
            holders = self._assignments.get_holders(self._normalize_annotator(annotator), "page")
            first = next((key for key in ids if self._store.get_digest(key) not in holders), None)
            self.lease_documents([*queued, *filter(None, [first])], annotator)
            return first

    def lease_documents(self, ids: Iterable[str], annotator: str = "") -> list[str]:
        """Reserve the documents for the page, in place of any before. Return those still open."""
        digests = map(self._store.get_digest, ids)
        with self._store.begin_transaction():
            annotator = self._normalize_annotator(annotator)
            return self._get_ids(self._assignments.lease_documents(digests, annotator))

    def propose_documents(
        self, count: int, annotator: str = "", queued: Iterable[str] = ()
    ) -> list[str]:
        """Return the ids for the annotator to label after those `queued`. It assigns nothing."""
        excluded = list(map(self._store.get_digest, queued))
        annotator = self._normalize_annotator(annotator)
        return self._get_ids(
            self._choose_documents("page", count, annotator, excluded, is_audit=False)
        )

    def start_audit(self, size: int, annotator: str = "") -> list[str]:
        """Draw a random sample for the page, unless an audit is pending. Return the pending ids."""
        annotator, assignments = self._normalize_annotator(annotator), self._assignments
        sample = self._choose_documents("page", size, annotator, [], is_audit=True)
        with self._store.begin_transaction() as state:
            sample = [digest for digest in sample if not state.active_annotations.get(digest)]
            if sample and not assignments.get_pending_audits(annotator):
                self._store.append_event(assignments.create_batch_event(sample, "audit", annotator))
            return self.get_pending_audit(annotator)

    def shrink_audit(self, remaining_count: int, annotator: str = "") -> None:
        """Keep only the next documents of the pending audit. Those are a random sample too."""
        annotator, assignments = self._normalize_annotator(annotator), self._assignments
        with self._store.begin_transaction():
            for audit in assignments.get_pending_audits(annotator):
                digests = assignments.get_unanswered(audit)
                if len(digests) > remaining_count:
                    event = assignments.create_batch_event(
                        digests[:remaining_count], "audit", annotator
                    )
                    self._store.append_event(replace(event, undone_id=audit.id))
                remaining_count = max(remaining_count - len(digests), 0)

    def create_batch(
        self, purpose: BatchPurpose, size: int, annotator: str = "", output_path: Path | None = None
    ) -> Batch | None:
        """Write a batch of picks, an audit or the disagreements. Return None if it is empty."""
        annotator, assignments = self._normalize_annotator(annotator), self._assignments
        if purpose == "settle":
            return self._create_settlement(annotator, output_path)
        taken: set[str] = set()
        while True:
            digests = self._choose_documents(
                purpose, size, annotator, list(taken), is_audit=purpose == "audit"
            )
            with self._store.begin_transaction():
                if (
                    open_digests := assignments.select_open(digests, annotator, purpose)
                ) == digests:
                    event = assignments.create_batch_event(digests, purpose, annotator)
                    return self._write_batch(event, output_path, {})
            # Another process was quicker. The loop ends because `taken` only grows.
            taken |= set(digests) - set(open_digests)

    def _choose_documents(
        self, channel: Channel, count: int, annotator: str, excluded: list[str], *, is_audit: bool
    ) -> list[str]:
        store, assignments = self._store, self._assignments
        with self._model.acquire_fit() as (trainer, fit):
            with store.mutex:
                external = (d for d in store.state.external_texts if d not in store.index)
                unavailable = [*assignments.get_holders(annotator, channel), *external, *excluded]
                # The fit may be older than the latest answers.
                unavailable += [*store.state.labels, *store.state.skipped, *store.state.disputed]
                shared = {}
                if not is_audit:
                    shared = assignments.select_overlap_documents(
                        annotator, channel, count, excluded
                    )
            if is_audit:
                return trainer.draw_audit_sample(fit.training_set, count, unavailable)
            digests = (
                fit.propose_documents(count - len(shared), unavailable)
                if len(shared) < count
                else []
            )
        for index, digest in shared.items():
            digests.insert(index, digest)
        return digests

    def _create_settlement(self, annotator: str, output_path: Path | None) -> Batch | None:
        store = self._store
        with self._model.acquire_fit() as (_, fit):
            missing_labels = fit.find_missing_labels()
        with store.begin_transaction():
            disagreements = self._queries.get_disagreements()
            opinions = {key: "; ".join(map(str, views)) for key, views in disagreements.items()}
            for doubt in missing_labels:
                views = self._queries.get_active_annotations(doubt.id)
                opinions.setdefault(doubt.id, "; ".join(map(str, views)))
                opinions[doubt.id] += f'; perhaps also "{doubt.class_name}", a later class'
            ids = [key for key in opinions if key in store.index.row_by_id]
            event = self._assignments.create_batch_event(
                map(store.get_digest, ids), "settle", annotator
            )
            return self._write_batch(event, output_path, {"opinions": [opinions[k] for k in ids]})

    def _write_batch(
        self, event: Event, output_path: Path | None, extra_columns: dict[str, list[str]]
    ) -> Batch | None:
        """Write the batch, unless a pending one serves as well. Call this inside a transaction."""
        store, assignments, reserved_files = self._store, self._assignments, set()
        pending_batch = None
        for pending in assignments.get_pending_batches():
            if (pending.annotator, pending.purpose) != (event.annotator, event.purpose):
                # Even an unchanged file may be open in a spreadsheet, or on its way to someone.
                reserved_files.add(pending.file)
            elif pending.file:
                pending_batch = pending
        if pending_batch and (batch := self._reuse_batch(pending_batch, event, output_path)):
            return batch
        if not event.items:
            return None
        notes: list[str] = []
        last = batches.get_last_batch(store, event.annotator)
        if last and len(assignments.get_unanswered(last)) == len(last.items) > 0:
            notes += batches.describe_unread_batch(
                store, last, event, is_explicit_path=bool(output_path)
            )
        if store.table.config.guess_column and event.purpose != "audit":
            guesses = store.get_guesses([item.digest for item in event.items])
            extra_columns = {"guess": guesses, **extra_columns}
        batch = batches.write_batch(store, event, output_path, reserved_files, extra_columns)
        settings = JobSettings.read_file(store.log.directory)
        settings.batches.append(BatchRecord(event.file, event.mark, event.purpose, event.annotator))
        settings.write_file(store.log.directory)
        return replace(batch, notes=[*notes, *batch.notes])

    def _reuse_batch(self, pending: Event, new: Event, output_path: Path | None) -> Batch | None:
        """Return the pending batch, if writing the new one in its place would gain nothing."""
        path, unanswered = (
            self._store.log.get_path(pending.file),
            self._assignments.get_unanswered(pending),
        )
        # An audit must be finished. Once a batch of picks is begun, new picks are worth more.
        is_begun = len(unanswered) < len(pending.items) and new.purpose != "audit"
        # Other people's labels change the picks, but not the batch that a named person has.
        is_equivalent = set(unanswered) <= {item.digest for item in new.items} or (
            bool(new.annotator) and new.purpose == "batch"
        )
        is_at_path = output_path is None or batches.is_numbered_variant(path, output_path)
        if is_equivalent and is_at_path and len(pending.items) == len(new.items) and not is_begun:
            return Batch(path, self._get_ids(unanswered), is_new=False)
        return None

    def _get_ids(self, digests: Iterable[str]) -> list[str]:
        return list(map(self._store.get_id, digests))
