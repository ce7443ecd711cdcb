"""The audit of a folder: fit on a sample, apply to each part, then calibrate and count on all."""

from dataclasses import replace
from typing import Any

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.auditing import privacy, run, views
from mutatis.auditing.comparison import tally
from mutatis.auditing.gaps import Gaps
from mutatis.auditing.parts import Guessed, PartAudit, PartResult, rows_counted
from mutatis.auditing.rate_tables import with_rate_tables
from mutatis.auditing.sampling import draw_sample
from mutatis.auditing.setup import Subject, prepare
from mutatis.auditing.truth import read_truth, truth_metrics
from mutatis.counterfactuals import CounterfactualModel, TransportCounterfactuals
from mutatis.counterfactuals.calibrated import calibrate
from mutatis.counterfactuals.evidence import Evidence
from mutatis.errors import InputError
from mutatis.files import folders
from mutatis.files.folders import Folder
from mutatis.findings import Comparison, Findings, Shortcuts, Verdicts
from mutatis.progress import Report
from mutatis.spreading import spread
from mutatis.tables.frames import Frame, as_frame, as_list
from mutatis.tables.outcomes import Outcome, read_outcome
from mutatis.tables.partitions import Partition
from mutatis.tables.population import read_weights

_MOST_ENTRIES = 2 * folders.MOST_ROWS
_FROM_THE_SAMPLE = "subgroups", "maps", "raw_flip_sets", "situation", "overlap_view"


def audit_folder(
    folder: Folder,
    subject: Subject,
    model: CounterfactualModel,
    reference: Any,
    settings: dict[str, Any],
    report: Report,
) -> tuple[Findings, list[Verdicts], Evidence]:
    """The findings, each comparison's verdicts, and everybody's group and outcome."""
    if not isinstance(model, TransportCounterfactuals):
        raise InputError(
            "A folder is audited with the transport, commutative or entropic method. "
            "Choose one of those, or read the rows into one table."
        )
    roles = subject.assigned(model, as_frame(folder.reader.empty()))
    gathered = {
        name for name, role in roles.items() if role not in ("identifier", "ignored", "feature")
    }
    whole = as_frame(folder.columns(gathered, model.n_jobs))
    outcome = None
    if subject.outcome is not None:
        outcome = read_outcome(whole.get_column(subject.outcome), *subject.sense)
    rows, factors = draw_sample(_cells(whole, model, outcome), folder.hashes, model.random_state)
    sample = as_frame(folder.rows(rows, model.n_jobs))
    with rows_counted("in a sample" if len(rows) < len(whole) else "from 0"):
        fitted = prepare(sample, subject, model, outcome and outcome.take(rows), factors)
    population = fitted.population
    pairs = run.compared_pairs(population, reference)
    sizes = np.bincount(population.people.group, factors[population.rows])
    run.check_entries(round(sum(sizes[group] for group, _ in pairs)), _MOST_ENTRIES)
    # A wrong truth column is refused now, and not after all the work.
    read_truth(fitted, subject.truth, subject.favorable_truth)
    sampled, _ = run.run_audit(model, fitted, None, reference, settings, report)

    features = {column.name for column in population.encoder.columns}
    names = None if fitted.model else gathered | features
    work = PartAudit(folder.reader, names, model, fitted, rows[population.rows], pairs)
    parts = spread(work, folder.parts, "Parts", model.n_jobs)
    report("calibrating")
    outcomes, fingerprints = (np.concatenate([part[k] for part in parts]) for k in (0, 1))
    everyone = fitted.extended(population.census(whole, model, outcomes, fingerprints), outcomes)
    gaps = Gaps(everyone.population, everyone.outcome, len(pairs) // 2)
    comparisons, people = zip(
        *(
            _comparison(model, everyone, gaps, pair, parts, seen)
            for pair, seen in zip(pairs, sampled.comparisons, strict=True)
        ),
        strict=True,
    )
    findings = _of_everyone(sampled, everyone, gaps, subject, list(comparisons))
    return privacy.protect(findings, everyone, people), list(people), everyone


def _cells(whole: Frame, model: CounterfactualModel, outcome: Outcome | None) -> Ints:
    """Rows that the audit leaves out have cells of their own, and so take no other's places."""
    names = as_list(model.group) + as_list(model.hold)
    unusable = read_weights(whole, model.weights) == 0
    if outcome:
        unusable |= np.isnan(outcome.values)
    return np.where(unusable, -1, Partition(whole, names, model.cuts or {}).codes(whole))


def _comparison(
    model: CounterfactualModel,
    everyone: Evidence,
    gaps: Gaps,
    pair: tuple[int, int],
    parts: list[PartResult],
    sampled: Comparison,
) -> tuple[Comparison, Verdicts]:
    population, (group, target) = everyone.population, pair
    members = population.members(group)
    keys, comparable = _gathered(
        [part.guessed.pop(pair) for part in parts if pair in part.guessed], population.rows[members]
    )
    matched = model.matched(population.people.take(members), target)
    estimate = calibrate(everyone, members, matched, keys, target)
    found, people = tally(everyone, gaps, group, target, estimate, comparable)
    attribution, gap = sampled.attribution, found.held_gap or found.gap
    if attribution and gap:
        explained = attribution.direct + sum(attribution.features.values())
        attribution = replace(attribution, unexplained=gap.value - explained)
    borrowed = {name: getattr(sampled, name) for name in _FROM_THE_SAMPLE}
    hidden = {n: why for n, why in sampled.suppressed.items() if n in (*borrowed, "attribution")}
    view = views.outcome_view(everyone, people)
    return replace(
        found, **borrowed, attribution=attribution, outcome_view=view, suppressed=hidden
    ), people


def _gathered(pieces: list[Guessed], rows: Ints) -> tuple[Floats, Any]:
    """In the order of `rows`."""
    found, keys, comparable = (np.hstack(arrays) for arrays in zip(*pieces, strict=True))
    places = np.empty(found.max() + 1, np.int64)
    places[found] = np.arange(len(found))
    return keys[:, places[rows]], comparable[places[rows]]


def _of_everyone(
    sampled: Findings,
    everyone: Evidence,
    gaps: Gaps,
    subject: Subject,
    comparisons: list[Comparison],
) -> Findings:
    population = everyone.population
    truth = read_truth(everyone, subject.truth, subject.favorable_truth)
    shortcuts = sampled.shortcuts
    if sampled.rows < len(population.rows):
        shortcuts = replace(shortcuts or Shortcuts(0, False, None), sample=sampled.rows)
    findings = replace(
        sampled,
        rows=len(population.rows),
        rows_skipped=population.skipped,
        groups=gaps.summaries(),
        comparisons=comparisons,
        truth=truth_metrics(everyone, truth) if truth else None,
        shortcuts=shortcuts,
        lowest_impact_ratio=None,
        lowest_impact_ratio_at=None,
        lowest_impact_ratio_reason=None,
    )
    return with_rate_tables(findings, population, everyone.table_outcome)
