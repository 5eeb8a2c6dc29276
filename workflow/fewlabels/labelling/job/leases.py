"""The documents that running pages have queued, shared among processes through `leases/`."""

import json
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fewlabels.base.files import write_file


class Leases:
    """Each process writes one file, and locks it for as long as the process lives.

    So the leases of a killed process end at once. Losing them loses no label.
    """

    def __init__(self, state_directory: Path) -> None:
        self.digests_by_annotator: dict[str, list[str]] = {}
        self._path = state_directory / "leases" / f"{secrets.token_hex(8)}.json"
        self._lock = FileLock(self._path.with_suffix(".lock"), thread_local=False)

    def set_lease(self, annotator: str, digests: list[str]) -> None:
        """Replace the annotator's lease in this process. Call this inside a transaction."""
        if digests == self.digests_by_annotator.get(annotator, []):
            return
        self.digests_by_annotator[annotator] = digests
        if not self._lock.is_locked:
            self._lock.acquire()
        write_file(self._path, json.dumps(self.digests_by_annotator))

    def read_other_leases(self) -> Iterator[tuple[str, list[str]]]:
        """Yield the annotator and digests of each lease that another living process holds."""
        for path in sorted(set(self._path.parent.glob("[!.]*.json")) - {self._path}):
            # Another process may remove the files meanwhile.
            with suppress(OSError, ValueError):
                try:
                    with FileLock(path.with_suffix(".lock"), blocking=False):
                        path.unlink()
                    path.with_suffix(".lock").unlink()
                except Timeout:
                    yield from json.loads(path.read_bytes()).items()
