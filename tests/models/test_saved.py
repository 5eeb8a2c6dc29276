import io
import json
import pickle
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fewlabels import Labeller, UserError
from fewlabels.base import archive
from fewlabels.models import model_file, saved
from fewlabels.models.classifier import Model
from fewlabels.models.saved import load_model
from tests.support.data import generate_rows
from tests.support.marks import requires_download

IDS, TEXTS, LABELS = map(list, zip(*generate_rows(120), strict=True))
STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
KINDS = [
    "tfidf",
    "lsa",
    pytest.param("combined", marks=[pytest.mark.onnxruntime, requires_download]),
]


@cache
def create_labeller(features="lsa", two_classes=False):
    labeller = Labeller([*TEXTS, "", TEXTS[50].upper()], features=features)
    labels = [str(label == LABELS[0]) if two_classes else label for label in LABELS]
    labeller.teach(dict(enumerate(labels[:40])))
    return labeller


@pytest.fixture
def model_path(tmp_path):
    create_labeller().model().save(tmp_path / "m.model")
    return tmp_path / "m.model"


def rewrite_members(model_path, transform_member):
    with zipfile.ZipFile(model_path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(model_path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, transform_member(name, data))
    return model_path


@pytest.mark.parametrize("two_classes", [False, True])
@pytest.mark.parametrize(
    "features",
    [*KINDS, pytest.param("embeddings", marks=[pytest.mark.onnxruntime, requires_download])],
)
def test_a_saved_model_gives_the_jobs_own_predictions(tmp_path, features, two_classes):
    labeller = create_labeller(features, two_classes)
    labeller.model().save(tmp_path / "m.model")
    actual = load_model(tmp_path / "m.model").classify([*TEXTS, "", TEXTS[50].upper()])
    expected = labeller.predict()[actual.columns]
    pd.testing.assert_frame_equal(actual[40:], expected[40:], check_dtype=False, atol=1e-4)


def test_predict_and_predict_proba_are_as_in_scikit_learn(model_path):
    model = load_model(model_path)
    probabilities, labels = model.predict_proba(iter(TEXTS)), model.predict(np.array(TEXTS))
    assert model.classes_.tolist() == sorted(set(LABELS))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (model.classes_[probabilities.argmax(axis=1)] == labels).all()
    assert probabilities.max(axis=1) == pytest.approx(model.classify(TEXTS).probability)
    assert np.mean(labels == LABELS) > 0.85
    assert (model.predict([]).shape, model.predict_proba([]).shape) == ((0,), (0, 3))


@pytest.mark.parametrize("limit", ["MAX_BATCH_TEXTS", "MAX_BATCH_CHARACTERS"])
def test_the_batch_size_changes_no_prediction(monkeypatch, limit):
    model, texts = create_labeller().model(), [None, *TEXTS[:20], "", *TEXTS[20:30], " "]
    expected = model.classify(texts)
    monkeypatch.setattr(saved, limit, 7)
    pd.testing.assert_frame_equal(model.classify(texts), expected, atol=1e-4)


def test_non_string_values_are_texts_or_missing_and_a_series_keeps_its_index():
    texts = pd.Series([None, np.nan, pd.NA, " ", 12.0, "12", "\ud83d cut"], [*"abcdefg"], object)
    result = create_labeller().model().classify(texts)
    assert result.index.tolist() == [*"abcdefg"]
    assert (result.label == "").tolist() == result.score.isna().tolist() == [True] * 4 + [False] * 3
    assert result.score["e"] == pytest.approx(result.score["f"])


@pytest.mark.parametrize("texts", ["one text", pd.DataFrame({"t": ["a"]}), [["a", "b"]], 7, None])
def test_anything_but_a_list_of_texts_gets_a_message(texts):
    with pytest.raises(UserError, match="text"):
        create_labeller().model().predict(texts)


def test_the_file_records_how_it_was_made_and_holds_no_whole_text(tmp_path):
    original_model = replace(
        create_labeller().model(), text_columns=("title", "body"), quality={"audit": 50}
    )
    original_model.save(tmp_path / "m.model")
    model = load_model(tmp_path / "m.model")
    assert model.label_counts == pd.Series(LABELS[:40]).value_counts().to_dict()
    assert (model.text_columns, model.quality) == (("title", "body"), {"audit": 50})
    assert model.settings["features"] == "lsa"
    with zipfile.ZipFile(tmp_path / "m.model") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert not any(text.encode() in everything for text in TEXTS)


def test_a_loaded_model_saves_to_the_same_bytes(model_path, tmp_path):
    load_model(model_path).save(tmp_path / "again.model")
    assert (tmp_path / "again.model").read_bytes() == model_path.read_bytes()


def test_a_damaged_file_gets_a_message_or_predicts_as_before_and_is_not_modified(model_path):
    original, rng = model_path.read_bytes(), np.random.default_rng(0)
    before, errors = load_model(model_path).predict_proba(TEXTS[:5]), []
    flips = [*rng.integers(len(original), size=30), *range(len(original) - 700, len(original), 23)]
    damaged = [
        original[:offset] + bytes([original[offset] ^ 16]) + original[offset + 1 :]
        for offset in flips
    ]
    for data in [*damaged, b"", b"id,text\n", original[:-30], pickle.dumps({})]:
        model_path.write_bytes(data)
        try:
            assert np.array_equal(load_model(model_path).predict_proba(TEXTS[:5]), before)
        except UserError as error:
            errors.append(str(error))
        assert model_path.read_bytes() == data
    assert len(errors) > 30
    assert all("m.model is damaged, or is not a fewlabels model" in text for text in errors)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"no model file .*nothing\.model"):
        load_model(tmp_path / "nothing.model")


