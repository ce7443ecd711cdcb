"""What an audit does instead where two groups have too many pairs of rows to look at them all."""

from collections.abc import Callable

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals import CounterfactualModel
from mutatis.findings import Shortcuts
from mutatis.pairwise.boxes import Boxes
from mutatis.pairwise.neighbours import nearest
from mutatis.tables.population import Population

SITUATION_SAMPLE = 10_000

Search = Callable[[Floats, int, float], tuple[Ints, Floats]]


def search_among(population: Population, points: Floats, *, exact: bool) -> Search:
    """Takes queries, a count, and a reach within which it misses nobody even if not `exact`."""
    if exact:
        return lambda queries, count, _: nearest(queries, points, count, population.hardware)
    return Boxes(points, population.hardware).nearest


def shortcuts_taken(
    model: CounterfactualModel, pairs: list[tuple[int, int]], has_verdicts: bool
) -> Shortcuts | None:
    population = model.population_
    sizes = [
        min(len(population.members(code, stratum)) for code in (group, target))
        for group, target in (pairs if population.is_large else [])
        for stratum in np.unique(population.people.stratum[population.members(group)])
        if population.has_too_many_pairs(group, stratum, target)
    ]
    if not sizes and not model.blocks_:
        return None
    sampled = has_verdicts and max(sizes, default=0) > SITUATION_SAMPLE
    return Shortcuts(model.blocks_, bool(sizes), SITUATION_SAMPLE if sampled else None)
