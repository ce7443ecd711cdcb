"""Laws whose noise a row does not reveal: categories, and ordered values with ties."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.causal.structural.laws import Cases, Law, Observed, pick
from mutatis.causal.structural.regressions import Regression, classify
from mutatis.errors import InputError

MOST_LEVELS = 200
BANDS = 20


@dataclass(frozen=True)
class CategoricalLaw(Law):
    """The Gumbel-max mechanism, which depends on no order of the levels."""

    regression: Regression
    count: int

    @classmethod
    def fit(cls, cases: Cases, estimator: Any) -> "CategoricalLaw":
        if (count := len(cases.column.levels)) > MOST_LEVELS:
            raise InputError(
                f"Column {cases.column.name!r} has {count:,} levels, and one with parents can "
                f"have {MOST_LEVELS}. Merge its rare levels, or remove the edges into it."
            )
        return cls(classify(cases, cases.values.astype(int), estimator), count)

    @property
    def name(self) -> str:
        return f"categorical, {self.regression.name}"

    def draw(self, causes: Floats, chances: Floats) -> Floats:
        return 1.0 * pick(self._shares(causes), chances)

    def rank(self, causes: Floats, own: Floats, chances: Floats) -> Floats:
        return _rank_within(self._shares(causes), own.astype(int), chances)

    def moved(self, own: Floats, before: Floats, after: Floats, chances: Floats | None) -> Floats:
        shares = gumbel_counterfactual(self._shares(before), self._shares(after), own.astype(int))
        return 1.0 * (shares.argmax(axis=0) if chances is None else pick(shares, chances))

    def misses(self, causes: Floats, own: Floats) -> Floats:
        return ((self._shares(causes) - (np.arange(self.count)[:, None] == own)) ** 2).sum(axis=0)

    def _shares(self, causes: Floats) -> Floats:
        return self.regression.shares(causes, self.count)


def gumbel_counterfactual(before: Floats, after: Floats, own: Ints) -> Floats:
    """The exact chance of each level under the shares `after`, given `own` under `before`.

    Levels race on exponential clocks. With r = before / after and H(s) = sum of after (s - r)+,
    the own level wins again with chance 1 / (1 + H(r_own)), and a level j of lower r with
    after_j times the integral of 1 / (1 + H)^2 from r_j to r_own. H is linear between the r.
    """
    everyone, ratios = np.arange(len(own)), before / after
    order = np.argsort(ratios, axis=0)
    knots = np.minimum(np.take_along_axis(ratios, order, 0), ratios[own, everyone])
    rates, widths = np.take_along_axis(after, order, 0), np.diff(knots, axis=0, prepend=knots[:1])
    heights = 1 + np.cumsum((np.cumsum(rates, axis=0) - rates) * widths, axis=0)
    pieces = widths[1:] / (heights[1:] * heights[:-1])
    shares = np.zeros_like(after)
    np.put_along_axis(shares, order[:-1], rates[:-1] * np.cumsum(pieces[::-1], axis=0)[::-1], 0)
    shares[own, everyone] = 1 / heights[-1]
    return shares


@dataclass(frozen=True)
class OrdinalLaw(Law):
    """Keeps the conditional quantile, which a tied value gives only as an interval.

    The parents set the share of each band of values. Within a band, values are as in the table.
    """

    regression: Regression
    pooled: Observed
    edges: Floats  # of the bands, as ranks in `pooled`

    @classmethod
    def fit(cls, cases: Cases, estimator: Any) -> "OrdinalLaw":
        pooled = Observed.fit(cases)
        bands = _bands(np.diff(pooled.up_to, prepend=0.0))
        edges = np.append(0.0, pooled.up_to[np.diff(bands, append=len(bands)) > 0])
        labels = bands[np.searchsorted(pooled.values, cases.values)]
        return cls(classify(cases, labels, estimator), pooled, edges)

    @property
    def name(self) -> str:
        return f"ordinal, {self.regression.name}"

    def expected(self, causes: Floats) -> Floats:
        masses = np.diff(self.pooled.up_to, prepend=0.0)
        bands = self._band_of(self.pooled.up_to - masses / 2)
        means = weighted.means_by(bands, self.pooled.values, masses)
        return np.cumsum(self._shares(causes) * means[:, None], axis=0)[-1]

    def draw(self, causes: Floats, chances: Floats) -> Floats:
        shares, everyone = self._shares(causes), np.arange(len(chances))
        bands = pick(shares, chances)
        within = (chances - _rank_within(shares, bands, 0.0)) / shares[bands, everyone]
        steps = np.clip(within, 0, 1 - 1e-9) * np.diff(self.edges)[bands]
        return self.pooled.at(self.edges[bands] + steps)

    def rank(self, causes: Floats, own: Floats, chances: Floats) -> Floats:
        ranks = self.pooled.rank_of(own, chances)
        bands = self._band_of(ranks)
        within = (ranks - self.edges[bands]) / np.diff(self.edges)[bands]
        return _rank_within(self._shares(causes), bands, within)

    def moved(self, own: Floats, before: Floats, after: Floats, chances: Floats | None) -> Floats:
        chances = np.full(len(own), 0.5) if chances is None else chances
        values = self.draw(after, self.rank(before, own, chances))
        # A value that the table never had does not snap to its neighbour.
        return np.where(values == self.pooled.at(self.pooled.rank_of(own, 0.5)), own, values)

    def _band_of(self, ranks: Floats) -> Ints:
        return np.searchsorted(self.edges[1:-1], ranks, "right")

    def _shares(self, causes: Floats) -> Floats:
        return self.regression.shares(causes, len(self.edges) - 1)


def _bands(masses: Floats) -> Ints:
    """The band of each distinct value. A heavy value is alone in its band."""
    if len(masses) <= BANDS:
        return np.arange(len(masses))
    heavy = masses >= 1 / BANDS
    light = np.where(heavy, 0.0, masses)
    even = np.floor((np.cumsum(light) - light / 2) / light.sum() * max(4, BANDS // 2 - heavy.sum()))
    return np.append(0, np.cumsum((np.diff(even) > 0) | heavy[1:] | heavy[:-1]))


def _rank_within(shares: Floats, rows: Ints, within: Floats | float) -> Floats:
    everyone = np.arange(len(rows))
    return np.cumsum(shares, axis=0)[rows, everyone] - (1 - within) * shares[rows, everyone]
