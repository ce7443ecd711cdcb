"""Exact nearest neighbours, in any dimension."""

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.jobs import thread_count
from mutatis.pairwise.cells import spatial_order
from mutatis.pairwise.costs import SquaredDistances, Wanted
from mutatis.pairwise.duplicates import distinct_rows


def nearest(
    queries: Floats, points: Floats, count: int = 1, n_jobs: int | None = None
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
    found, _ = costs.cheapest(wanted, Wanted.nothing(np.zeros(len(points))), thread_count(n_jobs))
    back = np.argsort(query_order)
    return point_order[found.partners[back]], np.sqrt(found.reduced[back]) * scale


def closest(queries: Floats, points: Floats, n_jobs: int | None = None) -> Ints:
    """The nearest point to each query. One that is among the points is found without a search."""
    kept, labels = distinct_rows(np.vstack([points, queries]))
    found = np.full(len(kept), -1)
    found[labels[: len(points)]] = np.arange(len(points))
    new = found < 0
    found[new] = nearest(queries[kept[new] - len(points)], points, 1, n_jobs)[0][:, 0]
    return found[labels[len(points) :]]
