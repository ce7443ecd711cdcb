"""Accuracy against unfairness, drawn from `Frontier.table()` or the frontier.csv of a training."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mutatis.errors import InputError
from mutatis.report.drawing import INK, MUTED, PALE, STRONG, TEXT, style_axis
from mutatis.report.frontier_text import BASELINES, performance_of
from mutatis.tables.frames import listing

__all__ = ["frontier_figure", "trade_off"]

_UNFAIRNESS = {
    "parity_gap": "Parity gap",
    "flips": "People treated otherwise in another group",
    "ks_distance": "Kolmogorov-Smirnov distance",
}
_MARKERS = {"constant": "s", "unpenalised": "D", "zafar": "^"}
_ROOM_FOR_A_LABEL = 0.09  # of the axes


def trade_off(table: pd.DataFrame, axes: Axes, *, by: str = "parity_gap") -> Axes:
    """Each model's accuracy or error against its unfairness, with 95% intervals where they exist.

    Parameters
    ----------
    table : pandas.DataFrame
        A frontier's table. If it has a column `chosen`, that model is ringed.
    axes : matplotlib.axes.Axes
    by : {"parity_gap", "flips", "ks_distance"}

    Examples
    --------
    >>> import mutatis
    >>> from mutatis.demo import loan_table
    >>> X = loan_table(300)[["sex", "income", "score"]]
    >>> y = X.pop("score")
    >>> sweep = mutatis.frontier(mutatis.FairRegressor(group="sex"), X, y)
    >>> trade_off(sweep.table(), Figure().subplots()).get_ylabel()
    'Mean squared error'
    """
    if by not in (known := [name for name in _UNFAIRNESS if name in table]):
        raise InputError(f"by is {by!r}. This frontier has {listing(known)}.")
    metric, fair = performance_of(table), table[table.kind == "fair"]
    axes.vlines(table[by], table[f"{metric}_low"], table[f"{metric}_high"], PALE, linewidth=1)
    if f"{by}_low" in table:
        axes.hlines(table[metric], table[f"{by}_low"], table[f"{by}_high"], PALE, linewidth=1)
    axes.plot(fair[by], fair[metric], "o-", color=STRONG, markersize=4, label="Fair, by strength")
    for kind, marker in _MARKERS.items():
        _mark(axes, table[table.kind == kind], by, marker, BASELINES[kind], color=MUTED)
    if "chosen" in table:
        _mark(axes, table[table.chosen], by, "o", "Chosen", color=INK, fillstyle="none", ms=13)
    percent: dict[str, Any] = {"factor": 100, "unit": "%"}
    is_share = by == "flips" or metric == "accuracy"
    style_axis(axes, "x", _UNFAIRNESS[by], **percent if is_share else {})
    name = metric.replace("_", " ").capitalize()
    style_axis(axes, "y", name, **percent if metric == "accuracy" else {})
    away_from_the_line = (4, -11) if metric == "accuracy" else (4, 5)
    _label_strengths(axes, fair.strength, fair[[by, metric]].to_numpy(), away_from_the_line)
    axes.legend(fontsize=8.5, frameon=False)
    return axes


def frontier_figure(table: pd.DataFrame) -> Figure:
    """The trade against the parity gap and, beside it, against flips."""
    measures = [name for name in ("parity_gap", "flips") if name in table]
    figure = Figure(figsize=(4.6 * len(measures), 3.9), layout="constrained")
    for axes, by in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        trade_off(table, axes, by=by)
    return figure


def _mark(axes: Axes, rows: pd.DataFrame, by: str, marker: str, name: str, **style: Any) -> None:
    axes.plot(rows[by], rows[performance_of(rows)], marker, label=name, **style)


def _label_strengths(axes: Axes, strengths: pd.Series, points: Any, offset: Any) -> None:
    """Only those far enough from the labels before them to be read."""
    axes.autoscale_view()
    taken: list[Any] = []
    places = axes.transLimits.transform(points)
    for strength, point, place in zip(strengths, points, places, strict=True):
        if all(abs(place - other).max() > _ROOM_FOR_A_LABEL for other in taken):
            axes.annotate(f"{strength:g}", point, offset, textcoords="offset points", **TEXT)
            taken.append(place)
