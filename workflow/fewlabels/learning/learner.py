"""The active learner, which receives batches of labels and selects the next batch.

It holds only the labels passed to `teach`. Simulated trials and labelling jobs both use it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewlabels.base.arrays import Floats, Indices, Mask, create_rng, pad_label_matrix
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.learning.history import FitHistory, FitKey, FitRecords
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import Classifier, LinearModel, Model, MultiLabelModel
from fewlabels.strategies.loading import Strategy, check_strategy
from fewlabels.strategies.round import Round

# A round becomes a checkpoint once the label count has grown by this factor since the last one.
CHECKPOINT_GROWTH = 1.1
# This many checkpoints reach back past half of the labels, even after some are withdrawn.
MAX_CHECKPOINT_COUNT = 12
# A model of at most this many labels is refitted rather than stored.
MAX_REFIT_LABEL_COUNT = 500
NO_MODEL = -1


@dataclass(frozen=True)
class Assessment:
    """One round's model and its predictions for the pool. `model` is None below two classes.

    With `multi_label`, `predicted` is a boolean matrix of documents by class indices.
    """

    model: Model | None
    predicted: Indices
    distance: Floats
    is_unlabelled: Mask

    @cached_property
    def in_margin_count(self) -> int:
        """The number of unlabelled documents inside the margin; with no model, all of them."""
        is_inside = self.model.is_inside_margin(self.distance) if self.model else True
        return int(np.count_nonzero(is_inside & self.is_unlabelled))


class Learner:
    """An active learner on one pool. `stream_names` (topic, trial) seed its random generators.

    `fit_records` stores results of earlier fits under a digest of their labels. A new learner with
    the same pool, classifier, records and batches fits only the last round. Pass `class_names`, one
    per class index, if the classes may have been renumbered since the records were written.

    With `config.multi_label`, labels are a LabelMatrix and predictions are a boolean matrix.
    """

    def __init__(
        self,
        pool: Vectors,
        config: Config,
        stream_names: tuple[str | int, ...],
        classifier: Classifier | None = None,
        fit_records: FitRecords | None = None,
        class_names: Sequence[str] | None = None,
    ) -> None:
        self.classifier = classifier or make_classifier(config.classifiers[0], pool, config)
        self.pool = pool
        self.config = config
        self.labelled: Indices = np.empty(0, np.intp)
        self.labels: Indices = np.empty(0, np.intp)
        if config.multi_label:
            self.labels = np.empty((0, len(class_names or ())), np.int8)
        # The cumulative label count after each batch.
        self.cumulative_label_counts = [0]
        # The batch counts whose predictions are stored. They are spaced geometrically.
        self.checkpoints: list[int] = []
        self._stream_names = (config.seed, *stream_names)
        self._history = FitHistory({} if fit_records is None else fit_records, class_names)
        self._keys: dict[int, FitKey] = {}
        self._assessment: Assessment | None = None
        self._once_results: dict[Any, Any] = {}

    @property
    def batch_count(self) -> int:
        return len(self.cumulative_label_counts) - 1

    def teach(
        self, rows: Indices, labels: Indices, batch_sizes: Sequence[int] | None = None
    ) -> None:
        """Add a batch of pool indices, in any order, and their class indices. This fits no model.

        With `batch_sizes`, the arrays hold several consecutive batches. If a LabelMatrix has more
        columns than the earlier ones, the new classes are unknown for the earlier documents.
        """
        batch_sizes = [len(rows)] if batch_sizes is None else batch_sizes
        order = np.lexsort((rows, np.arange(len(batch_sizes)).repeat(batch_sizes)))
        self.labelled = np.concatenate([self.labelled, rows[order]], dtype=np.intp)
        if self.config.multi_label:
            if labels.shape[1] > self.labels.shape[1]:
                self.labels, self._assessment = pad_label_matrix(self.labels, labels.shape[1]), None
            labels = pad_label_matrix(labels, self.labels.shape[1])
        self.labels = np.concatenate([self.labels, labels[order]], dtype=self.labels.dtype)
        for batch_size in filter(None, batch_sizes):
            self.cumulative_label_counts.append(self.cumulative_label_counts[-1] + batch_size)
            checkpoint_size = (
                self.cumulative_label_counts[self.checkpoints[-1]] if self.checkpoints else 0
            )
            if self.cumulative_label_counts[-1] >= CHECKPOINT_GROWTH * checkpoint_size:
                self.checkpoints.append(self.batch_count)
            self._assessment = None

    def assess_pool(self) -> Assessment:
        """Return the model of all labels and its predictions for the pool, fitting it if needed."""
        if self._assessment is None:
            self._assessment = self._assess_round(self.batch_count)
        return self._assessment

    def predict(self, documents: Vectors) -> Indices:
        """Return each document's class index. With no model, that is the only class seen, or 0."""
        assessment = self.assess_pool()
        if assessment.model is None:
            return assessment.predicted[:1].repeat(len(documents), axis=0)
        return assessment.model.classify(documents)[0]

    def get_predictions(self, batch_count: int, refit_limit: int) -> Indices | None:
        """Return the pool's classes as predicted after the first `batch_count` batches.

        Returns None if that round had no model, or is not stored and had over `refit_limit` labels.
        """
        key = self._get_key(batch_count)
        if key.size <= refit_limit and not self._history.load_fit("predicted", key):
            self._assess_round(batch_count)
        classes, columns = self._history.load_fit("predicted", key) or ((), ())
        if len(classes) == 0:
            return None
        if not self.config.multi_label:
            return np.take(classes, columns)
        class_count = max(self.labels.shape[1], max(classes) + 1)
        predicted: Indices = np.zeros((len(self.pool), class_count), bool)
        predicted[:, classes] = np.unpackbits(columns, axis=1, count=len(classes))
        return predicted

    def compute_changed_share(self) -> float | None:
        """Return the share of documents whose prediction the last batch changed, or None."""
        if self.batch_count < 2:
            return None
        previous = self.get_predictions(self.batch_count - 1, MAX_REFIT_LABEL_COUNT)
        if previous is None:
            return None
        is_changed = previous != self.assess_pool().predicted
        return float(is_changed.reshape(len(self.pool), -1).any(axis=1).mean())

    def get_margin_counts(self) -> Sequence[int]:
        """Return the in-margin count of each round that had a model."""
        return _MarginCounts(self._get_margin_count, self.batch_count)

    def select_batch(self, strategy: Strategy, m: int, excluded: Indices | None = None) -> Indices:
        """Return the next `m` documents, or all that remain, none labelled or `excluded`."""
        check_strategy(strategy.name, self.config)
        assessment = self.assess_pool()
        is_available = assessment.is_unlabelled.copy()
        if excluded is not None:
            is_available[excluded] = False
        unlabelled = np.flatnonzero(is_available)
        if len(unlabelled) <= m:
            return unlabelled
        rng = create_rng(*self._stream_names, "picks", m, self.batch_count)
        state = Round(
            features=self.pool,
            labelled=self.labelled.copy(),
            labels=self.labels.copy(),
            unlabelled=unlabelled,
            model=assessment.model,
            distance=assessment.distance.copy() if assessment.model else rng.random(len(self.pool)),
            predicted=assessment.predicted.copy(),
            classifier=self.classifier,
            m=m,
            rng=rng,
            config=self.config,
            margin_counts=self.get_margin_counts,
            once=self.compute_once,
        )
        return strategy.select_batch(state, is_available)

    def compute_once[T](self, compute: Callable[[Vectors, np.random.Generator], T]) -> T:
        """Return `compute(pool, rng)`, which is computed on the first call and then cached."""
        if compute not in self._once_results:
            self._once_results[compute] = compute(
                self.pool, create_rng(*self._stream_names, "once")
            )
        result: T = self._once_results[compute]
        return result

    def _assess_round(self, batch_count: int) -> Assessment:
        """Load or fit the model of the first `batch_count` batches, and assess the pool with it."""
        key = self._get_key(batch_count)
        rows, labels = self.labelled[: key.size], self.labels[: key.size]
        is_unlabelled = np.ones(len(self.pool), bool)
        is_unlabelled[rows] = False
        model = self._load_model(key) or self.classifier.fit(rows, labels)
        if model is None:
            if self.config.multi_label:
                predicted = np.tile((labels == 1).any(axis=0), (len(self.pool), 1))
            else:
                predicted = np.full(len(self.pool), labels[0] if batch_count else 0)
            assessment = Assessment(None, predicted, np.zeros(len(self.pool)), is_unlabelled)
        else:
            assessment = Assessment(model, *model.classify(self.pool), is_unlabelled)
        self._save_assessment(key, assessment)
        return assessment

    def _load_model(self, key: FitKey) -> Model | None:
        """Return the model stored under `key`, unless its classes have been reordered since."""
        record = self._history.load_fit("model", key)
        if record is None:
            return None
        if self.config.multi_label:
            has_all_classes = np.array_equal(record[0], np.arange(self.labels.shape[1]))
            return MultiLabelModel(*record) if has_all_classes else None
        return LinearModel(*record) if (np.diff(record[0]) > 0).all() else None

    def _save_assessment(self, key: FitKey, assessment: Assessment) -> None:
        history, model = self._history, assessment.model
        history.records[key.format_name("margin")] = (
            assessment.in_margin_count if model else NO_MODEL
        )
        classes = model.classes if model else self.labelled[:0]
        if self.config.multi_label:
            columns: Indices = np.packbits(assessment.predicted, axis=1)
        else:
            columns = classes.searchsorted(assessment.predicted).astype(np.uint16)
        sizes = [
            self.cumulative_label_counts[b] for b in self.checkpoints[-MAX_CHECKPOINT_COUNT:]
        ] + self.cumulative_label_counts[-2:]
        history.save_fit("predicted", key, classes, columns, retained=sizes)
        if (
            MAX_REFIT_LABEL_COUNT < key.size == self.cumulative_label_counts[-1]
            and isinstance(model, LinearModel)
            and type(model) in (LinearModel, MultiLabelModel)
        ):
            history.save_fit("model", key, classes, model.normals, model.biases)

    def _get_margin_count(self, batch_count: int) -> int:
        if (name := self._get_key(batch_count).format_name("margin")) not in self._history.records:
            self._assess_round(batch_count)
        return int(self._history.records[name])

    def _get_key(self, batch_count: int) -> FitKey:
        if batch_count not in self._keys:
            size = self.cumulative_label_counts[batch_count]
            rows, labels = self.labelled[:size], self.labels[:size]
            self._keys[batch_count] = self._history.make_key(rows, labels)
        return self._keys[batch_count]


@dataclass(frozen=True)
class _MarginCounts(Sequence[int]):
    """A lazy sequence of in-margin counts, since `hybrid` reads only up to its switch point."""

    get_count: Callable[[int], int]
    round_count: int

    def __iter__(self) -> Iterator[int]:
        counts = map(self.get_count, range(1, self.round_count + 1))
        return (count for count in counts if count != NO_MODEL)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: Any) -> Any:
        return list(iter(self))[index]
