"""Two checks that need no counterfactual: unawareness, and like outcomes for like people."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.auditing import privacy
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import Lipschitz, Unawareness
from mutatis.pairwise.batches import batches
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.pairwise.neighbours import merged, nearest
from mutatis.tables.population import Population

_SAMPLE = 2000
_BATCH = 50_000
_MODEL_NOISE = 1e-6  # of the outcomes' standard deviation


def unawareness(evidence: Evidence, pairs: list[tuple[int, int]]) -> Unawareness:
    """Ask the model about everyone again, with only the group changed."""
    population, model, outcomes = evidence.population, evidence.model, evidence.outcome.values
    if model is None:
        return Unawareness(None, None, "recorded outcomes cannot show it; give the model")
    protected = {str(column.name) for column in population.groups.columns}
    if model.inputs is not None and not protected & set(model.inputs):
        return Unawareness(True, 0, "the group is not an input of the model")
    changed = np.zeros(len(outcomes), bool)
    for group, target in pairs:
        members = population.members(group)
        answers = evidence.ask_model(members, population.people.values[members], target)
        changed[members] |= ~np.isclose(
            answers, outcomes[members], rtol=_MODEL_NOISE, atol=_MODEL_NOISE * outcomes.std()
        )
    whose = "some people's answers" if changed.any() else "nobody's answer"
    return Unawareness(
        not changed.any(), int(changed.sum()), f"changing only the group changes {whose}"
    )


def lipschitz(evidence: Evidence) -> Lipschitz | None:
    """Pair a sample of rows with their nearest unequal rows, of any group, in the same stratum."""
    population, outcome = evidence.population, evidence.outcome
    if outcome.kind == "classes":
        return None
    starts = population.profile_starts[:-1]
    keys = np.column_stack([population.people.stratum[starts], population.people.values[starts]])
    kept, labels = distinct_rows(keys)
    kinds = labels[population.profile]  # equal features, whatever the group
    levels, favoured = (
        weighted.means_by(kinds, values, population.weights)
        for values in (outcome.values, outcome.measure(outcome.values))
    )
    unlike = outcome.values != outcome.values[starts[kept]][kinds]
    torn = int((np.bincount(kinds, unlike) > 0)[kinds].sum())

    first, second, distances = _nearest_pairs(evidence, starts[kept])
    if len(distances) < privacy.FEWEST:
        return Lipschitz(len(distances), None, None, None, torn)
    slopes = np.sort(np.abs(levels[first] - levels[second]) / distances)
    a, b = favoured[first], favoured[second]
    return Lipschitz(
        pairs=len(slopes),
        median_slope=float(np.median(slopes)),
        constant_at_least=float(slopes[-privacy.FEWEST]),
        decided_otherwise=float((a + b - 2 * a * b).mean()) if outcome.has_verdicts else None,
        equal_but_treated_otherwise=torn,
    )


def _nearest_pairs(evidence: Evidence, people: Ints) -> tuple[Ints, Ints, Floats]:
    """Positions among `people`, whose rows all differ. Each pair is listed once."""
    population = evidence.population
    rng = np.random.default_rng(population.random_state)
    sampled = rng.permutation(len(people)) < _SAMPLE
    pairs = [np.empty((0, 2), np.int64)]
    for within in weighted.members(population.people.stratum[people]).values():
        asking = within[sampled[within]]
        if len(asking) and len(within) > 1:
            found = _second_nearest(population, people[asking], people[within])
            pairs.append(np.column_stack([asking, within[found]]))
    first, second = np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0).T
    steps = population.points_of(people[first]) - population.points_of(people[second])
    distances = np.linalg.norm(steps, axis=1)
    return first[distances > 0], second[distances > 0], distances[distances > 0]


def _second_nearest(population: Population, asking: Ints, people: Ints) -> Ints:
    """As positions among `people`. The nearest is oneself."""
    queries, searches = population.points_of(asking), []
    for part in batches(len(people), _BATCH):
        found, apart = nearest(queries, population.points_of(people[part]), 2, population.hardware)
        searches.append((part.start + found, apart))
    return merged(searches, 2)[0][:, 1]
