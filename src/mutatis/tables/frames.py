"""pandas, polars and Arrow frames alike."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError

Frame: TypeAlias = nw.DataFrame[Any]
Series: TypeAlias = nw.Series[Any]
Names: TypeAlias = str | Sequence[str]


def as_frame(table: Any) -> Frame:
    """A view that the user's later edits do not reach."""
    if isinstance(table, pd.DataFrame):
        table = table.copy(deep=False)  # pandas copies on write
    try:
        frame: Frame = nw.from_native(table, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        repeated = " ".join(str(error).split())
        raise InputError(f"{repeated}. Rename or drop the repeated columns.") from None
    except TypeError:
        raise InputError(
            f"Expected a pandas, polars or Arrow table, not {type(table).__name__}. "
            "Wrap arrays in a DataFrame, and collect lazy frames first."
        ) from None
    return frame.clone() if frame.implementation.is_polars() else frame


def as_list(values: Any) -> list[Any]:
    """One name or value, several, or None."""
    if values is None:
        return []
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def listing(values: Iterable[Any], most: int = 8) -> str:
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(wanted: Any, known: Sequence[Any]) -> str:
    by_spelling = {str(name).casefold(): name for name in known}
    close = difflib.get_close_matches(str(wanted).casefold(), by_spelling, 1)
    return f"Did you mean {by_spelling[close[0]]!r}?" if close else f"Choose from {listing(known)}."


def require_columns(frame: Frame, names: Iterable[str], purpose: str) -> None:
    for name in names:
        if name not in frame.columns:
            raise InputError(
                f"The table has no column {name!r} ({purpose}). {suggestion(name, frame.columns)}"
            )


def frame_like(frame: Frame, columns: Mapping[str, Any]) -> Any:
    """A new table of the same library, from series or arrays. NaN and masked cells are missing."""
    backend = frame.implementation
    if backend.is_pandas_like():
        plain = {name: _for_pandas(values) for name, values in columns.items()}
        return backend.to_native_namespace().DataFrame(plain)
    series = {}
    for name, values in columns.items():
        if isinstance(values, nw.Series):
            series[name] = values
        elif values.dtype == object or np.ma.isMaskedArray(values):
            dtype: Any = {"i": nw.Int64, "b": nw.Boolean}.get(values.dtype.kind)
            series[name] = nw.new_series(name, values.tolist(), dtype, backend=backend)
        else:
            made = nw.new_series(name, values, backend=backend)
            series[name] = made.fill_nan(None) if values.dtype.kind == "f" else made
    return nw.from_dict(series, backend=backend).to_native()


def _for_pandas(values: Any) -> Any:
    if isinstance(values, nw.Series):
        return values.to_native().array
    if not np.ma.is_masked(values):
        return np.asarray(values)
    kind = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
    return kind(values.data, values.mask)


def is_plain_floats(series: Series) -> bool:
    """Whether it is a pandas series of NumPy's doubles, whose cells need no conversion."""
    return series.implementation.is_pandas() and series.to_native().dtype == np.float64


def like(series: Series, cells: Floats) -> Series:
    """Doubles under the name and the index of a pandas series."""
    native = series.to_native()
    return nw.from_native(pd.Series(cells, native.index, name=native.name), series_only=True)


def with_cells(series: Series, positions: Ints, cells: Any) -> Series:
    """The series with some cells replaced by those of a pandas series, in its own type."""
    native = series.to_native()
    if is_plain_floats(series) and cells.dtype == np.float64:
        numbers = native.to_numpy(copy=True)
        numbers[positions] = cells.to_numpy()
        return like(series, numbers)
    if series.dtype.is_integer():
        cells = pd.to_numeric(cells).round().astype(str(series.dtype))  # refuses to overflow
    elif cells.dtype.kind == "M":
        cells = _as_dates_of(series, cells)
    elif isinstance(example := next(iter(series.drop_nulls()), None), Decimal):
        cells = cells.map(lambda number: Decimal(number).quantize(example), na_action="ignore")
    if series.implementation.is_pandas_like():
        return nw.from_native(_pandas_with_cells(native, positions, cells), series_only=True)
    values = np.array(series.to_list(), object)
    values[positions] = cells.astype(object).where(cells.notna(), None).to_numpy()
    library = series.implementation.to_native_namespace()
    if series.implementation.is_polars():
        native = library.Series(values.tolist(), dtype=native.dtype)
    else:
        native = library.chunked_array([library.array(values.tolist(), native.type)])
    return nw.from_native(native, series_only=True).alias(series.name)


def _as_dates_of(series: Series, moments: Any) -> Any:
    if isinstance(series.dtype, nw.Datetime):
        return moments.dt.tz_convert(series.dtype.time_zone)
    return moments.dt.date


def _pandas_with_cells(native: Any, positions: Ints, cells: Any) -> Any:
    native = native.copy()
    if isinstance(native.dtype, pd.CategoricalDtype):
        native = native.cat.add_categories(
            [level for level in cells.dropna().unique() if level not in native.cat.categories]
        )
    elif isinstance(native.dtype, np.dtype) and native.dtype.kind in "biu":
        positions, cells = positions[cells.notna()], cells.dropna()  # no room for a gap
    native.iloc[positions] = cells.astype(native.dtype).array
    return native
