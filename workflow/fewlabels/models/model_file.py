"""The model file: its schema, and reading and writing it.

The field names of the `Stored...` classes, here and in features/schema.py, are the file format.
"""

from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeInt

from fewlabels.base import archive, limits
from fewlabels.base.errors import UserError
from fewlabels.features.assembly import Features
from fewlabels.features.schema import StoredArray, StoredFeatures, StoredObject
from fewlabels.models.class_probabilities import MultiLabelCalibration
from fewlabels.models.classifier import LinearModel, MultiLabelModel
from fewlabels.models.familiarity import (
    EmbeddingMeasure,
    Familiarity,
    TermMeasure,
    Thresholds,
    get_embeddings,
    get_term_source,
)
from fewlabels.models.probabilities import Calibration
from fewlabels.models.subspace import MAX_RANK, Subspace

# Increment this, and keep reading the older files, when the file gains a field or a change to the
# features would change what a saved model predicts. The models in tests/stored/ detect both.
FORMAT = 3


class StoredCalibration(StoredObject):
    sharpness: float = Field(gt=0, le=1e6)
    crowding: float = Field(ge=1e-3, le=1)

    @classmethod
    def encode(cls, calibration: Calibration) -> StoredCalibration:
        return cls(sharpness=calibration.sharpness, crowding=calibration.crowding)

    def decode(self) -> Calibration:
        return Calibration(self.sharpness, self.crowding)


class StoredMultiLabelCalibration(StoredObject):
    """A file with this kind of calibration holds a multi-label model."""

    score_weights: StoredArray
    intercepts: StoredArray
    set_weights: StoredArray

    @classmethod
    def encode(cls, calibration: MultiLabelCalibration) -> StoredMultiLabelCalibration:
        return cls(**vars(calibration))

    def decode(self, class_count: int) -> MultiLabelCalibration:
        return MultiLabelCalibration(
            archive.check_array(self.score_weights, "f", (3,), -100, 100),
            archive.check_array(self.intercepts, "f", (class_count,), -100, 100),
            archive.check_array(self.set_weights, "f", (3,), -100, 100),
        )


class StoredLinear(StoredObject):
    classes: StoredArray
    normals: StoredArray
    biases: StoredArray

    @classmethod
    def encode(cls, model: LinearModel, dtype: np.dtype[Any]) -> StoredLinear:
        normals = model.normals.astype(dtype, copy=False)
        return cls(classes=model.classes, normals=normals, biases=model.biases)

    def decode(self, name_count: int, dimension_count: int, *, is_multi_label: bool) -> LinearModel:
        class_count = self.classes.shape[0]
        classes = archive.check_array(self.classes, "i", (class_count,), 0, name_count - 1)
        if is_multi_label:
            if not name_count or classes.tolist() != list(range(name_count)):
                raise ValueError("expected every class index, in ascending order")
        elif class_count < 2 or len(np.unique(classes)) < class_count:
            raise ValueError("expected at least two distinct classes")
        hyperplane_count = 1 if class_count == 2 and not is_multi_label else class_count
        return (MultiLabelModel if is_multi_label else LinearModel)(
            classes,
            archive.check_array(self.normals, "f", (dimension_count, hyperplane_count)),
            archive.check_array(self.biases, "f", (hyperplane_count,)),
        )


class StoredThresholds(StoredObject):
    atypical: float = Field(ge=0, le=10)
    unfamiliar: float = Field(ge=0, le=10)

    @classmethod
    def encode(cls, thresholds: Thresholds) -> StoredThresholds:
        return cls(atypical=thresholds.atypical, unfamiliar=thresholds.unfamiliar)

    def decode(self) -> Thresholds:
        return Thresholds(self.atypical, self.unfamiliar)


