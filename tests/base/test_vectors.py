import numpy as np
import pytest
from scipy.sparse import csr_array

from fewlabels.base import archive
from fewlabels.base.vectors import Vectors


@pytest.mark.parametrize("term_count", [0, 300, 400])
@pytest.mark.parametrize("row_count", [7, 120])
def test_two_blocks_behave_as_one_dense_matrix(tmp_path, term_count, row_count):
    rng = np.random.default_rng(row_count)
    x = rng.normal(size=(200, 400)) * (rng.random((200, 400)) < rng.random(400) ** 6)
    archive.write_archive(
        tmp_path / "x.npz", Vectors(csr_array(x[:, :term_count]), x[:, term_count:])
    )
    vectors, weights = Vectors.load(tmp_path / "x.npz"), rng.normal(size=(200, 3))
    assert np.allclose(vectors.gram(vectors[:row_count]), x @ x[:row_count].T)
    assert np.allclose(vectors.project(vectors.compute_weighted_sums(weights)), x @ x.T @ weights)
    assert np.allclose(vectors.compute_similarities(row_count), x @ x[row_count])
    assert np.allclose(vectors.compute_gram_columns(3, row_count), x @ x[3:row_count].T)
    assert np.allclose(vectors.squared_norms, (x**2).sum(axis=1))
