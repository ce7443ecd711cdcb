"""Who has anybody like them in the other group."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Mask
from mutatis.auditing.shortcuts import search_among
from mutatis.tables.population import Population

_SAMPLE = 1000
_THINNING = 8
_USUAL = 0.99
_ALWAYS_NEAR = 0.25  # standard deviations


def comparable(
    population: Population, group: int, target: int, matched: Mask, fitted: Population
) -> Mask:
    """Whether the nearest of `target` in `fitted` is about as near as those are to each other."""
    members = population.members(group)
    found = np.zeros(len(members), bool)
    for stratum, own in weighted.members(population.people.stratum[members]).items():
        theirs = fitted.profile_points(fitted.profiles(target, stratum))
        if not matched[own[0]] or not len(theirs):
            continue
        # In blocks, the spacing is measured by the same search, so both miss neighbours alike.
        exact = not fitted.has_too_many_pairs(group, stratum, target)
        search = search_among(population, theirs, exact=exact)
        apart = search(theirs[:: 1 + len(theirs) // _SAMPLE], 2, 0.0)[1][:, -1]
        usual = max(float(np.quantile(apart[np.isfinite(apart)], _USUAL)), _ALWAYS_NEAR)
        profiles, labels = np.unique(population.profile[members[own]], return_inverse=True)
        points = population.profile_points(profiles)
        # Most people have somebody that near among a few, and need no longer search.
        is_long = exact and len(theirs) > _SAMPLE
        first = search_among(population, theirs[::_THINNING], exact=True) if is_long else search
        distances = first(points, 1, 0.0)[1][:, 0]
        if (is_long or not exact) and (far := distances > usual).any():
            distances[far] = search(points[far], 1, _ALWAYS_NEAR)[1][:, 0]
        found[own] = distances[labels] <= usual * (1 + 1e-9)
    return found
