"""Kernels that look at all n x m pairs and keep each point's few cheapest.

A pair is ranked by its reduced cost, c(i, j) - u(i) - v(j). Single precision and tile bounds only
rule pairs out, with a margin that covers their rounding; whatever is left is priced exactly. So
the result does not depend on the processor, the tiling or the number of threads.
"""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints, Singles
from mutatis.compiling import kernel, step
from mutatis.pairwise.tiles import Tiles
from mutatis.pairwise.vectors import (
    BLOCK_COLUMNS,
    BLOCK_ROWS,
    lowest_bit,
    screen_block,
    squared_difference_of_fours,
)

NOBODY = -1
# Stands for "no limit". Costs are scaled to about 1, and this still fits single precision.
UNLIMITED = 1e30
_PADDING = 1e35
_SINGLE_ROUNDING = 2.0**-23
_DOUBLE_ROUNDING = 2.0**-51
_UNDERFLOW = 1e-36


class Shortlists(NamedTuple):
    """One side's potentials, and each of its points' cheapest partners so far, best first."""

    potentials: Floats  # (n, 2): a leading part and a correction
    reduced: Floats  # (n, k), starting at the limit that a partner must beat
    partners: Ints  # (n, k), starting at NOBODY
    limits: Singles  # (n + padding,): the last of `reduced`, rounded up
    tie_mixer: int  # 0 breaks ties alike for every point


@step
def _squared_distance(x: Floats, i: int, y: Floats, j: int) -> float:
    whole = x.shape[1] // 4
    total: float = squared_difference_of_fours(x[i], y[j], whole) if whole else 0.0
    for rest in range(4 * whole, x.shape[1]):
        total += (x[i, rest] - y[j, rest]) ** 2
    return total


@step
def exact_difference(a: float, b: float) -> tuple[float, float]:
    """Return a - b rounded, and what the rounding lost."""
    rounded = a - b
    taken = a - rounded
    return rounded, (a - (rounded + taken)) + (taken - b)


@step
def reduced_cost(cost: float, u: Floats, i: int, v: Floats, j: int) -> float:
    """c - u - v, accurate even where huge terms cancel."""
    partial, lost = exact_difference(cost, u[i, 0])
    return (partial - v[j, 0]) + (lost - u[i, 1] - v[j, 1])


@step
def _tie_rank(lists: Shortlists, point: int, partner: int) -> int:
    return ((partner + lists.tie_mixer * point) * 2654435761) & 0xFFFFFFFF


@step
def _offer(lists: Shortlists, point: int, partner: int, reduced: float) -> None:
    values, partners = lists.reduced, lists.partners
    last = values.shape[1] - 1
    slot = last + 1
    while slot > 0:
        ahead = np.uint32(slot - 1)
        if reduced > values[point, ahead]:
            break
        if reduced == values[point, ahead] and (
            partners[point, ahead] == NOBODY
            or _tie_rank(lists, point, partner) > _tie_rank(lists, point, partners[point, ahead])
        ):
            break
        if slot <= last:
            values[point, slot] = values[point, ahead]
            partners[point, slot] = partners[point, ahead]
        slot -= 1
    if slot <= last:
        values[point, slot] = reduced
        partners[point, slot] = partner
        lists.limits[point] = _rounded_up(values[point, last])


@step
def _rounded_up(limit: float) -> float:
    return limit + abs(limit) * _SINGLE_ROUNDING + _UNDERFLOW


@kernel
def reset_limits(lists: Shortlists) -> None:
    for point in range(len(lists.reduced)):
        lists.limits[point] = _rounded_up(lists.reduced[point, -1])


@kernel
def merge_shortlists(kept: Shortlists, other: Shortlists) -> None:
    for point in range(len(other.partners)):
        for slot in range(other.partners.shape[1]):
            if other.partners[point, slot] != NOBODY:
                _offer(
                    kept, point, np.intp(other.partners[point, slot]), other.reduced[point, slot]
                )


