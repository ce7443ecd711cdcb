"""The public face of the estimator."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.maps.base import PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.gaussian import GaussianMap, IdentityMap
from mutatis.maps.lipschitz.chart import Chart, affine_start
from mutatis.maps.lipschitz.inversion import invert
from mutatis.maps.lipschitz.networks import Generator
from mutatis.maps.lipschitz.recipes import Recipe
from mutatis.maps.lipschitz.run import Run
from mutatis.maps.lipschitz.workbench import Workbench
from mutatis.progress import reporting
from mutatis.transport.checks import LARGEST_COORDINATE

MOST_COLUMNS = 2000
_LARGEST_PLAIN_VALUE = 1e12  # networks train in single precision
_CHUNK = 4096


class LipschitzMap(PointMap):
    """A GroupSort network with a bounded slope, trained toward the optimal map.

    By default there is nothing to tune. The network learns what the Gaussian map leaves undone,
    first from a guide, and then against a critic if held-out points still do not fit. Fitting needs
    PyTorch, of the extra ``mutatis[neural]``; a fitted map does not.

    Parameters
    ----------
    recipe : "auto", "plain" or list of str, default "auto"
        "plain" is algorithm 1 of the thesis alone, for centred data of about unit size. A list adds
        to it some of "gaussian", "bound", "plan", "potential", "schedule" and "stop". "auto" adds
        them all.
    lipschitz : float, optional
        The generator's factor L. By default "bound" takes it from the data, and otherwise it is 2.
    penalty : float, default 30
        The weight lambda of the critic against the quadratic cost. With "schedule", its last value.
    steps : int, default 800
        Steps of the generator against the critic. With "stop", the most that are taken.
    device : str, default "cpu"
        Where PyTorch trains, such as "cuda".
    progress : bool, default True
        Whether a long fit reports on standard error.
    random_state : int, default 0

    Attributes
    ----------
    diagnostic_ : FitDiagnostic or None
        Whether the map fits points that the network was not trained on. It prints as a verdict.
        None with under 50 points on a side, where the default map is affine.
    guide_ : {"plan", "potential", None}
        What the network imitated.
    n_adversarial_steps_ : int
        How many steps of algorithm 1 the kept network has had.
    bound_ : float
        No two points end more than this many times as far apart as they began.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).uniform(-1, 1, (2, 2000, 2))
    >>> fitted = LipschitzMap().fit(x, np.exp(y))
    >>> np.allclose(fitted.transform([[0.0, 0.5]]), np.exp([[0.0, 0.5]]), atol=0.1)
    True
    >>> fitted.diagnostic_.fits
    True
    """

    _callback: Callable[[Any], object] | None = None

    def __init__(
        self,
        recipe: str | Sequence[str] = "auto",
        *,
        lipschitz: float | None = None,
        penalty: float = 30.0,
        steps: int = 800,
        device: str = "cpu",
        progress: bool = True,
        random_state: int = 0,
    ) -> None:
        self.recipe = recipe
        self.lipschitz = lipschitz
        self.penalty = penalty
        self.steps = steps
        self.device = device
        self.progress = progress
        self.random_state = random_state

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        x_weights: ArrayLike | None = None,
        y_weights: ArrayLike | None = None,
        *,
        callback: Callable[[Self], object] | None = None,
    ) -> Self:
        """Learn the map from `x`, of shape (n, d), to `y`, of shape (m, d).

        After each step of the generator, `callback` is given this map, ready to transform.
        """
        self._callback = callback
        try:
            return super().fit(x, y, x_weights, y_weights)
        finally:
            del self._callback

    @property
    def bound_(self) -> float:
        check_is_fitted(self, "n_features_in_")
        start = self.start_.matrix_ if isinstance(self.start_, GaussianMap) else self.chart_.back
        norm = partial(np.linalg.norm, ord=2)
        if self.generator_ is None:
            return float(norm(start))
        # L bounds each coordinate, so lengths can grow by the root of their number more.
        network = self.generator_.lipschitz * len(self.chart_.back) ** 0.5
        network *= float(norm(self.chart_.into) * norm(self.chart_.back @ start))
        return network + self.generator_.displaces * float(norm(start))

    def _fit(self, source: Cloud, target: Cloud) -> None:
        recipe = Recipe.read(self.recipe, self.lipschitz, self.penalty, self.steps)
        _check_size(source, target, rescaled=recipe.displaces)
        if hasattr(self, "n_features_in_"):
            del self.n_features_in_  # an interrupted fit must not look finished
        with reporting("Fitting a Lipschitz map", self.progress) as report:
            bench = Workbench(self.device, np.random.default_rng(self.random_state), report)
            run = Run(recipe, *self._charted(source, target, recipe), self._in_target_units, bench)
            with bench.training():
                for training in run.steps():
                    if self._callback:
                        self._callback(self._with(training.snapshot()))
        self.generator_, self.diagnostic_ = run.generator, run.diagnostic
        self.guide_, self.n_adversarial_steps_ = run.guide_name, run.adversarial_steps

    def _charted(self, source: Cloud, target: Cloud, recipe: Recipe) -> tuple[Cloud, Cloud]:
        """Fit the start and the chart, and give both clouds as the networks see them."""
        self.start_: PointMap = IdentityMap().fit_clouds(source, target)
        self.chart_ = Chart.plain(source.points.shape[1])
        if recipe.displaces:
            self.start_ = start = affine_start(source, target)
            target = Cloud(start.inverse_transform(target.points), target.weights)
            self.chart_ = Chart.balanced(start, source, target)
        own, other = (Cloud(self.chart_(c.points), c.weights) for c in (source, target))
        return own, other

    def _in_target_units(self, charted: Floats) -> Floats:
        return self.start_.transform(self.chart_.undo(charted))

    def _with(self, generator: Generator) -> Self:
        """A fitted copy that has this generator."""
        other = type(self)(**self.get_params())
        other.start_, other.chart_, other.generator_ = self.start_, self.chart_, generator
        other.n_features_in_ = len(self.chart_.centre)
        return other

    def _forward(self, points: Floats) -> Floats:
        return self.start_.transform(self._displaced(points, back=False))

    def _backward(self, points: Floats) -> Floats:
        return self._displaced(self.start_.inverse_transform(points), back=True)

    def _displaced(self, points: Floats, *, back: bool) -> Floats:
        if self.generator_ is None:
            return points
        ahead = self.generator_.__call__
        chunks = np.array_split(self.chart_(points), 1 + len(points) // _CHUNK)
        moves = [(invert(ahead, chunk) if back else ahead(chunk)) - chunk for chunk in chunks]
        return points + np.vstack(moves) @ self.chart_.back


def _check_size(source: Cloud, target: Cloud, *, rescaled: bool) -> None:
    if (columns := source.points.shape[1]) > MOST_COLUMNS:
        raise InputError(
            f"The points have {columns:,} columns, over this map's limit of {MOST_COLUMNS:,}. "
            "Reduce them first, or use GaussianMap."
        )
    largest = max(np.abs(cloud.points).max() for cloud in (source, target))
    if largest > (limit := LARGEST_COORDINATE if rescaled else _LARGEST_PLAIN_VALUE):
        raise InputError(
            f"The points have values up to {largest:g}, over this recipe's limit of {limit:g}. "
            "Rescale them."
        )
