"""Each person of a table beside who they would be in each other group."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.constants import golden

from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals import CounterfactualModel, TransportCounterfactuals
from mutatis.counterfactuals.worlds import OWN
from mutatis.errors import InputError
from mutatis.learning.inputs import Inputs
from mutatis.pairwise.batches import batches
from mutatis.tables.limits import require_room
from mutatis.tables.population import Population

ALL_PAIRED_GROUPS = 20
_MAPS = 400
_FEWEST_TARGETS = 4
_BATCH = 100_000


@dataclass(frozen=True)
class PairSet:
    """Pairs of rows of `points`, which holds the population's people and then invented rows."""

    points: Floats
    person: Ints
    partner: Ints
    target: Ints  # the partner's group
    chance: Floats  # for a person and a target, sums to the number of groups that it stands for
    shares: Floats  # of each person in the population

    @cached_property
    def weights(self) -> Floats:
        """As in equation 2.7: they sum to the number of other groups, if all are matched."""
        return self.shares[self.person] * self.chance

    @cached_property
    def differences(self) -> sparse.csr_array:
        """Takes a value for each point to the person's minus the partner's, for each pair."""
        identity = sparse.eye_array(len(self.points), format="csr")
        return identity[self.person] - identity[self.partner]

    def unpaired(self, people: Ints | None = None) -> "PairSet":
        """All the people or some, with no pairs and no invented rows."""
        people = np.arange(len(self.shares)) if people is None else people
        none, shares = people[:0], self.shares[people]
        return PairSet(self.points[people], none, none, none, np.empty(0), shares / shares.sum())


def pair_up(model: CounterfactualModel, inputs: Inputs, *, debiased: bool) -> PairSet:
    """The pairs of the people that `model` was fitted on."""
    population = model.population_
    count, groups = len(population.rows), len(population.groups.keys)
    width = inputs.encode(population.frame[population.rows[:1]]).shape[1]
    way_out = "Use fewer groups or columns"
    mapped = debiased and isinstance(model, TransportCounterfactuals)
    shares = population.weights / population.weights.sum()
    factors: Floats = pairing_factors(population) if mapped else 1 - np.eye(groups)
    if debiased:
        rows = count + int(np.bincount(population.people.group) @ (factors > 0).sum(axis=1))
        require_room(rows, width, "Pairing everyone with each other group", way_out)
    invented, parts = [], []
    for target in range(groups):
        for person, chance, partners in _worlds(model, target, factors[:, target], mapped):
            if partners.ndim == 2:
                invented.append((count, person, partners, target))
                partners, count = count + np.arange(len(person)), count + len(person)
                require_room(count, width, "Pairing everyone with each other group", way_out)
            parts.append((person, partners, np.full(len(person), target), chance))
    if not parts:
        raise InputError(
            "Nobody has a counterpart in another group. Hold fewer columns, or give more rows."
        )
    person, partner, targets, chance = map(np.concatenate, zip(*parts, strict=True))
    points = np.empty((count, width))
    for part in batches(len(shares), _BATCH):
        points[part] = inputs.encode(population.frame[population.rows[part]])
    while invented:
        first, moved, values, target = invented.pop()
        for part in batches(len(moved), _BATCH):
            points[first:][part] = invented_points(model, inputs, moved[part], values[part], target)
    return PairSet(points, person, partner, targets, chance, shares)


def pairing_factors(population: Population) -> Floats:
    """For each group and target, how many targets it stands for, or 0.

    Every pair needs a map, so among many groups the penalty is summed over an even sample of the
    pairs. A group's share weighs its pairs, so it also decides how many of them are kept.
    """
    shares = np.bincount(population.people.group, population.weights) / population.weights.sum()
    groups = len(shares)
    if groups <= ALL_PAIRED_GROUPS:
        return 1 - np.eye(groups)
    counts = np.clip(np.ceil(_MAPS * shares.round(9)), _FEWEST_TARGETS, groups - 1).astype(int)
    factors = np.zeros((groups, groups))
    for group, count in enumerate(counts):
        # Each group starts elsewhere, so that no difference in rank is favoured.
        places = (np.arange(count) + (group + 1) * golden % 1) * (groups - 1) / count
        steps = 1 + places.astype(int)
        factors[group, (group + steps) % groups] = (groups - 1) / count
    return factors


def invented_points(
    model: CounterfactualModel, inputs: Inputs, person: Ints, values: Floats, target: int
) -> Floats:
    """The inputs of some of the model's people, moved to a group and given these features."""
    population = model.population_
    rows, own = population.frame[population.rows[person]], population.people.values[person]
    return inputs.encode(population.write(rows, values, own, target))


def _worlds(
    model: CounterfactualModel, target: int, factors: Floats, mapped: bool
) -> Iterator[tuple[Ints, Floats, NDArray[Any]]]:
    """People, chances, and partners: real people, or the features of invented ones."""
    population = model.population_
    movers = np.flatnonzero(factors[population.people.group])
    movers = movers[model.matched(population.people.take(movers), target)]
    if not len(movers):
        return
    people = population.people.take(movers)
    if mapped:
        yield movers, factors[people.group], model.drawn_values(people, target, 0)
        return
    worlds = model.worlds(people, target)
    if not len(worlds.owner):
        return
    # A real partner in the same band of a held number does not have the person's own number.
    if (worlds.profile == OWN).any() or population.strata.cuts:
        yield movers[worlds.owner], worlds.weight, worlds.values(population, people)
    else:
        yield movers[worlds.owner], worlds.weight, population.typical_member[worlds.profile]
