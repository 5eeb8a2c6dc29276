import numpy as np
import pytest

from fewlabels.base import archive


def test_an_archive_returns_its_arrays_and_does_not_store_zero_rows(tmp_path):
    mostly_zeros = np.zeros((5000, 100), np.float32)
    mostly_zeros[[7, 4999], 3] = -1, np.nan
    arrays = [mostly_zeros, np.zeros((9, 2)), np.empty((4, 0)), np.empty((0, 4)), np.arange(3)]
    archive.write_archive(tmp_path / "a", {"arrays": arrays, "name": "猫", "n": np.int64(3)})
    contents = archive.read_archive(tmp_path / "a")
    assert (contents["name"], contents["n"]) == ("猫", 3)
    for expected, actual in zip(arrays, contents["arrays"], strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    assert (tmp_path / "a").stat().st_size < 10_000


@pytest.mark.parametrize("column", [-1, 3, 10**9])
def test_a_sparse_matrix_with_a_column_out_of_range_is_rejected(tmp_path, column):
    parts = np.ones(1), np.array([column]), np.array([0, 1])
    archive.write_archive(tmp_path / "a", {"": "sparse", "parts": parts, "shape": (1, 3)})
    with pytest.raises(ValueError, match="indices"):
        archive.read_archive(tmp_path / "a")
