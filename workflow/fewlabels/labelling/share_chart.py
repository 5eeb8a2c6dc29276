"""The chart of a table's class shares, as SVG, so that the viewer's fonts draw every script."""

import math
import unicodedata
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from fewlabels.base.formatting import format_count
from fewlabels.base.texts import coerce_text
from fewlabels.labelling.shares import ShareReport

MAX_PANEL_COUNT, MAX_ROW_COUNT = 12, 40
# A shorter sequence of groups is drawn in rows, like groups that have no order.
MIN_SERIES_LENGTH = 4
AXIS_MAXIMA = (0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
# Panels have one scale unless their own axes would differ by a larger factor.
MAX_SHARED_AXIS_RATIO = 3
MAX_TITLE_WIDTH, MAX_NAME_WIDTH, MAX_TICK_WIDTH = 40, 28, 16
"""In characters, of which an East Asian one counts twice."""


@dataclass(frozen=True)
class Panel:
    title: str
    points: pd.DataFrame
    """Rows of the report's frame, with the column `name` for the axis."""
    axis_maximum: float


def render_chart(report: ShareReport) -> str:
    """Return an SVG document with a row for each class or, with groups, a panel for each."""
    frame, grouping = report.frame, report.grouping
    class_count, group_count = frame.label.nunique(), len(grouping.values) - 1
    whole_table, is_series = frame.iloc[:class_count], grouping.ordered_count >= MIN_SERIES_LENGTH
    omissions = []
    if not group_count:
        points = whole_table.iloc[:MAX_ROW_COUNT]
        panels, shown_count = [_create_panel("", points, "label")], len(points)
    else:
        sizes = frame.row_count.to_numpy()[::class_count]
        groups = np.sort(np.argsort(-sizes, kind="stable")[: MAX_ROW_COUNT + 1])
        if is_series:
            groups = np.arange(1, group_count + 1)
        elif group_count > MAX_ROW_COUNT:
            omissions.append(f"the {MAX_ROW_COUNT} largest of {group_count:,} groups")
        panels = [
            _create_panel(label, frame.iloc[groups * class_count + index], "group")
            for index, label in enumerate(whole_table.label.iloc[:MAX_PANEL_COUNT])
        ]
        shown_count = len(panels)
    maxima = [panel.axis_maximum for panel in panels]
    if max(maxima) <= MAX_SHARED_AXIS_RATIO * min(maxima):
        panels = [replace(panel, axis_maximum=max(maxima)) for panel in panels]
    if shown_count < class_count:
        omissions.append(
            f"the {shown_count} largest of {format_count(class_count, 'class', 'classes')}"
        )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: round(value, 1) if isinstance(value, float) else value,
    )
    environment.filters.update(shorten=shorten_text, format_share=format_share)
    max_width = MAX_TICK_WIDTH if is_series else MAX_NAME_WIDTH
    return environment.get_template("share_chart.j2").render(
        report=report,
        panels=panels,
        is_series=is_series,
        omissions=omissions,
        name_width=min(max(map(measure_width, panels[0].points.name)), max_width),
        title_width=MAX_TITLE_WIDTH,
    )


def format_share(share: float) -> str:
    """Return a percentage that is not rounded to 0% or 100%, or "" for NaN."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return "" if math.isnan(share) else f"{share:.1%}"


def measure_width(text: str) -> int:
    """Return the number of terminal columns that `text` takes."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Cf")
    )


def shorten_text(text: str, max_width: int) -> str:
    """Return `text` as one printable line, without its middle if it exceeds `max_width`."""
    # XML allows no control characters, and a terminal would obey them.
    is_allowed = (
        unicodedata.category(c) not in ("Cc", "Cs") and c not in "\ufffe\uffff" for c in text
    )
    line = " ".join(
        "".join(c if ok else " " for c, ok in zip(text, is_allowed, strict=True)).split()
    )
    if (width := measure_width(line)) <= max_width:
        return line
    ends = list(zip(line, accumulate(map(measure_width, line)), strict=True))
    head = "".join(c for c, end in ends if end <= max_width // 2)
    tail = "".join(c for c, end in ends if width - end < max_width // 2 - 2)
    return f"{head}…{tail}"


def _create_panel(title: str, points: pd.DataFrame, name_column: str) -> Panel:
    highest = points[["share", "share_high"]].max().max()
    axis_maximum = next(maximum for maximum in AXIS_MAXIMA if maximum >= highest)
    return Panel(title, points.assign(name=points[name_column].map(coerce_text)), axis_maximum)
