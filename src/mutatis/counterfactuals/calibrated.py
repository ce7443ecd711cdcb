"""Counterfactual outcomes from mapped rows, calibrated so that they add up to the real gap.

A map sends the group onto the other one, so the true counterfactual outcomes have the other
group's distribution. Estimates supply the order of people; the real outcomes supply the values.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.counterfactuals.evidence import Estimate, Evidence
from mutatis.counterfactuals.stand_in import StandIn
from mutatis.pairwise.batches import in_batches
from mutatis.progress import reporting

_BATCH = 50_000


@dataclass(frozen=True)
class Draw:
    """Indexed like an array of the members' mapped rows, but maps them only when asked."""

    rows: Callable[[slice | Ints], Floats]

    def __getitem__(self, members: slice | Ints) -> Floats:
        return self.rows(members)


class _Task(NamedTuple):
    evidence: Evidence
    members: Ints
    matched: Mask
    draws: Sequence[Floats | Draw]
    target: int

    def strata(self) -> Iterator[tuple[Ints, Floats, Ints, Floats]]:
        """Each matched stratum: positions among the members, the target's people, and weights."""
        population = self.evidence.population
        for stratum, own in weighted.members(population.people.stratum[self.members]).items():
            if self.matched[own[0]]:
                others = population.members(self.target, stratum)
                yield own, population.weights[self.members[own]], others, population.weights[others]

    def over_equal_rows(self, values: Floats, *, same_outcome: bool) -> Floats:
        """Equal people can sit in different folds. They still get one answer."""
        population = self.evidence.population
        steps = np.diff(population.profile[self.members]) != 0
        if same_outcome:
            steps |= np.diff(self.evidence.outcome.values[self.members]) != 0
        labels = np.append(0, np.cumsum(steps))
        return weighted.means_by(labels, values, np.ones(len(values)))[labels]

    def at_draws(self, ask: Callable[[Ints, Floats, int], Floats]) -> Floats:
        """A row of answers for each draw. Small draws go together, as calls have a fixed cost."""
        together = max(1, _BATCH // len(self.members))
        batches = (self.draws[k : k + together] for k in range(0, len(self.draws), together))
        with reporting("Estimating outcomes", enabled=False) as report:

            def answers(draws: Sequence[Floats | Draw], part: slice) -> Floats:
                report(f"{len(self.draws)} draws of {len(self.members):,} people")
                rows = np.vstack([draw[part] for draw in draws])
                found = ask(np.tile(self.members[part], len(draws)), rows, self.target)
                return found.reshape(len(draws), -1).T

            found = [in_batches(partial(answers, b), len(self.members), _BATCH).T for b in batches]
        return np.vstack(found)

    def log_odds(self, stand_in: StandIn) -> tuple[Floats, Floats]:
        """The members' own, and those of each draw."""
        return stand_in.own[self.members], self.at_draws(
            partial(self.evidence.ask_stand_in, stand_in)
        )


def calibrated_estimate(
    evidence: Evidence, members: Ints, matched: Mask, draws: Sequence[Floats | Draw], target: int
) -> Estimate:
    task, outcome = _Task(evidence, members, matched, draws, target), evidence.outcome
    baseline = outcome.values[members]
    if outcome.kind == "classes":
        estimate, drawn = _classes(task)
    elif outcome.kind != "decision":
        estimate, drawn = _scores(task)
    elif evidence.gives_verdicts:
        estimate, drawn = _decisions(task)
    else:
        own, odds = task.log_odds(evidence.stand_in)
        baseline = task.over_equal_rows(expit(own), same_outcome=False)
        estimate, drawn = _probabilities(task, odds), expit(odds)

    # Of the draws, show the first that leads to the verdict, if any does.
    shown = np.zeros(len(members), np.int64)
    if evidence.gives_verdicts:
        shown = ((drawn >= 0.5) == outcome.is_favorable(estimate)).argmax(axis=0)
    everyone = np.arange(len(members))
    row_outcome = task.over_equal_rows(drawn[shown, everyone], same_outcome=True)
    return Estimate(
        outcome=estimate,
        baseline=baseline,
        rows=_picked(draws, shown),
        row_outcome=np.where(matched, row_outcome, np.nan),
        fair_draw=_picked(draws, everyone % len(draws)),
        uncalibrated=drawn.mean(axis=0),
        calibrated=True,
    )


def _picked(draws: Sequence[Floats | Draw], choices: Ints) -> Floats:
    rows = np.empty((len(choices), draws[0][:1].shape[1]))
    for k, chosen in weighted.members(choices).items():
        rows[chosen] = draws[k][chosen]
    return rows


def _by_rank(task: _Task, keys: Floats) -> Floats:
    """Give each person the target's real outcome at the rank of their key."""
    keys, outcomes = task.over_equal_rows(keys, same_outcome=True), task.evidence.outcome.values
    estimate = np.full(len(keys), np.nan)
    for own, weights, others, other_weights in task.strata():
        # Rounding keeps the last bits of a sum from splitting a tie.
        ranks = weighted.mid_ranks(keys[own].round(10), weights)
        estimate[own] = weighted.quantiles(outcomes[others], other_weights, ranks)
    return estimate


def _scores(task: _Task) -> tuple[Floats, Floats]:
    evidence = task.evidence
    if evidence.model:
        scores = task.at_draws(evidence.ask_model)
        latents, drawn = evidence.scale(scores), evidence.outcome.measure(scores)
    else:
        latents = task.at_draws(evidence.latents_at)
        drawn = evidence.measure_of(latents)
    return _by_rank(task, latents.mean(axis=0)), drawn


def _decisions(task: _Task) -> tuple[Floats, Floats]:
    """A decision is a hidden score above zero: the log-odds plus noise that stays the person's."""
    evidence = task.evidence
    own, odds = task.log_odds(evidence.stand_in)
    hidden = odds + _median_noise(own, evidence.outcome.values[task.members])
    keys, drawn = hidden.mean(axis=0), 1.0 * (hidden > 0)
    if evidence.model:  # its answers come first, and the stand-in orders those that tie
        drawn = task.at_draws(evidence.ask_model)
        keys = keys + 1e4 * drawn.mean(axis=0)
    return _by_rank(task, keys), drawn


def _median_noise(log_odds: Floats, decisions: Floats) -> Floats:
    """The median of logistic noise, given which way the decision went."""
    sign = 2 * decisions - 1
    log_tail = log_expit(sign * log_odds) - np.log(2)
    return sign * (np.log1p(-np.exp(log_tail)) - log_tail)


def _probabilities(task: _Task, odds: Floats) -> Floats:
    """Shift the log-odds until the mean probability is the target's rate."""
    estimate = np.full(odds.shape[1], np.nan)
    for own, weights, others, other_weights in task.strata():
        rate = weighted.mean(task.evidence.outcome.values[others], other_weights)
        estimate[own] = _with_mean(odds[:, own], weights, rate)
    return task.over_equal_rows(estimate, same_outcome=False)


def _with_mean(odds: Floats, weights: Floats, rate: float) -> Floats:
    if not 1e-12 < rate < 1 - 1e-12:
        return np.full(len(weights), round(rate))
    shift = brentq(lambda s: weighted.mean(expit(odds + s).mean(axis=0), weights) - rate, -70, 70)
    return expit(odds + shift).mean(axis=0)


def _classes(task: _Task) -> tuple[Floats, Floats]:
    """The likeliest class, if a person leaves their own only as far as its probability falls."""
    evidence, members = task.evidence, task.members
    levels = range(len(evidence.outcome.column.levels))
    is_own = np.array([evidence.outcome.values[members] == k for k in levels])
    if evidence.model:
        drawn = task.at_draws(evidence.ask_model)
        shares = np.array([(drawn == k).mean(axis=0) for k in levels]) + 1e-6 * is_own
    else:
        pairs = [task.log_odds(evidence.class_stand_in(k)) for k in levels]
        before = np.array([expit(own) for own, _ in pairs])
        after = np.array([expit(odds).mean(axis=0) for _, odds in pairs])
        before, after = before / before.sum(axis=0), after / after.sum(axis=0)
        stays = np.minimum(1, (after / before)[is_own.argmax(axis=0), np.arange(len(members))])
        gains = np.maximum(after - before, 0)
        shares = stays * is_own + (1 - stays) * gains / np.maximum(gains.sum(axis=0), 1e-300)
        drawn = np.full((len(task.draws), len(members)), np.nan)
    shares = np.array([task.over_equal_rows(share, same_outcome=True) for share in shares])
    return np.where(task.matched, shares.argmax(axis=0), np.nan), drawn
