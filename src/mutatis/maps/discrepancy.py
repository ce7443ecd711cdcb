"""How far two samples are from having one distribution."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.maps.clouds import Cloud

_MOST_AXES = 64
_OBLIQUE_DIRECTIONS = 32


def slicing_directions(pooled: Cloud, rng: np.random.Generator) -> Floats:
    """Axes, which show marginals, and oblique directions, which show dependence, as columns."""
    covariance = pooled.covariance()
    dimension = len(covariance)
    axes = np.eye(dimension)[:, rng.permutation(dimension)[:_MOST_AXES]]
    spreads = np.sqrt(np.diag(covariance))
    oblique = rng.normal(size=(dimension, _OBLIQUE_DIRECTIONS if dimension > 1 else 0))
    directions = np.hstack([axes, oblique / np.where(spreads > 0, spreads, 1.0)[:, None]])
    lengths = np.sqrt(np.maximum(((covariance @ directions) * directions).sum(axis=0), 0))
    return directions / np.where(lengths > 0, lengths, 1.0)


def sliced_energies(a: Cloud, b: Cloud, directions: Floats) -> Floats:
    """The energy distance between the projections on each direction."""
    slices = directions.T @ np.vstack([a.points, b.points]).T
    signed = np.concatenate([a.weights / a.weights.sum(), b.weights / -b.weights.sum()])
    order = np.argsort(slices, axis=1)
    excess = np.cumsum(signed[order], axis=1)[:, :-1]
    steps = np.diff(np.take_along_axis(slices, order, axis=1), axis=1)
    return 2 * (excess**2 * steps).sum(axis=1)


def sampling_noise(a: Cloud, b: Cloud, directions: Floats) -> Floats:
    """The expected energy distances if `a` were another sample from the distribution of `b`."""
    slices = np.sort(b.points @ directions, axis=0)
    count = len(slices)
    mean_difference = np.linspace(-2, 2, count) @ slices / count
    sizes = [weighted.effective_size(cloud.weights) for cloud in (a, b)]
    return mean_difference * (1 / sizes[0] + 1 / sizes[1])
