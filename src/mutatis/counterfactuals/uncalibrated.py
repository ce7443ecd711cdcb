"""Counterfactual outcomes at invented rows, taken as they come.

With a cause upstream of the group, or a feature outside the graph, structural counterfactuals need
not have the other group's distribution. So nothing makes them add up to the observed gap.
"""

import numpy as np
from scipy.special import expit

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.base import CounterfactualModel
from mutatis.counterfactuals.calibrated import calibrated_estimate
from mutatis.counterfactuals.evidence import Estimate, Evidence
from mutatis.counterfactuals.guesses import Draws, Question
from mutatis.counterfactuals.worlds import Worlds

_CLASS_DRAWS = 8


def uncalibrated_estimate(
    model: CounterfactualModel, evidence: Evidence, group: int, target: int
) -> Estimate:
    population, outcome = model.population_, evidence.outcome
    members = population.members(group)
    people = population.people.take(members)
    rows, drawn = model.best_values(people, target), model.drawn_values(people, target, 0)
    if outcome.kind == "classes":  # which transport does not calibrate either
        draws = [model.drawn_values(people, target, k) for k in range(_CLASS_DRAWS)]
        found = calibrated_estimate(
            Question(evidence, members, Draws.stored(np.array(draws)), target),
            model.matched(people, target),
        )
        return found._replace(rows=rows, calibrated=False)

    worlds, baseline = model.worlds(people, target), outcome.values[members]
    answers = _answers(evidence, members, worlds, target)
    estimate = worlds.expected(answers, len(members))
    measured = worlds.expected(outcome.measure(answers), len(members))
    if outcome.kind == "decision" and evidence.model is None:
        own = expit(evidence.stand_in.own[members])
        if evidence.gives_verdicts:
            estimate = _over_equal_rows(evidence, members, estimate, baseline)
        else:
            estimate = _over_equal_rows(evidence, members, estimate, 0 * baseline)
            baseline = _over_equal_rows(evidence, members, own, 0 * baseline)
    row_outcome = np.where(np.isnan(estimate), np.nan, evidence.measure_at(members, rows, target))
    return Estimate(estimate, baseline, rows, row_outcome, drawn, measured)


def _answers(evidence: Evidence, members: Ints, worlds: Worlds, target: int) -> Floats:
    """Each world's score or amount, or its chance of the favorable decision."""
    values = worlds.values(evidence.population, evidence.population.people.take(members))
    owners = members[worlds.owner]
    if evidence.model:
        return evidence.ask_model(owners, values, target)
    if evidence.outcome.kind != "decision":
        return evidence.scale.inverse(evidence.latents_at(owners, values, target))
    if not evidence.gives_verdicts:
        return evidence.measure_at(owners, values, target)
    return np.abs(evidence.outcome.values[owners] - evidence.leaving_chance(owners, values, target))


def _over_equal_rows(evidence: Evidence, members: Ints, values: Floats, decided: Floats) -> Floats:
    """Equal people can sit in different folds of the stand-in. They still get one answer."""
    labels = 2 * evidence.population.profile[members] + decided.astype(int)
    return weighted.means_by(labels, values, np.ones(len(values)))[labels]
