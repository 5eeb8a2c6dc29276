"""The settings of the rule `compute_embeddings` that are not config keys."""

from pathlib import Path

from fewlabels.config.settings import Config
from fewlabels.features.sentence_model import AUTOMATIC_MODEL, ENGLISH_MODEL
from fewlabels.pipeline.settings import Dependencies, find_source_dependencies, read_settings


def find_embedding_dependencies(config: Config, path: Path) -> Dependencies:
    """Return the source's dependencies and `kept_model`, which overrides AUTOMATIC_MODEL.

    A settings file without that key predates AUTOMATIC_MODEL. Its study keeps the English model,
    if it had that, until the config names one or the results are deleted.
    """
    source, stored = find_source_dependencies(config, path, "embeddings"), read_settings(path)
    kept_model = stored.get("kept_model", stored.get("embedding_model"))
    if config.embedding_model != AUTOMATIC_MODEL or kept_model != ENGLISH_MODEL.name:
        kept_model = None
    return Dependencies(source.values | {"kept_model": kept_model}, source.modules)
