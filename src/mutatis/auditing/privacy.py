"""What findings may not show: an outcome for under five people, directly or by subtraction.

Every rule is here. `protect` and `without_rare_features` apply them to findings. Rate tables and
error rates ask first, because a reference or a largest gap taken from a hidden row would give that
row away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.auditing.thesis import RawPairs
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import (
    Comparison,
    Findings,
    FlipSet,
    GroupSummary,
    Measured,
    Verdicts,
)
from mutatis.tables.population import Population

FEWEST = 5
TINY_GROUP = f"the group has under {FEWEST} people"
TINY_SIDE = f"one of the two groups has under {FEWEST} people"
BY_SUBTRACTION = f"subtraction would give the outcome of under {FEWEST} people"
TINY_CELL = f"under {FEWEST} people in the group share one decision or one truth, or lack a truth"
TINY_FLIP_SET = f"under {FEWEST} people are in a flip set"
RARE_LEVELS = f"levels that under {FEWEST} people of a group have are left out"

_OF_MATCHED = (
    "held_gap",
    "net_flips",
    "net_flips_within_ties",
    "mean_change",
    "attribution",
    "raw_flip_sets",
    "outcome_view",
)
_OF_VERDICTS = ("would_gain", "would_lose")
_OF_EVERYONE = ("gap", "class_gaps", "ks_distance", "median_gap", "refused_with_similar_file")


def is_tiny(count: Any) -> Any:
    return (count > 0) & (count < FEWEST)


def outside_tiny_groups(population: Population) -> Mask:
    return np.asarray(~is_tiny(np.bincount(population.people.group))[population.people.group])


def between_larger_groups(
    population: Population, pairs: Sequence[tuple[int, int]], raws: Sequence[RawPairs]
) -> list[RawPairs]:
    """Who would flip in a tiny group says what that group got."""
    tiny = is_tiny(np.bincount(population.people.group))
    return [raw for pair, raw in zip(pairs, raws, strict=True) if not tiny[list(pair)].any()]


def private_rows(tables: Sequence[dict[str, list[int]]], sizes: Ints) -> list[dict[str, str]]:
    """For tables whose rows are unions of groups, the rows to hide and why.

    Taking the shown groups from a row leaves the total of its tiny ones. If those remainders each
    hold five people and do not overlap, no sum or difference of them holds fewer.
    """
    hidden: list[dict[str, str]] = [{} for _ in tables]
    remainders: list[set[int]] = []
    rows = [(k, name, codes) for k, table in enumerate(tables) for name, codes in table.items()]
    for k, name, codes in sorted(rows, key=lambda row: -sizes[row[2]].sum()):
        tiny = {code for code in codes if is_tiny(sizes[code])}
        overlaps = any(tiny & other and tiny != other for other in remainders)
        if is_tiny(sizes[codes].sum()):
            hidden[k][name] = TINY_GROUP
        elif is_tiny(sizes[list(tiny)].sum()) or overlaps:
            hidden[k][name] = BY_SUBTRACTION
        else:
            remainders.append(tiny)
    return hidden


def reason_to_hide_errors(decisions: Floats, truths: Floats) -> str | None:
    """One group's error rates and selection rate give its whole confusion table, so all or none."""
    known = ~np.isnan(truths)
    cells = [truths == 0, truths == 1, known & (decisions == 0), known & (decisions == 1), ~known]
    if is_tiny(len(truths)):
        return TINY_GROUP
    return TINY_CELL if is_tiny(np.sum(cells, axis=1)).any() else None


def protect(findings: Findings, evidence: Evidence, people: Sequence[Verdicts]) -> Findings:
    """`people` has an entry for each comparison."""
    groups = {
        name: GroupSummary(group.n, None, None, None, TINY_GROUP) if is_tiny(group.n) else group
        for name, group in findings.groups.items()
    }
    comparisons = [
        _protected(evidence, *parts) for parts in zip(findings.comparisons, people, strict=True)
    ]
    findings = replace(findings, groups=groups, comparisons=comparisons)
    if any(each.gap or each.class_gaps for each in comparisons):
        return findings
    # Whatever is said of everyone is then said of a tiny group against the rest.
    thesis = replace(findings.thesis, fairness_rate=None, epsilon=_blurred(findings.thesis.epsilon))
    thesis = replace(
        thesis, pairwise_fairness_rate=None, noise_floor_fairness_rate=None, noise_floor_flips=None
    )
    return replace(findings, thesis=thesis, lipschitz=None)


def without_rare_features(
    comparison: Comparison, evidence: Evidence, raw: RawPairs, target: int
) -> Comparison:
    population, sides = evidence.population, (raw.members, evidence.population.members(target))
    if any(is_tiny(len(side)) for side in sides):
        return comparison  # `protect` hides it all
    comparison = _without_tiny_flip_sets(comparison, evidence, raw)
    return _without_levels(comparison, list(_rare_levels(population, *sides)))


