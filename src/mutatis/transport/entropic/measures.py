"""Weighted points in spatial order, and coarser versions of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.pairwise.cells import Cells, spatial_order
from mutatis.pairwise.gaussian import LOW_DIMENSION

_NEGLIGIBLE = 1e-30  # of the largest mass
_FEWEST_TO_MERGE = 400


@dataclass(frozen=True, eq=False)
class Measure:
    points: Floats
    masses: Floats  # all positive
    rows: Ints  # where each point came from
    splits: Ints  # see `spatial_order`

    @classmethod
    def of(cls, points: Floats, masses: Floats) -> "Measure":
        rows = np.flatnonzero(masses > _NEGLIGIBLE * masses.max())
        order, splits = spatial_order(points[rows])
        return cls(points[rows[order]], masses[rows[order]], rows[order], splits)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def mean(self) -> Floats:
        return self.masses @ self.points / self.masses.sum()

    @cached_property
    def variance(self) -> float:
        """The mean squared distance to the mean."""
        return self._mean_square(self.points - self.mean)

    def unsorted(self, values: Floats, count: int) -> Any:
        """One value for each point, back in the caller's order, with 0 where there is no mass."""
        out = np.zeros((count, *values.shape[1:]))
        out[self.rows] = values
        return out

    def merged(self, within: float) -> "Measure":
        """The fewest cells whose points have a mean squared distance under `within` to them."""
        return next((coarse for blur, coarse in self._ladder if blur < within), self)

    @cached_property
    def _ladder(self) -> list[tuple[float, "Measure"]]:
        """From coarse to fine."""
        ladder, size = [], 6
        while len(self) * 6 > _FEWEST_TO_MERGE * size and self.points.shape[1] <= LOW_DIMENSION:
            masses: Any = self.masses
            cells = Cells(np.flatnonzero(self.splits > size), masses)
            centres = cells.centroids(self.points)
            sizes = np.diff(cells.starts, append=len(self))
            blur = self._mean_square(self.points - np.repeat(centres, sizes, axis=0))
            starts = cells.starts
            ladder.append(
                (blur, Measure(centres, cells.totals().astype(float), starts, self.splits[starts]))
            )
            size *= 3
        return ladder[::-1]

    def _mean_square(self, offsets: Floats) -> float:
        return float(self.masses @ np.einsum("ij,ij->i", offsets, offsets) / self.masses.sum())
