"""Find the noise behind a row, in an equation written by hand."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mutatis.arrays import Floats, Mask
from mutatis.causal.structural.cells import floats_of, plain_values
from mutatis.causal.structural.equations import Equation
from mutatis.causal.structural.laws import Law, midpoints, pick
from mutatis.errors import InputError
from mutatis.tables.columns import Column

_PROBED_ROWS = 300
_PROBED_RANKS = np.concatenate([[1e-6, 1e-3], midpoints(60), [1 - 1e-3, 1 - 1e-6]])
_HALVINGS = 56
_MOST_CELLS = 1_000_000
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class EquationLaw(Law):
    """The noise is subtracted, found by bisection, or tried value by value."""

    equation: Equation
    column: Column
    parents: list[Column]
    form: Literal["additive", "monotone", "listed", "tangled"] = "listed"
    has_ties: bool = True

    def probed(self, causes: Floats) -> "EquationLaw":
        """The same law, knowing how the noise enters for some typical causes."""
        if self.equation.noise is None:
            return replace(
                self, form="listed" if self.column.levels else "additive", has_ties=False
            )
        causes = causes[:, :: 1 + causes.shape[1] // _PROBED_ROWS]
        noise = self.equation.noise_at(_PROBED_RANKS)
        values = self._table(causes, noise)
        if self.column.kind == "number" and noise.dtype.kind in "iuf" and np.ptp(noise):
            centres = self._apply(causes, np.zeros(causes.shape[1]))
            if np.allclose(values - centres, noise[:, None], 1e-9, 1e-7 * np.ptp(noise)):
                return replace(self, form="additive", has_ties=False)
        steps = np.diff(values, axis=0)
        ties = bool((steps == 0).any())
        if self.equation.has_atoms:
            return self
        if ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).all():
            return replace(self, form="monotone", has_ties=ties)
        whole = (values == np.rint(values)).all()
        return self if whole or (steps == 0).mean() > 0.5 else replace(self, form="tangled")

    @property
    def name(self) -> str:
        return "equation"

    @property
    def is_random(self) -> bool:
        return self.has_ties

    def draw(self, causes: Floats, chances: Floats) -> Floats:
        return self._apply(causes, self.equation.noise_at(chances))

    def rank(self, causes: Floats, own: Floats, chances: Floats) -> Floats:
        ranks = midpoints(100)
        values = self._table(causes, self.equation.noise_at(ranks))
        equal = _same(values, own)
        below = ((values < own) & ~equal).sum(axis=0)
        return (below + chances * (equal.sum(axis=0) + 1)) / (len(ranks) + 1)

    def misses(self, causes: Floats, own: Floats) -> Floats:
        if self.column.kind != "category":
            return super().misses(causes, own)
        values = self._table(causes, self.equation.noise_at(midpoints(100)))
        levels = range(len(self.column.levels))
        return np.sum([((values == k).mean(axis=0) - (own == k)) ** 2 for k in levels], axis=0)

    def moved(self, own: Floats, before: Floats, after: Floats, chances: Floats | None) -> Floats:
        if self.form == "tangled":
            raise InputError(
                f"The equation of {self.column.name!r} both rises and falls with its noise, so a "
                "row does not tell the noise. Write it as a monotone function of another noise."
            )
        if self.form == "additive":
            zeros = np.zeros(len(own))
            residuals = own - self._apply(before, zeros)
            if self.equation.noise is None:
                return self._apply(after, zeros) + residuals
            return self._apply(after, residuals)
        if self.form == "monotone":
            return self.draw(after, self._rank_by_bisection(own, before, chances))
        noise, shares = self.equation.noise_grid()
        parts = np.array_split(np.arange(len(own)), 1 + len(own) * len(noise) // _MOST_CELLS)
        values = np.empty(len(own))
        for rows in parts:
            weights = _same(self._table(before[:, rows], noise), own[rows]) * shares[:, None]
            self._require_possible(weights.sum(axis=0) > 0, own[rows])
            outcomes = self._table(after[:, rows], noise)
            values[rows] = self._choose(
                outcomes, weights, None if chances is None else chances[rows]
            )
        return values

    def _rank_by_bisection(self, own: Floats, causes: Floats, chances: Floats | None) -> Floats:
        """A rank in the interval of those whose noise gives each row its own value."""
        lowest, highest = (self.draw(causes, np.full(len(own), r)) for r in _PROBED_RANKS[[0, -1]])
        signs = np.where(highest >= lowest, 1.0, -1.0)
        ends = []
        for passes in (np.greater_equal, np.greater)[: 1 + self.has_ties]:
            ranks = np.full(len(own), 0.5)
            for halving in range(2, _HALVINGS):
                passed = passes(signs * self.draw(causes, ranks), signs * own)
                ranks += np.where(passed, -1, 1) * 2.0**-halving
            ends.append(ranks)
        middles = (ends[0] + ends[-1]) / 2
        reach = np.abs(highest - lowest) * _TOLERANCE
        self._require_possible(np.isclose(self.draw(causes, middles), own, atol=reach), own)
        return middles if chances is None else ends[0] + chances * (ends[-1] - ends[0])

    def _choose(self, outcomes: Floats, weights: Floats, chances: Floats | None) -> Floats:
        if chances is None and self.column.kind == "category":
            shares = [(weights * (outcomes == k)).sum(0) for k in range(len(self.column.levels))]
            return 1.0 * np.argmax(shares, axis=0)
        order, everyone = np.argsort(outcomes, axis=0), np.arange(outcomes.shape[1])
        chances = np.full(len(everyone), 0.5) if chances is None else chances
        chosen = pick(np.take_along_axis(weights, order, 0), chances)
        return outcomes[order[chosen, everyone], everyone]

    def _require_possible(self, possible: Mask, own: Floats) -> None:
        if not possible.all():
            value = plain_values(self.column, own[~possible]).tolist()[0]
            raise InputError(
                f"A row has {value!r} in {self.column.name!r}, which no noise gives with that "
                "row's parents. Correct the row, or the equation."
            )

    def _table(self, causes: Floats, noise: NDArray[Any]) -> Floats:
        """The value for each noise, in rows, and each person, in columns."""
        values = self._apply(np.tile(causes, len(noise)), np.repeat(noise, causes.shape[1]))
        return values.reshape(len(noise), -1)

    def _apply(self, causes: Floats, noise: NDArray[Any]) -> Floats:
        values = self.equation.apply(self.column.name, self.parents, causes, noise)
        if self.column.kind == "number" and values.dtype.kind in "biuf":
            return values.astype(np.float64)
        return floats_of(self.column, values, "returned by its equation")


def _same(values: Floats, own: Floats) -> Mask:
    return np.isclose(values, own, 1e-9, 1e-12)
