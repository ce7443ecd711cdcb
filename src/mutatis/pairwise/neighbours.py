"""Exact nearest neighbours, in any dimension."""

from collections.abc import Sequence

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.pairwise.cells import spatial_order
from mutatis.pairwise.costs import SquaredDistances, Wanted
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.pairwise.hardware import Hardware


def nearest(
    queries: Floats, points: Floats, count: int = 1, on: Hardware | None = None
) -> tuple[Ints, Floats]:
    """The `count` nearest points to each query and their distances, nearest first.

    Ties are broken the same way for every query, so an answer does not depend on the batch.
    """
    count = min(count, len(points))
    if not len(queries):
        return np.empty((0, count), np.int64), np.empty((0, count))
    largest = max(np.abs(queries).max(), np.abs(points).max())
    scale = float(np.ldexp(1.0, np.frexp(largest)[1]))
    query_order = spatial_order(np.ascontiguousarray(queries))[0]
    point_order = spatial_order(np.ascontiguousarray(points))[0]
    costs = SquaredDistances(queries[query_order] / scale, points[point_order] / scale)
    wanted = Wanted.best(np.zeros(len(queries)), count)._replace(mix_ties=False)
    found, _ = costs.cheapest(wanted, Wanted.nothing(np.zeros(len(points))), on or Hardware.of())
    back = np.argsort(query_order)
    return point_order[found.partners[back]], np.sqrt(found.reduced[back]) * scale


def merged(searches: Sequence[tuple[Ints, Floats]], count: int) -> tuple[Ints, Floats]:
    """The best of what several searches found for the same queries. The earlier wins a tie."""
    found, distances = (np.hstack(parts) for parts in zip(*searches, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(found, order, 1), np.take_along_axis(distances, order, 1)


def equal_rows(queries: Floats, points: Floats) -> Ints:
    """For each query, the point that equals it, or -1."""
    kept, labels = distinct_rows(np.vstack([points, queries]))
    found = np.full(len(kept), -1)
    found[labels[: len(points)]] = np.arange(len(points))
    return found[labels[len(points) :]]


def closest(queries: Floats, points: Floats, on: Hardware | None = None) -> Ints:
    """The nearest point to each query. One that is among the points is found without a search."""
    found = equal_rows(queries, points)
    if len(new := np.flatnonzero(found < 0)):
        kept, labels = distinct_rows(queries[new])
        found[new] = nearest(queries[new[kept]], points, 1, on)[0][labels, 0]
    return found
