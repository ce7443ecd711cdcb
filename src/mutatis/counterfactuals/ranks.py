"""Carry a number column with heavy ties or gaps, such as capital gains, by rank."""

import numpy as np
from scipy.special import chdtrc

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.counterfactuals.levels import SIGNIFICANCE, Sample, shares_differ


class RankCoupling:
    """Each value keeps its rank. Within a tie, and for who gains or loses a gap, chance decides."""

    def __init__(self, column: int, own: Sample, other: Sample) -> None:
        self.columns = [column]
        self.own, self.other = (
            _Column(side.values[:, column], side.weights) for side in (own, other)
        )
        gaps = [np.array([side.gap_share, 1 - side.gap_share]) for side in (self.own, self.other)]
        self.gaps_differ = shares_differ(gaps, (own, other))
        self.values_differ = _distributions_differ(self.own, self.other)
        self.differs = self.gaps_differ or self.values_differ

    def __call__(self, values: Floats, numbers: Floats, chances: Floats) -> Floats:
        cells, own, other = values[:, self.columns[0]], self.own, self.other
        if not len(other.values):
            return np.full((*chances.shape, 1), np.nan)
        gaps, moved = np.isnan(cells), cells
        if len(own.values) and (self.values_differ or not self.differs):
            moved = np.where(gaps, np.nan, other.at(own.rank(cells, chances)))
        if self.gaps_differ:
            change = other.gap_share - own.gap_share
            other_chances = chances * 1021 % 1  # as good as independent of the rank in a tie
            filled = gaps & (other_chances * own.gap_share < -change)
            emptied = ~gaps & (other_chances * (1 - own.gap_share) < change)
            moved = np.where(filled, other.at(chances), np.where(emptied, np.nan, moved))
        return moved[..., None]


class _Column:
    def __init__(self, cells: Floats, weights: Floats) -> None:
        present = ~np.isnan(cells)
        self.gap_share = weighted.mean((~present).astype(float), weights)
        self.values: Floats = np.empty(0)
        self.up_to: Floats = np.empty(0)
        self.size = 0.0
        if present.any():
            self.values, _, self.up_to = weighted.rank_spans(cells[present], weights[present])
            self.size = weighted.effective_size(weights[present])

    def rank(self, cells: Floats, chances: Floats) -> Floats:
        edges = np.append(0.0, self.up_to)
        low = edges[np.searchsorted(self.values, cells)]
        high = edges[np.searchsorted(self.values, cells, "right")]
        return low + chances * (high - low)

    def at(self, ranks: Floats) -> Floats:
        return self.values[np.searchsorted(self.up_to[:-1], ranks)]


def _distributions_differ(own: _Column, other: _Column) -> bool:
    """The largest standardised difference between the two distribution functions, at a few cuts."""
    if not len(own.values) or not len(other.values):
        return False
    ranks = np.array([0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99])
    cuts = np.union1d(own.at(ranks), other.at(ranks))
    a, b = (side.rank(cuts, np.ones(len(cuts))) for side in (own, other))
    pooled = (a * own.size + b * other.size) / (own.size + other.size)
    variances = pooled * (1 - pooled) * (1 / own.size + 1 / other.size)
    largest = ((a - b) ** 2 / np.maximum(variances, 1e-12)).max()
    return bool(chdtrc(1, largest) * min(len(cuts), len(ranks)) < SIGNIFICANCE)
