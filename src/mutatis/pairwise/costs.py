"""Two kinds of n x m cost behind one interface: squared distances, and a given matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.jobs import run_in_lanes
from mutatis.pairwise import screening, sweeps
from mutatis.pairwise.cells import Cells
from mutatis.pairwise.hardware import Hardware
from mutatis.pairwise.sweeps import UNLIMITED, Shortlists
from mutatis.pairwise.tiles import Tiled

# Multiply-adds in one task: some milliseconds, so that lanes balance and Ctrl-C is seen.
_TASK_WORK = 3e7
_WORTH_TILING = 2e5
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

    def __init__(self, x: Floats | Tiled, y: Floats | Tiled) -> None:
        self._rows = x if isinstance(x, Tiled) else Tiled(x, -2.0)
        self._columns = y if isinstance(y, Tiled) else Tiled(y, 1.0)
        self.x, self.y = self._rows.points, self._columns.points
        self.shape = len(self.x), len(self.y)

    def between(self, rows: Ints, columns: Ints) -> Floats:
        costs = np.empty(len(rows))
        sweeps.squared_distances(self.x, self.y, rows, columns, costs)
        return costs

    def merged(self, rows: Cells | None, columns: Cells | None) -> Self:
        return type(self)(
            rows.centroids(self.x) if rows else self._rows,
            columns.centroids(self.y) if columns else self._columns,
        )

    def cheapest(
        self, rows: Wanted, columns: Wanted, on: Hardware
    ) -> tuple[Shortlists, Shortlists]:
        if not on.device and self._work > _WORTH_TILING:
            return super().cheapest(rows, columns, on)
        lists = _empty_lists(rows), _empty_lists(columns)
        if on.device:
            screening.sweep(self.x, self.y, *lists, on)
        else:
            sweeps.sweep_pairs(self.x, self.y, *lists, *np.indices(self.shape).reshape(2, -1))
        return lists

    @property
    def _work(self) -> int:
        return self.shape[0] * self.shape[1] * (self.x.shape[1] + 10)

    def _tasks(self) -> Sequence[Ints]:
        # Both sides are tiled here, before the lanes start.
        tiles, _ = (len(side.tiles.radii) for side in (self._rows, self._columns))
        return np.array_split(_scattered(tiles), min(tiles, 1 + int(self._work / _TASK_WORK)))

    def _sweep(self, task: Ints, rows: Shortlists, columns: Shortlists) -> None:
        x, y = self._rows.tiles, self._columns.tiles
        width = x.offsets.shape[2]
        scratch = np.empty((2, width)), np.empty((4, width), np.float32)
        sweeps.sweep_tiles(x, y, rows, columns, task, _scattered(len(y.radii)), *scratch)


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


@lru_cache(maxsize=8)
def _scattered(count: int) -> Ints:
    """An order that jumps about. In spatial order, each tile would beat the one before it."""
    return np.argsort(np.arange(count) * _GOLDEN_RATIO % 1.0)
