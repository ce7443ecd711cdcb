"""Two kinds of n x m cost behind one interface: squared distances, and a given matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.jobs import run_in_lanes
from mutatis.pairwise import screening, sweeps
from mutatis.pairwise.cells import Cells
from mutatis.pairwise.hardware import Hardware
from mutatis.pairwise.sweeps import UNLIMITED, Shortlists
from mutatis.pairwise.tiles import Tiles, tile

# Multiply-adds in one task: some milliseconds, so that lanes balance and Ctrl-C is seen.
_TASK_WORK = 3e7
_GOLDEN_RATIO = 0.6180339887498949


class Wanted(NamedTuple):
    """What one side asks of a sweep: for each point, `length` partners below `limit`."""

    potentials: Floats  # (n, 2)
    length: int = 1
    limit: float = -UNLIMITED
    # Mixed ties keep points from all picking the same few partners, but depend on position.
    mix_ties: bool = True

    @classmethod
    def nothing(cls, potentials: Floats) -> "Wanted":
        """Only lend plain (n,) potentials to the other side's search."""
        return cls(np.column_stack([potentials, np.zeros(len(potentials))]))

    @classmethod
    def best(cls, potentials: Floats, count: int) -> "Wanted":
        return cls.nothing(potentials)._replace(length=count, limit=UNLIMITED)


class Costs(ABC):
    """The cost of every pair, never all in memory unless the user brought them."""

    shape: tuple[int, int]

    @abstractmethod
    def between(self, rows: Ints, columns: Ints) -> Floats:
        """Costs of the listed pairs."""

    @abstractmethod
    def merged(self, rows: Cells | None, columns: Cells | None) -> Self:
        """The costs after each cell of a side has become one point."""

    @abstractmethod
    def _tasks(self) -> Sequence[Ints]: ...

    @abstractmethod
    def _sweep(self, task: Ints, rows: Shortlists, columns: Shortlists) -> None: ...

    def cheapest(
        self, rows: Wanted, columns: Wanted, on: Hardware
    ) -> tuple[Shortlists, Shortlists]:
        """Each row's and each column's partners of least reduced cost, in one sweep."""
        tasks = self._tasks()
        row_lists = _empty_lists(rows)
        # A row belongs to one task, but every lane meets every column.
        by_lane = [_empty_lists(columns) for _ in range(min(on.threads, len(tasks)))]
        run_in_lanes(
            lambda lane, task: self._sweep(task, row_lists, by_lane[lane]), tasks, len(by_lane)
        )
        for other in by_lane[1:]:
            sweeps.merge_shortlists(by_lane[0], other)
        return row_lists, by_lane[0]


class SquaredDistances(Costs):
    """Between two clouds with coordinates of at most about 1. Quickest in spatial order."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self.x, self.y = np.ascontiguousarray(x), np.ascontiguousarray(y)
        self.shape = len(x), len(y)

    def between(self, rows: Ints, columns: Ints) -> Floats:
        costs = np.empty(len(rows))
        sweeps.squared_distances(self.x, self.y, rows, columns, costs)
        return costs

    def merged(self, rows: Cells | None, columns: Cells | None) -> Self:
        return type(self)(
            rows.centroids(self.x) if rows else self.x,
            columns.centroids(self.y) if columns else self.y,
        )

    def cheapest(
        self, rows: Wanted, columns: Wanted, on: Hardware
    ) -> tuple[Shortlists, Shortlists]:
        if not on.device:
            return super().cheapest(rows, columns, on)
        lists = _empty_lists(rows), _empty_lists(columns)
        screening.sweep(self.x, self.y, *lists, on)
        return lists

    @cached_property
    def _tiles(self) -> tuple[Tiles, Tiles, Ints]:
        x, y = tile(self.x, -2.0), tile(self.y, 1.0)
        return x, y, _scattered(len(y.radii))

    def _tasks(self) -> Sequence[Ints]:
        tiles = len(self._tiles[0].radii)
        work = self.shape[0] * self.shape[1] * (self.x.shape[1] + 10)
        return np.array_split(_scattered(tiles), min(tiles, 1 + int(work / _TASK_WORK)))

    def _sweep(self, task: Ints, rows: Shortlists, columns: Shortlists) -> None:
        x, y, y_order = self._tiles
        width = x.offsets.shape[2]
        scratch = np.empty((2, width)), np.empty((4, width), np.float32)
        sweeps.sweep_tiles(x, y, rows, columns, task, y_order, *scratch)


class CostMatrix(Costs):
    """Any costs of at most about 1, stored in full."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = np.ascontiguousarray(matrix)
        self.shape = matrix.shape[0], matrix.shape[1]

    def between(self, rows: Ints, columns: Ints) -> Floats:
        return self.matrix[rows, columns]

    def merged(self, rows: Cells | None, columns: Cells | None) -> Self:
        matrix = self.matrix[rows.starts] if rows else self.matrix
        return type(self)(matrix[:, columns.starts] if columns else matrix)

    def _tasks(self) -> Sequence[Ints]:
        count = min(self.shape[0], 1 + int(20 * self.matrix.size / _TASK_WORK))
        return np.array_split(np.arange(self.shape[0]), count)

    def _sweep(self, task: Ints, rows: Shortlists, columns: Shortlists) -> None:
        sweeps.sweep_matrix(self.matrix, rows, columns, task[0], task[-1] + 1)


def _empty_lists(wanted: Wanted) -> Shortlists:
    shape = len(wanted.potentials), wanted.length
    lists = Shortlists(
        wanted.potentials,
        np.full(shape, wanted.limit),
        np.full(shape, sweeps.NOBODY, np.int32),
        np.empty(shape[0], np.float32),
        7919 if wanted.mix_ties else 0,
    )
    sweeps.reset_limits(lists)
    return lists


def _scattered(count: int) -> Ints:
    """An order that jumps about. In spatial order, each tile would beat the one before it."""
    return np.argsort(np.arange(count) * _GOLDEN_RATIO % 1.0)
