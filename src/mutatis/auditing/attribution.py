"""Split a gap into the part from the group alone and the part that each feature carries."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import Attribution
from mutatis.tables.columns import differ

_MOST_PEOPLE = 5000
_FEWEST_PATHS = 1000
_MOST_CELLS = 20_000_000


def attribute(
    evidence: Evidence, members: Ints, rows: Floats, target: int, gap: float
) -> Attribution:
    """Change the group, then the features one at a time, in a random order for each person.

    Averaged over people, a feature's step is its Shapley value.
    """
    population = evidence.population
    rng = np.random.default_rng(population.random_state)
    moving = np.flatnonzero(differ(rows, population.people.values[members]).any(axis=0))
    affordable = max(200, _MOST_CELLS // max(1, len(moving) * rows.shape[1]))
    count = min(max(len(members), _FEWEST_PATHS), _MOST_PEOPLE, affordable)
    chosen = np.resize(rng.permutation(len(members)), count)
    members, rows = members[chosen], rows[chosen]
    values, weights = population.people.values[members], population.weights[members]

    before = evidence.measure_at(members, values, int(population.people.group[members[0]]))
    current = evidence.measure_at(members, values, target)
    direct = weighted.mean(current - before, weights)
    carried, everyone = np.zeros(rows.shape[1]), np.arange(count)
    for columns in rng.permuted(np.tile(moving, (count, 1)), axis=1).T:
        changed = np.flatnonzero(differ(values[everyone, columns], rows[everyone, columns]))
        values[everyone, columns] = rows[everyone, columns]
        after = evidence.measure_at(members[changed], values[changed], target)
        steps = (after - current[changed]) * weights[changed] / weights.sum()
        carried += np.bincount(columns[changed], steps, len(carried))
        current[changed] = after
    names = [str(column.name) for column in population.encoder.columns]
    features = {names[k]: float(carried[k]) for k in np.argsort(-np.abs(carried), kind="stable")}
    return Attribution(direct, features, gap - direct - float(carried.sum()))
