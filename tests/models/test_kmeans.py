"""k-means against scikit-learn's, for cluster counts that fill, underfill and span the blocks."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.cluster import KMeans

from fewlabels.base.vectors import Vectors
from fewlabels.models.kmeans import fit_kmeans


@pytest.mark.parametrize("cluster_count", [1, 3, 4, 5, 10, 11, 23])
@pytest.mark.parametrize("term_count", [0, 12, 30])
def test_euclidean_clusters_equal_scikit_learns(cluster_count, term_count):
    x = np.random.default_rng(cluster_count).random((200, 30))
    points = Vectors(csr_array(x[:, :term_count]), x[:, term_count:])
    expected = KMeans(cluster_count, init=x[:cluster_count], n_init=1, tol=0).fit(x)
    clusters = fit_kmeans(points, np.arange(cluster_count), spherical=False)
    assert clusters.assignments.tolist() == expected.labels_.tolist()
