"""Counterfactuals from a structural causal model, behind the common interface."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mutatis.arguments import whole_number
from mutatis.arrays import Floats
from mutatis.causal.structural import SCM
from mutatis.causal.structural.graph import require_nodes
from mutatis.causal.structural.network import Cells
from mutatis.counterfactuals.base import CounterfactualModel
from mutatis.counterfactuals.disagreement import Disagreement, disagreement
from mutatis.counterfactuals.evidence import Estimate, Evidence
from mutatis.counterfactuals.group_network import GroupNetwork
from mutatis.counterfactuals.uncalibrated import uncalibrated_estimate
from mutatis.counterfactuals.worlds import OWN, Worlds
from mutatis.errors import InputError
from mutatis.tables.frames import Frame, Names, as_list, require_columns
from mutatis.tables.limits import MOST_CELLS
from mutatis.tables.population import People, Population


@dataclass(kw_only=True, eq=False, repr=False)
class StructuralCounterfactuals(CounterfactualModel):
    """Set the group in a causal model, and let its descendants follow (definition 2.3.1).

    The worlds are invented rows, not real people. A held column keeps its value, which blocks the
    paths through it. A feature outside the graph does not change.

    Parameters
    ----------
    parents : dict, optional
        For each column, the columns that cause it. Give this or `scm`.
    mechanisms : str, estimator or dict, default "linear"
        As in `SCM`.
    scm : SCM, optional
        Its equations are used as written. Its other mechanisms are fitted afresh.
    draws : int, default 20
        Of each row's noise, where a row does not reveal it.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"sex": ["F", "F", "M", "M"], "pay": [1.5, 2.5, 4.0, 5.0]})
    >>> model = StructuralCounterfactuals(group="sex", parents={"pay": ["sex"]}).fit(table)
    >>> model.counterfactuals(table[:2], to="M").pay.tolist()
    [4.0, 5.0]
    """

    parents: Mapping[str, Names] | None = None
    mechanisms: Any = "linear"
    scm: SCM | None = None
    draws: int = 20

    def disagreement(self, to: Any = None) -> Disagreement:
        """Where this model and optimal transport send the fitted people to different places.

        Parameters
        ----------
        to : optional
            The group to move to. By default, each in turn.
        """
        check_is_fitted(self, "population_")
        return disagreement(self, to, self.draws)

    def assigned(self, frame: Frame, others: Mapping[str, Any]) -> dict[str, str]:
        """A cause in the graph is a feature, even if an audited model does not read it."""
        roles, scm = super().assigned(frame, others), self._scm()
        causes = {parent for parents in scm.graph.values() for parent in parents}
        needed = [name for name in scm.graph if name in causes or name not in (scm.equations or {})]
        require_columns(frame, needed, "it is in the graph")
        groups = as_list(self.group)
        if not set(groups) & set(scm.graph):
            require_nodes(scm.graph, groups, "it is the group")
        return roles if self.features is not None else dict.fromkeys(causes, "feature") | roles

    def fit_population(self, population: Population) -> Self:
        whole_number("draws", self.draws, 1)
        self._causal = GroupNetwork(population, self._scm())
        return super().fit_population(population)

    def best_values(self, people: People, target: int) -> Floats:
        return self._moved(people, target, None)

    def drawn_values(self, people: People, target: int, draw: int) -> Floats:
        return self._moved(people, target, draw % self.draws)

    def estimate(self, evidence: Evidence, group: int, target: int) -> Estimate:
        return uncalibrated_estimate(self, evidence, group, target)

    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        count = len(values)
        people = People(values, np.full(count, group), np.full(count, stratum))
        cells, do = self._causal.cells(people), self._causal.setting(target, count)
        owners, weights, found = self._causal.network.worlds(
            cells, do, self.draws, self.random_state
        )
        if len(owners) * values.shape[1] > MOST_CELLS and len(owners) > count:
            raise InputError(
                f"{len(owners):,} worlds of {values.shape[1]:,} features are over the limit of "
                f"{MOST_CELLS:,} cells. Give fewer `draws`, rows or features."
            )
        invented = self._causal.features(values[owners], found)
        return Worlds(owners, np.full(len(owners), OWN), weights, invented)

    def _own_worlds(self, values: Floats) -> Worlds:
        return super()._own_worlds(values)._replace(invented=values)

    def _moved(self, people: People, target: int, draw: int | None) -> Floats:
        movers = np.flatnonzero(self.matched(people, target))
        cells, network = self._causal.cells(people.take(movers)), self._causal.network
        every = network.chances(cells, self.draws, self.random_state)
        chances = None if draw is None else lambda name: every(name)[draw :: self.draws]
        found: Cells = network.counterfactual(
            cells, self._causal.setting(target, len(movers)), chances
        )
        values = people.values.copy()
        values[movers] = self._causal.features(values[movers], found)
        return values

    def _scm(self) -> SCM:
        if self.scm is None and isinstance(self.parents, Mapping):
            return SCM(parents=self.parents, mechanisms=self.mechanisms)
        if isinstance(self.scm, SCM) and self.parents is None and self.mechanisms == "linear":
            return self.scm
        raise InputError(
            "Structural counterfactuals need either `parents`, a dict such as {'pay': ['sex']}, "
            "or `scm`, an SCM that holds its own graph and mechanisms."
        )
