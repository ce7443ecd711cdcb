"""Values that people and their functions give, as a column's floats, and back."""

from collections.abc import Mapping, Set
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_list_like

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.tables.columns import UNSEEN, Column, label_among, plain_cells
from mutatis.tables.frames import Series, listing, suggestion


def floats_of(column: Column, given: Any, source: str) -> Floats:
    """One value or a sequence of them, which must all be possible in the column."""
    cells = _as_pandas(column, given)
    if not column.levels:
        return column.read(nw.from_native(cells, series_only=True))
    codes, found = pd.factorize(cells)
    positions = [_position(column, level, source) for level in found]
    return np.array([*positions, np.nan], np.float64)[codes]


def _as_pandas(column: Column, given: Any) -> Any:
    if isinstance(series := nw.from_native(given, series_only=True, pass_through=True), nw.Series):
        return plain_cells(series)
    if not is_list_like(given):
        given = [given[()] if isinstance(given, np.ndarray) else given]
    if isinstance(given, np.ndarray) and given.ndim == 1:
        return pd.Series(given)
    unordered, given = isinstance(given, Set | Mapping | pd.DataFrame), list(given)
    if unordered or any(is_list_like(value) or callable(value) for value in given):
        raise InputError(
            f"Column {column.name!r} takes one value, or a flat sequence with one for each row."
        )
    return pd.Series(given)


def _position(column: Column, level: Any, source: str) -> int:
    text = label_among(level, column.labels)
    if text not in column.labels:
        raise InputError(
            f"Column {column.name!r} has no level {text!r} ({source}). "
            + suggestion(text, column.labels)
        )
    return column.labels.index(text)


def written(column: Column, series: Series, values: Floats, own: Floats) -> Series:
    """As `Column.write`, but with plain floats that all change there is nothing to convert."""
    is_plain = series.dtype == nw.Float64 and column.kind == "number"
    if series.implementation.is_pandas_like():  # which has other 64-bit floats too
        is_plain &= series.to_native().dtype == np.float64
    if is_plain and ((values < own) | (values > own)).all():
        return nw.new_series(series.name, values, backend=series.implementation)
    return column.write(series, values, own)


def plain_values(column: Column, cells: Floats) -> NDArray[Any]:
    """Numbers, times or levels. A gap among levels is None."""
    if column.levels:
        if (cells == UNSEEN).any():
            raise InputError(
                f"Column {column.name!r} has a level that the causal model does not know. "
                f"Its levels are {listing(column.labels)}."
            )
        levels = column.cells(cells)
        return levels.to_numpy() if levels.hasnans else levels.infer_objects().to_numpy()
    if column.kind == "number":
        return cells.copy()
    times = column.cells(cells)
    return (times.dt.tz_localize(None) if column.kind == "date" else times).to_numpy()
