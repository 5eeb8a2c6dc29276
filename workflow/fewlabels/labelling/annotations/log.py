"""The ledger: `labels.jsonl` in the state directory, to which events are only ever appended."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from fewlabels.base.errors import UserError
from fewlabels.labelling.annotations.events import EVENT_ADAPTER, Event, encode_event
from fewlabels.labelling.annotations.migration import FORMAT_2_LINE, Format2Reader

LOG_NAME = "labels.jsonl"
LOCK_TIMEOUT_SECONDS = 60
# What Dropbox, Nextcloud and Syncthing put in the name of a file that two computers changed.
CONFLICT_MARK = re.compile(r" \([^()]*conflict[^()]*\)|\.sync-conflict-[\w-]+", re.IGNORECASE)
# Blank lines, and the markers that git puts around the two sides of a merge conflict.
_IGNORED_LINE = re.compile(rb"\s*$|([<|=>])\1{6}")
_LOG_START = re.compile(rb'\{"kind":|\{"batch": ?\d+, ?"file":|<{7}')


class EventLog:
    """Each line is one event, so a killed process leaves all of an event or none of it."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.path = directory, directory / LOG_NAME
        self._lock = FileLock(directory / "lock", timeout=LOCK_TIMEOUT_SECONDS)
        self._offset = self._line_count = 0
        self._tail = b""
        """The last bytes read, which show whether the file has been replaced since."""
        self._event_ids: set[str] = set()
        self._format_2_reader = Format2Reader()
        self._paths: dict[str, Path] = {}

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Exclude other writing processes. Hold the lock briefly, and never during a fit."""
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout as error:
            raise UserError(
                f"Another fewlabels has held {self.directory} for a minute. Let it finish, or "
                "stop it."
            ) from error
        except OSError as error:
            raise UserError(
                f"Cannot write to {self.directory}: {error.strerror}. Name another with --state."
            ) from error
        try:
            yield
        finally:
            self._lock.release()

    def read_new_events(self) -> list[Event]:
        """Return the events that any process has appended since the last call."""
        data = b""
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self._offset - len(self._tail))
                data = file.read()
        if not data.startswith(self._tail):
            raise UserError(f"{self.path} was removed or replaced while in use. Start again.")
        lines = data[len(self._tail) :].splitlines(keepends=True)
        events = _parse_lines(lines, self._format_2_reader, self.path, self._line_count + 1)
        lines = lines[: len(events)]
        self._offset += sum(map(len, lines))
        self._line_count += len(lines)
        self._tail = lines[-1][-80:] if lines else self._tail
        # A merge that keeps both sides may repeat the lines that they share.
        new_events = {e.id: e for e in events if e and e.id not in self._event_ids}
        self._event_ids.update(new_events)
        return list(new_events.values())

    def append_events(self, events: Iterable[Event]) -> None:
        """Write the events durably. Call this under the lock, after `read_new_events`."""
        lines = [] if self._tail[-1:] in b"\n" else [b""]
        for event in events:
            event.timestamp = event.timestamp or datetime.now(UTC).isoformat(timespec="seconds")
            lines.append(encode_event(event))
        try:
            with self.path.open("ab") as file:
                if file.tell() > self._offset:  # A killed writer left part of a line.
                    file.truncate(self._offset)
                file.write(b"\n".join([*lines, b""]))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise UserError(f"Cannot write {self.path}: {error.strerror}.") from error

    def read_diverged_copies(self) -> Iterator[tuple[Path, list[Event]]]:
        """Yield each copy of the log that a sync tool has left, with the events only it has."""
        name, siblings = self.directory.name, self.directory.parent.iterdir()
        directories = (path for path in siblings if CONFLICT_MARK.sub("", path.name) == name)
        paths = {
            path for each in {self.directory, *directories} for path in each.glob("labels*jsonl*")
        }
        for path in sorted(paths - {self.path}):
            if path.is_file() and _LOG_START.match(data := path.read_bytes()):
                events = _parse_lines(data.splitlines(keepends=True), Format2Reader(), path, 1)
                if missing := [e for e in events if e and e.id not in self._event_ids]:
                    yield path, missing

    def get_stored_name(self, path: Path) -> str:
        """Return `path` relative to the state directory, so that the two can move together."""
        return _make_relative(path.resolve(), self.directory.resolve()).as_posix()

    def get_path(self, stored_name: str) -> Path:
        """Invert `get_stored_name`. The result is cached, since every annotation may ask for it."""
        if stored_name not in self._paths:
            path = Path(os.path.normpath(self.directory.resolve() / stored_name))
            self._paths[stored_name] = _make_relative(path, Path.cwd())
        return self._paths[stored_name]


def _parse_lines(
    lines: list[bytes], format_2_reader: Format2Reader, path: Path, first_line_number: int
) -> list[Event | None]:
    """Return each line's event, or None for a line that holds none.

    An incomplete last line is left out: it is still being written, or its writer was killed.
    """
    events: list[Event | None] = []
    for line_number, line in enumerate(lines, first_line_number):
        try:
            if _IGNORED_LINE.match(line):
                events.append(None)
            elif FORMAT_2_LINE.match(line):
                events.append(format_2_reader.read_event(line))
            else:
                events.append(EVENT_ADAPTER.validate_json(line))
        except (ValueError, KeyError, TypeError) as error:
            if line.endswith(b"\n"):
                raise UserError(
                    f"{path}, line {line_number}, is damaged. Restore the file from a backup, or "
                    f"move it out of {path.parent} to have the batches read afresh."
                ) from error
    return events


def _make_relative(path: Path, start: Path) -> Path:
    """On Windows, a path on another drive has no relative form and stays absolute."""
    return Path(os.path.relpath(path, start)) if path.anchor == start.anchor else path
