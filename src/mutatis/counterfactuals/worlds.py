"""The weighted alternatives of some people in another group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mutatis.arrays import Floats, Ints
from mutatis.tables.population import People, Population

OWN = -1  # in place of a profile: the person's own features


class Worlds(NamedTuple):
    """A person's weights sum to 1. A person with no counterpart has no entry."""

    owner: Ints
    profile: Ints
    weight: Floats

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
            np.concatenate(field) for field in zip(empty, *parts, strict=True)
        )
        order = np.argsort(owner, kind="stable")
        return cls(owner[order], profile[order], weight[order])

    def expected(self, values: Floats, count: int) -> Floats:
        """Each person's weighted mean of one value for each world; NaN with no counterpart."""
        totals = np.bincount(self.owner, self.weight * values, count)
        return np.where(np.bincount(self.owner, minlength=count) > 0, totals, np.nan)

    def heaviest(self) -> "Worlds":
        order = np.lexsort((self.profile, -self.weight.round(12), self.owner))
        first = order[np.diff(self.owner[order], prepend=-1) > 0]
        return Worlds(self.owner[first], self.profile[first], np.ones(len(first)))

    def values(self, population: Population, people: People) -> Floats:
        theirs = population.people.values[population.typical_member[self.profile]]
        return np.where((self.profile == OWN)[:, None], people.values[self.owner], theirs)

    def table_rows(self, population: Population) -> Ints:
        """The row that stands for each world's profile, or -1 for an invented world."""
        rows = population.rows[population.typical_member[self.profile]]
        return np.where(self.profile == OWN, -1, rows)
