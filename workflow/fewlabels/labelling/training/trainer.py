"""Computing the features once, and refitting the model whenever the training set changes."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from fewlabels.base.arrays import create_rng
from fewlabels.base.errors import UserError, raise_validation_errors
from fewlabels.base.names import format_class_text
from fewlabels.base.progress import ProgressCallback, ignore_progress
from fewlabels.base.vectors import Vectors
from fewlabels.config.loading import OPTIONS_ERROR_PREFIX, validate_config
from fewlabels.config.settings import ALL_CLASSES
from fewlabels.features.assembly import MAX_SMALL_TABLE_SIZE, Features
from fewlabels.features.recommended import recommend_config
from fewlabels.labelling import search
from fewlabels.labelling.documents import DocumentIndex
from fewlabels.labelling.training.fit import Fit, limit_threads
from fewlabels.labelling.training.fit_cache import FitCache
from fewlabels.labelling.training.training_set import TrainingSet
from fewlabels.learning import validation
from fewlabels.learning.learner import Learner
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import Classifier, ClassNames
from fewlabels.models.familiarity import TableReference
from fewlabels.models.guess_classifier import GuessClassifier
from fewlabels.models.guess_evidence import GuessedVectors, attach_guesses
from fewlabels.strategies.loading import check_strategy

type SearchMode = Literal["words", "meaning"]


class Trainer:
    """`method` has config keys, and may name one each of `features`, `strategy` and `classifier`.

    Use it from one thread at a time. Only `rank_classes` and `search_documents` may run meanwhile.
    """

    def __init__(
        self,
        index: DocumentIndex,
        method: Mapping[str, Any],
        cache_directory: Path | None,
        progress: ProgressCallback | None,
        declared: Mapping[str, str],
    ) -> None:
        if not index:
            raise UserError("Every text is empty.")
        settings = dict(method)
        features = settings.pop("features", None)
        strategy, classifier = settings.pop("strategy", "auto"), settings.pop("classifier", "svm")
        settings |= {"features": [features or "lsa"], "strategies": [strategy]}
        config = validate_config({"classifiers": [classifier]} | settings, OPTIONS_ERROR_PREFIX)
        check_strategy(strategy, config)
        self._cache_directory, self._progress = cache_directory, progress or ignore_progress
        self.index, self._class_texts = index, _format_class_texts(declared)
        self.config, self.note = recommend_config(
            config,
            index.pool_texts,
            self._class_texts,
            self._progress,
            keep_features=bool(features),
        )
        raise_validation_errors(validation.validate_methods(self.config), OPTIONS_ERROR_PREFIX)
        self._last_fit: Fit | None = None

    def _set_declared_classes(self, declared: Mapping[str, str]) -> None:
        """The features of a small table include the words of the declared classes."""
        class_texts = _format_class_texts(declared)
        if class_texts != self._class_texts and len(self.index) <= MAX_SMALL_TABLE_SIZE:
            self._last_fit = None
            for name in ("_features", "_reference"):
                vars(self).pop(name, None)
        self._class_texts = class_texts

    def fit(self, training_set: TrainingSet) -> Fit:
        """Return the fit of `training_set`, reusing as much of the last fit as still holds."""
        if self._last_fit and self._last_fit.training_set is training_set:
            return self._last_fit
        self._set_declared_classes(training_set.declared)
        learner, cache = self._resume_learner(training_set)
        start, round_sizes = len(learner.labelled), training_set.round_sizes[learner.batch_count :]
        learner.teach(
            training_set.documents[start:], training_set.class_indices[start:], round_sizes
        )
        with limit_threads():
            model = learner.assess_pool().model
        self._last_fit = Fit(
            self.index, self._features[0], training_set, learner, model, cache, self._reference
        )
        cache.save_fits()
        return self._last_fit

    def draw_audit_sample(
        self, training_set: TrainingSet, size: int, excluded_digests: Iterable[str]
    ) -> list[str]:
        """Return the digests of random open documents. A larger sample extends a smaller one."""
        pool, excluded = self.index.pool, self.index.build_mask(excluded_digests)
        is_eligible = training_set.is_open & ~training_set.is_disputed & ~excluded
        rows = create_rng(self.config.seed, "audit").permutation(pool.rows)
        order = pd.unique(pool.document_by_row[rows])
        return self.index.get_digests(order[is_eligible[order]][:size])

    def rank_classes(self, digest: str) -> list[str]:
        """Return the last fit's classes, the likeliest for this document first. It never fits."""
        fit, document = self._last_fit, self.index.pool.document_by_digest.get(digest)
        if fit is None or fit.model is None or document is None:
            return []
        scores = fit.model.scores(fit.learner.pool[np.array([document])])[0]
        order = fit.model.classes[np.argsort(-scores, kind="stable")]
        return [fit.training_set.class_names[i] for i in order]

    def search_documents(self, query: str, count: int, mode: SearchMode) -> list[Any]:
        """Return the ids of the `count` documents that match `query` best."""
        if not query:
            return []
        if mode == "words":
            documents = search.search_by_words(self._folded_texts, query, count)
        else:
            features, pool = self._features
            documents = search.search_by_meaning(pool, features.transform([query]), count)
        return list(map(self.index.get_id, self.index.get_digests(documents)))

    @cached_property
    def _folded_texts(self) -> list[str]:
        return search.fold_texts(self.index.pool_texts)

    @cached_property
    def _features(self) -> tuple[Features, Vectors]:
        index, config = self.index, self.config
        ids = [str(index.ids[row]) for row in index.pool.document_rows]
        return Features.fit(
            ids,
            index.pool_texts,
            config,
            config.features[0],
            self._cache_directory,
            self._progress,
            self._class_texts,
        )

    @cached_property
    def _reference(self) -> TableReference:
        return TableReference(self._features[0], self.index.pool_texts, self._cache_directory)

    def _resume_learner(self, training_set: TrainingSet) -> tuple[Learner, FitCache]:
        (features, pool), config, last = self._features, self.config, self._last_fit
        names, guesses = training_set.class_names, training_set.guesses
        if last and _get_guess_digest(last.training_set) == _get_guess_digest(training_set):
            pool = last.learner.pool
        elif guesses:
            with limit_threads():
                pool = attach_guesses(pool, guesses)
        key_parts = _get_key_parts(training_set)
        if last and _get_key_parts(last.training_set) == key_parts:
            cache = last.cache
        else:
            last, cache = None, FitCache(self._cache_directory, config, features.digest, key_parts)
        if last and last.training_set.class_names == names:
            if _only_adds_rounds(training_set, last.learner):
                return last.learner, cache
            classifier = last.learner.classifier
        else:
            classifier = self._create_classifier(training_set, pool)
        return Learner(pool, config, (ALL_CLASSES, 0), classifier, cache.fits, names), cache

    def _create_classifier(self, training_set: TrainingSet, pool: Vectors) -> Classifier:
        names, declared, config = training_set.class_names, training_set.declared, self.config
        declared_indices, class_names = np.flatnonzero([name in declared for name in names]), None
        if names and not config.vectors:
            texts = [format_class_text(name, declared.get(name, "")) for name in names]
            vectors = self._features[0].transform_class_texts(texts, self._cache_directory)
            class_names = ClassNames(vectors, declared_indices)
        classifier = make_classifier(config.classifiers[0], pool, config, class_names)
        if isinstance(pool, GuessedVectors):
            return GuessClassifier(classifier, pool, names, declared_indices)
        return classifier


def _format_class_texts(declared: Mapping[str, str]) -> list[str]:
    return [format_class_text(*pair) for pair in declared.items()]


def _get_guess_digest(training_set: TrainingSet) -> str:
    return training_set.guesses.digest if training_set.guesses else ""


def _get_key_parts(training_set: TrainingSet) -> tuple[object, ...]:
    """Return what a fit depends on, besides the features, the config and the labels."""
    declared = sorted(training_set.declared.items())
    return declared, _get_guess_digest(training_set), training_set.is_multi_label


def _only_adds_rounds(training_set: TrainingSet, learner: Learner) -> bool:
    count = len(learner.labelled)
    return (
        np.diff(learner.cumulative_label_counts).tolist()
        == training_set.round_sizes[: learner.batch_count]
        and np.array_equal(learner.labelled, training_set.documents[:count])
        and (not count or np.array_equal(learner.labels, training_set.class_indices[:count]))
    )
