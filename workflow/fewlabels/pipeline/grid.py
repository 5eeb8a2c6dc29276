"""The grid of a config, and how its points are named in paths."""

import re
from collections.abc import Iterable
from itertools import product
from pathlib import PurePath
from typing import Literal

from fewlabels.base.plugins import get_entry_name
from fewlabels.config.settings import ALL_CLASSES, REUTERS, Config
from fewlabels.study.plot_specs import slugify_name

# The names of the features, the classifier and the strategy.
type MethodNames = tuple[str, str, str]

DOCUMENTS_PER_JOB = 30_000
# The config keys that list what is compared. Adding to them changes no existing trial.
GRID_KEYS = ("topics", "features", "classifiers", "strategies", "m_values", "trials", "baseline")


def format_variant(name: str) -> str:
    """Return the subdirectory in which a study is run again with one key changed."""
    return f"/variants/{name}"


def find_entry(name: str, entries: Iterable[str]) -> str:
    """Return the entry, a built-in name or `file.py:function`, that results call `name`."""
    return next(entry for entry in entries if get_entry_name(entry) == name)


def get_topic_directories(config: Config) -> dict[str, str]:
    """Return a mapping from the directory name of each topic to the topic."""
    if not config.has_topics:
        return {"all-classes": ALL_CLASSES}
    return {
        topic if re.fullmatch(r"\w[\w-]{0,59}", topic, re.ASCII) else slugify_name(topic): topic
        for topic in config.topics
    }


def list_spans(config: Config) -> list[str]:
    """Return the range of trials of each job of a cell, such as "0-14".

    The pools of one job hold up to DOCUMENTS_PER_JOB documents in all.
    """
    trials_per_job = max(1, DOCUMENTS_PER_JOB // config.pool_size)
    starts = range(0, config.trials, trials_per_job)
    return [f"{start}-{min(start + trials_per_job, config.trials) - 1}" for start in starts]


def parse_span(span: str) -> range:
    first, last = map(int, span.split("-"))
    return range(first, last + 1)


def get_download_name(config: Config) -> str | None:
    """Return the name of the corpus's file in data/downloads/, or None if it is not downloaded."""
    if config.corpus == REUTERS:
        return f"{REUTERS}.zip"
    name = re.sub(r"[^\w.-]", "-", PurePath(config.corpus).name)
    return f"{config.sha256!s:.12}-{name}" if config.url and config.is_table else None


def get_baseline(config: Config) -> MethodNames:
    """Return the method that savings are measured against."""

    def choose_name(
        axis: Literal["features", "classifier", "strategy"], entries: Iterable[str], *defaults: str
    ) -> str:
        names = list(map(get_entry_name, entries))
        configured = get_entry_name(config.baseline.get(axis, ""))
        return next(name for name in (configured, *defaults, *names) if name in names)

    return (
        choose_name("features", config.features, "tfidf", "embeddings"),
        choose_name("classifier", config.classifiers, "svm", "logistic"),
        choose_name("strategy", config.strategies, "random", "uncertainty"),
    )


def list_methods(config: Config) -> list[MethodNames]:
    return list(
        product(
            config.features,
            map(get_entry_name, config.classifiers),
            map(get_entry_name, config.strategies),
        )
    )


def list_methods_without_names(config: Config) -> list[MethodNames]:
    """Return the methods that also run without `classes`, to show what the class names gain.

    They are the baseline, and one strategy for each pair of features and classifier.
    """
    names = list(map(get_entry_name, config.strategies))
    strategy = next(name for name in ("auto", "uncertainty", *names) if name in names)
    methods = [method for method in list_methods(config) if method[2] == strategy]
    return sorted({get_baseline(config), *methods})
