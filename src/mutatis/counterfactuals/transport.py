"""Counterfactuals by optimal transport."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mutatis import transport
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.base import CounterfactualModel
from mutatis.counterfactuals.calibrated import calibrated_estimate
from mutatis.counterfactuals.evidence import Estimate, Evidence
from mutatis.counterfactuals.guesses import Draws, Question
from mutatis.counterfactuals.row_maps import RowMap
from mutatis.counterfactuals.worlds import Worlds
from mutatis.errors import InputError
from mutatis.maps import AutoMap, DisplacementMap, EntropicMap, FlowMap, LipschitzMap, PointMap
from mutatis.maps.auto import PLAIN_MAPS
from mutatis.pairwise.neighbours import closest, equal_rows
from mutatis.spreading import spread
from mutatis.tables.limits import require_searchable
from mutatis.tables.population import People

MOST_MAPS = 200_000
_MOST_STORED_CELLS = 15_000_000

Cell = tuple[int, int, int]  # group, stratum and target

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
    It also takes the parameters of `Roles`.

    Parameters
    ----------
    rule : str, default "auto"
        The map for continuous columns. "auto" chooses by held-out fit (see `diagnostics`) among
        "identity", "shift", "axiswise", "scale", "quantile", "gaussian" and "displacement".
        "entropic", "flow" and "lipschitz" are `EntropicMap`, `FlowMap` and `LipschitzMap`.
        "thesis" instead moves a row as the exact plan moves the nearest fitted row.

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
        group, target = self._codes(source, to)
        population = self.population_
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
        group, target = self._codes(source, to)
        population = self.population_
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
        return self._drawn(people, target, np.full((1, len(people.group)), draw))[0]

    def _drawn(self, people: People, target: int, draws: Ints) -> Floats:
        """For (k, people) numbers of draws, the (k, people, features) values."""
        values = np.tile(people.values, (len(draws), 1, 1))
        self._fit_maps(self._cells(people, target))
        for group, stratum, positions in self._matched_cells(people, target):
            if group == target:
                continue
            own = people.values[positions]
            if self.rule == "thesis":
                values[:, positions] = self._moved_like_nearest(own, group, stratum, target)
            else:
                row_map = self._row_map(group, stratum, target)
                values[:, positions] = row_map(own, draws[:, positions])
        return values

    def worlds(self, people: People, target: int) -> Worlds:
        self._solve_plans(self._cells(people, target))
        return super().worlds(people, target)

    def fit_comparisons(self, pairs: Sequence[tuple[int, int]]) -> None:
        cells: list[Cell] = []
        for pair in pairs:
            cells += self._member_cells(*pair)
            _check_cells(cells)
        self._solve_plans(cells)
        self._fit_maps(cells)

    def estimate(self, evidence: Evidence, group: int, target: int) -> Estimate:
        question = self.question(evidence, group, target)
        people = self.population_.people.take(question.members)
        return calibrated_estimate(question, self.matched(people, target))

    def question(self, evidence: Evidence, group: int, target: int) -> Question:
        """The mapped rows of a group of the evidence's people, who need not be the fitted ones."""
        chancy = self.rule != "thesis" and any(
            self._row_map(*cell).is_random for cell in self._member_cells(group, target)
        )
        members, count = evidence.population.members(group), RowMap.DRAWS if chancy else 1
        people = evidence.population.people

        def rows(part: slice, numbers: Ints) -> Floats:
            return self._drawn(people.take(members[part]), target, numbers)

        draws = Draws(count, rows)
        # Only the fitted people's rows are asked for again, to be shown.
        cells = len(members) * count * people.values.shape[1]
        if evidence.population is self.population_ and cells <= _MOST_STORED_CELLS:
            draws = Draws.stored(draws.every(slice(0, len(members))))
        return Question(evidence, members, draws, target)

    def _prepare(self) -> None:
        if self.rule not in get_args(Rule):
            raise InputError(f"rule is {self.rule!r}. Choose from {', '.join(get_args(Rule))}.")
        self._plans: dict[tuple[int, ...], sparse.csr_array] = {}
        self._row_maps: dict[tuple[int, ...], RowMap] = {}

    def _codes(self, source: Any, to: Any) -> tuple[int, int]:
        check_is_fitted(self, "population_")
        groups = self.population_.groups
        return groups.find(source, "given as `source`"), groups.find(to, "given as `to`")

    def _cells(self, people: People, target: int) -> list[Cell]:
        matched = self._matched_cells(people, target)
        cells = [(group, stratum, target) for group, stratum, _ in matched if group != target]
        _check_cells(cells)
        return cells

    def _member_cells(self, group: int, target: int) -> list[Cell]:
        return self._cells(self.population_.people.take(self.population_.members(group)), target)

    def _solve_plans(self, cells: list[Cell]) -> None:
        wanted = {(min(a, b), stratum, max(a, b)) for a, stratum, b in cells}
        missing = sorted(wanted - self._plans.keys())
        found = spread(self._plan_and_blocks, missing, "Plans", self.n_jobs)
        for cell, (plan, blocks) in zip(missing, found, strict=True):
            self._plans[cell], self.blocks_ = plan, max(self.blocks_, blocks)

    def _plan_and_blocks(self, cell: Cell) -> tuple[sparse.csr_array, int]:
        return self._solve(*cell), self.blocks_

    def _fit_maps(self, cells: list[Cell]) -> None:
        missing = [cell for cell in cells if cell not in self._row_maps and self.rule != "thesis"]
        found = spread(self._new_row_map, missing, "Maps", self.n_jobs)
        self._row_maps.update(zip(missing, found, strict=True))

    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        plan = self._plan(group, stratum, target)[self._nearest_profiles(values, group, stratum)]
        return Worlds.of(plan, self.population_.profiles(target, stratum))

    def _plan(self, group: int, stratum: int, target: int) -> sparse.csr_array:
        """Between profiles. One plan serves both directions, which makes the model symmetric."""
        if group > target:
            return self._plan(target, stratum, group).T.tocsr()
        return self._plans[group, stratum, target]

    def _solve(self, group: int, stratum: int, target: int) -> sparse.csr_array:
        population = self.population_
        sides = [population.profiles(code, stratum) for code in (group, target)]
        x, y = (population.profile_points(side) for side in sides)
        return self._coupled(x, y, *(population.profile_weights[side] for side in sides))

    def _coupled(
        self, x: Floats, y: Floats, x_weights: Floats, y_weights: Floats | None = None
    ) -> sparse.csr_array:
        if not self.population_.are_too_many(len(x), len(y)):
            return transport.solve(x, y, x_weights, y_weights, **self._hardware).matrix
        plan = transport.solve_in_blocks(x, y, x_weights, y_weights, **self._hardware)
        if plan.blocks > 1:
            self.blocks_ = max(self.blocks_, plan.blocks)
        return plan.matrix

    def _nearest_profiles(self, values: Floats, group: int, stratum: int) -> Ints:
        """As positions among the cell's profiles."""
        population = self.population_
        people = population.profile_starts[population.profiles(group, stratum)]
        found = equal_rows(values, population.people.values[people])
        if (new := found < 0).any():
            require_searchable(int(new.sum()), len(people), self.device)
            points = population.encoder.encode(values[new])
            found[new] = closest(points, population.points_of(people), population.hardware)
        return found

    def _row_map(self, group: int, stratum: int, target: int) -> RowMap:
        if (group, stratum, target) not in self._row_maps:
            self._fit_maps([(group, stratum, target)])
        return self._row_maps[group, stratum, target]

    def _new_row_map(self, cell: Cell) -> RowMap:
        group, stratum, target = cell
        sides = (self.population_.members(code, stratum) for code in (group, target))
        return RowMap(self.population_, *sides, make_map=self._point_map)

    def _point_map(self, n_fixed: int) -> tuple[PointMap, bool]:
        """The map for continuous columns, and whether it reads the other columns too."""
        if self.rule in PLAIN_MAPS:
            return PLAIN_MAPS[self.rule](), False
        if self.rule == "entropic":
            return EntropicMap(**self._hardware), False
        if self.rule == "flow":
            return FlowMap(random_state=self.random_state, **self._hardware), False
        if self.rule == "lipschitz":
            return LipschitzMap(random_state=self.random_state, device=self.device), False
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


def _check_cells(cells: list[Cell]) -> None:
    if len(cells) > MOST_MAPS:
        raise InputError(
            f"Each two groups need a map in each stratum, which makes over {MOST_MAPS:,} maps. "
            "Hold fewer columns, cut them into wider bands, or compare fewer groups."
        )
