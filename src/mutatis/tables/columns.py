"""A column's kind, and its cells as floats: the number itself, or the position of a level."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import narwhals as nw
import numpy as np
import pandas as pd

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.tables.frames import Series, as_list, listing, with_cells

Kind = Literal["number", "date", "duration", "category", "ordered"]

UNSEEN = -1.0  # a level that the fitted table did not have; a missing cell is NaN
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
_DAY = pd.Timedelta(days=1).as_unit("s")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
}


def label(value: Any) -> str:
    """The text by which a level is known, so that 1, 1.0 and "1" are the same level."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def label_among(value: Any, labels: Sequence[str]) -> str:
    """The one label that a user's value means, in any letter case and with 1 for True.

    If there is none, it is the value's own label.
    """
    if (text := label(value)) in labels:
        return text
    alike = [each for each in labels if _spelling(each) == _spelling(text)]
    return alike[0] if len(alike) == 1 else text


def _spelling(text: str) -> str:
    text = text.strip().casefold().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[Any, ...] = ()

    @cached_property
    def labels(self) -> list[str]:
        return [label(level) for level in self.levels]

    @cached_property
    def _positions(self) -> dict[str, int]:
        """A code that was fitted as the text "1.0" is also known as "1", unless that is another."""
        exact = {text: position for position, text in enumerate(self.labels)}
        return {re.sub(r"^(-?\d+)\.0+$", r"\1", text): k for text, k in exact.items()} | exact

    def read(self, series: Series) -> Floats:
        cells = plain_cells(series)
        if self.kind in ("category", "ordered"):
            return self._level_positions(cells)
        try:
            if self.kind == "date":
                cells = (pd.to_datetime(cells, utc=True) - _EPOCH) / _DAY
            elif self.kind == "duration":
                cells = pd.to_timedelta(cells) / _DAY
            values: Floats = pd.to_numeric(cells).to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Column {self.name!r} must hold {self.kind}s: {error}. Correct or empty that cell."
            ) from None
        if np.isinf(values).any():
            raise InputError(
                f"Column {self.name!r} is infinite in row {np.isinf(values).argmax()}. "
                "Correct that cell, or make it missing."
            )
        return values + 0.0

    def write(self, series: Series, values: Floats, own: Floats) -> Series:
        """Put `values` where they differ from `own`. Other cells stay the same to the bit."""
        changed = np.flatnonzero(differ(values, own))
        if not len(changed):
            return series
        try:
            return with_cells(series, changed, self.cells(values[changed]))
        except Exception as error:  # each library has its own errors for this
            raise InputError(
                f"The type of column {self.name!r} ({series.dtype}) cannot hold its counterfactual "
                "values. Give the column the type that it had in the fitted table."
            ) from error

    def cells(self, values: Floats) -> Any:
        """The values as a pandas series of what they stand for."""
        if self.kind == "number":
            return pd.Series(values)
        if self.kind in ("date", "duration"):
            durations = pd.Series(pd.to_timedelta(np.rint(values * 86_400), unit="s"))
            return durations + _EPOCH if self.kind == "date" else durations
        levels = np.array([*self.levels, None], object)
        return pd.Series(levels[np.nan_to_num(values, nan=-1).astype(int)], dtype=object)

    def _level_positions(self, cells: Any) -> Floats:
        codes, found = pd.factorize(cells)
        positions = [self._positions.get(label(level), UNSEEN) for level in found]
        if self.kind == "ordered" and UNSEEN in positions:
            raise InputError(
                f"Column {self.name!r} has the level {label(found[positions.index(UNSEEN)])!r}, "
                f"which is not in its order ({listing(self.labels)}). Add it to the order."
            )
        return np.array([*positions, np.nan], np.float64)[codes]


def differ(a: Floats, b: Floats) -> Any:
    return (a != b) & ~(np.isnan(a) & np.isnan(b))


def plain_cells(series: Series) -> Any:
    if series.implementation.is_pandas():
        return series.to_native()
    if series.dtype.is_numeric() or series.dtype.is_temporal():
        return pd.Series(series.to_numpy())
    return pd.Series(series.to_list(), dtype=object)


def describe(series: Series, *, categorical: bool = False, order: Sequence[Any] = ()) -> Column:
    """Decide what a column holds."""
    cells = plain_cells(series)
    if order := as_list(order) or _declared_order(series):
        return Column(series.name, "ordered", tuple(order))
    kind = _KINDS.get(pd.api.types.infer_dtype(cells), "category")
    if kind != "category" and not categorical:
        return Column(series.name, kind)
    try:
        levels = {label(level): level for level in cells.dropna().unique().tolist()}
    except TypeError:
        raise InputError(
            f"Column {series.name!r} holds lists or other nested values. Flatten or ignore it."
        ) from None
    in_order = sorted(levels, key=levels.__getitem__ if kind == "number" else str)
    return Column(series.name, "category", tuple(levels[text] for text in in_order))


def _declared_order(series: Series) -> list[Any]:
    # A polars Enum always has an order, whether or not it means anything.
    if series.implementation.is_pandas() and nw.is_ordered_categorical(series):
        return list(series.to_native().cat.categories)
    return []
