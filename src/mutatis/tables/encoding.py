"""The one encoder: cells to points, whose squared distance says how unlike two people are."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Literal, get_args

import numpy as np

from mutatis.arrays import Floats, Mask
from mutatis.errors import InputError
from mutatis.tables.codes import LevelCode, NumberCode, Scale
from mutatis.tables.columns import Column
from mutatis.tables.layout import Layout

Texture = Literal["discrete", "lumpy", "smooth"]

_MOST_DISCRETE_VALUES = 20
_HEAVY_TIE = 0.15


class Encoder:
    """Scales both groups alike, from the pooled rows."""

    def __init__(
        self,
        columns: Sequence[Column],
        values: Floats,
        weights: Floats,
        scale: Scale,
        column_weights: Mapping[str, float],
    ) -> None:
        if scale not in get_args(Scale):
            raise InputError(f"scale is {scale!r}. Choose from {', '.join(get_args(Scale))}.")
        for name, weight in column_weights.items():
            if not (isinstance(weight, Real) and 0 < weight < np.inf):
                raise InputError(
                    f"The weight of column {name!r} is {weight!r}. Give a positive number, "
                    "or ignore the column."
                )
        self.columns = list(columns)
        self.factors = [column_weights.get(column.name, 1.0) for column in columns]
        self.codes = [
            LevelCode.fit(cells, len(column.levels))
            if column.kind == "category"
            else NumberCode.fit(cells, weights, scale)
            for column, cells in zip(columns, values.T, strict=True)
        ]
        self.textures = [_texture(*pair) for pair in zip(columns, values.T, strict=True)]
        self._layouts: dict[tuple[int, ...], Layout] = {}

    def encode(self, values: Floats, only: Sequence[int] | None = None) -> Floats:
        """Points for rows of cells, using all the columns or only some."""
        if not (chosen := tuple(range(len(self.codes)) if only is None else only)):
            return np.zeros((len(values), 1))
        if chosen not in self._layouts:
            factors = np.array([self.factors[k] for k in chosen], np.float64)
            self._layouts[chosen] = Layout(chosen, [self.codes[k] for k in chosen], factors)
        return self._layouts[chosen](values)

    @cached_property
    def width(self) -> int:
        """The number of axes of a point."""
        return int(self.encode(np.empty((0, len(self.codes)))).shape[1])

    def is_extreme(self, values: Floats) -> Mask:
        """Whether a row has a number so far out that it may be a slip or a code for "unknown"."""
        beyond = [
            np.abs(code.scaled(values[:, k])) > code.fence * (1 + 1e-9)
            for k, code in self.numbers.items()
        ]
        return np.any([np.zeros(len(values), bool), *beyond], axis=0)

    @cached_property
    def numbers(self) -> dict[int, NumberCode]:
        return {k: code for k, code in enumerate(self.codes) if isinstance(code, NumberCode)}


def _texture(column: Column, cells: Floats) -> Texture:
    """Whether a column has a few levels, many values with gaps or a heavy tie, or neither."""
    counts = np.unique(cells, return_counts=True)[1]
    if column.kind == "category" or len(counts) <= min(_MOST_DISCRETE_VALUES, len(cells) / 5):
        return "discrete"
    tied = counts.max() > max(_HEAVY_TIE * len(cells), 5)
    return "lumpy" if tied or np.isnan(cells).any() else "smooth"
