"""Mass as whole numbers, so that flows add up exactly."""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints

_TOTAL = 2**60
_LARGEST_COUNT = 2**30


class Flows(NamedTuple):
    """The arcs of a plan."""

    rows: Ints
    columns: Ints
    amounts: Ints

    def transposed(self) -> "Flows":
        return Flows(self.columns, self.rows, self.amounts)


def whole_masses(x_weights: Floats, y_weights: Floats) -> tuple[Ints, Ints]:
    """Scale both sides to one total: exactly for counts, and otherwise to one part in 2^60."""
    x_counts, y_counts = _as_counts(x_weights), _as_counts(y_weights)
    if x_counts is None or y_counts is None:
        return _rounded(x_weights), _rounded(y_weights)
    return x_counts * y_counts.sum(), y_counts * x_counts.sum()


def _as_counts(weights: Floats) -> Ints | None:
    largest = weights.max()
    if ((weights == largest) | (weights == 0)).all():
        return (weights > 0).astype(np.int64)
    if largest <= _LARGEST_COUNT and weights.sum() <= _LARGEST_COUNT and not (weights % 1).any():
        return weights.astype(np.int64)
    return None


def _rounded(weights: Floats) -> Ints:
    shares = weights / weights.max()
    masses: Ints = np.rint(shares / shares.sum() * _TOTAL).astype(np.int64)
    masses[masses.argmax()] += _TOTAL - masses.sum()
    return masses


def totals_by(labels: Ints, masses: Ints, count: int) -> Ints:
    totals = np.zeros(count, np.int64)
    np.add.at(totals, labels, masses)
    return totals


def in_order(supply: Ints, demand: Ints) -> Flows:
    """Pour one list of positive masses into another, first into first."""
    supplied, demanded = np.cumsum(supply), np.cumsum(demand)
    ends = np.sort(np.concatenate([[0], supplied, demanded]), kind="stable")
    amounts = np.diff(ends)
    ends, amounts = ends[1:][amounts > 0], amounts[amounts > 0]
    return Flows(np.searchsorted(supplied, ends), np.searchsorted(demanded, ends), amounts)


def share_out(flows: Flows, supply: Ints, demand: Ints) -> Flows:
    """Turn a plan between consecutive runs of points into one between the points, as sparse."""
    return _share_rows(_share_rows(flows, supply).transposed(), demand).transposed()


def _share_rows(flows: Flows, supply: Ints) -> Flows:
    order = np.lexsort((flows.columns, flows.rows))
    rows, arcs, amounts = in_order(supply, flows.amounts[order])
    return Flows(rows, flows.columns[order[arcs]], amounts)
