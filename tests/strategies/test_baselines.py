"""Each baseline against a hand-checkable example or a plain implementation on dense arrays."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import LinearModel
from fewlabels.strategies import cluster_margin, geometry, typiclust, uncertainty_herding
from fewlabels.strategies.angle_diversity import angle_diversity
from fewlabels.strategies.badge import badge
from fewlabels.strategies.calibration import fit_round_calibration
from fewlabels.strategies.coreset import coreset
from fewlabels.strategies.diverse_minibatch import diverse_minibatch, draw_greedy_seeds
from fewlabels.strategies.information_density import compute_density, information_density
from fewlabels.strategies.round import Round


def make_round(x, m, *, model=None, labelled=(), labels=None, term_count=0, seed=0, **settings):
    """Return a round on the pool `x`, whose first `term_count` columns become the sparse block."""
    x = np.asarray(x, float)
    pool = Vectors(csr_array(x[:, :term_count]), x[:, term_count:])
    labelled = np.array(labelled, np.intp)
    return Round(
        classifier=make_classifier("svm", pool, Config()),
        features=pool,
        labelled=labelled,
        labels=np.arange(len(labelled)) % 2 if labels is None else np.array(labels),
        unlabelled=np.setdiff1d(np.arange(len(x)), labelled),
        model=model,
        distance=model.classify(pool)[1] if model else np.zeros(len(x)),
        predicted=model.classify(pool)[0] if model else np.zeros(len(x), np.intp),
        m=m,
        rng=np.random.default_rng(seed),
        config=Config(**settings),
        margin_counts=list,
        once=lambda compute: compute(pool, np.random.default_rng(0)),
    )


def make_hyperplane(*normal):
    return LinearModel(np.arange(2), np.array(normal, float)[:, None], np.zeros(1))


def compute_probabilities(x, model, temperature=1):
    scores = x @ model.normals + model.biases
    odds = np.exp((np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores) / temperature)
    return odds / odds.sum(axis=1, keepdims=True)


@pytest.fixture(
    params=[(0, 2), (4, 3), (8, 2), (8, 5)], ids=["dense", "mixed", "sparse", "five classes"]
)
def random_round(request, monkeypatch):
    """Sixty documents of unequal lengths and either sign, and a round on them."""
    monkeypatch.setattr(geometry, "MAX_PAIRS_PER_CHUNK", 100)
    term_count, class_count = request.param
    rng = np.random.default_rng(class_count)
    x = rng.normal(size=(60, 8)) * rng.uniform(0.2, 1, (60, 1))
    hyperplane_count = 1 if class_count == 2 else class_count
    model = LinearModel(
        np.arange(class_count),
        rng.normal(size=(8, hyperplane_count)),
        rng.normal(size=hyperplane_count) / 4,
    )
    return x, make_round(x, 6, model=model, labelled=range(0, 60, 6), term_count=term_count)


@pytest.fixture
def plain_softmax(monkeypatch):
    """Probabilities that can be worked out by hand, in place of the calibrated ones."""
    plain = SimpleNamespace(compute_probabilities=lambda scores: softmax(scores, axis=1))
    for module in ("information_density", "diverse_minibatch"):
        monkeypatch.setattr(
            f"fewlabels.strategies.{module}.fit_round_calibration", lambda *_: plain
        )


def select_greedily(state, cost):
    picks = []
    for _ in range(state.m):
        remaining = [i for i in state.unlabelled if i not in picks]
        picks.append(min(remaining, key=lambda i: cost(i, picks)))
    return picks


@pytest.mark.parametrize("weight", [0, 0.5, 0.9])
def test_angle_diversity_minimises_brinkers_sum(random_round, weight):
    x, state = random_round
    state = replace(state, config=Config(angle_diversity_lambda=weight))
    cosine = np.abs(1 - cdist(x, x, "cosine"))
    expected = select_greedily(
        state,
        lambda i, batch: (
            weight * state.distance[i] + (1 - weight) * max(cosine[i, batch], default=0)
        ),
    )
    assert angle_diversity(state).tolist() == expected


@pytest.mark.parametrize("beta", [1, 3])
def test_information_density_ranks_by_entropy_times_mean_cosine(random_round, beta, plain_softmax):
    x, state = random_round
    state = replace(state, config=Config(information_density_beta=beta))
    p = compute_probabilities(x, state.model)
    utility = (
        -(p * np.log(p)).sum(axis=1) * (1 - cdist(x, x, "cosine")).clip(min=0).mean(axis=1) ** beta
    )
    assert information_density(state).tolist() == select_greedily(state, lambda i, _: -utility[i])


def test_density_of_counts_is_the_mean_cosine_and_0_for_an_empty_document():
    pool = Vectors.from_matrix(csr_array([[2.0, 0], [5, 0], [3, 4], [0, 0]]))
    assert compute_density(pool, np.random.default_rng(0)) == pytest.approx([0.65, 0.65, 0.55, 0])


def test_coreset_takes_the_farthest_document_each_time(random_round):
    x, state = random_round
    distances = cdist(x, x)
    expected = select_greedily(
        state, lambda i, batch: -distances[i, [*state.labelled, *batch]].min()
    )
    assert coreset(state).tolist() == expected


def test_diverse_minibatch_takes_each_groups_weighted_centre(plain_softmax):
    # Weights 1 - tanh|x| of 1, 0.1 and 0.1 put a centre 0.25 up its group, not 1.
    groups = [[x, base + y] for base in (0, 1000) for x, y in [(1.5, 2), (1.5, 1), (0, 0)]]
    state = make_round(np.array(groups) / [100, 1], 2, model=make_hyperplane(100, 0))
    assert sorted(diverse_minibatch(state)) == [2, 5]


def test_diverse_minibatch_clusters_only_beta_candidates_per_pick(plain_softmax):
    x = [[0, y] for y in (0, 1, 2, 3, 4, 5, 6, 7, 8, 14)] + [[0.01, 1000]]
    for beta, pick in [(10, 5), (11, 9)]:
        state = make_round(x, 1, model=make_hyperplane(1, 0), diverse_minibatch_beta=beta)
        assert diverse_minibatch(state).tolist() == [pick]


def test_badge_seeds_kmeans_on_the_explicit_gradients(random_round):
    x, state = random_round
    p = compute_probabilities(x, state.model)
    residuals = p - np.eye(p.shape[1])[p.argmax(axis=1)]
    gradients = np.array([np.outer(r, row).ravel() for r, row in zip(residuals, x, strict=True)])
    expected = [max(state.unlabelled, key=lambda i: np.linalg.norm(gradients[i]))]
    rng = np.random.default_rng(0)
    while len(expected) < state.m:
        odds = cdist(gradients, gradients[expected], "sqeuclidean").min(axis=1)
        odds[state.labelled] = 0
        expected.append(rng.choice(len(x), p=odds / odds.sum()))
    assert badge(state).tolist() == expected


def test_round_robin_visits_small_clusters_first():
    clusters = np.array([7, 7, 7, 2, 2, 4])
    assert cluster_margin.order_round_robin(clusters).tolist() == [5, 3, 0, 4, 1, 2]


def test_cluster_margin_spreads_over_the_clusters_of_the_candidates():
    # Four groups of ten; the 20 nearest the hyperplane are 10, 7, 3 and 0 of them.
    near_counts = (10, 7, 3, 0)
    x = [[float(i >= near_counts[group]), 100 * group + i] for group in range(4) for i in range(10)]
    seen = set()
    for seed in range(40):
        state = make_round(
            x, 2, model=make_hyperplane(1, 0), seed=seed, cluster_margin_candidates=10
        )
        first, second = cluster_margin.cluster_margin(state)
        assert (first // 10, second // 10) == (2, 1)
        seen |= {first, second}
    assert seen == {*range(10, 17), *range(20, 23)}


@pytest.mark.parametrize(("m", "candidates"), [(4, 5), (10, 13)])
def test_cluster_margin_has_candidates_in_proportion_to_m(m, candidates):
    x = np.arange(40)[:, None]
    states = (make_round(x, m, model=make_hyperplane(1), seed=seed) for seed in range(20))
    seen = {pick for state in states for pick in cluster_margin.cluster_margin(state)}
    assert seen == set(range(candidates))


def test_documents_outside_the_sample_join_their_own_group(monkeypatch):
    monkeypatch.setattr(cluster_margin, "SAMPLE_SIZE", 30)
    rng = np.random.default_rng(0)
    groups = np.arange(300) % 3
    pool = Vectors.from_matrix(100 * np.eye(3)[groups] + rng.normal(size=(300, 3)))
    clusters = cluster_margin.build_dendrogram(pool, rng).assign_clusters(np.arange(300), pool, 10)
    assert len(set(clusters)) == len(set(zip(groups, clusters, strict=True))) == 3


@pytest.mark.parametrize("term_count", [0, 1, 2])
def test_typiclust_takes_the_densest_point_of_the_largest_unlabelled_clusters(term_count):
    # The largest group holds labels and so comes second; the smallest is too small to count.
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [70, 50, 4])
    x = 1000 * groups[:, None] + rng.normal(size=(124, 2))

    def find_densest(rows):
        return rows[np.sort(cdist(x[rows], x[rows], "sqeuclidean"))[:, 1:21].mean(axis=1).argmin()]

    picks = typiclust.typiclust(make_round(x, 2, labelled=[0], term_count=term_count))
    assert picks.tolist() == [find_densest(range(70, 120)), find_densest(range(1, 70))]


def test_typiclust_visits_the_clusters_in_a_fixed_order(monkeypatch):
    # The second cluster gets its turn although its three labels outnumber the first's picks.
    monkeypatch.setattr(typiclust, "MAX_CLUSTERS", 2)
    x = [[1000 * group + y] for group in range(2) for y in range(20)]
    picks = typiclust.typiclust(make_round(x, 4, labelled=[0, 1, 2]))
    assert (picks // 20).tolist() == [1, 0, 1, 0]


def test_typicality_is_by_squared_distances():
    # The two nearest to 0 are at 1 and 4, and to 102.7 at 2.7 and 2.7: 5 < 5.4, but 17 > 14.6.
    x = np.array([[0], [1], [-4], [100], [102.7], [105.4]])
    assert typiclust.find_most_typical(Vectors.from_matrix(x), 2) == 4


def test_typiclust_falls_back_on_small_clusters():
    x = [[100 * group + y] for group in range(3) for y in (0, 1, 3)]
    assert Counter(typiclust.typiclust(make_round(x, 3)) // 3) == {0: 1, 1: 1, 2: 1}


@pytest.mark.parametrize("with_model", [True, False])
def test_uncertainty_herding_maximises_uncertainty_coverage(random_round, with_model, monkeypatch):
    x, state = random_round
    monkeypatch.setattr(uncertainty_herding, "fit_temperature", lambda state, bin_count: 0.5)
    p = np.sort(compute_probabilities(x, state.model, 0.5))
    uncertainty = 1 - (p[:, -1] - p[:, -2]) if with_model else np.ones(len(x))
    x = x / np.linalg.norm(x, axis=1, keepdims=True)
    kernel = np.exp(-((cdist(x, x) / pdist(x[state.labelled]).min()) ** 2))
    expected = select_greedily(
        state, lambda i, batch: -uncertainty @ kernel[:, [i, *batch, *state.labelled]].max(axis=1)
    )
    state = state if with_model else replace(state, model=None)
    assert uncertainty_herding.uncertainty_herding(state).tolist() == expected


def test_the_radius_ignores_duplicates():
    labelled = Vectors.from_matrix(np.array([[1.0, 0], [1, 0], [0, 1]]))
    assert uncertainty_herding.compute_squared_radius(labelled) == 2
    assert uncertainty_herding.compute_squared_radius(labelled[:2]) == 1


def test_calibration_error_weighs_each_bins_gap_by_its_size():
    confidence, is_correct = np.array([0.9, 0.9, 0.9, 0.55]), np.array([True, True, False, True])
    expected = 3 / 4 * (0.9 - 2 / 3) + 1 / 4 * 0.45
    assert uncertainty_herding.compute_calibration_error(
        confidence, is_correct, 5
    ) == pytest.approx(expected)
    # With two classes, the upper of the two bins holds everything.
    assert uncertainty_herding.compute_calibration_error(
        confidence, is_correct, 2
    ) == pytest.approx(1 / 16)


def test_uncertainty_herding_calibrates_with_one_bin_per_class(random_round, monkeypatch):
    state, bin_counts = random_round[1], set()
    monkeypatch.setattr(
        uncertainty_herding, "compute_calibration_error", lambda *a: bin_counts.add(a[2]) or 0
    )
    uncertainty_herding.uncertainty_herding(state)
    assert bin_counts == {len(state.model.classes)}


def test_the_temperature_matches_confidence_to_held_out_accuracy():
    # Scores are ±1 and four labels in five agree: 1 / (1 + exp(-2 / t)) = 0.8 at t = 1.44.
    side = np.arange(1000) % 2
    labels = np.where(np.arange(1000) % 10 < 2, 1 - side, side)
    state = make_round(2.0 * side[:, None] - 1, 1, labelled=range(1000), labels=labels)
    assert uncertainty_herding.fit_temperature(state, 2) == pytest.approx(1.44, rel=0.2)
    shared = fit_round_calibration(state, make_hyperplane(1)).compute_probabilities(
        np.array([[-1.0, 1.0]])
    )
    assert shared[0, 1] == pytest.approx(0.8, abs=0.03)


def test_greedy_seeds_avoid_an_outlier_that_plain_ones_often_take():
    # From one group, the outlier is drawn as often as the other group but leaves a higher cost.
    points = Vectors.from_matrix(np.array([[0.0, 0]] * 50 + [[2, 0]] * 50 + [[1, 14]]))
    weights, rng = np.r_[np.ones(100), 0.9], np.random.default_rng(0)
    has_outlier = [100 in draw_greedy_seeds(points, 2, rng, weights) for _ in range(300)]
    assert np.mean(has_outlier) == pytest.approx(0.47**2, abs=0.07)
