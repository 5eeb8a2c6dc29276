"""Validation of config keys against each other and against the corpus."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fewlabels.base import limits
from fewlabels.base.errors import UserError, ValidationIssue, format_suggestion
from fewlabels.base.names import make_label_key
from fewlabels.base.plugins import get_entry_name
from fewlabels.config.settings import CLASSES_FROM_LABELS, READER_MODULES, Config
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.splits import select_eligible, split_corpus
from fewlabels.learning.validation import validate_methods
from fewlabels.pipeline import grid


def check_directory_name(name: str, reserved: Sequence[str]) -> str | None:
    """Return an error message if `name` is unsafe as a directory name or is `reserved`."""
    if re.fullmatch(r"\w[\w.-]{0,79}", name) and name.lower() not in reserved:
        return None
    others = " or ".join(f'"{other}"' for other in reserved)
    return f'"{name}" names a directory: use letters, digits, "_", "-" and ".", and not {others}.'


def check_config(config: Config) -> Iterator[ValidationIssue]:
    """Yield the issues that can be found without reading the corpus."""
    if message := check_directory_name(config.study, ["published"]):
        yield "study", message
    yield from _check_table_keys(config)
    yield from validate_methods(config)
    axes = {"classifier": config.classifiers, "strategy": config.strategies}
    for axis, entry in config.baseline.items():
        names = list(map(get_entry_name, axes.get(axis, config.features)))
        if get_entry_name(entry) not in names:
            yield (
                "baseline",
                f'the study has no {axis} "{entry}". {format_suggestion(entry, names)}',
            )
    yield from _check_class_list(config)
    if config.multi_label and config.has_balanced_start:
        yield "start", "a balanced start needs one class a document. Use `cold` with multi_label."
    for topic, count in Counter(map(make_label_key, config.topics)).items():
        if count > 1:
            yield "topics", f'"{topic}" is listed in {count} spellings. Keep one.'
    for m in config.m_values:
        if config.has_balanced_start and config.has_topics and m % 2:
            yield (
                "m_values",
                (
                    f"{m} is odd, but a balanced start takes m/2 of each class. Use {m + 1}, or "
                    "`start: cold`."
                ),
            )
        if m > config.pool_size:
            yield "m_values", f"{m} is more than the pool of {config.pool_size}."
    cell_count = len(config.tasks) * len(grid.list_methods(config))
    trial_count = cell_count * len(config.m_values) * config.trials
    label_count = trial_count * min(config.pool_size, (config.rounds + 1) * max(config.m_values))
    for unit, size, limit in (
        ("trials", trial_count, limits.MAX_TRIAL_COUNT),
        ("jobs of trials", cell_count * len(grid.list_spans(config)), limits.MAX_JOB_COUNT),
        ("picked documents", label_count, limits.MAX_RESULT_ROWS),
    ):
        if size > limit:
            yield "trials", f"the study has {size:,} {unit}; the limit is {limit:,}. Split it."
            break


def _check_class_list(config: Config) -> Iterator[ValidationIssue]:
    if (path := config.class_list_path) is None:
        return
    if not path.is_file():
        yield "classes", f'it is not "{CLASSES_FROM_LABELS}", and there is no file {path}.'
        return
    from fewlabels.tables import read_classes

    try:
        read_classes(path)
    except UserError as error:
        yield "classes", str(error)


def _check_table_keys(config: Config) -> Iterator[ValidationIssue]:
    if not config.is_table:
        for key in ("guess_column", "guess_confidence_column"):
            if getattr(config, key):
                yield key, f"it names a column of a table, and {config.corpus} is not one."
        return
    path = Path(config.corpus)
    if config.url:
        if not re.fullmatch("[0-9a-f]{64}", config.sha256 or ""):
            yield "sha256", "a table with a url needs its SHA-256: 64 digits and letters a to f."
    elif not path.is_file():
        sibling_files = list(map(str, path.parent.glob("*.*")))
        hint = format_suggestion(config.corpus, [*READER_MODULES, *sibling_files])
        yield "corpus", f"there is no file {path.absolute()}. {hint}"
        return
    elif path.stat().st_size > limits.MAX_FILE_BYTES:
        yield "corpus", f"{path} is larger than the limit of {limits.MAX_FILE_BYTES:,} bytes."
    for key in ("text_columns", "label_column"):
        if not getattr(config, key):
            yield key, f"a table needs this key. `fewlabels init {path}` writes a config."


def check_against_corpus(config: Config, index: LabelIndex) -> Iterator[ValidationIssue]:
    """Yield the issues of a config that asks for topics or sizes that the corpus lacks."""
    class_count = len(index.names)
    if class_count < (1 if config.topics or config.multi_label else 2):
        yield "label_column", f"a study needs two classes or more; the corpus has {class_count}."
        return
    if not (config.topics or config.multi_label) and index.has_several_labels:
        yield (
            "topics",
            "some documents have several labels. Set `multi_label: true` to learn all classes at "
            "once, or list the topics to learn one at a time.",
        )
    elif not config.topics and class_count > limits.MAX_CLASS_COUNT:
        yield (
            "label_column",
            f"it has {class_count:,} classes; the limit is {limits.MAX_CLASS_COUNT:,}.",
        )
    known_topics = [topic for topic in config.topics if index.find_label(topic) is not None]
    for topic in config.topics:
        if topic not in known_topics:
            yield (
                "topics",
                f'"{topic}" is not in the corpus. {format_suggestion(topic, index.names)}',
            )
    if message := _check_sizes(config, index):
        yield (
            "pool_size",
            f"{message} Try {index.distinct_text_count // 2} for both pool_size and test_size.",
        )
    elif config.has_balanced_start and config.has_topics and known_topics:
        yield from (
            ("topics", message) for message in _check_balanced_start(config, index, known_topics)
        )


def _check_sizes(config: Config, index: LabelIndex) -> str | None:
    size = len(select_eligible(index.first_copy, config))
    test_size = max(1, size - config.pool_size) if config.test_size == "rest" else config.test_size
    if config.pool_size + test_size > size:
        return (
            f"a pool of {config.pool_size:,} and a test_size of {test_size:,} are more than the "
            f"corpus's {size:,} documents."
        )
    if config.pool_size >= index.distinct_text_count:
        return (
            f"the corpus's {index.distinct_text_count:,} different texts may leave none to test on."
        )
    if config.trials * (config.pool_size + test_size) > limits.MAX_RESULT_ROWS:
        return (
            f"the trials' splits hold more than the limit of {limits.MAX_RESULT_ROWS:,} documents."
        )
    return None


def _check_balanced_start(config: Config, index: LabelIndex, topics: list[str]) -> Iterator[str]:
    pools = np.array(
        [split_corpus(index.first_copy, config, trial)[0] for trial in range(config.trials)]
    )
    required_count = max(config.m_values) // 2
    for topic in topics:
        positives = index.compute_targets(topic)[pools].sum(axis=1)
        min_counts = {"with": positives.min(), "without": config.pool_size - positives.max()}
        for side, count in min_counts.items():
            if count < required_count:
                yield (
                    f'"{topic}" is too {"rare" if side == "with" else "common"} for a balanced '
                    f"start: that takes {required_count} documents {side} it, and one trial's "
                    f"pool has {count}. Raise pool_size, lower m_values, or set `start: cold`."
                )