@kernel
def squared_distances(x: Floats, y: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    for pair in range(len(out)):
        out[pair] = _squared_distance(x, np.intp(rows[pair]), y, np.intp(columns[pair]))


@kernel
def sweep_pairs(
    x: Floats, y: Floats, rows: Shortlists, columns: Shortlists, own: Ints, other: Ints
) -> None:
    for pair in range(len(own)):
        i, j = own[pair], other[pair]
        cost = _squared_distance(x, i, y, j)
        reduced = reduced_cost(cost, rows.potentials, i, columns.potentials, j)
        _offer(rows, i, j, reduced)
        _offer(columns, j, i, reduced)


@kernel
def sweep_matrix(
    costs: Floats, rows: Shortlists, columns: Shortlists, start: int, stop: int
) -> None:
    for i in range(start, stop):
        for j in range(costs.shape[1]):
            reduced = reduced_cost(costs[i, j], rows.potentials, i, columns.potentials, j)
            if reduced < rows.limits[i] or reduced < columns.limits[j]:
                _offer(rows, i, j, reduced)
                _offer(columns, j, i, reduced)


@step
def _side_terms(
    side: Tiles, tile: int, other: Floats, lists: Shortlists, terms: Floats, limits: Singles
) -> tuple[float, float]:
    """Write a lower bound on |x - q|^2 - |p - q|^2 / 2 - u(x) for each x of a tile centred on p.

    With the other tile's term and -2 (x - p).(y - q), it adds up to the reduced cost. Returns
    the least term and the loosest limit.
    """
    dimension, width = side.offsets.shape[1:]
    half_distance = 0.0
    for slot in range(width):
        terms[slot] = side.squared_norms[tile, slot]
    for axis in range(dimension):
        shift = side.centres[tile, axis] - other[axis]
        half_distance += 0.5 * shift * shift
        for slot in range(width):
            terms[slot] += 2.0 * shift * side.offsets[tile, axis, slot]
    first = np.uint32(tile * width)
    filled = min(width, len(side.points) - first)
    rounding = (dimension + 8) * _DOUBLE_ROUNDING
    least, loosest = _PADDING, -_PADDING
    for slot in range(filled):
        potential = lists.potentials[first + slot, 0]
        size = abs(potential) + 3.0 * (half_distance + side.squared_norms[tile, slot])
        terms[slot] += half_distance - potential - rounding * size
        limits[slot] = lists.limits[first + slot]
        least = min(least, terms[slot])
        loosest = max(loosest, limits[slot])
    for slot in range(filled, width):
        terms[slot] = _PADDING
        limits[slot] = -_PADDING
    return least, loosest


@step
def _round_down(side: Tiles, tile: int, terms: Floats, shift: float, out: Singles) -> None:
    rounding = (side.offsets.shape[1] + 8) * _SINGLE_ROUNDING
    for slot in range(len(out)):
        term = terms[slot] + shift
        out[slot] = term - rounding * (abs(term) + side.squared_norms[tile, slot])


@kernel
def sweep_tiles(
    x: Tiles,
    y: Tiles,
    rows: Shortlists,
    columns: Shortlists,
    x_tiles: Ints,
    y_tiles: Ints,
    fine: Floats,
    rough: Singles,
) -> None:
    """Sweep every pair of the given tiles. `fine` (2, width) and `rough` (4, width) are scratch."""
    width = rough.shape[1]
    for a in x_tiles:
        for b in y_tiles:
            f, row_limit = _side_terms(x, a, y.centres[b], rows, fine[0], rough[2])
            g, column_limit = _side_terms(y, b, x.centres[a], columns, fine[1], rough[3])
            if f + g - 2.0 * x.radii[a] * y.radii[b] > max(row_limit, column_limit):
                continue
            # The two terms can be huge and opposite; single precision gets what is left of them.
            _round_down(x, a, fine[0], g, rough[0])
            _round_down(y, b, fine[1], -g, rough[1])
            left, right = x.rough_offsets[a], y.rough_offsets[b]
            for column in range(0, width, BLOCK_COLUMNS):
                for row in range(0, width, BLOCK_ROWS):
                    mask = screen_block(left, right, row, column, rough)
                    while mask:
                        bit = lowest_bit(mask)
                        mask &= mask - np.uint64(1)
                        s, t = row + (bit >> 4), column + (bit & 15)
                        i, j = np.intp(np.uint32(a * width + s)), np.intp(np.uint32(b * width + t))
                        cost = _squared_distance(x.points, i, y.points, j)
                        reduced = reduced_cost(cost, rows.potentials, i, columns.potentials, j)
                        if reduced < rough[2, s]:
                            _offer(rows, i, j, reduced)
                            rough[2, s] = rows.limits[i]
                        if reduced < rough[3, t]:
                            _offer(columns, j, i, reduced)
                            rough[3, t] = columns.limits[j]
