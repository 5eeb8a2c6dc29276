"""Plug-ins: functions in users' own files, which a config names as `file.py:function`."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewlabels.base import code, dependencies
from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_fingerprint, compute_sha256


def get_entry_name(entry: str) -> str:
    """Return the name that results use for `entry`, a built-in name or `file.py:function`."""
    return entry.rpartition(":")[2]


def is_plugin(entry: str) -> bool:
    return ":" in entry


def digest_plugin(
    entry: str, record_directory: Path | None, config_values: Mapping[str, object] | None = None
) -> str:
    """Return a digest of a plug-in's file, the library versions and its changed dependencies.

    `record_directory` is the directory that `save_dependencies` is given after the plug-in has run.
    """
    changed = []
    if record_directory:
        changed = dependencies.find_changed_dependencies(record_directory, config_values or {})
    versions = list(map(code.get_version, code.LIBRARIES.values()))
    return compute_fingerprint(compute_sha256(_get_file(entry)), changed, versions)


def _get_file(entry: str) -> Path:
    return Path(entry.rpartition(":")[0]).resolve()


@dataclass(frozen=True)
class Plugin:
    role: str
    """The kind of plug-in as error messages name it, such as "Strategy"."""
    entry: str

    @property
    def name(self) -> str:
        return get_entry_name(self.entry)

    @property
    def file(self) -> Path:
        return _get_file(self.entry)

    def load(self) -> Callable[..., Any]:
        """Run the file and return the function. The file may import modules in its directory."""
        directory = self.file.parent
        if str(directory) not in sys.path:
            sys.path.append(str(directory))
        with self.guard_call():
            namespace = runpy.run_path(str(self.file))
            function: Callable[..., Any] = namespace[self.name]
            declared = namespace.get("DATA_FILES", [])
            if isinstance(declared, str | Path):
                declared = [declared]
            data_paths = [directory / name for name in declared]
        for path in data_paths:
            if not path.exists():
                raise UserError(f"DATA_FILES in {self.file.name} lists {path}, which is missing.")
            dependencies.watch_path(path)
        # A module that was imported before the plug-in was loaded raises no audit event.
        local_names = {path.stem for path in directory.iterdir()}
        for name, module in sys.modules.copy().items():
            if name.partition(".")[0] in local_names:
                source = Path(getattr(module, "__file__", None) or "")
                if source.is_relative_to(directory) and dependencies.is_user_file(source):
                    dependencies.watch_path(source)
        return function

    @contextmanager
    def guard_call(self) -> Iterator[None]:
        """Record what the plug-in's code reads, and turn its errors into a UserError.

        The message names the function and the line of its file that failed.
        """
        try:
            with dependencies.record_reads():
                yield
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(self.file)]
            location = f"{self.file.name}, line {lines[-1]}" if lines else self.file.name
            raise UserError(
                f'{self.role} "{self.name}" failed in {location}: {type(error).__name__}: {error}'
            ) from error