def test_a_newer_file_says_to_upgrade_whatever_else_it_holds(model_path):
    newer = json.dumps({"fewlabels_model": model_file.FORMAT + 1})
    with pytest.raises(UserError, match=r"newer fewlabels.*Upgrade"):
        load_model(
            rewrite_members(model_path, lambda name, _: newer if name.endswith("json") else b"?")
        )


def test_a_pickle_inside_the_file_is_not_run(model_path, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(pickled := io.BytesIO(), np.array([Marker()]))
    rewrite_members(
        model_path, lambda name, data: pickled.getvalue() if name.endswith("npy") else data
    )
    with pytest.raises(UserError, match="damaged"):
        load_model(model_path)
    assert not (tmp_path / "ran").exists()


def test_what_could_not_classify_after_loading_is_not_saved(tmp_path):
    class NonlinearModel(Model):
        def scores(self, documents): ...

    with pytest.raises(UserError, match="not linear"):
        replace(create_labeller().model(), model=NonlinearModel(np.arange(3))).save(
            tmp_path / "m.model"
        )
    np.savez(tmp_path / "v.npz", ids=["a", "b"], vectors=np.eye(2))
    labeller = Labeller(["one", "two"], ["a", "b"], vectors=str(tmp_path / "v.npz"))
    labeller.teach({"a": "x", "b": "y"})
    with pytest.raises(UserError, match="own vectors"):
        labeller.model().save(tmp_path / "m.model")
    assert not (tmp_path / "m.model").exists()


@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize("version", range(1, model_file.FORMAT + 1))
def test_a_file_of_every_format_still_predicts_what_it_did(features, version):
    expected = json.loads((STORED_DIRECTORY / f"model-{version}" / "predictions.json").read_bytes())
    model = load_model(STORED_DIRECTORY / f"model-{version}" / f"{features}.model")
    classes, order = np.unique(expected["classes"], return_index=True)
    assert model.classes_.tolist() == classes.tolist()
    # An 8-bit network rounds a little differently on other processors.
    tolerance = 0.05 if model.sentence_model else 1e-4
    probabilities, stored = model.predict_proba(expected["texts"]), np.array(expected[features])
    assert (probabilities.argmax(axis=1) == stored[:, order].argmax(axis=1)).all()
    # The probabilities of formats 1 and 2 were recorded without lowering for unfamiliar texts.
    rows = ~model.classify(expected["texts"]).is_unfamiliar.to_numpy() | (version >= 3)
    assert rows.sum() >= 2
    assert probabilities[rows] == pytest.approx(stored[rows][:, order], abs=tolerance)
    assert bool(model.sentence_model) == (features == "combined")


def test_a_file_has_the_fields_of_its_format(model_path):
    def list_fields(path):
        contents = archive.read_json(path)
        features = contents["features"]
        parts = contents, contents["model"], features, features["view"], *features["sources"]
        return list(map(list, parts))

    assert list_fields(model_path) == list_fields(
        STORED_DIRECTORY / f"model-{model_file.FORMAT}" / "lsa.model"
    )


def test_a_null_in_an_arrow_array_is_a_missing_text(model_path):
    model = load_model(model_path)
    assert model.predict(pa.array([TEXTS[0], None])).tolist() == [*model.predict(TEXTS[:1]), ""]


@pytest.mark.parametrize("value", [Path("a.txt"), range(2), pd.Series(["a"]), pd.array(["a", "b"])])
def test_what_is_not_one_text_is_refused(model_path, value):
    for call in (load_model(model_path).predict, Labeller):
        with pytest.raises(UserError, match="Expected one text"):
            call([value])


def test_the_order_of_tied_label_counts_does_not_change_the_file(tmp_path):
    for name, counts in ("a", {"food": 2, "sport": 2}), ("b", {"sport": 2, "food": 2}):
        replace(create_labeller().model(), label_counts=counts).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
