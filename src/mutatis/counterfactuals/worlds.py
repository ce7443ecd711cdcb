"""The weighted alternatives of some people in another group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mutatis.arrays import Floats, Ints
from mutatis.tables.population import People, Population

OWN = -1  # in place of a profile: the person's own features, or invented ones


class Worlds(NamedTuple):
    """A person's weights sum to 1. A person with no counterpart has no entry."""

    owner: Ints
    profile: Ints
    weight: Floats
    invented: Floats | None = None  # each world's features, if they are nobody's

    @classmethod
    def of(cls, matrix: sparse.sparray, profiles: Ints) -> "Worlds":
        """From a matrix of people by profiles, whose rows need not sum to 1."""
        entries = matrix.tocoo()
        totals = np.bincount(entries.row, entries.data, matrix.shape[0])
        return cls(entries.row, profiles[entries.col], entries.data / totals[entries.row])

    @classmethod
    def joined(cls, parts: Sequence["Worlds"]) -> "Worlds":
        empty = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        owner, profile, weight = (
            np.concatenate([part[field] for part in (empty, *parts)]) for field in range(3)
        )
        order = np.argsort(owner, kind="stable")
        blocks = [part.invented for part in parts if part.invented is not None]
        return cls(owner, profile, weight, np.vstack(blocks) if blocks else None).take(order)

    def take(self, positions: Ints) -> "Worlds":
        invented = None if self.invented is None else self.invented[positions]
        return Worlds(
            self.owner[positions], self.profile[positions], self.weight[positions], invented
        )

    def expected(self, values: Floats, count: int) -> Floats:
        """Each person's weighted mean of one value for each world; NaN with no counterpart."""
        totals = np.bincount(self.owner, self.weight * values, count)
        return np.where(np.bincount(self.owner, minlength=count) > 0, totals, np.nan)

    def heaviest(self) -> "Worlds":
        order = np.lexsort((self.profile, -self.weight.round(12), self.owner))
        first = order[np.diff(self.owner[order], prepend=-1) > 0]
        return self.take(first)._replace(weight=np.ones(len(first)))

    def values(self, population: Population, people: People) -> Floats:
        if self.invented is not None:
            return self.invented
        theirs = population.people.values[population.typical_member[self.profile]]
        return np.where((self.profile == OWN)[:, None], people.values[self.owner], theirs)

    def table_rows(self, population: Population) -> Ints:
        """The row that stands for each world's profile, or -1 for an invented world."""
        rows = population.rows[population.typical_member[self.profile]]
        return np.where(self.profile == OWN, -1, rows)
