"""Groups' means, and the gaps between them."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.findings import Gap, GroupSummary, Measured
from mutatis.metrics import distributions
from mutatis.metrics.intervals import Mean, difference, stratified_difference, stratified_gap
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import Population


class Gaps:
    def __init__(self, population: Population, outcome: Outcome, tests: int) -> None:
        """`tests` is the number of pairs of groups compared, for Bonferroni's correction."""
        self.population, self.outcome = population, outcome
        self.measure = outcome.measure(outcome.values)
        self.classes = {}
        if outcome.kind == "classes":
            self.classes = {
                text: 1.0 * (self.measure == k) for k, text in enumerate(outcome.column.labels)
            }
        self.strict_level = 1 - 0.05 / (tests * max(1, len(self.classes)))

    def mean(self, values: Floats, people: Ints) -> Mean:
        weights = self.population.weights[people]
        return Mean.of(values[people], weights, is_rate=self.outcome.kind != "amount")

    def summaries(self) -> dict[str, GroupSummary]:
        groups = self.population.groups
        return {groups.names[code]: self._summary(code) for code in groups.in_reading_order()}

    def _summary(self, group: int) -> GroupSummary:
        people = self.population.members(group)
        if self.classes:
            shares = {text: self.mean(is_in, people).value for text, is_in in self.classes.items()}
            return GroupSummary(len(people), None, None, shares)
        mean = self.mean(self.measure, people)
        return GroupSummary(len(people), mean.value, mean.interval(), None)

    def overall(self, group: int, target: int) -> Gap | None:
        return None if self.classes else self._between(self.measure, group, target)

    def by_class(self, group: int, target: int) -> dict[str, Gap] | None:
        return {text: self._between(v, group, target) for text, v in self.classes.items()} or None

    def within_strata(self, group: int, target: int, matched: Mask) -> Gap | None:
        population = self.population
        if self.classes or not population.strata.columns or not matched.any():
            return None
        people = population.members(group)[matched]
        strata = weighted.members(population.people.stratum[people])
        own, other = (
            [self.mean(self.measure, population.members(code, stratum)) for stratum in strata]
            for code in (group, target)
        )
        shares = np.array([population.weights[people[part]].sum() for part in strata.values()])
        shares /= shares.sum()
        low, high = stratified_difference(own, other, shares, self.strict_level)
        interval = stratified_difference(own, other, shares)
        return Gap(stratified_gap(own, other, shares), interval, low > 0 or high < 0)

    def ks_distance(self, group: int, target: int) -> Measured | None:
        if self.outcome.kind not in ("score", "amount"):
            return None
        return distributions.ks_distance(self._sample(group), self._sample(target))

    def median_gap(self, group: int, target: int) -> Measured | None:
        if self.outcome.kind != "amount":
            return None
        return distributions.median_gap(self._sample(group), self._sample(target))

    def _sample(self, group: int) -> distributions.Sample:
        people = self.population.members(group)
        return distributions.Sample(self.outcome.values[people], self.population.weights[people])

    def _between(self, values: Floats, group: int, target: int) -> Gap:
        own, other = (self.mean(values, self.population.members(code)) for code in (group, target))
        low, high = difference(own, other, self.strict_level)
        return Gap(other.value - own.value, difference(own, other), low > 0 or high < 0)
