"""The interface that every counterfactual model has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from mutatis.arrays import Floats, Ints, Mask
from mutatis.counterfactuals.evidence import Estimate, Evidence
from mutatis.counterfactuals.worlds import OWN, Worlds
from mutatis.errors import InputError
from mutatis.tables.frames import Frame, as_frame, as_list, listing
from mutatis.tables.partitions import NONE
from mutatis.tables.population import People, Population
from mutatis.tables.roles import Roles

FEWEST_IN_STRATUM = 5
MOST_COUPLING_ENTRIES = 50_000_000


class Pairs(NamedTuple):
    """Alternative worlds of some rows, one entry for each world.

    Attributes
    ----------
    row : the position of the input row. A row with no counterpart has no entry.
    weight : the world's probability; a row's weights sum to 1.
    worlds : a table of the worlds. Columns that are not features stay the person's own.
    counterpart_row : the position in the fitted table of a person with those features, or -1.
    """

    row: Ints
    weight: Floats
    worlds: Any
    counterpart_row: Ints


@dataclass(kw_only=True, eq=False, repr=False)
class CounterfactualModel(Roles, BaseEstimator, ABC):  # type: ignore[misc]
    """Says who some people would be in another group. It takes the parameters of `Roles`.

    Attributes
    ----------
    groups_ : list of str
        The groups' names.
    columns_ : dict
        How each column is used, or why it is left out.
    blocks_ : int
        The most blocks that a plan made so far was solved in, or 0 if all are exact.
    """

    def fit(self, table: Any, y: None = None) -> Self:
        """Learn from a pandas, polars or Arrow table. Plans and maps are made on first use."""
        return self.fit_population(Population(as_frame(table), self))

    def fit_population(self, population: Population) -> Self:
        """`fit`, on a table that is prepared already."""
        self._prepare()
        self.population_, self.blocks_ = population, 0
        self._latest_worlds: dict[tuple[int, int], Worlds] = {}
        self.groups_ = [population.groups.names[g] for g in population.groups.in_reading_order()]
        self.columns_ = population.uses
        return self

    def counterfactuals(self, rows: Any, to: Any, *, keep_unmatched: bool = False) -> Any:
        """The best estimate of each row in the group `to`, in the same type of table.

        A row with no counterpart is an error, unless `keep_unmatched` returns it with only its
        group changed. Held and ignored columns stay the person's own.
        """
        frame, people, target = self._query(rows, to)
        if not keep_unmatched:
            self._require_counterparts(people, target)
        values = self.best_values(people, target)
        return self.population_.write(frame, values, people.values, target).to_native()

    def counterparts(self, rows: Any, to: Any) -> Any:
        """For each row, its heaviest partner: a real row of the fitted table."""
        _, people, target = self._query(rows, to)
        self._require_counterparts(people, target)
        found = self.worlds(people, target).heaviest().table_rows(self.population_)
        if len(found) < len(people.group) or (found < 0).any():
            raise InputError(
                "Some rows have no real partner in this model. Use `pairs`, which leaves them out."
            )
        return self.population_.frame[found].to_native()

    def has_counterpart(self, rows: Any, to: Any) -> Mask:
        """Whether each row's group is known, and both groups have people with its held values."""
        check_is_fitted(self, "population_")
        people = self.population_.read(as_frame(rows))
        return self.matched(people, self.population_.groups.find(to, "given as `to`"))

    def pairs(self, rows: Any, to: Any) -> Pairs:
        """Every alternative world of each row in the group `to`, with its weight."""
        frame, people, target = self._query(rows, to)
        worlds, population = self.worlds(people, target), self.population_
        values, own = worlds.values(population, people), people.values[worlds.owner]
        table = population.write(frame[worlds.owner], values, own, target)
        return Pairs(worlds.owner, worlds.weight, table.to_native(), worlds.table_rows(population))

    def probability(self, statement: Callable[[Any], Any], rows: Any, to: Any) -> Floats:
        """For each row, the probability that a statement would be true in the group `to`.

        `statement` takes a table of worlds and returns true or false for each. The result is NaN
        for a row with no counterpart.
        """
        pairs = self.pairs(rows, to)
        truths = np.asarray(statement(pairs.worlds))
        if truths.shape != pairs.row.shape or not np.isin(truths, (0, 1)).all():
            raise InputError("The statement must return true or false for each row that it gets.")
        worlds = Worlds(pairs.row, pairs.counterpart_row, pairs.weight)
        return np.minimum(worlds.expected(truths.astype(float), len(as_frame(rows))), 1.0)

    def coupling(self, source: Any, to: Any) -> sparse.csr_array:
        """The joint weight of each fitted row of group `source` and each of group `to`.

        Rows and columns follow the fitted table's order within each group. Equal rows share
        their partners evenly. With held columns, each stratum keeps its weight in `source`.
        """
        check_is_fitted(self, "population_")
        population = self.population_
        codes = [population.groups.find(name, "asked for a coupling") for name in (source, to)]
        own, other = (_in_table_order(population, population.members(code)) for code in codes)
        shares = sparse.diags_array(population.weights[own] / population.weights[own].sum())
        if codes[0] == codes[1]:
            return shares.tocsr()
        worlds = self.worlds(population.people.take(own), codes[1])
        if (worlds.profile == OWN).any():
            raise InputError("This model pairs people with invented rows. Use `pairs` instead.")
        if np.diff(population.profile_starts)[worlds.profile].sum() > MOST_COUPLING_ENTRIES:
            raise InputError("So many rows are equal that the coupling is huge. Use `pairs`.")
        count, profiles = len(population.profile_weights), population.profile[other]
        within = population.weights[other] / population.profile_weights[profiles]
        to_profiles = sparse.csr_array((worlds.weight, worlds[:2]), (len(own), count))
        to_rows = sparse.csr_array((within, (profiles, np.arange(len(other)))), (count, len(other)))
        return (shares @ to_profiles @ to_rows).tocsr()

    # The three questions, on prepared people. Audits are written against these.

    def worlds(self, people: People, target: int) -> Worlds:
        """What `pairs` gives."""
        parts = []
        for group, stratum, positions in self._matched_cells(people, target):
            values = people.values[positions]
            if group == target:
                part = self._own_worlds(values)
            else:
                part = self._cell_worlds(values, group, stratum, target)
            parts.append(part._replace(owner=positions[part.owner]))
        return Worlds.joined(parts)

    def fit_comparisons(self, pairs: Sequence[tuple[int, int]]) -> None:
        """Fit at once, and so side by side, what each (group, target) would fit on first use."""

    def member_worlds(self, group: int, target: int) -> Worlds:
        """Of the fitted members of a group. The latest are kept, as an audit asks again."""
        if (key := (group, target)) not in self._latest_worlds:
            people = self.population_.people.take(self.population_.members(group))
            self._latest_worlds = {key: self.worlds(people, target)}
        return self._latest_worlds[key]

    def best_values(self, people: People, target: int) -> Floats:
        """The features that `counterfactuals` gives."""
        return self._heaviest_values(people, self.worlds(people, target))

    def drawn_values(self, people: People, target: int, draw: int) -> Floats:
        """Like `best_values`, but where chance has a say it is one outcome, not the likeliest."""
        return self.best_values(people, target)

    def estimate(self, evidence: Evidence, group: int, target: int) -> Estimate:
        """The outcomes that the fitted members of `group` would have in `target`."""
        members = self.population_.members(group)
        people = self.population_.people.take(members)
        worlds = self.member_worlds(group, target)
        return evidence.from_pairs(members, worlds, self._heaviest_values(people, worlds), target)

    def matched(self, people: People, target: int) -> Mask:
        """What `has_counterpart` gives."""
        matched = np.zeros(len(people.group), bool)
        for _, _, positions in self._matched_cells(people, target):
            matched[positions] = True
        return matched

    def diagnostics(self, source: Any, to: Any) -> list[dict[str, Any]]:
        """What the model chose for two groups, and why. Most models choose nothing."""
        return []

    def _prepare(self) -> None:
        """Check the parameters, and forget an earlier fit."""

    @abstractmethod
    def _cell_worlds(self, values: Floats, group: int, stratum: int, target: int) -> Worlds:
        """The worlds of rows that are all in one group and one stratum."""

    def _heaviest_values(self, people: People, worlds: Worlds) -> Floats:
        values, best = people.values.copy(), worlds.heaviest()
        values[best.owner] = best.values(self.population_, people)
        return values

    def _own_worlds(self, values: Floats) -> Worlds:
        """The worlds of rows that are in the target group already."""
        return unchanged(len(values))

    def _matched_cells(self, people: People, target: int) -> Iterator[tuple[int, int, Ints]]:
        population = self.population_
        fewest = FEWEST_IN_STRATUM if population.strata.columns else 1
        for group, stratum, positions in population.cells(people):
            sizes = [population.cell_size(code, stratum) for code in (group, target)]
            if group == target or min(sizes) >= fewest:
                yield group, stratum, positions

    def _query(self, rows: Any, to: Any) -> tuple[Frame, People, int]:
        check_is_fitted(self, "population_")
        frame = as_frame(rows)
        people = self.population_.read(frame)
        if (unknown := np.flatnonzero(people.group == NONE)).size:
            first = [frame.get_column(name)[int(unknown[0])] for name in as_list(self.group)]
            raise InputError(
                f"{len(unknown):,} of {len(frame):,} rows have a missing group, or one that fit() "
                f"never saw, such as {listing(first)} in row {unknown[0]}. The groups are "
                f"{listing(self.groups_)}. Refit on data that has it, or drop those rows."
            )
        return frame, people, self.population_.groups.find(to, "given as `to`")

    def _require_counterparts(self, people: People, target: int) -> None:
        if (alone := np.flatnonzero(~self.matched(people, target))).size:
            raise InputError(
                f"{len(alone):,} rows, the first at position {alone[0]}, have no counterpart: one "
                f"of the two groups has under {FEWEST_IN_STRATUM} people with their values of "
                f"{listing(as_list(self.hold))}. Select rows by has_counterpart(), or hold less."
            )


def unchanged(count: int) -> Worlds:
    return Worlds(np.arange(count), np.full(count, OWN), np.ones(count))


def _in_table_order(population: Population, people: Ints) -> Ints:
    return people[np.argsort(population.rows[people])]
