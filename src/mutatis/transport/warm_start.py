"""Guess the potentials and the useful arcs of a problem from the solution of a coarser one.

Nothing here needs to be right: a poor guess only costs pivots.
"""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel
from mutatis.pairwise.cells import Cells
from mutatis.pairwise.costs import Costs, Wanted
from mutatis.pairwise.hardware import Hardware
from mutatis.transport.candidates import all_arcs, arcs_between, shortlisted
from mutatis.transport.masses import Flows, share_out
from mutatis.transport.simplex import Arcs

_PARTNERS = 8
_BLUR = 0.15
_BALANCING_STEPS = 30
_OVER_RELAXATION = 0.8
_SPAN_RANGE = 0.3, 100.0  # in doubts


class Start(NamedTuple):
    arcs: Arcs  # some plan is feasible on these
    potentials: Floats  # rows, then columns
    doubt: float  # how far off a potential may well be
    spans: Floats  # the same for each point: more where points lie far apart


class Solution(NamedTuple):
    flows: Flows
    potentials: Floats  # rows, then columns
    shortfall: float  # no plan is cheaper by more than this, for each unit of mass


def from_nothing(costs: Costs) -> Start:
    """Every arc, for problems so small that a guess would cost more than it saves."""
    arcs = all_arcs(costs)
    nodes, doubt = sum(costs.shape), 16 * float(np.abs(arcs.cost).max()) or 1.0
    return Start(arcs, np.zeros(nodes), doubt, np.full(nodes, doubt))


def from_coarse(
    costs: Costs, rows: Cells, columns: Cells, coarse: Solution, hardware: Hardware
) -> Start:
    n, m = costs.shape
    coarse_u, coarse_v = np.split(coarse.potentials, [len(rows.starts)])
    to_columns, to_rows = costs.merged(None, columns), costs.merged(rows, None)
    by_row, _ = to_columns.cheapest(Wanted.best(np.zeros(n), 1), Wanted.nothing(coarse_v), hardware)
    _, by_column = to_rows.cheapest(Wanted.nothing(coarse_u), Wanted.best(np.zeros(m), 1), hardware)
    u, v = by_row.reduced[:, 0], by_column.reduced[:, 0]

    lists = costs.cheapest(
        Wanted.best(u, min(_PARTNERS, m)), Wanted.best(v, min(_PARTNERS, n)), hardware
    )
    inherited = share_out(coarse.flows, rows.weights, columns.weights)
    arcs = arcs_between(costs, *shortlisted(*lists), (inherited.rows, inherited.columns))

    spans = np.concatenate([side.reduced[:, -1] - side.reduced[:, 0] for side in lists])
    untied = spans[spans > 0] if spans.any() else np.ones(1)
    doubt = float(np.minimum(untied, np.quantile(untied, 0.9)).mean())
    spans = doubt * np.clip(spans / doubt, *_SPAN_RANGE)
    masses = np.concatenate([rows.weights, columns.weights]) / rows.weights.sum()
    potentials = np.concatenate([u + lists[0].reduced[:, 0], v])
    return Start(arcs, _balanced(arcs, potentials, masses, n, _BLUR * doubt), doubt, spans)


def _balanced(arcs: Arcs, potentials: Floats, masses: Floats, n_rows: int, blur: float) -> Floats:
    """Improve potentials by Sinkhorn steps on the candidates, which halves the pivots."""

    def slack() -> Floats:
        return arcs.cost - potentials[arcs.tail] - potentials[arcs.head]

    def least_by(ends: Ints) -> Floats:
        least = np.full(len(potentials), np.inf)
        np.minimum.at(least, ends, slack())
        return least

    potentials[n_rows:] += least_by(arcs.head)[n_rows:]
    affinities = np.exp(np.clip(slack() / -blur, -100.0, 0.0))
    scalings, totals = masses.copy(), np.empty(len(masses))
    for _ in range(_BALANCING_STEPS):
        _rescale(arcs.tail, arcs.head, affinities, masses, scalings, totals)
        _rescale(arcs.head, arcs.tail, affinities, masses, scalings, totals)
    potentials += blur * np.log(np.clip(scalings / masses, 1e-100, 1e100))
    potentials[:n_rows] += np.median(least_by(arcs.tail)[:n_rows])
    return potentials


@kernel
def _rescale(
    ends: Ints, others: Ints, affinities: Floats, masses: Floats, scalings: Floats, totals: Floats
) -> None:
    for node in range(len(totals)):
        totals[node] = 0.0
    for arc in range(len(ends)):
        totals[ends[arc]] += affinities[arc] * scalings[others[arc]]
    for node in range(len(totals)):
        if totals[node] > 0.0:
            exact = masses[node] / totals[node]
            overshoot = 1.0 + _OVER_RELAXATION * (exact / scalings[node] - 1.0)
            scalings[node] = min(max(exact * min(max(overshoot, 0.6), 1.5), 1e-150), 1e150)
