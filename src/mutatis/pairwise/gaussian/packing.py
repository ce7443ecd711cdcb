"""Lay points out for the sweeps."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.arrays import Floats
from mutatis.pairwise.gaussian.blocks import NO_LEVEL
from mutatis.pairwise.gaussian.lanes import LANES

# Up to this dimension distances are exact differences, and boxes rule pairs out. Above it, they
# round like the squared norms.
LOW_DIMENSION = 8


class Packed(NamedTuple):
    """Points, their levels and their vectors, in blocks of 16. Quickest in spatial order."""

    blocks: Any  # (blocks, channels, 16), padded with at least one copy of the last point
    size: int
    dimension: int
    handicaps: Floats | None = None  # of columns: taken from each level, padding included

    @property
    def known(self) -> int:
        """The dimension, if kernels are compiled for it; else 0."""
        return self.dimension if self.dimension <= LOW_DIMENSION else 0

    def levels(self) -> Floats:
        lines = self.blocks[:, 0] + (0.0 if self.handicaps is None else self.handicaps)
        return lines.ravel()[: self.size]

    def vectors(self) -> list[Floats]:
        """The points, then whatever they carry."""
        table = self.blocks[:, 1:].transpose(0, 2, 1).reshape(len(self.blocks) * LANES, -1)
        return np.hsplit(table[: self.size].astype(np.float64), table.shape[1] // self.dimension)

    def set_levels(self, levels: Floats) -> None:
        padded = np.empty(len(self.blocks) * LANES)
        padded[: self.size], padded[self.size :] = levels, levels[-1]
        lines = padded.reshape(-1, LANES)
        self.blocks[:, 0] = lines if self.handicaps is None else lines - self.handicaps

    def as_columns(self) -> "Packed":
        """A copy in which the padding counts for nothing."""
        blocks = self.blocks.copy()
        axes = blocks[:, 1 : 1 + (0 if self.known else self.dimension)]
        handicaps = np.einsum("bal,bal->bl", axes, axes, dtype=np.float64)
        handicaps[-1, self.size % LANES :] = -NO_LEVEL
        blocks[:, 0] -= handicaps
        return Packed(blocks, self.size, self.dimension, handicaps)

    def sample(self, every: int) -> "Packed":
        """Some whole blocks of these columns, and the last."""
        blocks = np.ascontiguousarray(self.blocks[::-every][::-1])
        handicaps = None if self.handicaps is None else self.handicaps[::-every][::-1]
        size = (len(blocks) - 1) * LANES + self.size % LANES
        return Packed(blocks, size, self.dimension, handicaps)


def pack(points: Floats, *vectors: Floats, levels: Floats | float = 0.0, dtype: Any) -> Packed:
    """As the rows of a sweep."""
    size, dimension = points.shape
    table = np.empty((1 + dimension * (1 + len(vectors)), (size // LANES + 1) * LANES), dtype)
    table[0, :size] = levels
    for position, part in enumerate((points, *vectors)):
        table[1 + position * dimension : 1 + (position + 1) * dimension, :size] = part.T
    table[:, size:] = table[:, size - 1 : size]
    blocks = np.ascontiguousarray(table.reshape(len(table), -1, LANES).transpose(1, 0, 2))
    return Packed(blocks, size, dimension)
