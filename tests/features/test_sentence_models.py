import json
import shutil
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from huggingface_hub import constants

from fewlabels import Labeller
from fewlabels.base.errors import UserError
from fewlabels.config.settings import Config
from fewlabels.features import catalogue, embeddings, encoders, hub, recommended, sentence_model
from fewlabels.features.assembly import Features
from fewlabels.features.sentence_model import ENGLISH_MODEL
from tests.support.marks import requires_download

ENGLISH = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]


def write_model(directory, states=((0, 0), (3, 0), (0, 2)), external=False, **files):
    """Write a model whose token vectors are the rows of `states`. `files` replace its JSON."""
    (directory / "1_Pooling").mkdir(parents=True, exist_ok=True)
    words = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "x": 1, "y": 2}}
    tokenizer = {"version": "1.0", "added_tokens": [], "model": words}
    default_files = {
        "tokenizer": tokenizer | {"pre_tokenizer": {"type": "Whitespace"}},
        "modules": list_modules("Transformer", "Pooling", "Normalize"),
        "sentence_bert_config": {"max_seq_length": 4},
        "pooling": {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False},
    }
    for name, contents in (default_files | files).items():
        if contents is not None:
            name = name.replace("pooling", "1_Pooling/config")
            (directory / f"{name}.json").write_text(json.dumps(contents))
    helper = onnx.helper
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["n", "t"])],
        [helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, ["n", "t", 2])],
        [onnx.numpy_helper.from_array(np.array(states, np.float32), "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    (directory / "weights.data").unlink(missing_ok=True)
    save_options = {
        "save_as_external_data": external,
        "location": "weights.data",
        "size_threshold": 0,
    }
    onnx.save(model, directory / "model.onnx", **save_options)
    return str(directory)


def list_modules(*steps):
    return [{"type": f"sentence_transformers.{s}", "path": f"{i}_{s}"} for i, s in enumerate(steps)]


def embed_texts(texts, model=ENGLISH_MODEL.name, cache=None, progress=lambda *_: None, **settings):
    config = Config(embedding_model=model, **settings)
    return Features.fit(texts, texts, config, "embeddings", cache, progress)[1].dense


@pytest.mark.onnxruntime
def test_an_embedding_is_the_mean_state_of_the_tokens_read_at_unit_length(tmp_path):
    vectors = embed_texts(["x y y", "y", "x y y", "other", "x x x x y", ""], write_model(tmp_path))
    expected = [[0.6, 0.8], [0, 1], [0.6, 0.8], [0, 0], [1, 0], [0, 0]]
    assert vectors == pytest.approx(np.array(expected))


@pytest.mark.parametrize("gap", [1, 7, 8, 9, 30])
@pytest.mark.onnxruntime
def test_a_long_text_is_cut_by_tokens_however_wide_they_are(tmp_path, gap):
    text = (" " * gap).join(["x", "y", "y", "xy", *"x" * 50])
    assert embed_texts([text], write_model(tmp_path))[0] == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
@pytest.mark.onnxruntime
def test_a_model_may_pool_by_its_first_token(tmp_path, pooling):
    assert embed_texts(["y x x"], write_model(tmp_path, pooling=pooling)).tolist() == [[0, 1]]


@pytest.mark.onnxruntime
def test_the_prefix_comes_before_fitted_and_new_texts(tmp_path):
    config = Config(embedding_model=write_model(tmp_path), embedding_prefix="x ")
    features, vectors = Features.fit(["1"], ["y y"], config, "embeddings")
    assert vectors.dense[0] == pytest.approx([0.6, 0.8])
    assert features.transform(["y y"]).dense[0] == pytest.approx([0.6, 0.8])


@pytest.mark.parametrize(
    "files",
    [
        {"modules": None},
        {"modules": list_modules("Transformer", "Pooling", "Dense")},
        {"pooling": {"pooling_mode_max_tokens": True}},
        {"pooling": {"pooling_mode_mean_sqrt_len_tokens": True}},
        {"pooling": {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}},
        {"pooling": {"pooling_mode": "mean", "include_prompt": False}},
        {"pooling": "damaged"},
        {"sentence_bert_config": None},
        {"sentence_bert_config": {"max_seq_length": 4, "do_lower_case": True}},
        {"config_sentence_transformers": {"default_prompt_name": "query"}},
    ],
)
def test_a_network_that_we_might_pool_wrongly_is_refused_before_any_work(tmp_path, files):
    config = Config(embedding_model=write_model(tmp_path, **files), features=("combined",))
    ((key, message),) = catalogue.find_embedding_issues(config)
    assert key == "embedding_model"
    assert "vectors could be wrong" in message


@pytest.mark.onnxruntime
def test_a_damaged_network_gets_a_message(tmp_path):
    model = write_model(tmp_path)
    (tmp_path / "model.onnx").write_text("half")
    with pytest.raises(UserError, match="cannot be loaded"):
        embed_texts(["x"], model)


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.onnxruntime
def test_new_weights_in_the_same_directory_give_new_vectors(tmp_path, external):
    for states in ([0, 0], [1, 0], [0, 1]), ([0, 0], [0, 1], [1, 0]):
        model = write_model(tmp_path / "model", states, external)
        assert embed_texts(["x"], model, tmp_path).tolist() == [states[1]]


@pytest.mark.onnxruntime
def test_a_model_directory_may_move_beside_the_user_but_not_change(tmp_path, monkeypatch):
    model = sentence_model.resolve_sentence_model(write_model(tmp_path / "old" / "model"))
    monkeypatch.chdir(tmp_path)
    shutil.move("old/model", "model")
    assert model.find_directory().resolve() == tmp_path / "model"
    write_model(tmp_path / "model", [[1, 1]] * 3)
    with pytest.raises(UserError, match="gone or has changed"):
        model.find_directory()


@pytest.mark.onnxruntime
def test_only_new_texts_are_embedded_also_after_an_interruption(tmp_path):
    model, progress_calls = write_model(tmp_path / "model"), []
    texts = [f"{'x ' * (n % 3)} y {n}" for n in range(100)]

    def raise_interrupt(step, done, total):
        if done >= 32:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed_texts(texts[:90], model, tmp_path, raise_interrupt)
    for table, new_count in (texts[:90], 58), (texts[::-1] * 2, 10):
        vectors = embed_texts(
            table, model, tmp_path, lambda *arguments: progress_calls.append(arguments)
        )
        assert progress_calls[-1] == ("Embedding texts", new_count, new_count)
        assert np.array_equal(vectors, embed_texts(table, model))
    assert not np.allclose(embed_texts(table, model, tmp_path, embedding_prefix="x "), vectors)


@pytest.mark.onnxruntime
def test_cached_class_texts_need_no_sentence_model(tmp_path, monkeypatch):
    config = Config(embedding_model=write_model(tmp_path / "model"))
    features, _ = Features.fit(["1"], ["x"], config, "embeddings", tmp_path)
    assert features.transform_class_texts(["x"], tmp_path).dense.tolist() == [[1, 0]]
    assert features.transform_class_texts(["y"], tmp_path).dense.tolist() == [[0, 1]]
    monkeypatch.delattr(embeddings, "embed_texts")
    assert features.transform_class_texts(["y"], tmp_path).dense.tolist() == [[0, 1]]


def test_other_models_say_which_extra_they_need(monkeypatch):
    monkeypatch.setitem(sentence_model.EXTRAS, "sentence-transformers", ("not_installed",))
    with pytest.raises(UserError, match=r'pip install "\.\[sentence-transformers\]"'):
        sentence_model.resolve_sentence_model("intfloat/e5-small-v2")
    with pytest.raises(UserError, match="no directory"):
        sentence_model.resolve_sentence_model("./models/mine")


def test_other_models_run_at_the_commit_that_was_recorded(monkeypatch, tmp_path):
    calls = []

    def load_transformer(name, revision, local_files_only):
        def encode(texts, prompt, **_):
            calls.append((name, revision, prompt, local_files_only))
            return [[3, 4]] * len(texts)

        return SimpleNamespace(encode=encode)

    library = SimpleNamespace(SentenceTransformer=load_transformer)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    monkeypatch.setitem(sentence_model.EXTRAS, "sentence-transformers", ())
    monkeypatch.setattr(encoders, "is_hub_reachable", lambda: False)
    monkeypatch.setattr(
        sentence_model,
        "fetch_hub_file",
        lambda _, revision, name, **__: tmp_path / f"{revision}-id" / name,
    )
    assert embed_texts(["x"], "intfloat/e5-small-v2@v1")[0] == pytest.approx([0.6, 0.8])
    assert calls[-1] == ("intfloat/e5-small-v2", "v1-id", "query: ", True)
    encoders._load_encoder.cache_clear()


def test_own_vectors_are_matched_by_id_and_cannot_embed_new_texts(tmp_path):
    np.savez(tmp_path / "v.npz", ids=["b", "001", "nan"], vectors=[[0, 2], [3, 4], [np.nan, 0]])
    config = Config(vectors=str(tmp_path / "v.npz"))
    source, vectors = embeddings.fit(["001", "b"], [], config)
    assert vectors.dense == pytest.approx(np.array([[0.6, 0.8], [0, 1]]))
    with pytest.raises(UserError, match="your own vectors"):
        source.transform(["new"])
    for key, message in (("1", 'no vector .* id "1"'), ("nan", "NaN")):
        with pytest.raises(UserError, match=message):
            embeddings.fit([key], [], config)


@requires_download
@pytest.mark.onnxruntime
def test_the_default_model_is_close_to_its_published_output():
    # The similarities in the quickstart of sentence-transformers, for all-MiniLM-L6-v2.
    vectors = embed_texts(ENGLISH)
    similarities = (vectors @ vectors.T)[np.triu_indices(3, 1)]
    assert similarities == pytest.approx([0.6660, 0.1046, 0.1411], abs=0.03)


@requires_download
@pytest.mark.onnxruntime
def test_a_texts_vector_depends_on_no_other_row_nor_on_the_cores(monkeypatch):
    texts = [f"{text} Order {n}." for n in range(12) for text in ENGLISH]
    singly_embedded = np.vstack([embed_texts([text]) for text in texts])
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert np.array_equal(embed_texts(texts), singly_embedded)


@requires_download
@pytest.mark.onnxruntime
def test_a_directory_with_just_the_default_models_two_files_needs_no_more(tmp_path):
    (tmp_path / "onnx").mkdir()
    for name in sentence_model.TOKENIZER_FILE, ENGLISH_MODEL.network_file:
        shutil.copy(ENGLISH_MODEL.fetch_file(name), tmp_path / name)
    assert np.array_equal(embed_texts(ENGLISH, str(tmp_path)), embed_texts(ENGLISH))


@pytest.mark.parametrize(
    ("version", "cause", "command"),
    [
        ((3, 14, 0), "not installed", "pip install"),
        ((3, 15, 0), "no build for Python 3.15", "uv tool install --python 3.14"),
    ],
)
def test_without_the_runtime_the_default_is_lsa_with_the_cause_and_the_command(
    monkeypatch, caplog, version, cause, command
):
    monkeypatch.setitem(sentence_model.EXTRAS, "embeddings", ("not_installed",))
    monkeypatch.setattr(sentence_model, "sys", SimpleNamespace(version_info=version))
    assert Labeller(ENGLISH).config.features == ("lsa",)
    note = caplog.messages[-1]
    assert all(
        part in note for part in (cause, f'`{command} ".[embeddings]"`', "--features combined")
    )


@pytest.mark.parametrize(
    ("limit", "features", "cause"),
    [("MAX_EMBEDDED_TEXT_COUNT", "lsa", "memory"), ("MAX_LEXICAL_CHARACTERS", "tfidf", "memory")],
)
def test_a_large_table_gets_cheaper_features_and_the_reason(monkeypatch, limit, features, cause):
    monkeypatch.setattr(recommended, limit, 2)
    config, note = recommended.recommend_config(Config(), ENGLISH)
    assert config.features == (features,)
    assert cause in note
    assert "--features combined" in note


@pytest.fixture
def use_hub(monkeypatch, tmp_path):
    """Return a function that directs the hub's client, with an empty cache, to a local port."""

    def set_endpoint(port):
        endpoint = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub, "HUB_TIMEOUT_SECONDS", 0.5)
    monkeypatch.setitem(sentence_model.EXTRAS, "embeddings", ())
    return set_endpoint


def test_a_hub_that_never_answers_costs_one_timeout(use_hub):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        use_hub(silent_server.getsockname()[1])
        start = time.monotonic()
        config, note = recommended.recommend_config(Config(), ENGLISH)
    assert time.monotonic() - start < 9
    assert config.features == ("lsa",)
    assert "is unreachable" in note


def test_a_mirror_may_take_longer_than_the_timeout_to_serve_a_file(use_hub, monkeypatch):
    class SlowMirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if self.path == "/":
                return self.send_error(404)
            time.sleep(1.1 if self.command == "HEAD" else 0)
            self.send_response(200)
            self.send_header("X-Repo-Commit", ENGLISH_MODEL.revision)
            self.send_header("ETag", "abc")
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    monkeypatch.setattr(hub, "HUB_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 30)
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowMirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        use_hub(server.server_port)
        try:
            assert ENGLISH_MODEL.fetch_file("tokenizer.json").read_text() == "{}"
        finally:
            server.shutdown()
