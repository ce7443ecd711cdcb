"""How far two samples are from having one distribution."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.compiling import kernel
from mutatis.maps.clouds import Cloud

_MOST_AXES = 64
_OBLIQUE_DIRECTIONS = 32


def slicing_directions(pooled: Cloud, rng: np.random.Generator) -> Floats:
    """Axes, which show marginals, and oblique directions, which show dependence, as columns."""
    covariance = pooled.covariance()
    dimension = len(covariance)
    axes = np.eye(dimension)[:, rng.permutation(dimension)[:_MOST_AXES]]
    spreads = np.sqrt(np.diag(covariance))
    oblique = rng.normal(size=(dimension, _OBLIQUE_DIRECTIONS if dimension > 1 else 0))
    directions = np.hstack([axes, oblique / np.where(spreads > 0, spreads, 1.0)[:, None]])
    lengths = np.sqrt(np.maximum(((covariance @ directions) * directions).sum(axis=0), 0))
    return directions / np.where(lengths > 0, lengths, 1.0)


class Slices:
    """A cloud's projections on some directions, sorted once for many comparisons."""

    def __init__(self, cloud: Cloud, directions: Floats) -> None:
        self.cloud, self.directions = cloud, directions
        self.values, self.shares = self._of(cloud)

    def energies(self, other: Cloud) -> Floats:
        """The energy distance from another cloud, along each direction."""
        found = np.empty(len(self.values))
        _energies(*self._of(other), self.values, self.shares, found)
        return found

    def noise(self, other: Cloud) -> Floats:
        """The expected energies if `other` were another sample from this distribution."""
        count = self.values.shape[1]
        mean_difference = self.values @ np.linspace(-2, 2, count) / count
        sizes = [weighted.effective_size(cloud.weights) for cloud in (other, self.cloud)]
        return mean_difference * (1 / sizes[0] + 1 / sizes[1])

    def _of(self, cloud: Cloud) -> tuple[Floats, Floats]:
        return weighted.sorted_rows(self.directions.T @ cloud.points.T, cloud.weights)


def sliced_energies(a: Cloud, b: Cloud, directions: Floats) -> Floats:
    return Slices(b, directions).energies(a)


def sampling_noise(a: Cloud, b: Cloud, directions: Floats) -> Floats:
    return Slices(b, directions).noise(a)


@kernel
def _energies(a: Floats, a_shares: Floats, b: Floats, b_shares: Floats, found: Floats) -> None:
    """Merge two sorted rows, and integrate the squared gap of their distribution functions."""
    n, m = a.shape[1], b.shape[1]
    for row in range(len(found)):
        a_row, b_row = min(row, len(a_shares) - 1), min(row, len(b_shares) - 1)
        i, j, total, last = 0, 0, 0.0, a[row, 0]
        while i < n and j < m:
            value, from_a = min(a[row, i], b[row, j]), int(a[row, i] <= b[row, j])
            total += (a_shares[a_row, i] - b_shares[b_row, j]) ** 2 * (value - last)
            i, j, last = i + from_a, j + 1 - from_a, value
        for k in range(i, n):
            total, last = total + (1 - a_shares[a_row, k]) ** 2 * (a[row, k] - last), a[row, k]
        for k in range(j, m):
            total, last = total + (1 - b_shares[b_row, k]) ** 2 * (b[row, k] - last), b[row, k]
        found[row] = 2 * total
