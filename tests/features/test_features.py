import subprocess
import sys

import numpy as np
import pytest
from nltk.stem import PorterStemmer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

from fewlabels.base.errors import UserError
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features import embeddings, lexical, sentence_model, tfidf, views
from fewlabels.features.assembly import Features
from fewlabels.features.terms import create_lexical_extractor, create_word_extractor
from tests.support.data import generate_rows

IDS, TEXTS, _ = map(list, zip(*generate_rows(), strict=True))


@pytest.mark.parametrize("sublinear", [False, True])
@pytest.mark.parametrize("unit_length", [False, True])
def test_tfidf_equals_scikit_learns_on_porter_stems(sublinear, unit_length):
    config = Config(term_frequency="sublinear" if sublinear else "raw", unit_length=unit_length)
    stems = [" ".join(map(PorterStemmer().stem, text.split())) for text in TEXTS]
    expected = TfidfVectorizer(
        sublinear_tf=sublinear, norm="l2" if unit_length else None
    ).fit_transform(stems)
    actual = tfidf.fit([f" The {text.title()}, 1987.\n" for text in TEXTS], config)[1]
    assert np.allclose(actual.sparse.toarray(), expected.toarray())


@pytest.mark.parametrize(
    ("token", "settings", "terms"),
    [
        ("Interest-rates", {}, ["interest", "rate"]),
        ("interest", {"stop_words": "scikit-learn"}, []),
        ("Cafe\u0301/côté", {"stemmer": "none"}, ["café", "côté"]),
        ("Häusern", {"stemmer": "german"}, ["haus"]),
        ("हिन्दी", {}, ["हिन्दी"]),
        ("退款iPhone失败。", {}, ["退", "款", "退款", "iphon", "失", "败", "失败"]),
        ("ｶｰﾄﾞ", {}, ["カ", "ー", "ド", "カー", "ード"]),
    ],
)
def test_terms_in_any_script(token, settings, terms):
    assert (
        create_word_extractor(**{"stemmer": "porter", "stop_words": "english"} | settings)(token)
        == terms
    )


def test_lexical_terms_keep_signs_and_the_shapes_of_numbers():
    assert create_lexical_extractor("porter")("£1.50/Calls") == ["£", "0", ".", "00", "/", "call"]


def test_texts_without_words_get_a_message():
    with pytest.raises(UserError, match="no words"):
        tfidf.fit(["12", "the"], Config())


def test_the_principal_axes_are_scikit_learns():
    rows = lexical.fit(TEXTS, Config())[1].sparse
    expected = PCA(5, svd_solver="full").fit(rows.toarray()).components_
    assert np.abs(expected @ views.compute_principal_axes(rows)[:, :5]) == pytest.approx(
        np.eye(5), abs=1e-3
    )


