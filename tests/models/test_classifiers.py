"""The classifiers, and what class names, keywords and the pool add to them."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from fewlabels.base.errors import UserError
from fewlabels.base.names import format_class_text
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features import views
from fewlabels.features.assembly import Features
from fewlabels.models import keywords
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import ClassNames
from fewlabels.models.examples import KernelCache
from tests.support.data import WORDS_BY_CLASS, generate_rows

IDS, TEXTS, LABELS = map(list, zip(*generate_rows(400), strict=True))
NAMES, TRUE_LABELS = np.unique(LABELS, return_inverse=True)
# Three of each theme's ten words, so most texts share no word with their class's description.
CLASS_TEXTS = [
    format_class_text(name, " ".join(WORDS_BY_CLASS[name].split()[:3])) for name in NAMES
]
NO_CLASSES = np.empty(0, np.intp)


@pytest.fixture(scope="module")
def fitted_features():
    return {kind: Features.fit(IDS, TEXTS, Config(), kind) for kind in ("tfidf", "lsa")}


def compute_accuracy(fitted_features, kind, names, declared, label_count=0, entry="svm"):
    features, pool = fitted_features[kind]
    class_names = names and ClassNames(features.transform(names), np.array(declared, np.intp))
    model = make_classifier(entry, pool, Config(), class_names).fit(
        np.arange(label_count), TRUE_LABELS[:label_count]
    )
    return np.mean(model.classify(pool)[0][100:] == TRUE_LABELS[100:])


@pytest.mark.parametrize("entry", ["svm", "logistic"])
def test_names_alone_classify_and_the_pool_adds_to_their_words(fitted_features, entry):
    plain, guided = (
        compute_accuracy(fitted_features, k, CLASS_TEXTS, [0, 1, 2], 0, entry)
        for k in fitted_features
    )
    assert np.bincount(TRUE_LABELS).max() / len(TRUE_LABELS) < plain < guided - 0.1


def test_the_first_labels_do_not_lower_accuracy(fitted_features):
    scores = [
        compute_accuracy(fitted_features, "lsa", CLASS_TEXTS, [0, 1, 2], n)
        for n in (0, 1, 3, 10, 30)
    ]
    assert min(scores) > scores[0] - 0.03


def test_plain_features_ignore_names_that_were_not_declared(fitted_features):
    assert compute_accuracy(fitted_features, "tfidf", CLASS_TEXTS, [], 20) == compute_accuracy(
        fitted_features, "tfidf", None, [], 20
    )


def test_the_name_of_a_class_that_is_neither_declared_nor_seen_is_not_used(fitted_features):
    features, pool = fitted_features["lsa"]
    rows = np.flatnonzero(TRUE_LABELS < 2)[:10]
    a, b = (
        make_classifier(
            "svm", pool, Config(), ClassNames(features.transform(names), NO_CLASSES)
        ).fit(rows, TRUE_LABELS[rows])
        for names in (CLASS_TEXTS, [*CLASS_TEXTS[:2], "oven"])
    )
    assert a.classes.tolist() == [0, 1]
    assert np.array_equal(a.normals, b.normals)


@pytest.mark.parametrize(
    ("names", "declared"),
    [
        (["c1", "c2", "c3"], [0, 1, 2]),
        ([*CLASS_TEXTS[1:], CLASS_TEXTS[0]], [0, 1, 2]),
        (["c1", "c2", "c3", "city story", "morning news"], [3, 4]),
    ],
    ids=["useless", "misleading", "another list"],
)
def test_labels_overrule_bad_names(fitted_features, names, declared):
    baseline = compute_accuracy(fitted_features, "lsa", None, [], 30)
    assert compute_accuracy(fitted_features, "lsa", names, declared, 30) > baseline - 0.01


def test_a_keyword_is_a_term_of_one_class_only():
    # The first term marks class 1, the second is everywhere, the third occurs once.
    x = np.array([[1, 1, 0]] * 9 + [[0, 1, 0]] * 9 + [[0, 1, 1]], float)
    pool, labels = Vectors.from_matrix(csr_array(x)), x[:, 0].astype(int)
    examples, rates = (
        KernelCache(pool).get_examples(np.arange(19), labels),
        np.array([0.06, 1, 0.05]),
    )
    f, q = (9 - 1.5) / 9, 20 * 0.06 / 30 + 0.01
    assert keywords.compute_information(examples, rates)[0] == pytest.approx(
        (f - q) * np.log(f / q)
    )
    weighted, factors = keywords.upweight_keywords(examples, rates)
    assert factors == pytest.approx([np.sqrt(1 + 0.2 * 19 / 9), 1, 1])
    assert weighted.kernel == pytest.approx(x * factors @ (x * factors).T)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("max_span_rows", [0, 1000])
def test_logistic_gives_scikit_learns_probabilities(
    fitted_features, monkeypatch, class_count, max_span_rows
):
    monkeypatch.setattr("fewlabels.models.logistic.MAX_SPAN_ROWS", max_span_rows)
    pool, rows = fitted_features["tfidf"][1], np.flatnonzero(class_count > TRUE_LABELS)[:60]
    model = make_classifier("logistic", pool, Config()).fit(rows, TRUE_LABELS[rows])
    reference = LogisticRegression(alpha=0.1, tol=1e-8).fit(pool[rows].sparse, TRUE_LABELS[rows])
    expected = reference.predict_proba(pool.sparse)
    assert softmax(model.scores(pool), axis=1) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_fit_does_not_depend_on_the_fits_before_it(fitted_features, seed):
    rng, pool = np.random.default_rng(seed), fitted_features["lsa"][1]
    reused, order = make_classifier("svm", pool, Config()), rng.permutation(400)
    for rows in (order[:20], order[:40], order[10:30], order[30:60], order[:50]):
        fresh = make_classifier("svm", pool, Config()).fit(rows, TRUE_LABELS[rows])
        assert reused.fit(rows, TRUE_LABELS[rows]).scores(pool) == pytest.approx(
            fresh.scores(pool), abs=0.01
        )


def write_plugin(tmp_path, expression):
    (tmp_path / "mine.py").write_text(
        "from sklearn import ensemble, linear_model, naive_bayes\n"
        f"def mine():\n    return {expression}\n"
    )
    return f"{tmp_path / 'mine.py'}:mine"


@pytest.mark.parametrize(
    "expression", ["linear_model.RidgeClassifier()", "ensemble.RandomForestClassifier(20)"]
)
@pytest.mark.parametrize("class_count", [2, 3])
def test_a_plugin_estimator_predicts_as_it_would_alone(
    fitted_features, tmp_path, expression, class_count
):
    from sklearn import ensemble, linear_model

    pool, rows = fitted_features["tfidf"][1], np.flatnonzero(class_count > TRUE_LABELS)[:60]
    model = make_classifier(write_plugin(tmp_path, expression), pool, Config()).fit(
        rows, TRUE_LABELS[rows]
    )
    reference = eval(expression, {"ensemble": ensemble, "linear_model": linear_model})
    reference.set_params(random_state=0).fit(pool[rows].sparse, TRUE_LABELS[rows])
    assert np.array_equal(model.classify(pool)[0], reference.predict(pool.sparse))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("linear_model.LinearRegression()", "neither predict_proba nor decision_function"),
        ("1 / 0", "failed in mine.py, line 3: ZeroDivisionError"),
        ("naive_bayes.MultinomialNB()", 'Classifier "mine" failed .* Negative values'),
    ],
)
def test_a_plugin_estimator_that_cannot_work_is_reported_with_the_cause(
    fitted_features, tmp_path, expression, message
):
    with pytest.raises(UserError, match=message):
        compute_accuracy(fitted_features, "lsa", None, [], 20, write_plugin(tmp_path, expression))


def test_a_text_with_no_known_term_is_left_to_the_bias(fitted_features):
    unknown, known = fitted_features["lsa"][0].transform(["ѣѳѵ", "oven"]).squared_norms
    assert (unknown, known) == (0, pytest.approx(1, abs=1e-5))


def test_the_view_moves_a_document_half_way_to_its_five_nearest_landmarks():
    def make_unit_vectors(*degrees):
        return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])

    class Flat(views.View):
        def project_documents(self, sources, rows):
            return make_unit_vectors(0)

    # The five nearest landmarks are at 40°, so half-way from 0° is 20°.
    landmarks = make_unit_vectors(40, 170, 40, 40, -100, 40, 40)
    view = Flat(np.empty(0), [], landmarks, np.empty(0), neighbour_count=5, neighbour_weight=1)
    assert view.transform([], np.arange(1)) == pytest.approx(make_unit_vectors(20), abs=1e-6)
