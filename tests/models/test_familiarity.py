"""Flagging texts that are unlike the training table."""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import power_divergence
from sklearn.decomposition import PCA

from fewlabels import Labeller, load_model
from fewlabels.config.settings import Config
from fewlabels.features import embeddings, lexical
from fewlabels.features.assembly import Features
from fewlabels.features.counts import TermFilter
from fewlabels.models.drift import compute_g_statistics
from fewlabels.models.familiarity import Familiarity, TermMeasure, Thresholds
from fewlabels.models.subspace import Subspace
from tests.support.data import generate_rows

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
_, TEXTS, LABELS = map(list, zip(*generate_rows(200), strict=True))
FOREIGN_TEXTS = ["恭喜您中奖了，请立即回电", "Вы выиграли приз, позвоните нам", "qzxv"]
SENTENCE_MODEL_MARKS = [
    pytest.mark.onnxruntime,
    pytest.mark.skipif(
        not os.environ.get("FEWLABELS_TEST_MODEL"),
        reason="downloads a model: set FEWLABELS_TEST_MODEL=1",
    ),
]
FEATURE_KINDS = [
    "tfidf",
    "lsa",
    *(pytest.param(kind, marks=SENTENCE_MODEL_MARKS) for kind in ("embeddings", "combined")),
]


def generate_zipf_texts(rng, count):
    """Return texts of 3 to 11 words whose frequencies follow Zipf's law, as a language's do."""
    to_letters = str.maketrans("0123456789", "bcdfghjklm")
    return [
        " ".join(f"w{rank}" for rank in rng.zipf(1.4, length)).translate(to_letters)
        for length in rng.integers(3, 12, count)
    ]


def generate_embeddings(rng, count):
    vectors = rng.normal(size=(count, 40)) / np.arange(1, 41) ** 0.5
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def fit_familiarity(texts, vectors=None):
    source, _ = lexical.fit(texts, Config(stemmer="none"))
    return Familiarity.fit(Features("lsa", [source], None, ""), texts, vectors)


@pytest.mark.parametrize("features", FEATURE_KINDS)
def test_foreign_texts_are_flagged_alike_by_the_job_and_its_saved_model(tmp_path, features):
    table = [*TEXTS, FOREIGN_TEXTS[1], ""]
    labeller = Labeller(table, features=features)
    labeller.teach(dict(enumerate(LABELS[:100])))
    labeller.model().save(tmp_path / "m.model")
    model = load_model(tmp_path / "m.model")

    foreign = model.classify(FOREIGN_TEXTS)
    assert foreign.is_unfamiliar.tolist() == [True] * 3
    assert foreign.probability.max() < 0.5
    probabilities = model.predict_proba(FOREIGN_TEXTS)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.max(axis=1) == pytest.approx(foreign.probability)
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == foreign.label.tolist()
    assert model.predict(FOREIGN_TEXTS).tolist() == foreign.label.tolist()
    assert model.classify(row[1] for row in generate_rows(100, seed=1)).is_unfamiliar.mean() <= 0.05

    from_model = model.classify(table)[100:]
    assert from_model.is_unfamiliar.tolist()[-2:] == [True, False]
    from_job = labeller.predict()[from_model.columns][100:]
    pd.testing.assert_frame_equal(from_job, from_model, check_dtype=False, atol=1e-4)
    assert from_job.is_unfamiliar.dtype == bool
    assert labeller.trust().unfamiliar_count == from_model.is_unfamiliar.sum()


def test_known_numbers_and_symbols_count_only_in_a_text_without_words():
    familiarity = fit_familiarity([f"{text}, call 0800-123-456!" for text in TEXTS])
    novelty = familiarity.assess_texts(["Звоните, 0800-555-353!", "0800-555-353!", "§§"], None)
    assert novelty.is_unfamiliar.tolist() == [True, False, True]


@pytest.mark.parametrize("use_cache", [False, True])
@pytest.mark.parametrize("features", FEATURE_KINDS[3:])
def test_the_table_is_embedded_once_and_stays_out_of_the_model(
    monkeypatch, tmp_path, features, use_cache
):
    embed_texts, embedded = embeddings.embed_texts, []
    monkeypatch.setattr(
        embeddings, "embed_texts", lambda t, model: embedded.extend(t) or embed_texts(t, model)
    )
    labeller = Labeller(TEXTS[:40], features=features, cache=tmp_path if use_cache else None)
    labeller.teach(dict(enumerate(LABELS[:20])))
    labeller.predict()
    model = labeller.model()
    assert embedded.count(TEXTS[30]) == 1
    (vector,) = model.features.sources[-1].transform([TEXTS[30]]).dense
    assert vector.tobytes() not in pickle.dumps(model)


def test_suggesting_computes_no_reference_statistics(monkeypatch):
    monkeypatch.delattr(Familiarity, "fit")
    labeller = Labeller(TEXTS, features="lsa")
    labeller.teach(dict(enumerate(LABELS[:50])))
    labeller.teach({key: LABELS[key] for key in labeller.audit_sample(20)})
    assert len(labeller.suggest(5)) == 5
    assert labeller.status().audit
    with pytest.raises(AttributeError, match="fit"):
        labeller.model()


