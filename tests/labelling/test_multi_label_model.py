"""What a multi-label job reports about its model, and the model that it saves."""

import json
import pickle
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, get_scorer, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import get_tags

from fewlabels import Labeller, UserError, load_model
from fewlabels.base.progress import ignore_progress
from fewlabels.labelling.classification import classify_table
from tests.support.data import FILLER_WORDS, ROOT, WORDS_BY_CLASS, write_csv

# Sorting by code point and sorting by case-folded name give different orders.
CLASS_NAMES = {"sport": "arrival", "food": "billing", "money": "HR"}
CLASSES = sorted(CLASS_NAMES.values())


def generate_documents(count):
    """Return texts with two words of each class in their label set, and a few stray words."""
    rng, texts, label_sets = np.random.default_rng(0), [], []
    for _ in range(count):
        topics = [topic for topic in WORDS_BY_CLASS if rng.random() < 0.35]
        words = [word for topic in topics for word in rng.choice(WORDS_BY_CLASS[topic].split(), 2)]
        stray = rng.choice(" ".join(WORDS_BY_CLASS.values()).split(), rng.integers(2))
        texts.append(" ".join([*words, *stray, *rng.choice(FILLER_WORDS.split(), 5)]))
        label_sets.append(sorted(CLASS_NAMES[topic] for topic in topics))
    return texts, label_sets


TEXTS, LABEL_SETS = generate_documents(1000)
TRUTH = MultiLabelBinarizer(classes=CLASSES).fit_transform(LABEL_SETS)


def create_labeller(label_sets=LABEL_SETS[:150], texts=(*TEXTS[:400], "")):
    labeller = Labeller(texts, multi_label=True, features="lsa")
    labeller.teach(dict(enumerate(label_sets)))
    return labeller


@cache
def get_labeller():
    return create_labeller()


@pytest.fixture
def model(tmp_path):
    get_labeller().model().save(tmp_path / "m.model")
    return load_model(tmp_path / "m.model")


def test_the_saved_model_follows_scikit_learns_multi_label_conventions(model):
    texts, truth = TEXTS[400:], TRUTH[400:]
    predicted, probabilities = model.predict(texts), model.predict_proba(texts)
    assert model.classes_.tolist() == CLASSES
    assert predicted.tolist() == (probabilities > 0.5).tolist()
    assert model.score(texts, truth) == accuracy_score(truth, predicted) > 0.6
    for scorer in "f1_macro", "roc_auc", "average_precision":
        assert get_scorer(scorer)(model, texts, truth) > 0.8
    assert get_tags(model).classifier_tags.multi_label
    assert model.label_count == 150
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(texts), predicted)
    assert model.predict([]).shape == model.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("class_count", [1, 2])
def test_one_or_two_classes_keep_a_column_each(tmp_path, class_count):
    classes, truth = CLASSES[:class_count], TRUTH[400:, :class_count]
    label_sets = [[name for name in names if name in classes] for names in LABEL_SETS[:150]]
    create_labeller(label_sets).model().save(tmp_path / "m.model")
    model = load_model(tmp_path / "m.model")
    assert model.predict_proba(TEXTS[400:]).shape == truth.shape
    assert model.score(TEXTS[400:], truth) > 0.7


def test_the_columns_agree_with_each_other_also_for_unfamiliar_and_empty_texts(model):
    frame = model.classify([*TEXTS[400:], "zzz qqq xxx", None])
    probabilities = frame[[f"probability_{name}" for name in CLASSES]].to_numpy()
    assert frame.label.tolist() == [model.classes_[row > 0.5].tolist() for row in probabilities]
    lowest = np.maximum(probabilities, 1 - probabilities).min(axis=1)
    assert (frame.probability[:-1] <= lowest[:-1] + 1e-9).all()
    assert not [row for row in frame.itertuples() if row.second_label in row.label]
    assert frame.is_unfamiliar.iloc[-2]
    assert frame.probability.iloc[-2] <= 0.8
    assert np.isnan(probabilities[-1]).all()


@pytest.mark.parametrize("noise_rate", [0, 0.15])
def test_the_probabilities_are_calibrated_on_new_texts(noise_rate):
    truth = TRUTH ^ (np.random.default_rng(0).random(TRUTH.shape) < noise_rate)
    model = create_labeller([np.array(CLASSES)[row == 1].tolist() for row in truth[:400]]).model()
    texts, truth = TEXTS[400:], truth[400:]
    accuracy, probabilities = model.score(texts, truth), model.predict_proba(texts)
    assert model.classify(texts).probability.mean() == pytest.approx(accuracy, abs=0.06)
    for cells in probabilities < 0.5, probabilities > 0.5:
        assert probabilities[cells].mean() == pytest.approx(truth[cells].mean(), abs=0.05)


