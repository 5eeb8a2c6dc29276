import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_sha256
from fewlabels.features import bert_graph, encoders, sentence_model
from tests.features.test_sentence_models import embed_texts, requires_download, write_model
from tests.support.data import ROOT

pytestmark = pytest.mark.onnxruntime
WIDTH, HEAD_COUNT, LAYER_COUNT = 32, 4, 2
TOKENS_BY_TEXT = {"x": [1], "y x": [2, 1], "x y": [1, 2], "y other y x x": [2, 0, 2, 1]}


def generate_weights():
    shapes = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        for name in "self.query", "self.key", "self.value", "output.dense":
            shapes[f"{layer}.attention.{name}"] = WIDTH, WIDTH
        shapes[f"{layer}.intermediate.dense"] = 2 * WIDTH, WIDTH
        shapes[f"{layer}.output.dense"] = WIDTH, 2 * WIDTH
        for name in "attention.output", "output":
            shapes[f"{layer}.{name}.LayerNorm"] = (WIDTH,)
    rng, weights = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.25, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.3, shape[0])
    for name, row_count in ("word", 3), ("position", 4), ("token_type", 2):
        weights[f"embeddings.{name}_embeddings.weight"] = rng.normal(size=(row_count, WIDTH))
    return {name: array.astype(np.float32) for name, array in weights.items()}


def compute_expected_vector(weights, tokens):
    """Run BERT (Devlin et al. 2019) in floating point, and pool it by the mean."""

    def project(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalize(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    indices = {"word": tokens, "position": list(range(len(tokens))), "token_type": 0}
    x = sum(weights[f"embeddings.{name}_embeddings.weight"][i] for name, i in indices.items())
    x = normalize(x, "embeddings")
    for layer in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        parts = (project(x, f"{layer}.attention.self.{n}") for n in ("query", "key", "value"))
        heads = zip(*(np.hsplit(part, HEAD_COUNT) for part in parts), strict=True)
        context = np.hstack([softmax(q @ k.T / q.shape[1] ** 0.5, axis=1) @ v for q, k, v in heads])
        x = x + project(context, f"{layer}.attention.output.dense")
        x = normalize(x, f"{layer}.attention.output")
        hidden = project(x, f"{layer}.intermediate.dense")
        x = x + project(hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{layer}.output.dense")
        x = normalize(x, f"{layer}.output")
    return x.mean(axis=0) / np.linalg.norm(x.mean(axis=0))


@pytest.fixture
def embed_samples(tmp_path, monkeypatch):
    """Return a function that loads a tiny model, pinned as the multilingual one, and runs it."""
    directory = tmp_path / "model"
    architecture = {"hidden_size": WIDTH, "num_attention_heads": HEAD_COUNT}
    architecture |= {"num_hidden_layers": LAYER_COUNT, "layer_norm_eps": 1e-12}
    write_model(directory, config=architecture)
    (directory / "model.onnx").unlink()
    save_file(generate_weights(), directory / "model.safetensors")
    for module in sentence_model, encoders:
        digest = compute_sha256(directory / "model.safetensors")
        monkeypatch.setattr(module, "MULTILINGUAL_WEIGHTS_DIGEST", digest)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")

    def load_and_embed(_=None):
        encoders._load_encoder.cache_clear()
        return embed_texts(list(TOKENS_BY_TEXT), str(directory))

    return load_and_embed


def test_the_graph_computes_bert(embed_samples):
    expected = [compute_expected_vector(generate_weights(), t) for t in TOKENS_BY_TEXT.values()]
    assert (embed_samples() * expected).sum(axis=1).min() > 0.997


def test_a_damaged_graph_is_rebuilt_and_an_intact_one_is_not(embed_samples, tmp_path, monkeypatch):
    expected = embed_samples()
    (path,) = (tmp_path / "cache" / "graphs").iterdir()
    content = path.read_bytes()
    for damaged in content[:5000], content[:5000] + bytes(50) + content[5050:]:
        path.write_bytes(damaged)
        assert np.array_equal(embed_samples(), expected)
    monkeypatch.delattr(bert_graph, "build_graph")
    assert np.array_equal(embed_samples(), expected)


def test_concurrent_builds_give_equal_vectors(embed_samples):
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(embed_samples, range(4)))
    assert all(np.array_equal(result, embed_samples()) for result in results)


def test_the_cache_directory_need_not_be_writable(embed_samples, tmp_path):
    (tmp_path / "cache").write_text("not a directory")
    assert embed_samples().shape == (len(TOKENS_BY_TEXT), WIDTH)


def test_weights_with_another_checksum_are_refused(embed_samples, monkeypatch):
    monkeypatch.setattr(encoders, "MULTILINGUAL_WEIGHTS_DIGEST", "0" * 64)
    with pytest.raises(UserError, match=r"model\.safetensors is damaged"):
        embed_samples()


@requires_download
def test_the_multilingual_model_matches_sentence_transformers():
    # The output of sentence-transformers 6.4 at unit length, times 1,000.
    reference = json.loads((ROOT / "tests" / "features" / "multilingual_vectors.json").read_bytes())
    expected = np.array(list(reference.values()), float)
    actual = embed_texts(list(reference), sentence_model.MULTILINGUAL_MODEL.name)
    assert ((actual * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)).min() > 0.995
