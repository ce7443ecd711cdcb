"""Short rules for where the gap is largest, found on half the rows and tested on the rest."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from mutatis.arrays import Floats, Ints, Mask
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import Subgroup
from mutatis.metrics.intervals import Mean
from mutatis.tables.columns import Column
from mutatis.tables.population import Population

_FEWEST = 30  # in a subgroup, in each half
_SMALLEST_SHARE = 0.05
_MOST_RULES = 3
_MOST_SEARCHED = 10_000
_CUT_RANKS = np.linspace(0.1, 0.9, 9)
_MOST_LEVELS = 12
_WORTH_A_CONDITION = 1.1


class _Condition(NamedTuple):
    feature: int
    relation: str
    value: float

    def holds(self, values: Floats) -> Mask:
        cells = values[:, self.feature]
        test = {"is": np.equal, "is not": np.not_equal, "<=": np.less_equal, ">": np.greater}
        return test[self.relation](cells, self.value)

    def text(self, column: Column) -> str:
        cell = column.cells(np.array([self.value]))[0]
        shown = (
            f"{cell:,.12g}"
            if column.kind == "number"
            else str(cell).removesuffix(" 00:00:00+00:00")
        )
        return f"{column.name} {self.relation} {shown}"


def largest_gaps(
    model: CounterfactualModel,
    evidence: Evidence,
    members: Ints,
    changes: Floats,
    target: int,
    sign: float,
) -> list[Subgroup]:
    """Rules come from estimated changes. They are confirmed on real outcomes alone: of people who
    fit the rule, against those of the other group who would fit it in this one."""
    population = model.population_
    rng = np.random.default_rng(population.random_state)
    order = rng.permutation(len(members))
    searched, own = order[::2][:_MOST_SEARCHED], members[order[1::2]]
    if len(own) < 3 * _FEWEST:
        return []
    rules = _search(population, members[searched], sign * changes[searched])
    if not rules:
        return []

    group, others = int(population.people.group[own[0]]), population.members(target)
    others = others[np.isin(population.people.stratum[others], population.people.stratum[own])]
    weights = population.weights.copy()
    weights[others] *= _stratum_factors(population, own, others)
    sides = (
        (own, population.people.values[own]),
        (others, model.drawn_values(population.people.take(others), group, 0)),
    )
    measure, confirmed = evidence.outcome.measure(evidence.outcome.values), []
    for rule in rules:
        inside = [_fits(rule, values) for _, values in sides]
        parts = [
            people[fits == want]
            for want in (True, False)
            for (people, _), fits in zip(sides, inside, strict=True)
        ]
        if min(map(len, parts)) < _FEWEST:
            continue
        a, b, c, d = (Mean.of(measure[part], weights[part], is_rate=False) for part in parts)
        gap, elsewhere = b.value - a.value, d.value - c.value
        error = np.sqrt(a.variance + b.variance + c.variance + d.variance)
        if sign * (gap - elsewhere) > stats.norm.isf(0.025 / len(rules)) * error:
            text = " and ".join(
                part.text(population.encoder.columns[part.feature]) for part in rule
            )
            confirmed.append(Subgroup(text, len(parts[0]), gap, elsewhere))
    return sorted(confirmed, key=lambda subgroup: -sign * subgroup.gap)


def _stratum_factors(population: Population, own: Ints, others: Ints) -> Floats:
    """Give the strata the same weight in the other group as in this one."""
    strata, count = population.people.stratum, len(population.strata.keys)
    wanted, found = (np.bincount(strata[p], population.weights[p], count) for p in (own, others))
    return wanted[strata[others]] / found[strata[others]]


def _fits(rule: list[_Condition], values: Floats) -> Mask:
    return np.all([condition.holds(values) for condition in rule], axis=0)


def _search(population: Population, people: Ints, gains: Floats) -> list[list[_Condition]]:
    """Greedy rules of one or two conditions, each judged on people that no earlier rule covers."""
    values = population.people.values[people]
    conditions = _conditions(population, values)
    if not conditions:
        return []
    holds = np.array([condition.holds(values) for condition in conditions])
    fewest = max(_FEWEST, _SMALLEST_SHARE * len(people))
    excess, left, rules = gains - gains.mean(), np.ones(len(people), bool), []

    def best_within(scope: Mask) -> tuple[int, float]:
        sizes = holds[:, scope].sum(axis=1)
        scores = np.where(sizes >= fewest, holds[:, scope] @ excess[scope], 0) / np.sqrt(sizes + 1)
        return int(scores.round(9).argmax()), float(scores.max())

    for _ in range(_MOST_RULES):
        first, score = best_within(left)
        if score <= 1e-9:
            break
        second, better = best_within(left & holds[first])
        rules.append(
            [conditions[k] for k in (first, second)[: 1 + (better > _WORTH_A_CONDITION * score)]]
        )
        left &= ~_fits(rules[-1], values)
    return rules


def _conditions(population: Population, values: Floats) -> list[_Condition]:
    conditions = []
    for k, column in enumerate(population.encoder.columns):
        cells = values[~np.isnan(values[:, k]), k]
        if not len(cells):
            continue
        if column.kind == "category":
            cuts = np.argsort(-np.bincount(cells.astype(int)), kind="stable")[:_MOST_LEVELS]
            relations = ("is", "is not")[: 1 + (len(cuts) > 2)]
        else:
            cuts = np.quantile(cells, _CUT_RANKS, method="lower")
            # Two digits of the spread are enough to read, and quote nobody's own value.
            cuts = cuts.round(1 - int(np.floor(np.log10(np.ptp(cuts) or 1.0))))
            cuts, relations = np.unique(cuts) + 0.0, ("<=", ">")
        conditions += [
            _Condition(k, relation, float(cut)) for relation in relations for cut in cuts
        ]
    return conditions
