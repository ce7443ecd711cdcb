"""A law is a fitted mechanism: how one column follows from its parents and its own noise.

Cells are floats, as `Column.read` gives them. `causes` has a row for each parent and a column for
each person. `chances` are numbers in [0, 1) that stand for the noise, or for its unknown part.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.tables.columns import Column

BATCH = 10_000  # rows, few enough to stay in the processor's cache
_MOST_KNOTS = 2_000
_ENOUGH = 20_000


class Law(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def is_random(self) -> bool:
        """Whether a row leaves its noise partly unknown, and so has several counterfactuals."""
        return True

    @abstractmethod
    def draw(self, causes: Floats, chances: Floats) -> Floats: ...

    @abstractmethod
    def rank(self, causes: Floats, own: Floats, chances: Floats) -> Floats:
        """Each value's place among those with its causes: uniform, if the law is right."""

    @abstractmethod
    def moved(self, own: Floats, before: Floats, after: Floats, chances: Floats | None) -> Floats:
        """Find the noise from `before`, and apply it `after`. With no chances, the typical one."""

    def expected(self, causes: Floats) -> Floats:
        """The mean of a number, given its causes."""
        ranks = midpoints(50)
        draws = (self.draw(causes, np.full(causes.shape[1], rank)) for rank in ranks)
        return sum(draws, np.zeros(causes.shape[1])) / len(ranks)

    def misses(self, causes: Floats, own: Floats) -> Floats:
        """Each row's squared error."""
        return (own - self.expected(causes)) ** 2


@dataclass(frozen=True)
class Cases:
    """What one column's law is fitted on. The column has no gaps here."""

    column: Column
    parents: list[Column]
    values: Floats
    causes: Floats
    weights: Floats
    seed: int

    def take(self, rows: Ints | Mask) -> "Cases":
        chosen = self.values[rows], self.causes[:, rows], self.weights[rows]
        return Cases(self.column, self.parents, *chosen, self.seed)

    @cached_property
    def some(self) -> "Cases":
        """Enough rows to see the shape of a distribution: one from each stretch of the table."""
        if len(self.values) <= _ENOUGH:
            return replace(self)  # a copy, as holding itself would delay its release
        places = np.arange(_ENOUGH) + np.random.default_rng(self.seed).random(_ENOUGH)
        return self.take((places * len(self.values) / _ENOUGH).astype(int))

    @cached_property
    def tally(self) -> tuple[Floats, Ints]:
        """The distinct values, and how many rows have each."""
        return np.unique(self.values, return_counts=True)

    @cached_property
    def is_whole(self) -> bool:
        return all((part == np.rint(part)).all() for part in (self.values[:100], self.values))


@dataclass(frozen=True)
class Observed(Law):
    """The values that a column took. It is the law of a column with no parents."""

    values: Floats
    up_to: Floats

    @classmethod
    def fit(cls, cases: Cases) -> "Observed":
        values, _, up_to = weighted.rank_spans(cases.values, cases.weights)
        return cls(values, up_to)

    @property
    def name(self) -> str:
        return "observed"

    def at(self, ranks: Floats) -> Floats:
        return self.values[np.searchsorted(self.up_to[:-1], ranks, "right")]

    def rank_of(self, own: Floats, chances: Floats | float) -> Floats:
        edges = np.append(0.0, self.up_to)
        low, high = (edges[np.searchsorted(self.values, own, side)] for side in ("left", "right"))
        return low + chances * (high - low)

    def draw(self, causes: Floats, chances: Floats) -> Floats:
        return self.at(chances)

    def rank(self, causes: Floats, own: Floats, chances: Floats) -> Floats:
        return self.rank_of(own, chances)

    def moved(self, own: Floats, before: Floats, after: Floats, chances: Floats | None) -> Floats:
        return own

    def expected(self, causes: Floats) -> Floats:
        return np.full(causes.shape[1], self.values @ np.diff(self.up_to, prepend=0.0))


@dataclass(frozen=True)
class Noise:
    """A continuous distribution, drawn through some quantiles of a sample."""

    values: Floats
    ranks: Floats

    @classmethod
    def fit(cls, values: Floats, weights: Floats) -> "Noise":
        if len(values) > _MOST_KNOTS:
            ranks = midpoints(_MOST_KNOTS)
            if np.ptp(weights):
                values = weighted.quantiles(values, weights, ranks)
            else:  # several times quicker
                values = np.sort(values)[(ranks * len(values)).astype(int)]
            weights = np.ones(_MOST_KNOTS)
        distinct, below, up_to = weighted.rank_spans(values, weights)
        return cls(distinct, (below + up_to) / 2)

    def at(self, ranks: Floats | float) -> Floats:
        return np.asarray(np.interp(ranks, self.ranks, self.values))

    def rank_of(self, values: Floats) -> Floats:
        return np.interp(values, self.values, self.ranks)


def midpoints(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def pick(shares: Floats, chances: Floats) -> Ints:
    """For each person, a column of `shares`, the row in which their chance falls."""
    running = np.cumsum(shares, axis=0)
    return (running[:-1] <= chances * running[-1]).sum(axis=0)
