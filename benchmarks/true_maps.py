"""Problems whose optimal map is known, because it is the gradient of a convex function."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import ortho_group

_NEW_POINTS = 5000


class Problem(NamedTuple):
    """Two independent samples, and new source points with their true images."""

    x: np.ndarray
    y: np.ndarray
    new: np.ndarray
    truth: np.ndarray

    def error(self, transform: Callable) -> float:
        """L2-UVP: mean squared distance to the true map, in percent of the target's variance."""
        squares = ((transform(self.new) - self.truth) ** 2).sum(axis=1)
        return float(100 * squares.mean() / self.truth.var(axis=0).sum())


def exponential(d, rng):
    """The thesis's first map, on each coordinate."""
    return lambda x: (np.exp(x) - 1.18) / 1.18


def signed_square(d, rng):
    """The thesis's second map, on each coordinate."""
    return lambda x: x * np.abs(x)


def ridges(d, rng):
    """The gradient of a quadratic plus d softplus ridges, in random oblique directions."""
    directions = _unit(rng.normal(size=(d, d)))
    offsets = rng.uniform(-1, 1, d)

    def gradient(x):
        return 0.5 * x + 2 * expit(4 * (x @ directions.T - offsets)) @ directions

    return gradient


def rotated(d, rng):
    """A one-sided stretch along each axis of a random basis, which skews the target."""
    basis = ortho_group.rvs(d, random_state=rng)
    return lambda x: (0.4 * x @ basis + np.logaddexp(0, 3 * x @ basis) / 2) @ basis.T


def bowls(d, rng):
    """The gradient of a log-sum-exp of five quadratics. It is no sum of ridges."""
    centres = _unit(rng.normal(size=(5, d))) * np.sqrt(d) / 2
    bases = [ortho_group.rvs(d, random_state=rng) for _ in centres]
    shapes = np.array([(basis * rng.uniform(0.5, 1.5, d)) @ basis.T for basis in bases])
    softness = np.sqrt(d) / 4

    def gradient(x):
        bent = x @ shapes
        heights = ((bent / 2 + centres[:, None]) * x).sum(axis=2)
        shares = softmax(heights / softness, axis=0)
        return (shares[..., None] * (bent + centres[:, None])).sum(axis=0)

    return gradient


def layered(d, rng):
    """The gradient of an input-convex network: each outer unit bends a sum of three inner ones."""
    inner, offsets = 3 * _unit(rng.normal(size=(3 * d, d))), rng.normal(size=3 * d)

    def gradient(x):
        units = x @ inner.T + offsets
        sums = np.logaddexp(0, units).reshape(len(x), d, 3).sum(axis=2)
        return 0.5 * x + 0.4 * (np.repeat(expit(sums - 5), 3, axis=1) * expit(units)) @ inner

    return gradient


THESIS = {"exponential": exponential, "signed square": signed_square}
NONLINEAR = {"ridges": ridges, "rotated": rotated, "bowls": bowls, "layered": layered}


def problem(name, d, n=10_000, seed=0):
    """The thesis's maps start from the uniform cube, and the others from a standard normal."""
    rng = np.random.default_rng(seed)
    true_map = (THESIS | NONLINEAR)[name](d, rng)
    x, other, new = (
        rng.uniform(-1, 1, (size, d)) if name in THESIS else rng.normal(size=(size, d))
        for size in (n, n, _NEW_POINTS)
    )
    return Problem(x, true_map(other), new, true_map(new))


def _unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
