"""The columns that can change: the values that each can take, and what a move along it costs."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.explaining.rules import Rules
from mutatis.tables.codes import NumberCode
from mutatis.tables.columns import Column, describe, label
from mutatis.tables.encoding import Encoder
from mutatis.tables.frames import Frame, Series, as_list, listing, suggestion
from mutatis.tables.screening import is_code, reason_to_leave_out

MOST_COLUMNS = 500
_MOST_LEVELS = 200  # the commonest are offered
_LANDMARKS = 8
_FINEST = 6  # digits below a column's scale


@dataclass(frozen=True)
class Axis:
    """A column as the search sees it. Its values are floats, as `Column.read` gives them."""

    column: Column
    weight: float
    price: float  # of one unit of a number; 0 for a category
    centre: float  # from where a gap is filled
    digits: int
    seen: tuple[float, float]  # the least and greatest value in the data
    limits: tuple[float, float]  # those that the caller or the column's type sets
    direction: int  # +1 or -1 for a one-way column
    landmarks: Floats  # values worth trying; every level on offer for a category
    is_discrete: bool  # whether it takes only its landmarks

    @property
    def is_category(self) -> bool:
        return self.column.kind == "category"


def feature(name: str, rows: Frame, data: Frame, rules: Rules) -> Column | None:
    """The column with the levels of both tables, or None if it says nothing about people."""
    series, order = data.get_column(name), as_list(rules.ordered.get(name))
    is_coded = name in rules.categorical or name in rules.codes or is_code(name)
    column = describe(series, categorical=is_coded, order=order)
    values = column.read(series)
    if np.isnan(values).all():
        return None
    if column.kind != "category":
        return column
    named = name in rules.ranges or name in rules.costs or name in rules.categorical
    if reason_to_leave_out(column, values, trusted=named) not in (None, "constant"):
        return None
    if name in (*rules.increase_only, *rules.decrease_only):
        if column.labels != ["False", "True"]:
            raise InputError(
                f"Column {name!r} is one-way, but its levels ({listing(column.labels)}) have no "
                "order. Give it in ordered=, or with --order on the command line."
            )
        return replace(column, kind="ordered")
    own = describe(rows.get_column(name), categorical=True).levels
    known = set(column.labels)
    return replace(column, levels=(*column.levels, *(v for v in own if label(v) not in known)))


def axis(column: Column, rows: Frame, data: Frame, rules: Rules) -> Axis:
    name, values = column.name, column.read(data.get_column(column.name))
    present, series = values[~np.isnan(values)], rows.get_column(name)
    weight = float(rules.costs.get(name, 1.0))
    if column.kind == "category":
        levels = _offered_levels(column, present, rules.ranges.get(name))
        span = 0.0, len(column.levels) - 1.0
        return Axis(column, weight, 0.0, 0.0, 0, span, span, 0, levels, True)
    encoder = Encoder([column], present[:, None], np.ones(len(present)), "robust", {})
    code, distinct = encoder.numbers[0], np.unique(present)
    is_single = series.dtype == nw.Float32
    digits = 0 if series.dtype.is_integer() else _decimals(distinct, code, is_single)
    if column.kind == "ordered":
        distinct = np.arange(float(len(column.levels)))
    given = _given_range(column, rules.ranges.get(name, (None, None)))
    low, high = np.where(np.isfinite(given), given, distinct[[0, -1]])
    # Terms of 12, 24 and 36 months, or codes, have nothing between them, even within a range.
    only_narrows = distinct[0] <= low and high <= distinct[-1]
    only_narrows &= ((low <= distinct) & (distinct <= high)).any()
    is_discrete = bool(encoder.textures[0] == "discrete" and only_narrows)
    is_discrete &= not (series.dtype.is_integer() and (distinct % 1).any())
    limits = np.clip(given, *_capacity(series, column))
    landmarks = np.quantile(distinct, np.linspace(0, 1, _LANDMARKS + 2)[1:-1], method="nearest")
    return Axis(
        column,
        weight,
        weight / code.unit,
        code.centre,
        digits,
        _inward(low, high, digits),
        _inward(limits[0], limits[1], digits),
        (name in rules.increase_only) - (name in rules.decrease_only),
        distinct if is_discrete else np.unique(landmarks),
        is_discrete,
    )


def _decimals(distinct: Floats, code: NumberCode, is_single: bool) -> int:
    """As many as the data has, so that an answer looks like the rows around it."""
    finest = max(0, _FINEST - int(np.floor(np.log10(code.unit))))
    slack = 2.0**-24 if is_single else 1e-15
    for digits in range(finest):
        # Arithmetic on cents leaves a trace in the last bits.
        if np.allclose(distinct.round(digits), distinct, rtol=slack, atol=1e-12 * code.unit):
            return digits
    return finest


def _inward(low: float, high: float, digits: int) -> tuple[float, float]:
    scale = 10.0**digits
    return np.ceil(low * scale - 1e-7) / scale, np.floor(high * scale + 1e-7) / scale


def _capacity(series: Series, column: Column) -> tuple[float, float]:
    if column.kind != "number" or not series.dtype.is_integer():
        return -np.inf, np.inf
    span = np.iinfo(str(series.dtype).lower().replace("128", "64"))
    return float(span.min), float(span.max)


def _offered_levels(column: Column, present: Floats, given: Any) -> Floats:
    if given is not None:
        return np.unique([_position(column, level) for level in as_list(given)])
    levels, counts = np.unique(present, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]


def _position(column: Column, level: Any) -> float:
    if label(level) not in column.labels:
        raise InputError(
            f"The range of {column.name!r} has {label(level)!r}, which is not one of its levels. "
            f"{suggestion(label(level), column.labels)}"
        )
    return float(column.labels.index(label(level)))


def _given_range(column: Column, given: Any) -> Floats:
    ends = as_list(given)
    if len(ends) == 2:
        low, high = _end(column, ends[0], -np.inf), _end(column, ends[1], np.inf)
        if low <= high:
            return np.array([low, high])
    raise InputError(
        f"The range of {column.name!r} is {given!r}. "
        "Give its lowest and then its highest value; either may be left open."
    )


def _end(column: Column, end: Any, unlimited: float) -> float:
    if end in (None, "", unlimited):
        return unlimited
    if column.kind == "ordered":
        return _position(column, end)
    try:
        return float(column.read(nw.from_native(pd.Series([end]), series_only=True))[0])
    except InputError:
        raise InputError(
            f"The range of {column.name!r} has {end!r}, which is no {column.kind}. "
            "Correct it, or declare the column categorical."
        ) from None
