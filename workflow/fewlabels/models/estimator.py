"""Classifier plug-ins: a user's function that returns a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabels.base.arrays import Floats
from fewlabels.base.errors import UserError
from fewlabels.base.plugins import Plugin
from fewlabels.base.vectors import Vectors
from fewlabels.models.classifier import Model
from fewlabels.models.examples import Examples

MIN_PROBABILITY = 1e-9


@dataclass(frozen=True)
class EstimatorModel(Model):
    estimator: Any
    plugin: Plugin

    def scores(self, documents: Vectors) -> Floats:
        with self.plugin.guard_call():
            if hasattr(self.estimator, "predict_proba"):
                probabilities = self.estimator.predict_proba(documents.matrix())
                return np.asarray(np.log(np.maximum(probabilities, MIN_PROBABILITY)))
            decision = np.asarray(self.estimator.decision_function(documents.matrix()), float)
        return np.column_stack([-decision, decision]) if decision.ndim == 1 else decision


class PluginEstimator:
    def __init__(self, entry: str, seed: int) -> None:
        self._plugin, self._seed = Plugin("Classifier", entry), seed
        self._factory = self._plugin.load()
        estimator = self._create_estimator()
        if not any(hasattr(estimator, name) for name in ("predict_proba", "decision_function")):
            raise UserError(
                f'Classifier "{self._plugin.name}" returned {type(estimator).__name__}, which has '
                "neither predict_proba nor decision_function. Strategies need one of them."
            )

    def _create_estimator(self) -> Any:
        """Return a new estimator, with each unset `random_state` set to the study's seed."""
        with self._plugin.guard_call():
            estimator = self._factory()
            parameters = estimator.get_params()
            seed_keys = [key for key in parameters if key.endswith("random_state")]
            unset_keys = [key for key in seed_keys if parameters[key] is None]
            return estimator.set_params(**dict.fromkeys(unset_keys, self._seed))

    def fit(self, examples: Examples) -> EstimatorModel:
        estimator = self._create_estimator()
        with self._plugin.guard_call():
            estimator.fit(examples.documents.matrix(), examples.labels)
        return EstimatorModel(np.unique(examples.labels), estimator, self._plugin)
