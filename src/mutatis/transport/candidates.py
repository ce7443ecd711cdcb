"""The short list of arcs on which the simplex works."""

import numpy as np

from mutatis.arrays import Ints
from mutatis.pairwise.costs import Costs
from mutatis.pairwise.sweeps import NOBODY, Shortlists
from mutatis.transport.simplex import Arcs

Pairs = tuple[Ints, Ints]

_SCRAMBLE = 0x9E3779B97F4A7C15
_UNSCRAMBLE = pow(_SCRAMBLE, -1, 2**64)
_CROWDED, _KEPT = 12, 8  # arcs for each node


def arcs_between(costs: Costs, *pairs: Pairs) -> Arcs:
    """Each pair once, shuffled, so that any window of the list is a fair sample of it."""
    keys = np.concatenate(
        [
            rows.astype(np.uint64) << np.uint64(32) | columns.astype(np.uint64)
            for rows, columns in pairs
        ]
    )
    keys *= np.uint64(_SCRAMBLE)
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])] * np.uint64(_UNSCRAMBLE)
    rows, columns = (keys >> np.uint64(32)).astype(np.uint32), keys.astype(np.uint32)
    return _priced(costs, rows, columns)


def all_arcs(costs: Costs) -> Arcs:
    """Every pair, diagonal by diagonal, which mixes them as well as a shuffle and is quicker."""
    n, m = costs.shape
    rows = np.arange(n, dtype=np.uint32)
    columns = (np.arange(m, dtype=np.uint32)[:, None] + rows) % np.uint32(m)
    return _priced(costs, np.tile(rows, m), columns.ravel())


def _priced(costs: Costs, rows: Ints, columns: Ints) -> Arcs:
    heads = columns + np.uint32(costs.shape[0])
    return Arcs(rows, heads, costs.between(rows, columns), np.empty(len(rows)))


def shortlisted(rows: Shortlists, columns: Shortlists) -> tuple[Pairs, Pairs]:
    row_found, column_found = rows.partners != NOBODY, columns.partners != NOBODY
    return (
        (np.nonzero(row_found)[0], rows.partners[row_found]),
        (columns.partners[column_found], np.nonzero(column_found)[0]),
    )


def still_promising(arcs: Arcs, shape: tuple[int, int]) -> Pairs:
    """The arcs worth keeping. Dropping them sooner makes the same ones come back."""
    nodes = sum(shape)
    kept: Ints | slice = slice(None)
    if len(arcs.slack) > _CROWDED * nodes:
        kept = np.argsort(arcs.slack, kind="stable")[: _KEPT * nodes]
    return arcs.tail[kept], arcs.head[kept] - np.uint32(shape[0])
