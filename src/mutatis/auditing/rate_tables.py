"""Selection and scoring rates with their impact ratios, by protected column and intersection."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.auditing import privacy
from mutatis.findings import Findings, LowestRatio, Measured, RateRow, RateTable
from mutatis.metrics import rates
from mutatis.metrics.distributions import Sample
from mutatis.metrics.intervals import Mean
from mutatis.tables.columns import label
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import Population

SELECTION, SCORING = "selection rate", "scoring rate"
EMPTY = "nobody in the audit is in this group"
NOBODY_FAVOURED = "the rate is zero in every group that could be the reference"
ALONE = "there is no other group large enough to compare with"
NO_RATES = "classes have no favorable outcome"

_FOUR_FIFTHS = 0.8 - 1e-12  # exactly four fifths is not below it
_FEWEST_IN_REFERENCE = 30
_MOST_ROWS = 200


class _Layout(NamedTuple):
    columns: list[str]
    rows: dict[str, list[int]]  # the codes of the groups that make up each row
    partly_known: dict[str, Ints]  # table rows that lack only another protected value


def with_rate_tables(findings: Findings, population: Population, outcome: Outcome) -> Findings:
    """`outcome` follows the rows of the table."""
    sizes = np.bincount(population.people.group)
    layouts = _layouts(population)
    private = privacy.private_rows([layout.rows for layout in layouts], sizes)
    tables = [
        _table(population, layout, hidden, measure, events)
        for measure, events in _measures(population, outcome)
        for layout, hidden in zip(layouts, private, strict=True)
    ]
    return _with_lowest_ratio(replace(findings, rate_tables=tables))


def _measures(population: Population, outcome: Outcome) -> Iterator[tuple[str, Floats]]:
    if outcome.has_verdicts:
        yield SELECTION, outcome.measure(outcome.values)
    # Half of all are above the median, so tiny groups must not help to set it: they are the rest.
    counted = privacy.outside_tiny_groups(population)
    if outcome.kind in ("score", "amount") and counted.any():
        merits = -outcome.values if outcome.lower_is_better else outcome.values
        median = Sample(merits[population.rows][counted], population.weights[counted]).median()
        yield SCORING, (merits > median).astype(np.float64)


def _layouts(population: Population) -> list[_Layout]:
    """One for each protected column, and last their intersections."""
    groups = population.groups
    names = [str(column.name) for column in groups.columns]
    layouts = []
    for position, name in enumerate(names):
        rows: dict[str, list[int]] = {}
        for code in np.argsort(groups.keys[:, position], kind="stable").tolist():
            rows.setdefault(label(groups.values(code)[position]), []).append(code)
        labels = groups.labels_in(position, population.frame[population.of_unknown_group])
        others = {level: population.of_unknown_group[labels == level] for level in rows}
        # A handful would show through subtraction from the intersections, so they stay unknown.
        others = {
            level: found for level, found in others.items() if not privacy.is_tiny(len(found))
        }
        layouts.append(_Layout([name], rows, others))
    if len(names) == 1:
        return layouts
    rows = {}
    if prod(len(layout.rows) for layout in layouts) <= _MOST_ROWS:
        rows = {" / ".join(levels): [] for levels in product(*(each.rows for each in layouts))}
    rows |= {groups.names[code]: [code] for code in groups.in_reading_order()}
    return [*layouts, _Layout(names, rows, {})]


def _table(
    population: Population, layout: _Layout, private: dict[str, str], measure: str, events: Floats
) -> RateTable:
    people = {
        name: population.rows[np.isin(population.people.group, codes)]
        for name, codes in layout.rows.items()
    }
    people |= {name: np.append(people[name], rows) for name, rows in layout.partly_known.items()}
    unknown = population.skipped["unknown group"] - sum(map(len, layout.partly_known.values()))
    means = {
        name: Mean.of(events[members], population.table_weights[members], is_rate=True)
        for name, members in people.items()
        if len(members) and name not in private
    }
    reference = _reference(means, people)
    rows = {}
    for name, members in people.items():
        if name not in means:
            rows[name] = RateRow(len(members), reason=private.get(name, EMPTY))
            continue
        row = RateRow(len(members), rates.counted(events[members], means[name]))
        rows[name] = _against_reference(row, name, reference, means)
    return RateTable(layout.columns, measure, reference, rows, unknown)


def _reference(means: dict[str, Mean], people: Mapping[str, Ints]) -> str | None:
    """The highest rate. A small group's is mostly luck, so it counts only if it is needed."""
    large = [name for name in means if len(people[name]) >= _FEWEST_IN_REFERENCE]
    candidates = large if len(large) >= 2 else list(means)
    if len(candidates) < 2:
        return None
    return max(candidates, key=lambda name: (means[name].value, len(people[name])))


def _against_reference(
    row: RateRow, name: str, reference: str | None, means: dict[str, Mean]
) -> RateRow:
    if reference is None:
        return replace(row, reason=ALONE)
    own, highest = means[name], means[reference]
    if name != reference:
        gap_interval, ratio_interval = rates.against_highest(own, highest, len(means) - 1)
        row = replace(
            row,
            parity_gap=Measured(own.value - highest.value, gap_interval),
            ratio_interval=ratio_interval if highest.value else None,
            p_value=rates.exact_test(own, highest),
        )
    if not highest.value:
        return replace(row, reason=NOBODY_FAVOURED)
    ratio = own.value / highest.value
    return replace(row, impact_ratio=ratio, below_four_fifths=ratio < _FOUR_FIFTHS)


def _with_lowest_ratio(findings: Findings) -> Findings:
    tables = findings.rate_tables
    tables = [table for table in tables if table.measure == tables[0].measure]
    found = [
        (row.impact_ratio, LowestRatio(name, table.reference, table.columns, table.measure))
        for table in tables
        for name, row in table.rows.items()
        if table.reference is not None and row.impact_ratio is not None and name != table.reference
    ]
    if found:
        ratio, place = min(found, key=lambda entry: entry[0])
        return replace(findings, lowest_impact_ratio=ratio, lowest_impact_ratio_at=place)
    reason = NOBODY_FAVOURED if any(table.reference is not None for table in tables) else ALONE
    is_classes = findings.outcome.kind == "classes"
    return replace(findings, lowest_impact_ratio_reason=NO_RATES if is_classes else reason)