class StoredEmbeddingMeasure(StoredObject):
    mean: StoredArray
    axes: StoredArray
    thresholds: StoredThresholds

    @classmethod
    def encode(cls, measure: EmbeddingMeasure) -> StoredEmbeddingMeasure:
        thresholds = StoredThresholds.encode(measure.thresholds)
        return cls(mean=measure.subspace.mean, axes=measure.subspace.axes, thresholds=thresholds)

    def decode(self, features: Features) -> EmbeddingMeasure:
        if (embeddings := get_embeddings(features.transform_sources([]))) is None:
            raise ValueError("expected features with embeddings")
        width, rank = embeddings.shape[1], min(self.axes.shape[1], MAX_RANK)
        subspace = Subspace(
            archive.check_array(self.mean, "f", (width,), -2, 2),
            archive.check_array(self.axes, "f", (width, rank), -2, 2),
        )
        return EmbeddingMeasure(subspace, self.thresholds.decode())


class StoredFamiliarity(StoredObject):
    """The defaults stand for formats 1 and 2, which lack this object."""

    terms: StoredThresholds | None = None
    embeddings: StoredEmbeddingMeasure | None = None
    reference_size: int = Field(default=100, ge=1, le=limits.MAX_DOCUMENT_COUNT)

    @classmethod
    def encode(cls, familiarity: Familiarity) -> StoredFamiliarity:
        terms, embeddings = familiarity.term_measure, familiarity.embedding_measure
        return cls(
            terms=StoredThresholds.encode(terms.thresholds) if terms else None,
            embeddings=StoredEmbeddingMeasure.encode(embeddings) if embeddings else None,
            reference_size=familiarity.reference_size,
        )

    def decode(self, features: Features) -> Familiarity:
        term_measure = None
        if (source := get_term_source(features)) and self.terms:
            term_measure = TermMeasure(source, self.terms.decode())
        elif source:
            term_measure = TermMeasure.from_vocabulary(source)
        embedding_measure = self.embeddings.decode(features) if self.embeddings else None
        return Familiarity(term_measure, embedding_measure, self.reference_size)


class StoredSettings(StoredObject, extra="allow"):
    """The settings that `fewlabels predict --model` reads. All others are informational."""

    label_column: str | None = None
    label_separator: str | None = None
    none_label: str | None = None
    missing_labels: list[str] = Field(default_factory=list)
    renamed: dict[str, str] = Field(default_factory=dict)


class StoredModel(StoredObject):
    fewlabels_model: int = Field(default=FORMAT, ge=1)
    written_by: str
    names: list[str] = Field(max_length=limits.MAX_CLASS_COUNT)
    label_counts: dict[str, NonNegativeInt]
    quality: dict[str, Any]
    settings: dict[str, Any]
    text_columns: list[str]
    calibration: StoredCalibration | StoredMultiLabelCalibration
    model: StoredLinear
    features: StoredFeatures
    familiarity: StoredFamiliarity = Field(default_factory=StoredFamiliarity)
    document_count: NonNegativeInt | None = Field(default=None, exclude_if=lambda n: n is None)
    """The number of labelled documents, if it is not the sum of `label_counts`."""

    def decode_calibration(self) -> Calibration | MultiLabelCalibration:
        if isinstance(self.calibration, StoredCalibration):
            return self.calibration.decode()
        return self.calibration.decode(len(self.names))


def encode_calibration(
    calibration: Calibration | MultiLabelCalibration,
) -> StoredCalibration | StoredMultiLabelCalibration:
    if isinstance(calibration, Calibration):
        return StoredCalibration.encode(calibration)
    return StoredMultiLabelCalibration.encode(calibration)


def write_model_file(path: Path, **fields: Any) -> None:
    """Write the `fields` of a `StoredModel` to `path`, in the current format."""
    stored = StoredModel(written_by=metadata.version("fewlabels"), **fields)
    archive.write_archive(path, stored.model_dump(), durable=True)


def read_model_file(path: Path) -> StoredModel:
    """Return the validated JSON fields of a file of any format. `decode` validates the arrays."""
    if (version := archive.read_json(path)["fewlabels_model"]) > FORMAT:
        raise UserError(
            f"{path} was written by a newer fewlabels: its format is {version}, and this "
            f"version reads up to {FORMAT}. Upgrade fewlabels."
        )
    stored = StoredModel.model_validate(archive.read_archive(path, unpack=False))
    StoredSettings.model_validate(stored.settings)
    if "" in stored.names or len(set(stored.names)) < len(stored.names):
        raise ValueError("expected distinct, non-empty class names")
    return stored
