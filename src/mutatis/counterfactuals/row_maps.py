"""Carry rows of mixed columns from one group to another, and keep them valid."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.levels import LevelCoupling, Sample, dependent_blocks
from mutatis.counterfactuals.ranks import RankCoupling
from mutatis.maps import AutoMap, PointMap
from mutatis.maps.auto import FEWEST_TO_CHOOSE
from mutatis.pairwise.batches import batches
from mutatis.pairwise.duplicates import lots
from mutatis.tables.population import Population

_MOST_FITTED = 50_000
_MOST_HASHED = 40
_BATCH_ROWS, _BATCH_CELLS = 50_000, 4_000_000


class RowMap:
    """Levels change first, then numbers with heavy ties or gaps, then continuous numbers.

    A column of the first two kinds changes only if the groups' distributions of it differ.
    """

    DRAWS = 8

    def __init__(
        self,
        population: Population,
        source: Ints,
        target: Ints,
        *,
        make_map: Callable[[int], tuple[PointMap, bool]],
    ) -> None:
        self.encoder, self.seed = population.encoder, int(population.random_state)
        textures = self.encoder.textures
        self.smooth = [k for k, texture in enumerate(textures) if texture == "smooth"]
        self.rough = [k for k, texture in enumerate(textures) if texture != "smooth"]
        rng = np.random.default_rng(self.seed)
        source, target = (
            np.sort(rng.permutation(side)[:_MOST_FITTED]) for side in (source, target)
        )
        own, other = (self._sample(population, side) for side in (source, target))
        self.standardise = own.standardise
        too_few_to_test = min(len(source), len(target)) < FEWEST_TO_CHOOSE

        discrete = [k for k, texture in enumerate(textures) if texture == "discrete"]
        couplings: list[LevelCoupling | RankCoupling] = [
            LevelCoupling(block, self.encoder, own, other)
            for block in dependent_blocks(discrete, own, other)
        ]
        couplings += [RankCoupling(k, own, other) for k in self.rough if k not in discrete]
        self.couplings = [part for part in couplings if part.differs or too_few_to_test]
        for part in self.couplings:
            if isinstance(part, LevelCoupling):
                part.settle()

        self.map: PointMap | None = None
        if self.smooth:
            context = self.encoder.encode(other.values, self.rough)
            self.map, reads_context = make_map(context.shape[1] * bool(self.rough))
            self.context = self.rough if reads_context else []
            started = self._roughly_moved(own.values, np.zeros((1, len(source)), np.int64))[0]
            x, y = self._points(started), self._points(other.values)
            self.map.fit(x, y, own.weights, other.weights)

    @property
    def is_random(self) -> bool:
        return bool(self.couplings)

    def __call__(self, values: Floats, draws: Ints) -> Floats:
        """`draws`, of shape (k, rows), says which of its outcomes each row gets, k times over."""
        moved = np.empty((len(draws), *values.shape))
        most = min(_BATCH_ROWS, _BATCH_CELLS // self.encoder.width)
        for part in batches(len(values), 1 + most // len(draws)):
            moved[:, part] = self._moved(values[part], draws[:, part])
        return moved

    def _moved(self, values: Floats, draws: Ints) -> Floats:
        moved = self._roughly_moved(values, draws)
        if self.map is None:
            return moved
        varies = self.couplings and self.context and getattr(self.map, "reads_fixed_axes", True)
        started = moved if varies else moved[:1]
        points = self.map.transform(self._points(np.concatenate(started)))
        own = np.ascontiguousarray(values[:, self.smooth].T)
        numbers = points[:, : len(own)].T.copy().reshape(len(own), len(started), -1)
        for k, cells, axis in zip(self.smooth, own, numbers, strict=True):
            code = self.encoder.numbers[k]
            valid = code.valid(code.unscaled(axis / self.encoder.factors[k]), cells)
            axis[:] = np.where(np.isnan(cells), np.nan, valid)
        moved[:, :, self.smooth] = numbers.transpose(1, 2, 0)
        return moved

    def summary(self) -> dict[str, Any]:
        names = [column.name for column in self.encoder.columns]
        summary: dict[str, Any] = {
            "continuous_columns": [names[k] for k in self.smooth],
            "other_columns_moved": [names[k] for part in self.couplings for k in part.columns],
        }
        if isinstance(self.map, AutoMap):
            summary["map"] = self.map.name_
            summary["held_out_misfit"] = self.map.misfits_
            summary["plain_map_p_value"] = self.map.p_value_
        return summary

    def _sample(self, population: Population, members: Ints) -> Sample:
        values = population.people.values[members]
        return Sample(values, population.weights[members], self.encoder.encode(values, self.smooth))

    def _points(self, values: Floats) -> Floats:
        return self.encoder.encode(values, self.smooth + self.context)

    def _roughly_moved(self, values: Floats, draws: Ints) -> Floats:
        moved = np.tile(values, (len(draws), 1, 1))
        if not self.couplings:
            return moved
        numbers = self.standardise(self.encoder.encode(values, self.smooth))
        # Hashing a wide row anew for each of its columns would take quadratic time.
        keys = lots(values, self.seed)[:, None] if values.shape[1] > _MOST_HASHED else values
        for position, coupling in enumerate(self.couplings):
            # Over the draws, a row's chances cover [0, 1) evenly, in its own order for each part.
            seed = 1000 * self.seed + position
            chances = (lots(keys, seed) + _turns(seed, self.DRAWS)[draws]) % 1
            moved[:, :, coupling.columns] = coupling(values, numbers, chances)
        return moved


@lru_cache(maxsize=4096)
def _turns(seed: int, count: int) -> Floats:
    return np.random.default_rng(seed).permutation(count) / count
