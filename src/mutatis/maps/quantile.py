"""Keep each coordinate's rank."""

import numpy as np
from scipy.special import ndtr, ndtri

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud

_ROWS_BEYOND_LAST_KNOT = 8


def knot_ranks(size: int) -> Floats:
    """Ranks at which quantiles are steady enough to join by lines."""
    edge = -ndtri(min(0.25, _ROWS_BEYOND_LAST_KNOT / size))
    return ndtr(np.linspace(-edge, edge, max(3, round(size ** (1 / 3)))))


def polyline(values: Floats, xs: Floats, ys: Floats) -> Floats:
    """Follow rising knots, and go on past each end with the slope of the last two segments."""
    if (xs[1:] <= xs[:-1]).any():
        xs, labels = np.unique(xs, return_inverse=True)
        ys = np.bincount(labels, ys) / np.bincount(labels)
    if len(xs) == 1:
        return values - xs[0] + ys[0]
    back = min(2, len(xs) - 1)
    low = (ys[back] - ys[0]) / (xs[back] - xs[0])
    high = (ys[-1] - ys[-1 - back]) / (xs[-1] - xs[-1 - back])
    beyond = low * np.minimum(values - xs[0], 0) + high * np.maximum(values - xs[-1], 0)
    return np.interp(values, xs, ys) + beyond


class QuantileMap(PointMap):
    """Match each axis's quantiles. It is optimal when the clouds share their rank correlations."""

    def _fit(self, source: Cloud, target: Cloud) -> None:
        ranks = knot_ranks(min(len(source.points), len(target.points)))
        self.source_knots_, self.target_knots_ = (
            list(weighted.row_quantiles(cloud.points.T, cloud.weights, ranks))
            for cloud in (source, target)
        )

    def _forward(self, points: Floats) -> Floats:
        return np.column_stack([*map(polyline, points.T, self.source_knots_, self.target_knots_)])

    def _backward(self, points: Floats) -> Floats:
        return np.column_stack([*map(polyline, points.T, self.target_knots_, self.source_knots_)])
