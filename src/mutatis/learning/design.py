"""The rows that a linear score multiplies, whitened. A large table's are never all in memory."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import linalg

from mutatis.arrays import Floats, Ints
from mutatis.learning.pairs import PairSet
from mutatis.pairwise.batches import batches, in_batches
from mutatis.progress import reporting

_MOST_HELD = 30_000_000  # numbers


class Design:
    """The terms of each point of a `PairSet`, in sums over batches of points.

    Attributes
    ----------
    basis : the weights that a fit may mix: the intercept, then whitened directions.
    """

    def __init__(
        self, pairs: PairSet, terms: Callable[[Floats], Floats], groups: Ints | None
    ) -> None:
        """`terms` expands points, with a 1 first. Given `groups`, the basis has only directions
        in which all have the same mean: Zafar's zero covariance."""
        self.pairs, self.count = pairs, len(pairs.points)
        self._terms: Callable[[slice | Ints], Floats] = lambda rows: terms(pairs.points[rows])
        if self.count * terms(pairs.points[:1]).size <= _MOST_HELD:
            self._terms = terms(pairs.points).__getitem__
            self.basis = self._basis(groups)
            self._terms = in_batches(self._whitened, self.count).__getitem__
            self._mix = None
        else:
            self._mix = self.basis = self._basis(groups)

    def scores(self, weights: Floats) -> Floats:
        mixed = weights if self._mix is None else self._mix @ weights
        return in_batches(lambda part: self._terms(part) @ mixed, self.count)

    def pulled(self, slopes: Floats) -> Floats:
        """From slopes in each point's scores to slopes in the weights."""
        total = _summed(lambda part: self._terms(part).T @ slopes[part], self.count)
        return total if self._mix is None else self._mix.T @ total

    def moments(self, weights: Floats) -> Floats:
        """The weighted second moments of the first points, which are the people."""

        def of(part: slice) -> Floats:
            rows = self._terms(part)
            return _gram(rows if self._mix is None else rows - self._centre, weights[part])

        return self._turned(_summed(of, len(weights)))

    def pair_moments(self, weights: Floats) -> Floats:
        """The same for the differences within pairs."""
        person, partner = self.pairs.person, self.pairs.partner

        def of(part: slice) -> Floats:
            return _gram(self._terms(person[part]) - self._terms(partner[part]), weights[part])

        return self._turned(_summed(of, len(weights)))

    def _whitened(self, rows: slice | Ints) -> Floats:
        return self._terms(rows) @ self.basis

    def _turned(self, moments: Floats) -> Floats:
        """Whitening the sum costs far less than whitening each row. Centring keeps its digits."""
        if self._mix is None:
            return moments
        axes = linalg.block_diag(1.0, self._mix[1:, 1:])
        return np.asarray(axes.T @ moments @ axes)

    def _basis(self, groups: Ints | None) -> Floats:
        centre = _summed(lambda part: self._terms(part)[:, 1:].sum(axis=0), self.count) / self.count
        self._centre = np.append(0.0, centre)

        def spread(part: slice) -> Floats:
            centred = self._terms(part)[:, 1:] - centre
            return centred.T @ centred

        axes = _whitening(_summed(spread, self.count) / self.count)
        if groups is not None and axes.size:
            members = (groups == np.unique(groups)[:, None]) * self.pairs.shares
            members /= members.sum(axis=1, keepdims=True)
            means = _summed(lambda part: members[:, part] @ self._terms(part)[:, 1:], len(groups))
            axes = axes @ linalg.null_space((means[1:] - means[0]) @ axes)
        return np.block([[1.0, -centre @ axes], [np.zeros((len(axes), 1)), axes]])


def whitening(points: Floats) -> Floats:
    """Takes centred points to uncorrelated axes of unit variance, dropping redundant ones."""
    return _whitening(points.T @ points / len(points))


def _whitening(moments: Floats) -> Floats:
    spreads = np.sqrt(np.diag(moments))
    spreads[spreads <= 1e-12] = np.inf
    variances, axes = np.linalg.eigh(moments / np.outer(spreads, spreads))
    kept = variances > 1e-10
    return axes[:, kept] / np.sqrt(variances[kept]) / spreads[:, None]


def _summed(work: Callable[[slice], Floats], count: int) -> Floats:
    with reporting("Summing", enabled=False) as report:

        def reported(part: slice) -> Floats:
            report(f"{part.start:,} of {count:,} rows")
            return work(part)

        return reduce(np.add, map(reported, batches(count)))


def _gram(rows: Floats, weights: Floats) -> Floats:
    if (weights < 0).any():
        return rows.T @ (weights[:, None] * rows)
    scaled = np.sqrt(weights)[:, None] * rows
    return scaled.T @ scaled  # BLAS does half the work for a matrix times itself
