"""Statistics of weighted samples, and the bookkeeping of runs that they need."""

import numpy as np

from mutatis.arrays import Floats, Ints


def mean(values: Floats, weights: Floats) -> float:
    return float((values * weights).sum() / weights.sum())


def effective_size(weights: Floats) -> float:
    """Kish's: the number of equally weighted rows that would be as precise."""
    shares = weights / weights.sum()
    return float(1 / (shares**2).sum())


def means_by(labels: Ints, values: Floats, weights: Floats, count: int = 0) -> Floats:
    """The mean for each label; NaN for a label that nobody has."""
    with np.errstate(invalid="ignore"):
        return np.bincount(labels, values * weights, count) / np.bincount(labels, weights, count)


def rank_spans(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The distinct values, and the share of weight below each and up to each."""
    distinct, labels = np.unique(values, return_inverse=True)
    running = np.cumsum(np.bincount(labels, weights), dtype=np.float64)
    up_to = running / running[-1]
    return distinct, np.append(0.0, up_to[:-1]), up_to


def mid_ranks(values: Floats, weights: Floats) -> Floats:
    """Each value's rank in (0, 1); equal values share the middle of their span."""
    distinct, below, up_to = rank_spans(values, weights)
    return ((below + up_to) / 2)[np.searchsorted(distinct, values)]


def quantiles(values: Floats, weights: Floats, ranks: Floats) -> Floats:
    """The values of the sample found at the given ranks, with no interpolation."""
    distinct, _, up_to = rank_spans(values, weights)
    return distinct[np.minimum(np.searchsorted(up_to, ranks), len(distinct) - 1)]


def sorted_rows(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each row in rising order, and the share of weight before each position and after the last.

    Under equal weights, one row of shares serves all, and sorting is several times quicker.
    """
    rows, count = np.ascontiguousarray(rows), rows.shape[1]
    if weights.min() == weights.max():
        return np.sort(rows), np.arange(count + 1)[None] / count
    order, running = np.argsort(rows), np.zeros((len(rows), count + 1))
    np.cumsum(weights[order], axis=1, out=running[:, 1:])
    return np.take_along_axis(rows, order, 1), running / running[:, -1:]


def row_quantiles(rows: Floats, weights: Floats, ranks: Floats) -> Floats:
    """The `quantiles` of each row."""
    rows, shares = sorted_rows(rows, weights)
    positions = np.array([np.searchsorted(each[1:-1], ranks) for each in shares])
    return np.take_along_axis(rows, positions, 1)


def unroll(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every position of every range, as (which range, position)."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def members(labels: Ints) -> dict[int, Ints]:
    """The positions that hold each label, in order."""
    order = np.argsort(labels, kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
