"""Loops over blocks of rows, compiled once for each formula and small dimension."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel, step
from mutatis.pairwise.gaussian.blocks import COLUMNS_AT_ONCE, add_pairs, lane_product, within_reach
from mutatis.pairwise.gaussian.lanes import LANES
from mutatis.pairwise.vectors import lowest_bit

RUN = 256  # terms added in the working precision before they join a double
_BOUND_MARGIN = 0.5  # covers the rounding of a box's bound
# A row's sum is trusted between these. Outside, its level was a bad guess and terms were lost.
_LEAST_SUM, _MOST_SUM = 2.0**-4, 2.0**60
_ATTEMPTS = 5


class Workspace(NamedTuple):
    """What one thread reads and scribbles on. The last column is always padding."""

    rows: Any
    columns: Any
    dimension: int
    cutoff: float
    listed: Ints  # (columns + COLUMNS_AT_ONCE,): where each column in reach starts in `columns`
    numbers: Ints  # the same columns' numbers
    box: Any  # (3, d)
    residuals: Floats  # (16,)
    factors: Any  # (16,)
    run_sums: Any  # (lines, 16)
    sums: Floats  # (lines, 16)
    kept: Any  # (len(listed), 16), or (RUN, 16) if the kernels are not needed afterwards


@step
def _bound_block(block: Any, dimension: int, box: Any, residuals: Floats) -> float:
    """Put the rows in a box and their levels under a plane. Returns its height at the centre."""
    for axis in range(dimension):
        low = high = block[1 + axis, 0]
        for lane in range(LANES):
            low, high = min(low, block[1 + axis, lane]), max(high, block[1 + axis, lane])
        box[0, axis], box[1, axis], box[2, axis] = (low + high) / 2, (high - low) / 2, 0.0
    for lane in range(LANES):
        residuals[lane] = block[0, lane]
    for turn in range(3 * dimension):  # least squares, an axis at a time; any slope is safe
        axis = turn % dimension
        mean = square = product = level = 0.0
        for lane in range(LANES):
            offset = block[1 + axis, lane] - box[0, axis]
            mean, square = mean + offset / LANES, square + offset * offset
            product, level = product + offset * residuals[lane], level + residuals[lane]
        slope = (product - mean * level) / (abs(square - LANES * mean * mean) + 1e-2)
        box[2, axis] += slope / 2
        for lane in range(LANES):
            residuals[lane] -= slope * (block[1 + axis, lane] - box[0, axis])
    height = residuals[0]
    for lane in range(LANES):
        height = max(height, residuals[lane])
    return height


@step
def _list_columns(work: Workspace, block: int, known: int) -> int:
    columns, dimension = work.columns, work.dimension
    boxed, floor, count = known > 0, 0.0, 0
    if boxed:
        height = _bound_block(work.rows[block], dimension, work.box, work.residuals)
        floor = work.cutoff - _BOUND_MARGIN - height
    stride = columns.shape[1] * LANES
    for other in range(len(columns)):
        mask = np.uint64(2**LANES - 1)
        if boxed:
            mask = within_reach(known, dimension, columns[other], work.box, floor)
        if mask == 2**LANES - 1:  # the same as below, but it vectorises
            for lane in range(LANES):
                work.listed[np.uint64(count + lane)] = other * stride + lane
            for lane in range(LANES):
                work.numbers[np.uint64(count + lane)] = other * LANES + lane
            count += LANES
            continue
        while mask:
            lane = lowest_bit(mask)
            mask &= mask - np.uint64(1)
            work.listed[np.uint64(count)] = other * stride + lane
            work.numbers[np.uint64(count)] = other * LANES + lane
            count += 1
    if count == 0:  # any real column tells how far off the rows' levels are
        work.listed[0] = work.numbers[0] = 0
        count = 1
    while count % COLUMNS_AT_ONCE:
        work.listed[count] = (len(columns) - 1) * stride + LANES - 1
        work.numbers[count] = len(columns) * LANES - 1
        count += 1
    return count


@step
def _sum_block(work: Workspace, block: int, known: int, formula: str) -> int:
    """Fill `work.sums`, and return how many columns were within reach."""
    count = _list_columns(work, block, known)
    rows, run, sums = work.rows[block], work.run_sums, work.sums
    for first in range(0, count, RUN):
        listed = work.listed[first : min(first + RUN, count)]
        kept = work.kept[first if len(work.kept) > RUN else 0 :]
        add_pairs(
            known, work.dimension, rows, work.columns, listed, work.cutoff, run, kept, formula
        )
        for lane in range(LANES):
            sums[0, lane] = max(run[0, lane], sums[0, lane] if first else run[0, lane])
        for line in range(1, len(sums)):
            for lane in range(LANES):
                sums[line, lane] = run[line, lane] + (sums[line, lane] if first else 0.0)
    return count


@step
def _sum_within_range(work: Workspace, block: int, known: int) -> int:
    """Like `_sum_block`, moving each row's level until its sum can be trusted."""
    count = 0
    for _ in range(_ATTEMPTS):
        count, settled = _sum_block(work, block, known, "mass"), True
        for lane in range(LANES):
            settled &= _LEAST_SUM < work.sums[1, lane] < _MOST_SUM
        if settled:
            break
        for lane in range(LANES):
            work.rows[block, 0, lane] -= work.sums[0, lane]
    return count


