"""The paper's Figures 1 and 2: the SVM and strategies of the trials, on 2-D points."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from fewlabels.base.arrays import Floats, Indices, create_rng
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.learning.learner import Learner
from fewlabels.models.classifier import LinearModel
from fewlabels.strategies.classic import uncertainty
from fewlabels.strategies.loading import Strategy
from fewlabels.strategies.representative import representative
from fewlabels.study import style

STRATEGIES = {"uncertainty": uncertainty, "representative": representative}
# The points are not of unit length, so k-means uses Euclidean distance.
CONFIG = Config(kmeans="euclidean", kmeans_start="k-means++")
LABELLED_POINTS = np.array([[-1.3, 0.9], [1.3, 1.0], [-1.3, -1.0], [1.3, -0.9]])
LABELS = np.array([1, 1, 0, 0])


def _generate_points(seed_key: str, *clusters: tuple[float, float, float, int]) -> Floats:
    """Return LABELLED_POINTS, then samples from Gaussian `clusters` given as (x, y, std, size)."""
    rng = create_rng("sketch", seed_key)
    samples = [rng.normal((x, y), std, (size, 2)) for x, y, std, size in clusters]
    return np.vstack([LABELLED_POINTS, *samples])


def _run_round(points: Floats, strategy: str, m: int) -> tuple[LinearModel, Indices]:
    learner = Learner(Vectors.from_matrix(points), CONFIG, ("sketch",))
    learner.teach(np.arange(len(LABELS)), LABELS)
    model = learner.assess_pool().model
    assert isinstance(model, LinearModel)
    return model, learner.select_batch(Strategy(strategy, STRATEGIES[strategy]), m)


def _draw_round(
    ax: Axes, points: Floats, model: LinearModel, picks: Indices, strategy: str
) -> None:
    (w1, w2), b, x = model.normals[:, 0], model.biases[0], np.array([-2.0, 2.0])
    ax.plot(x, -(w1 * x + b) / w2, color="black", label="hyperplane")
    for edge in (-1, 1):
        ax.plot(x, (edge - w1 * x - b) / w2, "--", color="black", linewidth=0.8, label="margin")
    ax.plot(*points[len(LABELS) :].T, ".", color="#999999", label="unlabelled")
    for y, marker, label in ((1, "P", "labelled positive"), (0, "X", "labelled negative")):
        ax.plot(*LABELLED_POINTS[y == LABELS].T, marker, color="black", markersize=9, label=label)
    pick_style = style.get_strategy_style(strategy)
    pick_style.update(linestyle="", fillstyle="none", markersize=10, markeredgewidth=2)
    ax.plot(*points[picks].T, label=f"{strategy} picks", **pick_style)
    ax.set(title=f"{strategy} sampling", xlabel="x₁", ylabel="x₂", xlim=(-2, 2), ylim=(-1.6, 1.6))
    ax.locator_params(integer=True)
    ax.grid(False)


def draw_figures() -> dict[str, Figure]:
    return {"figure1": _draw_picks(), "figure2": _draw_version_space()}


def _draw_picks() -> Figure:
    clusters = (-1.2, 0.45, 0.16, 30), (-0.2, -0.5, 0.16, 30), (1.1, 0.4, 0.16, 30), (0, 0, 0.9, 25)
    points = _generate_points("picks", *clusters)
    figure, axes = style.create_panels(2, 2, "What each strategy picks (m = 3)")
    for ax, strategy in zip(axes, STRATEGIES, strict=True):
        _draw_round(ax, points, *_run_round(points, strategy, 3), strategy)
    style.add_legend(figure)
    return figure


def _draw_version_space() -> Figure:
    """Draw each round above its version space, in which the boundary x₂ = ax₁ + b is (a, b)."""
    points = _generate_points("version space", (1, 0.04, 0.06, 12), (-1, 0.12, 0.06, 12))
    figure, axes = style.create_panels(4, 2, "How two queries cut the version space")
    slope, intercept = np.meshgrid(*[np.linspace(-1.1, 1.1, 441)] * 2)

    def classify_point(point: Floats) -> Indices:
        return np.asarray(point[1] > slope * point[0] + intercept, int)

    is_correct = [classify_point(p) == y for p, y in zip(LABELLED_POINTS, LABELS, strict=True)]
    outside = ~np.all(is_correct, axis=0)
    for top, bottom, strategy in zip(axes[:2], axes[2:], STRATEGIES, strict=True):
        model, picks = _run_round(points, strategy, 2)
        _draw_round(top, points, model, picks, strategy)
        a, b = points[picks]
        regions = np.ma.masked_array(2 * classify_point(a) + classify_point(b), outside)
        greys = ListedColormap(["#f0f0f0", "#bdbdbd", "#969696", "#d9d9d9"])
        extent = (-1.1, 1.1, -1.1, 1.1)
        bottom.imshow(regions, greys, vmin=0, vmax=3, extent=extent, origin="lower", aspect="auto")
        areas = np.bincount(regions.compressed(), minlength=4) / regions.count()
        for region in np.flatnonzero(areas > 0.08):
            mask, label = (regions == region).filled(False), f"{areas[region]:.0%}"
            bottom.text(slope[mask].mean(), intercept[mask].mean(), label, ha="center")
        for x1, x2 in (a, b):
            bottom.axline((0, x2), slope=-x1, color=style.get_strategy_style(strategy)["color"])
        (w1, w2), bias = model.normals[:, 0], model.biases[0]
        bottom.plot(-w1 / w2, -bias / w2, "*", color="black", markersize=10, label="the SVM")
        # With the bias as a third coordinate, a document is the vector (x₁, x₂, 1).
        u, v = (np.append(p, 1) / np.hypot(np.linalg.norm(p), 1) for p in (a, b))
        angle = np.degrees(np.arccos(u @ v))
        bottom.set(
            title=f"queries {angle:.0f}° apart leave at worst {areas.max():.0%}",
            xlabel="slope of the boundary",
            ylabel="intercept of the boundary",
        )
        bottom.locator_params(nbins=5)
        bottom.grid(False)
    style.add_legend(figure)
    return figure
