"""The three sweeps. They share their rows among threads, or hand them to a device."""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.jobs import run_in_lanes
from mutatis.pairwise.gaussian import kernels, tensors
from mutatis.pairwise.gaussian.blocks import COLUMNS_AT_ONCE
from mutatis.pairwise.gaussian.formulas import FORMULAS
from mutatis.pairwise.gaussian.lanes import LANES
from mutatis.pairwise.gaussian.packing import Packed
from mutatis.pairwise.hardware import Hardware

Result = TypeVar("Result")

# Multiply-adds in one task: enough to pay for a thread, and few enough that Ctrl-C is seen.
_LEAST_WORK, _MOST_WORK = 1e7, 5e8
_TASKS_AT_ONCE = 16
# The most that all the skipped pairs of a normalised row add up to, as a power of two.
_LOST = {4: -16.0, 8: -44.0}


def sums(
    formula: str, rows: Packed, columns: Packed, on: Hardware, cutoff: float | None = None
) -> list[Floats]:
    """For each row, the sum of its kernels, then each of the formula's vectors.

    Kernels under 2 ** cutoff may count as 0. The default suits rows that add up to about 1.
    """
    width = 1 + FORMULAS[formula].outputs * rows.dimension
    if on.device:
        out = tensors.sums(formula, rows, columns, on)
    else:
        out = np.empty((len(rows.blocks) * LANES, width))
        sum_rows = kernels.summer(formula, rows.known)
        list(_shared(lambda *task: sum_rows(*task, out), rows, columns, on.threads, width, cutoff))
    starts = range(1, width, rows.dimension)
    return [out[: rows.size, 0], *(out[: rows.size, k : k + rows.dimension] for k in starts)]


def normalise(
    rows: Packed, columns: Packed, on: Hardware, masses: Floats | None = None, power: float = 0.0
) -> tuple[Floats, Floats]:
    """Set each row's level so that its kernels add up to 1. A level that was near saves time.

    Returns the log2 of each row's sum at level 0. With `masses`, each row then spreads
    mass * sum ** power over the columns by its kernels, and the columns' totals come second.
    """
    if on.device:
        return tensors.normalise(rows, columns, on, masses, power)
    logs, padded = np.empty(len(rows.blocks) * LANES), np.zeros(len(rows.blocks) * LANES)
    padded[: rows.size] = 0.0 if masses is None else masses
    width = 0 if masses is None else len(columns.blocks) * LANES
    normalise_rows = kernels.normaliser(rows.known)

    def task(work: kernels.Workspace, start: int, stop: int) -> Floats:
        totals = np.zeros(width)
        normalise_rows(work, start, stop, padded, power, logs, totals)
        return totals

    totals = sum(_shared(task, rows, columns, on.threads), np.zeros(width))
    return logs[: rows.size], totals[: columns.size]


def draw(rows: Packed, columns: Packed, on: Hardware, lots: Floats, count: int) -> Ints:
    """For each row, `count` columns in proportion to its kernels, evenly spaced from its lot."""
    if on.device:
        return tensors.draw(rows, columns, on, lots, count)
    drawn = np.empty((len(rows.blocks) * LANES, count), np.int64)
    lots, draw_rows = np.resize(lots, len(drawn)), kernels.drawer(rows.known)
    list(_shared(lambda *task: draw_rows(*task, lots, drawn), rows, columns, on.threads))
    return drawn[: rows.size]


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
