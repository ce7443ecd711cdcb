"""The two ways to improve a generator: imitating a guide, and algorithm 1 of the thesis."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mutatis.maps.clouds import Cloud
from mutatis.maps.lipschitz.guides import Guide
from mutatis.maps.lipschitz.networks import Generator, Network, project
from mutatis.maps.lipschitz.workbench import Descent, Workbench

_BATCH = 512
_ADAM_RATE = 1e-3
_CRITIC_STEPS = 5
_FIRST_CRITIC_STEPS = 100
_IMITATION_BATCH = 256
_IMITATION_RATE = 0.01
_REFINING_RATE = 3e-4


class Learner:
    """A network on the device, which meets assumption (C) before and after every step."""

    def __init__(self, initial: Network, largest_offset: float, bench: Workbench) -> None:
        self.bench, self.largest_offset = bench, largest_offset
        self.network = Network(*([*map(bench.parameter, arrays)] for arrays in initial))
        project(self.network, largest_offset, bench.torch)

    def restart(self, rates: list[float], steps: int | None = None) -> None:
        """Begin a descent, with a rate for each weight matrix and then each offset vector."""
        tensors = self.network.weights + self.network.offsets
        self.descent = Descent(self.bench.torch, tensors, rates, steps)

    def step(self, loss: Any) -> None:
        self.descent.step(loss)
        project(self.network, self.largest_offset, self.bench.torch)

    def arrays(self) -> Network:
        return Network(*([*map(self.bench.array, tensors)] for tensors in self.network))


class Training:
    """A generator and its critic.

    `size` is the root mean square that the network must add, if there is a start to add it to or a
    guide to tell it. The generator then takes small steps in proportion.
    """

    def __init__(
        self,
        source: Cloud,
        target: Cloud,
        bench: Workbench,
        *,
        lipschitz: float,
        displaces: bool,
        size: float | None = None,
    ) -> None:
        self.bench, self.source, self.target, self.size = bench, source, target, size
        dimension = source.points.shape[1]
        reach = max(np.linalg.norm(cloud.points, axis=1).max() for cloud in (source, target))
        largest_offset = float(2 * lipschitz * reach + (dimension**0.5 + 1) * (reach + 1))
        # Hidden layers start inside their bounds as far as L allows, so they have room to mix.
        self.gain = min(1.0, (3 * (size or 1.0) / lipschitz) ** 0.25)
        self.learner = Learner(
            Network.initial(dimension, dimension, self.gain, bench.rng), largest_offset, bench
        )
        self.critic = Learner(Network.initial(dimension, 1, 1.0, bench.rng), largest_offset, bench)
        self.generator = Generator(self.learner.network, lipschitz, displaces)

    def snapshot(self) -> Generator:
        """The generator as it is now, in NumPy arrays."""
        return self.generator._replace(network=self.learner.arrays())

    def imitate(self, guide: Guide, steps: int) -> Iterator[int]:
        """Take least-squares steps toward the guide's images, and yield each one's number."""
        points, images = self.bench.tensor(guide.cloud.points), self.bench.tensor(guide.images)
        draw = self.bench.sampler(guide.cloud.weights, _IMITATION_BATCH)
        self.learner.restart(self._even_rates(_IMITATION_RATE), steps)
        for step in range(1, steps + 1):
            rows = draw()
            misses = self.generator(points[rows], self.bench.torch) - images[rows]
            self.learner.step(misses.square().sum(1).mean())
            yield step

    def compete(self, penalties: list[float]) -> Iterator[int]:
        """Algorithm 1, with one step of the generator for each lambda in `penalties`."""
        bench, torch = self.bench, self.bench.torch
        x, y = bench.tensor(self.source.points), bench.tensor(self.target.points)
        draw_x, draw_y = (bench.sampler(c.weights, _BATCH) for c in (self.source, self.target))
        usual = [_ADAM_RATE] * 8
        self.critic.restart(usual)
        self.learner.restart(self._even_rates(_REFINING_RATE) if self.size else usual)
        for step, penalty in enumerate(penalties, 1):
            for _ in range(_FIRST_CRITIC_STEPS if step == 1 else _CRITIC_STEPS):
                with torch.no_grad():
                    moved = self.generator(x[draw_x()], torch)
                scores = self.critic.network(torch.cat([moved, y[draw_y()]]), torch)
                self.critic.step(scores[_BATCH:].mean() - scores[:_BATCH].mean())
            points = x[draw_x()]
            moved = self.generator(points, torch)
            cost = (points - moved).square().sum(1).mean()
            self.learner.step(cost + penalty * self.critic.network(moved, torch).mean())
            yield step

    def _even_rates(self, rate: float) -> list[float]:
        """Rates at which every layer changes the output about as fast, whatever L is."""
        gain, unit = self.gain, (self.size or 1.0) / self.generator.lipschitz
        weights = [1.5, 0.3 * gain, 0.3 * gain, unit / gain**2]
        return [rate * factor for factor in (*weights, 1.5, 0.3 * gain, gain**2, unit)]
