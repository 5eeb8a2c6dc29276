"""Turns config files into validated studies, one for each corpus."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from fewlabels.base.errors import UserError, ValidationIssue, raise_validation_errors
from fewlabels.config.loading import (
    PIPELINE_DIRECTORY,
    merge_config_layers,
    parse_config,
    read_config_file,
    read_config_layers,
)
from fewlabels.config.settings import Config
from fewlabels.corpus.index import LabelIndex
from fewlabels.pipeline import checks, grid
from fewlabels.pipeline.settings import READ_CORPUS, read_settings

# The whole config, and the config of each study by its directory under results/.
type LoadedStudies = tuple[Config, dict[str, Config]]

# The keys that must be the same for every corpus of a comparison.
SHARED_KEYS = ("study", "corpora", "features", "classifiers", "strategies", "baseline")
# What a comparison writes beside the directories of its corpora.
RESERVED_NAMES = ("figures", "logs", "settings", "tables", "report.html", "findings.txt")
# If one of these is invalid, checking its default against the corpus would give misleading errors.
_CORPUS_CHECK_KEYS = {
    *READ_CORPUS.config_keys, "url", "sha256", "study", "trials", "pool_size", "test_size", "seed",
    "repeated_texts", "classes",
}  # fmt: skip


def load_studies(files: Sequence[Path], overrides: Mapping[str, Any]) -> LoadedStudies:
    """Load the studies of `files`, or else of ./config.yaml, on top of the paper's config.

    `overrides` take precedence, even over the keys of one corpus.
    """
    return _build_studies(read_config_layers(files), overrides, Path("results"))


def load_module_studies(values: Mapping[str, Any], results_directory: Path) -> LoadedStudies:
    """Load the studies of `values`, the config that a parent workflow passes to this module."""
    return _build_studies(
        [read_config_file(PIPELINE_DIRECTORY / "config.yaml"), values], {}, results_directory
    )


def find_overrides(merged: Mapping[str, Any], files: Sequence[Path]) -> dict[str, Any]:
    """Return the entries of Snakemake's `config` that come from `--config`, and not from `files`.

    The files are read again by `load_studies`, because Snakemake turns the topic `no` into False.
    """
    from snakemake.utils import update_config  # type: ignore[import-untyped]

    from_files: dict[str, Any] = {}
    for file in files:
        update_config(from_files, yaml.safe_load(file.read_bytes()))
    return {key: value for key, value in merged.items() if from_files.get(key, ...) != value}


def _build_studies(
    config_layers: Sequence[Mapping[str, Any]],
    overrides: Mapping[str, Any],
    results_directory: Path,
) -> LoadedStudies:
    """Validate the studies, and raise one UserError that lists every issue.

    If there is no other issue, a corpus that has not been read yet is checked by `read_corpus`.
    """
    config, parse_errors = parse_config(merge_config_layers(*config_layers, overrides))
    studies: dict[str, Config] = {}
    corpora_by_issue: dict[ValidationIssue, list[str]] = {}
    for name, corpus_values in (config.corpora or {"": {}}).items():
        shared = [key for key in corpus_values if key in SHARED_KEYS]
        issues = [(key, "it is the same for all corpora. Set it at the top.") for key in shared]
        reserved = [*RESERVED_NAMES, *(study.rpartition("/")[2].lower() for study in studies)]
        if config.corpora and (message := checks.check_directory_name(name, reserved)):
            issues.append(("corpora", message))
        own_values = {key: value for key, value in corpus_values.items() if key not in shared}
        study, study_errors = parse_config(
            merge_config_layers(*config_layers, own_values, overrides, {"corpora": {}})
        )
        directory = f"{config.study}/{name}".rstrip("/")
        studies[directory] = study
        for issue in [*issues, *_check_study(results_directory / directory, study, study_errors)]:
            corpora_by_issue.setdefault(issue, []).append(name)
    raise_validation_errors(
        [(key, message) for key, message in parse_errors.items() if key == "corpora"]
        + [
            (key if len(names) == len(studies) else f"{key} of {', '.join(names)}", message)
            for (key, message), names in corpora_by_issue.items()
        ]
    )
    corpora = {
        name: study.model_dump()
        for name, study in zip(config.corpora, studies.values(), strict=False)
    }
    return config.copy_with(corpora=corpora), studies


def _check_study(
    directory: Path, config: Config, parse_errors: Mapping[str, str]
) -> list[ValidationIssue]:
    issues = [*parse_errors.items(), *checks.check_config(config)]
    if {key for key, _ in issues} & _CORPUS_CHECK_KEYS or "topics" in parse_errors:
        return issues
    settings_path = directory / "settings" / "read_corpus.json"
    labels_path = directory / "corpus" / "labels.npz"
    if labels_path.exists() and (
        READ_CORPUS.compute_settings(config, settings_path).items()
        <= read_settings(settings_path).items()
    ):
        if labels_path.stat().st_mtime >= settings_path.stat().st_mtime:
            issues += checks.check_against_corpus(config, LabelIndex.load(labels_path))
    elif issues:
        with suppress(UserError, OSError):
            issues += checks.check_against_corpus(config, _index_local_corpus(config))
    return issues


def _index_local_corpus(config: Config) -> LabelIndex:
    """Read the corpus without downloading it, so that an error in the config is reported fast."""
    from fewlabels.corpus import reuters, reuters_files
    from fewlabels.pipeline.jobs.corpus import load_corpus

    if grid.get_download_name(config) and not config.is_table:
        return LabelIndex.from_documents(
            reuters.parse_archive(reuters_files.fetch_archive(mirrors=())).documents
        )
    return LabelIndex.from_documents(load_corpus(config, Path(config.corpus)).documents)
