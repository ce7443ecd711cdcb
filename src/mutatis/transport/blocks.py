"""A nearly optimal plan in nearly linear time: blocks of equal mass, each solved exactly."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mutatis.arguments import whole_number
from mutatis.arrays import Floats, Ints
from mutatis.jobs import serial_blas
from mutatis.pairwise.batches import in_batches
from mutatis.pairwise.duplicates import lots
from mutatis.pairwise.hardware import Hardware
from mutatis.progress import Report, reporting
from mutatis.spreading import spread
from mutatis.transport.checks import as_clouds, require_squarable
from mutatis.transport.exact import masses_of, optimal_flows, plan_of
from mutatis.transport.masses import Flows, in_order
from mutatis.transport.rounds import Solver

BLOCK_SIZE = 4000
_SMALLEST_BLOCK = 8
_LONGEST_SIDE = 8  # in block sizes
_SAMPLE = 2000


@dataclass(frozen=True)
class BlockPlan:
    """A coupling with exact marginals, optimal within each block.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array of shape (n, m)
        The mass moved from each row to each column. It sums to 1.
    cost : float
        The sum of mass times squared distance. It is at least the optimum.
    blocks : int
        How many blocks the clouds were cut into. With one, the plan is optimal.
    """

    matrix: sparse.csr_array
    cost: float
    blocks: int


def solve_in_blocks(
    x: ArrayLike,
    y: ArrayLike,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    *,
    block_size: int = BLOCK_SIZE,
    n_jobs: int | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> BlockPlan:
    """Like `solve`, but in time about n + m, and at a somewhat higher cost than the optimum.

    Reordering the points reorders the plan, and swapping the clouds transposes it, but for which
    of two equal points gets which partner. The other parameters and the errors are `solve`'s.

    Parameters
    ----------
    block_size : int, default 4000
        A block has no more pairs than this number squared. Larger is slower and nearer the optimum.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(400, 2))
    >>> plan = solve_in_blocks(x, x + [3, 4], block_size=120)
    >>> plan.blocks, round(plan.cost, 9)
    (4, 25.0)
    """
    x, y = as_clouds(x, y)
    require_squarable(x, y)
    block_size = whole_number("`block_size`", block_size, _SMALLEST_BLOCK)
    supply, demand = masses_of(x_weights, y_weights, (len(x), len(y)))
    (rows, x_key), (columns, y_key) = _in_own_order(x, supply), _in_own_order(y, demand)
    with reporting("Solving transport in blocks", progress) as report, serial_blas():
        settings = block_size, n_jobs, Hardware.of(n_jobs, device), report
        if x_key <= y_key:
            flows, count = _Blocks(x, y, *settings).solve(_Block(rows, columns))
        else:
            flows, count = _Blocks(y, x, *settings).solve(_Block(columns, rows))
            flows = flows.transposed()
    plan = plan_of(x, y, flows, 0.0)
    plan.matrix.sum_duplicates()  # two points on a line can be paired on both sides of it
    return BlockPlan(plan.matrix, plan.cost, count)


class _Share(NamedTuple):
    """Some points of a cloud, and how much of each."""

    points: Ints
    masses: Ints

    def cut(self, keys: Floats, mass: int) -> list["_Share"]:
        """The lowest `mass`, and the rest. The point on the line is in both."""
        order = np.argsort(keys, kind="stable")
        parts = in_order(self.masses[order], np.array([mass, self.masses.sum() - mass]))
        points = self.points[order[parts.rows]]
        lower = parts.columns == 0
        return [_Share(points[side], parts.amounts[side]) for side in (lower, ~lower)]


class _Block(NamedTuple):
    """Two shares of the same total mass."""

    rows: _Share
    columns: _Share


def _in_own_order(points: Floats, masses: Ints) -> tuple[_Share, tuple[bytes, bytes]]:
    """The points with mass, in an order as good as random that depends on them alone."""
    keys = lots(points, 0)
    order = np.lexsort((masses, keys))
    order = order[masses[order] > 0]
    return _Share(order, masses[order]), (keys[order].tobytes(), masses[order].tobytes())


@dataclass(frozen=True)
class _Blocks:
    x: Floats
    y: Floats
    size: int
    n_jobs: int | None
    hardware: Hardware
    report: Report

    def solve(self, whole: _Block) -> tuple[Flows, int]:
        blocks = self._divided(whole)

        def problem(block: _Block) -> tuple[Floats, Floats, Ints, Ints]:
            (rows, supply), (columns, demand) = block
            return self.x[rows], self.y[columns], supply, demand

        work = partial(_solve_block, replace(self.hardware, threads=1))
        found = spread(
            work, blocks, "Blocks", self.n_jobs, given=problem, lanes=self.hardware.threads
        )
        parts = (
            (block.rows.points[flows.rows], block.columns.points[flows.columns], flows.amounts)
            for block, flows in zip(blocks, found, strict=True)
        )
        return Flows(*map(np.concatenate, zip(*parts, strict=True))), len(blocks)

    def _divided(self, block: _Block) -> list[_Block]:
        """Halve both shares across the direction in which they spread most, until few are left."""
        n, m = len(block.rows.points), len(block.columns.points)
        needs_only_sorting = self.x.shape[1] == 1 or min(n, m) == 1
        if needs_only_sorting or (n * m <= self.size**2 and max(n, m) <= _LONGEST_SIDE * self.size):
            return [block]
        self.report("cutting")
        sides = (self.x, block.rows.points), (self.y, block.columns.points)
        direction = np.linalg.eigh(_covariance(*sides[0]) + _covariance(*sides[1]))[1][:, -1]
        keys = [_along(*side, direction) for side in sides]
        # Half the points of the longer side, rather than half the mass, so that blocks shrink.
        longer = int(m > n)
        lowest = np.argsort(keys[longer], kind="stable")[: max(n, m) // 2]
        mass = int(block[longer].masses[lowest].sum())
        halves = map(_Block, block.rows.cut(keys[0], mass), block.columns.cut(keys[1], mass))
        return [piece for half in halves for piece in self._divided(half)]


def _solve_block(hardware: Hardware, problem: tuple[Floats, Floats, Ints, Ints]) -> Flows:
    return optimal_flows(*problem, Solver(hardware, lambda _: None))[0]


def _covariance(cloud: Floats, points: Ints) -> Floats:
    sample = cloud[points[:: 1 + len(points) // _SAMPLE]]
    sample -= sample.mean(axis=0)
    return sample.T @ sample / len(sample)


def _along(cloud: Floats, points: Ints, direction: Floats) -> Floats:
    return in_batches(lambda part: cloud[points[part]] @ direction, len(points))
