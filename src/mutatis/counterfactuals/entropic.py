"""Counterfactuals by entropic transport."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mutatis import transport
from mutatis.arguments import whole_number
from mutatis.arrays import Floats
from mutatis.counterfactuals.transport import Cell, Rule, TransportCounterfactuals
from mutatis.counterfactuals.worlds import Worlds
from mutatis.errors import InputError
from mutatis.maps import EntropicMap, PointMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.entropic import default_epsilon
from mutatis.transport.checks import positive

MOST_BLURRED_PAIRS = 10_000_000_000
_MOST_DRAWS = 1000


@dataclass(kw_only=True, eq=False, repr=False)
class EntropicCounterfactuals(TransportCounterfactuals):
    """Like `TransportCounterfactuals`, but a person has many near partners rather than a few.

    Parameters
    ----------
    epsilon : float, optional
        The blur, as a squared distance between encoded rows. By default it follows their spread.
    draws : int, default 16
        Everyone is coupled with everyone, so a row's `pairs` are this many draws from the plan.
    rule : str, default "entropic"
        The map for continuous columns.
    """

    epsilon: float | None = None
    draws: int = 16
    rule: Rule = "entropic"

    def _prepare(self) -> None:
        super()._prepare()
        if self.epsilon is not None:
            positive(self.epsilon, "epsilon")
        whole_number("draws", self.draws, 1, _MOST_DRAWS)
        self._blurred_plans: dict[tuple[int, ...], transport.EntropicPlan] = {}

    def _solve_plans(self, cells: list[Cell]) -> None:
        """It needs no exact plan, but the blurred ones must be within reach."""
        population = self.population_
        for group, stratum, target in cells:
            own, other = (len(population.profiles(code, stratum)) for code in (group, target))
            if own * other > MOST_BLURRED_PAIRS and self.device == "cpu":
                raise InputError(
                    f"An entropic plan between {own:,} and {other:,} distinct rows is over the "
                    f"limit of {MOST_BLURRED_PAIRS:,} pairs. Use the transport method, a sample "
                    "of the rows, or a GPU."
                )

    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        population = self.population_
        profiles, points = population.profiles(target, stratum), population.encoder.encode(values)
        drawn = self._blurred_plan(group, stratum, target).draw(
            points, self.draws, self.random_state
        )
        owners = np.repeat(np.arange(len(values)), self.draws)
        counts = sparse.csr_array(
            (np.ones(drawn.size), (owners, drawn.ravel())), (len(values), len(profiles))
        )
        return Worlds.of(counts, profiles)

    def _blurred_plan(self, group: int, stratum: int, target: int) -> transport.EntropicPlan:
        if (key := (group, stratum, target)) not in self._blurred_plans:
            population = self.population_
            sides = (population.profiles(code, stratum) for code in (group, target))
            x, y = (
                Cloud(population.profile_points(s), population.profile_weights[s]) for s in sides
            )
            epsilon = self.epsilon or default_epsilon(x, y)
            self._blurred_plans[key] = transport.sinkhorn(
                x.points, y.points, x.weights, y.weights, epsilon=epsilon, **self._hardware
            )
        return self._blurred_plans[key]

    def _point_map(self, n_fixed: int) -> tuple[PointMap, bool]:
        if self.rule == "entropic":
            return EntropicMap(self.epsilon, **self._hardware), False
        return super()._point_map(n_fixed)
