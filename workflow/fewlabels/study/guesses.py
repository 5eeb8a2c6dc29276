"""A trial whose documents have guesses from a language model or rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.names import make_label_key
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.models.classifier import Classifier
from fewlabels.models.guess_classifier import GuessClassifier
from fewlabels.models.guess_evidence import GuessedVectors, attach_guesses
from fewlabels.models.guesses import Guesses
from fewlabels.study.trial import Task

BINARY_NAMES = ("negative", "positive")


@dataclass(frozen=True)
class GuessTask(Task):
    pool: GuessedVectors
    names: Sequence[str] = field(kw_only=True)
    """The name of each class index, which guesses are compared with."""
    guessed: Indices = field(kw_only=True)
    """The class index guessed for the pool, then the test set, or len(names) for no class."""

    @classmethod
    def from_task(
        cls, task: Task, values: Sequence[str], confidences: Floats | None, names: Sequence[str]
    ) -> Self:
        """Return `task` with the guesses of its pool and then of its test set, "" for none.

        `names` are the corpus's classes. Only the pool's guesses are fitted.
        """
        guesses = Guesses.from_rows(values, confidences, np.arange(len(values)), len(values))
        if task.topic != ALL_CLASSES:
            names, topic_key = BINARY_NAMES, make_label_key(task.topic)
            guesses = guesses.rename_values(lambda value: names[make_label_key(value) == topic_key])
        indices = {make_label_key(name): index for index, name in enumerate(names)}
        keys = map(make_label_key, guesses.get_values(range(len(values))))
        size = len(task.pool)
        both = attach_guesses(task.pool.append_rows(task.test), guesses, training_count=size)
        return cls(
            task.topic,
            task.trial,
            both[:size],
            task.pool_labels,
            both[size:],
            task.test_labels,
            task.class_names,
            names=names,
            guessed=np.array([indices.get(key, len(names)) for key in keys]),
        )

    def create_classifier(self, name: str | None, config: Config) -> Classifier:
        # As in a labelling job, a class is known beforehand if it is guessed or listed.
        known = self.guessed[: len(self.pool)]
        if self.class_names:
            known = np.concatenate([known, self.class_names.declared])
        declared = np.unique(known[known < len(self.names)])
        text_classifier = super().create_classifier(name, config)
        return GuessClassifier(text_classifier, self.pool, self.names, declared)

    def compute_scores(self, predicted: Indices, pool_predicted: Indices) -> dict[str, float]:
        pool_accuracy = float(np.mean(pool_predicted == self.pool_labels))
        return super().compute_scores(predicted, pool_predicted) | {"pool_accuracy": pool_accuracy}

    def score_further_references(self) -> dict[str, dict[str, float]]:
        size = len(self.pool)
        return {"guesses": self.compute_scores(self.guessed[size:], self.guessed[:size])}
