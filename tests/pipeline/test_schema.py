import json

import jsonschema
import pytest
import yaml

from fewlabels.pipeline.schema import build_schema
from tests.support.data import ROOT

SCHEMA = json.loads((ROOT / "workflow" / "schemas" / "config.schema.json").read_text())


def test_the_schema_file_is_current():
    assert json.loads(json.dumps(build_schema())) == SCHEMA, "see fewlabels/pipeline/schema.py"


def test_the_schema_accepts_the_shipped_configs_and_shorthands():
    for file in [ROOT / "config.yaml", *ROOT.glob("examples/*.yaml")]:
        jsonschema.validate(yaml.safe_load(file.read_text()), SCHEMA)
    jsonschema.validate(yaml.safe_load("m_values: 4\ntopics: [no, 1]\nid_column:"), SCHEMA)


@pytest.mark.parametrize(
    "text",
    ["trails: 3", "trials: 0", "C: -1", "m_values: []", "stemmer: x", "corpora: {a: {trails: 3}}"],
)
def test_the_schema_rejects_an_invalid_config(text):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), SCHEMA)
