"""Guesses as evidence: their values, their features, and what the labels teach about them."""

from functools import cache

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from fewlabels.base.vectors import Vectors, normalise_rows
from fewlabels.config.settings import Config
from fewlabels.learning.corrected import fit_text_model
from fewlabels.learning.learner import Learner
from fewlabels.learning.stopping import get_stopping_advice
from fewlabels.models import guess_classifier
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import ClassNames, LinearModel
from fewlabels.models.cross_validation import CrossValidation
from fewlabels.models.guess_classifier import GuessClassifier
from fewlabels.models.guess_evidence import attach_guesses
from fewlabels.models.guesses import Guesses
from fewlabels.models.probabilities import Calibration, fit_calibration
from fewlabels.strategies.loading import load_strategy

NAMES, POOL_SIZE, CONFIG = ["a", "b", "c"], 600, Config()


@cache
def generate_documents(class_count=3, signal=1.5, count=POOL_SIZE, seed=0):
    """Return vectors whose first dimensions weakly indicate the class, and the classes."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(class_count, size=count)
    dense = rng.normal(size=(count, 30)) + signal * np.eye(30)[truth]
    return Vectors.from_matrix(normalise_rows(dense).astype(np.float32)), truth


def index_guesses(values, confidences=None):
    return Guesses.from_rows(list(values), confidences, np.arange(len(values)), len(values))


def corrupt_labels(truth, share, names=NAMES):
    """Return the names of `truth`, with `share` of them replaced by another class's."""
    rng = np.random.default_rng(1)
    shifts = rng.integers(1, truth.max() + 1, len(truth)) * (rng.random(len(truth)) < share)
    return np.array(names, object)[(truth + shifts) % (truth.max() + 1)]


def create_learner(vectors, values, confidences=None, names=NAMES, entry="svm", is_ignored=False):
    pool, declared = attach_guesses(vectors, index_guesses(values, confidences)), range(len(names))
    name_vectors = Vectors.from_matrix(np.eye(30, dtype=np.float32)[declared])
    classifier = make_classifier(entry, pool, CONFIG, ClassNames(name_vectors, np.array(declared)))
    if not is_ignored:
        classifier = GuessClassifier(classifier, pool, names, np.array(declared))
    return Learner(pool, CONFIG, ("all", 0), classifier)


def label_documents(learner, truth, count):
    """Teach `count` more picks, and return the share of the pool that is then right."""
    for _ in range(count // 10):
        picks = learner.select_batch(load_strategy("auto"), 10)
        learner.teach(picks, truth[picks])
    assessment = learner.assess_pool()
    return np.mean((assessment.predicted == truth) | ~assessment.is_unlabelled)


def test_copies_of_a_text_get_their_majority_guess_in_any_row_order():
    values = np.array(["Spam", " spam", "ham", "", "ham", "Spam", "spam"])
    confidences = np.array([0.2, 0.4, 0.9, 0.5, np.nan, 0.1, 0.3])
    documents = np.array([0, 0, 0, 1, 2, -1, 3])
    guesses = Guesses.from_rows(values.tolist(), confidences, documents, 5)
    assert guesses.get_values(range(5)) == ["Spam", "", "ham", "Spam", ""]
    np.testing.assert_allclose(guesses.confidences, [0.3, np.nan, np.nan, 0.3, np.nan], 1e-6)
    reverse = Guesses.from_rows(values[::-1].tolist(), confidences[::-1], documents[::-1], 5)
    assert reverse.digest == guesses.digest


def test_the_digest_changes_with_a_value_a_confidence_or_a_name():
    guesses = index_guesses("aab", np.array([0.1, 0.2, 0.3]))
    variants = [
        index_guesses("abb", guesses.confidences),
        index_guesses("aab", np.array([0.1, 0.2, np.nan])),
        guesses.rename_values({"a": "a", "b": "c"}.get),
    ]
    assert len({variant.digest for variant in [guesses, *variants]}) == 4


def test_renaming_merges_and_removes_values():
    guesses = index_guesses(["a", "b", "", "c"]).rename_values({"a": "z", "b": "z", "c": ""}.get)
    assert (guesses.values, guesses.get_values(range(4))) == (["z"], ["z", "z", "", ""])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["no"] * 900 + ["yes"] * 9 + [f"Maybe {i // 2}" for i in range(90)], ["no", "yes"]),
        (["a", "a", "a", "b", "b", "c"], ["a", "b", "c"]),
        ([f"free text {i}" for i in range(20)], []),
        (["", ""], []),
    ],
)
def test_only_common_values_are_classes(values, expected):
    assert index_guesses(values).find_classes() == expected