def test_a_saved_model_gives_the_jobs_own_predictions(model):
    actual, expected = model.classify([*TEXTS[:400], ""]), get_labeller().predict()
    pd.testing.assert_frame_equal(
        actual[150:], expected[actual.columns][150:], check_dtype=False, atol=1e-4
    )
    assert expected.label[:150].map(sorted).tolist() == LABEL_SETS[:150]
    assert expected.label_source.tolist() == ["person"] * 150 + ["model"] * 250 + ["no text"]
    assert get_labeller().trust().row_count == 250


def test_the_audit_counts_as_scikit_learn_does():
    labeller = create_labeller()
    sample = labeller.audit_sample(100)
    labeller.teach({row: LABEL_SETS[row] for row in sample})
    status, predicted = labeller.status(), labeller.model().predict([TEXTS[row] for row in sample])
    precision, recall, *_ = precision_recall_fscore_support(TRUTH[sample], predicted, average=None)
    results = sorted(status.audit.classes, key=lambda result: result.name)
    assert [result.precision.value for result in results] == pytest.approx(precision)
    assert [result.recall.value for result in results] == pytest.approx(recall)
    expected = accuracy_score(TRUTH[sample], predicted)
    assert status.audit.accuracy.value == pytest.approx(expected, abs=0.02)
    assert status.label_count == 150


def test_a_later_class_is_unknown_for_earlier_documents_and_is_offered_for_them():
    earlier = [[name for name in names if name != "HR"] for names in LABEL_SETS]
    labeller = create_labeller(earlier[:100])
    sample = labeller.audit_sample(60, exclude=range(100, 200))
    labeller.teach({row: earlier[row] for row in sample})
    labeller.teach({row: LABEL_SETS[row] for row in range(100, 200)})
    assert {result.name for result in labeller.status().audit.classes} == {"arrival", "billing"}
    assert "HR" not in {doubt.class_name for doubt in labeller.doubts() if doubt.id < 100}
    offers = labeller._fit_model().find_missing_labels()
    assert {offer.class_name for offer in offers} == {"HR"}
    offered, expected = [offer.id for offer in offers], np.flatnonzero(TRUTH[:100, 0])
    assert max(offered) < 100
    assert np.isin(expected, offered).mean() > 0.9
    assert np.isin(offered[:15], expected).mean() > 3 * TRUTH[:100, 0].mean()
    assert (labeller.predict().score[expected] > 0).mean() > 0.8


def test_doubts_name_the_class_of_a_wrong_answer():
    flipped = {row: CLASSES[row % 3] for row in range(0, 150, 25)}
    noisy = [
        sorted({*names} ^ {flipped[row]}) if row in flipped else names
        for row, names in enumerate(LABEL_SETS[:150])
    ]
    doubts = create_labeller(noisy).doubts()
    assert sorted(doubt.id for doubt in doubts) == list(range(150))
    assert sum(flipped.get(doubt.id) == doubt.class_name for doubt in doubts[:15]) >= 5


def test_predicting_a_table_joins_the_sets_and_keeps_its_own_labels(model, tmp_path):
    own_labels = ["arrival | hr", "nothing", "new"]
    texts = [TEXTS[LABEL_SETS.index(["billing"])]] * 3 + TEXTS[400:] + [""]
    rows = [[row, text, own_labels[row] if row < 3 else ""] for row, text in enumerate(texts)]
    table_path = write_csv(tmp_path / "t.csv", rows, ["id", "text", "label"])
    options = {"label_separator": "|", "none_label": "nothing"}
    classify_table(model, table_path, tmp_path / "p.csv", options, ignore_progress)
    frame, expected = pd.read_csv(tmp_path / "p.csv"), model.classify(texts)
    cells = ["|".join(names) or "nothing" for names in expected.label[:-1]]
    assert frame.label.fillna("").tolist() == [*own_labels, *cells[3:], ""]
    assert frame.model_label.fillna("").tolist() == [*cells, ""]
    assert {"nothing", "HR|arrival"} <= set(cells)
    assert (frame.score[:3] < 0).all()
    assert (frame.probability[:3] < 0.2).all()
    assert frame.second_label[:3].tolist() == ["billing"] * 3
    assert np.allclose(frame.probability_HR, expected.probability_HR, atol=1e-5, equal_nan=True)


def test_a_stored_model_predicts_as_it_did():
    directory = ROOT / "tests" / "stored" / "model-3"
    expected = json.loads((directory / "multi-label.json").read_text())
    frame = load_model(directory / "multi-label.model").classify(expected.pop("texts"))
    assert frame.label.tolist() == expected.pop("label")
    for name, values in expected.items():
        assert frame[name].tolist() == pytest.approx(values, abs=1e-4)


def test_a_calibration_of_the_other_kind_is_reported_as_damage(tmp_path):
    label_sets = [[name for name in names if name != "HR"] for names in LABEL_SETS[:50]]
    create_labeller(label_sets).model().save(path := tmp_path / "m.model")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    contents = json.loads(members["contents.json"])
    contents["calibration"] = {"sharpness": 1.0, "crowding": 0.8}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"contents.json": json.dumps(contents)}).items():
            archive.writestr(name, data)
    with pytest.raises(UserError, match="is damaged"):
        load_model(path)
