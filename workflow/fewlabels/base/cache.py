"""A file cache whose keys are fingerprints of everything that a value depends on."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fewlabels.base import archive
from fewlabels.base.files import compute_fingerprint


class CacheEntry:
    """One file in `cache_directory`. If that is None, nothing is cached."""

    def __init__(self, cache_directory: Path | None, name: str, *cache_key_parts: object) -> None:
        self._directory, self._name = cache_directory, name
        self.digest = compute_fingerprint(*cache_key_parts)
        self._path = Path(cache_directory or "", f"{name}-{self.digest}.npz")

    def load_value(self) -> Any:
        """Return the cached value, or None if the file is missing or damaged."""
        try:
            return self._directory and archive.read_archive(self._path)
        except MemoryError:
            raise
        except Exception:  # NumPy, json and zipfile each raise several types.
            return None

    def save_value(self, value: object) -> None:
        """Write `value`, and delete the entries that have the same name and another key."""
        if self._directory:
            archive.write_archive(self._path, value)
            pattern = f"{self._name}-{'[0-9a-f]' * 16}.npz"
            for stale_path in set(self._directory.glob(pattern)) - {self._path}:
                # Another process may have removed it or, on Windows, have it open.
                with suppress(OSError):
                    stale_path.unlink()
