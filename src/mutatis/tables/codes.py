"""How the cells of one column become coordinates."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints

Scale = Literal["robust", "standard", "rank", "none"]

_FENCE = 10.0  # standard deviations of the bulk
_TRIMMED_SHARE = 0.005
_MOST_AXES = 48
_SHARED_AXES = 16


@dataclass(frozen=True)
class NumberCode:
    """A scaled number and, if the column had gaps, a 0/1 axis that marks them."""

    centre: float
    unit: float
    fence: float  # in units; beyond it, distance grows only by logarithm
    knots: tuple[Floats, Floats] | None  # values and their ranks, if scaled by rank
    has_gaps: bool
    digits: int  # 0 for whole numbers
    bounds: tuple[float, float]

    @classmethod
    def fit(cls, values: Floats, weights: Floats, scale: Scale) -> "NumberCode":
        present = ~np.isnan(values)
        values, weights = values[present], weights[present]
        digits, bounds = _digits(values), (values.min(), values.max())
        knots = None
        if scale == "rank":
            distinct, below, up_to = weighted.rank_spans(values, weights)
            knots = distinct, (below + up_to) / 2
            values = np.interp(values, *knots)
        reach = _reach(values) if scale == "robust" else np.inf
        bulk = np.abs(values - np.median(values)) <= reach
        centre = weighted.mean(values[bulk], weights[bulk])
        unit = weighted.mean((values[bulk] - centre) ** 2, weights[bulk]) ** 0.5
        unit = 1.0 if scale == "none" or unit == 0 else unit
        fence = (reach + abs(centre - np.median(values))) / unit
        return cls(centre, unit, fence, knots, not present.all(), digits, bounds)

    def scaled(self, values: Floats) -> Floats:
        return fenced((self.ranked(values) - self.centre) / self.unit, self.fence)

    def ranked(self, values: Floats) -> Floats:
        return np.interp(values, *self.knots) if self.knots else values

    def unscaled(self, z: Floats) -> Floats:
        if (np.abs(z) > self.fence).any():
            inside = np.minimum(np.abs(z), self.fence)
            z = np.copysign(inside + np.expm1(np.minimum(np.abs(z) - inside, 300)), z)
        values = z * self.unit + self.centre
        return np.interp(values, *self.knots[::-1]) if self.knots else values

    def valid(self, values: Floats, own: Floats) -> Floats:
        """Whole if the column is, and within what was observed, or the person's own value."""
        unchanged = np.abs(values - own) <= 10.0**-self.digits / 2
        rounded = np.where(unchanged, own, values.round(self.digits))
        return np.clip(rounded, np.fmin(self.bounds[0], own), np.fmax(self.bounds[1], own))

    def encode(self, values: Floats) -> Floats:
        z = self.scaled(values)
        z = z if np.isfinite(z).all() else np.nan_to_num(z)
        return np.column_stack([z, np.isnan(values)]) if self.has_gaps else z[:, None]


def fenced(z: Floats, fence: Floats | float) -> Floats:
    sizes = np.abs(z)
    if not (sizes > fence).any():
        return z
    inside = np.minimum(sizes, fence)
    return np.copysign(inside + np.log1p(sizes - inside), z)


def _digits(values: Floats) -> int:
    """Far below any measurement, rounding removes the last bits, which vary with batch size."""
    if not (values % 1).any():
        return 0
    distinct = np.unique(values)
    return 8 - int(np.log10(np.median(np.abs(distinct - np.median(distinct))) or 1.0))


def _reach(values: Floats) -> float:
    """How far from the median a value can lie before it looks like a slip of the keyboard."""
    deviations = np.sort(np.abs(values - np.median(values)))
    if len(values) < 10:
        return np.inf
    bulk = deviations[: -int(np.ceil(_TRIMMED_SHARE * len(values)))]
    if not bulk.any():  # nearly constant: judge the few other values among themselves
        others = deviations[deviations > 0]
        return _FENCE * float(others[(len(others) - 1) // 2]) if len(others) else np.inf
    return max(_FENCE * float(np.sqrt((bulk**2).mean())), float(bulk[-1]))


@dataclass(frozen=True)
class LevelCode:
    """Corners one unit apart, so another level costs as much as one standard deviation."""

    corners: Floats  # a row for each level, then one for a gap, then one for an unseen level

    @classmethod
    def fit(cls, values: Floats, level_count: int) -> "LevelCode":
        counts = np.bincount(_corner_of(values, level_count), minlength=level_count + 2)
        seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        if len(seen) <= 2:
            corners = np.full((len(counts), 1), 0.5)
            corners[np.sort(seen), 0] = np.arange(len(seen))
            return cls(corners)
        corners = np.zeros((len(counts), min(len(seen), _MOST_AXES)))
        own_axes = len(seen) if len(seen) <= _MOST_AXES else _MOST_AXES - _SHARED_AXES
        corners[seen[:own_axes], np.arange(own_axes)] = 1
        if own_axes < len(seen):  # rare levels share axes, at nearly right angles to each other
            directions = np.random.default_rng(0).normal(size=(len(seen) - own_axes, _SHARED_AXES))
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            corners[seen[own_axes:], own_axes:] = directions
        return cls(corners / np.sqrt(2))

    def encode(self, values: Floats) -> Floats:
        return self.corners.take(_corner_of(values, len(self.corners) - 2), axis=0)


def _corner_of(values: Floats, level_count: int) -> Ints:
    return np.where(np.isnan(values), level_count, values).astype(np.int64)
