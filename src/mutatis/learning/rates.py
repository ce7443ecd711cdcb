"""Keep how often each class is predicted, so that fairness does not come by refusing more."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.learning.losses import contrasts

_ROUNDS = 20


def class_rates(scores: Floats, shares: Floats) -> Floats:
    logits = scores @ contrasts(scores.shape[1] + 1)
    return np.asarray(np.bincount(logits.argmax(axis=1), shares, logits.shape[1]), np.float64)


def offsets_for(rates: Floats, scores: Floats, shares: Floats) -> Floats:
    """What to add to the scores for each class to be the most probable at its rate."""
    directions = contrasts(len(rates))
    logits, added = scores @ directions, np.zeros(len(rates))
    for _ in range(_ROUNDS):
        before = added.copy()
        for k, rate in enumerate(rates):
            moved = logits + added
            leads = moved[:, k] - np.delete(moved, k, axis=1).max(axis=1)
            added[k] -= _cut(leads, shares, rate)
        if (added == before).all():
            break
    return 2 * directions @ added


def _cut(leads: Floats, shares: Floats, rate: float) -> float:
    """A value that a share near `rate` exceeds: zero if that will do, and never a row's own."""
    # Rounding keeps together the equal rows whose scores differ in their last bits.
    distinct, _, up_to = weighted.rank_spans(leads.round(10), shares)
    edges = np.concatenate([[distinct[0] - 1], distinct, [distinct[-1] + 1]])
    best = int(np.abs(1 - np.append(0.0, up_to) - rate).argmin())
    if np.searchsorted(distinct, 0.0, "right") == best:
        return 0.0
    return float(edges[best] + edges[best + 1]) / 2
