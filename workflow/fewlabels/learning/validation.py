"""Validating a config's features, classifiers and strategies before any job runs."""

import symtable
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from fewlabels.base.errors import ValidationIssue, format_suggestion
from fewlabels.base.plugins import get_entry_name
from fewlabels.config.settings import Config
from fewlabels.features import catalogue as features
from fewlabels.models import config_keys as classifiers
from fewlabels.strategies import catalogue as strategies


def validate_methods(config: Config) -> Iterator[ValidationIssue]:
    """Yield an issue for each invalid entry of `features`, `strategies` or `classifiers`."""
    for kind in config.features:
        if kind not in features.SOURCES_BY_KIND:
            yield (
                "features",
                f'"{kind}" is unknown. {format_suggestion(kind, features.SOURCES_BY_KIND)}',
            )
    yield from features.find_embedding_issues(config)
    for message in _validate_entries(config.strategies, strategies.BUILT_IN_STRATEGIES):
        yield "strategies", message
    if config.multi_label:
        for name in sorted(strategies.SINGLE_LABEL_STRATEGIES.keys() & set(config.strategies)):
            reason = strategies.SINGLE_LABEL_STRATEGIES[name]
            yield "strategies", f'"{name}" ranks by {reason}, so it does not support multi_label.'
    for message in _validate_entries(config.classifiers, classifiers.CONFIG_KEYS):
        yield "classifiers", message


def _validate_entries(entries: Sequence[str], built_ins: Collection[str]) -> Iterator[str]:
    """Yield a message for each invalid plug-in entry and each repeated plug-in name."""
    for entry in entries:
        if entry not in built_ins and (message := _validate_plugin_entry(entry, built_ins)):
            yield message
    for name, count in Counter(map(get_entry_name, entries)).items():
        if count > 1 and name not in built_ins:
            yield f'{count} of them are called "{name}". Rename a function.'


def _validate_plugin_entry(entry: str, built_ins: Collection[str]) -> str | None:
    """Return what is wrong with `file.py:function`, or None. The file is not executed."""
    file, colon, name = entry.rpartition(":")
    if not colon:
        hint = format_suggestion(entry, built_ins)
        return f'"{entry}" is unknown. {hint} Name your own as file.py:function.'
    if name in built_ins:
        return f'"{name}" is the name of a built-in one. Rename your function.'
    try:
        symbols = symtable.symtable(Path(file).read_bytes(), file, "exec").get_symbols()  # type: ignore[arg-type]
    except OSError as error:
        return f"cannot read {Path(file).absolute()}: {error.strerror}."
    except SyntaxError as error:
        return f"{file}, line {error.lineno}: {error.msg}."
    if name not in [symbol.get_name() for symbol in symbols if symbol.is_local()]:
        functions = [symbol.get_name() for symbol in symbols if symbol.is_namespace()]
        return f'{file} defines no function "{name}". {format_suggestion(name, functions)}'
    return None
