import io
import json
import zipfile

import numpy as np
import pytest

from fewlabels import UserError, load_model
from fewlabels.models.model_file import FORMAT
from tests.support.data import ROOT

TEXTS = ["Charged £99.10 for the parcel", "return the café table", "unheard"]
INVALID_VALUES = [None, -1, 10**30, float("nan"), "x", [], {}, [[1]], {"": "0.npy"}]


def read_members(version=FORMAT, features="lsa"):
    with zipfile.ZipFile(ROOT / f"tests/stored/model-{version}/{features}.model") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    """Write a zip file with valid checksums, so that only validation can find the damage."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def encode_array(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def encode_header(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue()


def assert_damaged(path):
    with pytest.raises(UserError, match="is damaged"):
        load_model(path)


def list_invalid_arrays(array, rng):
    """Return variants of `array` that are invalid in every field of a model file."""
    variants = [array[None], array[:0], array.astype(complex), array.astype(str)]
    is_float = array.dtype.kind == "f"
    variants.append(array.astype(int if is_float else float))
    for value in (np.nan, np.inf, -3e38) if is_float else (-1, 10**6, 2**31 - 1):
        variants.append(array.copy())
        variants[-1].flat[rng.integers(array.size)] = value
    variants.append(array[..., :-1])
    return [*map(encode_array, variants), encode_header((10**6, 10**7))]


@pytest.mark.parametrize("features", ["tfidf", "lsa"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_an_invalid_array_is_reported_as_damage(tmp_path, version, features):
    members, rng = read_members(version, features), np.random.default_rng(version)
    for name in sorted(members.keys() - {"contents.json"}):
        for data in list_invalid_arrays(np.load(io.BytesIO(members[name])), rng):
            if data != members[name]:
                assert_damaged(write_members(tmp_path / "m.model", members | {name: data}))


def test_a_packed_matrix_of_a_huge_shape_is_reported_as_damage(tmp_path):
    members = read_members()
    contents = json.loads(members["contents.json"])
    contents["model"]["normals"] = {"": None, "used": {"": "used"}, "rows": {"": "rows"}}
    members |= {
        "contents.json": json.dumps(contents),
        "used": encode_array(np.zeros(1000, bool)),
        "rows": encode_header((0, 10**12)),
    }
    assert_damaged(write_members(tmp_path / "m.model", members))


def test_a_huge_size_in_the_zip_directory_is_reported_as_damage(tmp_path):
    header = encode_header((10**13,))
    with zipfile.ZipFile(tmp_path / "m.model", "w") as archive:
        for name, data in (read_members() | {"0.npy": header}).items():
            archive.writestr(name, data)
        archive.getinfo("0.npy").file_size = len(header) + 4 * 10**13
    assert_damaged(tmp_path / "m.model")


def list_slots(value):
    """Return the container and the key of every value that is nested in a JSON value."""
    if not isinstance(value, dict | list):
        return []
    keys = list(value) if isinstance(value, dict) else range(len(value))
    return [slot for key in keys for slot in [(value, key), *list_slots(value[key])]]


def test_a_mutated_field_is_reported_as_damage_or_gives_valid_probabilities(tmp_path):
    members, rng, errors = read_members(), np.random.default_rng(0), []
    for _ in range(300):
        contents = json.loads(members["contents.json"])
        slots = list_slots(contents)[1:]  # The format number has its own message.
        container, key = slots[rng.integers(len(slots))]
        if rng.random() < 0.2:
            del container[key]
        else:
            container[key] = INVALID_VALUES[rng.integers(len(INVALID_VALUES))]
        write_members(tmp_path / "m.model", members | {"contents.json": json.dumps(contents)})
        try:
            model = load_model(tmp_path / "m.model")
        except UserError as error:
            errors.append(str(error))
        else:
            assert model.predict_proba(TEXTS).sum(axis=1) == pytest.approx(1)
            assert set(model.classify(TEXTS).label) <= set(model.classes_)
            assert repr(model)
    assert len(errors) > 200
    assert all("is damaged" in error for error in errors)
