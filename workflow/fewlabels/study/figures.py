"""Learning curves, one panel for each m, with 95% confidence bands over the trials."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fewlabels.base.arrays import Floats
from fewlabels.config.settings import ALL_CLASSES, MEAN_TOPIC
from fewlabels.study import style
from fewlabels.study.curves import ALL_METRICS, Cell, Cells, Curve, Method, Study
from fewlabels.study.inference import estimate_mean
from fewlabels.study.plot_specs import PlotSpec
from fewlabels.study.style import LineStyle

MAX_LINES_PER_PANEL = len(style.DASH_PATTERNS)
_TOPIC_LABELS = {MEAN_TOPIC: "mean over topics", ALL_CLASSES: "all classes"}


def draw_plot(plot: PlotSpec, study: Study) -> Figure:
    """Draw a panel for each topic, group of methods and m. A topic's panels share a y range."""
    title, y_label = _get_title_and_y_label(plot, study.config.multi_label)
    cells = {cell: curve for cell, curve in study.cells.items() if cell.topic in plot.topics}
    groups, several_topics = _group_methods(cells), len(plot.topics) > 1
    # To limit the number of panels, a figure of several topics shows only the best group.
    group_names = list(groups)[:1] if several_topics else list(groups)
    m_values = sorted({cell.m for cell in cells})
    panels = list(product(plot.topics, group_names, m_values))
    trial_count = len(next(iter(cells.values()))["f1"])
    note = f"bands: 95% intervals over {trial_count} trials" if trial_count > 1 else "one trial"
    column_count = 3 if len(m_values) == 3 else min(len(panels), 2)
    height = 2.7 if len(panels) < 5 else 2.0
    panel_count = len(panels) * (2 if plot.early_round_count else 1)
    figure, axes = style.create_panels(panel_count, column_count, f"{title} ({note})", height)
    axes, early_axes = axes[: len(panels)], axes[len(panels) :]
    for ax, (topic, group_name, m) in zip(early_axes, panels, strict=False):
        lines = {Cell(topic, *method, m): s for method, s in get_styles(groups[group_name]).items()}
        _draw_early_leads(ax, lines, cells, plot.early_round_count)
        ax.set_title(
            _join_label("lead over random sampling", group_name, f"m = {m}", max_length=46)
        )
    picks = _count_picks(study.picks) if plot.kind == "picked" and study.picks is not None else {}
    for ax, (topic, group_name, m) in zip(axes, panels, strict=True):
        lines = {Cell(topic, *method, m): s for method, s in get_styles(groups[group_name]).items()}
        for cell, line_style in lines.items():
            curve = cells[cell]
            match plot.kind:
                case "picked":
                    sample = picks[*cell.method, m][:, : len(curve.n_labels)]
                case "in_margin":
                    sample = curve["n_in_margin"]
                case _:
                    sample = 100 * curve[plot.kind]
            draw_mean_curve(ax, curve.n_labels, sample, line_style)
        if plot.kind in ALL_METRICS:
            _draw_references(ax, lines, cells, plot.kind)
        parts = [_TOPIC_LABELS.get(topic, topic) if several_topics else "", group_name, f"m = {m}"]
        if strategy := plot.switching_strategy:
            curves = [cells[cell] for cell in lines if cell.strategy == strategy]
            parts.append(_mark_switches(ax, curves, style.get_strategy_style(strategy)["color"]))
        label_axes(ax, _join_label(*parts, max_length=46), y_label)
    for topic in plot.topics:
        topic_axes = [ax for ax, panel in zip(axes, panels, strict=True) if panel[0] == topic]
        limits = np.array([ax.get_ylim() for ax in topic_axes])
        for ax in topic_axes:
            ax.set_ylim(limits.min(), limits.max())
    style.add_legend(figure)
    return figure


def _draw_early_leads(
    ax: Axes, lines: dict[Cell, LineStyle], cells: Cells, round_count: int
) -> None:
    """Draw each method's paired difference in accuracy from random sampling, by round."""
    for index, (cell, line_style) in enumerate(lines.items()):
        leads = cells[cell]["accuracy"] - cells[cell._replace(strategy="random")]["accuracy"]
        mean, low, high, _ = estimate_mean(100 * leads[:, 1 : round_count + 1])
        rounds = np.arange(1, len(mean) + 1)
        # The offset separates methods that coincide, as the hybrid does before its switch.
        x = rounds + 0.2 * (index / len(lines) - 0.4)
        ax.plot(x, mean, **line_style)
        ax.vlines(x, low, high, line_style["color"], linewidth=1)
    label_counts = cells[cell].n_labels[rounds]
    ax.set_xticks(rounds, [f"{i} ({count:g})" for i, count in enumerate(label_counts, 1)])
    ax.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    ax.set(xlabel="round (labelled documents)", ylabel="accuracy points")


