"""What the figures share. Every bar has its name and value in words, so none needs colour."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mutatis.findings import Interval
from mutatis.formats import printable, shortened

INK, MUTED, RULE = "#1c2733", "#55626f", "#c9d1d9"
STRONG, PALE = "#2a6496", "#b4c4d2"
# Names come from the user's table, where a dollar sign is no formula.
TEXT: dict[str, Any] = {"fontsize": 9, "color": INK, "parse_math": False, "usetex": False}
_LINE_LENGTH = 54
_HALF_BAR = 0.13


class Bar(NamedTuple):
    name: str
    figure: str
    value: float | None
    interval: Interval | None = None
    colour: str = STRONG


def draw_bars(axes: Axes, bars: Sequence[Bar], label: str, *, factor: float, unit: str) -> None:
    """One row for each bar, named above it so that long names need no margin."""
    where = axes.get_yaxis_transform()
    for row, bar in enumerate(bars):
        name = shortened(printable(bar.name), _LINE_LENGTH - len(bar.figure))
        axes.text(0, row - 0.29, name, transform=where, **TEXT)
        axes.text(1, row - 0.29, bar.figure, transform=where, ha="right", **TEXT)
    drawn = [(row, bar.value, bar.colour) for row, bar in enumerate(bars) if bar.value is not None]
    boxes = [_box(row, value) for row, value, _ in drawn]
    axes.add_collection(PolyCollection(boxes, facecolors=[c for *_, c in drawn], linewidths=0))
    spans = [(row, bar.interval) for row, bar in enumerate(bars) if bar.interval]
    whiskers = [line for row, span in spans for line in _whisker(row, *span)]
    zeros = [[(0, row - 0.17), (0, row + 0.17)] for row in range(len(bars))]
    axes.add_collection(LineCollection(whiskers + zeros, colors=INK, linewidths=1, clip_on=False))

    ends = [0, *(value for _, value, _ in drawn), *(end for _, span in spans for end in span)]
    low, high = min(ends), max(ends)
    axes.set_xlim(1.04 * low, 1.04 * high if high > low else 1)
    axes.set_ylim(len(bars) - 0.55, -0.7)
    axes.set_yticks([])
    style_axis(axes, "x", label, factor=factor, unit=unit)
    axes.spines["left"].set_visible(False)


def style_axis(axes: Axes, which: Any, label: str, *, factor: float = 1, unit: str = "") -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value * factor) + unit))
    axis.set_label_text(shortened(printable(label), _LINE_LENGTH if which == "x" else 38), **TEXT)
    axes.tick_params(which, labelsize=8.5, labelcolor=MUTED, color=RULE, length=3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)


def _tick(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= 10 * size or (size > 1e3 and abs(value) >= size):
            return f"{value / size:g}{suffix}"
    return f"{np.round(value, 12):z,g}"


def _box(row: int, value: float) -> list[tuple[float, float]]:
    top, bottom = row - _HALF_BAR, row + _HALF_BAR
    return [(0, top), (value, top), (value, bottom), (0, bottom)]


def _whisker(row: int, low: float, high: float) -> list[list[tuple[float, float]]]:
    caps = [[(end, row - 0.1), (end, row + 0.1)] for end in (low, high)]
    return [[(low, row), (high, row)], *caps]
