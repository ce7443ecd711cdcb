"""The part of a causal model that a change of group reaches, fitted on a population."""

import numpy as np

from mutatis.arrays import Floats
from mutatis.causal.structural import SCM
from mutatis.causal.structural.graph import Parents, downstream, with_ancestors
from mutatis.causal.structural.network import Cells, Network
from mutatis.errors import InputError
from mutatis.tables.columns import Column
from mutatis.tables.frames import as_list
from mutatis.tables.partitions import Partition
from mutatis.tables.population import People, Population


class GroupNetwork:
    """Group and held columns are set from outside, so here they are categories with no parents."""

    def __init__(self, population: Population, scm: SCM) -> None:
        features = population.encoder.columns
        self.positions = {column.name: k for k, column in enumerate(features)}
        self.groups, self.strata = _levels(population.groups), _levels(population.strata)
        columns = {column.name: column for column in features}
        columns |= {name: column for name, (column, _) in (self.groups | self.strata).items()}
        self.graph = self._usable_graph(population, scm, set(columns))
        _require_same_kinds(scm, population)
        choices = scm.choices()
        equations = {
            name: equation
            for name, equation in choices.equations.items()
            if name in downstream(self.graph, self.groups)
        }
        self.network = Network.fit(
            self.graph,
            columns,
            self.cells(population.people),
            population.weights,
            choices._replace(equations=equations),
            population.random_state,
            population.n_jobs,
        )

    def cells(self, people: People) -> Cells:
        cells = {name: people.values[:, k] for name, k in self.positions.items()}
        cells |= {name: codes[people.group] for name, (_, codes) in self.groups.items()}
        cells |= {name: codes[people.stratum] for name, (_, codes) in self.strata.items()}
        return {name: cells[name] for name in self.graph}

    def setting(self, target: int, count: int) -> Cells:
        return {name: np.full(count, codes[target]) for name, (_, codes) in self.groups.items()}

    def features(self, values: Floats, found: Cells) -> Floats:
        """Write counterfactual cells into rows of features."""
        for name in found.keys() & self.positions.keys():
            values[:, self.positions[name]] = found[name]
        return values

    def _usable_graph(self, population: Population, scm: SCM, known: set[str]) -> Parents:
        equations = scm.equations or {}
        constant = {name for name, use in population.uses.items() if use == "left out: constant"}
        graph: Parents = {name: [] for name in (*self.groups, *self.strata)}
        for name, parents in scm.graph.items():
            varying = [p for p in parents if p not in constant or name in equations]
            graph.setdefault(name, [] if name in constant else varying)
        moving = downstream(with_ancestors(graph, self.positions), self.groups)
        for name in moving:
            for cause in graph[name]:
                if cause not in known:
                    raise InputError(
                        f"Column {cause!r} causes {name!r} in the graph, but is not a feature "
                        f"({population.uses.get(cause)}). Make it one, or take it out of the graph."
                    )
        usable = {n: [p for p in parents if p in known] for n, parents in graph.items()}
        return with_ancestors(usable, [*moving, *self.groups])


def _levels(partition: Partition) -> dict[str, tuple[Column, Floats]]:
    """For each column, its levels and each part's place among them, whatever they are called."""
    parts = [partition.values(code) for code in range(len(partition.keys))]
    found = {}
    for position, column in enumerate(partition.columns):
        levels = tuple(dict.fromkeys(part[position] for part in parts))
        place = {level: float(k) for k, level in enumerate(levels)}
        codes = np.array([place[part[position]] for part in parts])
        found[column.name] = Column(column.name, "category", levels), codes
    return found


def _require_same_kinds(scm: SCM, population: Population) -> None:
    for column in population.encoder.columns:
        declared = column.name in [*as_list(scm.categorical), *(scm.ordered or {})]
        wanted = "ordered" if column.name in (scm.ordered or {}) else "category"
        if declared and column.kind != wanted:
            raise InputError(
                f"Only the SCM says that {column.name!r} is categorical or ordered. "
                "Say so beside `group` too."
            )
    for name, equation in (scm.equations or {}).items():
        for cause in equation.causes:
            if cause in population.groups.cuts | population.strata.cuts:
                raise InputError(
                    f"The equation of {name!r} reads {cause!r}, which is cut into bands. "
                    "Put the bands in a column of their own, and write the equation for that."
                )