def test_the_reference_equals_refitting_the_vocabulary_without_each_text():
    texts = list(dict.fromkeys(generate_zipf_texts(np.random.default_rng(0), 60)))
    shares = []
    for index, text in enumerate(texts):
        others = [other.split() for other in texts[:index] + texts[index + 1 :]]
        shares.append(np.mean([sum(word in o for o in others) < 3 for word in text.split()]))
    source, _ = lexical.fit(texts, Config(stemmer="none"))
    thresholds = TermMeasure.fit(source, texts, len(texts), flag_rate=0.025).thresholds
    assert thresholds.atypical == pytest.approx(sorted(shares)[::-1][len(texts) // 4])


@pytest.mark.parametrize("table_size", [100, 300, 3000])
@pytest.mark.parametrize("has_embeddings", [False, True])
def test_texts_of_the_same_source_are_rarely_flagged_or_reported(table_size, has_embeddings):
    rng, flag_rates, reports = np.random.default_rng(table_size), [], []
    for _ in range(5):
        texts = generate_zipf_texts(rng, table_size + 3000)
        vectors = generate_embeddings(rng, len(texts))
        table_vectors = vectors[:table_size] if has_embeddings else None
        familiarity = fit_familiarity(texts[:table_size], table_vectors)
        novelty = familiarity.assess_texts(texts[table_size:], vectors[table_size:])
        flag_rates.append(novelty.is_unfamiliar.mean())
        for size in 0, 1, 2, 10, 100, 3000:
            flags = novelty.is_unfamiliar[:size], novelty.is_atypical[:size]
            reports.append(familiarity.is_different_population(*flags, texts[table_size:][:size]))
    assert 0 < np.mean(flag_rates) <= 0.05
    assert not any(reports)


def test_a_file_of_atypical_texts_is_reported_even_if_none_is_unfamiliar():
    familiarity, no_flags = Familiarity(reference_size=1000), np.zeros(200, bool)
    assert familiarity.is_different_population(no_flags, np.arange(200) < 120, [])
    assert not familiarity.is_different_population(no_flags, np.arange(200) < 60, [])


def fit_term_measure(texts, has_thresholds):
    """Without thresholds, the vocabulary lists every term, as in model formats 1 and 2."""
    if has_thresholds:
        return fit_familiarity(texts).term_measure
    return TermMeasure.from_vocabulary(lexical.fit(texts, Config(stemmer="none"), TermFilter(1))[0])


@pytest.mark.parametrize("table_size", [20, 100, 1000])
@pytest.mark.parametrize("has_thresholds", [False, True])
def test_neither_the_table_nor_files_of_its_source_have_drift(table_size, has_thresholds):
    rng = np.random.default_rng(table_size)
    for _ in range(3):
        table = generate_zipf_texts(rng, table_size)
        measure = fit_term_measure(table, has_thresholds)
        assert not measure.has_drift(table)
        for size in 0, 1, 10, 15, 30, 100, 3000:
            assert not measure.has_drift(generate_zipf_texts(rng, size))


@pytest.mark.parametrize(
    ("suffix", "changed_count", "expected"),
    [
        ("card refund", 100, True),
        ("card refund", 20, False),
        ("february", 100, False),
        ("[#2027-02]", 100, False),
    ],
)
@pytest.mark.parametrize("has_thresholds", [False, True])
def test_drift_needs_several_words_in_many_texts(has_thresholds, suffix, changed_count, expected):
    rng = np.random.default_rng(0)
    measure = fit_term_measure(generate_zipf_texts(rng, 500), has_thresholds)
    texts = generate_zipf_texts(rng, 100)
    texts[:changed_count] = [f"{text} {suffix}" for text in texts[:changed_count]]
    assert measure.has_drift(texts) == expected


def test_the_g_statistic_equals_scipys_and_has_the_sign_of_the_difference():
    counts = np.array([[30.0, 2.0], [10.0, 50.0]])
    expected = power_divergence(counts, np.outer([0.2, 0.8], counts.sum(axis=0)), lambda_=0)
    assert compute_g_statistics(*counts, 0.25) == pytest.approx(expected.statistic * [1, -1])


@pytest.mark.parametrize(("odd_count", "is_flagged"), [(1, True), (3, True), (10, False)])
def test_a_text_with_no_known_word_is_flagged_unless_the_table_has_many(odd_count, is_flagged):
    novelty = np.r_[np.linspace(0, 0.5, 100 - odd_count), np.ones(odd_count)]
    assert (Thresholds.fit(novelty, 0.025).unfamiliar < 1) == is_flagged


def test_the_distance_is_the_reconstruction_error_of_pca():
    table, new = np.split(generate_embeddings(np.random.default_rng(0), 100), [80])
    pca = PCA(8).fit(table)
    expected = np.square(new - pca.inverse_transform(pca.transform(new))).sum(axis=1)
    assert Subspace.fit(table).compute_distances(new) == pytest.approx(expected)


def test_no_axis_reveals_a_single_outlier():
    vectors = np.random.default_rng(0).normal(0, 0.01, (100, 40))
    vectors[7, 3] = 1
    assert np.abs(Subspace.fit(vectors).axes[3]).max() > 0.99
    assert np.linalg.norm(Subspace.fit_without_outliers(vectors).axes[3]) < 0.8


@pytest.mark.parametrize("table_size", [2, 3, 9, 10, 11])
@pytest.mark.parametrize("features", FEATURE_KINDS)
def test_a_tiny_table_gives_a_model_that_saves_and_classifies(tmp_path, features, table_size):
    labeller = Labeller(TEXTS[:table_size], features=features)
    labeller.teach({0: "a", 1: "b"})
    labeller.model().save(tmp_path / "m.model")
    probabilities = load_model(tmp_path / "m.model").predict_proba([*TEXTS[:12], "?"])
    assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("features", ["tfidf", "lsa"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_model_without_reference_statistics_flags_texts_with_no_known_word(version, features):
    model = load_model(STORED_DIRECTORY / f"model-{version}" / f"{features}.model")
    result = model.classify(["parcels arriving late", "Вы выиграли приз", "qzxv"])
    assert result.is_unfamiliar.tolist() == [False, True, True]
    assert result.probability[0] > 0.85 > 0.5 > result.probability[1:].max()
