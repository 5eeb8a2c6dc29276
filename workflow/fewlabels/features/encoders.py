"""Run a sentence model with ONNX Runtime or with sentence-transformers."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from fewlabels.base import code
from fewlabels.base.arrays import Floats
from fewlabels.base.cache import CacheEntry
from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_sha256, remove_temporary_files
from fewlabels.base.vectors import normalise_rows
from fewlabels.features.hub import is_hub_reachable
from fewlabels.features.sentence_model import (
    ARCHITECTURE_FILE,
    MULTILINGUAL_WEIGHTS_DIGEST,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    SentenceModel,
    require_extra,
)

type Encoder = Callable[[Sequence[str]], Floats]
# A function from the token ids of one text to the vector of each token.
type Network = Callable[[list[int]], Floats]

ONNX_BATCH_SIZE, TORCH_BATCH_SIZE = 16, 512
# A long text is cut before it is tokenized: first by the typical bound, then by the maximum.
TYPICAL_CHARACTERS_PER_TOKEN, MAX_CHARACTERS_PER_TOKEN = 7, 40
MAX_THREAD_COUNT = 16
MAX_BUILD_SECONDS = 3600


def embed_texts(texts: Sequence[str], model: SentenceModel) -> Iterator[Floats]:
    """Yield the unit-length embeddings of `texts`, in order, one batch at a time."""
    encode = _load_encoder(model)
    batch_size = ONNX_BATCH_SIZE if model.network_file else TORCH_BATCH_SIZE
    batches = (texts[start : start + batch_size] for start in range(0, len(texts), batch_size))
    if not texts:
        yield encode(["a"])[:0]
    elif model.network_file and len(texts) > batch_size:
        with ThreadPoolExecutor(_get_thread_count()) as executor:
            yield from executor.map(encode, batches)
    else:
        yield from map(encode, batches)


def _get_thread_count() -> int:
    """Return the number of usable cores, limited by OMP_NUM_THREADS, which Snakemake sets."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    limit = int(setting) if setting.isdecimal() else 0
    return min(limit or MAX_THREAD_COUNT, os.process_cpu_count() or 1)


@lru_cache(maxsize=2)
def _load_encoder(model: SentenceModel) -> Encoder:
    require_extra(model.extra, model.name)
    try:
        encode = _load_onnx_encoder(model) if model.network_file else _load_torch_encoder(model)
        encode(["a"])
    except (UserError, MemoryError):  # fmt: skip
        raise
    except Exception as error:  # Each library raises classes of its own.
        raise UserError(f'The sentence model "{model.name}" cannot be loaded: {error}') from error
    return encode


