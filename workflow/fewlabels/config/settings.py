"""Every config key, with its type and default. docs/reference.md explains them."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

REUTERS = "reuters21578"
SCIPY_DOCS = "scipy-docs"
# The module in corpus/ that reads each built-in corpus.
READER_MODULES = {REUTERS: "reuters", SCIPY_DOCS: "scipy_docs"}
# The value of `classes` that declares the corpus's own labels.
CLASSES_FROM_LABELS = "labels"
# The `topic` of a study that learns all classes in one labelling run.
ALL_CLASSES = "(all classes)"
# The `topic` of the rows that average over the topics.
MEAN_TOPIC = "(mean)"


def _convert_to_text(value: Any) -> Any:
    """Convert scalars to text, as in a config file, so that all sources are validated alike."""
    if isinstance(value, list | tuple):
        return list(map(_convert_to_text, value))
    return str(value) if isinstance(value, int | float | Path) else value


def _convert_null(value: Any) -> Any:
    return (
        None if isinstance(value, str) and value in ("", "null", "~") else _convert_to_text(value)
    )


def _convert_to_list(value: Any) -> Any:
    value = _convert_null(value)
    return [] if value is None else value if isinstance(value, list) else [value]


def _convert_column_list(value: Any) -> Any:
    """Convert a list of several column names to the JSON text that selects those columns."""
    if not isinstance(value, list | tuple):
        return value
    names = _convert_to_text(value)
    return json.dumps(names, ensure_ascii=False) if len(names) > 1 else next(iter(names), None)


# Pydantic would turn `type` statements into named definitions in the JSON schema.
T = TypeVar("T")
Scalar = Annotated[T, BeforeValidator(_convert_to_text)]
Nullable = Annotated[T | None, BeforeValidator(_convert_null)]
Items = Annotated[tuple[T, ...], BeforeValidator(_convert_to_list)]
# The grid is a set: the order of its lists must change nothing.
SortedSet = Annotated[Items[T], AfterValidator(lambda items: tuple(sorted(set(items))))]
PositiveCount = Annotated[int, Field(ge=1)]
Stemmer = Literal[
    "porter", "lancaster", "none", "arabic", "danish", "dutch", "english", "finnish", "french",
    "german", "hungarian", "italian", "norwegian", "portuguese", "romanian", "russian", "spanish",
    "swedish",
]  # fmt: skip


class _TableKeys(BaseModel):
    """The keys that say how to read a table."""

    text_columns: Items[str] = ()
    label_column: Annotated[
        Nullable[str], BeforeValidator(_convert_column_list, json_schema_input_type=Items[str])
    ] = None
    id_column: Nullable[str] = None
    label_separator: Nullable[str] = None
    none_label: Scalar[str] = "none"
    guess_column: Nullable[str] = None
    guess_confidence_column: Nullable[str] = None
    missing_labels: SortedSet[str] = ()
    encoding: Scalar[str] = "utf-8"
    delimiter: Nullable[str] = None
    header: Nullable[bool] = None
    sheet: Nullable[str] = None


class _FeatureKeys(BaseModel):
    stemmer: Stemmer = "porter"
    stop_words: Literal["english", "scikit-learn", "none"] = "english"
    term_frequency: Literal["raw", "sublinear"] = "raw"
    unit_length: Scalar[bool] = True
    embedding_model: Scalar[str] = "auto"
    embedding_prefix: Scalar[str] = ""
    vectors: Nullable[str] = None


class _MethodKeys(_FeatureKeys):
    """The keys of features, classifiers and strategies, which a labelling job takes too."""

    multi_label: Scalar[bool] = False
    seed: Scalar[int] = Field(default=0, ge=0)
    C: Scalar[float] = Field(default=10.0, gt=0, le=1e6)
    bias: Scalar[bool] = True
    class_weight: Literal["none", "balanced"] = "none"

    margin_fraction: Scalar[float] = Field(default=1.0, gt=0, le=1)
    kmeans: Literal["spherical", "euclidean"] = "spherical"
    kmeans_start: Literal["random", "k-means++"] = "random"
    hybrid_threshold: Scalar[float] = Field(default=0.5, ge=0, le=1)
    angle_diversity_lambda: Scalar[float] = Field(default=0.5, ge=0, le=1)
    information_density_beta: Scalar[float] = Field(default=1.0, ge=0, le=100)
    diverse_minibatch_beta: Scalar[PositiveCount] = 10
    cluster_margin_candidates: Scalar[float] = Field(default=1.25, ge=1, le=1e6)
    cluster_margin_size: Scalar[PositiveCount] = 10
    typiclust_neighbours: Scalar[PositiveCount] = 20


class Config(_MethodKeys, _TableKeys):
    model_config = ConfigDict(frozen=True, extra="forbid")

    study: Scalar[str] = "reuters"
    corpora: dict[Scalar[str], dict[str, Any]] = {}

    corpus: Scalar[str] = REUTERS
    reuters_mirrors: Items[str] = Field(
        default=(
            "https://kdd.ics.uci.edu/databases/reuters21578/reuters21578.tar.gz",
            "http://www.daviddlewis.com/resources/testcollections/reuters21578/reuters21578.tar.gz",
            "https://archive.ics.uci.edu/static/public/137/"
            "reuters+21578+text+categorization+collection.zip",
        ),
        min_length=1,
    )
    url: Items[str] = ()
    sha256: Nullable[str] = None
    published_as: Literal["table", "columns", "single-quoted"] = "table"
    classes: Nullable[str] = None

    topics: SortedSet[str] = ()
    m_values: SortedSet[PositiveCount] = Field(default=(4, 10), min_length=1)
    strategies: SortedSet[str] = Field(
        default=("hybrid", "random", "representative", "uncertainty"), min_length=1
    )
    features: SortedSet[str] = Field(default=("tfidf",), min_length=1)
    classifiers: SortedSet[str] = Field(default=("svm",), min_length=1)
    baseline: dict[Literal["features", "classifier", "strategy"], str] = {}

    trials: Scalar[PositiveCount] = 30
    rounds: Scalar[PositiveCount] = 11
    pool_size: Scalar[int] = Field(default=1000, ge=2)
    test_size: Scalar[PositiveCount | Literal["rest"]] = 2000
    start: Nullable[Literal["balanced", "cold"]] = None
    repeated_texts: Literal["keep", "remove"] = "keep"

    def copy_with(self, **changes: Any) -> Config:
        """Return a copy with `changes` applied. They are not validated."""
        return self.model_copy(update=changes)

    @property
    def is_table(self) -> bool:
        return self.corpus not in READER_MODULES

    @property
    def file_options(self) -> dict[str, Any]:
        """The keyword arguments of `read_table`."""
        return {key: getattr(self, key) for key in ("encoding", "delimiter", "header", "sheet")}

    @property
    def tasks(self) -> tuple[str, ...]:
        """The values of the `topic` column in the results."""
        return self.topics if self.has_topics else (ALL_CLASSES,)

    @property
    def has_topics(self) -> bool:
        """Whether each of `topics` is learned against the rest, in a labelling run of its own."""
        return bool(self.topics) and not self.multi_label

    @property
    def selected_classes(self) -> tuple[str, ...]:
        """With `multi_label`, the classes that a study keeps. It keeps all if this is empty."""
        return self.topics if self.multi_label else ()

    @property
    def class_list_path(self) -> Path | None:
        return None if self.classes in (None, CLASSES_FROM_LABELS) else Path(self.classes)

    @property
    def has_balanced_start(self) -> bool:
        return self.start == "balanced" if self.start else self.has_topics


TABLE_KEYS = tuple(_TableKeys.model_fields)
FEATURE_KEYS = tuple(_FeatureKeys.model_fields)
METHOD_KEYS = tuple(_MethodKeys.model_fields)
