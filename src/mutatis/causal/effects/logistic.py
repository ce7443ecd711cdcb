"""The classical propensity score: a logistic regression with no penalty."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

from mutatis.arrays import Floats, Mask
from mutatis.causal.effects.terms import orthonormal
from mutatis.errors import InputError

# The coefficient of a level that only one group has grows without end.
_MOST_LOG_ODDS = 15.0
_MOST_SCORE = 30.0  # a mistyped cell can put a row any distance away


@dataclass(frozen=True, eq=False)
class Logistic:
    basis: Floats
    treated: Mask
    log_odds: Floats

    @classmethod
    def fit(cls, covariates: Floats, treated: Mask) -> "Logistic":
        basis = orthonormal(covariates)
        model = LogisticRegression(
            C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-10
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about separation, which is judged below
            log_odds = model.fit(basis, treated).decision_function(basis)
        if log_odds[treated].min() > log_odds[~treated].max():
            raise InputError(
                f"The groups do not overlap: a logistic regression on {basis.shape[1] - 1:,} "
                f"terms tells all {len(treated):,} rows apart, so nobody has a counterpart. "
                "Adjust for fewer columns, or find rows of both groups that are alike."
            )
        return cls(basis, treated, log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))

    @property
    def chances(self) -> Floats:
        return special.expit(self.log_odds)

    @property
    def score(self) -> Floats:
        """The log-odds in standard deviations, which is the unit of calipers and bandwidths.

        Rows in which one group is certain do not count towards the deviation.
        """
        uncertain = self.log_odds[np.abs(self.log_odds) < _MOST_LOG_ODDS]
        spread = uncertain.std()
        score = (self.log_odds - uncertain.mean()) / (spread if spread > 1e-8 else 1.0)
        return score.clip(-_MOST_SCORE, _MOST_SCORE)

    def influence(self, slope: Floats) -> Floats:
        """How each row moves an estimate, given the estimate's slope in the coefficients."""
        chances = self.chances
        information = self.basis.T @ (self.basis * (chances * (1 - chances))[:, None])
        direction = np.linalg.pinv(information, rcond=1e-8, hermitian=True) @ slope
        return (self.basis @ direction) * (self.treated - chances)
