"""Counterfactual situation testing: are people like this one refused more than people like their
counterfactual?"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.auditing.shortcuts import SITUATION_SAMPLE
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import PeopleFindings, SituationSummary, SituationTests
from mutatis.metrics.intervals import combined_limits, rate_limits
from mutatis.pairwise.batches import in_batches
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.pairwise.neighbours import nearest
from mutatis.progress import reporting
from mutatis.tables.population import Population

# Thirty against thirty can reach p = 2e-17, which survives a correction for millions of people.
NEIGHBOURS = 30
FALSE_DISCOVERY_RATE = 0.05
_FEWEST = 2 * NEIGHBOURS  # in a stratum; with fewer, the nearest are most of the group
_BATCH = 50_000


class _Neighbourhoods(NamedTuple):
    refusal_rate: Floats
    size: Floats  # effective

    def limits(self) -> tuple[Floats, Floats]:
        kept, labels = distinct_rows(np.column_stack(self))
        low, high = rate_limits(self.refusal_rate[kept], self.size[kept])
        return low[labels], high[labels]


def situation_tests(
    evidence: Evidence, people: PeopleFindings, group: int, target: int
) -> tuple[SituationSummary | None, SituationTests]:
    population, members = evidence.population, evidence.population.members(group)
    refused = 1 - evidence.outcome.measure(evidence.outcome.values)
    own, other = np.full((2, 2, len(members)), np.nan)
    for stratum, part in weighted.members(population.people.stratum[members]).items():
        sides = members[part], population.members(target, stratum)
        size = min(map(len, sides))
        if size < _FEWEST:
            continue
        # Not blocks: two neighbourhoods on either side of a seam would differ for no reason.
        if population.has_too_many_pairs(group, stratum, target):
            size = min(size, SITUATION_SAMPLE)
        ours, theirs = (_Pool(population, refused, side, size) for side in sides)
        own[:, part] = ours.around(population.people.values[members[part]])
        other[:, part] = theirs.around(people.row_values[part])
    tests = _tests(_Neighbourhoods(*own), _Neighbourhoods(*other), refused[members])
    return _summary(tests), tests


class _Pool:
    """The profiles of some people, thinned at random to `size` people.

    The nearest thirty reach further in a small group than in a large one, which alone would part
    their refusal rates. Thinning the larger group gives both the same reach.
    """

    def __init__(self, population: Population, refused: Floats, people: Ints, size: int) -> None:
        profiles, labels = np.unique(population.profile[people], return_inverse=True)
        drawn = np.random.default_rng(population.random_state).permutation(labels)[:size]
        counts = np.bincount(drawn, minlength=len(profiles))
        # A profile keeps all its outcomes, and only its weight shrinks.
        weights = population.weights[people] / population.weights[people].max()
        weights *= (counts / np.bincount(labels))[labels]
        kept = counts > 0
        self.points, self.counts = population.profile_points(profiles[kept]), counts[kept]
        self.totals = [
            np.bincount(labels, values)[kept]
            for values in (weights, weights * refused[people], weights**2)
        ]
        self.encoder, self.hardware = population.encoder, population.hardware

    def around(self, values: Floats) -> Floats:
        """The two rows of `_Neighbourhoods`, searching once for equal rows."""
        kept, labels = distinct_rows(values)
        with reporting("Situation tests", enabled=False) as report:

            def of(part: slice) -> Floats:
                report(f"{part.start:,} of {len(kept):,} people")
                points = self.encoder.encode(values[kept[part]])
                return self._pooled(nearest(points, self.points, NEIGHBOURS, self.hardware)[0]).T

            return in_batches(of, len(kept), _BATCH)[labels].T

    def _pooled(self, profiles: Ints) -> Floats:
        """Take whole profiles, nearest first, until they hold enough people."""
        counts = self.counts[profiles]
        needed = np.cumsum(counts, axis=1) - counts < NEIGHBOURS
        weight, refused, squares = ((total[profiles] * needed).sum(axis=1) for total in self.totals)
        return np.array([refused / weight, weight**2 / squares])


def _tests(own: _Neighbourhoods, other: _Neighbourhoods, refused: Floats) -> SituationTests:
    gap = own.refusal_rate - other.refusal_rate
    low, high = combined_limits(other.refusal_rate, other.limits(), own.refusal_rate, own.limits())
    tested, adjusted = ~np.isnan(gap), np.full(len(gap), np.nan)
    if tested.any():
        counts = [
            (side.size * share)[tested].round()
            for side in (own, other)
            for share in (side.refusal_rate, 1 - side.refusal_rate)
        ]
        adjusted[tested] = stats.false_discovery_control(_exact_p_values(np.column_stack(counts)))
    # However their neighbours fare, a favoured person was not disadvantaged, nor the reverse.
    borne_out = (gap > 0) == (refused == 1)
    finding = np.sign(gap) * ((adjusted <= FALSE_DISCOVERY_RATE) & borne_out) + 0.0
    return SituationTests(own.refusal_rate, other.refusal_rate, gap, low, high, adjusted, finding)


def _exact_p_values(tables: Floats) -> Floats:
    """Twice the smaller tail of Fisher's test, for rows of (refused, favoured) on each side."""
    kept, labels = distinct_rows(tables)
    a, b, c, d = tables[kept].astype(np.int64).T
    margins = a + b + c + d, a + c, a + b
    tail = np.minimum(stats.hypergeom.cdf(a, *margins), stats.hypergeom.sf(a - 1, *margins))
    return np.asarray(np.fmin(1.0, 2 * tail)[labels])


def _summary(tests: SituationTests) -> SituationSummary | None:
    tested = int((~np.isnan(tests.finding)).sum())
    found = (int((tests.finding == side).sum()) for side in (1, -1))
    return SituationSummary(NEIGHBOURS, FALSE_DISCOVERY_RATE, tested, *found) if tested else None
