"""The config keys that the paper leaves open, and the variants and combinations of them."""

from functools import cache

from fewlabels.base.arrays import create_rng
from fewlabels.config.settings import FEATURE_KEYS, Config

AS_CONFIGURED = "as configured"
VALUES_BY_KEY: dict[str, tuple[object, ...]] = {
    "C": (0.1, 1.0, 10.0, 1000.0),
    "bias": (True, False),
    "class_weight": ("none", "balanced"),
    "unit_length": (True, False),
    "term_frequency": ("raw", "sublinear"),
    "stop_words": ("english", "scikit-learn", "none"),
    "stemmer": ("porter", "lancaster", "none"),
    "kmeans": ("spherical", "euclidean"),
    "kmeans_start": ("random", "k-means++"),
    "hybrid_threshold": (0.25, 0.5, 0.75),
    "repeated_texts": ("keep", "remove"),
}
# The multiverse does not run the hybrid.
MULTIVERSE_KEYS = tuple(key for key in VALUES_BY_KEY if key != "hybrid_threshold")
# Each key's number of values divides this.
COMBINATION_COUNT = 60
# The number of trials with which `sensitivity` repeats the tests of the claims.
LARGE_TRIAL_COUNT = 300


def list_variants(config: Config | None = None) -> dict[str, dict[str, object]]:
    """Map names such as "C-0.1" to overrides of one key, omitting the values `config` has."""
    return {
        f"{key}-{value:g}" if isinstance(value, float) else f"{key}-{value}".lower(): {key: value}
        for key, values in VALUES_BY_KEY.items()
        for value in values
        if value != getattr(config, key, None)
    }


@cache
def sample_combinations() -> list[dict[str, object]]:
    """Return the overrides of each combination. Each key takes each of its values equally often."""
    columns = {}
    for key in MULTIVERSE_KEYS:
        values = VALUES_BY_KEY[key]
        order = create_rng("multiverse", key).permutation(COMBINATION_COUNT)
        columns[key] = [values[index % len(values)] for index in order]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def get_feature_variant(combination: dict[str, object]) -> tuple[str, dict[str, object]]:
    """Return the name and overrides of a combination's features, which combinations may share."""
    overrides = {key: value for key, value in combination.items() if key in FEATURE_KEYS}
    return "-".join(map(str, ["tfidf", *overrides.values()])).lower(), overrides
