"""Read config files into a `Config`, collecting all validation errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from fewlabels.base.errors import UserError, format_suggestion, raise_validation_errors
from fewlabels.base.files import PACKAGE_DIRECTORY
from fewlabels.config.settings import REUTERS, Config

# The directory of the Snakefile and the paper's config: in the installed package, or a checkout.
PIPELINE_DIRECTORY = (
    PACKAGE_DIRECTORY / "bundled"
    if (PACKAGE_DIRECTORY / "bundled").is_dir()
    else PACKAGE_DIRECTORY.parents[1]
)
# The start of an error message for keys that were given as arguments, not in a file.
OPTIONS_ERROR_PREFIX = "The options have"
# Abbreviations that are too short for a fuzzy match to find their key.
_KEY_BY_ABBREVIATION = {"m": "m_values"}


def read_config_file(path: Path) -> dict[str, Any]:
    """Return a YAML file's mapping, with scalars as text so that `no` and `001` stay unchanged."""
    try:
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    if content is not None and not isinstance(content, dict):
        raise UserError(f"{path} must hold lines of the form `key: value`.")
    return content or {}


def read_config_layers(files: Sequence[Path]) -> list[dict[str, Any]]:
    """Return the values of the paper's config, then of each of `files` or else ./config.yaml."""
    user_files = files or [path for path in [Path("config.yaml")] if path.exists()]
    return list(map(read_config_file, [PIPELINE_DIRECTORY / "config.yaml", *user_files]))


def merge_config_layers(base: Mapping[str, Any], *overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` updated with each of `overrides` in turn."""
    merged = dict(base)
    changes = {key: value for layer in overrides for key, value in layer.items()}
    # The paper's topics mean nothing in another corpus.
    if changes.get("corpus", REUTERS) != merged.get("corpus", REUTERS):
        merged.pop("topics", None)
    return merged | changes


def parse_config(values: Mapping[str, Any]) -> tuple[Config, dict[str, str]]:
    """Return the config, with demessages in place of invalid values, and error messages by key."""
    try:
        return Config.model_validate(values), {}
    except ValidationError as error:
        reasons: dict[str, list[str]] = {}
        for detail in error.errors():
            reason = detail["msg"].split(", unable")[0].removeprefix("Input ")
            reason = reason.replace("dictionary", "mapping of keys to values")
            reason = reason.replace(" after validation", "").replace("Tuple ", "")
            reasons.setdefault(str(detail["loc"][0]), []).append(reason[0].lower() + reason[1:])
    messages = {
        key: f"{values.get(key)!r} {', or '.join(dict.fromkeys(reasons[key]))}."
        if key in Config.model_fields
        else "there is no such key. "
        + format_suggestion(_KEY_BY_ABBREVIATION.get(key, key), Config.model_fields)
        for key in reasons
    }
    valid_values = {key: value for key, value in values.items() if str(key) not in messages}
    return Config(**valid_values), messages


def validate_config(values: Mapping[str, Any], error_prefix: str = "The config has") -> Config:
    """Return the config of `values`, or raise one `UserError` that lists every invalid key."""
    config, messages = parse_config(values)
    raise_validation_errors(messages.items(), error_prefix)
    return config
