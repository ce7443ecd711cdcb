"""Whether a refusal is harder to overturn in one group than in another."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.explaining.answers import cheapest_answers, recourse
from mutatis.findings import Interval
from mutatis.formats import MISSING
from mutatis.metrics.intervals import Mean, difference
from mutatis.tables.frames import Frame, Names, as_frame, as_list, require_columns
from mutatis.tables.limits import MOST_GROUPS
from mutatis.tables.partitions import Partition

_FEWEST_COSTS = 5  # for an interval


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. Either is None where too few people support it."""

    value: float | None = None
    interval: Interval | None = None

    def text(self, style: str) -> str:
        if self.value is None:
            return MISSING
        span = " to ".join(format(end, style) for end in self.interval or ()) or "too few people"
        return f"{self.value:{style}} ({span})"


@dataclass(frozen=True)
class GroupRecourse:
    """One group's figures.

    Attributes
    ----------
    n, refused : how many people the group has, and how many of them the model refuses.
    found : the share of the refused for whom an answer was found.
    cost : the mean cost of those answers.
    found_gap, cost_gap : the same, less those of the reference group.
    """

    n: int
    refused: int
    found: Estimate
    cost: Estimate
    found_gap: Estimate
    cost_gap: Estimate


@dataclass(frozen=True, repr=False)
class RecourseGap:
    """What `recourse_gap` found. Print it, or call `to_dict`.

    Attributes
    ----------
    groups : a `GroupRecourse` for each group's name.
    reference : the group that the others are compared with.
    unknown : how many rows have no group, and count in no figure.
    people : what `recourse` returns for the rows.
    """

    groups: dict[str, GroupRecourse]
    reference: str
    unknown: int
    people: Any = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The same figures in plain types, ready for JSON."""
        groups = {name: asdict(group) for name, group in self.groups.items()}
        return {"reference": self.reference, "unknown": self.unknown, "groups": groups}

    def lines(self) -> list[str]:
        """The finding in plain words."""
        lines = ["Recourse for refused people, with 95% intervals. Costs are of the answers found."]
        for name, group in self.groups.items():
            lines.append(
                f"{name}: {group.refused:,} of {group.n:,} refused, found for "
                f"{group.found.text('.1%')}, mean cost {group.cost.text('.3f')}."
            )
            if name != self.reference:
                lines.append(
                    f"  Less {self.reference}: found {group.found_gap.text('+z.1%')}, "
                    f"cost {group.cost_gap.text('+z.3f')}."
                )
        return lines + [f"Rows with no group: {self.unknown:,}."] * bool(self.unknown)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def recourse_gap(
    model: Any,
    rows: Any,
    *,
    group: Names,
    fixed: Names,
    data: Any = None,
    reference: Any = None,
    cuts: Mapping[str, Sequence[float]] | None = None,
    **options: Any,
) -> RecourseGap:
    """Compare between groups how often refused people have recourse, and what it costs them.

    Read the two together: a group whose hard cases have no answer looks cheap.

    Parameters
    ----------
    model, rows, fixed, **options
        As in `recourse`. Accepted rows count only towards a group's size.
    group : str or list of str
        The protected column, or several to cross. They are fixed too.
    data : table, optional
        As in `recourse`; by default, `rows`.
    reference : optional
        The group to compare the others with. By default, the one with the most refused people.
    cuts : dict, optional
        For a numeric group column, the values at which a new band starts.
    """
    frame, names = as_frame(rows), as_list(group)
    parts = _groups(frame, names, cuts or {})
    chosen = None if reference is None else parts.find(reference, "the reference")
    data = rows if data is None else data
    people = recourse(model, rows, data=data, fixed=[*names, *as_list(fixed)], **options)
    costs = cheapest_answers(people, rows)[0]
    codes = parts.codes(frame)
    refused = [costs[(codes == code) & (costs != 0)] for code in range(len(parts.keys))]
    chosen = int(np.argmax(list(map(len, refused)))) if chosen is None else chosen
    base, groups = _means(refused[chosen]), {}
    for code, name in enumerate(parts.names):
        means = _means(refused[code])
        gaps = [Estimate()] * 2 if code == chosen else map(_gap, base, means)
        counts = int((codes == code).sum()), len(refused[code])
        groups[name] = GroupRecourse(*counts, *map(_level, means), *gaps)
    return RecourseGap(groups, parts.names[chosen], int((codes < 0).sum()), people)


def _groups(frame: Frame, names: list[str], cuts: Mapping[str, Any]) -> Partition:
    require_columns(frame, names, "given as group")
    for name in set(cuts) - set(names):
        raise InputError(f"Column {name!r} has cuts but is no group column.")
    parts = Partition(frame, names, cuts)
    parts.keep(parts.complete())
    if not 2 <= len(parts.keys) <= MOST_GROUPS:
        raise InputError(
            f"The number of groups in {names} is {len(parts.keys):,}, and a comparison takes 2 to "
            f"{MOST_GROUPS}. Choose another column, or cut a number into bands."
        )
    return parts


def _means(costs: Floats) -> tuple[Mean | None, ...]:
    found = ~np.isnan(costs)
    return tuple(
        Mean.of(values, np.ones(len(values)), is_rate=is_rate) if len(values) else None
        for values, is_rate in ((found.astype(float), True), (costs[found], False))
    )


def _is_firm(mean: Mean) -> bool:
    return mean.is_rate or round(mean.size) >= _FEWEST_COSTS


def _level(mean: Mean | None) -> Estimate:
    if mean is None:
        return Estimate()
    return Estimate(mean.value, mean.interval() if _is_firm(mean) else None)


def _gap(base: Mean | None, mean: Mean | None) -> Estimate:
    if base is None or mean is None:
        return Estimate()
    firm = _is_firm(base) and _is_firm(mean)
    return Estimate(mean.value - base.value, difference(base, mean) if firm else None)
