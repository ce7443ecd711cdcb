"""Lay points out for sweeps: in tiles centred on themselves."""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Singles
from mutatis.pairwise.vectors import BLOCK_COLUMNS


class Tiles(NamedTuple):
    """Points in runs of equal length. The last run is padded with copies of the last point."""

    points: Floats  # (n, d)
    centres: Floats  # (tiles, d)
    offsets: Floats  # (tiles, d, width): each point minus its tile's centre
    rough_offsets: Singles  # (tiles, panels, d, 16): times the side's factor in -2 x.y
    squared_norms: Floats  # (tiles, width), of the offsets
    radii: Floats  # (tiles,)


class Tiled:
    """Points, and their tiles from the first sweep that needs them."""

    def __init__(self, points: Floats, factor: float) -> None:
        self.points, self.factor = np.ascontiguousarray(points), factor
        self._tiles: Tiles | None = None

    @property
    def tiles(self) -> Tiles:
        # Not `cached_property`, whose one lock in Python 3.11 would hold up other threads' sweeps.
        self._tiles = self._tiles or _tile(self.points, self.factor)
        return self._tiles


def _tile(points: Floats, factor: float) -> Tiles:
    """Cut points, already in spatial order, into tiles."""
    count, dimension = points.shape
    # Narrow tiles are skipped more often, but in high dimension few are skipped anyway. 144 is
    # no power of two, so a tile's coordinates do not fight over the same cache sets.
    width = 64 if dimension <= 6 else 144
    padded = points[np.minimum(np.arange(-(-count // width) * width), count - 1)]
    offsets = np.ascontiguousarray(padded.reshape(-1, width, dimension).transpose(0, 2, 1))
    centres = offsets.mean(axis=2)
    offsets -= centres[:, :, None]
    squared_norms = np.einsum("tkw,tkw->tw", offsets, offsets)
    panels = offsets.reshape(len(offsets), dimension, -1, BLOCK_COLUMNS).transpose(0, 2, 1, 3)
    rough = panels.astype(np.float32, order="C")
    rough *= np.float32(factor)
    return Tiles(points, centres, offsets, rough, squared_norms, np.sqrt(squared_norms.max(axis=1)))
