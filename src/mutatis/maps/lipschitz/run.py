"""The stages of a fit: hold points out, imitate a guide, then meet the critic if need be."""

from collections.abc import Callable, Iterator

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.maps.clouds import Cloud
from mutatis.maps.diagnostic import FEWEST_HELD_OUT, FitDiagnostic, compare
from mutatis.maps.lipschitz.chart import affine_start
from mutatis.maps.lipschitz.guides import Guide, choose_guide
from mutatis.maps.lipschitz.networks import Generator
from mutatis.maps.lipschitz.recipes import Recipe
from mutatis.maps.lipschitz.training import Training
from mutatis.maps.lipschitz.workbench import Workbench

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 1000
_MOST_WITNESSES = 10_000
_PLAIN_LIPSCHITZ = 2.0  # the least that the thesis allows
_HEADROOM = 40.0  # bounding each layer's rows leaves a network little of L to use
_USUAL_DISPLACEMENT, _LEAST_SIZE = 0.3, 1e-3
_POINTS_PER_IMITATION = 8
_FEWEST_IMITATIONS, _MOST_IMITATIONS = 200, 1000
_STEPS_BETWEEN_CHECKS = 40
_PATIENCE = 2


class Run:
    """One fit, in the networks' coordinates. `generator` is None while the start is unbeaten."""

    def __init__(
        self,
        recipe: Recipe,
        source: Cloud,
        target: Cloud,
        in_target_units: Callable[[Floats], Floats],
        bench: Workbench,
    ) -> None:
        self.recipe, self.in_target_units, self.bench = recipe, in_target_units, bench
        self.source, self.target = source, target
        self.held_out: tuple[Cloud, Cloud] | None = None
        if _HELD_OUT_SHARE * min(len(source.points), len(target.points)) >= FEWEST_HELD_OUT:
            (self.source, own), (self.target, other) = (
                cloud.hold_out(min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(cloud.points)), bench.rng)
                for cloud in (source, target)
            )
            self.held_out = own, other
        self.witnesses = [c.split(1, _MOST_WITNESSES, bench.rng)[0] for c in (source, target)]
        self.generator: Generator | None = None
        self.diagnostic: FitDiagnostic | None = None
        self.guide_name: str | None = None
        self.adversarial_steps = 0

    def steps(self) -> Iterator[Training]:
        """Do the work, and yield after each step of the generator."""
        displaces = self.recipe.displaces
        if displaces and not self.held_out:
            return
        guide = choose_guide(self.recipe, self.source, self.target, self.held_out, self.bench)
        size = self._size(guide)
        lipschitz = self.recipe.lipschitz or self._lipschitz(size)
        training = Training(
            self.source,
            self.target,
            self.bench,
            lipschitz=lipschitz,
            displaces=displaces,
            size=size,
        )
        if guide:
            yield from self._imitate(training, guide)
        self.generator = training.snapshot() if guide or not displaces else None
        self.diagnostic = self._diagnose(self.generator)
        if "stop" in self.recipe.ideas and self.diagnostic:
            yield from self._compete_until_fit(training, self.diagnostic)
        else:
            yield from (training for _ in self._compete(training))
            self.generator, self.adversarial_steps = training.snapshot(), self.recipe.steps
            self.diagnostic = self._diagnose(self.generator)

    def _size(self, guide: Guide | None) -> float | None:
        if guide is None:
            return _USUAL_DISPLACEMENT if self.recipe.displaces else None
        outputs = guide.images - self.recipe.displaces * guide.cloud.points
        mean_square = Cloud(outputs**2, guide.cloud.weights).mean().mean()
        return max(float(mean_square) ** 0.5, _LEAST_SIZE)

    def _lipschitz(self, size: float | None) -> float:
        if "bound" not in self.recipe.ideas:
            return _PLAIN_LIPSCHITZ
        if size and self.recipe.displaces:
            return float(_HEADROOM * self.source.points.shape[1] ** 0.5 * size)
        # The network makes the whole image, so its ball must also hold the target.
        slope = np.linalg.norm(affine_start(self.source, self.target).matrix_, 2)
        return float(max(2 * slope, np.linalg.norm(self.target.points, axis=1).max()))

    def _imitate(self, training: Training, guide: Guide) -> Iterator[Training]:
        count = len(self.source.points) // _POINTS_PER_IMITATION
        count = min(max(count, _FEWEST_IMITATIONS), _MOST_IMITATIONS)
        self.guide_name = guide.name
        for step in training.imitate(guide, count):
            self.bench.report(f"imitating the {guide.name}, step {step} of {count}")
            yield training

    def _compete(self, training: Training) -> Iterator[int]:
        for step in training.compete(self.recipe.penalties()):
            self.bench.report(f"against the critic, step {step} of at most {self.recipe.steps}")
            yield step

    def _compete_until_fit(self, training: Training, best: FitDiagnostic) -> Iterator[Training]:
        """Keep the best generator. One that had a head start is soon given up on."""
        if best.fits:
            return
        idle = 0
        for step in self._compete(training):
            yield training
            if step % _STEPS_BETWEEN_CHECKS and step < self.recipe.steps:
                continue
            generator, idle = training.snapshot(), idle + 1
            if (diagnostic := self._diagnose(generator)) and _is_better(diagnostic, best):
                self.diagnostic = best = diagnostic
                self.generator, self.adversarial_steps, idle = generator, step, 0
            if best.fits or (training.size and idle == _PATIENCE):
                return

    def _diagnose(self, generator: Generator | None) -> FitDiagnostic | None:
        if not self.held_out:
            return None
        sizes = [weighted.effective_size(cloud.weights) for cloud in (self.source, self.target)]
        return compare(
            *self._outcome(generator, *self.held_out),
            fitted_on=1 / (1 / sizes[0] + 1 / sizes[1]),
            seen=self._outcome(generator, *self.witnesses),
        )

    def _outcome(
        self, generator: Generator | None, source: Cloud, target: Cloud
    ) -> tuple[Cloud, Cloud]:
        """The moved source and the target, as the user would have them."""
        moved = generator(source.points) if generator else source.points
        return (
            Cloud(self.in_target_units(moved), source.weights),
            Cloud(self.in_target_units(target.points), target.weights),
        )


def _is_better(new: FitDiagnostic, old: FitDiagnostic) -> bool:
    """By more than sampling noise, or else chance would pick among the steps."""
    return new.distance < old.distance - old.baseline and new.too_many_strays <= old.too_many_strays
