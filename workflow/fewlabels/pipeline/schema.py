"""Generates the JSON schema of a config file from `Config`, for editors and other validators.

python -m fewlabels.pipeline.schema > workflow/schemas/config.schema.json
"""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from fewlabels.config.settings import Config


class _ConfigFileSchema(GenerateJsonSchema):
    """Describes a YAML file, in which a list may be a single item and a text may be unquoted."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def tuple_schema(self, schema: Any) -> dict[str, Any]:
        array = super().tuple_schema(schema)
        empty = [] if schema.get("min_length") else [{"type": "null"}]
        return {"anyOf": [array, array["items"], *empty]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def build_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_ConfigFileSchema)
    # Each corpus has the same keys as the top level.
    schema["properties"]["corpora"] = {"type": "object", "additionalProperties": {"$ref": "#"}}
    return {
        "$schema": _ConfigFileSchema.schema_dialect,
        **schema,
        "title": "fewlabels config",
        "description": "The keys of a study. docs/reference.md explains each of them.",
    }


if __name__ == "__main__":
    print(json.dumps(build_schema(), indent=2))
