"""The guided classifier and its posterior, on Gaussian clusters whose classes are known."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from fewlabels.base.vectors import Vectors, normalise_rows
from fewlabels.config.settings import Config
from fewlabels.models import guided, posterior, svm
from fewlabels.models.centres import compute_class_centres
from fewlabels.models.classifier import ClassNames
from fewlabels.models.posterior import Likelihood, Predictor

DIMENSION_COUNT, POOL_SIZE = 150, 300


def make_vectors(dense):
    dense = normalise_rows(dense.astype(np.float32))
    return Vectors(csr_array((len(dense), 1), dtype=np.float32), dense)


def generate_task(seed, class_count, shares=None):
    """Return a pool, its labels, and names that are as noisy as one document."""
    rng = np.random.default_rng(seed)
    means = 0.25 * rng.normal(size=(class_count, DIMENSION_COUNT))
    labels = rng.choice(class_count, POOL_SIZE, p=shares)
    pool, names = (make_vectors(x + rng.normal(size=x.shape)) for x in (means[labels], means))
    return pool, labels, names


def fit_svm(examples):
    return svm.fit(examples.documents, examples.labels, examples.kernel, 10, bias=True)


def fit_model(pool, labels, names, label_count, **options):
    class_names = ClassNames(names, np.arange(len(names)))
    classifier = guided.GuidedClassifier(fit_svm, pool, class_names, Config(**options))
    return classifier.fit(np.arange(label_count), labels[:label_count])


def compute_accuracy(pool, labels, names, label_count):
    predicted = fit_model(pool, labels, names, label_count).classify(pool)[0]
    return np.mean((predicted == labels)[100:])


@pytest.mark.parametrize("seed", range(4))
def test_the_mode_equals_that_of_a_primal_optimiser(seed, monkeypatch):
    monkeypatch.setattr(posterior, "TOLERANCE", 1e-12)
    rng = np.random.default_rng(seed)
    x, targets = 3 * rng.normal(size=(12, 5)), np.eye(3)[rng.integers(3, size=12)]
    weights, (free, fixed) = rng.random((12, 1)) + 0.5, 4 * rng.normal(size=(2, 12, 3))

    def compute_loss(parameters):
        scores = x @ parameters[1:].reshape(5, 3) + (0.5 + 2 * parameters[0]) * free + 1.5 * fixed
        return parameters @ parameters / 2 - (weights * targets * log_softmax(scores, axis=1)).sum()

    expected = minimize(compute_loss, np.zeros(16)).x
    likelihood = Likelihood(targets, x @ x.T, weights)
    duals, predictor_weights = likelihood.fit_mode(
        Predictor(free, 0.5, 2), Predictor(fixed, 1.5, 0)
    )
    assert (x.T @ duals).ravel() == pytest.approx(expected[1:], abs=1e-3)
    assert predictor_weights == pytest.approx([0.5 + 2 * expected[0], 1.5], abs=1e-3)


def test_a_labelled_document_is_compared_with_a_centre_that_excludes_it():
    labelled, metric = make_vectors(np.array([[1, 0], [0, 1], [-1, 0]])), np.ones(3, np.float32)
    targets = np.eye(2)[[0, 0, 1]]
    centres = compute_class_centres(labelled[:0], np.empty((0, 2)), labelled, targets, metric)
    # The first two documents are orthogonal, and the third is alone in its class.
    assert centres.held_out_products[targets == 1] == pytest.approx([0, 0, 0], abs=1e-4)
    assert centres.normals[1:, 0] == pytest.approx([0.5**0.5, 0.5**0.5], abs=1e-4)
    assert centres.biases == pytest.approx([-(0.5**0.5) / 2, -1 / 2], abs=1e-4)


@pytest.mark.parametrize("class_count", [2, 4])
def test_the_mean_accuracy_never_falls_a_point_below_its_earlier_best(class_count):
    tasks = [generate_task(seed, class_count) for seed in range(12)]
    curve = np.mean([[compute_accuracy(*t, n) for n in (0, 1, 3, 10, 30)] for t in tasks], axis=0)
    assert (np.maximum.accumulate(curve) - curve).max() < 0.01
    assert curve[-1] > curve[0] + 0.05


def test_thirty_labels_overrule_names_that_belong_to_other_classes():
    tasks = [generate_task(seed, 4) for seed in range(6)]
    correct, swapped = (
        np.mean([compute_accuracy(pool, labels, names[order], 30) for pool, labels, names in tasks])
        for order in (np.arange(4), np.roll(np.arange(4), 1))
    )
    assert swapped > correct - 0.08


@pytest.mark.parametrize("class_count", [2, 4])
def test_the_configured_classifier_takes_over_from_the_posterior(class_count, monkeypatch):
    pool, labels, names = generate_task(0, class_count)
    monkeypatch.setattr(guided, "MAX_POSTERIOR_LABEL_COUNT", 20)
    expected = svm.fit(pool[:200], labels[:200], pool[:200].gram(pool[:200]), 10, bias=True)
    scores = fit_model(pool, labels, names, 200).scores(pool)
    assert scores == pytest.approx(expected.scores(pool), abs=0.02)
    before, after = (fit_model(pool, labels, names, n).classify(pool)[0] for n in (20, 21))
    assert np.mean(before == after) > 0.85


def test_a_declared_class_without_labels_keeps_its_column_among_many_labels(monkeypatch):
    pool, labels, names = generate_task(0, 3, shares=[0.5, 0, 0.5])
    monkeypatch.setattr(guided, "MAX_POSTERIOR_LABEL_COUNT", 20)
    model = fit_model(pool, labels, names, 100)
    assert model.classes.tolist() == [0, 1, 2]
    assert np.mean(model.classify(pool)[0] == labels) > 0.9


def test_the_posterior_follows_the_config_keys():
    task = generate_task(0, 2, shares=[0.9, 0.1])
    default = fit_model(*task, 60)
    assert fit_model(*task, 60, class_weight="balanced").biases > default.biases
    assert fit_model(*task, 60, bias=False).biases == 0
    margins = [
        (model.compute_decision(task[0])[:60, 0] * (2 * task[1][:60] - 1)).min()
        for model in (default, fit_model(*task, 60, C=1000))
    ]
    assert margins[0] < margins[1]


@pytest.mark.parametrize("label_count", [0, 5, POOL_SIZE])
def test_empty_names_and_documents_give_finite_scores(label_count):
    pool, labels, names = generate_task(0, 3)
    for documents in (pool, make_vectors(0 * pool.dense)):
        model = fit_model(documents, labels, make_vectors(0 * names.dense), label_count)
        assert np.isfinite(model.scores(pool)).all()
