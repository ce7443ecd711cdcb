"""Counterfactual outcomes from mapped rows, calibrated so that they add up to the real gap.

A map sends the group onto the other one, so the true counterfactual outcomes have the other
group's distribution. Estimates supply the order of people; the real outcomes supply the values.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.counterfactuals.evidence import Estimate, Evidence, Outcomes
from mutatis.counterfactuals.guesses import Question


class _Task(NamedTuple):
    evidence: Evidence
    members: Ints
    matched: Mask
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


def calibrate(
    evidence: Evidence, members: Ints, matched: Mask, keys: Floats, target: int
) -> Outcomes:
    """From the keys of a `Guess` for every member of a group."""
    task, outcome = _Task(evidence, members, matched, target), evidence.outcome
    baseline = outcome.values[members]
    if outcome.kind == "classes":
        shares = np.array([task.over_equal_rows(share, same_outcome=True) for share in keys])
        estimate = np.where(matched, shares.argmax(axis=0), np.nan)
    elif outcome.kind != "decision" or evidence.gives_verdicts:
        estimate = _by_rank(task, keys[0])
    else:
        baseline = task.over_equal_rows(expit(keys[0]), same_outcome=False)
        estimate = _probabilities(task, keys[1:])
    return Outcomes(estimate, baseline, calibrated=True)


def calibrated_estimate(question: Question, matched: Mask) -> Estimate:
    evidence, members, draws, target = question
    task, outcome = _Task(evidence, members, matched, target), evidence.outcome
    keys, drawn = question.guess()
    estimate, baseline, _ = calibrate(evidence, members, matched, keys, target)

    # Of the draws, show the first that leads to the verdict, if any does.
    shown = np.zeros(len(members), np.int64)
    if evidence.gives_verdicts:
        shown = ((drawn >= 0.5) == outcome.is_favorable(estimate)).argmax(axis=0)
    everyone = np.arange(len(members))
    row_outcome = task.over_equal_rows(drawn[shown, everyone], same_outcome=True)
    rows, fair_draw = question.picked(np.array([shown, everyone % draws.number]))
    return Estimate(
        outcome=estimate,
        baseline=baseline,
        rows=rows,
        row_outcome=np.where(matched, row_outcome, np.nan),
        fair_draw=fair_draw,
        uncalibrated=drawn.mean(axis=0),
        calibrated=True,
    )


def _by_rank(task: _Task, keys: Floats) -> Floats:
    """Give each person the target's real outcome at the rank of their key."""
    keys, outcomes = task.over_equal_rows(keys, same_outcome=True), task.evidence.outcome.values
    estimate = np.full(len(keys), np.nan)
    for own, weights, others, other_weights in task.strata():
        # Rounding keeps the last bits of a sum from splitting a tie.
        ranks = weighted.mid_ranks(keys[own].round(10), weights)
        estimate[own] = weighted.quantiles(outcomes[others], other_weights, ranks)
    return estimate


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
