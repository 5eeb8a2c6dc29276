"""Progress reporting for long steps."""

from collections.abc import Callable
from typing import Any

# A callback that takes the step's description, the count of finished texts and the total count.
type ProgressCallback = Callable[[str, int, int], None]


def ignore_progress(step: str, done: int, total: int) -> None:
    """A progress callback that shows nothing."""


class ProgressBar:
    """A progress callback that draws one tqdm bar for each step; `options` go to tqdm.

    By default a bar appears only on a terminal, and only once its step has taken a second.
    """

    def __init__(self, **options: Any) -> None:
        self._options: dict[str, Any] = {"delay": 1, "leave": False, "disable": None, "unit": ""}
        self._options |= options
        self._bars: dict[str, Any] = {}

    def __call__(self, step: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if step not in self._bars:
            self._bars[step] = tqdm(desc=step, total=total, **self._options)
        self._bars[step].update(done - self._bars[step].n)
        if done >= total:
            self._bars.pop(step).close()
