"""Put points in the order of a k-d tree, so that runs of them are compact cells."""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel, step

_SAMPLE = 64
_SMALLEST_SPLIT = 4


class Cells(NamedTuple):
    """Consecutive runs of weighted points."""

    starts: Ints
    weights: Ints  # of the points

    def totals(self) -> Ints:
        return np.add.reduceat(self.weights, self.starts)

    def centroids(self, points: Floats) -> Floats:
        sums: Floats = np.add.reduceat(points * self.weights[:, None], self.starts)
        return sums / self.totals()[:, None]


def spatial_order(points: Floats) -> tuple[Ints, Ints]:
    """Return the order, and at each position the size of the cell that was split there, or 0.

    The positions where that size exceeds any bound start cells of at most that many points.
    Cells split at their mean, not their median, which keeps clusters and outliers apart.
    """
    order = np.arange(len(points))
    splits = np.zeros(len(points), np.int64)
    splits[0] = len(points) + 1
    moments = np.empty((2, points.shape[1]))
    while _split_every_cell(points, order, splits, moments):
        pass
    return order, splits


@kernel
def _split_every_cell(points: Floats, order: Ints, splits: Ints, moments: Floats) -> bool:
    start, any_split = 0, False
    for stop in range(1, len(order) + 1):
        if stop < len(order) and splits[stop] == 0:
            continue
        if stop - start >= _SMALLEST_SPLIT:
            axis, mean = _widest_axis(points, order, start, stop, moments)
            middle = start
            for position in range(start, stop):
                point = order[position]
                order[position] = order[middle]
                order[middle] = point
                middle += points[point, axis] < mean
            splits[middle if start < middle < stop else (start + stop) // 2] = stop - start
            any_split = True
        start = stop
    return any_split


@step
def _widest_axis(
    points: Floats, order: Ints, start: int, stop: int, moments: Floats
) -> tuple[int, float]:
    dimension, first = points.shape[1], order[start]
    for axis in range(dimension):
        moments[0, axis] = moments[1, axis] = 0.0
    count = min(stop - start, _SAMPLE)
    for draw in range(count):
        point = order[start + draw * (stop - start) // count]
        for axis in range(dimension):
            value = points[point, axis] - points[first, axis]
            moments[0, axis] += value
            moments[1, axis] += value * value
    widest, best = -1.0, 0
    for axis in range(dimension):
        spread = moments[1, axis] - moments[0, axis] ** 2 / count
        if spread > widest:
            widest, best = spread, axis
    return best, points[first, best] + moments[0, best] / count
