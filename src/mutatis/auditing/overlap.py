"""Who has anybody like them in the other group."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Mask
from mutatis.pairwise.neighbours import nearest
from mutatis.tables.population import Population

_SAMPLE = 1000
_USUAL = 0.99
_ALWAYS_NEAR = 0.25  # standard deviations


def comparable(population: Population, group: int, target: int, matched: Mask) -> Mask:
    """Whether the nearest person in `target` is about as near as its people are to each other."""
    members = population.members(group)
    found = np.zeros(len(members), bool)
    for stratum, own in weighted.members(population.people.stratum[members]).items():
        theirs = population.profile_points(population.profiles(target, stratum))
        if not matched[own[0]] or not len(theirs):
            continue
        apart = nearest(theirs[:: 1 + len(theirs) // _SAMPLE], theirs, 2, population.n_jobs)[1][
            :, -1
        ]
        distances = nearest(population.points[members[own]], theirs, 1, population.n_jobs)[1][:, 0]
        found[own] = distances <= max(float(np.quantile(apart, _USUAL)), _ALWAYS_NEAR) * (1 + 1e-9)
    return found
