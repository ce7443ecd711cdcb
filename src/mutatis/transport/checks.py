"""Turn the solvers' arguments into clean arrays, or say what is wrong with them."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from mutatis.arrays import Floats
from mutatis.errors import InputError

MOST_POINTS = 20_000_000
MOST_SWEPT_POINTS = 2_000_000
LARGEST_COORDINATE = 1e150  # its square, times any real dimension, is still a float


def finite_array(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values)
        if np.iscomplexobj(array):
            raise TypeError("it is complex")
        array = np.require(array, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be an array of real numbers: {error}.") from None
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(np.atleast_1d(array)))
        raise InputError(
            f"`{name}` has {len(where):,} NaN or infinite values, the first at index "
            f"{where[0].tolist()}. Fill them in or drop those rows."
        )
    return array


def as_points(values: ArrayLike, name: str) -> Floats:
    points = finite_array(values, name)
    if points.ndim not in (1, 2) or points.size == 0:
        raise InputError(
            f"`{name}` has shape {points.shape}. Give at least one point, as (n, d) or (n,)."
        )
    if len(points) > MOST_POINTS:
        raise InputError(
            f"`{name}` has {len(points):,} points, over the limit of {MOST_POINTS:,}. Use a sample."
        )
    return points.reshape(len(points), -1)


def as_clouds(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    x, y = as_points(x, "x"), as_points(y, "y")
    if x.shape[1] != y.shape[1]:
        raise InputError(
            f"`x` has {x.shape[1]} columns and `y` has {y.shape[1]}. Give both the same columns."
        )
    return x, y


def as_weights(values: ArrayLike | None, count: int, name: str) -> Floats:
    if values is None:
        return np.ones(count)
    weights = finite_array(values, name)
    if weights.shape != (count,):
        raise InputError(f"`{name}` has shape {weights.shape}. Give {count:,} weights, one a row.")
    if weights.min() < 0:
        raise InputError(
            f"`{name}` is negative at index {weights.argmin()} ({weights.min():g}). "
            "Weights must be zero or more."
        )
    if not weights.any():
        raise InputError(f"`{name}` is all zero. At least one weight must be positive.")
    return weights


def positive(value: float, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < value < np.inf:
        raise InputError(f"`{name}` is {value!r}. Give a finite number above 0.")
    return float(value)


def require_squarable(x: Floats, y: Floats) -> None:
    for name, points in ("x", x), ("y", y):
        if max(points.max(), -points.min()) > LARGEST_COORDINATE:
            raise InputError(f"`{name}` has values over 1e150, whose squares overflow. Rescale it.")


def require_sweepable(x: Floats, y: Floats) -> None:
    """Kernel sums take time n x m, however little memory they take."""
    require_squarable(x, y)
    if (most := max(len(x), len(y))) > MOST_SWEPT_POINTS:
        raise InputError(
            f"A side has {most:,} points, over the limit of {MOST_SWEPT_POINTS:,} for kernel sums. "
            "Use a sample."
        )
