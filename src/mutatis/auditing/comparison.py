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
from mutatis.counterfactuals.evidence import Evidence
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
    matched, own = ~np.isnan(estimate.outcome), outcome.values[members]
    weights = population.weights[members][matched]
    changes = estimate.outcome - estimate.baseline
    flips = np.full(len(members), np.nan)
    if evidence.gives_verdicts:
        flips[matched] = (1.0 * outcome.is_favorable(estimate.outcome) - outcome.is_favorable(own))[
            matched
        ]
    withheld = _reasons_to_withhold(evidence, members, matched, target)
    verdicts = np.where(withheld.astype(bool), np.nan, flips)
    named = int((~np.isnan(verdicts)).sum())

    counterparts = np.full(len(members), -1)
    heaviest = raw.worlds.heaviest()
    counterparts[heaviest.owner] = heaviest.table_rows(population)
    agrees = (estimate.row_outcome >= 0.5) == outcome.is_favorable(estimate.outcome)
    people = PeopleFindings(
        row=population.rows[members],
        group=np.full(len(members), group),
        versus=np.full(len(members), target),
        outcome=own,
        counterfactual_outcome=estimate.outcome,
        change=changes if outcome.kind != "classes" else np.full(len(members), np.nan),
        flip=verdicts,
        withheld=withheld,
        comparable=overlap.comparable(population, group, target, matched),
        counterpart_row=counterparts,
        row_agrees=np.where(np.isnan(verdicts), np.nan, agrees),
        row_values=estimate.rows,
    )

    gap, held_gap = gaps.overall(group, target), gaps.within_strata(group, target, matched)
    attribution, subgroups = None, []
    if gap and matched.any():
        # Before calibration, which would leak the held-out people's outcomes into the search.
        gains = (estimate.row_outcome - outcome.measure(estimate.baseline))[matched]
        total = (held_gap or gap).value
        if not _too_few(population, members, target).all():
            attribution = attribute(
                evidence, members[matched], estimate.rows[matched], target, total
            )
            sign = np.sign(total) or 1.0
            subgroups = largest_gaps(model, evidence, members[matched], gains, target, sign)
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
        withheld=dict(sorted(Counter(filter(None, withheld)).items())),
        would_gain=int((verdicts > 0).sum()) if named else None,
        would_lose=int((verdicts < 0).sum()) if named else None,
        net_flips=_mean(flips[matched], weights),
        mean_change=_mean(people.change[matched], weights),
        attribution=attribution,
        subgroups=subgroups,
        maps=model.diagnostics(names[group], names[target]),
        raw_flip_sets=thesis.flip_sets(population, outcome, raw),
    )
    return comparison, people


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