@pytest.mark.parametrize("sample_size", [60, 2000])
def test_a_view_is_fitted_on_the_pool_alone(monkeypatch, sample_size):
    monkeypatch.setattr(views, "MAX_SAMPLE_SIZE", sample_size)
    rng, pool = np.random.default_rng(0), np.arange(150)
    sources = [
        lexical.fit(TEXTS, Config())[1],
        Vectors.from_matrix(rng.random((300, 8), np.float32)),
    ]
    others_changed = [source[np.r_[:151, rng.integers(300, size=149)]] for source in sources]
    original, changed = (
        views.fit_view(s, pool, 0, 0).transform(s, np.arange(300))
        for s in (sources, others_changed)
    )
    assert np.allclose(original[:151], changed[:151], atol=1e-5)
    assert np.linalg.norm(original, axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("texts", [["one"], ["same"] * 9, ["a b", "c d"], ["!", "?", "!"]])
def test_lsa_gives_finite_vectors_for_tiny_pools(texts):
    _, vectors = Features.fit(texts, texts, Config(), "lsa")
    assert np.isfinite(vectors.gram(vectors)).all()


def test_nltk_imports_normally_after_its_stemmer_was_loaded_alone():
    program = (
        "import sys; from fewlabels.features.terms import create_lexical_extractor;"
        "assert create_lexical_extractor('porter')('ponies') == ['poni'];"
        "assert 'sklearn' not in sys.modules;"
        "import nltk; print(nltk.stem.porter.PorterStemmer().stem('caresses'))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "caress\n"


def test_new_texts_get_scikit_learns_weights_and_unknown_words_are_ignored():
    new = [f"{TEXTS[0]} unheard", "unheard", "", TEXTS[1] + " " + TEXTS[2]]
    source, _ = tfidf.fit(TEXTS, Config(stemmer="none"))
    expected = TfidfVectorizer().fit(TEXTS).transform(new)
    assert np.allclose(source.transform(new).sparse.toarray(), expected.toarray())


@pytest.mark.parametrize("kind", ["tfidf", "lsa"])
def test_a_fitted_text_is_transformed_to_its_fitted_vector_also_from_the_cache(tmp_path, kind):
    texts, progress_calls = [*TEXTS, "退款 £1.50\u2028Café", "\x00 ¨"], []
    _, fitted = Features.fit(
        [], texts, Config(), kind, tmp_path, lambda *step: progress_calls.append(step)
    )
    assert progress_calls[-1][1:] == (len(texts), len(texts))
    features, cached = Features.fit([], texts, Config(), kind, tmp_path, pytest.fail)
    assert (cached.matrix() != fitted.matrix()).nnz == 0
    for rows in slice(0, 1), slice(-9, None):
        assert abs(features.transform(texts[rows]).matrix() - fitted[rows].matrix()).max() < 1e-5


@pytest.mark.parametrize(
    ("texts", "settings", "is_recomputed"),
    [
        (["a bb", "cc"], {"C": 1, "kmeans": "euclidean"}, False),
        (["a b", "bcc"], {}, True),
        (["cc", "a bb"], {}, True),
        (["a bb", "cc"], {"stemmer": "none"}, True),
        (["a bb", "cc"], {"seed": 1}, True),
    ],
)
def test_the_cache_is_used_unless_texts_or_feature_settings_change(
    tmp_path, texts, settings, is_recomputed
):
    Features.fit([], ["a bb", "cc"], Config(), "lsa", tmp_path)
    progress_calls = []
    Features.fit(
        [], texts, Config(**settings), "lsa", tmp_path, lambda *step: progress_calls.append(step)
    )
    assert bool(progress_calls) == is_recomputed
    assert len(list(tmp_path.iterdir())) == 1


def test_a_damaged_cache_is_recomputed(tmp_path):
    _, before = Features.fit(IDS, TEXTS, Config(), "tfidf", tmp_path)
    (path,) = tmp_path.iterdir()
    original_bytes = path.read_bytes()
    path.write_bytes(original_bytes[:5000] + b"damage" + original_bytes[5006:])
    _, after = Features.fit(IDS, TEXTS, Config(), "tfidf", tmp_path)
    assert (before.sparse != after.sparse).nnz == 0
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize(
    ("module", "addition", "affects_embeddings"),
    [
        ("features/encoders", "# A comment.", True),
        ("features/terms", "def normalize_text(text): ...", False),
        ("features/encoders", "TYPICAL_CHARACTERS_PER_TOKEN = 1", True),
        ("base/vectors", "def unit_rows(matrix): ...", True),
    ],
)
def test_any_edit_invalidates_features_but_only_a_relevant_one_embeddings(
    edit_package, module, addition, affects_embeddings
):
    def compute_digests():
        features, _ = Features.fit([], ["a bb", "cc"], Config(), "lsa")
        return features.digest, embeddings.get_cache_entry(
            None, sentence_model.ENGLISH_MODEL
        ).digest

    before = compute_digests()
    edit_package(f"{module}.py", addition)
    assert [old != new for old, new in zip(before, compute_digests(), strict=True)] == [
        True,
        affects_embeddings,
    ]


def test_features_do_not_import_slow_libraries():
    program = (
        "import sys; from fewlabels.features.schema import Features;"
        "from fewlabels.config.settings import Config;"
        "[Features.fit([], ['a cat', 'dogs'], Config(), kind) for kind in ('tfidf', 'lsa')];"
        "print({'sklearn', 'nltk', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_kinds_of_features_share_no_cached_class_vectors(tmp_path):
    for kind in "tfidf", "lsa":
        features, vectors = Features.fit([], ["aa bb"] * 3, Config(), kind, tmp_path)
        class_vectors = features.transform_class_texts(["aa"], tmp_path)
        assert class_vectors.dense.shape[1] == vectors.dense.shape[1]
