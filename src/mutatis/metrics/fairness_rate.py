"""The thesis's counterfactual fairness rate."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats

DELTA = 0.1


def half_mean_difference(values: Floats, weights: Floats) -> float:
    """Between two people drawn at random: the thesis's tolerance for amounts."""
    distinct, _, up_to = weighted.rank_spans(values, weights)
    return float((np.diff(distinct) * (up_to * (1 - up_to))[:-1]).sum())


def share_treated_fairly(chances: Floats, weights: Floats) -> float:
    """From each person's chance of an unlike outcome, which is NaN with no counterpart."""
    paired = ~np.isnan(chances)
    fair = 1.0 * (chances[paired] <= DELTA + 1e-9)
    return weighted.mean(fair, weights[paired]) if paired.any() else np.nan
