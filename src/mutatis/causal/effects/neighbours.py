"""Nearest-neighbour and kernel matching on the propensity, by sorting: no pair is ever listed."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage

from mutatis.arrays import Floats, Mask
from mutatis.causal.effects.estimates import Estimate, Settings
from mutatis.causal.effects.matches import Matches, along_propensity
from mutatis.causal.effects.study import Study

# From the scores of seekers and of sorted donors, and the donors' outcomes, to what each seeker
# borrows and how much each donor lends.
Matcher = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

_TIE = 1e-11  # equal covariates can give scores that differ in their last bits
_STEPS_PER_BANDWIDTH = 100


def nearest(study: Study, settings: Settings) -> Estimate:
    count = settings.neighbours
    matcher = partial(match_nearest, count=count, caliper=settings.caliper or np.inf)
    partners = "nearest neighbour" if count == 1 else f"{count} nearest neighbours"
    return _matched(study, settings, matcher, f"matching to the {partners} in logistic propensity")


def kernel(study: Study, settings: Settings) -> Estimate:
    # Narrower than is best for a curve: its bias would not shrink in the average, as noise does.
    bandwidth = settings.bandwidth or 1.5 * len(study.rows) ** (-1 / 3)
    basis = f"kernel matching on a logistic propensity, with bandwidth {bandwidth:.3g}"
    return _matched(study, settings, partial(match_kernel, bandwidth=bandwidth), basis)


def _matched(study: Study, settings: Settings, matcher: Matcher, basis: str) -> Estimate:
    score, target = study.logistic.score, study.target(settings.estimand)
    matches = Matches(np.full(len(score), np.nan), np.zeros(len(score)))
    for arm in study.arms:
        seekers, donors = np.flatnonzero(target & ~arm), np.flatnonzero(arm)
        donors = donors[np.argsort(score[donors], kind="stable")]
        if settings.caliper:
            seekers = seekers[_reach(score[seekers], score[donors], 1) <= settings.caliper]
        if len(seekers):
            found = matcher(score[seekers], score[donors], study.outcome[donors])
            matches.counterfactual[seekers], matches.lent[donors] = found
    matches.require_most(target, f"a row within the caliper of {settings.caliper}", "Widen it.")
    return along_propensity(study, matches, basis)


def match_nearest(
    seekers: Floats, donors: Floats, outcomes: Floats, count: int = 1, caliper: float = np.inf
) -> tuple[Floats, Floats]:
    """With replacement. Donors as near as the last one count too, so no tie needs breaking."""
    reach = np.minimum(_reach(seekers, donors, count), caliper) + _TIE
    starts = np.searchsorted(donors, seekers - reach)
    stops = np.searchsorted(donors, seekers + reach, "right")
    shares, centre, size = 1 / (stops - starts), outcomes.mean(), len(donors) + 1
    running = np.append(0, np.cumsum(outcomes - centre))
    lent = np.cumsum(np.bincount(starts, shares, size) - np.bincount(stops, shares, size))
    is_used = np.cumsum(np.bincount(starts, None, size) - np.bincount(stops, None, size)) > 0
    return centre + (running[stops] - running[starts]) * shares, (lent * is_used)[:-1]


def _reach(seekers: Floats, donors: Floats, count: int) -> Floats:
    """The distance to the `count`-th nearest donor, found by walking outwards."""
    fenced = np.concatenate([[-np.inf], donors, [np.inf]])
    above = np.searchsorted(fenced, seekers)
    below = above - 1
    for _ in range(min(count, len(donors))):
        down, up = seekers - fenced[below], fenced[above] - seekers
        below, above = below - (down <= up), above + (down > up)
    return np.minimum(down, up)


def match_kernel(
    seekers: Floats, donors: Floats, outcomes: Floats, bandwidth: float
) -> tuple[Floats, Floats]:
    """Epanechnikov's kernel, on a fine grid. A seeker with no donor in reach takes the nearest."""
    step, start = bandwidth / _STEPS_PER_BANDWIDTH, min(seekers.min(), donors[0])
    sought, given = (np.rint((side - start) / step).astype(np.int64) for side in (seekers, donors))
    size = max(sought.max(), given.max()) + 1
    shape = 1 - np.linspace(-1, 1, 2 * _STEPS_PER_BANDWIDTH + 1) ** 2

    def smoothed(places: Floats, values: Floats | None) -> Floats:
        return ndimage.convolve1d(np.bincount(places, values, size) * 1.0, shape, mode="constant")

    mass = smoothed(given, None)[sought]
    alone: Mask = mass == 0
    shares = 1 / np.where(alone, np.inf, mass)
    borrowed, lent = smoothed(given, outcomes)[sought] * shares, smoothed(sought, shares)[given]
    borrowed[alone], lent_to_the_lonely = match_nearest(seekers[alone], donors, outcomes)
    return borrowed, lent + lent_to_the_lonely
