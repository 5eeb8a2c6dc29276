"""scikit-learn's estimator protocol, without its base classes, whose import takes a second."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewlabels.base.texts import coerce_text


class FittedClassifierMixin(ABC):
    """A classifier of texts that stays fitted, like one in scikit-learn's `FrozenEstimator`."""

    @property
    @abstractmethod
    def is_multi_label(self) -> bool: ...

    @abstractmethod
    def predict(self, texts: Iterable[str | None]) -> NDArray[Any]: ...

    def fit(self, X: object = None, y: object = None) -> Self:
        """Return the classifier unchanged: it learns from its labelling job only."""
        return self

    def score(
        self, X: Iterable[str | None], y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of the predictions for the texts `X`, given their labels `y`.

        For a multi-label classifier `y` is an indicator matrix, and a whole row must be right.
        """
        from sklearn.metrics import accuracy_score

        if not self.is_multi_label:  # Labels such as integers became text when they were taught.
            y = list(map(coerce_text, np.ravel(np.asarray(y, object))))
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def set_params(self, **parameters: object) -> Self:
        if parameters:
            raise ValueError(f"A trained classifier has no parameters, got {sorted(parameters)}.")
        return self

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=False, multi_output=self.is_multi_label),
            classifier_tags=ClassifierTags(multi_label=self.is_multi_label),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )
