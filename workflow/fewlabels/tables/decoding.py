"""Open a file, compressed or not, as bytes or as text in the encoding that the user named."""

import importlib
import io
import re
from pathlib import Path
from typing import IO

from fewlabels.base.errors import UserError
from fewlabels.config.interface import format_setting

COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
# Text may hold tabs, line ends, terminal escapes and control characters used as delimiters.
CONTROL_CHARACTER = re.compile(r"[\x00\x02-\x08\x0e-\x1a]")
UTF16_OR_32_START = re.compile(rb"\xff\xfe|\xfe\xff|\0?(?:[\t-~]\0){3}")
SAMPLE_BYTES, MIN_BINARY_CONTROL_COUNT, MIN_BINARY_CONTROL_SHARE = 4096, 16, 0.05


class EncodingError(UserError):
    """A file is not in the given encoding. `problem` is the message without the remedy."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"{problem} Save it as UTF-8, or set {format_setting('encoding')} to the one it has: "
            'cp1252 for a Western Excel\'s "CSV", utf-16 for its "Unicode Text".'
        )
        self.problem = problem


def _strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_MODULES else path


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix that names the format: ".jsonl" for posts.JSONL.zst."""
    return _strip_compression_suffix(path).suffix.lower()


def get_table_stem(path: Path) -> str:
    """Return the file name without format and compression suffixes: "posts" for posts.jsonl.zst."""
    return _strip_compression_suffix(path).stem


def open_bytes(path: Path) -> IO[bytes]:
    """Open `path` for reading, and decompress it if its suffix names a compression format."""
    name = COMPRESSION_MODULES.get(path.suffix.lower())
    if name is None:
        return path.open("rb")
    # Python can be built without any of these modules, so only the required one is imported.
    module = importlib.import_module(f"compression.{name}")
    # Large dumps are made with `zstd --long=31`, which the default window size rejects.
    keywords = (
        {"options": {module.DecompressionParameter.window_log_max: 31}} if name == "zstd" else {}
    )
    file: IO[bytes] = module.open(path, **keywords)
    return file


def read_utf8(path: Path, encoding: str) -> bytes:
    """Return the text of `path` as UTF-8, with its line ends unchanged and no byte-order mark."""
    data = io.BytesIO()
    try:
        _check_not_binary(path, encoding)
        with io.TextIOWrapper(open_bytes(path), encoding, newline="") as file:
            if "\0" in (start := file.read(2)):  # UTF-16 without a byte-order mark is valid UTF-8.
                raise UnicodeError
            data.write(start.removeprefix("\ufeff").encode())
            data.writelines(block.encode() for block in iter(lambda: file.read(1 << 20), ""))
    except UnicodeError as error:
        with io.TextIOWrapper(open_bytes(path), encoding, "replace") as file:
            line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
        raise EncodingError(f"{path}, line {line}: this is not {encoding} text.") from error
    except (LookupError, ValueError) as error:
        raise UserError(
            f'{format_setting("encoding")}: "{encoding}" is unknown. Try cp1252 or utf-16.'
        ) from error
    return data.getvalue()


def _check_not_binary(path: Path, encoding: str) -> None:
    with open_bytes(path) as file:
        start = file.read(SAMPLE_BYTES)
    control_count = len(CONTROL_CHARACTER.findall(start.decode(encoding, "replace")))
    threshold = max(MIN_BINARY_CONTROL_COUNT, MIN_BINARY_CONTROL_SHARE * len(start))
    if control_count >= threshold and not UTF16_OR_32_START.match(start):
        raise UserError(f"{path} holds binary data, not a table. Export the table as CSV.")
