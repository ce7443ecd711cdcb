"""A table made ready for comparison, in an order that depends on its contents alone."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.errors import InputError
from mutatis.pairwise.batches import in_batches
from mutatis.pairwise.duplicates import lots
from mutatis.pairwise.hardware import Hardware
from mutatis.tables.columns import Column, describe, differ
from mutatis.tables.encoding import Encoder
from mutatis.tables.features import Candidates, read_cells
from mutatis.tables.frames import Frame, as_list, require_columns
from mutatis.tables.limits import (
    check_group_count,
    check_group_values,
    check_size,
    require_room,
)
from mutatis.tables.models import UserModel
from mutatis.tables.partitions import NONE, Partition
from mutatis.tables.roles import Roles

# Up to either of these, every pair of rows is looked at.
EXACT_ROWS = 50_000
EXACT_PAIRS = 100_000_000


class People(NamedTuple):
    """Some rows, as the models see them."""

    values: Floats  # (n, features), as `Column.read` gives them
    group: Ints
    stratum: Ints

    def take(self, positions: Ints | Mask) -> "People":
        return People(self.values[positions], self.group[positions], self.stratum[positions])


class Population:
    """The usable rows of a table, sorted by group, stratum, features and outcome.

    Rows equal in group, stratum and features form a *profile*. Models work on profiles, so equal
    rows get equal answers.

    Attributes
    ----------
    rows : each person's position in the table.
    uses : for each column, its role or kind, or why it is left out.
    of_unknown_group : the rows that only a missing protected value keeps out.
    skipped : for each reason, how many rows were left out.
    """

    def __init__(
        self,
        frame: Frame,
        roles: Roles,
        *,
        other_roles: Mapping[str, Any] | None = None,
        model: UserModel | None = None,
        outcome: Floats | None = None,
        factors: Floats | None = None,
    ) -> None:
        check_size(frame)
        self.frame, self.fitted_frame, self.random_state = frame, frame, roles.random_state
        self.n_jobs, self.device = roles.n_jobs, roles.device
        Hardware.of(self.n_jobs, self.device)  # refuses a wrong one before any work
        self.uses = roles.assigned(frame, other_roles or {})
        check_group_values(frame, roles)
        self.groups = Partition(frame, as_list(roles.group), roles.cuts or {})
        self.strata = Partition(frame, as_list(roles.hold), roles.cuts or {})
        weights = read_weights(frame, roles.weights) * (1 if factors is None else factors)
        self.table_weights = weights
        rows = self._usable_rows(roles, weights, outcome)
        outcome = np.zeros(len(frame)) if outcome is None else outcome

        group, stratum = self.groups.codes(frame)[rows], self.strata.codes(frame)[rows]
        sampled_from = 0 if factors is None else factors[rows].sum()
        candidates = Candidates(frame, roles, rows, group, outcome[rows], model, sampled_from)
        columns, values, self.uses = candidates.chosen(self.uses)
        identifiers = [
            frame.get_column(name) for name, use in self.uses.items() if use == "identifier"
        ]
        tie_breakers = [describe(series).read(series)[rows] for series in identifiers]
        order = np.lexsort([*tie_breakers, weights[rows], outcome[rows], *values.T[::-1], stratum])
        group = self._renumber_groups(group, values, order)
        order = order[np.argsort(group[order], kind="stable")]

        self.rows, self.weights = rows[order], weights[rows[order]]
        self.people = People(values[order], group[order], stratum[order])
        self.encoder = Encoder(
            columns, self.people.values, self.weights, roles.scale, roles.column_weights or {}
        )
        require_room(len(rows), self.encoder.width, "Comparing these rows", "Use fewer columns")

    @property
    def hardware(self) -> Hardware:
        """Not kept, since a worker that gets this population has other threads."""
        return Hardware.of(self.n_jobs, self.device)

    @property
    def is_large(self) -> bool:
        return len(self.rows) > EXACT_ROWS

    def has_too_many_pairs(self, group: int, stratum: int, target: int) -> bool:
        """Whether two groups' distinct rows in a stratum are too many to compare all with all."""
        return self.are_too_many(*(len(self.profiles(code, stratum)) for code in (group, target)))

    def are_too_many(self, own: int, other: int) -> bool:
        return self.is_large and own * other > EXACT_PAIRS

    @cached_property
    def points(self) -> Floats:
        return self.encoder.encode(self.people.values)

    def points_of(self, people: Ints) -> Floats:
        """A large table's points would take several times its memory, so they are not kept."""
        if not self.is_large:
            return self.points[people]
        values = self.people.values
        return in_batches(lambda part: self.encoder.encode(values[people[part]]), len(people))

    @cached_property
    def profile(self) -> Ints:
        """Each person's profile. Profiles are numbered in the order of the people."""
        keys = np.column_stack(self.people).astype(np.float64)
        return np.append(0, np.cumsum(differ(keys[1:], keys[:-1]).any(axis=1)))

    @cached_property
    def profile_starts(self) -> Ints:
        """The first person of each profile, and at the end the number of people."""
        return np.searchsorted(self.profile, np.arange(self.profile[-1] + 2))

    @cached_property
    def profile_weights(self) -> Floats:
        return np.asarray(np.bincount(self.profile, self.weights), np.float64)

    @cached_property
    def typical_member(self) -> Ints:
        """For each profile, the person with its median outcome."""
        return (self.profile_starts[:-1] + self.profile_starts[1:] - 1) // 2

    def members(self, group: int, stratum: int | None = None) -> Ints:
        """The people of a group, or of one of its strata."""
        if stratum is None:
            return np.arange(*np.searchsorted(self.people.group, [group, group + 1]))
        return np.arange(*self._cell_spans.get((group, stratum), (0, 0)))

    def cell_size(self, group: int, stratum: int) -> int:
        start, stop = self._cell_spans.get((group, stratum), (0, 0))
        return stop - start

    @cached_property
    def _cell_spans(self) -> dict[tuple[int, int], tuple[int, int]]:
        cells = self.cells(self.people)
        return {(group, stratum): (found[0], found[-1] + 1) for group, stratum, found in cells}

    def profiles(self, group: int, stratum: int | None = None) -> Ints:
        found = self.profile[self.members(group, stratum)]
        return np.arange(found[0], found[-1] + 1) if len(found) else found

    def profile_points(self, profiles: Ints) -> Floats:
        return self.points_of(self.profile_starts[profiles])

    def cells(self, people: People) -> list[tuple[int, int, Ints]]:
        """Each (group, stratum) among some people, with the positions of those in it."""
        width = len(self.strata.keys) + 1
        found = weighted.members(people.group * width + people.stratum + 1)
        return [(key // width, key % width - 1, positions) for key, positions in found.items()]

    def regrouped(self, people: Ints, group: Ints) -> tuple["Population", Ints]:
        """Some people under new group codes, and who is where in the result."""
        order = np.argsort(group, kind="stable")
        other, people = self._copy(), people[order]
        other.rows, other.weights = self.rows[people], self.weights[people]
        other.people = self.people.take(people)._replace(group=group[order])
        return other, people

    def of_other_rows(self, frame: Frame, outcome: Floats, weights: str | None) -> "Population":
        """The usable rows of another table, with this one's groups, strata and encoder."""
        people, other = self.read(frame), self._copy()
        other.frame, other.table_weights = frame, read_weights(frame, weights)
        usable = (people.group != NONE) & (other.table_weights > 0) & ~np.isnan(outcome)
        other._seat(people, np.flatnonzero(usable), lots(people.values, 0), outcome)
        return other

    def census(
        self, frame: Frame, roles: Roles, outcome: Floats, fingerprints: Floats
    ) -> "Population":
        """Of the table that this is a sample of. A fingerprint stands for each row's features."""
        other = self._copy()
        other.frame, other.table_weights = frame, read_weights(frame, roles.weights)
        other.groups = Partition(frame, as_list(roles.group), roles.cuts or {})
        rows = other._usable_rows(roles, other.table_weights, outcome)
        other.groups = self.groups
        people = People(fingerprints[:, None], self.groups.codes(frame), self.strata.codes(frame))
        other._seat(people, rows, fingerprints, outcome)
        return other

    def _copy(self) -> "Population":
        other = copy.copy(self)
        for name, attribute in vars(Population).items():
            if isinstance(attribute, cached_property):
                vars(other).pop(name, None)
        return other

    def _seat(self, people: People, rows: Ints, fingerprints: Floats, outcome: Floats) -> None:
        cells = people.group * (len(self.strata.keys) + 1) + people.stratum
        self.rows = rows[np.lexsort([key[rows] for key in (outcome, fingerprints, cells)])]
        self.weights, self.people = self.table_weights[self.rows], people.take(self.rows)

    def read(self, frame: Frame) -> People:
        """New rows, in their own order. An unknown group or stratum is NONE."""
        columns = self.encoder.columns
        require_columns(frame, [column.name for column in columns], "it was a feature in fit")
        values = read_cells(frame, columns)
        return People(values, self.groups.codes(frame), self.strata.codes(frame))

    def write(self, frame: Frame, values: Floats, own: Floats, group: int) -> Frame:
        """Rows moved to a group, their features changed from `own` to `values`."""
        changed = [
            column.write(frame.get_column(column.name), values[:, k], own[:, k])
            for k, column in enumerate(self.encoder.columns)
        ]
        return self.groups.assign(
            frame.with_columns(*changed) if changed else frame, group, self.fitted_frame
        )

    def _usable_rows(self, roles: Roles, weights: Floats, outcome: Floats | None) -> Ints:
        self.groups.keep(self.groups.complete())
        faults = {"unknown group": self.groups.codes(self.frame) == NONE}
        if roles.compare is not None:
            wanted = [self.groups.find(name, "given in compare") for name in as_list(roles.compare)]
            self.groups.keep(np.unique(np.array(wanted, np.int64)))
        group = self.groups.codes(self.frame)
        faults |= {"group not compared": group == NONE, "zero weight": weights == 0}
        if outcome is not None:
            faults["missing outcome"] = np.isnan(outcome)
        usable = np.ones(len(group), bool)
        self.skipped: dict[str, int] = {}
        for reason, faulty in faults.items():
            self.skipped[reason] = int((usable & faulty).sum())
            usable &= ~faulty
        left_out = (
            faults["unknown group"] & (weights > 0) & ~faults.get("missing outcome", np.False_)
        )
        self.of_unknown_group = np.flatnonzero(left_out & (roles.compare is None))
        self.groups.keep(np.unique(group[usable]))
        check_group_count(self.groups, as_list(roles.group))
        return np.flatnonzero(usable)

    def _renumber_groups(self, group: Ints, values: Floats, order: Ints) -> Ints:
        """Largest first, so that nothing depends on what the groups are called."""
        parts = weighted.members(group[order])
        ranked = sorted(parts, key=lambda g: (-len(parts[g]), values[order[parts[g]]].tobytes()))
        self.groups.keep(np.array(ranked))
        return np.argsort(ranked)[group]


def read_weights(frame: Frame, name: str | None) -> Floats:
    if name is None:
        return np.ones(len(frame))
    weights = Column(name, "number").read(frame.get_column(name))
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        raise InputError(
            f"The weight in row {row} of {name!r} is {weights[row]}. Weights must be zero or more."
        )
    return weights
