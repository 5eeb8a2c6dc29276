"""Spell a setting in messages as the user types it: as an option, a config key or a keyword."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

type Interface = Literal["command line", "config", "python"]

_REGULAR_OPTION_KEYS = (
    "label_column", "id_column", "label_separator", "encoding", "delimiter", "header", "sheet",
    "classes", "features", "strategy", "classifier", "overlap", "skip_label", "state",
    "multi_label", "none_label", "guess_column", "guess_confidence_column",
)  # fmt: skip
OPTIONS = {key: f"--{key.replace('_', '-')}" for key in _REGULAR_OPTION_KEYS} | {
    "text_columns": "--text-column",
    "missing_labels": "--missing-label",
    "m": "-m",
}
"""The command-line option of each key that has one."""

# This is not a ContextVar, because the web server's threads must see the entry point's value.
_active_interface: Interface = "config"


@contextmanager
def use_interface(interface: Interface) -> Iterator[None]:
    """Make `format_setting` spell keys for `interface` in the whole process until the block ends.

    Only an entry point calls this. Without a call, keys are spelled as in a config.
    """
    global _active_interface
    previous, _active_interface = _active_interface, interface
    try:
        yield
    finally:
        _active_interface = previous


def format_setting(key: str, value: object = None) -> str:
    """Return `key`, with `value` unless that is None, as it is typed in the active interface.

    For example: --id-column=ticket, `id_column: "ticket"` or `id_column='ticket'`.
    """
    if _active_interface == "command line" and key in OPTIONS:
        match value:
            case None | True:
                return OPTIONS[key]
            case False:
                return OPTIONS[key].replace("--", "--no-")
            case _:
                return f"{OPTIONS[key]}={shlex.quote(str(value))}"
    if value is None:
        return f"`{key}`"
    if _active_interface == "python":
        return f"`{key}={value!r}`"
    return f"`{key}: {json.dumps(value, ensure_ascii=False)}`"
