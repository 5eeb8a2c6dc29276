"""The style and layout of all figures. A strategy has the same colour and marker in each."""

import math
import warnings
import zlib
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewlabels.base.files import write_atomically
from fewlabels.strategies.catalogue import BUILT_IN_STRATEGIES

type LineStyle = dict[str, Any]

# Okabe and Ito's palette, then Paul Tol's. Both are colour-blind safe.
COLORS = [
    "#666666", "#0072B2", "#D55E00", "#009E73", "#882255", "#CC79A7", "#E69F00", "#56B4E9",
    "#000000", "#999933", "#332288", "#44AA99", "#AA4499",
]  # fmt: skip
MARKERS = "xos^*DvP<>hpd"
DASH_PATTERNS: list[Any] = [
    "-", "--", "-.", (0, (1, 1)), (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (2, 4)),
]  # fmt: skip

# The layout uses fixed sizes, in inches. Matplotlib's layout engines measure every text instead,
# which takes longer than all the drawing.
_PANEL_WIDTH, _TITLE_HEIGHT, _X_LABEL_HEIGHT, _LEGEND_ROW_HEIGHT = 4.6, 0.32, 0.22, 0.21
_LEFT_MARGIN, _RIGHT_MARGIN, _TOP_MARGIN, _BOTTOM_MARGIN = 0.66, 0.16, 0.3, 0.26
CHARACTER_WIDTH = 0.078

_INSTALLED_FONTS = {font.name for font in font_manager.fontManager.ttflist}
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "PingFang SC", "Arial Unicode MS")
mpl.rcParams.update(
    {
        "font.family": ["DejaVu Sans", *(f for f in _FALLBACK_FONTS if f in _INSTALLED_FONTS)],
        "font.size": 9.5,
        # A label such as $5 is plain text, not mathtext.
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "axes.titley": 1.0,
        "axes.grid": True,
        "axes.axisbelow": True,
        # The grid shows where the ticks are, and their marks take a tenth of the drawing time.
        "xtick.bottom": False,
        "ytick.left": False,
        "grid.color": "#e8e8e8",
        "legend.frameon": False,
        "lines.markersize": 4.5,
        "lines.linewidth": 1.4,
    }
)


def get_strategy_style(strategy: str) -> LineStyle:
    if strategy in BUILT_IN_STRATEGIES:
        index = list(BUILT_IN_STRATEGIES).index(strategy)
        return {"color": COLORS[index], "marker": MARKERS[index]}
    # Hollow markers distinguish a plug-in from the built-in strategies.
    digest = zlib.crc32(strategy.encode())
    return {"color": COLORS[5 + digest % 8], "marker": "oDs^v"[digest % 5], "fillstyle": "none"}


def create_panels(
    panel_count: int,
    column_count: int,
    title: str,
    height: float = 2.7,
    *,
    min_width: float = 7.0,
    left_margin: float = _LEFT_MARGIN,
    footer_height: float = 0,
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes in row-major order. Sizes are inches; `height` is one axes'."""
    width = max(min_width, _PANEL_WIDTH * column_count) + left_margin - _LEFT_MARGIN
    column_width = (width - left_margin + _LEFT_MARGIN) / column_count
    axes_width = column_width - _LEFT_MARGIN - _RIGHT_MARGIN
    row_height = _TOP_MARGIN + height + _BOTTOM_MARGIN + _X_LABEL_HEIGHT
    full_height = _TITLE_HEIGHT + math.ceil(panel_count / column_count) * row_height + footer_height
    figure, axes = Figure(figsize=(width, full_height)), []
    figure.suptitle(
        sanitize_label(title, int(width / 0.085)), fontsize=11, y=1 - 0.06 / full_height
    )
    for row, column in (divmod(index, column_count) for index in range(panel_count)):
        x = left_margin + column * column_width
        y = full_height - _TITLE_HEIGHT - row * row_height - _TOP_MARGIN - height
        ax = figure.add_axes((x / width, y / full_height, axes_width / width, height / full_height))
        ax.xaxis.set_label_coords(0.5, -_BOTTOM_MARGIN / height)
        ax.yaxis.set_label_coords((0.2 - _LEFT_MARGIN) / axes_width, 0.5)
        axes.append(ax)
    return figure, axes


def add_legend(figure: Figure) -> None:
    """Extend `figure` downward by one legend for the labelled artists of all its axes."""
    handles = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    width, height = figure.get_size_inches()
    max_column_count = max(1, int(width / (CHARACTER_WIDTH * max(map(len, handles)) + 0.7)))
    row_count = math.ceil(len(handles) / max_column_count)
    legend_height = _LEGEND_ROW_HEIGHT * row_count + 0.1
    figure.set_figheight(height + legend_height)
    scale = height / (height + legend_height)
    for ax in figure.axes:
        x, y, axes_width, axes_height = ax.get_position().bounds
        ax.set_position((x, 1 - (1 - y) * scale, axes_width, axes_height * scale))
    column_count = math.ceil(len(handles) / row_count)
    figure.legend(handles.values(), handles, loc="lower center", ncols=column_count, handlelength=3)


def sanitize_label(text: str, max_length: int = 48) -> str:
    """Return `text` on one line, with its middle elided if it is longer than `max_length`."""
    label = " ".join(text.split())
    if len(label) > max_length:
        label = f"{label[: max_length // 2]}…{label[1 - max_length // 2 :]}"
    # Matplotlib omits labels that start with "_" from a legend, so a zero-width space goes first.
    return f"\u200b{label}" if label.startswith("_") else label


def save_figure(figure: Figure, png_path: Path) -> None:
    """Write `figure` to `png_path`, and to a PDF file with the same stem."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        with write_atomically(png_path) as temporary_path:
            figure.savefig(temporary_path, dpi=130, pil_kwargs={"compress_level": 3})
        with write_atomically(png_path.with_suffix(".pdf")) as temporary_path:
            figure.savefig(temporary_path, metadata={"CreationDate": None})
