"""Lay points out for the kernels, and share their rows among threads."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.jobs import run_in_lanes
from mutatis.pairwise.gaussian import kernels
from mutatis.pairwise.gaussian.blocks import COLUMNS_AT_ONCE, NO_LEVEL
from mutatis.pairwise.gaussian.formulas import FORMULAS
from mutatis.pairwise.gaussian.lanes import LANES

Result = TypeVar("Result")

# Up to this dimension distances are exact differences, and boxes rule pairs out. Above it, they
# round like the squared norms.
LOW_DIMENSION = 8
# Multiply-adds in one task: enough to pay for a thread, and few enough that Ctrl-C is seen.
_LEAST_WORK, _MOST_WORK = 1e7, 5e8
_TASKS_AT_ONCE = 16
# The most that all the skipped pairs of a normalised row add up to, as a power of two.
_LOST = {4: -16.0, 8: -44.0}


class Packed(NamedTuple):
    """Points, their levels and their vectors, in blocks of 16. Quickest in spatial order."""

    blocks: Any  # (blocks, channels, 16), padded with at least one copy of the last point
    size: int
    dimension: int
    handicaps: Floats | None = None  # of columns: taken from each level, padding included

    def set_levels(self, levels: Floats) -> None:
        padded = np.empty(len(self.blocks) * LANES)
        padded[: self.size], padded[self.size :] = levels, levels[-1]
        lines = padded.reshape(-1, LANES)
        self.blocks[:, 0] = lines if self.handicaps is None else lines - self.handicaps

    def as_columns(self) -> "Packed":
        """A copy in which the padding counts for nothing."""
        blocks = self.blocks.copy()
        axes = blocks[:, 1 : 1 + (0 if _known(self) else self.dimension)]
        handicaps = np.einsum("bal,bal->bl", axes, axes, dtype=np.float64)
        handicaps[-1, self.size % LANES :] = -NO_LEVEL
        blocks[:, 0] -= handicaps
        return Packed(blocks, self.size, self.dimension, handicaps)

    def sample(self, every: int) -> "Packed":
        """Some whole blocks of these columns, and the last."""
        blocks = np.ascontiguousarray(self.blocks[::-every][::-1])
        return Packed(blocks, (len(blocks) - 1) * LANES + self.size % LANES, self.dimension)


def pack(points: Floats, *vectors: Floats, levels: Floats | float = 0.0, dtype: Any) -> Packed:
    """As the rows of a sweep."""
    size, dimension = points.shape
    table = np.empty((1 + dimension * (1 + len(vectors)), (size // LANES + 1) * LANES), dtype)
    table[0, :size] = levels
    for position, part in enumerate((points, *vectors)):
        table[1 + position * dimension : 1 + (position + 1) * dimension, :size] = part.T
    table[:, size:] = table[:, size - 1 : size]
    blocks = np.ascontiguousarray(table.reshape(len(table), -1, LANES).transpose(1, 0, 2))
    return Packed(blocks, size, dimension)


def sums(
    formula: str, rows: Packed, columns: Packed, threads: int, cutoff: float | None = None
) -> list[Floats]:
    """For each row, the sum of its kernels, then each of the formula's vectors.

    Kernels under 2 ** cutoff count as 0. The default suits rows whose kernels add up to about 1.
    """
    width = 1 + FORMULAS[formula].outputs * rows.dimension
    out = np.empty((len(rows.blocks) * LANES, width))
    sum_rows = kernels.summer(formula, _known(rows))
    list(_shared(lambda *task: sum_rows(*task, out), rows, columns, threads, width, cutoff))
    starts = range(1, width, rows.dimension)
    return [out[: rows.size, 0], *(out[: rows.size, k : k + rows.dimension] for k in starts)]


def normalise(
    rows: Packed, columns: Packed, threads: int, masses: Floats | None = None, power: float = 0.0
) -> tuple[Floats, Floats]:
    """Set each row's level so that its kernels add up to 1. A level that was near saves time.

    Returns the log2 of each row's sum at level 0. With `masses`, each row then spreads
    mass * sum ** power over the columns by its kernels, and the columns' totals come second.
    """
    logs, padded = np.empty(len(rows.blocks) * LANES), np.zeros(len(rows.blocks) * LANES)
    padded[: rows.size] = 0.0 if masses is None else masses
    width = 0 if masses is None else len(columns.blocks) * LANES
    normalise_rows = kernels.normaliser(_known(rows))

    def task(work: kernels.Workspace, start: int, stop: int) -> Floats:
        totals = np.zeros(width)
        normalise_rows(work, start, stop, padded, power, logs, totals)
        return totals

    totals = sum(_shared(task, rows, columns, threads), np.zeros(width))
    return logs[: rows.size], totals[: columns.size]


def draw(rows: Packed, columns: Packed, threads: int, lots: Floats, count: int) -> Ints:
    """For each row, `count` columns in proportion to its kernels, evenly spaced from its lot."""
    drawn = np.empty((len(rows.blocks) * LANES, count), np.int64)
    lots, draw_rows = np.resize(lots, len(drawn)), kernels.drawer(_known(rows))
    list(_shared(lambda *task: draw_rows(*task, lots, drawn), rows, columns, threads))
    return drawn[: rows.size]


def _known(rows: Packed) -> int:
    return rows.dimension if rows.dimension <= LOW_DIMENSION else 0


def _shared(
    task: Callable[[kernels.Workspace, int, int], Result],
    rows: Packed,
    columns: Packed,
    threads: int,
    width: int = 1,
    cutoff: float | None = None,
) -> Iterator[Result]:
    """The tasks' results in order. They are cut without regard to threads, so sums repeat."""
    blocks = len(rows.blocks)
    work = rows.size * columns.size * (10 + rows.dimension + width)
    count = max(min(work / _LEAST_WORK, _TASKS_AT_ONCE), work / _MOST_WORK)
    count = min(blocks, 2 * round(count / 2) or 1)
    spans = [(k * blocks // count, (k + 1) * blocks // count) for k in range(count)]
    if cutoff is None:
        cutoff = _LOST[rows.blocks.itemsize] - math.log2(columns.size)
    spaces = [_workspace(rows, columns, width, cutoff) for _ in range(min(threads, count))]
    for first in range(0, count, _TASKS_AT_ONCE):
        batch = spans[first : first + _TASKS_AT_ONCE]
        yield from run_in_lanes(lambda lane, span: task(spaces[lane], *span), batch, len(spaces))


def _workspace(rows: Packed, columns: Packed, width: int, cutoff: float) -> kernels.Workspace:
    dtype, slots = rows.blocks.dtype, len(columns.blocks) * LANES + COLUMNS_AT_ONCE
    return kernels.Workspace(
        rows.blocks,
        columns.blocks,
        rows.dimension,
        float(cutoff),
        np.empty(slots, np.int64),
        np.empty(slots, np.int64),
        np.empty((3, rows.dimension), dtype),
        np.empty(LANES),
        np.empty(LANES, dtype),
        np.empty((1 + width, LANES), dtype),
        np.empty((1 + width, LANES)),
        np.empty((slots if width == 1 else kernels.RUN, LANES), dtype),
    )
