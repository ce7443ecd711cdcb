"""Nearest neighbours among very many points, searched in the boxes of a k-d tree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.pairwise.batches import batches
from mutatis.pairwise.hardware import Hardware
from mutatis.pairwise.neighbours import merged, nearest
from mutatis.progress import reporting

BOX_SIZE = 4000
_SAMPLE = 1000
_QUERIES = 50_000


class _Cut(NamedTuple):
    axis: int
    value: float
    sides: tuple["_Box", "_Box"]  # below the value, and the rest


class _Box(NamedTuple):
    members: Ints
    cut: _Cut | None


class Boxes:
    """Compact boxes of up to `size` points. An answer does not depend on the other queries."""

    def __init__(self, points: Floats, on: Hardware | None = None, size: int = BOX_SIZE) -> None:
        self.points, self.on, self.size = points, on, size
        self.root = self._box(np.arange(len(points)))

    def nearest(self, queries: Floats, count: int, reach: float) -> tuple[Ints, Floats]:
        """As `neighbours.nearest`, but beyond `reach` only a query's own box is searched.

        Where that has too few points, the distance is infinite.
        """
        shape, everyone = (len(queries), min(count, len(self.points))), np.arange(len(queries))
        found, distances = np.zeros(shape, np.int64), np.full(shape, np.inf)
        homes = np.empty(len(queries), np.int64)  # a box is known by its first member

        def search(box: _Box, asking: Ints) -> None:
            for rows in (asking[part] for part in batches(len(asking), _QUERIES)):
                near, apart = nearest(queries[rows], self.points[box.members], count, self.on)
                found[rows], distances[rows] = merged(
                    [(found[rows], distances[rows]), (box.members[near], apart)], shape[1]
                )

        with reporting("Finding neighbours", enabled=False) as report:
            for box, asking in _homes(self.root, queries, everyone):
                report("in their own blocks")
                homes[asking] = box.members[0]
                search(box, asking)
            room = np.minimum(distances[:, -1], reach) ** 2 * (1 + 1e-9)
            for box, asking in self._within(self.root, queries, everyone, room, {}):
                report("in nearby blocks")
                search(box, asking[homes[asking] != box.members[0]])
        return found, distances

    def _box(self, members: Ints) -> _Box:
        if len(members) <= self.size:
            return _Box(members, None)
        axis = int(self.points[members[:: 1 + len(members) // _SAMPLE]].var(axis=0).argmax())
        cells = self.points[members, axis]
        value = float(cells.mean())
        if (below := cells < value).all() or not below.any():
            return _Box(members, None)
        sides = self._box(members[below]), self._box(members[~below])
        return _Box(members, _Cut(axis, value, sides))

    def _within(
        self,
        box: _Box,
        queries: Floats,
        asking: Ints,
        room: Floats,
        spans: dict[int, tuple[float, float]],
    ) -> Iterator[tuple[_Box, Ints]]:
        """The boxes that queries can reach. `room` is the squared distance that each has left."""
        if box.cut is None:
            yield box, asking
            return
        axis, cells = box.cut.axis, queries[asking, box.cut.axis]
        spent = _outside(cells, *spans.get(axis, (-np.inf, np.inf)))
        for side in box.cut.sides:
            theirs = self.points[side.members, axis]
            span = float(theirs.min()), float(theirs.max())
            left = room + spent - _outside(cells, *span)
            if (near := left >= 0).any():
                yield from self._within(
                    side, queries, asking[near], left[near], spans | {axis: span}
                )


def _homes(box: _Box, queries: Floats, asking: Ints) -> Iterator[tuple[_Box, Ints]]:
    if box.cut is None:
        yield box, asking
        return
    below = queries[asking, box.cut.axis] < box.cut.value
    for side, inside in zip(box.cut.sides, (below, ~below), strict=True):
        yield from _homes(side, queries, asking[inside])


def _outside(cells: Floats, low: float, high: float) -> Floats:
    return (cells - np.clip(cells, low, high)) ** 2
