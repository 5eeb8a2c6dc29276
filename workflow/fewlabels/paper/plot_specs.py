"""The plot of the hybrid strategy, and the numbers and topics of the paper's figures."""

from fewlabels.config.settings import REUTERS, Config
from fewlabels.paper.scope import is_paper_task
from fewlabels.study.plot_specs import PlotSpec, list_common_plots

_FIGURE_NUMBERS = {
    "accuracy": 3,
    "accuracy_earn": 4,
    "accuracy_acq": 5,
    "accuracy_grain": 6,
    "in_margin": 7,
    "hybrid": 8,
}
# The caption of Figure 8 says earn, and the text acq.
_FIGURE_TOPICS = {"in_margin": ("earn", "acq", "grain"), "hybrid": ("earn", "acq")}
_HYBRID_CAPTION = (
    "The hybrid strategy. The vertical line marks its median switch to uncertainty sampling, the "
    "shading the middle half of the trials' switches."
)
_EARLY_ROUND_COUNT = 4
_EARLY_CAPTION = (
    " The lower panels show the first rounds as paired differences from random sampling."
)


def list_plots(config: Config) -> list[PlotSpec]:
    """Return all the plots of a study. On Reuters, the paper's come first, under its numbers."""
    specs = list_common_plots(config)
    if "hybrid" in config.strategies:
        specs.append(PlotSpec("hybrid", "accuracy", config.tasks[:2], _HYBRID_CAPTION, "hybrid"))
    if config.corpus != REUTERS or not is_paper_task(config):
        return specs
    numbered = sorted(_number_plot(plot, config) for plot in specs if plot.name in _FIGURE_NUMBERS)
    return numbered + [plot for plot in specs if plot.name not in _FIGURE_NUMBERS]


def _number_plot(plot: PlotSpec, config: Config) -> PlotSpec:
    number = _FIGURE_NUMBERS[plot.name]
    topics = tuple(topic for topic in _FIGURE_TOPICS.get(plot.name, ()) if topic in config.topics)
    caption = f"Figure {number}. {plot.caption}"
    if plot.name == "accuracy" and "random" in config.strategies:
        caption += _EARLY_CAPTION
        plot = plot._replace(early_round_count=_EARLY_ROUND_COUNT)
    return plot._replace(name=f"figure{number}", topics=topics or plot.topics, caption=caption)
