"""Examples of where points should go, for the generator to imitate before it meets the critic."""

from typing import NamedTuple

import numpy as np

from mutatis import transport
from mutatis.arrays import Floats
from mutatis.maps.clouds import Cloud
from mutatis.maps.discrepancy import sampling_noise, sliced_energies, slicing_directions
from mutatis.maps.lipschitz.potential import fit_potential
from mutatis.maps.lipschitz.recipes import Recipe
from mutatis.maps.lipschitz.workbench import Workbench
from mutatis.pairwise.neighbours import nearest

_MOST_POINTS = 30_000
_DENSE = 0.005  # squared distance between neighbours, over the variance
_ALIKE = 0.7  # of the sampling noise; matching the moments leaves about half as much
_EXAMPLES = 20_000
_JITTER = 0.2


class Guide(NamedTuple):
    name: str
    cloud: Cloud
    images: Floats


def choose_guide(
    recipe: Recipe,
    source: Cloud,
    target: Cloud,
    held_out: tuple[Cloud, Cloud] | None,
    bench: Workbench,
) -> Guide | None:
    """The exact plan where targets are dense. Elsewhere its partners are mostly noise."""
    source, target = (cloud.split(1, _MOST_POINTS, bench.rng)[0] for cloud in (source, target))
    if "plan" in recipe.ideas and ("potential" not in recipe.ideas or _is_dense(target)):
        settled = recipe.displaces and _are_alike(source, target, bench.rng)
        return None if settled else _from_plan(source, target)
    if "potential" in recipe.ideas and held_out:
        return _from_potential(source, target, held_out, bench)
    return None


def _is_dense(cloud: Cloud) -> bool:
    points = np.unique(cloud.points, axis=0)
    if len(points) == 1:
        return True
    spacing = np.median(nearest(points, points, 2)[1][:, 1])
    return bool(spacing**2 < _DENSE * points.var(axis=0).sum())


def _are_alike(source: Cloud, target: Cloud, rng: np.random.Generator) -> bool:
    """If so, a plan between them would teach only its own noise."""
    directions = slicing_directions(target, rng)
    noise = sampling_noise(source, target, directions).sum()
    return bool(sliced_energies(source, target, directions).sum() <= _ALIKE * noise)


def _from_plan(source: Cloud, target: Cloud) -> Guide:
    plan = transport.solve(source.points, target.points, source.weights, target.weights).matrix
    masses = plan.sum(axis=1)
    rows = np.flatnonzero(masses)
    return Guide("plan", source.take(rows), (plan @ target.points)[rows] / masses[rows, None])


def _from_potential(
    source: Cloud, target: Cloud, held_out: tuple[Cloud, Cloud], bench: Workbench
) -> Guide | None:
    if (potential := fit_potential(source, target, held_out, bench)) is None:
        return None
    # A potential answers anywhere, so the examples also fill the gaps between the points.
    shares, spreads = source.weights / source.weights.sum(), np.sqrt(np.diag(source.covariance()))
    points = bench.rng.choice(source.points, _EXAMPLES, p=shares)
    points += _JITTER * spreads * bench.rng.normal(size=points.shape)
    images = bench.array(potential.gradient(bench.tensor(points)))
    return Guide("potential", Cloud(points, np.ones(_EXAMPLES)), images)
