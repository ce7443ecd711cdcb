"""The pricing sweep on a device, which only rules pairs out.

The rest are priced by the same kernel as on the CPU, so the shortlists are the same to the bit.
"""

from typing import Any

import numpy as np

from mutatis.arrays import Floats
from mutatis.extras import require
from mutatis.pairwise import hardware, sweeps
from mutatis.pairwise.batches import batches
from mutatis.pairwise.hardware import Hardware, fetch
from mutatis.pairwise.sweeps import UNLIMITED, Shortlists

_ROUNDING = 2.0**-50  # of each term of a product of matrices, with room to spare
_UNDERFLOW = 1e-300


def sweep(x: Floats, y: Floats, rows: Shortlists, columns: Shortlists, on: Hardware) -> None:
    torch, theirs = require("torch"), on.put(y)
    their_potentials = on.put(columns.potentials)
    for part in batches(len(x), max(1, hardware.TILE_PAIRS // len(y))):
        centre = on.put(np.median(x[part], axis=0))
        own, other = on.put(x[part]) - centre, theirs - centre
        row_terms, row_doubts = _terms(own, on.put(rows.potentials[part]))
        column_terms, column_doubts = _terms(other, their_potentials)
        lowest = torch.addmm(column_terms, own, other.T, alpha=-2).add_(row_terms[:, None])
        wanted = torch.zeros_like(lowest, dtype=torch.bool)
        for lists, points, view, marks, doubts in (
            (rows, part, lowest, wanted, (row_doubts, column_doubts)),
            (columns, slice(None), lowest.T, wanted.T, (column_doubts, row_doubts)),
        ):
            if (limits := lists.reduced[points, -1]).max() > -UNLIMITED:
                limits = _tightened(on.put(limits), lists.reduced.shape[1], view, *doubts)
                marks.logical_or_(view <= limits[:, None])
        i, j = np.ascontiguousarray(fetch(wanted.nonzero()).T, np.int64)
        sweeps.sweep_pairs(x, y, rows, columns, i + part.start, j)


def _terms(points: Any, potentials: Any) -> tuple[Any, Any]:
    """A side's part of a lower bound on reduced costs, and how far below the truth it can be."""
    squares = points.square().sum(dim=1)
    size = squares + potentials.abs().sum(dim=1)
    margins = (points.shape[1] + 8) * _ROUNDING * size + _UNDERFLOW
    return squares - potentials.sum(dim=1) - margins, 2 * margins


def _tightened(limits: Any, length: int, lowest: Any, doubts: Any, other_doubts: Any) -> Any:
    """A point's list ends no higher than any `length` of this tile's pairs surely reach."""
    if length > lowest.shape[1]:
        return limits
    least, partners = lowest.topk(length, dim=1, largest=False, sorted=False)
    return limits.minimum((least + other_doubts[partners]).amax(dim=1) + doubts)
