"""A graph with a law for each column, working on cells as floats."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.causal.structural.graph import Parents, downstream
from mutatis.causal.structural.laws import BATCH, Cases, Law
from mutatis.causal.structural.mechanisms import Choices, fit_law
from mutatis.causal.structural.threads import fit_together, waves
from mutatis.errors import InputError
from mutatis.pairwise.batches import batches
from mutatis.pairwise.duplicates import distinct_rows, lots
from mutatis.progress import reporting
from mutatis.tables.columns import UNSEEN, Column, differ

Cells: TypeAlias = dict[str, Floats]
Chances: TypeAlias = Callable[[str], Floats]

MOST_WORLDS = 50_000_000
_WORLDS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Network:
    """A gap stays a gap. For the columns downstream, a missing number is its expected value."""

    graph: Parents
    columns: dict[str, Column]
    laws: dict[str, Law]

    @classmethod
    def fit(
        cls,
        graph: Parents,
        columns: dict[str, Column],
        cells: Cells,
        weights: Floats,
        choices: Choices,
        seed: int,
        n_jobs: int | None = None,
    ) -> "Network":
        network, known = cls(graph, columns, {}), dict(cells)
        numbers = {name: number for number, name in enumerate(graph, 1)}
        incomplete = {n for n in graph if not columns[n].levels and np.isnan(cells[n]).any()}

        def fit(lane: int, name: str) -> Law:
            if lane == 0:
                report(f"column {numbers[name]} of {len(graph)}")
            causes = network.causes(name, known, len(weights))
            inputs = [columns[parent] for parent in graph[name]]
            cases = Cases(columns[name], inputs, cells[name], causes, weights, seed)
            return fit_law(choices, _without_gaps(cases))

        with reporting("Fitting mechanisms") as report:
            for wave in waves(graph, incomplete):
                slow = [name for name in wave if graph[name] and choices.has_estimator(name)]
                laws = fit_together(fit, slow, n_jobs)
                for name in wave:
                    network.laws[name] = laws.get(name) or fit(0, name)
                    known[name] = network._filled(name, cells[name], known)
        return network

    def causes(self, name: str, cells: Cells, count: int) -> Floats:
        parents = [cells[parent] for parent in self.graph[name]]
        return np.array(parents, np.float64).reshape(len(parents), count)

    def filled(self, cells: Cells) -> Cells:
        known: Cells = {}
        for name in self.graph:
            if name in cells:
                known[name] = self._filled(name, cells[name], known)
        return known

    def sample(self, count: int, do: Cells, seed: int) -> Cells:
        rng, cells = np.random.default_rng(seed), dict[str, Floats]()
        for name, law in self.laws.items():
            chances = rng.random(count)  # even if unused, so that the other columns keep theirs
            drawn = do[name] if name in do else law.draw(self.causes(name, cells, count), chances)
            cells[name] = self._checked(name, drawn)
        return cells

    def counterfactual(self, cells: Cells, do: Cells, chances: Chances | None = None) -> Cells:
        """The columns that are set and those downstream. With no chances, the typical values."""
        before = self.filled(cells)
        after = before | {name: np.where(np.isnan(do[name]), before[name], do[name]) for name in do}
        changed = {name: differ(after[name], before[name]) for name in do}
        found = dict(do)
        for name in self._moving(cells, do):
            own, law = before[name], self.laws[name]
            stirred = np.any([changed[p] for p in self.graph[name] if p in changed], axis=0)
            gaps, values = np.isnan(cells[name]), own.copy()
            luck = chances(name) if chances and law.is_random else None
            for rows in _batches(stirred & ~gaps):
                old, new = (
                    np.array([s[p][rows] for p in self.graph[name]]) for s in (before, after)
                )
                moved = law.moved(own[rows], old, new, None if luck is None else luck[rows])
                values[rows] = self._checked(name, moved)
            if not self.columns[name].levels and (hidden := stirred & gaps).any():
                values[hidden] = law.expected(self.causes(name, after, len(own))[:, hidden])
            after[name], changed[name] = values, differ(values, own)
            found[name] = np.where(gaps, np.nan, values) if gaps.any() else values
        return found

    def worlds(self, cells: Cells, do: Cells, draws: int, seed: int) -> tuple[Ints, Floats, Cells]:
        """Each row's distinct counterfactuals among some draws: their rows, weights and cells."""
        count = len(next(iter(do.values())))
        if not (count and any(self.laws[name].is_random for name in self._moving(cells, do))):
            return np.arange(count), np.ones(count), self.counterfactual(cells, do)
        if count * draws > MOST_WORLDS:
            raise InputError(
                f"{draws:,} draws for each of {count:,} rows are over the limit of "
                f"{MOST_WORLDS:,}. Ask for fewer draws, or give fewer rows at a time."
            )
        parts = []
        with reporting("Drawing counterfactuals") as report:
            for part in batches(count, max(1, _WORLDS_AT_ONCE // draws)):
                report(f"row {part.start:,} of {count:,}")
                rows = np.arange(part.start, part.stop)
                parts.append(self._drawn(cells, do, rows, draws, seed))
        owners, weights, found = zip(*parts, strict=True)
        joined = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
        return np.concatenate(owners), np.concatenate(weights), joined

    def chances(self, cells: Cells, draws: int, seed: int) -> Chances:
        """`draws` for each row in turn. They cover [0, 1) evenly, and depend on that row alone."""
        names = sorted(cells, key=str)
        keys = np.column_stack([cells[name] for name in names])

        def of(name: str) -> Floats:
            own_seed = seed * len(names) + names.index(name)
            turns = np.random.default_rng(own_seed).permutation(draws) / draws
            return ((lots(keys, own_seed)[:, None] + turns) % 1).ravel()

        return of

    def _drawn(
        self, cells: Cells, do: Cells, rows: Ints, draws: int, seed: int
    ) -> tuple[Ints, Floats, Cells]:
        owners, chances = np.repeat(rows, draws), self.chances(taken(cells, rows), draws, seed)
        found = self.counterfactual(taken(cells, owners), taken(do, owners), chances)
        kept, labels = distinct_rows(np.column_stack([owners, *found.values()]))
        order = np.argsort(kept)
        return owners[kept[order]], np.bincount(labels)[order] / draws, taken(found, kept[order])

    def _moving(self, cells: Cells, do: Cells) -> list[str]:
        """The columns that the intervention reaches. Those that it concerns need known levels."""
        moving = [name for name in downstream(self.graph, do) if name in cells and name not in do]
        for name in [*do, *moving]:
            if self.columns[name].levels and (unseen := cells[name] == UNSEEN).any():
                raise InputError(
                    f"Column {name!r} has a level that the causal model never saw, in "
                    f"{unseen.sum():,} of {len(unseen):,} rows. Refit on data that has it, or "
                    "drop those rows."
                )
        return moving

    def _filled(self, name: str, own: Floats, known: Cells) -> Floats:
        if self.columns[name].levels or not (gaps := np.isnan(own)).any():
            return own
        values = own.copy()
        values[gaps] = self.laws[name].expected(self.causes(name, known, len(own))[:, gaps])
        return values

    def _checked(self, name: str, values: Floats) -> Floats:
        if not np.isfinite(values).all():
            raise InputError(
                f"The mechanism of {name!r} gave a missing or infinite value. Make it answer for "
                "every value of its parents, or set them to others."
            )
        return values


def taken(cells: Mapping[str, Floats], rows: Ints) -> Cells:
    return {name: values[rows] for name, values in cells.items()}


def _batches(chosen: Mask) -> Sequence[Ints | slice]:
    if not chosen.any():
        return []
    if chosen.all():  # slices copy nothing
        return batches(len(chosen), BATCH)
    rows = np.flatnonzero(chosen)
    return [rows[part] for part in batches(len(rows), BATCH)]


def _without_gaps(cases: Cases) -> Cases:
    usable = ~np.isnan(cases.values) & (cases.weights > 0)
    if not usable.any():
        raise InputError(f"Column {cases.column.name!r} is empty. Take it out of the graph.")
    return cases if usable.all() else cases.take(usable)
