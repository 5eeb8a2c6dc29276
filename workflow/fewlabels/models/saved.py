"""The trained text classifier, which can be saved, loaded and passed to scikit-learn."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fewlabels.base.arrays import Floats, Mask
from fewlabels.base.errors import UserError
from fewlabels.base.texts import coerce_text
from fewlabels.base.vectors import Vectors
from fewlabels.features.assembly import Features
from fewlabels.features.embeddings import Embeddings
from fewlabels.features.schema import StoredFeatures
from fewlabels.features.sentence_model import SentenceModel
from fewlabels.models.class_probabilities import MultiLabelCalibration
from fewlabels.models.classifier import LinearModel, Model, MultiLabelModel
from fewlabels.models.explanation import EXPLANATION_COLUMN, Explainer
from fewlabels.models.familiarity import Familiarity, Novelty, get_embeddings
from fewlabels.models.model_file import (
    StoredFamiliarity,
    StoredLinear,
    encode_calibration,
    read_model_file,
    write_model_file,
)
from fewlabels.models.predictors import (
    Columns,
    MultiLabelPredictor,
    Predictor,
    SingleLabelPredictor,
)
from fewlabels.models.probabilities import Calibration
from fewlabels.models.sklearn_protocol import FittedClassifierMixin

if TYPE_CHECKING:
    import pandas as pd

MAX_BATCH_TEXTS, MAX_BATCH_CHARACTERS = 8192, 4_000_000


# Not frozen, because scikit-learn's meta-estimators set attributes on their estimators.
@dataclass(repr=False, eq=False)
class TextClassifier(FittedClassifierMixin):
    """Classifies any texts. An empty or missing text gets no class, and NaN for numbers."""

    features: Features
    model: Model
    class_names: Sequence[str]
    """The class name of each class index."""
    calibration: Calibration | MultiLabelCalibration
    familiarity: Familiarity
    settings: Mapping[str, Any] = field(default_factory=dict)
    label_counts: Mapping[str, int] = field(default_factory=dict)
    quality: Mapping[str, Any] = field(default_factory=dict)
    """The accuracy that an audit measured. It is empty if there was no audit."""
    text_columns: Sequence[str] = ()
    document_count: int | None = None
    """The number of labelled documents, if it is not the sum of `label_counts`."""

    def __repr__(self) -> str:
        return (
            f"<TextClassifier of {len(self.classes_):,} classes, from "
            f"{self.label_count:,} labels and {self.features.kind} features>"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Omit the features' digest from a pickle, as from a model file."""
        return vars(self) | {"features": replace(self.features, digest="")}

    @property
    def classes_(self) -> NDArray[np.object_]:
        """The class names in the order of `np.unique`, which `predict_proba`'s columns follow."""
        return self.predictor.classes

    @property
    def is_multi_label(self) -> bool:
        return isinstance(self.calibration, MultiLabelCalibration)

    @property
    def label_count(self) -> int:
        """The number of labelled documents that it learned from."""
        return self.document_count or sum(self.label_counts.values())

    @cached_property
    def predictor(self) -> Predictor:
        names = np.array(self.class_names, object)
        column_order = np.argsort(names[self.model.classes])
        if isinstance(self.calibration, MultiLabelCalibration):
            return MultiLabelPredictor(self.model, names, column_order, self.calibration)
        return SingleLabelPredictor(self.model, names, column_order, self.calibration)

    @property
    def sentence_model(self) -> SentenceModel | None:
        return next((s.model for s in self.features.sources if isinstance(s, Embeddings)), None)

    def predict(self, texts: Iterable[str | None]) -> NDArray[Any]:
        """Return each text's class name or, if `is_multi_label`, a 0 or 1 for each of `classes_`.

        The result does not depend on a text's familiarity.
        """
        strings = _convert_texts(texts)
        labels = self.predictor.create_empty_predictions(len(strings))
        for rows, batch in _split_batches(strings):
            labels[rows] = self.predictor.predict(self.features.transform(batch))
        return labels

    def predict_proba(self, texts: Iterable[str | None]) -> Floats:
        """Return an array with a row for each text and a column for each of `classes_`."""
        strings = _convert_texts(texts)
        probabilities = np.full((len(strings), len(self.classes_)), np.nan)
        for rows, batch in _split_batches(strings):
            probabilities[rows] = self.predictor.compute_probabilities(*self.transform_texts(batch))
        return probabilities

    def classify(self, texts: Iterable[str | None]) -> pd.DataFrame:
        """Return each text's `label`, `score`, `probability`, `second_label`, `is_unfamiliar`.

        If `is_multi_label`, `label` holds lists, and each class has a column `probability_<class>`.
        """
        return _build_frame(self.classify_and_assess(texts)[0], texts)

    def explain_predictions(self, texts: Iterable[str | None]) -> pd.DataFrame:
        """Return each text's `label`, the `words` for it, `is_explained` and `explanation`."""
        return _build_frame(self._explainer.build_columns(_convert_texts(texts)), texts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a zip file of JSON and plain arrays, which `load_model` reads."""
        model = self.model
        if not isinstance(model, LinearModel) or type(model) not in (LinearModel, MultiLabelModel):
            raise UserError(
                "This classifier is not linear, and could only be saved as a pickle, which runs "
                "code when it is opened. Use the classifier svm or logistic."
            )
        # This raises UserError for features that cannot be computed for new texts.
        empty = self.features.transform([])
        # Predictions are computed in the dtype of the features, so more precision is not stored.
        dtype = empty.sparse.dtype if empty.sparse.shape[1] else empty.dense.dtype
        write_model_file(
            Path(path),
            names=list(self.class_names),
            label_counts=dict(
                sorted(self.label_counts.items(), key=lambda item: (-item[1], item[0]))
            ),
            quality=dict(self.quality),
            settings=dict(self.settings),
            text_columns=list(self.text_columns),
            calibration=encode_calibration(self.calibration),
            model=StoredLinear.encode(model, dtype),
            features=StoredFeatures.encode(self.features),
            familiarity=StoredFamiliarity.encode(self.familiarity),
            document_count=self.document_count,
        )

    def classify_and_assess(
        self, texts: Iterable[str | None], *, explain: bool = False
    ) -> tuple[Columns, Mask]:
        """Return the columns of `classify`, and each text's `Novelty.is_atypical`."""
        strings = _convert_texts(texts)
        columns = self.predictor.create_empty_columns(len(strings))
        if explain:
            columns[EXPLANATION_COLUMN] = np.full(len(strings), "", object)
        is_atypical = np.zeros(len(strings), bool)
        for rows, batch in _split_batches(strings):
            vectors, novelty = self.transform_texts(batch)
            is_atypical[rows] = novelty.is_atypical
            for name, values in self.predictor.compute_columns(vectors, novelty).items():
                columns[name][rows] = values
            if explain:
                explanations = self._explainer.describe_predictions(batch, vectors)
                columns[EXPLANATION_COLUMN][rows] = explanations
        return columns, is_atypical

    def transform_texts(self, texts: list[str]) -> tuple[Vectors, Novelty]:
        """Return the arguments of the methods of `predictor` for non-empty `texts`."""
        blocks = self.features.transform_sources(texts)
        novelty = self.familiarity.assess_texts(texts, get_embeddings(blocks))
        return self.features.join_blocks(blocks), novelty

    @property
    def _explainer(self) -> Explainer:
        return Explainer(self.features, self.model, self.class_names)


def load_model(path: str | os.PathLike[str]) -> TextClassifier:
    """Open a file that `fewlabels train` or `TextClassifier.save` wrote. It runs no code."""
    if not Path(path).is_file():
        raise UserError(f"There is no model file {Path(path).absolute()}.")
    try:
        stored = read_model_file(Path(path))
        features = stored.features.decode()
        # This also loads the sentence model, so that the first prediction does not wait for it.
        probe = features.transform(["a text"])
        calibration = stored.decode_calibration()
        model = stored.model.decode(
            len(stored.names),
            probe.sparse.shape[1] + probe.dense.shape[1],
            is_multi_label=isinstance(calibration, MultiLabelCalibration),
        )
        return TextClassifier(
            features,
            model,
            stored.names,
            calibration,
            stored.familiarity.decode(features),
            stored.settings,
            stored.label_counts,
            stored.quality,
            tuple(stored.text_columns),
            stored.document_count,
        )
    except (UserError, MemoryError, PermissionError):  # fmt: skip
        raise
    except Exception as error:  # NumPy, json and zipfile each raise several kinds.
        raise UserError(
            f"{path} is damaged, or is not a fewlabels model. Copy it again, or write it anew "
            "with `fewlabels train`."
        ) from error


def _build_frame(columns: Mapping[str, Any], texts: object) -> pd.DataFrame:
    """Return `columns` as a DataFrame, with the index of `texts` if that is a Series."""
    import pandas as pd

    return pd.DataFrame(columns, texts.index if isinstance(texts, pd.Series) else None)


def _convert_texts(texts: Iterable[Any]) -> list[str]:
    is_column = isinstance(texts, Iterable) and getattr(texts, "ndim", 1) == 1
    if not is_column or isinstance(texts, str | bytes | Mapping):
        raise UserError('Give a list of texts, such as ["one text"] or frame["text"].')
    return list(map(coerce_text, texts))


def _split_batches(texts: list[str]) -> Iterator[tuple[list[int], list[str]]]:
    """Yield the non-empty texts with their rows, in batches whose features fit in memory."""
    rows: list[int] = []
    character_count = 0
    for row, text in enumerate(texts):
        if text:
            rows.append(row)
            character_count += len(text)
        is_full = len(rows) == MAX_BATCH_TEXTS or character_count >= MAX_BATCH_CHARACTERS
        if rows and (is_full or row == len(texts) - 1):
            yield rows, [texts[batch_row] for batch_row in rows]
            rows, character_count = [], 0
