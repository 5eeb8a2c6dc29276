"""What a rule's results depend on besides its input files: config keys, code and users' files.

The rule `record_settings` stores these *settings* in small files that are inputs of the other
rules. So a change reruns the jobs that it can affect, even without Snakemake's own metadata.
"""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from fewlabels.base import code
from fewlabels.base.files import compute_fingerprint, compute_sha256, write_file
from fewlabels.base.plugins import digest_plugin, is_plugin
from fewlabels.config.settings import READER_MODULES, TABLE_KEYS, Config
from fewlabels.features.catalogue import identify_external_inputs
from fewlabels.models.config_keys import CONFIG_KEYS as CLASSIFIER_KEYS
from fewlabels.pipeline import grid
from fewlabels.strategies.catalogue import BUILT_IN_STRATEGIES
from fewlabels.strategies.catalogue import CONFIG_KEYS as STRATEGY_KEYS

type Settings = dict[str, Any]

ALL_KEYS = list(Config.model_fields)


@dataclass(frozen=True)
class Dependencies:
    """The dependencies of a stage that vary with the config or with the stage's wildcards."""

    values: Settings = field(default_factory=dict)
    modules: Sequence[str] = ()
    """The modules that the job imports by name, such as "strategies.badge"."""


@dataclass(frozen=True)
class Stage:
    """A rule's declaration of the function that it runs, and of what that depends on."""

    function: str
    """A function in pipeline/jobs/, such as "trials:run_trials"."""
    config_keys: Sequence[str] = ()
    find_dependencies: Callable[..., Dependencies] | None = None
    """Takes the config, the path of the settings file, and the wildcards in that path."""

    def compute_settings(self, config: Config, path: Path, *wildcards: str) -> Settings:
        """Return the content that the settings file `path` should have, as JSON reads it."""
        extra = Dependencies()
        if self.find_dependencies:
            extra = self.find_dependencies(config, path, *wildcards)
        modules = [f"pipeline.jobs.{self.function.partition(':')[0]}", *extra.modules]
        values = {key: getattr(config, key) for key in self.config_keys} | extra.values
        values |= {"code": code.digest_modules(*modules)} | code.get_library_versions(*modules)
        return dict(json.loads(json.dumps(values)))


def find_corpus_dependencies(config: Config, path: Path) -> Dependencies:
    reader = f"corpus.{READER_MODULES.get(config.corpus, 'table')}"
    if not config.is_table:
        return Dependencies(modules=[reader])
    # The content counts, because a file that replaces the table may be older than the results.
    values: Settings = {"file": config.sha256 if config.url else _hash_file(config.corpus)}
    if class_list_path := config.class_list_path:
        from fewlabels.tables import read_classes

        # A cell that is a listed name is never split. The descriptions change no label.
        values["listed_classes"] = sorted(read_classes(class_list_path))
    return Dependencies(values, [reader])


READ_CORPUS = Stage(
    "corpus:read_corpus",
    ["corpus", "multi_label", "selected_classes", *TABLE_KEYS],
    find_corpus_dependencies,
)


def find_class_dependencies(config: Config, path: Path) -> Dependencies:
    list_path = config.class_list_path
    return Dependencies({"file": _hash_file(str(list_path))} if list_path else {})


def find_source_dependencies(config: Config, path: Path, source: str) -> Dependencies:
    """Return the module of a source of features, and the model or vectors that it reads."""
    return Dependencies({"files": identify_external_inputs(source, config)}, [f"features.{source}"])


def find_method_dependencies(
    config: Config, path: Path, classifier: str, strategy: str | None = None
) -> Dependencies:
    """Return the code and the config values that a classifier and a strategy use."""
    values: Settings = {}
    modules = []
    methods: list[tuple[str, Sequence[str], Mapping[str, Sequence[str]]]] = [
        (classifier, config.classifiers, CLASSIFIER_KEYS)
    ]
    if strategy:
        methods.append((strategy, config.strategies, STRATEGY_KEYS))
    for name, entries, declared_keys in methods:
        entry = grid.find_entry(name, entries)
        if is_plugin(entry):
            # A plug-in may read any key. A grid key counts only once the plug-in has read it.
            values |= config.model_dump(exclude=set(grid.GRID_KEYS))
            values[entry] = digest_plugin(entry, get_record_directory(path), dict(config))
        else:
            values |= {key: getattr(config, key) for key in declared_keys[name]}
    if strategy in BUILT_IN_STRATEGIES:
        modules.append(f"strategies.{BUILT_IN_STRATEGIES[strategy]}")
    # With several spans, the path of each job's output names its trials.
    if strategy and len(grid.list_spans(config)) == 1:
        values["trials"] = config.trials
    return Dependencies(values, modules)


def get_record_directory(settings_path: Path) -> Path:
    """Return the directory that records what the plug-ins of a stage have read."""
    return settings_path.with_suffix(".dependencies")


@cache
def _hash_file(file: str) -> str:
    return compute_sha256(Path(file))


def read_settings(path: Path) -> Settings:
    """Return the content of a settings file, or an empty dict if it is missing or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):  # fmt: skip
        return {}


def describe_changes(path: Path, values: Settings) -> str:
    """Return "new", a phrase such as "C, code changed", or "" if the file holds `values`."""
    stored = read_settings(path)
    if not stored:
        return "new"
    keys = [key for key in stored | values if stored.get(key, ...) != values.get(key, ...)]
    return f"{', '.join(keys)} changed" if keys else ""


def prepare_trigger(path: Path, *, is_outdated: bool) -> str:
    """Return the path of the settings file's trigger, which is rewritten if it `is_outdated`.

    Snakemake compares an input's checksum as well as its time, so the content is new too.
    """
    trigger = Path(".snakemake", "fewlabels", compute_fingerprint(path.as_posix()))
    if is_outdated or not trigger.exists():
        write_file(trigger, str(time.time_ns()))
    return trigger.as_posix()


def write_settings(path: Path, values: Settings) -> None:
    """Write a settings file, and delete the files that only its old version lists as `results`."""
    study_directory = path.parents[1]
    for dropped in {*read_settings(path).get("results", [])} - {*values.get("results", [])}:
        (study_directory / dropped).unlink(missing_ok=True)
    write_file(path, json.dumps(values, indent=1, ensure_ascii=False) + "\n")