def test_smoothed_guesses_equal_refits_without_the_document_or_the_test_set():
    vectors, truth = generate_documents(count=30)
    evidence = attach_guesses(vectors, index_guesses(corrupt_labels(truth, 0)), 20).evidence
    kernel, targets = vectors.gram(vectors) + 0.1, truth[:, None] == evidence.smoothed_values
    expected = []
    for row in range(30):
        rows = np.setdiff1d(range(20), row)
        ridge = KernelRidge(kernel="precomputed").fit(kernel[np.ix_(rows, rows)], 1 * targets[rows])
        expected.append(ridge.predict(kernel[[row]][:, rows])[0])
    expected = np.array(expected)
    np.testing.assert_allclose(evidence.smoothed, expected - expected[:20].mean(axis=0), atol=1e-4)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_no_labels_predict_every_guess(class_count, is_shuffled):
    vectors, truth = generate_documents(class_count)
    values = corrupt_labels(truth, 0.3)
    values = np.random.default_rng(0).permutation(values) if is_shuffled else values
    values[::10] = ""
    learner = create_learner(vectors, values, np.linspace(0, 1, POOL_SIZE), NAMES[:class_count])
    predicted = np.array(NAMES)[learner.assess_pool().predicted]
    assert (predicted == values)[values != ""].all()
    assert np.mean(predicted[::10] == np.array(NAMES)[truth[::10]]) > 0.6


def compute_mean_probabilities(learner):
    model = learner.assess_pool().model
    folds = CrossValidation(
        learner.classifier, learner.pool, learner.labelled, learner.labels, model
    )
    return fit_calibration(folds).compute_probabilities(model.scores(learner.pool)).mean(axis=0)


@pytest.mark.parametrize("signal", [0, 1.5])
@pytest.mark.parametrize("counts", [(540, 60), (300, 180, 120), (1080, 90, 30)])
def test_probabilities_of_no_labels_have_the_frequencies_of_the_guesses(counts, signal):
    vectors, truth = generate_documents(len(counts), signal, sum(counts))
    values = np.empty(len(truth), object)
    values[np.argsort(truth)] = np.repeat(NAMES[: len(counts)], counts)
    learner = create_learner(vectors, values, names=NAMES[: len(counts)])
    expected = np.divide(counts, sum(counts))
    np.testing.assert_allclose(compute_mean_probabilities(learner), expected, atol=0.02)


@pytest.mark.parametrize("guessed", [0, 1])
def test_a_rule_for_one_of_two_classes_leaves_the_other_rows_to_the_other(guessed):
    vectors, truth = generate_documents(2)
    is_guessed = (truth == guessed) & (np.arange(POOL_SIZE) % 5 == 0)
    learner = create_learner(vectors, np.where(is_guessed, NAMES[guessed], ""), names=NAMES[:2])
    assert ((learner.assess_pool().predicted == guessed) == is_guessed).all()
    share = compute_mean_probabilities(learner)[guessed]
    assert share == pytest.approx(is_guessed.mean(), abs=0.06)


@pytest.mark.parametrize("label_count", [0, 2])
def test_missing_guesses_follow_unbalanced_guesses_despite_meaningless_names(label_count):
    vectors, _ = generate_documents(2, signal=0)
    truth = (vectors.dense[:, 9] > 0.2).astype(int)
    values = np.where(np.arange(POOL_SIZE) % 2, corrupt_labels(truth, 0), "")
    learner = create_learner(vectors, values, names=NAMES[:2])
    rows = np.array([truth.argmin(), truth.argmax()])[:label_count]
    learner.teach(rows, truth[rows])
    assert np.mean((learner.assess_pool().predicted == truth)[values == ""]) > 0.87


def test_shuffled_guesses_cost_at_most_one_point():
    vectors, truth = generate_documents(signal=2.5, count=2000)
    values = np.random.default_rng(0).permutation(corrupt_labels(truth, 0))
    learners = [create_learner(vectors, values, is_ignored=flag) for flag in (False, True)]
    shuffled, ignored = (label_documents(learner, truth, 200) for learner in learners)
    assert shuffled > ignored - 0.01