def _variant(function: Any, *constants: object) -> Callable[..., None]:
    """Each variant needs a name of its own in Numba's cache."""
    function.__qualname__ = "_".join(map(str, (function.__name__, *constants)))
    return kernel(function)


@cache
def summer(formula: str, known: int) -> Callable[..., None]:
    def sum_rows(work: Workspace, start: int, stop: int, out: Floats) -> None:
        for block in range(start, stop):
            _sum_block(work, block, known, formula)
            for lane in range(LANES):
                for line in range(out.shape[1]):
                    out[block * LANES + lane, line] = work.sums[1 + line, lane]

    return _variant(sum_rows, formula, known)


@cache
def normaliser(known: int) -> Callable[..., None]:
    def normalise_rows(
        work: Workspace,
        start: int,
        stop: int,
        masses: Floats,
        power: float,
        logs: Floats,
        totals: Floats,
    ) -> None:
        for block in range(start, stop):
            count = _sum_within_range(work, block, known)
            for lane in range(LANES):
                row, total = block * LANES + lane, work.sums[1, lane]
                logs[row] = math.log2(total) - work.rows[block, 0, lane]
                work.rows[block, 0, lane] = -logs[row]
                if len(totals):
                    work.factors[lane] = masses[row] * 2.0 ** (power * logs[row]) / total
            for slot in range(count if len(totals) else 0):
                totals[np.uint64(work.numbers[slot])] += lane_product(work.kept, slot, work.factors)

    return _variant(normalise_rows, known)


@cache
def drawer(known: int) -> Callable[..., None]:
    def draw_rows(work: Workspace, start: int, stop: int, lots: Floats, drawn: Ints) -> None:
        draws = drawn.shape[1]
        for block in range(start, stop):
            count = _sum_within_range(work, block, known)
            for lane in range(LANES):
                row, spacing = block * LANES + lane, work.sums[1, lane] / draws
                ahead, taken, last = lots[row] * spacing, 0, 0
                for slot in range(count):
                    if work.kept[slot, lane] > 0:
                        ahead, last = ahead - work.kept[slot, lane], work.numbers[slot]
                        while ahead < 0 and taken < draws:
                            drawn[row, taken] = last
                            ahead, taken = ahead + spacing, taken + 1
                for rest in range(taken, draws):  # left over by rounding
                    drawn[row, rest] = last

    return _variant(draw_rows, known)
