"""Atomic file writes, detection of damaged files, and checksums."""

import hashlib
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fewlabels.base.errors import UserError

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


@contextmanager
def write_atomically(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block raises no exception.

    With `durable`, the file is first synced to disk. Use it for files that cannot be recomputed.
    """
    temporary_path = path.with_name(f".{os.getpid()}.partial.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary_path
        if durable:
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


def remove_temporary_files(directory: Path, min_age_seconds: float = -math.inf) -> None:
    """Delete the temporary files that killed writers left under `directory`.

    Pass `min_age_seconds` if other processes may be writing there.
    """
    for temporary_path in directory.glob("**/.[0-9]*.partial.*"):
        with suppress(OSError):
            if time.time() - temporary_path.stat().st_mtime > min_age_seconds:
                temporary_path.unlink()


def write_file(path: Path, content: str | bytes, *, durable: bool = False) -> None:
    """Write `content` atomically, encoding a string as UTF-8."""
    with write_atomically(path, durable=durable) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def guard_computed_file(path: Path) -> Iterator[Path]:
    """Guard the reading of a computed file: on an error, delete it and raise a `UserError`."""
    try:
        yield path
    except (MemoryError, PermissionError):  # fmt: skip
        raise
    except Exception as error:  # NumPy, zipfile and Arrow each raise several types.
        path.unlink(missing_ok=True)
        raise UserError(
            f"{path} was damaged ({error}) and has been removed. "
            "Run the same command again to compute it anew."
        ) from error


def get_file_version(path: Path) -> str:
    """Return a value that changes when the file is written, or "" if it does not exist."""
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_mtime_ns}-{status.st_size}"
    return ""


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_fingerprint(*parts: object) -> str:
    """Return 16 hexadecimal digits of the SHA-256 hash of `repr(parts)`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
