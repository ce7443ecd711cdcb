"""From the outcomes that rows borrow in the other group to an effect and its error."""

from typing import NamedTuple

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats, Mask
from mutatis.causal.effects.estimates import Estimate
from mutatis.causal.effects.study import Study
from mutatis.errors import InputError

_ROWS_PER_COEFFICIENT = 10


class Matches(NamedTuple):
    counterfactual: Floats  # NaN for a row that has no match, or needs none
    lent: Floats  # for how many rows of the other group each row stands

    @property
    def matched(self) -> Mask:
        return ~np.isnan(self.counterfactual)

    @property
    def weights(self) -> Floats:
        return (self.matched + self.lent) / self.matched.sum()

    def effect(self, study: Study) -> float:
        return float(np.nanmean(study.sign * (study.outcome - self.counterfactual)))

    def require_most(self, target: Mask, kind: str, way_out: str) -> None:
        if 2 * self.matched.sum() < target.sum():
            raise InputError(
                f"The groups do not overlap enough: only {self.matched.sum():,} of "
                f"{target.sum():,} rows have {kind} in the other group, and half must. {way_out}"
            )


def along_propensity(study: Study, matches: Matches, basis: str) -> Estimate:
    """The estimate from matches that were made on the logistic propensity.

    Its error has three parts: outcomes vary about their trend in the propensity, the effect
    varies along it, and the propensity is itself estimated. The last usually lessens the error,
    since a fitted propensity also evens out chance imbalance.
    """
    model, weights, matched = study.logistic, matches.weights, matches.matched
    trend = _trend_terms(model.score, min(arm.sum() for arm in study.arms))
    residuals, gains = np.empty(len(weights)), np.zeros(len(weights))
    for sign, arm in zip((-1, 1), study.arms, strict=True):
        terms = trend[arm]
        solver = np.linalg.pinv(terms, rcond=1e-8)
        fitted = trend @ (solver @ study.outcome[arm])
        gains += sign * fitted.clip(study.outcome.min(), study.outcome.max())
        leverage = np.einsum("ij,ji->i", terms, solver)
        residuals[arm] = (study.outcome - fitted)[arm] / np.sqrt(np.maximum(1 - leverage, 1e-6))
    slope = -(matches.lent * residuals) @ model.basis / matched.sum()
    influence = (
        study.sign * weights * residuals
        + matched * (gains - gains[matched].mean()) / matched.sum()
        + model.influence(slope)
    )
    influence /= np.maximum(1 - weights, 0.5)  # a heavy row hides part of its own error
    return Estimate(
        matches.effect(study),
        influence,
        weights,
        matched,
        basis,
        model.chances,
        matches.counterfactual,
    )


def _trend_terms(score: Floats, fewest: int) -> Floats:
    """A line in the score, and bends in its rank, which cannot run away in the tails."""
    ranks = weighted.mid_ranks(score.round(9), np.ones(len(score))) - 0.5
    terms = [np.ones(len(score)), score.clip(-4, 4), ranks**2, ranks, ranks**3]
    return np.column_stack(terms[: 1 + fewest // _ROWS_PER_COEFFICIENT])
