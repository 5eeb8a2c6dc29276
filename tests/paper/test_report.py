"""The paper's sections of the report, and the numbers of its figures."""

from copy import replace

import numpy as np
import pyarrow as pa
import pytest

from fewlabels.config.settings import Config
from fewlabels.paper import verdicts
from fewlabels.paper.plot_specs import list_plots
from fewlabels.paper.report import build_supplement
from fewlabels.study.figures import draw_plot
from fewlabels.study.report import pages
from tests.support.simulated import LINEAR_CURVE, build_study, generate_curves

CORPUS = pages.CorpusSummary("2 rows.", [], [("t", 1)], {}, pa.array(["1"]), pa.array(["text"]))


def render_report(study):
    images = {plot.name: b"png" for plot in list_plots(study.config)}
    tables = verdicts.compute_paper_tables(study.curves, study.config)
    tables["claims_added"] = verdicts.compute_added_claims(study.curves, study.config)
    sections = build_supplement(study.config, images, tables)
    page = pages.render_study_report(study, images, CORPUS, pages.Provenance("", {}, ""), sections)
    assert page.count("<img") == len(images)
    return page


def generate_reuters_study(topic):
    means = {"random": LINEAR_CURVE, "uncertainty": LINEAR_CURVE - 0.1}
    study = build_study(generate_curves(np.random.default_rng(0), means, topic=topic))
    return replace(study, config=Config(topics=(topic,)))


def test_a_study_of_added_topics_alone_has_no_verdict_on_the_paper():
    page = render_report(generate_reuters_study("trade"))
    assert "The paper does not" not in page
    assert page.index("claims_added.csv") < page.index("What to use") < page.index(">contradicted<")


def test_figure_3_shows_the_paired_differences_of_the_first_rounds():
    study = generate_reuters_study("acq")
    _, early_ax = draw_plot(list_plots(study.config)[0], study).axes
    means = study.curves.groupby(["strategy", "round"]).accuracy.mean()
    (line,) = (line for line in early_ax.lines if line.get_label() == "uncertainty")
    expected = 100 * (means["uncertainty"] - means["random"]).loc[1:4]
    assert line.get_ydata() == pytest.approx(expected.to_numpy())


def test_only_on_reuters_does_the_report_open_with_the_outcome_and_then_the_verdicts():
    study, outcome = generate_reuters_study("acq"), "The paper does not replicate"
    reuters_page = render_report(study)
    expected_order = [outcome, ">contradicted<", "What to use", "Figure 3."]
    assert sorted(expected_order, key=reuters_page.index) == expected_order

    other_page = render_report(replace(study, config=study.config.copy_with(corpus="t.csv")))
    assert outcome not in other_page
    assert other_page.index("What to use") < other_page.index(">contradicted<")


def test_on_reuters_figures_have_the_papers_numbers_and_topics():
    specs = list_plots(Config(topics=("grain", "crude", "earn", "acq")))
    assert {plot.name: plot.topics for plot in specs if plot.name.startswith("figure")} == {
        "figure3": ("(mean)",),
        "figure4": ("earn",),
        "figure5": ("acq",),
        "figure6": ("grain",),
        "figure7": ("earn", "acq", "grain"),
        "figure8": ("earn", "acq"),
    }
