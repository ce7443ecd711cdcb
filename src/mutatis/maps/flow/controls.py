"""Where a field's bumps sit, and how to step their momenta so that overlap does not slow a fit."""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from mutatis.arrays import Floats
from mutatis.maps.clouds import Cloud
from mutatis.pairwise import gaussian
from mutatis.pairwise.hardware import Hardware
from mutatis.pairwise.neighbours import nearest

_MOST_FOR_FACTORING = 1500
_LEAST_SHARE = 0.05  # of the mean, for a control that no point is nearest to
_DAMPING = 1e-3  # keeps momenta from growing large and opposite, which makes the flow stiff


def spread_out(points: Floats, spacing: float, most: int) -> Floats:
    """The fewest points that leave none farther than `spacing`, farthest first, in their order."""
    if not spacing:
        return points
    chosen = [int(cdist(points.mean(axis=0, keepdims=True), points).argmin())]
    gaps = np.full(len(points), np.inf)
    while len(chosen) < most:
        np.minimum(gaps, cdist(points[chosen[-1], None], points)[0], out=gaps)
        if gaps.max() <= spacing:
            break
        chosen.append(int(gaps.argmax()))
    return points[np.sort(chosen)]


def smooth(controls: Floats, values: Floats, hardware: Hardware) -> Floats:
    """The kernel matrix of the controls, times one vector for each."""
    packed = gaussian.pack(controls, values, dtype=np.float32)
    return gaussian.sums("field_and_pull", packed, packed.as_columns(), hardware)[1]


def preconditioner(
    controls: Floats, cloud: Cloud, energy_weight: float, hardware: Hardware
) -> Callable[[Floats], Floats]:
    """About the inverse Hessian of a squared distance that the field must cover, on (k, c, d)."""
    owners = nearest(cloud.points, controls, 1, hardware)[0][:, 0]
    shares = np.bincount(owners, cloud.weights / cloud.weights.sum(), len(controls))
    masses = shares + _LEAST_SHARE / len(controls)
    reach = smooth(controls, np.ones_like(controls), hardware)
    row_sums = smooth(controls, reach * masses[:, None], hardware) + energy_weight * reach
    if len(controls) > _MOST_FOR_FACTORING:
        return lambda gradient: gradient / (2 * row_sums)
    kernel = np.exp2(-np.minimum(cdist(controls, controls, "sqeuclidean"), 60))
    hessian = (kernel * masses) @ kernel + energy_weight * kernel
    inverse = linalg.inv(2 * (hessian + np.diag(_DAMPING * row_sums[:, 0])), assume_a="pos")
    return lambda gradient: inverse @ gradient
