"""What the learner remembers of earlier fits, kept in the cache directory between calls."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewlabels.base import code
from fewlabels.base.cache import CacheEntry
from fewlabels.base.dependencies import save_dependencies
from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_fingerprint
from fewlabels.base.plugins import digest_plugin, is_plugin
from fewlabels.config.settings import Config
from fewlabels.labelling.status import Step
from fewlabels.labelling.training.training_set import TrainingSet
from fewlabels.learning.audit import HeldOutAccuracy
from fewlabels.learning.history import FitRecords

# Held-out fits cost more than a round does, and so few more labels cannot move their result much.
MAX_GROWTH_WITHOUT_REFIT = 1.02


class FitCache:
    """`key_parts` are all that a fit depends on, besides the labels, the config and the code."""

    def __init__(self, directory: Path | None, config: Config, *key_parts: object) -> None:
        self._dependency_directory = None
        key_parts += code.digest_package(), code.get_version("numba")
        if is_plugin(classifier := config.classifiers[0]):
            self._dependency_directory = directory and directory / "plugin-dependencies"
            key_parts += (digest_plugin(classifier, self._dependency_directory),)
        key_parts += config.classifiers, config.C, config.bias, config.seed
        self._entries = {
            name: CacheEntry(directory, name, key_parts)
            for name in ("fits", "progress", "held-out")
        }
        self.fits: FitRecords = self._entries["fits"].load_value() or {}
        self._saved_keys = set(self.fits)
        self.progress = tuple(Step(*step) for step in self._entries["progress"].load_value() or ())
        self._held_out: list[Any] = self._entries["held-out"].load_value() or [0, ""]

    def save_fits(self) -> None:
        if self._saved_keys != self.fits.keys():
            self._save_entry("fits", self.fits)
            self._saved_keys = set(self.fits)

    def record_progress(self, label_counts: Sequence[int], changed: float | None) -> None:
        """Add the last round to `progress`, replacing its earlier states and any undone rounds."""
        previous_count, label_count = [0, *label_counts][-2:]
        earlier = [step for step in self.progress if step.labels <= previous_count]
        progress = tuple(earlier if changed is None else [*earlier, Step(label_count, changed)])
        if progress != self.progress:
            self.progress = progress
            self._save_entry("progress", list(map(list, progress)))

    def get_held_out_accuracy(
        self, training_set: TrainingSet, compute: Callable[[], HeldOutAccuracy]
    ) -> HeldOutAccuracy:
        """Return the cached result if only a few labels were added since, or else `compute()`."""

        def digest_labels(count: int) -> str:
            arrays = training_set.documents[:count], training_set.class_indices[:count]
            return compute_fingerprint(
                [array.tobytes() for array in arrays], training_set.class_names
            )

        count, (cached_count, cached_digest) = len(training_set.documents), self._held_out[:2]
        is_close = cached_count <= count <= MAX_GROWTH_WITHOUT_REFIT * cached_count
        if not is_close or cached_digest != digest_labels(cached_count):
            self._held_out = [count, digest_labels(count), *compute()]
            self._save_entry("held-out", self._held_out)
        return HeldOutAccuracy(*self._held_out[2:])

    def _save_entry(self, name: str, value: object) -> None:
        # The cache only saves time, and on Windows another process may have the file open.
        with suppress(UserError):
            if self._dependency_directory:
                save_dependencies(self._dependency_directory)
            self._entries[name].save_value(value)
