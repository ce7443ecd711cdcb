"""Counterfactual situation testing: are people like this one refused more than people like their
counterfactual?"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import PeopleFindings, SituationSummary, SituationTests
from mutatis.metrics.intervals import combined_limits, rate_limits
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.pairwise.neighbours import nearest

# Thirty against thirty can reach p = 2e-17, which survives a correction for millions of people.
NEIGHBOURS = 30
FALSE_DISCOVERY_RATE = 0.05
_FEWEST = 2 * NEIGHBOURS  # in a stratum; with fewer, the nearest are most of the group
_BATCH = 100_000


class _Neighbourhoods(NamedTuple):
    refusal_rate: Floats
    size: Floats  # effective


class SituationTester:
    def __init__(self, evidence: Evidence) -> None:
        self.population = population = evidence.population
        refused = 1 - evidence.outcome.measure(evidence.outcome.values)
        weights = population.weights / population.weights.max()
        # For each profile: its people, their weight, refused weight and squared weight.
        self._totals = [
            np.bincount(population.profile, values)
            for values in (None, weights, weights * refused, weights**2)
        ]
        self._own: dict[tuple[int, int], Floats] = {}

    def __call__(
        self, people: PeopleFindings, group: int, target: int
    ) -> tuple[SituationSummary | None, SituationTests]:
        population, members = self.population, self.population.members(group)
        own, other = np.full((2, 2, len(members)), np.nan)
        for stratum, part in weighted.members(population.people.stratum[members]).items():
            if min(len(part), len(population.members(target, stratum))) < _FEWEST:
                continue
            if (group, stratum) not in self._own:
                points = population.points[members[part]]
                self._own[group, stratum] = self._around(points, group, stratum)
            own[:, part] = self._own[group, stratum]
            moved = population.encoder.encode(people.row_values[part])
            other[:, part] = self._around(moved, target, stratum)
        tests = _tests(_Neighbourhoods(*own), _Neighbourhoods(*other))
        return _summary(tests), tests

    def _around(self, points: Floats, group: int, stratum: int) -> Floats:
        """The two rows of `_Neighbourhoods`, searching once for equal points."""
        profiles = self.population.profiles(group, stratum)
        known = self.population.profile_points(profiles)
        kept, labels = distinct_rows(points)
        parts = []
        for batch in np.array_split(kept, 1 + len(kept) // _BATCH):
            found = nearest(points[batch], known, NEIGHBOURS, self.population.n_jobs)[0]
            parts.append(self._pooled(profiles[found]))
        return np.hstack(parts)[:, labels]

    def _pooled(self, profiles: Ints) -> Floats:
        """Take whole profiles, nearest first, until they hold enough people."""
        counts = self._totals[0][profiles]
        needed = np.cumsum(counts, axis=1) - counts < NEIGHBOURS
        weight, refused, squares = ((t[profiles] * needed).sum(axis=1) for t in self._totals[1:])
        return np.array([refused / weight, weight**2 / squares])


def _tests(own: _Neighbourhoods, other: _Neighbourhoods) -> SituationTests:
    gap = own.refusal_rate - other.refusal_rate
    low, high = combined_limits(
        other.refusal_rate, rate_limits(*other), own.refusal_rate, rate_limits(*own)
    )
    tested, adjusted = ~np.isnan(gap), np.full(len(gap), np.nan)
    if tested.any():
        counts = [
            (side.size * share)[tested].round()
            for side in (own, other)
            for share in (side.refusal_rate, 1 - side.refusal_rate)
        ]
        adjusted[tested] = stats.false_discovery_control(_exact_p_values(np.column_stack(counts)))
    finding = np.sign(gap) * (adjusted <= FALSE_DISCOVERY_RATE) + 0.0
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
