"""Writing a batch to a path where it overwrites nobody's work."""

import itertools
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_sha256, write_atomically
from fewlabels.labelling.annotations.events import Event
from fewlabels.labelling.spreadsheets.files import find_batch_copies, is_replaceable
from fewlabels.labelling.spreadsheets.reader import MARK_COLUMN
from fewlabels.labelling.store import JobStore
from fewlabels.labelling.table import check_output_path
from fewlabels.tables import get_table_stem, make_unique_name, write_table


@dataclass(frozen=True)
class Batch:
    path: Path
    ids: list[str]
    """The documents that are still to be labelled."""
    is_new: bool
    """False if the batch was written earlier and is still pending."""
    notes: Sequence[str] = ()


def write_batch(
    store: JobStore,
    event: Event,
    output_path: Path | None,
    reserved_files: Collection[str],
    extra_columns: Mapping[str, list[str]],
) -> Batch:
    """Write the documents of a batch event, and append the event. Call this inside a transaction.

    `reserved_files` are the stored names of pending batches that must not be replaced.
    """
    log, table = store.log, store.table
    preferred_path = output_path or _get_default_path(store, event)
    _check_batch_path(store, preferred_path, is_explicit=output_path is not None)
    path = _find_free_path(store, preferred_path, event.batch_number, reserved_files)
    notes = []
    if output_path and path != output_path:
        notes.append(f"{output_path} is in use, so it stays as it is.")
    elif path != preferred_path:
        (others,) = find_batch_copies(store, [log.get_stored_name(preferred_path)]).values()
        names = " or ".join(map(str, map(log.get_path, others))) or preferred_path
        notes.append(
            f"This job did not write {names}. If such files hold labels for this job, pass each "
            "to --labels."
        )

    # Consonants only, so that no spreadsheet takes the mark for a number or a date.
    token = "".join(secrets.choice("bcdfghjkmnpqrstvwxz") for _ in range(6))
    event.file, event.mark = log.get_stored_name(path), f"{event.batch_number}-{token}"
    frame = _build_frame(
        store, event, {**extra_columns, MARK_COLUMN: [event.mark] * len(event.items)}
    )
    class_names = store.state.class_names
    words = [table.config.none_label] if store.is_multi_label else []
    choices = {table.batch_label_column: [*class_names, *words, store.skip_word]}
    with write_atomically(path) as temporary_path:
        separator = table.documents.table.delimiter
        write_table(
            frame,
            temporary_path,
            for_excel=True,
            delimiter=separator,
            choices=choices if class_names else None,
        )
        # The event comes first: a batch that the ledger lacks would never be read back.
        event.sha256 = compute_sha256(temporary_path)
        store.append_event(event)
    return Batch(path, [item.document_id for item in event.items], is_new=True, notes=notes)


def get_last_batch(store: JobStore, annotator: str) -> Event | None:
    """Return the last batch that was written to a file for this annotator."""
    batches = reversed(store.state.batches.values())
    return next((batch for batch in batches if batch.file and batch.annotator == annotator), None)


def describe_unread_batch(
    store: JobStore, batch: Event, replacement: Event, *, is_explicit_path: bool
) -> Iterator[str]:
    """Yield a note on a batch that has given no labels, before `replacement` follows it."""
    path = store.log.get_path(batch.file)
    if not find_batch_copies(store, [batch.file])[batch.file]:
        yield f"{path} is gone. If it was filled in under another name, pass --labels FILE."
    elif is_explicit_path and not batch.annotator and batch.items == replacement.items:
        yield f"{path} has the same documents. To give two people different ones, pass --by NAME."


def is_numbered_variant(path: Path, output_path: Path) -> bool:
    """Return whether `path` is `output_path`, or the numbered name that was used in its place."""
    unnumbered = path.with_stem(path.stem.rstrip("0123456789").removesuffix("-"))
    return output_path.resolve() in (path.resolve(), unnumbered.resolve())


def _build_frame(
    store: JobStore, event: Event, extra_columns: Mapping[str, list[str]]
) -> pd.DataFrame:
    """Return the id, the text and an empty label, then `extra_columns` under unused names."""
    table, rows = store.table, [store.index.first_row_by_digest[i.digest] for i in event.items]
    texts = table.documents.table.frame.iloc[rows][list(table.documents.text_columns)]
    columns = {table.batch_id_column: [item.document_id for item in event.items]}
    columns |= dict(zip(table.batch_text_columns, texts.to_numpy().T.tolist(), strict=True))
    columns[table.batch_label_column] = [""] * len(rows)
    columns |= {
        make_unique_name(name, list(columns)): cells for name, cells in extra_columns.items()
    }
    return pd.DataFrame(columns, dtype="str")


def _get_default_path(store: JobStore, event: Event) -> Path:
    table_path = store.table.path
    suffix = ".xlsx" if table_path.suffix.lower() == ".xlsx" else ".csv"
    if last_batch := get_last_batch(store, event.annotator):
        suffix = Path(last_batch.file).suffix
    owner = "".join(c if c.isalnum() else "-" for c in f"-{event.annotator}"[:40]).rstrip("-")
    name = f"{get_table_stem(table_path)}-{event.purpose}-{event.batch_number}{owner}{suffix}"
    return store.log.directory.parent / name


def _check_batch_path(store: JobStore, path: Path, *, is_explicit: bool) -> None:
    check_output_path(path, store.table.path, may_replace=True)
    stems = {file.rpartition(".")[0] for file in store.state.last_batch_by_file}
    is_batch = store.log.get_stored_name(path).rpartition(".")[0] in stems
    if is_explicit and not (is_batch or is_replaceable(store, path)):
        raise UserError(
            f"{path} exists and is not a batch of this job. Name another --out; if it holds "
            f"labels, read them with --labels {path}."
        )


def _find_free_path(
    store: JobStore, preferred: Path, first_number: int, reserved_files: Collection[str]
) -> Path:
    """Return `preferred` if writing there loses nothing, or else that name with a number."""

    def is_free(path: Path) -> bool:
        name = store.log.get_stored_name(path)
        files = [path, *map(store.log.get_path, find_batch_copies(store, [name])[name])]
        return name not in reserved_files and all(is_replaceable(store, file) for file in files)

    numbered = (preferred.with_stem(f"{preferred.stem}-{n}") for n in itertools.count(first_number))
    return next(filter(is_free, itertools.chain([preferred], numbered)))
