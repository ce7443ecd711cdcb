"""The thesis's fairness rate and FlipTest's flip sets, straight from the raw pairs."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.evidence import Evidence
from mutatis.counterfactuals.worlds import OWN, Worlds
from mutatis.findings import FlipSet, ThesisMetrics
from mutatis.metrics.fairness_rate import DELTA, half_mean_difference, share_treated_fairly
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import People, Population

_FLOOR_ROWS = 8000
_SHOWN_DIFFERENCES = 20


class RawPairs(NamedTuple):
    members: Ints
    worlds: Worlds
    unlike: Floats  # for each world, the chance that its outcome differs by more than epsilon

    def flip_chances(self) -> Floats:
        return self.worlds.expected(self.unlike, len(self.members))


def default_epsilon(outcome: Outcome, weights: Floats) -> float:
    """Zero for decisions; for amounts, half the mean difference between two people."""
    if outcome.kind != "amount":
        return 0.0
    return half_mean_difference(outcome.values, weights)


def raw_pairs(
    model: CounterfactualModel, evidence: Evidence, group: int, target: int, epsilon: float
) -> RawPairs:
    population, outcome = model.population_, evidence.outcome
    members = population.members(group)
    worlds, measure = model.member_worlds(group, target), outcome.measure(outcome.values)
    own = measure[members[worlds.owner]]
    if (worlds.profile == OWN).any():
        people = population.people.take(members)
        invented = members[worlds.owner], worlds.values(population, people), target
        if evidence.model is None and outcome.kind in ("decision", "classes"):
            return RawPairs(members, worlds, evidence.leaving_chance(*invented))
        theirs = evidence.measure_at(*invented)
        return RawPairs(members, worlds, 1.0 * (np.abs(theirs - own) > epsilon))
    return RawPairs(members, worlds, _unlike(population, measure, own, worlds.profile, epsilon))


def _unlike(
    population: Population, measure: Floats, own: Floats, profiles: Ints, epsilon: float
) -> Floats:
    """The share of each profile's people whose outcome is further than epsilon from `own`."""
    if not len(profiles):
        return np.empty(0)
    people = slice(*population.profile_starts[[profiles.min(), profiles.max() + 1]])
    distinct, ranks = np.unique(measure[people], return_inverse=True)
    keys = population.profile[people] * len(distinct) + ranks
    order = np.argsort(keys, kind="stable")
    running = np.append(0.0, np.cumsum(population.weights[people][order]))
    first, last = (
        np.searchsorted(keys[order], profiles * len(distinct) + rank)
        for rank in (
            np.searchsorted(distinct, own - epsilon),
            np.searchsorted(distinct, own + epsilon, "right"),
        )
    )
    alike = (running[last] - running[first]) / population.profile_weights[profiles]
    return np.clip(1 - alike, 0, 1).round(12)


def thesis_metrics(
    model: CounterfactualModel, outcome: Outcome, pairs: list[RawPairs], epsilon: float
) -> ThesisMetrics:
    population = model.population_
    worst = np.full(len(population.rows), np.nan)
    for raw in pairs:
        worst[raw.members] = np.fmax(worst[raw.members], raw.flip_chances())
    everyone = np.concatenate([np.empty(0, np.int64), *(raw.members for raw in pairs)])
    each = np.concatenate([np.empty(0), *(raw.flip_chances() for raw in pairs)])
    floor_rate = floor_flips = None
    if not any((raw.worlds.profile == OWN).any() for raw in pairs):
        chances, weights = _noise_floor(model, outcome.measure(outcome.values), epsilon)
        if (paired := ~np.isnan(chances)).any():
            floor_rate = share_treated_fairly(chances, weights)
            floor_flips = weighted.mean(chances[paired], weights[paired])
    return ThesisMetrics(
        fairness_rate=share_treated_fairly(worst, population.weights),
        pairwise_fairness_rate=share_treated_fairly(each, population.weights[everyone]),
        epsilon=epsilon,
        delta=DELTA,
        noise_floor_fairness_rate=floor_rate,
        noise_floor_flips=floor_flips,
    )


def _noise_floor(
    model: CounterfactualModel, measure: Floats, epsilon: float
) -> tuple[Floats, Floats]:
    """Pair one random half of each group with the other half."""
    population = model.population_
    rng = np.random.default_rng(population.random_state)
    chances, weights = [np.empty(0)], [np.empty(0)]
    for group in range(len(population.groups.keys)):
        members = population.members(group)
        chosen = np.sort(rng.permutation(members)[:_FLOOR_ROWS])
        if len(chosen) < 2:
            continue
        halves, people = population.regrouped(chosen, rng.permutation(len(chosen)) % 2)
        first = halves.members(0)
        worlds = clone(model).fit_population(halves).worlds(halves.people.take(first), 1)
        own = measure[people][first[worlds.owner]]
        unlike = _unlike(halves, measure[people], own, worlds.profile, epsilon)
        chances.append(worlds.expected(unlike, len(first)))
        weights.append(
            halves.weights[first] * population.weights[members].sum() / halves.weights[first].sum()
        )
    return np.concatenate(chances), np.concatenate(weights)


def flip_sets(population: Population, outcome: Outcome, raw: RawPairs) -> dict[str, FlipSet] | None:
    if not outcome.has_verdicts or not len(raw.unlike):
        return None
    people, worlds = population.people.take(raw.members), raw.worlds
    masses = worlds.weight * population.weights[raw.members[worlds.owner]]
    masses = masses * raw.unlike / masses.sum()
    favoured = outcome.is_favorable(outcome.values[raw.members[worlds.owner]])
    return {
        "would_gain": _flip_set(population, people, worlds, masses * ~favoured),
        "would_lose": _flip_set(population, people, worlds, masses * favoured),
    }


def _flip_set(population: Population, people: People, worlds: Worlds, masses: Floats) -> FlipSet:
    share, flipped = float(masses.sum()), np.flatnonzero(masses)
    worlds, masses = worlds.take(flipped), masses[flipped]
    own, theirs = people.values[worlds.owner], worlds.values(population, people)
    found: dict[str, tuple[float, float, float]] = {}
    for k, column in enumerate(population.encoder.columns):
        both = ~np.isnan(own[:, k] + theirs[:, k])
        if not both.any():
            continue
        shares = masses[both] / masses[both].sum()
        if code := population.encoder.numbers.get(k):
            steps = theirs[both, k] - own[both, k]
            scaled = code.scaled(theirs[both, k]) - code.scaled(own[both, k])
            found[str(column.name)] = shares @ steps, shares @ scaled, shares @ np.sign(steps)
            continue
        before, after = (
            np.bincount(side[both, k].astype(int), shares, len(column.levels))
            for side in (own, theirs)
        )
        steps = after - before
        for level in np.sort(np.argsort(-np.abs(steps), kind="stable")[:_SHOWN_DIFFERENCES]):
            found[f"{column.name} = {column.labels[level]}"] = (steps[level],) * 3
    largest = sorted(found, key=lambda name: -abs(found[name][1]))[:_SHOWN_DIFFERENCES]
    views = ({name: float(found[name][view]) for name in largest} for view in range(3))
    return FlipSet(share, *views)
