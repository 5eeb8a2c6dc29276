"""Bringing a state directory up to date: an old format, diverged copies, or a lost ledger."""

from collections.abc import Iterator

from fewlabels.base.files import compute_sha256, write_file
from fewlabels.base.formatting import format_count
from fewlabels.labelling.annotations.events import Event
from fewlabels.labelling.annotations.log import EventLog
from fewlabels.labelling.annotations.migration import convert_format_1
from fewlabels.labelling.job.settings import SETTINGS_NAME, BatchRecord, JobSettings
from fewlabels.labelling.spreadsheets.files import BATCH_FORMATS, find_batch_copies
from fewlabels.labelling.store import JobStore


def has_format_1_log(log: EventLog) -> bool:
    if not log.path.exists():
        return False
    with log.path.open("rb") as file:
        start = file.read(20)
    is_old_directory = JobSettings.read_file(log.directory).format == 1
    return start.startswith(b'{"batch"') or (is_old_directory and not start.startswith(b'{"kind"'))


def migrate_format_1(store: JobStore) -> list[str]:
    """Convert the state directory and return notes. After a kill, it can be called again."""
    log, notes = store.log, []
    with log.acquire_lock():
        settings = JobSettings.read_file(log.directory)
        checksums = {
            n.replace("\\", "/"): value for n, value in settings.format_1_checksums.items()
        }

        def find_edited_copy(name: str) -> str:
            copies = find_batch_copies(store, [name])[name]
            return next(
                (c for c in copies if compute_sha256(log.get_path(c)) != checksums.get(c)), name
            )

        if has_format_1_log(log):
            lines = convert_format_1(
                log.path, store.table, checksums, store.skip_word, find_edited_copy
            )
            backup = log.directory / "format-1"
            for path in (log.path, log.directory / SETTINGS_NAME):
                if path.exists():
                    write_file(backup / path.name, path.read_bytes(), durable=True)
            write_file(log.path, lines, durable=True)
            notes.append(f"{log.directory} has a new format. Its old files are kept in {backup}.")
        settings.batches += [
            BatchRecord(name, "", "audit" if "-audit-" in name else "batch", "")
            for name in checksums
            if name.lower().endswith(BATCH_FORMATS) and "-predictions." not in name
        ]
        settings.write_file(log.directory)
    return notes


def merge_diverged_logs(store: JobStore) -> Iterator[str]:
    """Append the events that only copies of the log have, and yield notes. Needs a transaction."""
    for path, events in store.log.read_diverged_copies():
        store.log.append_events(events)
        store.refresh_state()
        yield f"Merged {format_count(len(events), 'event')} from {path}, which can now be deleted."
        last_batches = store.state.last_batch_by_file
        merged = {event.id for event in events}
        for name in dict.fromkeys(
            batch.file
            for batch in store.state.batches.values()
            if batch.file and batch.id not in merged and last_batches[batch.file].id in merged
        ):
            yield (
                f"Both copies wrote {store.log.get_path(name)}. If one of the two now has another "
                "name, pass it to --labels."
            )


def recover_lost_batches(store: JobStore, settings: JobSettings) -> Iterator[str]:
    """Register the batches that the ledger lacks, and yield a note. Needs a transaction."""
    log, state = store.log, store.state
    is_missing, is_empty = not log.path.exists() and bool(settings.options), not state.events
    marks = {"", *(batch.mark for batch in state.batches.values())}
    lost = [batch for batch in settings.batches if is_empty or batch.mark not in marks]
    for file, mark, purpose, annotator in lost:
        event = Event("batch", annotator=annotator, file=file, purpose=purpose, mark=mark)
        event.batch_number = state.next_batch_number
        store.append_event(event)
    log.path.touch()
    if lost or is_missing:
        yield (
            f"{log.path} {'was missing or empty' if is_empty else 'lacks its last lines'}, so the "
            "batches that remain are read afresh. Labels from deleted batches, from --labels and "
            "from the page, and any renaming, are lost unless you restore that file from a backup."
        )
