"""Comparisons within strata: of equal covariates, or of similar propensity."""

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Ints, Mask
from mutatis.causal.effects.estimates import Estimate, Settings
from mutatis.causal.effects.matches import Matches, along_propensity
from mutatis.causal.effects.study import Study

_FEWEST_BANDS = 5


def exact(study: Study, settings: Settings) -> Estimate:
    target = study.target(settings.estimand)
    matches = _within(study, study.cells, target)
    way_out = "Adjust for fewer or coarser columns, or choose the method nearest."
    matches.require_most(target, "an exact match", way_out)
    return _by_cell(study, matches, "exact matching")


def stratification(study: Study, settings: Settings) -> Estimate:
    """The adjustment formula or, where some covariates occur in one group only, its stand-in."""
    target = study.target(settings.estimand)
    if all_match(study, target):
        matches = _within(study, study.cells, target)
        count = len(np.unique(study.cells[target]))
        return _by_cell(study, matches, f"stratification, in {count:,} strata of equal covariates")
    bands = _bands(study, target)
    basis = f"stratification, in {bands.max() + 1:,} bands of a logistic propensity"
    return along_propensity(study, _within(study, bands, target), basis)


def all_match(study: Study, target: Mask) -> bool:
    return bool(_within(study, study.cells, target).matched[target].all())


def _within(study: Study, strata: Ints, target: Mask) -> Matches:
    own = 2 * strata + study.treated
    other, count = own ^ 1, 2 * strata.max() + 2
    means = weighted.means_by(own, study.outcome, np.ones(len(own)), count)
    lent = np.bincount(own, target, count)[other] / np.bincount(own)[own]
    return Matches(np.where(target, means[other], np.nan), lent)


def _bands(study: Study, target: Mask) -> Ints:
    """Quantiles of the propensity, joined until each band has both groups.

    The customary five leave a tenth of the confounding, so their number grows with the rows.
    """
    score = study.logistic.score.round(9)
    count = max(_FEWEST_BANDS, int(2 * np.sqrt(min(arm.sum() for arm in study.arms))))
    edges = np.unique(np.quantile(score[target], np.arange(1, count) / count))
    narrow = np.searchsorted(edges, score)
    sizes = np.column_stack([np.bincount(narrow, arm) for arm in study.arms])
    joined, band, waiting = np.empty(len(sizes), np.int64), 0, np.zeros(2)
    for position, size in enumerate(sizes):
        joined[position], waiting = band, waiting + size
        if waiting.all():
            band, waiting = band + 1, np.zeros(2)
    return np.minimum(joined, band - 1)[narrow]


def _by_cell(study: Study, matches: Matches, basis: str) -> Estimate:
    """Outcomes vary within cells, and the effect varies between them."""
    own, ones = 2 * study.cells + study.treated, np.ones(len(study.rows))
    count, matched, weights = 2 * study.cells.max() + 2, matches.matched, matches.weights
    means, sizes = weighted.means_by(own, study.outcome, ones, count), np.bincount(own)[own]
    variances = _row_variances(study, study.outcome - means[own], sizes)
    noise = weighted.means_by(own, variances / sizes, ones, count)
    value = matches.effect(study)
    gains = (study.sign * (means[own] - means[own ^ 1]))[matched]
    # Small cells' effects differ by noise too, which is already counted.
    spread = ((gains - value) ** 2 - (noise[own] + noise[own ^ 1])[matched]).mean()
    parts = weights**2 * variances + matched * max(spread, 0) / matched.sum() ** 2
    return Estimate(value, np.sqrt(parts), weights, matched, basis, None, matches.counterfactual)


def _row_variances(study: Study, residuals: Floats, sizes: Ints) -> Floats:
    """A row that is alone in its cell takes the variance of the rest of its group."""
    variances = residuals**2 * sizes / np.maximum(sizes - 1, 1)
    for arm in study.arms:
        known = variances[arm & (sizes > 1)]
        enough = len(known) >= min(arm.sum() / 2, 20)
        variances[arm & (sizes == 1)] = known.mean() if enough else study.outcome[arm].var(ddof=1)
    return variances
