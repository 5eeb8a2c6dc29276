"""Finds the files, modules and config values that a user's plug-in reads while it runs.

A *record* is a directory that holds the digest that each dependency had when it was first read.
A cache key includes only the dependencies that now differ from it. So the first run, which creates
the record, does not invalidate its own results, and every later change does.
"""

import json
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from fewlabels.base.code import LIBRARIES
from fewlabels.base.files import PACKAGE_DIRECTORY, compute_fingerprint, compute_sha256, write_file

# Distinguishes the name of a config value from a path.
_CONFIG_PREFIX = "config:"
_MISSING = "missing"
_SITE_DIRECTORIES = ("site-packages", "dist-packages")
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL

_is_recording = ContextVar("is_recording", default=False)
_file_digests: dict[Path, str] = {}
_value_digests: dict[str, str] = {}
_written_files: set[Path] = set()


@contextmanager
def record_reads(*, enabled: bool = True) -> Iterator[None]:
    """Treat each file that this thread opens or imports inside the block as a dependency."""
    _install_audit_hook()
    token = _is_recording.set(enabled)
    try:
        yield
    finally:
        _is_recording.reset(token)


def watch_path(path: Path) -> None:
    """Make a file, or a directory with all its files, a dependency."""
    if path not in _file_digests:
        with record_reads(enabled=False):
            _file_digests[path] = _digest_path(path)


def watch_config_value(key: str, value: object) -> None:
    """Make a config value a dependency, if it is read inside `record_reads`."""
    if _is_recording.get():
        _value_digests.setdefault(_CONFIG_PREFIX + key, compute_fingerprint(value))


def is_user_file(path: Path) -> bool:
    """Return False for system files, compiled caches, and code that a version or digest covers."""
    if "__pycache__" in path.parts or path.suffix in (".nbi", ".nbc"):
        return False
    for directory, child in zip(path.parts, path.parts[1:], strict=False):
        if directory in _SITE_DIRECTORIES:
            return child not in LIBRARIES and child != PACKAGE_DIRECTORY.name
    excluded = PACKAGE_DIRECTORY, sysconfig.get_path("stdlib"), "/dev", "/proc", "/sys"
    return not any(path.is_relative_to(str(root)) for root in excluded)


def save_dependencies(record_directory: Path) -> None:
    """Add the dependencies that this process has found to the record."""
    digests = dict(_value_digests)
    for path, digest in _file_digests.copy().items():
        is_temporary = digest != _MISSING and not path.exists()
        if not is_temporary and path not in _written_files:
            # A relative name lets a copy of the working directory watch its own files.
            is_local = path.is_relative_to(Path.cwd())
            digests[os.path.relpath(path, record_directory) if is_local else str(path)] = digest
    known = {name for name, _ in _read_record(record_directory)}
    if new := {name: digest for name, digest in digests.items() if name not in known}:
        # Concurrent jobs each add a file, so they need no lock.
        write_file(record_directory / f"{compute_fingerprint(new)}.json", json.dumps(new, indent=1))


def find_changed_dependencies(
    record_directory: Path, config_values: Mapping[str, object]
) -> list[tuple[str, str]]:
    """Return the name and the current digest of each dependency that differs from the record."""
    changed = set()
    for name, recorded in _read_record(record_directory):
        if name.startswith(_CONFIG_PREFIX):
            current = compute_fingerprint(config_values.get(name.removeprefix(_CONFIG_PREFIX)))
        else:
            current = _digest_path(_normalize_path(record_directory / name))
        if current != recorded:
            changed.add((name, current))
    return sorted(changed)


def _read_record(record_directory: Path) -> set[tuple[str, str]]:
    entries: set[tuple[str, str]] = set()
    for file in record_directory.glob("[0-9a-f]*.json"):
        try:
            entries.update(json.loads(file.read_bytes()).items())
        except ValueError:
            # No path has this digest, so results that relied on the damaged file are recomputed.
            entries.add((file.name, "damaged"))
    return entries


def _digest_path(path: Path) -> str:
    try:
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.rglob("*", recurse_symlinks=True)))
            return compute_fingerprint(
                [(str(file.relative_to(path)), compute_sha256(file)) for file in files]
            )
        return compute_sha256(path) if path.is_file() else _MISSING
    except OSError:
        return _MISSING


def _normalize_path(path: Path | str) -> Path:
    """Return an absolute path. Symbolic links stay, so that a change of their target is noticed."""
    return Path(os.path.abspath(path))  # noqa: PTH100


@cache
def _install_audit_hook() -> None:
    # The first call imports a module, which must not happen inside the hook.
    sysconfig.get_path("stdlib")
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _is_recording.get():
        return
    if event in ("open", "sqlite3.connect"):
        name = arguments[0]
    elif event == "exec" and isinstance(arguments[0], CodeType):
        # A module with cached bytecode is executed without its source being opened.
        name = arguments[0].co_filename
    elif event == "import":
        name = arguments[1]  # Set only for an extension module.
    else:
        return
    if isinstance(name, str | bytes | os.PathLike):
        path = _normalize_path(os.fsdecode(name))
        if event == "open" and arguments[2] & _WRITE_FLAGS:
            _written_files.add(path)
        elif is_user_file(path) and not path.name.startswith("<") and not path.is_dir():
            watch_path(path)
            if event == "exec" and set(path.parts).isdisjoint(_SITE_DIRECTORIES):
                _watch_named_files(arguments[0], path.parent)


def _watch_named_files(constant: object, module_directory: Path) -> None:
    """Watch each file whose path is a string in `constant`, a code object or one of its constants.

    Compiled code, such as that of `pandas.read_parquet`, opens a file without an audit event.
    """
    if isinstance(constant, CodeType):
        _watch_named_files(constant.co_consts, module_directory)
    elif isinstance(constant, tuple):
        for item in constant:
            _watch_named_files(item, module_directory)
    elif isinstance(constant, str):
        for path in map(_normalize_path, (Path(constant), module_directory / constant)):
            if path.is_file() and is_user_file(path):
                watch_path(path)
