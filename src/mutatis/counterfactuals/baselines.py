"""The simple counterfactual models that transport is measured against."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mutatis.arguments import whole_number
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.base import CounterfactualModel, unchanged
from mutatis.counterfactuals.worlds import Worlds
from mutatis.errors import InputError
from mutatis.pairwise.duplicates import lots
from mutatis.pairwise.neighbours import nearest
from mutatis.tables.limits import require_searchable
from mutatis.tables.population import People

MOST_WORLDS = 50_000_000
_TIE = 1e-9


@dataclass(kw_only=True, eq=False, repr=False)
class CeterisParibusCounterfactuals(CounterfactualModel):
    """Change the group and nothing else. To audit outcomes with it, a model is needed."""

    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        return unchanged(len(values))

    def _matched_cells(self, people: People, target: int) -> Iterator[tuple[int, int, Ints]]:
        yield from self.population_.cells(people)


@dataclass(kw_only=True, eq=False, repr=False)
class NearestCounterfactuals(CounterfactualModel):
    """The nearest real people in the other group (equations 1.2 and 1.3 of the thesis).

    Parameters
    ----------
    radius : float, optional
        Take everyone within this distance, in the units of `scale`, rather than the nearest.
        A row with nobody that close has no worlds.
    """

    radius: float | None = None

    def _prepare(self) -> None:
        if self.radius is not None and not self.radius >= 0:
            raise InputError(f"radius is {self.radius}. Give a distance of zero or more.")

    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        population = self.population_
        profiles = population.profiles(target, stratum)
        require_searchable(len(values), len(profiles), self.device)
        points, theirs = population.encoder.encode(values), population.profile_points(profiles)
        parts, pending, count, total = [], np.arange(len(points)), 4, 0
        while len(pending):
            if total + len(pending) * count > MOST_WORLDS:
                raise InputError(
                    f"Too many people are within radius {self.radius}. Make it smaller."
                )
            found, distances = nearest(points[pending], theirs, count, self.population_.hardware)
            reach = distances[:, :1] if self.radius is None else self.radius
            inside = distances <= reach * (1 + _TIE)
            done = ~inside[:, -1] | (count >= len(theirs))
            rows, slots = np.nonzero(inside & done[:, None])
            parts.append((pending[rows], found[rows, slots]))
            pending, count, total = pending[~done], min(4 * count, len(theirs)), total + len(rows)
        owners, partners = (np.concatenate(field) for field in zip(*parts, strict=True))
        weights = population.profile_weights[profiles[partners]]
        matrix = sparse.coo_array((weights, (owners, partners)), (len(points), len(theirs)))
        return Worlds.of(matrix, profiles)


@dataclass(kw_only=True, eq=False, repr=False)
class IndependentCounterfactuals(CounterfactualModel):
    """Anybody in the other group: the coupling that keeps nothing of the person.

    Parameters
    ----------
    draws : int, default 100
        Worlds for each row. If the other group has more distinct rows than that, they are drawn.
    """

    draws: int = 100

    def _prepare(self) -> None:
        whole_number("draws", self.draws, 1)

    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        profiles = self.population_.profiles(target, stratum)
        shares = self.population_.profile_weights[profiles]
        shares = shares / shares.sum()
        owners = np.repeat(np.arange(len(values)), min(self.draws, len(profiles)))
        if len(profiles) <= self.draws:
            return Worlds(owners, np.tile(profiles, len(values)), np.tile(shares, len(values)))
        ranks = (lots(values, self.random_state)[:, None] + np.arange(self.draws)) / self.draws
        drawn = profiles[np.searchsorted(np.cumsum(shares)[:-1], ranks.ravel(), "right")]
        return Worlds(owners, drawn, np.full(len(owners), 1 / self.draws))
