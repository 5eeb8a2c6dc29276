"""What a reader of a saved model can learn about the texts of its table."""

import pickle
import string
import zipfile

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from fewlabels import Labeller, load_model
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features import tfidf, views
from fewlabels.features.assembly import MAX_SMALL_TABLE_SIZE, Features
from fewlabels.labelling.job.job import LabellingJob
from tests.support.data import generate_rows, write_csv
from tests.support.marks import requires_download

_, TEXTS, LABELS = map(list, zip(*generate_rows(120), strict=True))
COMBINED = pytest.param("combined", marks=[pytest.mark.onnxruntime, requires_download])
KINDS = [
    "tfidf",
    "lsa",
    COMBINED,
    pytest.param("embeddings", marks=[pytest.mark.onnxruntime, requires_download]),
]


def generate_words(count, length, seed=0):
    letters = np.random.default_rng(seed).choice([*string.ascii_lowercase], (count, length))
    return ["".join(row) for row in letters]


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("features", KINDS)
def test_a_model_holds_no_part_of_a_rare_email_address(tmp_path, features):
    users = generate_words(20, 12)
    rows = [f"{text} {user}@example.org" for text, user in zip(TEXTS[100:], users, strict=True)]
    # Copies of a text do not count as further texts, and one more text is not enough.
    texts = [*TEXTS[:100], *rows, *map(str.upper, rows), *rows, f"{users[0]} {users[1]}"]
    labeller = Labeller(texts, features=features)
    labeller.teach({row: LABELS[row] for row in (*range(40), 100, 101)})
    labeller.model().save(tmp_path / "m.model")
    contents = read_members(tmp_path / "m.model")["contents.json"].decode()
    four_grams = {user[start : start + 4] for user in users for start in range(9)}
    assert not [gram for gram in four_grams if gram in contents]
    assert not [user for user in users if user[:8].encode() in pickle.dumps(labeller.model())]
    assert ("exampl" in contents) == (features != "embeddings")


def test_a_jobs_tfidf_equals_scikit_learns_with_min_df_3_and_a_studys_keeps_every_term():
    words = generate_words(150, 6)
    texts = [" ".join(row) for row in np.random.default_rng(0).choice(words, (60, 6))]
    config = Config(stemmer="none")
    expected = TfidfVectorizer(min_df=3).fit_transform(texts).toarray()
    assert np.allclose(Features.fit([], texts, config, "tfidf")[1].sparse.toarray(), expected)
    assert tfidf.fit(texts, config)[1].sparse.shape[1] == len(set(" ".join(texts).split()))


@pytest.mark.parametrize("count", [6, 7, 8, 20, 61])
def test_groups_are_disjoint_and_have_three_members_or_more(count):
    vectors = np.random.default_rng(count).normal(size=(count, 5))
    weights = views.group_documents(vectors @ vectors.T).toarray()
    assert ((weights > 0).sum(axis=0) == 1).all()
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights.max() < 0.34


def test_similar_documents_share_a_group():
    clusters = np.tile(np.arange(4), 3)
    weights = views.group_documents((clusters[:, None] == clusters).astype(float)).toarray()
    assert sorted(clusters[row > 0].tolist() for row in weights) == [[n] * 3 for n in range(4)]


@pytest.mark.parametrize("has_embeddings", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3, 6, 7, 20, 120])
def test_no_documents_vector_is_a_linear_combination_of_a_views_vectors(count, has_embeddings):
    rng, rows = np.random.default_rng(count), np.arange(count)
    terms = rng.random((count, 500), np.float32) * (rng.random((count, 500)) < 0.05)
    terms[2::2] = 0  # These texts have no frequent term.
    embeddings = rng.normal(size=(count, 200)).astype(np.float32)
    sources = [Vectors.from_matrix(csr_array(terms)), Vectors.from_matrix(embeddings)][
        : 1 + has_embeddings
    ]
    view = views.fit_view(sources, rows, 0, 0)

    def assert_outside_span(vectors, basis):
        vectors = vectors[vectors.any(axis=1)].T
        residuals = vectors - basis @ np.linalg.lstsq(basis, vectors, rcond=1e-4)[0]
        assert (np.linalg.norm(residuals, axis=0) > 0.3 * np.linalg.norm(vectors, axis=0)).all()

    assert_outside_span(terms, view.axes[view.term_indices])
    if has_embeddings:
        basis = np.vstack([view.landmarks[:, views.COMPONENT_COUNT :], view.centres[1]])
        assert_outside_span(embeddings, basis.T)


@pytest.mark.parametrize("features", ["lsa", COMBINED])
def test_no_landmark_is_the_vector_of_a_text(features):
    fitted, _ = Features.fit([], TEXTS, Config(), features)
    vectors = fitted.view.project_documents(fitted.transform_sources(TEXTS), np.arange(len(TEXTS)))
    distances = np.linalg.norm(fitted.view.landmarks[:, None] - vectors, axis=2)
    assert distances.min() > 0.05


@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize("count", [2, 3, 8, 20])
def test_a_tiny_table_without_frequent_terms_gives_picks_and_a_model(tmp_path, features, count):
    texts = generate_words(count, 9)
    labeller = Labeller(texts, features=features)
    assert len(labeller.suggest(2)) == 2
    labeller.teach({0: "a", 1: "b"})
    assert len(labeller.suggest(2)) == min(2, count - 2)
    labeller.model().save(tmp_path / "m.model")
    actual = load_model(tmp_path / "m.model").classify(texts).probability[2:]
    assert actual.tolist() == pytest.approx(labeller.predict().probability[2:].tolist(), abs=1e-4)
    contents = read_members(tmp_path / "m.model")["contents.json"].decode()
    assert not [text for text in texts if text[:4] in contents]


@pytest.mark.parametrize("is_declared_later", [False, True])
@pytest.mark.parametrize("features", ["tfidf", "lsa"])
def test_class_names_guide_a_tiny_table(tmp_path, features, is_declared_later):
    texts = ["Refund for Zbigniew", "my parcel vanished", "forgot the password"]
    classes = {"refund": "", "delivery": "a lost parcel", "login": "password problems"}
    if is_declared_later:
        table_path = write_csv(tmp_path / "t.csv", [[text] for text in texts], ["text"])
        job = LabellingJob.open(table_path, {"features": features})
        job.model.compute_status()
        LabellingJob.open(table_path, {"classes": classes})
        job.model.save_classifier(tmp_path / "m.model")
    else:
        labeller = Labeller(texts, classes=classes, features=features)
        labeller.model().save(tmp_path / "m.model")
        assert labeller.predict().label.tolist() == list(classes)
    assert load_model(tmp_path / "m.model").predict(texts).tolist() == list(classes)
    assert b"bign" not in read_members(tmp_path / "m.model")["contents.json"]


def test_class_names_do_not_invalidate_the_features_of_a_large_table():
    texts = [text for _, text, _ in generate_rows(MAX_SMALL_TABLE_SIZE + 1)]
    first, second = (Features.fit([], texts, Config(), "tfidf", class_texts=[n])[0] for n in "ab")
    assert first.digest == second.digest
