"""Loading a built-in or plug-in strategy, and validating what it returns."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlabels.base.arrays import Indices, Mask
from fewlabels.base.errors import UserError
from fewlabels.base.plugins import Plugin
from fewlabels.config.settings import Config
from fewlabels.strategies.catalogue import BUILT_IN_STRATEGIES, SINGLE_LABEL_STRATEGIES
from fewlabels.strategies.round import Round


@dataclass(frozen=True)
class Strategy:
    name: str
    function: Callable[[Round], object]

    def select_batch(self, state: Round, is_available: Mask) -> Indices:
        """Run the strategy. Raise `UserError` unless it returns m distinct available indices."""
        returned = self.function(state)
        if description := _describe_invalid_batch(returned, state.m, is_available):
            raise UserError(
                f'Strategy "{self.name}" returned {description}. It must return m = {state.m} '
                "different integers out of state.unlabelled."
            )
        return np.asarray(returned, np.intp)


def _describe_invalid_batch(returned: object, m: int, is_available: Mask) -> str | None:
    """Describe what is wrong with the strategy's return value, or return None if it is valid."""
    try:
        picks = np.asarray(returned)
    except ValueError:
        return "a ragged sequence"
    if picks.ndim != 1:
        return f"an array of shape {picks.shape}" if picks.ndim else repr(returned)[:60]
    if len(picks) != m:
        return f"{len(picks)} documents"
    if picks.dtype.kind not in "iu":
        return f"values of type {picks.dtype}"
    indices = picks.tolist()
    if len(set(indices)) < m:
        return "the same document twice"
    for index in indices:
        if not (0 <= index < len(is_available) and is_available[index]):
            return f"{index}, which is not an unlabelled document"
    return None


def check_strategy(entry: str, config: Config) -> None:
    """Raise `UserError` if `config.multi_label` is set and the strategy `entry` needs one label."""
    if config.multi_label and entry in SINGLE_LABEL_STRATEGIES:
        supported = [name for name in BUILT_IN_STRATEGIES if name not in SINGLE_LABEL_STRATEGIES]
        raise UserError(
            f'Strategy "{entry}" does not support multi_label: it ranks documents by '
            f"{SINGLE_LABEL_STRATEGIES[entry]}, which assumes one class a document. "
            f"Use one of: {', '.join(supported)}."
        )


def load_strategy(entry: str) -> Strategy:
    """Load the strategy for `entry`, a built-in name or `file.py:function`."""
    if entry in BUILT_IN_STRATEGIES:
        module = importlib.import_module(f"fewlabels.strategies.{BUILT_IN_STRATEGIES[entry]}")
        return Strategy(entry, getattr(module, entry))
    plugin = Plugin("Strategy", entry)
    return Strategy(plugin.name, plugin.guard_call()(plugin.load()))
