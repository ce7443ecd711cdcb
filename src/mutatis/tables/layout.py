"""Encode many columns in one pass over the rows. Column by column is several times slower."""

from collections.abc import Sequence

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel
from mutatis.pairwise.batches import batches
from mutatis.tables.codes import LevelCode, NumberCode, fenced

_CACHED_CELLS = 30_000


class Layout:
    """Some columns' codes side by side, each times its factor."""

    def __init__(
        self, chosen: Sequence[int], codes: Sequence[NumberCode | LevelCode], factors: Floats
    ) -> None:
        self.chosen, self.factors = np.array(chosen), factors
        self.ranked: dict[int, NumberCode] = {}
        # The positions of levels pass through the scaling as they are.
        self.centres, self.units, self.fences = np.tile([[0.0], [1.0], [np.inf]], len(codes))
        self.shapes = np.zeros((len(codes), 2), np.int64)  # of the corners; numbers have no rows
        corners: list[Floats] = [np.empty(0)]
        for k, code in enumerate(codes):
            if isinstance(code, LevelCode):
                self.shapes[k] = code.corners.shape
                corners.append(code.corners.ravel())
                continue
            self.centres[k], self.units[k], self.fences[k] = code.centre, code.unit, code.fence
            self.shapes[k, 1] = 1 + code.has_gaps
            if code.knots:
                self.ranked[k] = code
        self.corners, self.width = np.concatenate(corners), int(self.shapes[:, 1].sum())

    def __call__(self, values: Floats) -> Floats:
        points = np.empty((len(values), self.width))
        for part in batches(len(values), 1 + _CACHED_CELLS // len(self.chosen)):
            cells: Floats = np.ascontiguousarray(values[part].take(self.chosen, axis=1), np.float64)
            for k, code in self.ranked.items():
                cells[:, k] = code.ranked(cells[:, k])
            cells = fenced((cells - self.centres) / self.units, self.fences)
            _lay_out(cells, self.shapes, self.corners, self.factors, points[part])
        return points


@kernel
def _lay_out(cells: Floats, shapes: Ints, corners: Floats, factors: Floats, points: Floats) -> None:
    for row in range(len(cells)):
        axis = first = 0
        for k in range(len(shapes)):
            cell, count, width = cells[row, k], shapes[k, 0], shapes[k, 1]
            is_gap = np.isnan(cell)
            if count:
                level = count - 2 if is_gap else int(cell) if 0 <= cell < count else count - 1
                for offset in range(width):
                    corner = corners[np.uint64(first + level * width + offset)]
                    points[row, np.uint64(axis + offset)] = corner * factors[k]
            else:
                points[row, axis] = 0.0 if is_gap else cell * factors[k]
                if width > 1:
                    points[row, axis + 1] = is_gap * factors[k]
            axis, first = axis + width, first + count * width
