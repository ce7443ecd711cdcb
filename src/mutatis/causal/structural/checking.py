"""How well a causal model's assumptions fit a table.

If the model is right, each column's noise is independent of its parents and of the other noises.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.causal.structural.laws import Cases
from mutatis.causal.structural.mechanisms import Choices, fit_law
from mutatis.causal.structural.network import Cells, Network, taken
from mutatis.errors import InputError
from mutatis.progress import reporting
from mutatis.tables.columns import UNSEEN

About = Literal["mechanism", "graph", "noise"]

FEWEST_ROWS = 50
_MOST_ROWS = 20_000
_MOST_TESTS = 50_000
_FOLDS = 5
_BINS = 5
_FEWEST_EXPECTED = 5
_LEVEL = 0.01
_NEGLIGIBLE = 0.05
_SHOWN = 8
_DOUBTS = {
    "mechanism": "The noise of {0!r} depends on its parent {1!r}. Try another mechanism for it.",
    "graph": "{0!r} and {1!r} go together more than the graph allows. An edge or a common "
    "cause is missing.",
    "noise": "The values of {0!r} do not follow its equation and noise.",
}


@dataclass(frozen=True)
class NodeFit:
    """How well one column's mechanism predicts rows that it never saw."""

    column: str
    mechanism: str
    rows: int
    explained: float | None  # held-out R²; for a category, that of the Brier score


@dataclass(frozen=True)
class Assumption:
    """One test. It fails if `p_value` is under 0.01 and `strength` is at least 0.05."""

    about: About
    column: str
    other: str | None
    strength: float  # Cramér's V, from 0 to 1
    p_value: float  # corrected for the number of tests
    fails: bool