def _protected(evidence: Evidence, comparison: Comparison, people: Verdicts) -> Comparison:
    population = evidence.population
    own, other = (population.members(int(codes[0])) for codes in (people.group, people.versus))
    if is_tiny(len(own)) or is_tiny(len(other)):
        hidden = _hide(comparison, _OF_EVERYONE + _OF_MATCHED + _OF_VERDICTS, TINY_SIDE)
        return replace(hidden, maps=[])
    # Figures for some strata, taken from the groups' means, leave the people of the other strata.
    strata = population.people.stratum
    for names, values in (_OF_MATCHED, people.counterfactual_outcome), (_OF_VERDICTS, people.flip):
        covered = strata[own][~np.isnan(values)]
        if any(is_tiny((~np.isin(strata[side], covered)).sum()) for side in (own, other)):
            comparison = _hide(comparison, names, BY_SUBTRACTION)
    return _with_coarse_counts(_with_safe_median(comparison, evidence.outcome.values))


def _hide(comparison: Comparison, names: Sequence[str], reason: str) -> Comparison:
    emptied: dict[str, Any] = {n: None for n in names if getattr(comparison, n) is not None}
    return _changed(comparison, reason, **emptied)


def _changed(comparison: Comparison, reason: str, **changes: Any) -> Comparison:
    reasons = {name: reason for name, new in changes.items() if new != getattr(comparison, name)}
    return replace(comparison, **changes, suppressed=reasons | comparison.suppressed)


def _without_tiny_flip_sets(
    comparison: Comparison, evidence: Evidence, raw: RawPairs
) -> Comparison:
    flipped = raw.members[raw.flip_chances() > 0]
    favoured = evidence.outcome.is_favorable(evidence.outcome.values[flipped])
    sizes = {"would_gain": (~favoured).sum(), "would_lose": favoured.sum()}
    flip_sets = comparison.raw_flip_sets and {
        name: FlipSet(found.share, {}, {}, {}) if is_tiny(sizes[name]) else found
        for name, found in comparison.raw_flip_sets.items()
    }
    return _changed(comparison, TINY_FLIP_SET, raw_flip_sets=flip_sets)


def _rare_levels(population: Population, own: Ints, other: Ints) -> Iterator[tuple[str, str]]:
    for k, column in enumerate(population.encoder.columns):
        if not column.levels:
            continue
        cells = (population.people.values[side, k] for side in (own, other))
        a, b = (np.bincount(c[c >= 0].astype(int), minlength=len(column.levels)) for c in cells)
        for level in np.flatnonzero(is_tiny(a) | is_tiny(b) | (a + b == 0)):
            yield str(column.name), column.labels[level]


def _without_levels(comparison: Comparison, levels: list[tuple[str, str]]) -> Comparison:
    keys = {f"{column} = {level}" for column, level in levels}
    flip_sets = comparison.raw_flip_sets and {
        name: FlipSet(
            found.share,
            *(
                {key: step for key, step in view.items() if key not in keys}
                for view in (found.differences, found.standardised, found.signs)
            ),
        )
        for name, found in comparison.raw_flip_sets.items()
    }
    conditions = [
        f" and {column} {relation} {level} and "
        for column, level in levels
        for relation in ("is", "is not", "<=", ">")
    ]
    subgroups = [
        subgroup
        for subgroup in comparison.subgroups
        if not any(condition in f" and {subgroup.rule} and " for condition in conditions)
    ]
    return _changed(comparison, RARE_LEVELS, raw_flip_sets=flip_sets, subgroups=subgroups)


def _with_safe_median(comparison: Comparison, amounts: Floats) -> Comparison:
    """Medians are never shown, but where one is zero, their gap is somebody's own amount."""
    if not (gap := comparison.median_gap):
        return comparison
    value, low, high = (
        _blurred(number) if is_tiny((np.abs(amounts) == abs(number)).sum()) else number
        for number in (gap.value, *gap.interval)
    )
    return replace(comparison, median_gap=Measured(value, (min(low, value), max(high, value))))


def _blurred(number: float) -> float:
    return float(f"{number:.3g}")


def _with_coarse_counts(comparison: Comparison) -> Comparison:
    """Blanking the small bins would not do: the total, less the others, would give them back."""
    outcomes, overlap = comparison.outcome_view, comparison.overlap_view
    return replace(
        comparison,
        outcome_view=outcomes and replace(outcomes, counts=_coarse(outcomes.counts)),
        overlap_view=overlap
        and replace(overlap, own=_coarse(overlap.own), other=_coarse(overlap.other)),
    )


def _coarse(counts: Any) -> Any:
    return (np.array(counts) // FEWEST * FEWEST).tolist()
