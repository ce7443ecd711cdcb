"""Compare the people of one group with who they would be in another."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.auditing import overlap, thesis
from mutatis.auditing.attribution import attribute
from mutatis.auditing.gaps import Gaps
from mutatis.auditing.subgroups import largest_gaps
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.evidence import Estimate, Evidence, Outcomes
from mutatis.findings import Comparison, PeopleFindings, Verdicts
from mutatis.tables.population import Population

FEWEST_TO_NAME = 30
NO_COUNTERPART = "no counterpart"
TOO_FEW = "too few people"
UNDETERMINED = "features do not determine the decision"


def compare(
    model: CounterfactualModel,
    evidence: Evidence,
    gaps: Gaps,
    raw: thesis.RawPairs,
    group: int,
    target: int,
) -> tuple[Comparison, PeopleFindings]:
    population, outcome, members = model.population_, evidence.outcome, raw.members
    estimate = model.estimate(evidence, group, target)
    matched = ~np.isnan(estimate.outcome)
    outcomes = Outcomes(estimate.outcome, estimate.baseline, estimate.calibrated)
    comparable = overlap.comparable(population, group, target, matched, population)
    comparison, verdicts = tally(evidence, gaps, group, target, outcomes, comparable)
    if (total := _explainable_gap(comparison, population, members, target)) is not None:
        paired = members[matched]
        # Before calibration, which would leak the held-out people's outcomes into the search.
        gains = (estimate.uncalibrated - outcome.measure(estimate.baseline))[matched]
        comparison = replace(
            comparison,
            attribution=attribute(evidence, paired, estimate.fair_draw[matched], target, total),
            subgroups=largest_gaps(model, evidence, paired, gains, target, np.sign(total) or 1.0),
        )
    comparison = replace(
        comparison,
        maps=model.diagnostics(comparison.group, comparison.versus),
        raw_flip_sets=thesis.flip_sets(population, outcome, raw),
    )
    return comparison, _with_rows(verdicts, evidence, raw, estimate)


def tally(
    evidence: Evidence, gaps: Gaps, group: int, target: int, found: Outcomes, comparable: Mask
) -> tuple[Comparison, Verdicts]:
    """All that follows from the outcomes, with no need of anybody's features."""
    population, outcome = evidence.population, evidence.outcome
    members, matched = population.members(group), ~np.isnan(found.outcome)
    own, weights = outcome.values[members], population.weights[members][matched]
    flips = 1.0 * outcome.is_favorable(found.outcome) - outcome.is_favorable(own)
    flips = np.where(evidence.gives_verdicts & matched, flips, np.nan)
    withheld = _reasons_to_withhold(evidence, members, matched, target)
    people = Verdicts(
        row=population.rows[members],
        group=np.full(len(members), group),
        versus=np.full(len(members), target),
        outcome=own,
        counterfactual_outcome=found.outcome,
        change=np.where(outcome.kind == "classes", np.nan, found.outcome - found.baseline),
        flip=np.where(withheld.astype(bool), np.nan, flips),
        withheld=withheld,
        comparable=comparable,
    )
    named, net_flips = int((~np.isnan(people.flip)).sum()), _mean(flips[matched], weights)
    comparison = Comparison(
        group=population.groups.names[group],
        versus=population.groups.names[target],
        gap=gaps.overall(group, target),
        class_gaps=gaps.by_class(group, target),
        held_gap=gaps.within_strata(group, target, matched),
        no_counterpart=int((~matched).sum()),
        not_comparable=int((~comparable).sum()),
        verdicts=named,
        withheld=dict(sorted(Counter(filter(None, withheld)).items())),
        would_gain=int((people.flip > 0).sum()) if named else None,
        would_lose=int((people.flip < 0).sum()) if named else None,
        net_flips=net_flips,
        mean_change=_mean(people.change[matched], weights),
        attribution=None,
        subgroups=[],
        maps=[],
        raw_flip_sets=None,
        ks_distance=gaps.ks_distance(group, target),
        median_gap=gaps.median_gap(group, target),
    )
    total = _explainable_gap(comparison, population, members, target)
    if total is not None and found.calibrated and net_flips is not None:
        comparison = replace(
            comparison, net_flips_within_ties=round((total - net_flips) * len(weights))
        )
    return comparison, people


def _explainable_gap(
    comparison: Comparison, population: Population, members: Ints, target: int
) -> float | None:
    gap = comparison.held_gap or comparison.gap
    if not gap or comparison.no_counterpart == len(members):
        return None
    return None if _too_few(population, members, target).all() else gap.value


def _with_rows(
    verdicts: Verdicts, evidence: Evidence, raw: thesis.RawPairs, estimate: Estimate
) -> PeopleFindings:
    counterparts, heaviest = np.full(len(raw.members), -1), raw.worlds.heaviest()
    counterparts[heaviest.owner] = heaviest.table_rows(evidence.population)
    agrees = (estimate.row_outcome >= 0.5) == evidence.outcome.is_favorable(estimate.outcome)
    return PeopleFindings(
        **vars(verdicts),
        counterpart_row=counterparts,
        row_agrees=np.where(np.isnan(verdicts.flip), np.nan, agrees),
        row_values=estimate.rows,
    )


def _mean(values: Floats, weights: Floats) -> float | None:
    return None if np.isnan(values).all() else weighted.mean(values, weights)


def _too_few(population: Population, members: Ints, target: int) -> Mask:
    strata, count = population.people.stratum, len(population.strata.keys)
    sizes = [np.bincount(strata[p], minlength=count) for p in (members, population.members(target))]
    return np.minimum(*sizes)[strata[members]] < FEWEST_TO_NAME


def _reasons_to_withhold(evidence: Evidence, members: Ints, matched: Mask, target: int) -> Any:
    reasons = np.full(len(members), None, object)
    if evidence.outcome.has_verdicts and not evidence.gives_verdicts:
        reasons[:] = UNDETERMINED
    reasons[_too_few(evidence.population, members, target)] = TOO_FEW
    reasons[~matched] = NO_COUNTERPART
    return reasons