@dataclass(frozen=True, repr=False)
class ModelCheck:
    """Print it for a summary. Passing is no proof: other graphs can fit the same table.

    Attributes
    ----------
    nodes : for each column, its mechanism and how much of it the parents explain.
    assumptions : every test, the failed and strongest first.
    """

    nodes: list[NodeFit]
    assumptions: list[Assumption]

    @property
    def failures(self) -> list[Assumption]:
        """The tests that fail, strongest first."""
        return [each for each in self.assumptions if each.fails]

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The nodes and the assumptions, in pandas."""
        names = [field.name for field in fields(Assumption)]
        tests = pd.DataFrame(list(map(asdict, self.assumptions)), columns=names)
        return pd.DataFrame(list(map(asdict, self.nodes))), tests

    def __repr__(self) -> str:
        width = max(len(repr(node.column)) for node in self.nodes)
        lines = [
            f"  {node.column!r:<{width}}  {node.mechanism}"
            + ("" if node.explained is None else f"; its parents explain {node.explained:z.1%}")
            for node in self.nodes
        ]
        lines += ["", f"{len(self.failures)} of {len(self.assumptions)} tests fail."]
        for each in self.failures[:_SHOWN]:
            doubt = _DOUBTS[each.about].format(each.column, each.other)
            lines.append(f"  {doubt} (Strength {each.strength:.2f}.)")
        caveat = (
            "No test can confirm the direction of an edge, or rule out a hidden cause behind it."
        )
        return "\n".join(["Mechanisms:", *lines, caveat])


def check_network(network: Network, cells: Cells, choices: Choices, seed: int) -> ModelCheck:
    count, names = len(next(iter(cells.values()))), list(network.graph)
    if count < FEWEST_ROWS:
        raise InputError(f"The table has {count} rows. A check needs at least {FEWEST_ROWS}.")
    if len(names) ** 2 / 2 > _MOST_TESTS:
        raise InputError(f"A graph of {len(names):,} columns is too large to check. Check a part.")
    rng = np.random.default_rng(seed)
    # Sorted first, so that the findings do not depend on the order of the rows.
    order = np.lexsort([cells[name] for name in sorted(names, key=str)])
    cells = taken(cells, rng.permutation(order)[:_MOST_ROWS])
    known, nodes, noises = network.filled(cells), [], {}
    with reporting("Held-out fits") as report:
        for number, name in enumerate(names, 1):
            report(f"column {number} of {len(names)}")
            node, noises[name] = _held_out(network, name, cells[name], known, choices, seed, rng)
            nodes.append(node)
    tests = list(_tests(network, cells, noises, choices))
    assumptions = []
    for about, name, other, strength, p_value in tests:
        corrected = min(1.0, p_value * len(tests))
        fails = corrected < _LEVEL and strength >= _NEGLIGIBLE
        assumptions.append(Assumption(about, name, other, strength, corrected, fails))
    return ModelCheck(nodes, sorted(assumptions, key=lambda a: (not a.fails, -a.strength)))


def _held_out(
    network: Network,
    name: str,
    own: Floats,
    known: Cells,
    choices: Choices,
    seed: int,
    rng: np.random.Generator,
) -> tuple[NodeFit, Floats]:
    """A column's fit, and each row's noise as a rank, from laws that never saw that row."""
    column, parents = network.columns[name], [network.columns[p] for p in network.graph[name]]
    rows = np.flatnonzero(~np.isnan(own) & ~((own == UNSEEN) & bool(column.levels)))
    causes, ranks = network.causes(name, known, len(own)), np.full(len(own), np.nan)
    cases = Cases(column, parents, own, causes, np.ones(len(own)), seed).take(rows)
    label, missed = network.laws[name].name, 0.0
    if len(rows) < FEWEST_ROWS:
        return NodeFit(name, label, len(rows), None), ranks
    for fold in range(_FOLDS):
        inside = np.arange(len(rows)) % _FOLDS == fold
        law, part = fit_law(choices, cases.take(~inside)), cases.take(inside)
        ranks[rows[inside]] = law.rank(part.causes, part.values, rng.random(len(part.values)))
        missed += float(law.misses(part.causes, part.values).sum()) / len(rows) if parents else 0
    shares = cases.tally[1] / len(rows)
    spread = float(1 - shares @ shares if column.kind == "category" else cases.values.var())
    return NodeFit(
        name, label, len(rows), 1 - missed / spread if parents and spread else None
    ), ranks


def _tests(
    network: Network, cells: Cells, noises: Cells, choices: Choices
) -> Iterator[tuple[About, str, str | None, float, float]]:
    graph = network.graph
    values = {name: _bins(cells[name], network.columns[name].kind == "category") for name in graph}
    ranks = {name: _bins(noises[name], False) if graph[name] else values[name] for name in graph}
    for first, second in combinations(graph, 2):
        if first in graph[second]:
            yield "mechanism", second, first, *_dependence(ranks[second], values[first])
        else:
            yield "graph", second, first, *_dependence(ranks[second], ranks[first])
    for name in choices.equations:
        counts = np.histogram(noises[name], 2 * _BINS, (0, 1))[0]
        if counts.sum():
            test = stats.chisquare(counts)
            strength = np.sqrt(test.statistic / counts.sum() / (len(counts) - 1))
            yield "noise", name, None, float(strength), float(test.pvalue)


def _bins(cells: Floats, is_category: bool) -> Ints:
    """A few bins, none of them rare; -1 for a gap."""
    bins, present = np.full(len(cells), -1), ~np.isnan(cells)
    if not present.any():
        return bins
    most = int(np.clip(np.sqrt(present.sum() / _FEWEST_EXPECTED / 2), 2, _BINS))
    _, labels, counts = np.unique(cells[present], return_inverse=True, return_counts=True)
    if is_category or len(counts) <= most:
        common = counts >= _FEWEST_EXPECTED * _BINS
        places = np.argsort(np.argsort(-counts, kind="stable"))
        bins[present] = np.minimum(places, min(common.sum(), 2 * most))[labels]
    else:
        bins[present] = weighted.mid_ranks(cells[present], np.ones(present.sum())) * most
    return bins


def _dependence(a: Ints, b: Ints) -> tuple[float, float]:
    """Cramér's V, and the p-value of Pearson's test."""
    both = (a >= 0) & (b >= 0)
    counts = stats.contingency.crosstab(a[both], b[both]).count
    # Bins too rare for the chi-squared approximation are left out.
    counts = counts[counts.sum(axis=1) >= 2 * _FEWEST_EXPECTED]
    counts = counts[:, counts.sum(axis=0) >= 2 * _FEWEST_EXPECTED]
    counts = counts[counts.any(axis=1)]
    if min(counts.shape) < 2:
        return 0.0, 1.0
    test = stats.chi2_contingency(counts, correction=False)
    strength = np.sqrt(test.statistic / counts.sum() / (min(counts.shape) - 1))
    return float(strength), float(test.pvalue)
