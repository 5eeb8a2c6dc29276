"""Resolve `embedding_model` to an exact sentence model and its files. `encoders` runs the model."""

import hashlib
import json
import logging
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fewlabels.base.errors import UserError
from fewlabels.base.files import compute_sha256
from fewlabels.base.progress import ProgressBar, ProgressCallback, ignore_progress
from fewlabels.features.hub import fetch_hub_file

# The value of `embedding_model` with which the languages of the texts decide the model.
AUTOMATIC_MODEL = "auto"
TOKENIZER_FILE, MODULES_FILE = "tokenizer.json", "modules.json"
WEIGHTS_FILE, ARCHITECTURE_FILE = "model.safetensors", "config.json"
ONNX_FILES = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
WEIGHT_SUFFIXES = (".safetensors", ".bin")
# The modules that each extra of this package installs.
EXTRAS = {
    "embeddings": (
        "onnxruntime",
        "tokenizers",
        "huggingface_hub",
        "onnx",
        "py3langid",
        "safetensors",
    ),
    "sentence-transformers": ("sentence_transformers", "transformers", "torch"),
}
# The newest Python that ONNX Runtime is built for. pyproject.toml has the matching marker.
ONNX_PYTHON_VERSION = (3, 14)
# Their model cards ask for this prefix wherever the vectors are features of a classifier.
E5_NAME, E5_PREFIX = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?"), "query: "