def draw_mean_curve(ax: Axes, x: Floats, sample: Floats, line_style: LineStyle) -> None:
    """Draw the mean and confidence band of `sample`, which has a row for each trial."""
    mean, low, high, _ = estimate_mean(sample)
    ax.plot(x, mean, markevery=max(1, len(x) // 12), **line_style)
    if len(sample) > 1:
        # With few trials, the interval can exceed the range of possible values.
        edges = np.r_[low, high[::-1]].clip(0, max(100, sample.max()))
        ax.fill(np.r_[x, x[::-1]], edges, color=line_style["color"], alpha=0.16, linewidth=0)


def label_axes(ax: Axes, title: str, y_label: str) -> None:
    """Set the titles, and tick labels that fit the four characters reserved by the layout."""
    ax.set(title=title, xlabel="labelled documents", ylabel=y_label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda n, _: f"{n:g}" if n < 10_000 else f"{n / 1000:g}k")


def get_styles(methods: Sequence[Method]) -> dict[Method, LineStyle]:
    """Return line styles: colour and marker by strategy, dashes by features and classifier."""
    models = sorted({method[:2] for method in methods})
    return {
        method: style.get_strategy_style(method.strategy)
        | {"linestyle": style.DASH_PATTERNS[models.index(method[:2])]}
        | {"label": _join_label(method.strategy, _format_model(method, methods))}
        for method in methods
    }


def _join_label(*parts: str, max_length: int = 64) -> str:
    return style.sanitize_label(", ".join(filter(None, parts)), max_length)


def _format_model(method: Method, methods: Sequence[Method]) -> str:
    """Return the features and the classifier of `method`, each only if it varies in `methods`."""
    return ", ".join(method[i] for i in (0, 1) if any(other[i] != method[i] for other in methods))


def _group_methods(cells: Cells) -> dict[str, list[Method]]:
    """Return one group if all methods fit a panel, else one per model, by descending F1 area."""
    methods = sorted({cell.method for cell in cells})
    if len(methods) <= MAX_LINES_PER_PANEL:
        return {"": methods}
    return {
        _format_model(cell.method, methods): [m for m in methods if m[:2] == cell.method[:2]]
        for cell in sorted(cells, key=lambda cell: -cells[cell].compute_areas("f1").mean())
    }


def _get_title_and_y_label(plot: PlotSpec, is_multi_label: bool) -> tuple[str, str]:
    is_multiclass = plot.topics == (ALL_CLASSES,)
    topic = style.sanitize_label(_TOPIC_LABELS.get(plot.topics[0], plot.topics[0]), 30)
    suffix = f": {topic}" if len(plot.topics) == 1 else ""
    match plot.kind:
        case "in_margin":
            return f"Documents in the margin{suffix}", "unlabelled documents"
        case "accuracy" if plot.switching_strategy:
            return f"The {plot.switching_strategy} and its switch{suffix}", "accuracy (%)"
        case "accuracy" if is_multi_label:
            return "Test documents with exactly the right classes", "exact sets (%)"
        case "micro_f1":
            return f"Test micro-F1{suffix}", "micro-F1 (%)"
        case "pool_accuracy":
            return f"Share of the pool that is right{suffix}", "right (%)"
        case "picked" if is_multiclass:
            return "Classes seen", "classes"
        case "picked":
            return f"Positives among the picks{suffix}", "positives (%)"
    metric = "accuracy" if plot.kind == "accuracy" else "macro-F1" if is_multiclass else "F1"
    return f"Test {metric}{suffix}", f"{metric} (%)"


def _draw_references(ax: Axes, lines: dict[Cell, LineStyle], cells: Cells, metric: str) -> None:
    methods = [cell.method for cell in lines]
    for model, cell in {_format_model(cell.method, methods): cell for cell in lines}.items():
        score = 100 * float(cells[cell].get_whole_pool_scores(metric).mean())
        dashes = lines[cell]["linestyle"] if model else "--"
        label = _join_label("whole pool", model)
        ax.axhline(score, color="black", linewidth=0.8, linestyle=dashes, label=label)
    # A column of guesses replaces blind guessing, whose far lower line would flatten the curves.
    score = float(cells[cell].get_guessing_scores(metric).mean())
    guess_score = cells[cell].compute_reference_means(metric).get("guesses")
    label, score = ("guessing", score) if guess_score is None else ("guesses alone", guess_score)
    ax.axhline(100 * score, color="#777777", linewidth=1, linestyle=":", label=label)


def _mark_switches(ax: Axes, curves: Sequence[Curve], color: str) -> str:
    """Mark the quartiles of the label count at the switch. Return a note for the panel's title."""
    rounds = np.concatenate([curve["switch_round"][:, 0] for curve in curves])
    switch_rounds = rounds[~np.isnan(rounds)].astype(int)
    if len(switch_rounds):
        low, median, high = np.quantile(curves[0].n_labels[switch_rounds - 1], [0.25, 0.5, 0.75])
        ax.axvline(median, color=color, linestyle="-.", linewidth=1.2, label="median switch")
        ax.axvspan(low, high, color=color, alpha=0.08, linewidth=0, label="middle half of switches")
    return f"{len(switch_rounds)} of {len(rounds)} switched"


def _count_picks(picks: pd.DataFrame) -> dict[Any, Floats]:
    """Map (*method, m) to trials by rounds of the classes seen, or of the positive picks in %."""
    keys = [*Method._fields, "m", "trial", "round"]
    if (picks.topic == ALL_CLASSES).all():
        labels = picks.explode("label")  # With `multi_label`, a pick has a list of them.
        is_new = ~labels.duplicated([*keys[:-1], "label"]) & labels.label.notna()
        first_seen = labels.assign(value=is_new.to_numpy())
        values = first_seen.groupby(keys).value.sum().groupby(keys[:-1]).cumsum().astype(float)
    else:
        values = picks.assign(value=100.0 * (picks.label == "positive")).groupby(keys).value.mean()
    return {key: rows.to_numpy() for key, rows in values.unstack("round").groupby(keys[:-2])}
