"""Solve from coarse to fine. At each level, pivot on candidates and price all pairs, in turn."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.errors import SolverError
from mutatis.pairwise.cells import Cells
from mutatis.pairwise.costs import Costs, Wanted
from mutatis.pairwise.hardware import Hardware
from mutatis.progress import Report
from mutatis.transport import simplex, warm_start
from mutatis.transport.candidates import arcs_between, shortlisted, still_promising
from mutatis.transport.masses import Flows
from mutatis.transport.warm_start import Solution, Start

MOST_ROUNDS = 500
SMALL_PROBLEM = 20_000  # pairs
_SMALL_SIDE = 64
_LOPSIDED = 4
_NEW_PARTNERS = 8
_UNSETTLED = 0.3  # of the rows of a coarse level, when it is good enough
_PIVOT_SLICE = 30_000_000  # steps between two looks at Ctrl-C: about a tenth of a second
_MOST_SLICES = 1_000_000
_COST_PRECISION = 2.0**-44
_POTENTIAL_PRECISION = 2.0**-98
_WIDEST_RANGE = 1e22


class Side(NamedTuple):
    masses: Ints
    splits: Ints  # as `spatial_order` gives them

    def coarsened(self, other: "Side") -> tuple[Cells, "Side"]:
        """Cells of about three points, and the side that they form.

        A side far smaller than the other stays whole, and so hands on nearly final potentials.
        """
        starts: Ints = np.arange(len(self.masses))
        if len(starts) > max(_SMALL_SIDE, len(other.masses) / _LOPSIDED):
            starts = np.flatnonzero(self.splits > np.sort(self.splits)[2 * len(starts) // 3])
        cells = Cells(starts, self.masses)
        return cells, Side(cells.totals(), self.splits[starts])


@dataclass(frozen=True)
class Solver:
    hardware: Hardware
    report: Report

    def solve(self, costs: Costs, rows: Side, columns: Side, *, certify: bool = True) -> Solution:
        """Without `certify`, stop once most rows are right: enough to start a finer level."""
        n, m = costs.shape
        complete = n * m <= SMALL_PROBLEM
        start = warm_start.from_nothing(costs) if complete else self._guess(costs, rows, columns)
        basis = _Basis(rows.masses, columns.masses, start, self.report)
        basis.place_all_mass(start.spans / 16)
        if complete:
            return basis.solution(float(basis.arcs.slack.min()))
        for round_number in range(1, MOST_ROUNDS + 1):
            # Arcs that are nearly worth taking come too, which saves whole sweeps.
            lists = costs.cheapest(
                Wanted(basis.tree.potentials[:n], _NEW_PARTNERS, start.doubt / 2),
                Wanted(basis.tree.potentials[n:-1], _NEW_PARTNERS, start.doubt / 2),
                self.hardware,
            )
            least = lists[0].reduced[:, 0]
            unsettled = np.count_nonzero(least < -basis.tolerance)
            if unsettled <= (0 if certify else _UNSETTLED * n):
                return basis.solution(float(least.min()))
            basis.stage = f"{n:,} x {m:,} points, round {round_number}, {unsettled:,} to improve"
            kept = still_promising(basis.arcs, costs.shape)
            basis.arcs = arcs_between(costs, kept, *shortlisted(*lists))
            basis.optimise()
        raise _no_proof()

    def _guess(self, costs: Costs, rows: Side, columns: Side) -> Start:
        row_cells, coarse_rows = rows.coarsened(columns)
        column_cells, coarse_columns = columns.coarsened(rows)
        coarse_costs = costs.merged(row_cells, column_cells)
        coarse = self.solve(coarse_costs, coarse_rows, coarse_columns, certify=False)
        return warm_start.from_coarse(costs, row_cells, column_cells, coarse, self.hardware)


class _Basis:
    """A simplex tree, its candidates, and the one tolerance that pivots and sweeps share."""

    def __init__(self, supply: Ints, demand: Ints, start: Start, report: Report) -> None:
        self.tree = simplex.star(supply, demand, start.potentials)
        self.workspace = simplex.workspace(self.tree)
        self.arcs, self.report = start.arcs, report
        self.root = len(supply) + len(demand)
        self.stage = f"{len(supply):,} x {len(demand):,} points"
        self.cost_tolerance = self.tolerance = _cost_tolerance(start.arcs.cost, self.root)

    def place_all_mass(self, penalties: Floats) -> None:
        """Raise the price of passing through the root, step by step, until nothing does.

        Small steps keep the potentials near their guess, and the tree in small, quick pieces.
        """
        tree = self.tree
        while len(unplaced := np.flatnonzero((tree.parent == self.root) & (tree.flow > 0))):
            tree.cost[unplaced] += penalties[unplaced]
            self.optimise()
            penalties = 4 * penalties
            if penalties.min() > 1e20:
                raise _no_proof()
        # Only rows hang from the root now. Take the penalties back out of the potentials.
        tree.cost[:-1][tree.parent[:-1] == self.root] -= _middle(tree.potentials[: tree.n_rows, 0])
        self.optimise()

    def optimise(self) -> None:
        cursor = 0
        for _ in range(_MOST_SLICES):
            self.report(self.stage)
            least = simplex.refresh(self.tree, self.arcs)
            noise = _POTENTIAL_PRECISION * float(np.abs(self.tree.potentials).max())
            self.tolerance = max(self.cost_tolerance, noise)
            if least >= -self.tolerance:
                return
            cursor = simplex.pivot_for_a_while(
                self.tree, self.arcs, *self.workspace, self.tolerance / 2, _PIVOT_SLICE, cursor
            )
        raise _no_proof()

    def solution(self, least_slack: float) -> Solution:
        tree = self.tree
        nodes = np.flatnonzero(tree.flow)
        ends = np.sort([nodes, tree.parent[nodes]], axis=0)
        flows = Flows(ends[0], ends[1] - tree.n_rows, tree.flow[nodes])
        return Solution(flows, tree.potentials[:-1, 0], max(0.0, -least_slack))


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _cost_tolerance(costs: Floats, nodes: int) -> float:
    """Follow the costs between near neighbours, so that an outlier loosens nobody's match."""
    sizes = np.abs(costs[costs != 0])
    if not len(sizes):
        return _COST_PRECISION
    typical = min(2 * nodes, len(sizes) // 2)
    sizes = np.sort(np.partition(sizes, typical)[: typical + 1])
    if sizes[typical] * _WIDEST_RANGE < 1:
        raise SolverError(
            f"The largest cost is over {_WIDEST_RANGE:.0e} times the typical one, too wide a range "
            "to prove a plan optimal. Correct or remove any extreme outlier, and round values "
            "that differ only by rounding noise."
        )
    return _COST_PRECISION * float(sizes[min(nodes // 4, typical)])


def _no_proof() -> SolverError:
    return SolverError(
        "The solver stopped before it could prove a plan optimal, so it returns none. "
        "Rescale the columns or remove extreme outliers, and please report this input."
    )
