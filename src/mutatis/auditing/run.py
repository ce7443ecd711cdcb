"""The whole audit: every comparison, gathered into one set of findings."""

from dataclasses import fields
from itertools import permutations
from typing import Any

import numpy as np

from mutatis.auditing import thesis
from mutatis.auditing.comparison import compare
from mutatis.auditing.gaps import Gaps
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.evidence import Evidence
from mutatis.errors import InputError
from mutatis.findings import Findings, OutcomeSummary, PeopleFindings
from mutatis.progress import Report

MOST_ENTRIES = 20_000_000


def run_audit(
    model: CounterfactualModel,
    evidence: Evidence,
    reference: Any,
    settings: dict[str, Any],
    report: Report,
) -> tuple[Findings, PeopleFindings]:
    population, outcome = model.population_, evidence.outcome
    names, groups = population.groups.names, population.groups.in_reading_order()
    pairs = list(permutations(groups, 2))
    if reference is not None:
        chosen = population.groups.find(reference, "given as the reference")
        pairs = [pair for pair in pairs if chosen in pair]
    if sum(len(population.members(group)) for group, _ in pairs) > MOST_ENTRIES:
        raise InputError(
            f"Comparing everyone with every other group takes over {MOST_ENTRIES:,} rows. "
            "Choose fewer groups to compare."
        )
    gaps = Gaps(population, outcome, len(pairs) // 2)
    epsilon = thesis.default_epsilon(outcome, population.weights)

    comparisons, people, raws = [], [], []
    for number, (group, target) in enumerate(pairs, 1):
        report(f"comparison {number} of {len(pairs)}")
        raws.append(thesis.raw_pairs(model, evidence, group, target, epsilon))
        comparison, persons = compare(model, evidence, gaps, raws[-1], group, target)
        comparisons.append(comparison)
        people.append(persons)

    report("noise floor")
    findings = Findings(
        rows=len(population.rows),
        rows_skipped=population.skipped,
        group_columns=[str(column.name) for column in population.groups.columns],
        held_columns=[str(column.name) for column in population.strata.columns],
        columns={str(name): use for name, use in population.uses.items()},
        outcome=_outcome_summary(evidence),
        groups={names[group]: gaps.summary(group) for group in groups},
        comparisons=comparisons,
        thesis=thesis.thesis_metrics(model, outcome, raws, epsilon),
        settings=settings,
    )
    return findings, _in_table_order(people)


def _outcome_summary(evidence: Evidence) -> OutcomeSummary:
    outcome = evidence.outcome
    fitted = evidence.model is None and outcome.kind != "classes"
    return OutcomeSummary(
        name=str(outcome.column.name),
        kind=outcome.kind,
        meaning=outcome.meaning,
        threshold=outcome.threshold,
        lower_is_better=outcome.lower_is_better,
        from_model=evidence.model is not None,
        explained=evidence.stand_in.explained if fitted else None,
        gives_verdicts=evidence.gives_verdicts,
    )


def _in_table_order(parts: list[PeopleFindings]) -> PeopleFindings:
    order = np.argsort(np.concatenate([part.row for part in parts]), kind="stable")
    return PeopleFindings(
        *(
            np.concatenate([getattr(part, field.name) for part in parts])[order]
            for field in fields(PeopleFindings)
            if field.default is not None
        )
    )
