"""The whole audit: every comparison, gathered into one set of findings."""

from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any, TypeVar

import numpy as np

from mutatis.arrays import Ints
from mutatis.auditing import individual_fairness, privacy, thesis, views
from mutatis.auditing.comparison import compare
from mutatis.auditing.gaps import Gaps
from mutatis.auditing.rate_tables import with_rate_tables
from mutatis.auditing.shortcuts import shortcuts_taken
from mutatis.auditing.similar_files import similar_files
from mutatis.auditing.situation import situation_tests
from mutatis.auditing.truth import truth_metrics
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.evidence import Evidence
from mutatis.errors import InputError
from mutatis.findings import Comparison, Findings, OutcomeSummary, PeopleFindings
from mutatis.progress import Report
from mutatis.spreading import spread
from mutatis.tables.limits import require_room
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import Population

MOST_ENTRIES = 20_000_000

_Arrays = TypeVar("_Arrays")


def run_audit(
    model: CounterfactualModel,
    evidence: Evidence,
    truth: Outcome | None,
    reference: Any,
    settings: dict[str, Any],
    report: Report,
) -> tuple[Findings, PeopleFindings]:
    population, outcome = model.population_, evidence.outcome
    pairs, features = compared_pairs(population, reference), len(population.encoder.columns)
    entries = sum(len(population.members(group)) for group, _ in pairs)
    check_entries(entries, MOST_ENTRIES)
    require_room(entries, features, "Comparing these groups", "Use fewer groups or columns")
    gaps = Gaps(population, outcome, len(pairs) // 2)
    epsilon = thesis.default_epsilon(outcome, population.weights)

    report("fitting")
    model.fit_comparisons(pairs)  # first, as it refuses what is too large
    evidence.fit_stand_ins()
    work = partial(_comparison, model, evidence, gaps, epsilon)
    comparisons, people, raws = map(
        list, zip(*spread(work, pairs, "Comparisons", model.n_jobs), strict=True)
    )

    report("noise floor")
    showable = privacy.between_larger_groups(population, pairs, raws)
    findings = Findings(
        rows=len(population.rows),
        rows_skipped=population.skipped,
        group_columns=[str(column.name) for column in population.groups.columns],
        held_columns=[str(column.name) for column in population.strata.columns],
        columns={str(name): use for name, use in population.uses.items()},
        outcome=_outcome_summary(evidence),
        groups=gaps.summaries(),
        comparisons=comparisons,
        thesis=thesis.thesis_metrics(model, outcome, showable, epsilon),
        settings=settings,
        truth=truth_metrics(evidence, truth) if truth else None,
        unawareness=individual_fairness.unawareness(evidence, pairs),
        lipschitz=individual_fairness.lipschitz(evidence),
        shortcuts=shortcuts_taken(model, pairs, outcome.has_verdicts),
    )
    findings = with_rate_tables(findings, population, evidence.table_outcome)
    return privacy.protect(findings, evidence, people), _in_table_order(people)


def compared_pairs(population: Population, reference: Any) -> list[tuple[int, int]]:
    pairs = list(permutations(population.groups.in_reading_order(), 2))
    if reference is not None:
        chosen = population.groups.find(reference, "given as the reference")
        pairs = [pair for pair in pairs if chosen in pair]
    return pairs


def check_entries(entries: int, most: int) -> None:
    if entries > most:
        raise InputError(
            f"Comparing everyone with every other group takes over {most:,} rows. "
            "Choose fewer groups to compare."
        )


def _comparison(
    model: CounterfactualModel,
    evidence: Evidence,
    gaps: Gaps,
    epsilon: float,
    pair: tuple[int, int],
) -> tuple[Comparison, PeopleFindings, thesis.RawPairs]:
    group, target = pair
    raw = thesis.raw_pairs(model, evidence, group, target, epsilon)
    comparison, people = compare(model, evidence, gaps, raw, group, target)
    if evidence.outcome.has_verdicts:
        comparison, people = _with_neighbours(comparison, people, evidence)
    comparison = replace(
        comparison,
        outcome_view=views.outcome_view(evidence, people),
        overlap_view=views.overlap_view(evidence.population, group, target),
    )
    return privacy.without_rare_features(comparison, evidence, raw, target), people, raw


def _with_neighbours(
    comparison: Comparison, people: PeopleFindings, evidence: Evidence
) -> tuple[Comparison, PeopleFindings]:
    group, target = int(people.group[0]), int(people.versus[0])
    summary, tests = situation_tests(evidence, people, group, target)
    files = similar_files(evidence, group, target)
    return (
        replace(comparison, situation=summary, refused_with_similar_file=len(files.distance)),
        replace(people, situation=tests, similar_files=files),
    )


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
    people = _joined(parts, order)
    if not (files := [part.similar_files for part in parts if part.similar_files]):
        return people
    closest_first = np.argsort(np.concatenate([part.distance for part in files]), kind="stable")
    return replace(
        people,
        situation=_joined([part.situation for part in parts], order),
        similar_files=_joined(files, closest_first),
    )


def _joined(parts: list[_Arrays], order: Ints) -> _Arrays:
    """Join the array fields of some dataclasses."""
    places, arrays = np.argsort(order), {}
    for name, value in vars(parts[0]).items():
        if isinstance(value, np.ndarray):
            # Each part goes straight to its places, which saves a copy of everybody's features.
            arrays[name], start = np.empty((len(order), *value.shape[1:]), value.dtype), 0
            for cells in (getattr(part, name) for part in parts):
                arrays[name][places[start : start + len(cells)]] = cells
                start += len(cells)
    return type(parts[0])(**arrays)
