"""The commutative model: every group is matched to one reference distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mutatis.arrays import Floats
from mutatis.counterfactuals.transport import TransportCounterfactuals
from mutatis.errors import InputError
from mutatis.maps import PointMap, ReferenceMap
from mutatis.maps.reference import Reference, reference_sample
from mutatis.tables.frames import as_frame


@dataclass(kw_only=True, eq=False, repr=False)
class ReferenceCounterfactuals(TransportCounterfactuals):
    """Pair people who stand at the same place in a reference (section 2.8.2 of the thesis).

    Pairs join two exact plans to one sample of the reference. Continuous columns go through a
    `maps.ReferenceMap`, so going from A to B to C is going from A to C, up to rounding and bounds.

    Parameters
    ----------
    reference : {"spherical", "gaussian"}
        The spherical uniform distribution gives centre-outward quantiles.
    """

    reference: Reference = "spherical"

    def positions(self, rows: Any) -> Floats:
        """Where each row stands in the reference. With "spherical", the norm is its rank in
        [0, 1] from the centre of its group outward. A row of an unknown group gets NaN."""
        check_is_fitted(self, "population_")
        population = self.population_
        people = population.read(as_frame(rows))
        positions = np.full((len(people.group), population.encoder.width), np.nan)
        for group, stratum, members in population.cells(people):
            if len(population.members(group, stratum)):
                found = self._nearest_profiles(people.values[members], group, stratum)
                plan = self._to_reference(group, stratum)[found]
                positions[members] = plan @ self._sample(stratum) / plan.sum(axis=1)[:, None]
        return positions

    def _prepare(self) -> None:
        super()._prepare()
        if self.rule != "auto":
            raise InputError("The commutative model has its own maps. Leave `rule` unset.")

    def _sample(self, stratum: int) -> Floats:
        population = self.population_
        size = np.bincount(population.people.group[population.people.stratum == stratum]).max()
        return reference_sample(self.reference, size, population.encoder.width, self.random_state)

    def _to_reference(self, group: int, stratum: int) -> sparse.csr_array:
        if (key := (group, stratum)) not in self._plans:
            population = self.population_
            profiles = population.profiles(group, stratum)
            self._plans[key] = self._coupled(
                population.profile_points(profiles),
                self._sample(stratum),
                population.profile_weights[profiles],
            )
        return self._plans[key]

    def _solve(self, group: int, stratum: int, target: int) -> sparse.csr_array:
        own, other = self._to_reference(group, stratum), self._to_reference(target, stratum)
        return (own @ other.T * own.shape[1]).tocsr()

    def _point_map(self, n_fixed: int) -> tuple[PointMap, bool]:
        return ReferenceMap(self.reference), False
