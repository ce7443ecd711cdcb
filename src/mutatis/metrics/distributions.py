"""Compare two weighted samples by more than their means."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.findings import Interval, Measured
from mutatis.metrics.intervals import combined_limits

_ROUNDING = 1e-12


class Sample(NamedTuple):
    values: Floats
    weights: Floats

    def median(self) -> float:
        middle = np.array([0.5 - _ROUNDING, 0.5 + _ROUNDING])
        return float(weighted.quantiles(*self, middle).mean())

    def median_limits(self) -> Interval:
        """Woodruff's: the values at the limits of the median's rank."""
        reach = special.ndtri(0.975) / 2 / np.sqrt(weighted.effective_size(self.weights))
        low, high = weighted.quantiles(*self, np.array([0.5 - reach, 0.5 + reach]))
        return float(low), float(high)

    def share_up_to(self, cuts: Floats) -> Floats:
        distinct, _, up_to = weighted.rank_spans(*self)
        return np.append(0.0, up_to)[np.searchsorted(distinct, cuts, "right")]


def median_gap(own: Sample, other: Sample) -> Measured:
    """The median of `other` minus that of `own`."""
    first, second = own.median(), other.median()
    low, high = combined_limits(first, own.median_limits(), second, other.median_limits())
    return Measured(second - first, (float(low), float(high)))


def ks_distance(own: Sample, other: Sample) -> Measured:
    """The largest gap in rates that any threshold would give."""
    cuts = np.union1d(own.values, other.values)
    distance = float(np.abs(own.share_up_to(cuts) - other.share_up_to(cuts)).max())
    error = np.sqrt(sum(1 / weighted.effective_size(side.weights) for side in (own, other)))
    # Noise at any threshold can raise the distance; only noise at the best one can lower it.
    low, high = distance - special.kolmogi(0.05) * error, distance + special.ndtri(0.95) / 2 * error
    return Measured(distance, (max(0.0, float(low)), min(1.0, float(high))))
