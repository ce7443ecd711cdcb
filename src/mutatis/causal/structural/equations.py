"""Structural equations written by hand."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mutatis.arrays import Floats
from mutatis.causal.structural.cells import plain_values
from mutatis.causal.structural.laws import midpoints
from mutatis.errors import InputError
from mutatis.tables.columns import Column
from mutatis.tables.frames import Names, as_list

_EDGE = 2.0**-53  # the nearest that a rank comes to 0 or 1
_NOISE = "noise"
_GRID = 2_000


@dataclass(frozen=True, eq=False, repr=False)
class Equation:
    """A column as a function of its parents and of its own noise.

    Parameters
    ----------
    function : callable, optional
        Takes an array for each parent and the array `noise`, and returns an array. The names of
        its other arguments are the parents. Without it, the column is its noise.
    noise : SciPy distribution or dict, optional
        A frozen distribution such as `stats.norm(0, 2)`, or each value's probability.
    parents : list of str, optional
        For columns whose names cannot be arguments. They are passed first, in this order.

    Examples
    --------
    >>> from scipy import stats
    >>> Equation(lambda sex, noise: 2.0 * (sex == "M") + noise, stats.norm()).causes
    ['sex']
    """

    function: Callable[..., Any] | None = None
    noise: Any = None
    parents: Names | None = None

    def __post_init__(self) -> None:
        if self.function is not None and not callable(self.function):
            raise InputError("An equation starts with a function. Give a distribution as noise=.")
        if self.function is not None and (_NOISE in self._arguments) != (self.noise is not None):
            raise InputError("Give an equation both an argument `noise` and noise=, or neither.")
        if isinstance(self.noise, Mapping):
            shares = np.array(list(self.noise.values()), np.float64)
            if not ((shares >= 0).all() and np.isclose(shares.sum(), 1)):
                raise InputError(f"The noise is {self.noise!r}. Give probabilities that sum to 1.")
        elif not hasattr(self.noise, "ppf") and (self.noise is not None or not self.function):
            raise InputError(
                f"The noise is {self.noise!r}. Give a SciPy distribution such as stats.norm(), "
                "or a dict of each value's probability."
            )

    @property
    def causes(self) -> list[str]:
        """The columns that it reads."""
        if self.parents is not None:
            return as_list(self.parents)
        return [name for name in self._arguments if name != _NOISE]

    @property
    def has_atoms(self) -> bool:
        """Whether the noise takes separate values, and has no density."""
        return not hasattr(self.noise, "pdf")

    def noise_at(self, ranks: Floats) -> NDArray[Any]:
        """The noise's quantiles."""
        if hasattr(self.noise, "ppf"):
            return self.noise.ppf(np.clip(ranks, _EDGE, 1 - _EDGE))
        values, shares = self.noise_grid()
        return values[np.searchsorted(np.cumsum(shares)[:-1], ranks, "right")]

    def noise_grid(self) -> tuple[NDArray[Any], Floats]:
        """Values of the noise and their probabilities: all of them, or a fine grid."""
        if not hasattr(self.noise, "ppf"):
            shares = self.noise or {0.0: 1.0}
            return np.array(list(shares)), np.array(list(shares.values()), np.float64)
        low, high = self.noise.ppf([1e-12, 1 - 1e-12])
        if self.has_atoms and high - low < _GRID:
            values = np.arange(low, high + 1)
            return values, self.noise.pmf(values)
        return self.noise_at(midpoints(_GRID)), np.full(_GRID, 1 / _GRID)

    def apply(
        self, name: str, parents: Sequence[Column], causes: Floats, noise: NDArray[Any]
    ) -> NDArray[Any]:
        """Run the function for the column `name`. `causes` has a row for each parent."""
        if self.function is None:
            return noise
        values = list(map(plain_values, parents, causes))
        named = {} if self.noise is None else {_NOISE: noise}
        if self.parents is None:
            named, values = named | dict(zip(self.causes, values, strict=True)), []
        try:
            with np.errstate(all="ignore"):  # the search for the noise goes far into its tails
                return np.broadcast_to(self.function(*values, **named), noise.shape)
        except Exception as error:
            raise InputError(
                f"The equation of {name!r} failed with {type(error).__name__}: {error}. It must "
                "take arrays and return one value for each row; use np.where in place of `if`."
            ) from error

    @property
    def _arguments(self) -> list[str]:
        """One with a default is a constant, as in `lambda x, slope=2: ...`."""
        found = inspect.signature(self.function).parameters if self.function else {}
        return [name for name, each in found.items() if each.default is each.empty]

    def __repr__(self) -> str:
        return f"Equation({', '.join(map(str, self.causes))})"
