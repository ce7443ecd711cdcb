"""A smooth convex function whose gradient carries one cloud onto another.

It minimises Kantorovich's semi-dual, the mean of f over the source plus the mean of its conjugate
over the target. That exceeds its least value by about the squared distance to the true map, so
its value on held-out points tells which of two maps is nearer, in any dimension.
"""

from typing import Any, NamedTuple

import numpy as np

from mutatis import weighted
from mutatis.maps.clouds import Cloud
from mutatis.maps.lipschitz.inversion import approach
from mutatis.maps.lipschitz.workbench import Descent, Workbench

_RIDGES = 256
_FACETS = 32
_BOWLS, _MOST_BOWL_AXES = 8, 32
_BATCH = 768
_POINTS_PER_STEP = 4
_FEWEST_STEPS, _MOST_STEPS = 100, 750
_CHECKS = 10
_CONJUGATE_STEPS, _CHECKED_CONJUGATE_STEPS = 3, 12
_SPARSITY = 0.1  # over the root of the sample size, as noise is


class Potential(NamedTuple):
    """A quadratic, plus softplus ridges, plus soft maxima of planes and of bowls, as tensors."""

    root: Any
    shift: Any
    directions: Any
    knots: Any
    heights: Any
    slopes: Any
    levels: Any
    log_softness: Any
    bowl_roots: Any  # side by side
    bowl_slopes: Any
    bowl_levels: Any
    bowl_log_softness: Any

    def value(self, points: Any, torch: Any) -> Any:
        ridges = torch.nn.functional.softplus(points @ self.directions + self.knots)
        peak = (points @ self.slopes + self.levels).logsumexp(1) * self.log_softness.exp()
        quadratic = (points @ self.root).square().sum(1) / 2 + points @ self.shift
        bowls = self._bowls(points)[1].logsumexp(1) * self.bowl_log_softness.exp()
        return quadratic + ridges @ self.heights + peak + bowls

    def gradient(self, points: Any) -> Any:
        rises = self.knots.addmm(points, self.directions).sigmoid_()
        shares = self.levels.addmm(points, self.slopes).softmax(1)
        linear = self.shift.addmm(points, self.root @ self.root.T)
        bent = linear.addmm_(rises, (self.directions * self.heights).T)
        bent.addmm_(shares, (self.slopes * self.log_softness.exp()).T)
        stretched, depths = self._bowls(points)
        shares = depths.softmax(1) * self.bowl_log_softness.exp()
        bent.addmm_((stretched * shares[:, :, None]).flatten(1), self.bowl_roots.T)
        return bent.addmm_(shares, self.bowl_slopes.T)

    def _bowls(self, points: Any) -> tuple[Any, Any]:
        """The points in each bowl's coordinates, and each bowl's value."""
        stretched = (points @ self.bowl_roots).view(len(points), _BOWLS, -1)
        planes = self.bowl_levels.addmm(points, self.bowl_slopes)
        return stretched, stretched.square().sum(2) / 2 + planes

    def frozen(self) -> "Potential":
        return Potential(*(tensor.detach().clone() for tensor in self))


def fit_potential(
    source: Cloud, target: Cloud, held_out: tuple[Cloud, Cloud], bench: Workbench
) -> Potential | None:
    """The potential that does best on held-out points; None if none beats the identity map."""
    count = min(weighted.effective_size(cloud.weights) for cloud in (source, target))
    steps = int(np.clip(count / _POINTS_PER_STEP, _FEWEST_STEPS, _MOST_STEPS))
    potential, rates = _initial(source.points.shape[1], bench)
    descent = Descent(bench.torch, potential, rates, steps)
    x, y = bench.tensor(source.points), bench.tensor(target.points)
    size = min(_BATCH, round(2 * count))
    draw_x, draw_y = (bench.sampler(cloud.weights, size) for cloud in (source, target))
    origins = y.clone()  # of each target under the gradient, as last found
    best, best_gain = None, 0.0
    for step in range(1, steps + 1):
        rows = draw_y()
        found = approach(potential.frozen().gradient, y[rows], origins[rows], _CONJUGATE_STEPS)
        origins[rows] = found
        # The conjugate is a maximum, so it changes as minus f does at the maximiser.
        values = potential.value(bench.torch.cat([x[draw_x()], found]), bench.torch)
        bending = potential.heights @ potential.directions.square().sum(0)
        loss = values[:size].mean() - values[size:].mean() + _SPARSITY / count**0.5 * bending / 2
        descent.step(loss)
        potential.heights.detach().clamp_(min=0)
        bench.report(f"convex potential, step {step} of {steps}")
        checked = (steps - step) % (steps // _CHECKS) == 0
        if checked and (gain := _sure_gain(potential.frozen(), *held_out, bench)) > best_gain:
            best, best_gain = potential.frozen(), gain
    return best


def _initial(dimension: int, bench: Workbench) -> tuple[Potential, list[float]]:
    """Nearly the identity's potential, and a learning rate for each field."""
    normal, unit = bench.rng.normal, dimension**-0.5
    bowl_axes = np.eye(dimension)[:, :_MOST_BOWL_AXES]
    fields = [
        (np.eye(dimension) - 0.2 * bowl_axes @ bowl_axes.T, 0.02 * unit),
        (np.zeros(dimension), 0.02),
        (normal(size=(dimension, _RIDGES)) * 2 * unit, 0.25 * unit),
        (normal(size=_RIDGES), 0.08),
        (np.full(_RIDGES, 0.0025), 0.01),
        (normal(size=(dimension, _FACETS)) * 0.3 * unit, 0.12 * unit),
        (np.zeros(_FACETS), 0.08),
        (0.0, 0.02),
        (np.tile(0.5 * bowl_axes, _BOWLS), 0.005 * unit),
        (normal(size=(dimension, _BOWLS)) * 0.3 * unit, 0.12 * unit),
        (np.zeros(_BOWLS), 0.08),
        (0.0, 0.02),
    ]
    potential = Potential(*(bench.parameter(values) for values, _ in fields))
    return potential, [rate for _, rate in fields]


def _sure_gain(potential: Potential, source: Cloud, target: Cloud, bench: Workbench) -> float:
    """How far the semi-dual is below the identity map's, less one standard error."""
    x, y = bench.tensor(source.points), bench.tensor(target.points)
    origins = approach(potential.gradient, y, y, _CHECKED_CONJUGATE_STEPS)
    conjugates = (origins * y).sum(1) - potential.value(origins, bench.torch)
    gain, variance = 0.0, 0.0
    for cloud, values in (source, potential.value(x, bench.torch)), (target, conjugates):
        gains = Cloud((cloud.points**2).sum(axis=1) / 2 - bench.array(values), cloud.weights)
        gain += float(gains.mean())
        variance += float(gains.covariance()) / weighted.effective_size(cloud.weights)
    return gain - variance**0.5
