"""The argument of every job function, and the code that calls such a function in a worker."""

import faulthandler
import importlib
import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from fewlabels.base import dependencies
from fewlabels.base.errors import UserError
from fewlabels.base.files import write_file
from fewlabels.config.settings import Config
from fewlabels.pipeline import grid


class NamedFiles:
    """A rule's inputs or outputs, by name."""

    def __init__(self, paths: dict[str, str | list[str]]) -> None:
        self._paths = paths

    def __getitem__(self, name: str) -> Path:
        (path,) = self.get_all(name)
        return path

    def get_all(self, name: str) -> list[Path]:
        """Return the paths under `name`, or an empty list if the rule has none."""
        paths = self._paths.get(name, [])
        return list(map(Path, [paths] if isinstance(paths, str) else paths))


@dataclass(frozen=True)
class Job:
    input: NamedFiles
    output: NamedFiles
    wildcards: dict[str, str]
    config: Config
    """The whole config of the job's study."""

    def iterate_trials(self) -> Iterable[int]:
        """Return the job's trial numbers. A long job shows a progress bar as they are consumed."""
        trials = grid.parse_span(self.wildcards.get("span") or grid.list_spans(self.config)[0])
        label = " ".join(filter(None, self.wildcards.values()))
        return tqdm(trials, label, unit="trial", delay=15, mininterval=5, leave=False, disable=None)

    def write_output(self, name: str, content: str | bytes) -> None:
        write_file(self.output[name], content)


class WatchedConfig(Config):
    """A config that makes each of `grid.GRID_KEYS` a dependency of a plug-in that reads it."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name in grid.GRID_KEYS:
            dependencies.watch_config_value(name, value)
        elif name == "__dict__":  # As `model_dump`, `repr` and copying read it.
            for key in grid.GRID_KEYS:
                dependencies.watch_config_value(key, value.get(key))
        return value


def execute_request(request: Mapping[str, Any]) -> str | None:
    """Call the job function that `request` names. Return None, or an error message on failure.

    The job's log gets that message too, followed by the traceback.
    """
    module, function = request["function"].split(":")
    log, record_directory = Path(request["log"]), request["record_directory"]
    try:
        with log.open("w") as log_file:
            faulthandler.enable(log_file)
            config = (WatchedConfig if record_directory else Config)(**request["config"])
            files = NamedFiles(request["input"]), NamedFiles(request["output"])
            job = Job(*files, request["wildcards"], config)
            getattr(importlib.import_module(f"fewlabels.pipeline.jobs.{module}"), function)(job)
            if record_directory:
                dependencies.save_dependencies(Path(record_directory))
    except (Exception, SystemExit) as error:
        if isinstance(error, MemoryError):
            message = (
                f"The job for {log} ran out of memory. Use fewer cores or a smaller pool_size."
            )
        elif isinstance(error, UserError | OSError):
            message = str(error)
        else:
            message = f"{type(error).__name__}: {error}. The traceback is in {log}."
        with suppress(OSError):
            log.write_text(f"{message}\n\n{traceback.format_exc()}", "utf-8")
        return message
    finally:
        faulthandler.disable()
    return None