@pytest.mark.parametrize("class_count", [2, 3])
def test_true_labels_never_spoil_guesses_that_the_texts_cannot_predict(class_count):
    for seed in range(8):
        vectors, truth = generate_documents(class_count, signal=0, count=300, seed=seed)
        learner = create_learner(vectors, corrupt_labels(truth, 0.25), names=NAMES[:class_count])
        shares = [label_documents(learner, truth, count) for count in (0, *[10] * 6)]
        assert min(shares) > shares[0] - 0.05


@pytest.mark.parametrize("label_count", [2, 5])
def test_a_few_labels_that_contradict_their_guesses_overrule_no_others(label_count):
    vectors, truth = generate_documents(signal=0, count=300)
    learner = create_learner(vectors, corrupt_labels(truth, 0))
    rows = np.arange(label_count)
    learner.teach(rows, (truth[rows] + 1) % 3)
    assert (learner.assess_pool().predicted == truth)[label_count:].all()


def test_three_confusions_of_two_guessed_classes_make_no_synonym():
    vectors, truth = generate_documents()
    learner = create_learner(vectors, corrupt_labels(truth, 0))
    rows = np.concatenate([np.flatnonzero(truth == i)[:3] for i in range(3)])
    learner.teach(rows, truth[rows].clip(1))
    assert np.mean(learner.assess_pool().predicted[truth == 0] == 0) > 0.9


def test_labels_reveal_good_guesses_that_the_texts_cannot_predict():
    vectors, truth = generate_documents(signal=0)
    assert label_documents(create_learner(vectors, corrupt_labels(truth, 0.05)), truth, 20) > 0.94


def test_the_first_labels_do_not_spoil_nearly_perfect_guesses():
    vectors, truth = generate_documents()
    learner = create_learner(vectors, corrupt_labels(truth, 0.03))
    shares = [label_documents(learner, truth, count) for count in (0, 10, 10, 10)]
    assert min(shares) >= shares[0] - 0.005


def test_one_label_does_not_overrule_guesses_of_low_confidence():
    vectors, truth = generate_documents()
    learner = create_learner(vectors, corrupt_labels(truth, 0), np.linspace(0, 1, POOL_SIZE))
    learner.teach(np.array([300]), truth[[300]])
    assert label_documents(learner, truth, 0) > 0.995


def test_labels_overrule_a_class_of_guesses_below_some_confidence():
    vectors, truth = generate_documents()
    is_wrong = (truth == 1) & (np.arange(POOL_SIZE) % 3 > 0)
    values = np.where(is_wrong, "a", corrupt_labels(truth, 0))
    confidences = np.random.default_rng(0).random(POOL_SIZE) - is_wrong
    assert label_documents(create_learner(vectors, values, confidences), truth, 60) > 0.94


def test_labels_correct_a_rule_that_is_wrong_on_one_subject():
    vectors, truth = generate_documents(signal=4)
    values = np.where(vectors.dense[:, 9] > 0.12, "a", corrupt_labels(truth, 0))
    assert np.mean(values == corrupt_labels(truth, 0)) < 0.87
    assert label_documents(create_learner(vectors, values), truth, 50) > 0.97


@pytest.mark.parametrize("is_declared", [False, True])
def test_labels_show_what_values_outside_the_classes_mean(is_declared):
    vectors, truth = generate_documents()
    codes = ["x", "y", "c"]
    names = [*NAMES, "x", "y"] if is_declared else NAMES
    learner = create_learner(vectors, corrupt_labels(truth, 0.05, codes), names=names)
    assert label_documents(learner, truth, 60) > 0.92


