"""Reading the ledgers of earlier state formats.

Format 1 had a line for each assigned document; such a ledger is rewritten once, as format 2.
Format 2 numbered its events; its lines stay in the ledger and are converted as they are read.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, TypedDict

from pydantic import TypeAdapter

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import EVENT_ADAPTER, EXCERPT_LENGTH, Event
from fewlabels.labelling.documents import compute_digest
from fewlabels.labelling.table import SourceTable

FORMAT_2_LINE = re.compile(rb'\{"kind": ?"\w+", ?"number":')
_FORMAT_1_EXCERPT_LENGTH = 200

type JsonObject = dict[str, Any]


class Format2Reader:
    """Replaces event and batch numbers by ids, which are digests of the lines.

    A number means the latest line that had it. That is also right where a merge has put the lines
    of one copy after those of another.
    """

    def __init__(self) -> None:
        self._event_ids: dict[int, str] = {}
        self._batch_ids: dict[int, str] = {}

    def read_event(self, line: bytes) -> Event:
        stored = json.loads(line)
        stored["event"] = hashlib.sha256(line.strip()).hexdigest()[:16]
        self._event_ids[stored.pop("number")] = stored["event"]
        if "batch" in stored:
            stored["number_of_batch"] = stored.pop("batch")
            self._batch_ids[stored["number_of_batch"]] = stored["event"]
        for key in stored.keys() & {"undoes", "as_of"}:
            stored[key] = self._event_ids.get(stored[key], "")
        for item in stored.get("items", ()):
            label = item.pop("label", "")
            item["labels"], item["after"] = [label] if label else None, None
            item["batch"] = self._batch_ids.get(item.get("batch"), "")
        return EVENT_ADAPTER.validate_json(json.dumps(stored))


class _Format1Entry(TypedDict):
    batch: int
    file: str
    id: str
    label: str
    audit: bool
    digest: str
    text: str


def convert_format_1(
    path: Path,
    table: SourceTable,
    checksums: Mapping[str, str],
    skip_word: str,
    find_edited_copy: Callable[[str], str],
) -> str:
    """Return the format 1 ledger at `path` as lines of format 2.

    `checksums` has each file that the job wrote. `find_edited_copy` maps a batch file to the file
    that its labels were typed in, which may be a copy in another format.
    """
    index, entries = table.index, _read_entries(path)
    # Format 1 digests were case-sensitive, and included the apostrophe before a formula.
    digests = {
        hashlib.sha256(" ".join((prefix + text).split()).encode()).hexdigest()[:16]: digest
        for text, digest in zip(index.texts, index.digests, strict=True)
        for prefix in (("", "'") if text.startswith(tuple("=+-@")) else ("",))
    }

    def convert_entry(entry: _Format1Entry) -> JsonObject:
        text, row = entry["text"], index.row_by_id.get(entry["id"])
        if not entry["digest"] and row is not None:  # The user confirmed an edited text.
            text, digest = index.texts[row], index.digests[row]
        else:
            is_whole = len(text) < _FORMAT_1_EXCERPT_LENGTH
            fallback = compute_digest(text) if is_whole else entry["digest"]
            digest = digests.get(entry["digest"], fallback)
        return {"digest": digest, "id": entry["id"], "text": text[:EXCERPT_LENGTH]}

    events: list[tuple[str, JsonObject]] = []
    audit_numbers: dict[str, int] = {}
    for number, group in groupby(entries, lambda entry: entry["batch"]):
        batch = list(group)
        file = batch[0]["file"].replace("\\", "/")
        # Rows that a person added to an audit were not part of the sample.
        sampled = [entry for entry in batch if entry["audit"]]
        if is_own_file := file in checksums:
            items = list(map(convert_entry, sampled or batch))
            fields = {"file": file, "sha256": checksums[file], "batch": number, "items": items}
            events.append(("batch", fields | {"purpose": "audit" if sampled else "batch"}))
            audit_numbers |= {convert_entry(entry)["digest"]: number for entry in sampled}
        answers = [(entry, convert_entry(entry)) for entry in batch if entry["label"]]
        for entry, item in answers:
            if make_label_key(entry["label"]) != make_label_key(skip_word):
                item["label"] = entry["label"]
            if entry["audit"]:
                item["batch"] = audit_numbers.get(item["digest"], 0)
            elif is_own_file and not sampled:
                item["batch"] = number
        if answers or not is_own_file:
            source = find_edited_copy(file) if is_own_file else file
            events.append(("read", {"file": source, "items": [item for _, item in answers]}))

    events[:0] = _create_initial_events(events, table, checksums)
    timestamp = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="seconds")
    return "".join(
        json.dumps({"kind": kind, "number": number, "when": timestamp} | fields) + "\n"
        for number, (kind, fields) in enumerate(events, start=1)
    )


def _create_initial_events(
    events: list[tuple[str, JsonObject]], table: SourceTable, checksums: Mapping[str, str]
) -> Iterator[tuple[str, JsonObject]]:
    """Yield the table's labels, except those pasted from a batch, and the other output files."""
    answered = {i["digest"] for kind, fields in events if kind == "read" for i in fields["items"]}
    items = [
        {"digest": digest, "id": table.index.ids[row], "label": label, "how": "correct"}
        for row, (label,) in table.row_labels.items()
        if (digest := table.index.digests[row]) and digest not in answered
    ]
    yield "table", {"items": items}
    batch_files = {fields["file"] for kind, fields in events if kind == "batch"}
    for file, checksum in checksums.items():
        if file not in batch_files:
            yield "wrote", {"file": file, "sha256": checksum}


def _read_entries(path: Path) -> list[_Format1Entry]:
    adapter, entries = TypeAdapter(_Format1Entry), []
    for line_number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            if line.strip():
                entries.append(adapter.validate_json(line))
        except ValueError as error:
            raise UserError(
                f"{path}, line {line_number}, is damaged. Restore the file from a backup."
            ) from error
    return sorted(entries, key=lambda entry: entry["batch"])
