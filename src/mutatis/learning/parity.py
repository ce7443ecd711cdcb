"""Close what the penalty leaves of the gap in rates.

The most accurate rule under a limit on that gap moves each person's threshold by their chance of
being in each group. If the group is an input, that is one intercept for each group.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special
from sklearn.exceptions import ConvergenceWarning

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.learning.boosting import TreeScorer
from mutatis.learning.linear import LinearScorer
from mutatis.learning.losses import probabilities

_SOFTNESSES = (0.5, 0.1, 0.02)  # of the threshold, as shares of the scores' spread
_LARGEST_SHIFT = 50.0  # in spreads
_RATES_TRIED = 9
_SLACK = 0.01


@dataclass(frozen=True)
class GroupShifts:
    shifts: Floats  # of the logit, for each group
    guesser: LinearScorer | TreeScorer | None  # of the group, if that is not an input

    def __call__(self, points: Floats) -> Floats:
        return memberships(points, self.guesser, len(self.shifts)) @ self.shifts[:, None]


def memberships(points: Floats, guesser: LinearScorer | TreeScorer | None, count: int) -> Floats:
    if guesser:
        return probabilities(guesser(points))
    indicators = points[:, 1 - count :]
    return np.column_stack([1 - indicators.sum(axis=1), indicators])


@dataclass(frozen=True)
class Decisions:
    """The training rows of a classifier of two classes."""

    logits: Floats
    labels: Ints
    groups: Ints
    shares: Floats

    def rates(self, added: Floats | float = 0.0) -> Floats:
        return weighted.means_by(self.groups, 1.0 * (self.logits + added > 0), self.shares)

    def closing_shifts(self, chances: Floats, max_gap: float, *, keep_rate: bool) -> Floats:
        """Draw the rates together around the present overall rate, or the most accurate one."""
        rates, overall = self.rates(), self.shares @ (self.logits > 0)
        around = (rates - overall) * max_gap / np.ptp(rates)
        tried = [overall] if keep_rate else np.linspace(rates.min(), rates.max(), _RATES_TRIED)
        best = max(
            (self._shifts_to(rate + around, chances) for rate in tried),
            key=lambda shifts: self.shares @ ((self.logits + chances @ shifts > 0) == self.labels),
        )
        if (gap := np.ptp(self.rates(chances @ best))) > max_gap + _SLACK:
            warnings.warn(
                f"The gap in rates stays at {gap:.3f}, over max_gap={max_gap}: too many rows tie, "
                "or the inputs say too little. Raise `strength`, or set use_group=True.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return best

    def _shifts_to(self, rates: Floats, chances: Floats) -> Floats:
        spread, shifts = self.logits.std(), np.zeros(len(rates))

        def misses(shifts: Floats, softness: float) -> Floats:
            decisions = special.expit((self.logits / spread + chances @ shifts) / softness)
            return weighted.means_by(self.groups, decisions, self.shares) - rates

        for softness in _SOFTNESSES:
            limits = (-_LARGEST_SHIFT, _LARGEST_SHIFT)
            shifts = optimize.least_squares(misses, shifts, bounds=limits, args=(softness,)).x
        return shifts * spread
