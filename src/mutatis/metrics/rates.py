"""Compare rates: their ratio, an exact test, and the largest gap among several."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import stats

from mutatis.arrays import Floats
from mutatis.findings import Interval, Measured, Rate
from mutatis.metrics.intervals import Mean, difference


def counted(events: Floats, mean: Mean) -> Rate:
    return Rate(int(events.sum()), len(events), mean.value, mean.interval())


def ratio_interval(own: Mean, reference: Mean, level: float = 0.95) -> Interval:
    """For `own` over `reference`, from the limits of each rate (Donner and Zou's method)."""
    inverse = _lowest_ratio(reference, own, level)
    return _lowest_ratio(own, reference, level), 1 / inverse if inverse else np.inf


def _lowest_ratio(top: Mean, bottom: Mean, level: float) -> float:
    low, high = top.interval(level)[0], bottom.interval(level)[1]
    if not low:
        return 0.0
    product, scale = top.value * bottom.value, low * (2 * top.value - low)
    return float(scale / (product + np.sqrt(product**2 - scale * high * (2 * bottom.value - high))))


def against_highest(own: Mean, highest: Mean, rivals: int) -> tuple[Interval, Interval]:
    """The intervals of the gap and the ratio to the highest of `rivals` other rates.

    The highest of several rates is high partly by luck, so the upper limits allow for the choice.
    """
    strict = 1 - 0.05 / max(1, rivals)
    return (
        (difference(highest, own)[0], difference(highest, own, strict)[1]),
        (ratio_interval(own, highest)[0], ratio_interval(own, highest, strict)[1]),
    )


def exact_test(own: Mean, other: Mean) -> float:
    """Fisher's two-sided p-value. With unequal weights the counts are the effective ones."""
    table = [[round(m.value * m.size), round((1 - m.value) * m.size)] for m in (own, other)]
    return float(stats.fisher_exact(table).pvalue)


def largest_gap(*families: Sequence[Mean]) -> Measured | None:
    """The largest gap between two rates of one family; None if a family has under two."""
    if any(len(family) < 2 for family in families):
        return None
    pairs = [pair for family in families for pair in combinations(family, 2)]
    # Any pair could set the lower limit by luck. Only the truly largest must stay under the upper.
    strict = np.array([difference(a, b, 1 - 0.05 / len(pairs)) for a, b in pairs])
    low = max(0.0, float(strict[:, 0].max()), float(-strict[:, 1].min()))
    high = float(np.abs([difference(a, b) for a, b in pairs]).max())
    return Measured(max(abs(a.value - b.value) for a, b in pairs), (low, high))
