"""What is added to the thesis's plain algorithm, and the order in which it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from mutatis import weighted
from mutatis.errors import InputError
from mutatis.maps.clouds import Cloud
from mutatis.maps.diagnostic import FEWEST_HELD_OUT, FitDiagnostic, compare
from mutatis.maps.lipschitz.guides import Guide, choose_guide
from mutatis.maps.lipschitz.networks import Generator
from mutatis.maps.lipschitz.training import Training
from mutatis.maps.lipschitz.workbench import Workbench

IDEAS = ("gaussian", "bound", "plan", "potential", "schedule", "stop")
_NAMED = {"auto": IDEAS, "plain": ()}
_PLAIN_LIPSCHITZ = 10.0
_HEADROOM = 40.0  # bounds on rows' 1-norms cost this much of L, times the root of the dimension
_USUAL_DISPLACEMENT = 0.3
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 1000
_FEWEST_IMITATIONS, _MOST_IMITATIONS = 200, 1000
_FIRST_PENALTY = 0.1  # of the last
_STEPS_BETWEEN_CHECKS = 40
_PATIENCE = 2


@dataclass(frozen=True)
class Recipe:
    ideas: frozenset[str]
    lipschitz: float | None
    penalty: float
    steps: int

    @classmethod
    def read(cls, recipe: Any, lipschitz: Any, penalty: Any, steps: Any) -> "Recipe":
        ideas = _NAMED.get(recipe) if isinstance(recipe, str) else recipe
        if not isinstance(ideas, Sequence | set) or any(idea not in IDEAS for idea in ideas):
            raise InputError(
                f'recipe is {recipe!r}. Give "auto", "plain", or a list of some of {list(IDEAS)}.'
            )
        for name, value in (
            ("lipschitz", 1 if lipschitz is None else lipschitz),
            ("penalty", penalty),
        ):
            if not isinstance(value, Real) or not 0 < float(value) <= 1e9:
                raise InputError(f"{name} is {value!r}. Give a number above 0, and at most 1e9.")
        if not isinstance(steps, Integral) or not 0 <= int(steps) <= 10_000_000:
            raise InputError(f"steps is {steps!r}. Give a whole number from 0 to 10,000,000.")
        return cls(frozenset(ideas), lipschitz and float(lipschitz), float(penalty), int(steps))

    def penalties(self) -> list[float]:
        first = _FIRST_PENALTY if "schedule" in self.ideas else 1.0
        return (self.penalty * np.geomspace(first, 1, self.steps)).tolist()


class Run:
    """One fit, in the networks' coordinates. `generator` is None while the start is unbeaten."""

    def __init__(self, recipe: Recipe, source: Cloud, target: Cloud, bench: Workbench) -> None:
        self.recipe, self.bench = recipe, bench
        self.source, self.target = source, target
        self.held_out: tuple[Cloud, Cloud] | None = None
        if _HELD_OUT_SHARE * min(len(source.points), len(target.points)) >= FEWEST_HELD_OUT:
            (self.source, own), (self.target, other) = (
                cloud.hold_out(min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(cloud.points)), bench.rng)
                for cloud in (source, target)
            )
            self.held_out = own, other
        self.generator: Generator | None = None
        self.diagnostic: FitDiagnostic | None = None
        self.guide_name: str | None = None
        self.adversarial_steps = 0

    def steps(self) -> Iterator[Training]:
        """Do the work, and yield after each step of the generator."""
        ideas, displaces = self.recipe.ideas, "gaussian" in self.recipe.ideas
        if displaces and not self.held_out:
            return
        guide = choose_guide(ideas, self.source, self.target, self.held_out, self.bench)
        training = self._training(guide)
        if guide:
            count = int(np.clip(len(self.source.points) / 8, _FEWEST_IMITATIONS, _MOST_IMITATIONS))
            for step in training.imitate(guide, count):
                self.bench.report(f"imitating the {guide.name}, step {step} of {count}")
                yield training
            self.guide_name = guide.name
        self.generator = training.snapshot() if guide or not displaces else None
        self.diagnostic = self._diagnose(self.generator)
        yield from self._compete(training, refining=bool(guide) or displaces)

    def _training(self, guide: Guide | None) -> Training:
        displaces, lipschitz = "gaussian" in self.recipe.ideas, self.recipe.lipschitz
        size = _USUAL_DISPLACEMENT if displaces else None
        if guide:
            outputs = guide.images - displaces * guide.cloud.points
            size = (
                max(np.average((outputs**2).mean(axis=1), weights=guide.cloud.weights), 1e-6) ** 0.5
            )
        if lipschitz is None and "bound" in self.recipe.ideas:
            slope = size if displaces and size else _spread(self.target) / _spread(self.source)
            lipschitz = float(_HEADROOM * self.source.points.shape[1] ** 0.5 * slope)
        return Training(
            self.source,
            self.target,
            self.bench,
            lipschitz=lipschitz or _PLAIN_LIPSCHITZ,
            displaces=displaces,
            size=size,
        )

    def _compete(self, training: Training, *, refining: bool) -> Iterator[Training]:
        """Run algorithm 1 to its end or, with "stop", while held-out points ask for more."""
        last, idle = self.recipe.steps, 0
        stops = "stop" in self.recipe.ideas and self.diagnostic is not None
        if stops and self.diagnostic and self.diagnostic.fits:
            return
        for step in training.compete(self.recipe.penalties(), refining=refining):
            self.bench.report(f"against the critic, step {step} of at most {last}")
            yield training
            if step != last and (not stops or step % _STEPS_BETWEEN_CHECKS):
                continue
            diagnostic, idle = self._diagnose(generator := training.snapshot()), idle + 1
            if not stops or _is_better(diagnostic, self.diagnostic):
                self.generator, self.diagnostic = generator, diagnostic
                self.adversarial_steps, idle = step, 0
            if (self.diagnostic and self.diagnostic.fits) or (refining and idle == _PATIENCE):
                return

    def _diagnose(self, generator: Generator | None) -> FitDiagnostic | None:
        if not self.held_out:
            return None
        source, target = self.held_out
        moved = Cloud(generator(source.points), source.weights) if generator else source
        sizes = [weighted.effective_size(cloud.weights) for cloud in (self.source, self.target)]
        return compare(moved, target, fitted_on=1 / (1 / sizes[0] + 1 / sizes[1]))


def _is_better(new: FitDiagnostic | None, old: FitDiagnostic | None) -> bool:
    """By more than sampling noise, or else chance would pick among the steps."""
    if new is None or old is None:
        return False
    return new.distance < old.distance - old.baseline and new.too_many_strays <= old.too_many_strays


def _spread(cloud: Cloud) -> float:
    return float(np.trace(cloud.covariance())) ** 0.5 or 1.0