def _load_tokenizer(file: Path, max_tokens: int) -> Callable[[str], list[int]]:
    """Return a function from a text to the ids of its first `max_tokens` tokens."""
    from tokenizers import Tokenizer

    # sentence-transformers needs tokenizers 0.x, which shares the file's format with 1.x but
    # neither its way to set the truncation nor its need to compile.
    truncation = {
        "direction": "Right",
        "max_length": max_tokens,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    overrides = {"truncation": truncation, "padding": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(json.loads(file.read_bytes()) | overrides))
    encode = (tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer).encode

    def tokenize(text: str) -> list[int]:
        if len(text) > TYPICAL_CHARACTERS_PER_TOKEN * max_tokens:
            tokens = encode(
                text[: TYPICAL_CHARACTERS_PER_TOKEN * max_tokens].rpartition(" ")[0]
            ).ids
            if len(tokens) == max_tokens:
                return list(tokens)
        return list(encode(text[: MAX_CHARACTERS_PER_TOKEN * max_tokens]).ids)

    return tokenize


def _load_onnx_encoder(model: SentenceModel) -> Encoder:
    model.download_files()
    tokenize = _load_tokenizer(model.fetch_file(TOKENIZER_FILE), model.max_tokens)
    is_bert = model.network_file == WEIGHTS_FILE
    run_network = _load_bert_network(model) if is_bert else _load_onnx_network(model)

    def encode_text(text: str) -> Floats:
        tokens = tokenize(model.prefix + text)
        if not tokens:
            return 0 * encode_text("a")
        token_vectors = run_network(tokens)
        return np.asarray(
            token_vectors.mean(axis=0) if model.pooling == "mean" else token_vectors[0]
        )

    # An 8-bit network takes its quantization scale from its whole input, so in a batch a text's
    # vector would depend on the others. Each thread therefore encodes one text at a time.
    return lambda texts: normalise_rows(np.array(list(map(encode_text, texts)), np.float32))


def _create_session(graph: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _load_onnx_network(model: SentenceModel) -> Network:
    onnx_path = model.fetch_file(model.network_file)
    session = _create_session(onnx_path)
    input_names = [entry.name for entry in session.get_inputs()]
    output_name = session.get_outputs()[0].name

    def run_network(tokens: list[int]) -> Floats:
        ids = np.array([tokens], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        ((token_vectors,),) = session.run([output_name], {name: feed[name] for name in input_names})
        if token_vectors.ndim != 2:
            raise UserError(f"{onnx_path} must give a vector for each token, and does not.")
        return np.asarray(token_vectors)

    return run_network


def _load_bert_network(model: SentenceModel) -> Network:
    from safetensors import safe_open

    weights: Any = safe_open(model.fetch_file(WEIGHTS_FILE), "numpy")
    session = _create_session(_load_bert_graph(model, weights.get_tensor))
    # The file is memory-mapped, so only the rows of the tokens that occur are read.
    word_vectors = weights.get_slice("embeddings.word_embeddings.weight")
    position_vectors = weights.get_tensor("embeddings.position_embeddings.weight")
    offsets = position_vectors + weights.get_tensor("embeddings.token_type_embeddings.weight")[0]

    def run_network(tokens: list[int]) -> Floats:
        states = np.array([word_vectors[token] for token in tokens]) + offsets[: len(tokens)]
        return np.asarray(session.run(None, {"states": states[None]})[0][0])

    return run_network


def _load_bert_graph(model: SentenceModel, read_weights: Callable[[str], Floats]) -> bytes:
    """Return the graph from the user's cache, or else verify the weights and build it.

    Concurrent builds need no lock: they give the same bytes, and each is written atomically.
    """
    directory = platformdirs.user_cache_path("fewlabels") / "graphs"
    entry = CacheEntry(directory, model.revision, code.digest_modules("features.bert_graph"))
    if (cached := entry.load_value()) is not None:
        return bytes(cached)
    from fewlabels.features.bert_graph import build_graph

    path = model.fetch_file(WEIGHTS_FILE)
    if compute_sha256(path) != MULTILINGUAL_WEIGHTS_DIGEST:
        raise UserError(f"{path.resolve()} is damaged. Delete it, so that it is downloaded again.")
    graph = build_graph(read_weights, json.loads(model.fetch_file(ARCHITECTURE_FILE).read_bytes()))
    remove_temporary_files(directory, MAX_BUILD_SECONDS)
    with suppress(UserError):  # The home directory may be read-only.
        entry.save_value(np.frombuffer(graph, np.uint8))
    return graph


def _load_torch_encoder(model: SentenceModel) -> Encoder:
    from sentence_transformers import SentenceTransformer

    if model.is_local:
        transformer = SentenceTransformer(str(model.find_directory()))
    else:
        transformer = SentenceTransformer(
            model.name, revision=model.revision, local_files_only=not is_hub_reachable()
        )

    def encode_batch(texts: Sequence[str]) -> Floats:
        vectors = transformer.encode(
            list(texts), prompt=model.prefix or None, show_progress_bar=False
        )
        return normalise_rows(np.array(vectors, np.float32))

    return encode_batch
