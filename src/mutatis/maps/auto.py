"""Choose the simplest map that fits held-out points."""

import numpy as np

from mutatis.arrays import Floats
from mutatis.maps.axiswise import AxiswiseMap
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.discrepancy import Slices, slicing_directions
from mutatis.maps.displacement import DisplacementMap
from mutatis.maps.gaussian import GaussianMap, IdentityMap, ScaleMap, ShiftMap
from mutatis.maps.quantile import QuantileMap

# From simple to flexible.
PLAIN_MAPS: dict[str, type[PointMap]] = {
    "identity": IdentityMap,
    "shift": ShiftMap,
    "scale": ScaleMap,
    "axiswise": AxiswiseMap,
    "quantile": QuantileMap,
    "gaussian": GaussianMap,
}
FEWEST_TO_CHOOSE = 12
_FOLDS = 3
_REPEATS = 2
_FOLD_SIZE = 1500
_MARGIN = 0.05  # of the sampling noise: what a more flexible map must gain


class AutoMap(PointMap):
    """The plain map that fits held-out points best, then any displacement that still shows.

    Parameters
    ----------
    n_fixed : int, default 0
        The last `n_fixed` axes do not move, but the displacement may depend on them.
    random_state : int, default 0

    Attributes
    ----------
    name_ : str
        The choice, such as "shift" or "gaussian + displacement".
    misfits_ : dict
        For each plain map, the sliced energy distance from held-out points, once mapped, to
        held-out targets. The unit is what sampling alone gives, so about 1 is a perfect fit.
    p_value_ : float
        Of a test that the clouds no longer differ after the plain map.
    """

    def __init__(self, n_fixed: int = 0, random_state: int = 0) -> None:
        self.n_fixed = n_fixed
        self.random_state = random_state

    def _fit(self, source: Cloud, target: Cloud) -> None:
        moving = source.points.shape[1] - self.n_fixed
        self.misfits_: dict[str, float] = {}
        name = "shift"
        if min(len(source.points), len(target.points)) >= FEWEST_TO_CHOOSE:
            rng = np.random.default_rng(self.random_state)
            self.misfits_ = _held_out_misfits(source.axes(moving), target.axes(moving), rng)
            best = min(self.misfits_.values())
            name = next(name for name, misfit in self.misfits_.items() if misfit <= best + _MARGIN)
        self.map_ = DisplacementMap(PLAIN_MAPS[name](), self.n_fixed, self.random_state)
        self.map_.fit_clouds(source, target)
        self.p_value_ = self.map_.p_value_
        self.name_ = name if self.map_.field_ is None else f"{name} + displacement"

    @property
    def reads_fixed_axes(self) -> bool:
        """Whether the fixed axes have any say in where the others go."""
        return self.map_.reads_fixed_axes

    def _forward(self, points: Floats) -> Floats:
        return self.map_.transform(points)

    def _backward(self, points: Floats) -> Floats:
        return self.map_.inverse_transform(points)


def _held_out_misfits(source: Cloud, target: Cloud, rng: np.random.Generator) -> dict[str, float]:
    directions = slicing_directions(_joined([source, target]), rng)
    totals, noise = dict.fromkeys(PLAIN_MAPS, 0.0), 0.0
    simple = [kind for kind in PLAIN_MAPS.values() if kind is not AxiswiseMap]
    for _ in range(_REPEATS):
        sources, targets = (cloud.split(_FOLDS, _FOLD_SIZE, rng) for cloud in (source, target))
        for fold, (held_source, held_target) in enumerate(zip(sources, targets, strict=True)):
            own, other = (_joined(parts[:fold] + parts[fold + 1 :]) for parts in (sources, targets))
            fitted: dict[type, PointMap] = {kind: kind().fit_clouds(own, other) for kind in simple}
            fitted[AxiswiseMap] = AxiswiseMap().choose(own, other, fitted)
            slices = Slices(held_target, directions)
            for name, kind in PLAIN_MAPS.items():
                moved = fitted[kind]._forward(held_source.points)
                totals[name] += slices.energies(Cloud(moved, held_source.weights)).sum()
            noise += slices.noise(held_source).sum()
    return {name: float(total / (noise or 1.0)) for name, total in totals.items()}


def _joined(clouds: list[Cloud]) -> Cloud:
    return Cloud(np.vstack([c.points for c in clouds]), np.concatenate([c.weights for c in clouds]))