@dataclass(frozen=True)
class SentenceModel:
    """The settings that, together with the encoder's code, determine a text's embedding."""

    name: str
    """A name on Hugging Face, or the absolute path of a directory."""
    revision: str
    """The commit on Hugging Face, or "files-" and a digest of the directory's files."""
    prefix: str = ""
    network_file: str = ""
    """An ONNX file, or WEIGHTS_FILE for the multilingual model, whose graph `bert_graph` builds.

    If it is empty, sentence-transformers runs the model and ignores the next fields.
    """
    pooling: str = ""
    max_tokens: int = 0

    @property
    def extra(self) -> str:
        return "embeddings" if self.network_file else "sentence-transformers"

    @property
    def is_local(self) -> bool:
        return self.revision.startswith("files-")

    def find_directory(self) -> Path:
        """Return the directory `name`, or else one of that base name in the working directory."""
        base_name = re.split(r"[\\/]", self.name)[-1]
        for directory in filter(Path.is_dir, map(Path, (self.name, base_name))):
            with suppress(UserError):
                if _resolve_directory(directory).revision == self.revision:
                    return directory
        raise UserError(
            f"The sentence model in {self.name} is gone or has changed. Put the same files back "
            f"there, or in {Path(base_name).absolute()}."
        )

    def fetch_file(self, file_name: str) -> Path:
        """Return the local path of one of the model's files, downloading it if necessary."""
        if self.is_local:
            return self.find_directory() / file_name
        return fetch_hub_file(self.name, self.revision, file_name)

    def download_files(self, progress: ProgressCallback = ignore_progress) -> None:
        """Download any missing file of a pinned model. The size is logged first, as a warning."""
        file_sizes = FILE_SIZES.get(self.revision, {}) if self.network_file else {}
        total_mb, done_mb, finished_bytes = round(sum(file_sizes.values()) / 1e6), -1, 0
        step = f"Downloading the sentence model ({total_mb} MB)"
        progress = ProgressBar() if progress is ignore_progress else progress

        def report_progress(byte_count: int) -> None:
            nonlocal done_mb
            if done_mb < 0:
                logging.getLogger(__name__).warning(
                    f"Downloading the sentence model {self.name} ({total_mb} MB). This happens "
                    "once, and your texts stay on this machine."
                )
            done_mb = max(done_mb, min((finished_bytes + byte_count) // 10**6, total_mb - 1))
            progress(step, done_mb, total_mb)

        try:
            for file_name, size in file_sizes.items():
                fetch_hub_file(self.name, self.revision, file_name, on_progress=report_progress)
                finished_bytes += size
        finally:
            if done_mb >= 0:
                progress(step, total_mb, total_mb)


# The 8-bit network is twice as fast as the full one and saves as many labels: docs/methods.md.
ENGLISH_MODEL = SentenceModel(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    network_file="onnx/model_quantized.onnx",
    pooling="mean",
    max_tokens=256,
)
# These identify its two ONNX files in a directory that has no pooling config.
ENGLISH_ONNX_DIGESTS = (
    "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
MULTILINGUAL_MODEL = SentenceModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    network_file=WEIGHTS_FILE,
    pooling="mean",
    max_tokens=128,
)
MULTILINGUAL_WEIGHTS_DIGEST = "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
PINNED_MODELS = {model.name: model for model in (ENGLISH_MODEL, MULTILINGUAL_MODEL)}
# For the revision of each pinned model, the bytes of the files that it needs.
FILE_SIZES = {
    ENGLISH_MODEL.revision: {TOKENIZER_FILE: 711_661, ENGLISH_MODEL.network_file: 22_972_370},
    MULTILINGUAL_MODEL.revision: {
        ARCHITECTURE_FILE: 645,
        TOKENIZER_FILE: 9_081_518,
        WEIGHTS_FILE: 470_641_600,
    },
}


def resolve_sentence_model(name: str, prefix: str = "") -> SentenceModel:
    """Resolve `name`, which is a directory, a name on Hugging Face, or NAME@REVISION."""
    if Path(name).is_dir():
        model = _resolve_directory(Path(name))
    elif name in PINNED_MODELS:
        model = PINNED_MODELS[name]
    else:
        model = _resolve_hub_name(name)
    require_extra(model.extra, name)
    return replace(model, prefix=prefix or model.prefix)


def require_extra(extra: str, model_name: str) -> None:
    """Raise a `UserError` that gives the install command, unless `extra` is installed."""
    if all(map(find_spec, EXTRAS[extra])):
        return
    requirement, command = f"the {extra} extra, which is not installed", "pip install"
    if extra == "embeddings" and sys.version_info[:2] > ONNX_PYTHON_VERSION:
        current, supported = (f"{v[0]}.{v[1]}" for v in (sys.version_info, ONNX_PYTHON_VERSION))
        requirement = f"ONNX Runtime, which has no build for Python {current}"
        command = f"uv tool install --python {supported}"
    raise UserError(
        f'The sentence model "{model_name}" needs {requirement}. In your clone of fewlabels, run '
        f'`{command} ".[{extra}]"`.'
    )


def _resolve_hub_name(name_and_revision: str) -> SentenceModel:
    if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?(@[\w./-]+)?", name_and_revision):
        raise UserError(f"There is no directory {Path(name_and_revision).absolute()}.")
    require_extra("sentence-transformers", name_and_revision)
    name, _, revision = name_and_revision.partition("@")
    # The cache directory is named after the commit. Only a sentence model has MODULES_FILE.
    advice = (
        "No directory has that name either. Check the name; an ONNX copy lacks that file, so name "
        "its original."
    )
    commit = fetch_hub_file(name, revision or "main", MODULES_FILE, advice=advice).parent.name
    return SentenceModel(name, commit, E5_PREFIX if E5_NAME.fullmatch(name) else "")


def _resolve_directory(directory: Path) -> SentenceModel:
    directory = directory.resolve()
    paths = (path for pattern in ("*", "onnx/*", "[0-9]*_*/*") for path in directory.glob(pattern))
    file_stats = ((p, p.stat().st_size, p.stat().st_mtime_ns) for p in paths if p.is_file())
    return _inspect_directory(directory, tuple(sorted(file_stats)))


# A command resolves its model several times, and hashing large weights takes a second.
@lru_cache(maxsize=4)
def _inspect_directory(
    directory: Path, file_stats: tuple[tuple[Path, int, int], ...]
) -> SentenceModel:
    """Return an ONNX model if its pooling is supported, and else a sentence-transformers model."""
    files = [path for path, _, _ in file_stats]
    onnx_file = next((name for name in ONNX_FILES if (directory / name).is_file()), "")
    onnx_path, tokenizer_path = directory / onnx_file, directory / TOKENIZER_FILE
    has_onnx_model = bool(onnx_file) and tokenizer_path in files
    pooling = _read_pooling(directory)
    if has_onnx_model and compute_sha256(onnx_path) in ENGLISH_ONNX_DIGESTS:
        pooling = ENGLISH_MODEL.pooling, ENGLISH_MODEL.max_tokens
    if has_onnx_model and pooling:
        graph = onnx_path.read_bytes()
        # A large graph names the files in its directory that hold its weights.
        weights = [p for p in files if p.parent == onnx_path.parent and p.name.encode() in graph]
        revision = _compute_revision([tokenizer_path, onnx_path, *weights])
        return SentenceModel(str(directory), revision, "", onnx_file, *pooling)
    if directory / MODULES_FILE in files and any(p.suffix in WEIGHT_SUFFIXES for p in files):
        inputs = [p for p in files if p.suffix in (*WEIGHT_SUFFIXES, ".json", ".txt", ".model")]
        model = SentenceModel(str(directory), _compute_revision(inputs))
        if pooling and _holds_multilingual_model(directory):
            return SentenceModel(model.name, model.revision, "", WEIGHTS_FILE, *pooling)
        return model
    if has_onnx_model:
        raise UserError(
            f"{directory} does not say that its ONNX network is pooled by the mean or the first "
            "token with no further layer, so its vectors could be wrong. Add the original model's "
            f"{MODULES_FILE}, sentence_bert_config.json and 1_Pooling/config.json, or name the "
            "original."
        )
    raise UserError(
        f"{directory} must hold a model saved by sentence-transformers, or {TOKENIZER_FILE} and "
        f"{ONNX_FILES[0]}."
    )


def _holds_multilingual_model(directory: Path) -> bool:
    paths = [directory / name for name in (WEIGHTS_FILE, ARCHITECTURE_FILE, TOKENIZER_FILE)]
    return all(map(Path.is_file, paths)) and compute_sha256(paths[0]) == MULTILINGUAL_WEIGHTS_DIGEST


def _read_pooling(directory: Path) -> tuple[str, int] | None:
    """Return the pooling mode and token limit, or None if sentence-transformers would do more."""

    def read_json(name: str) -> Any:
        return json.loads((directory / name).read_bytes()) if (directory / name).exists() else {}

    with suppress(ValueError, LookupError, TypeError, AttributeError):
        modules, transformer = read_json(MODULES_FILE), read_json("sentence_bert_config.json")
        module_types = [module["type"].rpartition(".")[2] for module in modules]
        pooling = read_json(f"{modules[1]['path']}/config.json")
        # Older versions give each mode a key of its own, such as pooling_mode_mean_tokens.
        modes = [key.split("_", 2)[2] for key in pooling if "_mode_" in key and pooling[key]]
        (mode,) = modes or [pooling["pooling_mode"]]
        mode = re.sub("_tokens?$", "", mode)
        max_tokens = (
            transformer.get("max_seq_length")
            or read_json("tokenizer_config.json")["model_max_length"]
        )
        if (
            module_types in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
            and mode in ("mean", "cls")
            and 0 < max_tokens < 1e6  # An unknown length is saved as 1e30.
            and pooling.get("include_prompt", True)
            and not transformer.get("do_lower_case")
            and not read_json("config_sentence_transformers.json").get("default_prompt_name")
        ):
            return mode, int(max_tokens)
    return None


def _compute_revision(files: list[Path]) -> str:
    return "files-" + hashlib.sha256("".join(map(compute_sha256, files)).encode()).hexdigest()[:40]