@pytest.mark.parametrize("codes", ["xyz", "xyc", "abc"])
def test_synonyms_and_unused_guesses_are_no_classes_of_the_text_model(codes):
    vectors, truth = generate_documents(signal=3)
    values = corrupt_labels(truth, 0.05, list(codes))
    values[::10] = "unclear"
    names = sorted({*NAMES, *values})
    declared = np.flatnonzero(np.isin(names, values))
    pool = attach_guesses(vectors, index_guesses(values))
    class_names = ClassNames(Vectors.from_matrix(np.eye(len(names), 30, dtype="f4")), declared)
    text_classifier = make_classifier("svm", pool, CONFIG, class_names)
    classifier = GuessClassifier(text_classifier, pool, names, declared)
    learner = Learner(pool, CONFIG, ("all", 0), classifier)
    learner.teach(np.arange(100), truth[:100])
    model = fit_text_model(learner, Calibration(1), []).model
    assert [names[i] for i in model.classes] == NAMES
    assert np.mean(model.classify(vectors)[0] == truth) > 0.9
    assert learner.assess_pool().model.classes.tolist() == model.classes.tolist()


def test_labels_beyond_the_regression_train_its_text_model(monkeypatch):
    monkeypatch.setattr(guess_classifier, "MAX_REGRESSION_SIZE", 40)
    vectors, truth = generate_documents(signal=4)
    # The class names point at the wrong classes, so that only labels can teach the texts.
    truth = (truth + 1) % 3
    learner = create_learner(vectors, np.where(np.arange(POOL_SIZE) % 2, "a", ""))
    learner.teach(np.arange(300), truth[:300])
    assert np.mean(learner.assess_pool().predicted[300:] == truth[300:]) > 0.97


def test_a_nonlinear_text_classifier_outvotes_poor_guesses(tmp_path):
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "from sklearn.neighbors import KNeighborsClassifier\n"
        "def create():\n    return KNeighborsClassifier(1)\n"
    )
    vectors, truth = generate_documents(signal=5)
    values = np.array(NAMES)[vectors.dense[:, 10:13].argmax(axis=1)]
    learner = create_learner(vectors, values, entry=f"{plugin}:create")
    assert label_documents(learner, truth, 40) > 0.95
    assert learner.assess_pool().model.text_shares[0] > 0


def test_many_labels_teach_the_confusions_of_every_value(monkeypatch):
    monkeypatch.setattr(guess_classifier, "MAX_REGRESSION_SIZE", 20)
    vectors, truth = generate_documents()
    codes = [f"{label} {i % 15}" for i, label in enumerate(truth)]
    learner = create_learner(vectors, codes)
    learner.teach(np.arange(450), truth[:450])
    assert np.mean(learner.assess_pool().predicted[450:] == truth[450:]) > 0.86


@pytest.mark.parametrize(("error_share", "is_worthwhile"), [(0, False), (0.25, True)])
def test_labelling_is_worthwhile_while_it_corrects_rows(error_share, is_worthwhile):
    vectors, truth = generate_documents(2, signal=0)
    learner = create_learner(vectors, corrupt_labels(truth, error_share), names=NAMES[:2])
    for rows in np.arange(300).reshape(6, -1):
        learner.teach(rows, truth[rows])
    assert get_stopping_advice(learner).worthwhile == is_worthwhile


def test_the_text_model_beats_the_raw_guesses_and_is_calibrated_on_new_texts():
    vectors, truth = generate_documents(signal=2.5)
    new_vectors, new_truth = generate_documents(signal=2.5, count=3000, seed=1)
    values = np.where((truth == 1) & (np.arange(POOL_SIZE) % 3 > 0), "a", corrupt_labels(truth, 0))
    learner = create_learner(vectors, values)
    label_documents(learner, truth, 100)
    model, is_unlabelled = learner.assess_pool().model, learner.assess_pool().is_unlabelled
    folds = CrossValidation(
        learner.classifier, learner.pool, learner.labelled, learner.labels, model
    )
    audit = np.flatnonzero(is_unlabelled)[:50]
    text = fit_text_model(learner, fit_calibration(folds), audit.tolist())
    assert type(text.model) is LinearModel
    assert text.rows.tolist() == np.setdiff1d(range(POOL_SIZE), audit).tolist()

    raw_labels = np.searchsorted(NAMES, values)
    raw_model = learner.classifier.text_classifier.fit(np.arange(POOL_SIZE), raw_labels)
    accuracy, raw_accuracy = (
        np.mean(fitted.classify(new_vectors)[0] == new_truth) for fitted in (text.model, raw_model)
    )
    assert accuracy > raw_accuracy + 0.1
    probabilities = text.calibration.compute_probabilities(text.model.scores(new_vectors))
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)
