"""Laws of numbers that keep a person's residual, or their conditional quantile."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.causal.structural.laws import Cases, Law, Noise
from mutatis.causal.structural.regressions import Regression, regress
from mutatis.errors import InputError
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.pairwise.neighbours import equal_rows

Bounds: TypeAlias = tuple[float, float]

_COARSE = 50.0  # in whole units; with noise wider than this, rounding hides nothing of it
_MOST_CELLS = 100
_MOST_CELL_VALUES = 5
_FEWEST_IN_CELL = 20  # for each number among the parents, and as many again
_LEAST_MISS = 0.05  # of the mean one, so that an exact fit has a logarithm


@dataclass(frozen=True)
class Domain:
    """The values that a number column can take."""

    low: float
    high: float
    whole: bool
    step: float  # the usual distance between neighbouring values

    @classmethod
    def fit(cls, cases: Cases, bounds: Bounds | None) -> "Domain":
        """By default, what was never negative stays so, and a share stays within 0 and 1."""
        distinct = cases.some.tally[0]
        if bounds is None:
            signless = cases.values.min() >= 0 and cases.column.kind != "date"
            is_share = signless and cases.values.max() <= 1
            bounds = 0.0 if signless else -np.inf, 1.0 if is_share else np.inf
        elif np.shape(bounds) != (2,) or None in bounds or not bounds[0] < bounds[1]:
            raise InputError(
                f"The bounds of {cases.column.name!r} are {bounds!r}. Give a lowest and a highest "
                "number, either of which may be infinite."
            )
        step = float(np.median(np.diff(distinct[:1000]))) if len(distinct) > 1 else 0.0
        return cls(float(bounds[0]), float(bounds[1]), cases.is_whole, step)

    def valid(self, values: Floats) -> Floats:
        return np.clip(np.rint(values) if self.whole else values, self.low, self.high)

    def shifted(self, own: Floats, shifts: Floats, chances: Floats | None) -> Floats:
        """A whole number stands for any that rounds to it, and chance says which."""
        if self.whole:
            shifts = np.floor(shifts + (0.5 if chances is None else chances))
        if np.isinf([self.low, self.high]).all():
            return own + shifts
        return np.clip(own + shifts, np.minimum(self.low, own), np.maximum(self.high, own))

    def unrounded(self, own: Floats, chances: Floats) -> Floats:
        return own + (chances - 0.5) * self.step


@dataclass(frozen=True)
class AdditiveLaw(Law):
    regression: Regression
    noise: Noise
    domain: Domain

    @classmethod
    def fit(cls, cases: Cases, estimator: Any, bounds: Bounds | None) -> "AdditiveLaw":
        regression = regress(cases, cases.values, estimator)
        some = cases.some
        noise = Noise.fit(some.values - regression.mean(some.causes), some.weights)
        return cls(regression, noise, Domain.fit(cases, bounds))

    @property
    def name(self) -> str:
        return f"additive, {self.regression.name}"

    @property
    def is_random(self) -> bool:
        return self.domain.whole and bool(1e-9 < self.noise.values.std() < _COARSE)

    def expected(self, causes: Floats) -> Floats:
        return self.regression.mean(causes)

    def draw(self, causes: Floats, chances: Floats) -> Floats:
        return self.domain.valid(self.expected(causes) + self.noise.at(chances))

    def rank(self, causes: Floats, own: Floats, chances: Floats) -> Floats:
        return self.noise.rank_of(self.domain.unrounded(own, chances) - self.expected(causes))

    def moved(self, own: Floats, before: Floats, after: Floats, chances: Floats | None) -> Floats:
        return self.domain.shifted(own, self.expected(after) - self.expected(before), chances)


@dataclass(frozen=True)
class Cell:
    """A location, a scale, and the shape of what they leave."""

    location: Regression
    log_scale: Regression
    log_limits: Bounds
    noise: Noise

    @classmethod
    def fit(cls, cases: Cases, estimator: Any) -> "Cell":
        location = regress(cases, cases.values, estimator)
        misses = cases.values - location.mean(cases.causes)
        sizes = np.log(np.abs(misses) + (_LEAST_MISS * np.abs(misses).mean() or 1.0))
        log_scale = regress(cases, sizes, estimator)
        logs = log_scale.mean(cases.causes)
        noise = Noise.fit(misses / np.exp(logs), cases.weights)
        return cls(location, log_scale, (float(logs.min()), float(logs.max())), noise)

    def scale(self, causes: Floats) -> Floats:
        return np.exp(np.clip(self.log_scale.mean(causes), *self.log_limits))

    def place(self, causes: Floats, own: Floats) -> tuple[Floats, Floats]:
        """The rank, and how far the value lies beyond all those fitted."""
        scale, known = self.scale(causes), self.noise.values
        noise = (own - self.location.mean(causes)) / scale
        return self.noise.rank_of(noise), (noise - np.clip(noise, known[0], known[-1])) * scale

    def at(self, causes: Floats, ranks: Floats) -> Floats:
        return self.location.mean(causes) + self.scale(causes) * self.noise.at(ranks)


@dataclass(frozen=True)
class QuantileLaw(Law):
    """Each common combination of the discrete parents has a cell. The rest share the last one."""

    discrete: Ints  # positions among the parents
    keys: Floats  # a row for each cell but the last
    cells: list[Cell]
    domain: Domain

    @classmethod
    def fit(cls, cases: Cases, estimator: Any, bounds: Bounds | None) -> "QuantileLaw":
        discrete = np.flatnonzero(
            [
                bool(parent.levels) or len(np.unique(cells)) <= _MOST_CELL_VALUES
                for parent, cells in zip(cases.parents, cases.causes, strict=True)
            ]
        )
        keys, common = cases.causes[discrete].T, []
        if len(discrete):
            fewest = _FEWEST_IN_CELL * (1 + len(cases.parents) - len(discrete))
            parts = sorted(weighted.members(distinct_rows(keys)[1]).values(), key=len)
            common = [rows for rows in parts[-_MOST_CELLS:] if len(rows) >= fewest]
        cells = [Cell.fit(part, estimator) for part in (*map(cases.take, common), cases)]
        return cls(discrete, keys[[rows[0] for rows in common]], cells, Domain.fit(cases, bounds))

    @property
    def name(self) -> str:
        return f"quantile, {self.cells[-1].location.name}"

    @property
    def is_random(self) -> bool:
        return self.domain.whole and bool(self.domain.step)

    def draw(self, causes: Floats, chances: Floats) -> Floats:
        return self.domain.valid(self._at(causes, chances))

    def expected(self, causes: Floats) -> Floats:
        means = np.empty(causes.shape[1])
        for cell, rows in self._parts(causes):
            means[rows] = cell.location.mean(causes[:, rows])
        return means

    def rank(self, causes: Floats, own: Floats, chances: Floats) -> Floats:
        return self._place(causes, self.domain.unrounded(own, chances))[0]

    def moved(self, own: Floats, before: Floats, after: Floats, chances: Floats | None) -> Floats:
        exact = own if chances is None else own + chances - 0.5
        ranks, beyond = self._place(before, exact)
        return self.domain.shifted(own, self._at(after, ranks) + beyond - own, None)

    def _place(self, causes: Floats, own: Floats) -> Floats:
        places = np.empty((2, len(own)))
        for cell, rows in self._parts(causes):
            places[:, rows] = cell.place(causes[:, rows], own[rows])
        return places

    def _at(self, causes: Floats, ranks: Floats) -> Floats:
        values = np.empty(len(ranks))
        for cell, rows in self._parts(causes):
            values[rows] = cell.at(causes[:, rows], ranks[rows])
        return values

    def _parts(self, causes: Floats) -> list[tuple[Cell, Ints]]:
        # A combination with no key gets -1, which is the last cell.
        parts = weighted.members(equal_rows(causes[self.discrete].T, self.keys))
        return [(self.cells[number], rows) for number, rows in parts.items()]
