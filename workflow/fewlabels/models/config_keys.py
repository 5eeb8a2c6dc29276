"""The config keys that each built-in classifier reads. This module imports nothing."""

CONFIG_KEYS: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("svm", "logistic"), ("C", "bias", "class_weight", "multi_label")
)
