"""The results of a learner's earlier fits, as plain values that can be cached on disk."""

from collections.abc import Container, MutableMapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from fewlabels.base.arrays import UNKNOWN_LABEL, Indices

type FitRecords = MutableMapping[str, Any]


class FitKey(NamedTuple):
    """Identifies a fit by the number of its labels and a digest of its documents and labels."""

    size: int
    digest: str

    def format_name(self, part: str) -> str:
        """Return the name under which `part` ("model", "predicted" or "margin") is stored."""
        return f"{part}-{self.size}-{self.digest}"


class FitHistory:
    """Reads and writes `records`. With `class_names`, classes may be renumbered in between."""

    def __init__(self, records: FitRecords, class_names: Sequence[str] | None) -> None:
        self.records = records
        self._class_hashes = None
        if class_names is not None:
            hashes = (blake2b(ascii(name).encode(), digest_size=8).digest() for name in class_names)
            self._class_hashes = np.frombuffer(b"".join(hashes), np.int64)

    def make_key(self, rows: Indices, labels: Indices) -> FitKey:
        encoded = (
            self._encode_matrix(labels)
            if labels.ndim == 2
            else self._encode_classes(labels).tobytes()
        )
        digest = blake2b(rows.tobytes() + encoded, digest_size=12)
        return FitKey(len(rows), digest.hexdigest())

    def save_fit(
        self, part: str, key: FitKey, classes: Indices, *arrays: Any, retained: Container[int] = ()
    ) -> None:
        """Store `part` of a fit, and delete it for fits whose size is not in `retained`."""
        for name in [name for name in self.records if name.startswith(part)]:
            if (size := int(name.split("-")[1])) == key.size or size not in retained:
                del self.records[name]
        self.records[key.format_name(part)] = [self._encode_classes(classes), *arrays]

    def load_fit(self, part: str, key: FitKey) -> list[Any] | None:
        """Return the current class indices and the arrays of `part`, or None if not stored."""
        record: list[Any] | None = self.records.get(key.format_name(part))
        if record is None or self._class_hashes is None:
            return record
        matches, class_indices = np.nonzero(record[0][:, None] == self._class_hashes)
        return [class_indices, *record[1:]] if len(matches) == len(record[0]) else None

    def _encode_matrix(self, labels: Indices) -> bytes:
        """Encode a LabelMatrix independently of its column order and of all-unknown columns."""
        classes = np.flatnonzero((labels != UNKNOWN_LABEL).any(axis=0))
        codes = self._encode_classes(classes)
        order = codes.argsort()
        return b"matrix" + codes[order].tobytes() + labels[:, classes[order]].tobytes()

    def _encode_classes(self, classes: Indices) -> Indices:
        return classes if self._class_hashes is None else self._class_hashes[classes]
