"""Real pairs of near-identical files, one refused and one favoured."""

import numpy as np

from mutatis import weighted
from mutatis.auditing.shortcuts import search_among
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import SimilarFiles

# In standard deviations over all the features. Another category costs 1, so those must be equal.
NEAR = 0.5


def similar_files(evidence: Evidence, group: int, target: int) -> SimilarFiles:
    """Each refused person of `group` whose nearest favoured person in `target` is that near."""
    population, outcome = evidence.population, evidence.outcome
    favoured, members = outcome.is_favorable(outcome.values), population.members(group)
    refused = members[~favoured[members]]
    partners, distances = np.zeros(len(refused), np.int64), np.full(len(refused), np.inf)
    for stratum, part in weighted.members(population.people.stratum[refused]).items():
        others = population.members(target, stratum)
        others = others[favoured[others]]
        if not len(others):
            continue
        others = others[np.unique(population.profile[others], return_index=True)[1]]
        profiles, labels = np.unique(population.profile[refused[part]], return_inverse=True)
        exact = not population.has_too_many_pairs(group, stratum, target)
        search = search_among(population, population.points_of(others), exact=exact)
        found, apart = search(population.profile_points(profiles), 1, NEAR)
        partners[part], distances[part] = others[found[labels, 0]], apart[labels, 0]
    near = distances <= NEAR
    return SimilarFiles(
        refused_row=population.rows[refused[near]],
        favoured_row=population.rows[partners[near]],
        group=np.full(near.sum(), group),
        versus=np.full(near.sum(), target),
        distance=distances[near],
    )
