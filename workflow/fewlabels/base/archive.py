"""JSON values and arrays in one zip file: contents.json and .npy files, without pickle.

In the JSON, an object with the key "" represents an array or a sparse matrix.
"""

import json
import math
import zipfile
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fewlabels.base.arrays import Mask
from fewlabels.base.files import guard_computed_file, write_atomically

CONTENTS_NAME = "contents.json"
# The upper bound of the deflate algorithm.
MAX_COMPRESSION_RATIO = 1032


@dataclass(frozen=True)
class PackedMatrix:
    """A matrix that is stored without its zero rows."""

    is_nonzero: Mask
    nonzero_rows: NDArray[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.is_nonzero.shape + self.nonzero_rows.shape[1:]

    def unpack_matrix(self) -> NDArray[Any]:
        if self.is_nonzero.dtype != bool or self.is_nonzero.sum() != len(self.nonzero_rows):
            raise ValueError("the row mask does not match the stored rows")
        matrix = np.zeros(self.shape, self.nonzero_rows.dtype)
        matrix[self.is_nonzero] = self.nonzero_rows
        return matrix


def write_archive(path: Path, contents: object, *, durable: bool = False) -> None:
    """Write `contents` atomically, with each dataclass as a dict of its fields.

    If `durable` is true, the file is also compressed and flushed to disk.
    """
    compression = zipfile.ZIP_DEFLATED if durable else zipfile.ZIP_STORED
    with (
        write_atomically(path, durable=durable) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", compression, compresslevel=1) as archive,
    ):

        def encode_value(value: Any) -> Any:
            if is_dataclass(value):
                return {field.name: getattr(value, field.name) for field in fields(value)}
            if isinstance(value, np.generic):
                return value.item()
            if hasattr(value, "indptr"):
                parts = value.data, value.indices, value.indptr
                return {"": "sparse", "parts": parts, "shape": value.shape}
            # Most terms of a large vocabulary have no weight in the classifier.
            if value.ndim == 2 and 2 * (is_nonzero := value.any(axis=1)).sum() < len(value):
                return {"": None, "used": is_nonzero, "rows": value[is_nonzero]}
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return {"": name}

        text = json.dumps(contents, default=encode_value, indent=1)
        with archive.open(CONTENTS_NAME, "w", force_zip64=True) as member:
            member.write(text.encode())


def read_json(path: Path) -> Any:
    """Return the JSON contents of the archive without reading its arrays."""
    with _open_archive(path) as archive:
        return json.loads(archive.read(CONTENTS_NAME))


def load_computed(path: Path) -> Any:
    """Read an output of the pipeline. If it is damaged, delete it and raise UserError."""
    with guard_computed_file(path):
        return read_archive(path)


def read_archive(path: Path, *, unpack: bool = True) -> Any:
    """Return the contents of the archive. Raise an exception if a checksum or a size is wrong.

    If `unpack` is false, a `PackedMatrix` is returned as such, so that `check_array` can compare
    its shape with the expected one before any memory is allocated for it.
    """
    with _open_archive(path) as archive:

        def decode_value(entry: dict[str, Any]) -> Any:
            if "" not in entry:
                return entry
            if entry[""] == "sparse":
                from scipy.sparse import csr_array

                matrix = csr_array(tuple(entry["parts"]), shape=tuple(entry["shape"]))
                matrix.check_format(full_check=True)  # SciPy's products do not check indices.
                return matrix
            if entry[""] is None:
                packed = PackedMatrix(entry["used"], entry["rows"])
                return packed.unpack_matrix() if unpack else packed
            with archive.open(entry[""]) as member:
                return _read_array(member, archive.getinfo(entry[""]).file_size)

        return json.loads(archive.read(CONTENTS_NAME), object_hook=decode_value)


def check_array(
    value: object,
    kind: Literal["f", "i"],
    shape: tuple[int, ...],
    minimum: float = -1e12,
    maximum: float = 1e12,
) -> NDArray[Any]:
    """Return a value from the reader as an array, or raise ValueError if it is not as specified.

    `kind` is the expected `dtype.kind`: float or integer. The bounds are inclusive and exclude
    NaN; their defaults keep float32 products finite.
    """
    if not isinstance(value, np.ndarray | PackedMatrix) or value.shape != shape:
        raise ValueError(f"expected an array of shape {shape}")
    array = value.unpack_matrix() if isinstance(value, PackedMatrix) else value
    if array.dtype.kind != kind:
        raise ValueError(f"expected a dtype of kind {kind}, got {array.dtype}")
    if array.size and not minimum <= array.min().item() <= array.max().item() <= maximum:
        raise ValueError(f"expected values from {minimum} to {maximum}")
    return array


def _open_archive(path: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    declared_size = sum(member.file_size for member in archive.filelist)
    if declared_size > MAX_COMPRESSION_RATIO * path.stat().st_size:
        archive.close()
        raise ValueError(f"the archive is too small for its declared {declared_size} bytes")
    return archive


def _read_array(member: IO[bytes], byte_count: int) -> NDArray[Any]:
    """Read a .npy file of `byte_count` bytes. NumPy alone would allocate any declared shape."""
    np.lib.format.read_magic(member)
    shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    if math.prod(shape) * dtype.itemsize != byte_count - member.tell():
        raise ValueError(f"an array of shape {shape} does not take {byte_count} bytes")
    member.seek(0)
    array = np.lib.format.read_array(member, allow_pickle=False)
    member.read()  # zipfile verifies the checksum only at the end of the member.
    return array
