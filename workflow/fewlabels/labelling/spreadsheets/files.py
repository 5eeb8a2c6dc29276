"""The files of a job on disk: which may be overwritten, and which are copies of a batch."""

from collections.abc import Iterable
from pathlib import Path

from fewlabels.base.files import compute_sha256
from fewlabels.labelling.annotations.log import CONFLICT_MARK
from fewlabels.labelling.store import JobStore

BATCH_FORMATS = (".csv", ".xlsx", ".tsv")
# The last two cannot be read, but a batch saved in them must be refused and not overlooked.
_COPY_FORMATS = (*BATCH_FORMATS, ".ods", ".xls")


def is_replaceable(store: JobStore, path: Path) -> bool:
    """Return whether `path` is missing, empty, or unchanged since the job wrote it."""
    if not path.exists():
        return True
    write = store.state.last_write_by_file.get(store.log.get_stored_name(path))
    return path.is_file() and (
        path.stat().st_size == 0 or (write is not None and write.sha256 == compute_sha256(path))
    )


def find_batch_copies(store: JobStore, names: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each batch's stored name, the existing files that hold that batch.

    They are the file itself, and those that "Save as" or a sync tool has put beside it.
    """
    listings: dict[str, dict[str, list[str]]] = {}
    copies = {}
    for name in names:
        directory, slash, file = name.rpartition("/")
        if directory not in listings:
            listings[directory] = _list_tables_by_stem(store.log.get_path(directory + slash))
        others = (directory + slash + n for n in listings[directory].get(Path(file).stem, []))
        copies[name] = [other for other in others if other == name or _may_be_copy(store, other)]
    return copies


def _may_be_copy(store: JobStore, name: str) -> bool:
    """Return False for the table and for the job's other outputs, whatever they are called."""
    write = store.state.last_write_by_file.get(name)
    is_table = store.log.get_path(name).samefile(store.table.path)
    return (write is None or write.kind == "batch") and not is_table


def _list_tables_by_stem(directory: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for path in sorted(directory.iterdir()) if directory.is_dir() else ():
        if path.suffix.lower() in _COPY_FORMATS and path.is_file():
            for stem in {path.stem, CONFLICT_MARK.sub("", path.stem)}:
                names.setdefault(stem, []).append(path.name)
    return names
