"""The exact solution of the Kantorovich problem."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.pairwise.cells import spatial_order
from mutatis.pairwise.costs import CostMatrix, SquaredDistances
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.pairwise.hardware import Hardware
from mutatis.progress import reporting
from mutatis.transport.checks import as_clouds, as_weights, finite_array, require_squarable
from mutatis.transport.masses import Flows, in_order, share_out, totals_by, whole_masses
from mutatis.transport.rounds import SMALL_PROBLEM, Side, Solver


@dataclass(frozen=True)
class Plan:
    """An optimal transport plan.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array of shape (n, m)
        The mass moved from each row to each column. It sums to 1, and has fewer than n + m
        entries.
    cost : float
        The sum of mass times cost.
    gap : float
        No plan costs less than ``cost * (1 - gap)``, as checked over all n x m pairs.
    """

    matrix: sparse.csr_array
    cost: float
    gap: float


def solve(
    x: ArrayLike,
    y: ArrayLike,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Plan:
    """Move the points `x` onto the points `y` at the least total squared distance.

    Memory is linear in n + m. The plan is the same whatever the threads or the device. Where
    several plans are optimal it is a sparse one, so equal points may get different partners.

    Parameters
    ----------
    x, y : array-like of shapes (n, d) and (m, d), or (n,) and (m,)
        Finite coordinates.
    x_weights, y_weights : array-like of shapes (n,) and (m,), optional
        Zero or more, equal by default. Each side is scaled to sum to 1.
    n_jobs : int, optional
        Threads to use; every core by default.
    device : str, default "cpu"
        A PyTorch device such as "cuda", to look at the n x m pairs on.
    progress : bool, default True
        Whether a long solve reports on standard error.

    Raises
    ------
    InputError
        If an argument is malformed.
    SolverError
        If no plan can be proved optimal.

    Examples
    --------
    >>> plan = solve([[0, 0], [4, 0]], [[4, 1], [0, 1]])
    >>> plan.cost
    1.0
    >>> plan.matrix.toarray()
    array([[0. , 0.5],
           [0.5, 0. ]])
    """
    x, y = as_clouds(x, y)
    require_squarable(x, y)
    supply, demand = masses_of(x_weights, y_weights, (len(x), len(y)))
    hardware = Hardware.of(n_jobs, device)
    rows, columns = np.flatnonzero(supply), np.flatnonzero(demand)

    with reporting("Solving transport", progress) as report:
        flows, shortfall = optimal_flows(
            x[rows], y[columns], supply[rows], demand[columns], Solver(hardware, report)
        )
    return plan_of(x, y, Flows(rows[flows.rows], columns[flows.columns], flows.amounts), shortfall)


def solve_matrix(
    costs: ArrayLike,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Plan:
    """Find the cheapest plan for any cost, given as an (n, m) matrix of finite numbers.

    The other parameters, the certificate and the errors are those of `solve`.

    Examples
    --------
    >>> solve_matrix([[1, 5], [2, 3]]).cost
    2.0
    """
    costs = finite_array(costs, "costs")
    if costs.ndim != 2 or costs.size == 0:
        raise InputError(f"`costs` has shape {costs.shape}. Give a matrix of n rows by m columns.")
    shape = costs.shape[0], costs.shape[1]
    supply, demand = masses_of(x_weights, y_weights, shape)
    rows, columns = np.flatnonzero(supply), np.flatnonzero(demand)
    scaled = costs[np.ix_(rows, columns)]
    exponent = _exponent(max(scaled.max(), -scaled.min()))
    np.ldexp(scaled, -exponent, out=scaled)
    with reporting("Solving transport", progress) as report:
        solution = Solver(Hardware.of(n_jobs), report).solve(
            CostMatrix(scaled), _unordered(supply[rows]), _unordered(demand[columns])
        )
    flows = Flows(
        rows[solution.flows.rows], columns[solution.flows.columns], solution.flows.amounts
    )
    shortfall = float(np.ldexp(solution.shortfall, exponent))
    return _plan(flows, costs[flows.rows, flows.columns], shortfall, shape)


def masses_of(
    x_weights: ArrayLike | None, y_weights: ArrayLike | None, shape: tuple[int, int]
) -> tuple[Ints, Ints]:
    return whole_masses(
        as_weights(x_weights, shape[0], "x_weights"), as_weights(y_weights, shape[1], "y_weights")
    )


def optimal_flows(
    x: Floats, y: Floats, supply: Ints, demand: Ints, solver: Solver
) -> tuple[Flows, float]:
    """For positive masses of one total: the plan, and by how much another could be cheaper."""
    if x.shape[1] > 1 and min(len(x), len(y)) > 1:
        return _solve_clouds(x, y, supply, demand, solver)
    rows, columns = (np.argsort(cloud[:, 0], kind="stable") for cloud in (x, y))
    flows = in_order(supply[rows], demand[columns])
    return Flows(rows[flows.rows], columns[flows.columns], flows.amounts), 0.0


def plan_of(x: Floats, y: Floats, flows: Flows, shortfall: float) -> Plan:
    distances = SquaredDistances(x, y).between(*(ends.astype(np.uint32) for ends in flows[:2]))
    return _plan(flows, distances, shortfall, (len(x), len(y)))


def _unordered(masses: Ints) -> Side:
    """Rows without geometry form cells by halving."""
    positions = np.arange(len(masses))
    splits = positions & -positions
    splits[0] = len(masses)
    return Side(masses, splits)


class _Cloud(NamedTuple):
    """Distinct points in spatial order."""

    points: Floats
    side: Side
    members: Ints  # the original rows, point by point


def _solve_clouds(
    x: Floats, y: Floats, supply: Ints, demand: Ints, solver: Solver
) -> tuple[Flows, float]:
    x, y, exponent = _normalised(x, y)
    if len(x) * len(y) <= SMALL_PROBLEM:
        solution = solver.solve(SquaredDistances(x, y), _unordered(supply), _unordered(demand))
        flows = solution.flows
    else:
        left, right = _cloud(x, supply), _cloud(y, demand)
        solution = solver.solve(SquaredDistances(left.points, right.points), left.side, right.side)
        shared = share_out(solution.flows, supply[left.members], demand[right.members])
        flows = Flows(left.members[shared.rows], right.members[shared.columns], shared.amounts)
    return flows, float(np.ldexp(solution.shortfall, 2 * exponent))


def _cloud(points: Floats, masses: Ints) -> _Cloud:
    kept, labels = distinct_rows(points)
    order, splits = spatial_order(points[kept])
    labels = np.argsort(order)[labels]
    side = Side(totals_by(labels, masses, len(kept)), splits)
    return _Cloud(points[kept[order]], side, np.argsort(labels, kind="stable"))


def _normalised(x: Floats, y: Floats) -> tuple[Floats, Floats, int]:
    """Shift and scale the clouds into the unit cube, which leaves the optimal plans as they are.

    Along an axis where the clouds lie far apart, each moves to its own median, or the distance
    between them would round away the differences within them.
    """
    (x_low, x_middle, x_high), (y_low, y_middle, y_high) = _quartiles(x), _quartiles(y)
    apart = np.abs(x_middle - y_middle) > 4 * (x_high - x_low + y_high - y_low)
    low, high = np.minimum(x.min(axis=0), y.min(axis=0)), np.maximum(x.max(axis=0), y.max(axis=0))
    nearest_zero = np.minimum(np.maximum(low, 0.0), high)
    x = x - np.where(apart, x_middle, nearest_zero)
    y = y - np.where(apart, y_middle, nearest_zero)
    exponent = _exponent(max(x.max(), -x.min(), y.max(), -y.min()))
    return np.ldexp(x, -exponent, out=x), np.ldexp(y, -exponent, out=y), exponent


def _quartiles(points: Floats) -> Floats:
    sample = np.sort(points[:: 1 + len(points) // 32], axis=0)
    count = len(sample)
    return sample[[(count - 1) // 4, count // 2, count - 1 - (count - 1) // 4]]


def _exponent(largest: float) -> int:
    return int(np.frexp(largest)[1])


def _plan(flows: Flows, costs: Floats, shortfall: float, shape: tuple[int, int]) -> Plan:
    order = np.lexsort((flows.columns, flows.rows))
    masses, costs = flows.amounts[order] / flows.amounts.sum(), costs[order]
    row_starts = np.searchsorted(flows.rows[order], np.arange(shape[0] + 1))
    matrix = sparse.csr_array((masses, flows.columns[order], row_starts), shape=shape)
    size = float((masses * np.abs(costs)).sum())
    return Plan(matrix, float((masses * costs).sum()), shortfall / size if size else 0.0)
