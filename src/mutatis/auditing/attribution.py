"""Split a gap into the part from the group alone and the part that each feature carries."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import Attribution
from mutatis.tables.columns import differ

_MOST_PEOPLE = 5000
_FEWEST_PATHS = 1000
_MOST_CELLS = 10_000_000


def attribute(
    evidence: Evidence, members: Ints, rows: Floats, target: int, gap: float
) -> Attribution:
    """Change the group, then the features one at a time, in a random order for each person.

    Averaged over people, a feature's step is its Shapley value.
    """
    population = evidence.population
    rng = np.random.default_rng(population.random_state)
    moving = np.flatnonzero(differ(rows, population.people.values[members]).any(axis=0))
    affordable = max(20, _MOST_CELLS // max(1, len(moving) * rows.shape[1]))
    count = min(max(len(members), _FEWEST_PATHS), _MOST_PEOPLE, affordable)
    chosen = np.resize(rng.permutation(len(members)), count)
    members, rows = members[chosen], rows[chosen]
    values, weights = population.people.values[members], population.weights[members]

    before = evidence.measure_at(members, values, int(population.people.group[members[0]]))
    turns = np.zeros(values.shape, np.int64)
    turns[:, moving] = rng.permuted(np.tile(np.arange(len(moving)), (count, 1)), axis=1)
    # A step is one person's change of one feature. They are listed person by person, in turn.
    person, feature = np.nonzero(differ(values, rows))
    order = np.lexsort((turns[person, feature], person))
    person, feature = person[order], feature[order]
    done = turns[person] <= turns[person, feature][:, None]
    states = np.vstack([values, np.where(done, rows[person], values[person])])
    answers = evidence.measure_at(np.append(members, members[person]), states, target)
    regrouped, after = np.split(answers, [count])
    previous = np.where(np.diff(person, prepend=-1) > 0, regrouped[person], np.roll(after, 1))
    direct = weighted.mean(regrouped - before, weights)
    steps = (after - previous) * weights[person] / weights.sum()
    carried = np.bincount(feature, steps, values.shape[1])
    names = [str(column.name) for column in population.encoder.columns]
    features = {names[k]: float(carried[k]) for k in np.argsort(-np.abs(carried), kind="stable")}
    return Attribution(direct, features, gap - direct - float(carried.sum()))
