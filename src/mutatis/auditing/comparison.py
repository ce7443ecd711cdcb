"""Compare the people of one group with who they would be in another."""

from collections import Counter
from typing import Any

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.auditing import overlap, thesis
from mutatis.auditing.attribution import attribute
from mutatis.auditing.gaps import Gaps
from mutatis.auditing.subgroups import largest_gaps
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.evidence import Estimate, Evidence
from mutatis.findings import Comparison, PeopleFindings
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
    matched, flips = ~np.isnan(estimate.outcome), _flips(evidence, members, estimate)
    people = _people(evidence, raw, estimate, flips, group, target)
    weights, verdicts = population.weights[members][matched], people.flip
    named, net_flips = int((~np.isnan(verdicts)).sum()), _mean(flips[matched], weights)

    gap, held_gap = gaps.overall(group, target), gaps.within_strata(group, target, matched)
    attribution, subgroups, within_ties = None, [], None
    if gap and matched.any() and not _too_few(population, members, target).all():
        total, paired = (held_gap or gap).value, members[matched]
        attribution = attribute(evidence, paired, estimate.fair_draw[matched], target, total)
        # Before calibration, which would leak the held-out people's outcomes into the search.
        gains = (estimate.uncalibrated - outcome.measure(estimate.baseline))[matched]
        subgroups = largest_gaps(model, evidence, paired, gains, target, np.sign(total) or 1.0)
        if estimate.calibrated and net_flips is not None:
            within_ties = round((total - net_flips) * len(paired))
    names = population.groups.names
    comparison = Comparison(
        group=names[group],
        versus=names[target],
        gap=gap,
        class_gaps=gaps.by_class(group, target),
        held_gap=held_gap,
        no_counterpart=int((~matched).sum()),
        not_comparable=int((~people.comparable).sum()),
        verdicts=named,
        withheld=dict(sorted(Counter(filter(None, people.withheld)).items())),
        would_gain=int((verdicts > 0).sum()) if named else None,
        would_lose=int((verdicts < 0).sum()) if named else None,
        net_flips=net_flips,
        net_flips_within_ties=within_ties,
        mean_change=_mean(people.change[matched], weights),
        attribution=attribution,
        subgroups=subgroups,
        maps=model.diagnostics(names[group], names[target]),
        raw_flip_sets=thesis.flip_sets(population, outcome, raw),
    )
    return comparison, people


def _flips(evidence: Evidence, members: Ints, estimate: Estimate) -> Floats:
    """Before any verdict is withheld for want of people."""
    outcome = evidence.outcome
    flips = 1.0 * outcome.is_favorable(estimate.outcome) - outcome.is_favorable(
        outcome.values[members]
    )
    return np.where(evidence.gives_verdicts & ~np.isnan(estimate.outcome), flips, np.nan)


def _people(
    evidence: Evidence,
    raw: thesis.RawPairs,
    estimate: Estimate,
    flips: Floats,
    group: int,
    target: int,
) -> PeopleFindings:
    population, outcome, members = evidence.population, evidence.outcome, raw.members
    matched = ~np.isnan(estimate.outcome)
    withheld = _reasons_to_withhold(evidence, members, matched, target)
    verdicts = np.where(withheld.astype(bool), np.nan, flips)
    counterparts, heaviest = np.full(len(members), -1), raw.worlds.heaviest()
    counterparts[heaviest.owner] = heaviest.table_rows(population)
    agrees = (estimate.row_outcome >= 0.5) == outcome.is_favorable(estimate.outcome)
    return PeopleFindings(
        row=population.rows[members],
        group=np.full(len(members), group),
        versus=np.full(len(members), target),
        outcome=outcome.values[members],
        counterfactual_outcome=estimate.outcome,
        change=np.where(outcome.kind == "classes", np.nan, estimate.outcome - estimate.baseline),
        flip=verdicts,
        withheld=withheld,
        comparable=overlap.comparable(population, group, target, matched),
        counterpart_row=counterparts,
        row_agrees=np.where(np.isnan(verdicts), np.nan, agrees),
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
