"""Figures and pages, also with many methods and with names that need escaping."""

import io
from html import escape
from itertools import combinations, product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from fewlabels.study import figures, ranking_figures
from fewlabels.study.curves import Method
from fewlabels.study.plot_specs import PlotSpec, list_common_plots
from fewlabels.study.ranking import Comparison
from fewlabels.study.report import pages
from tests.support.simulated import (
    LINEAR_CURVE,
    build_study,
    generate_curves,
    generate_study,
)

LONG_NAME = "_pick_the_<b>most</b>_informative_documents_for_$5_each_and_then_some"
MANY_METHODS = {
    Method(*names): LINEAR_CURVE + i / 200
    for i, names in enumerate(
        product(["lsa", "embeddings"], ["svm", "forest"], ["random", "hybrid", "auto", LONG_NAME])
    )
}
DOCUMENT_TEXT = "<script>"
CORPUS = pages.CorpusSummary(
    "2 rows.", [], [("t", 1)], {}, pa.array(["1"]), pa.array([DOCUMENT_TEXT])
)
PROVENANCE = pages.Provenance("seed: 0", {"numpy": "2"}, "abc")


def assert_legible(figure):
    """Assert that every text lies inside `figure` and overlaps no other."""
    FigureCanvasAgg(figure).print_raw(io.BytesIO())
    texts = [*figure.texts, *figure.legends]
    for ax in figure.axes:
        texts += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
            texts += [label for position, label in ticks if low <= position <= high]
    boxes = [(text, box) for text in texts if (box := text.get_window_extent()).width]
    assert len(boxes) > 3 * len(figure.axes)
    for text, box in boxes:
        assert figure.bbox.count_contains(box.corners()) == 4, text
    assert not [(a, b) for (a, x), (b, y) in combinations(boxes, 2) if x.overlaps(y)]


@pytest.mark.parametrize("name", ["f1", "in_margin", "hybrid", "picked"])
def test_figures_stay_legible_with_many_methods_long_names_and_large_counts(name):
    curves = pd.concat(
        generate_curves(np.random.default_rng(0), MANY_METHODS, 3, t) for t in ("a", LONG_NAME)
    )
    study = build_study(curves.assign(n_in_margin=250_000 - 999 * curves["round"]))
    hybrid = PlotSpec("hybrid", "accuracy", study.config.topics, "", switching_strategy="hybrid")
    (plot,) = (plot for plot in [*list_common_plots(study.config), hybrid] if plot.name == name)
    assert_legible(figures.draw_plot(plot, study))


def test_a_figure_draws_the_mean_of_each_curve_under_its_name():
    study = generate_study({"random": LINEAR_CURVE, "auto": LINEAR_CURVE + 0.05}, noise=0)
    (ax,) = figures.draw_plot(list_common_plots(study.config)[0], study).axes
    heights = {line.get_label(): line.get_ydata()[-1] for line in ax.lines}
    assert heights == pytest.approx({"random": 90, "auto": 95, "whole pool": 90, "guessing": 30})


def test_the_comparison_shows_every_corpus_and_keeps_names_as_text():
    studies = {name: generate_study(MANY_METHODS, trials=2) for name in ("news", "a#b", LONG_NAME)}
    comparison = Comparison(studies, Method("lsa", "svm", "random"))
    figures_by_name = ranking_figures.draw_ranking_figures(comparison)
    assert len(figures_by_name["corpora"].axes) == 3
    assert "(baseline)" in str(
        [text.get_text() for text in figures_by_name["corpora"].legends[0].texts]
    )
    for figure in figures_by_name.values():
        assert_legible(figure)
    page = pages.render_comparison_report(
        comparison, "all", dict.fromkeys(figures_by_name, b"png"), PROVENANCE
    )
    assert '<a href="a%23b/report.html">a#b</a>' in page
    assert (escape(LONG_NAME) in page, LONG_NAME in page) == (True, False)
    assert page.count("<img") == 2


def render_report(study):
    supplement = pages.Supplement(list_common_plots(study.config))
    images = {plot.name: b"png" for plot in supplement.plots}
    page = pages.render_study_report(study, images, CORPUS, PROVENANCE, supplement)
    assert page.count("<img") == len(images)
    return page


def test_the_report_escapes_the_texts_of_documents():
    page = render_report(generate_study({"random": LINEAR_CURVE}))
    assert (escape(DOCUMENT_TEXT) in page, DOCUMENT_TEXT in page) == (True, False)


def test_the_report_names_classifiers_and_class_names_only_where_a_study_has_them():
    plain = render_report(generate_study({"random": LINEAR_CURVE}, trials=1))
    unnamed = generate_curves(np.random.default_rng(0), MANY_METHODS)
    full = render_report(generate_study(MANY_METHODS, without_names=unnamed))
    for heading in ("<th>Classifier</th>", "What the class names add"):
        assert (heading in plain, heading in full) == (False, True)
