"""The multi-label classifier for `lsa` and `combined`, on a corpus with known classes."""

import numpy as np
import pytest
from scipy.special import expit

from fewlabels.base.arrays import UNKNOWN_LABEL
from fewlabels.config.settings import Config
from fewlabels.features.assembly import Features
from fewlabels.learning.learner import Learner
from fewlabels.learning.metrics import compute_macro_and_micro_f1
from fewlabels.models import guided_multi_label, thresholds
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import ClassNames
from fewlabels.strategies.loading import load_strategy

CONFIG = Config(multi_label=True)
CLASSES = ["billing", "delivery", "refund", "password", "warranty", "discount"]
RATES = [0.5, 0.3, 0.15, 0.1, 0.05, 0.04]
ALL_CLASSES = np.arange(len(CLASSES))


@pytest.fixture(scope="module")
def corpus():
    """Return the pool, its labels and the name vectors. A text has its classes' names and noise."""
    rng = np.random.default_rng(0)
    labels = (rng.random((400, len(CLASSES))) < RATES).astype(np.int8)
    words = ["".join(rng.choice(list("bdkmnaeiou"), 6)) for _ in range(150)]
    texts = [" ".join([*np.compress(row, CLASSES), *rng.choice(words, 8)]) for row in labels]
    features, pool = Features.fit([], texts, CONFIG, "lsa")
    return pool, labels, features.transform(CLASSES)


def fit_model(corpus, labels, names, rows=None, config=CONFIG):
    rows = np.arange(len(labels)) if rows is None else rows
    return make_classifier("svm", corpus[0], config, names).fit(rows, labels)


def compute_macro_f1(corpus, model):
    return compute_macro_and_micro_f1(corpus[1], model.classify(corpus[0])[0])[0]


@pytest.mark.parametrize("label_count", [0, 1, 3])
def test_the_names_classify_until_a_label_is_positive(corpus, label_count):
    _, labels, name_vectors = corpus
    rows = np.flatnonzero(~labels.any(axis=1))[:label_count]
    model = fit_model(corpus, labels[rows], ClassNames(name_vectors, ALL_CLASSES), rows)
    assert compute_macro_f1(corpus, model) > 0.65


def test_auto_learns_rare_classes_from_fewer_labels_than_the_plain_svm(corpus):
    pool, labels, name_vectors = corpus
    names, scores = ClassNames(name_vectors, ALL_CLASSES), []
    # Without a bias, the classifier is the plain one.
    for config in (CONFIG, CONFIG.copy_with(bias=False)):
        learner = Learner(pool, config, (), make_classifier("svm", pool, config, names))
        for _ in range(3):
            picks = learner.select_batch(load_strategy("auto"), 10)
            learner.teach(picks, labels[picks])
        scores.append(compute_macro_f1(corpus, learner.assess_pool().model))
    assert scores[0] > max(0.93, scores[1])


def test_misleading_names_do_about_as_well_as_none(corpus):
    _, labels, name_vectors = corpus
    misleading = ClassNames(name_vectors[np.roll(ALL_CLASSES, 1)], ALL_CLASSES)
    scores = [
        compute_macro_f1(corpus, fit_model(corpus, labels[:100], names))
        for names in (misleading, None)
    ]
    assert scores[0] > scores[1] - 0.05 > 0.7


def test_an_undeclared_class_without_a_label_is_never_predicted(corpus):
    pool, labels, name_vectors = corpus
    rows = np.flatnonzero(labels[:, 2] == 0)[:30]
    model = fit_model(corpus, labels[rows], ClassNames(name_vectors, ALL_CLASSES[:2]), rows)
    assert model.classify(pool)[0].any(axis=0)[:3].tolist() == [True, True, False]


def test_a_class_added_late_is_found_in_earlier_documents(corpus):
    pool, labels, _ = corpus
    partial = labels[:200].copy()
    partial[:170, 1] = UNKNOWN_LABEL
    predicted = fit_model(corpus, partial, None).classify(pool)[0]
    assert np.mean(predicted[:170, 1] == labels[:170, 1]) > 0.9


def test_a_class_added_at_its_first_occurrence_learns_from_earlier_documents(corpus):
    pool, labels, name_vectors = corpus
    rows = np.append(np.flatnonzero(labels[:, 4] == 0)[:60], labels[:, 4].argmax())
    names, partial = ClassNames(name_vectors, ALL_CLASSES[:0]), labels[rows]
    partial[:-1, 4] = UNKNOWN_LABEL
    expected = fit_model(corpus, labels[rows], names, rows).scores(pool)
    assert fit_model(corpus, partial, names, rows).scores(pool) == pytest.approx(expected, abs=0.05)


def test_the_iterative_solver_predicts_like_the_exact_one(corpus, monkeypatch):
    pool, labels, name_vectors = corpus
    names = ClassNames(name_vectors, ALL_CLASSES)
    expected = fit_model(corpus, labels[:200], names).classify(pool)[0]
    monkeypatch.setattr(guided_multi_label, "MAX_EXACT_LABEL_COUNT", 0)
    assert np.mean(fit_model(corpus, labels[:200], names).classify(pool)[0] == expected) > 0.995


def test_balanced_class_weights_lower_the_thresholds_of_rare_classes(corpus):
    configs = CONFIG, CONFIG.copy_with(class_weight="balanced")
    plain, balanced = (fit_model(corpus, corpus[1][:100], None, config=c).biases for c in configs)
    assert (balanced[3:] > plain[3:]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_scores_are_finite_for_any_labels(corpus, seed):
    pool, _, name_vectors = corpus
    rng = np.random.default_rng(seed)
    row_count, class_count = rng.choice([0, 1, 2, 20]), rng.integers(1, 7)
    pool = pool[rng.integers(rng.choice([1, 400]), size=25)]
    if seed % 5 == 0:
        pool, name_vectors = (
            v.scale_dimensions(np.zeros(10**4)[: v.matrix().shape[1]]) for v in (pool, name_vectors)
        )
    labels = rng.choice([-1, 0, 1], (row_count, class_count), p=rng.dirichlet([0.4] * 3))
    names = ClassNames(name_vectors[:class_count], np.arange(rng.integers(1, class_count + 1)))
    classifier = make_classifier(
        "svm", pool, CONFIG.copy_with(C=rng.choice([1e-3, 10, 1e6]).item()), names
    )
    scores = classifier.fit(np.arange(row_count), labels.astype(np.int8)).scores(pool)
    assert scores.shape == (25, class_count)
    assert np.isfinite(scores).all()


def test_the_logistic_curve_recovers_the_true_one():
    rng = np.random.default_rng(0)
    scores, intercepts = rng.normal(0.2, 0.2, (20_000, 3)), np.array([-3.5, -4, -4.5])
    labels = (rng.random(scores.shape) < expit(13 * scores + intercepts)).astype(np.int8)
    labels[:10_000, 0] = UNKNOWN_LABEL
    slope, fitted_intercepts = thresholds.fit_logistic_curve(scores, labels)
    assert slope == pytest.approx(13, rel=0.03)
    assert fitted_intercepts == pytest.approx(intercepts, abs=0.15)
