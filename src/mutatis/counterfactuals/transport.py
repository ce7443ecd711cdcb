"""Counterfactuals by optimal transport."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mutatis import transport
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.base import CounterfactualModel
from mutatis.counterfactuals.calibrated import Draw, calibrated_estimate
from mutatis.counterfactuals.evidence import Estimate, Evidence
from mutatis.counterfactuals.row_maps import RowMap
from mutatis.counterfactuals.worlds import Worlds
from mutatis.errors import InputError
from mutatis.maps import AutoMap, DisplacementMap, EntropicMap, FlowMap, LipschitzMap, PointMap
from mutatis.maps.auto import PLAIN_MAPS
from mutatis.pairwise.neighbours import closest, equal_rows
from mutatis.tables.population import People

_SMALL_STRATUM = 1000

Rule = Literal[
    "auto",
    "identity",
    "shift",
    "axiswise",
    "scale",
    "quantile",
    "gaussian",
    "displacement",
    "entropic",
    "flow",
    "lipschitz",
    "thesis",
]


@dataclass(kw_only=True, eq=False, repr=False)
class TransportCounterfactuals(CounterfactualModel):
    """Carry each group onto each other one, changing people as little as that allows.

    `pairs` and `counterparts` give real people, from the exact plan. In a wide table those differ
    from the person mostly by chance, so `counterfactuals` uses a fitted map instead.
    In a table of over 50,000 rows, the plan may be exact only within blocks; see `blocks_`.

    Parameters
    ----------
    rule : str, default "auto"
        The map for continuous columns. "auto" chooses by held-out fit (see `diagnostics`) among
        "identity", "shift", "axiswise", "scale", "quantile", "gaussian" and "displacement".
        "entropic", "flow" and "lipschitz" are `EntropicMap`, `FlowMap` and `LipschitzMap`.
        "thesis" instead moves a row as the exact plan moves the nearest fitted row.

    The other parameters are those of `Roles`.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"sex": list("FFFMMM"), "height": [160, 165, 170, 173, 178, 183]})
    >>> TransportCounterfactuals(group="sex").fit(table).counterfactuals(table[:2], to="M")
      sex  height
    0   M     173
    1   M     178
    """

    rule: Rule = "auto"

    def cost(self, source: Any, to: Any) -> float:
        """The mean squared distance between the people of `source` and their partners."""
        population = self.population_
        group, target = self._codes(source, to)
        members = population.members(group)
        worlds = self.worlds(population.people.take(members), target)
        theirs = population.encoder.encode(
            worlds.values(population, population.people.take(members))
        )
        distances = ((population.points_of(members[worlds.owner]) - theirs) ** 2).sum(axis=1)
        weights = worlds.weight * population.weights[members[worlds.owner]]
        return float(np.average(distances, weights=weights)) if len(weights) else np.nan

    def diagnostics(self, source: Any, to: Any) -> list[dict[str, Any]]:
        """For each stratum: the chosen map, each map's held-out misfit, and the columns moved."""
        population = self.population_
        group, target = self._codes(source, to)
        if self.rule == "thesis" or group == target:
            return []
        people, names = population.people.take(population.members(group)), population.strata.names
        return [
            {"stratum": names[stratum] or None, **self._row_map(group, stratum, target).summary()}
            for _, stratum, _ in self._matched_cells(people, target)
        ]

    def best_values(self, people: People, target: int) -> Floats:
        return self.drawn_values(people, target, 0)

    def drawn_values(self, people: People, target: int, draw: int) -> Floats:
        """Where a change of category or a way out of a tie is a matter of chance, one outcome."""
        return self._drawn(people, target, np.full(len(people.group), draw))

    def _drawn(self, people: People, target: int, draws: Ints) -> Floats:
        values = people.values.copy()
        for group, stratum, positions in self._matched_cells(people, target):
            if group == target:
                continue
            if self.rule == "thesis":
                values[positions] = self._moved_like_nearest(
                    values[positions], group, stratum, target
                )
            else:
                row_map = self._row_map(group, stratum, target)
                values[positions] = row_map(values[positions], draws[positions])
        return values

    def estimate(self, evidence: Evidence, group: int, target: int) -> Estimate:
        members = self.population_.members(group)
        people = self.population_.people.take(members)
        chancy = self.rule != "thesis" and any(
            self._row_map(group, stratum, target).is_random
            for _, stratum, _ in self._matched_cells(people, target)
        )
        draws = self._draws(members, target, RowMap.DRAWS if chancy else 1)
        return calibrated_estimate(evidence, members, self.matched(people, target), draws, target)

    def _draws(self, members: Ints, target: int, count: int) -> Sequence[Floats | Draw]:
        people = self.population_.people

        def draw(number: int, chosen: slice | Ints) -> Floats:
            return self.drawn_values(people.take(members[chosen]), target, number)

        if self.population_.is_large:
            return [Draw(partial(draw, number)) for number in range(count)]
        if len(members) > _SMALL_STRATUM * len(self.population_.strata.keys):
            return [draw(number, slice(None)) for number in range(count)]
        # All at once, as each call of each stratum's map has a fixed cost.
        numbers = np.repeat(np.arange(count), len(members))
        return np.split(self._drawn(people.take(np.tile(members, count)), target, numbers), count)

    def _prepare(self) -> None:
        if self.rule not in get_args(Rule):
            raise InputError(f"rule is {self.rule!r}. Choose from {', '.join(get_args(Rule))}.")
        self._plans: dict[tuple[int, ...], sparse.csr_array] = {}
        self._row_maps: dict[tuple[int, ...], RowMap] = {}

    def _codes(self, source: Any, to: Any) -> tuple[int, int]:
        check_is_fitted(self, "population_")
        groups = self.population_.groups
        return groups.find(source, "given as `source`"), groups.find(to, "given as `to`")

    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        plan = self._plan(group, stratum, target)[self._nearest_profiles(values, group, stratum)]
        return Worlds.of(plan, self.population_.profiles(target, stratum))

    def _plan(self, group: int, stratum: int, target: int) -> sparse.csr_array:
        """Between profiles. One plan serves both directions, which makes the model symmetric."""
        if group > target:
            return self._plan(target, stratum, group).T.tocsr()
        if (key := (group, stratum, target)) not in self._plans:
            self._plans[key] = self._solve(*key)
        return self._plans[key]

    def _solve(self, group: int, stratum: int, target: int) -> sparse.csr_array:
        population = self.population_
        sides = [population.profiles(code, stratum) for code in (group, target)]
        x, y = (population.profile_points(side) for side in sides)
        return self._coupled(x, y, *(population.profile_weights[side] for side in sides))

    def _coupled(
        self, x: Floats, y: Floats, x_weights: Floats, y_weights: Floats | None = None
    ) -> sparse.csr_array:
        if not self.population_.are_too_many(len(x), len(y)):
            return transport.solve(x, y, x_weights, y_weights, n_jobs=self.n_jobs).matrix
        plan = transport.solve_in_blocks(x, y, x_weights, y_weights, n_jobs=self.n_jobs)
        if plan.blocks > 1:
            self.blocks_ = max(self.blocks_, plan.blocks)
        return plan.matrix

    def _nearest_profiles(self, values: Floats, group: int, stratum: int) -> Ints:
        """As positions among the cell's profiles."""
        population = self.population_
        people = population.profile_starts[population.profiles(group, stratum)]
        found = equal_rows(values, population.people.values[people])
        if (new := found < 0).any():
            points = population.encoder.encode(values[new])
            found[new] = closest(points, population.points_of(people), self.n_jobs)
        return found

    def _row_map(self, group: int, stratum: int, target: int) -> RowMap:
        if (key := (group, stratum, target)) not in self._row_maps:
            sides = (self.population_.members(code, stratum) for code in (group, target))
            self._row_maps[key] = RowMap(self.population_, *sides, make_map=self._point_map)
        return self._row_maps[key]

    def _point_map(self, n_fixed: int) -> tuple[PointMap, bool]:
        """The map for continuous columns, and whether it reads the other columns too."""
        if self.rule in PLAIN_MAPS:
            return PLAIN_MAPS[self.rule](), False
        if self.rule == "entropic":
            return EntropicMap(n_jobs=self.n_jobs), False
        if self.rule == "flow":
            return FlowMap(random_state=self.random_state, n_jobs=self.n_jobs), False
        if self.rule == "lipschitz":
            return LipschitzMap(random_state=self.random_state), False
        kind = AutoMap if self.rule == "auto" else DisplacementMap
        return kind(n_fixed=n_fixed, random_state=self.random_state), True

    def _moved_like_nearest(self, values: Floats, group: int, stratum: int, target: int) -> Floats:
        population = self.population_
        profiles = population.profiles(group, stratum)[
            self._nearest_profiles(values, group, stratum)
        ]
        models = population.people.take(population.profile_starts[profiles])
        worlds = self.worlds(models, target)
        partners, moved = worlds.values(population, models), values.copy()
        heaviest = worlds.heaviest()
        moved[heaviest.owner] = heaviest.values(population, models)
        for k, code in population.encoder.numbers.items():
            shifted = (
                values[:, k] + worlds.expected(partners[:, k], len(values)) - models.values[:, k]
            )
            moved[:, k] = np.where(
                np.isnan(shifted), moved[:, k], code.valid(shifted, values[:, k])
            )
        return moved
