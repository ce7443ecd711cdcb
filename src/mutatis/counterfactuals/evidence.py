"""What is known of outcomes in other worlds: from the user's model, or from a stand-in."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.latent import LatentScale
from mutatis.counterfactuals.stand_in import StandIn
from mutatis.counterfactuals.worlds import OWN, Worlds
from mutatis.errors import InputError
from mutatis.tables.models import UserModel
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import People, Population

DETERMINED = 0.8  # held-out Brier R² from which the features are taken to determine a decision
_MODEL_BATCH = 100_000


class Outcomes(NamedTuple):
    """The part of an `Estimate` that verdicts are read from."""

    outcome: Floats
    baseline: Floats
    calibrated: bool


class Estimate(NamedTuple):
    """One entry for each member of a group. NaN marks a person with no counterpart."""

    outcome: Floats  # in the other group
    baseline: Floats  # what to compare it with: the own outcome, or the own probability
    rows: Floats  # the features of a counterfactual row to show
    row_outcome: Floats  # that row's outcome, on the scale of the groups' means
    fair_draw: Floats  # features again, but not picked to agree with the verdict
    uncalibrated: Floats  # the mean outcome of all drawn rows, on that same scale
    calibrated: bool = False


class Evidence:
    def __init__(self, population: Population, outcome: Outcome, model: UserModel | None) -> None:
        """`outcome` follows the table's rows. The attribute of that name follows the people."""
        self.population, self.model = population, model
        self.table_outcome, self.outcome = outcome, outcome.take(population.rows)
        self._class_stand_ins: dict[int, StandIn] = {}

    def extended(
        self, population: Population, outcomes: Floats, among_fitted: Ints | None = None
    ) -> "Evidence":
        """For other people, with the models that are fitted here by now.

        `among_fitted` has each one's position among the people here, or -1.
        """
        other = Evidence(population, replace(self.outcome, values=outcomes), self.model)
        if "scale" in vars(self):
            other.scale = self.scale
        if "stand_in" in vars(self):
            other.stand_in = self.stand_in.extended(population, among_fitted)
        for level, stand_in in self._class_stand_ins.items():
            other._class_stand_ins[level] = stand_in.extended(population, among_fitted)
        return other

    def fit_stand_ins(self) -> None:
        """Now rather than on first use, which a worker would do for itself and not share."""
        kind = self.outcome.kind
        if kind == "classes" and not self.model:
            for level in range(len(self.outcome.column.levels)):
                self.class_stand_in(level)
        elif kind == "decision" or not self.model:
            _ = self.stand_in
        elif kind != "classes":
            _ = self.scale

    @cached_property
    def scale(self) -> LatentScale:
        return LatentScale(self.population, self.outcome.values)

    @cached_property
    def latents(self) -> Floats:
        return self.scale(self.outcome.values)

    @cached_property
    def stand_in(self) -> StandIn:
        if self.outcome.kind == "decision":
            return StandIn(self.population, self.outcome.values, binary=True)
        return StandIn(self.population, self.latents, binary=False)

    def class_stand_in(self, level: int) -> StandIn:
        if level not in self._class_stand_ins:
            targets = (self.outcome.values == level).astype(float)
            self._class_stand_ins[level] = StandIn(self.population, targets, binary=True)
        return self._class_stand_ins[level]

    @property
    def gives_verdicts(self) -> bool:
        if self.outcome.kind == "decision" and self.model is None:
            return self.stand_in.explained >= DETERMINED
        return self.outcome.has_verdicts

    def ask_model(self, members: Ints, values: Floats, group: int) -> Floats:
        """The model's answers for some members, had they these features and this group."""
        assert self.model is not None
        population = self.population
        answers: list[Floats] = [np.empty(0)]
        for start in range(0, len(members), _MODEL_BATCH):
            part = slice(start, start + _MODEL_BATCH)
            frame, own = (
                population.frame[population.rows[members[part]]],
                population.people.values[members[part]],
            )
            answers.append(self.model(population.write(frame, values[part], own, group)))
        found = np.concatenate(answers)
        if np.isnan(found).any():
            raise InputError(
                f"The model gave no answer for {np.isnan(found).sum():,} counterfactual rows. "
                "Make it answer for every valid row, or audit its recorded outcomes instead."
            )
        return found

    def ask_stand_in(self, stand_in: StandIn, members: Ints, values: Floats, group: int) -> Floats:
        strata = self.population.people.stratum[members]
        return stand_in(members, People(values, np.full(len(members), group), strata))

    def latents_at(self, members: Ints, values: Floats, group: int) -> Floats:
        """The stand-in's scores on the latent scale. What it misses of a person stays theirs."""
        change = (
            self.ask_stand_in(self.stand_in, members, values, group) - self.stand_in.own[members]
        )
        return self.latents[members] + change

    def measure_at(self, members: Ints, values: Floats, group: int) -> Floats:
        """Outcomes on the scale of the groups' means."""
        if self.model:
            return self.outcome.measure(self.ask_model(members, values, group))
        if self.outcome.kind == "decision":
            return expit(self.ask_stand_in(self.stand_in, members, values, group))
        return self.measure_of(self.latents_at(members, values, group))

    def leaving_chance(self, members: Ints, values: Floats, group: int) -> Floats:
        """That a recorded decision or class would change: as far as its probability falls."""
        chances, is_decision = np.empty(len(members)), self.outcome.kind == "decision"
        for level, part in weighted.members(self.outcome.values[members].astype(int)).items():
            stand_in = self.stand_in if is_decision else self.class_stand_in(level)
            sign = -1 if is_decision and not level else 1
            after = expit(sign * self.ask_stand_in(stand_in, members[part], values[part], group))
            chances[part] = 1 - np.minimum(1, after / expit(sign * stand_in.own[members[part]]))
        return chances

    def measure_of(self, latents: Floats) -> Floats:
        scores = self.scale.inverse(latents)
        if self.outcome.kind == "score":  # between two observed scores, the nearer one counts
            known = self.scale.scores
            scores = known[np.searchsorted((known[1:] + known[:-1]) / 2, scores)]
        return self.outcome.measure(scores)

    def at_partners(self, worlds: Worlds, values: Floats) -> Floats:
        """For each world, the mean of some value over the real people who have its profile."""
        if (worlds.profile == OWN).any():
            raise InputError(
                "Nobody recorded the outcomes of invented rows. "
                "Give a model, or use counterfactuals that pair real people."
            )
        population = self.population
        return weighted.means_by(population.profile, values, population.weights)[worlds.profile]

    def from_pairs(self, members: Ints, worlds: Worlds, rows: Floats, target: int) -> Estimate:
        """The plain mean over each person's worlds; for classes, the likeliest."""
        own, count = self.outcome.values, len(members)
        answers = None
        if self.model:
            values = worlds.values(self.population, self.population.people.take(members))
            answers = self.ask_model(members[worlds.owner], values, target)
        if self.outcome.kind != "classes":
            means = self.at_partners(worlds, own) if answers is None else answers
            row_outcome = self.measure_at(members, rows, target)
            expected = worlds.expected(means, count)
            return Estimate(expected, own[members], rows, row_outcome, rows, row_outcome)
        shares = np.array(
            [
                worlds.expected(
                    self.at_partners(worlds, 1.0 * (own == k))
                    if answers is None
                    else 1.0 * (answers == k),
                    count,
                )
                for k in range(len(self.outcome.column.levels))
            ]
        )
        likeliest = np.where(np.isnan(shares[0]), np.nan, shares.argmax(axis=0))
        return Estimate(likeliest, own[members], rows, likeliest, rows, likeliest)
