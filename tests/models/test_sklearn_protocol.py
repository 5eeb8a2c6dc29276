import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import ConfusionMatrixDisplay, get_scorer, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from fewlabels import Labeller, load_model
from tests.support.data import generate_rows

# Sorting by code point and sorting by case-folded name give different orders.
CLASS_NAMES = {"sport": "arrival", "food": "billing", "money": "HR"}
TEXTS = [text for _, text, _ in generate_rows(150)]
LABELS = [CLASS_NAMES[label] for _, _, label in generate_rows(150)]


def train_model(labels):
    labeller = Labeller(TEXTS, features="lsa")
    labeller.teach(dict(enumerate(labels[:60])))
    return labeller.model()


@pytest.fixture(scope="module")
def model():
    return train_model(LABELS)


def test_classes_and_probability_columns_are_in_scikit_learns_order(model):
    assert model.classes_.tolist() == ["HR", "arrival", "billing"]
    assert roc_auc_score(LABELS, model.predict_proba(TEXTS), multi_class="ovr") > 0.95


def test_a_binary_model_works_with_scorers_and_thresholds():
    labels = ["IT" if label == "HR" else "billing" for label in LABELS]
    model = train_model(labels)
    assert get_scorer("roc_auc")(model, TEXTS, labels) > 0.95
    thresholded = FixedThresholdClassifier(model, threshold=0.5).fit(TEXTS, labels)
    assert thresholded.predict(TEXTS).tolist() == model.predict(TEXTS).tolist()


def test_it_is_a_fitted_classifier_that_scorers_accept(model):
    check_is_fitted(model)
    assert is_classifier(model)
    accuracy = np.mean(model.predict(TEXTS) == LABELS)
    assert model.score(TEXTS, LABELS) == get_scorer("accuracy")(model, TEXTS, LABELS) == accuracy
    assert cross_val_score(model, TEXTS, LABELS, scoring="roc_auc_ovr").min() > 0.9
    display = ConfusionMatrixDisplay.from_estimator(model, TEXTS, LABELS, ax=Figure().subplots())
    assert display.confusion_matrix.trace() == round(accuracy * len(TEXTS))
    with pytest.raises(ValueError, match="'C'"):
        model.set_params(C=1)


def test_meta_estimators_keep_its_predictions(model):
    pipeline = make_pipeline(FunctionTransformer(list), model)
    for wrapper in pipeline, clone(pipeline).fit(TEXTS, LABELS), FrozenEstimator(model):
        assert np.array_equal(wrapper.predict_proba(TEXTS), model.predict_proba(TEXTS))
        assert "TextClassifier" in repr(wrapper)
    calibrated = CalibratedClassifierCV(FrozenEstimator(model)).fit(TEXTS, LABELS)
    assert calibrated.score(TEXTS, LABELS) > 0.85


def test_a_pickle_predicts_the_same_and_omits_the_digest_of_the_table(model, tmp_path):
    joblib.dump(model, tmp_path / "m.joblib")
    for copy in pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "m.joblib"):
        assert np.array_equal(copy.predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert model.features.digest.encode() not in pickle.dumps(model)


def test_loading_and_predicting_do_not_import_scikit_learn(model, tmp_path):
    model.save(path := tmp_path / "m.model")
    assert load_model(path).classes_.tolist() == model.classes_.tolist()
    program = (
        "import sys, fewlabels; fewlabels.load_model(sys.argv[1]).predict_proba(['a goal']);"
        "sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, path], check=True)


def test_score_accepts_the_integers_that_were_taught():
    labels = [{"arrival": 1, "billing": 2, "HR": 10}[label] for label in LABELS]
    model = train_model(labels)
    assert model.score(TEXTS, labels) == model.score(TEXTS, list(map(str, labels))) > 0.85
