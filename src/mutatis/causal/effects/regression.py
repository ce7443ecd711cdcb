"""The two customary baselines: the plain difference, and least squares."""

import numpy as np

from mutatis.causal.effects.estimates import Estimate, Settings, normalised
from mutatis.causal.effects.study import Study
from mutatis.causal.effects.terms import orthonormal
from mutatis.errors import InputError
from mutatis.metrics import intervals


def difference(study: Study, settings: Settings) -> Estimate:
    weights = normalised(np.ones(len(study.rows)), study.treated)
    control, treated = (
        intervals.Mean.of(study.outcome[arm], weights[arm], is_rate=study.is_rate)
        for arm in study.arms
    )
    residuals = study.outcome - np.where(study.treated, treated.value, control.value)
    return Estimate(
        treated.value - control.value,
        study.sign * weights * residuals / np.sqrt(1 - weights),
        weights,
        study.target(settings.estimand),
        "the difference of means, with no adjustment",
        interval=intervals.difference(control, treated, settings.level),
    )


def least_squares(study: Study, settings: Settings) -> Estimate:
    """The treatment's coefficient, by way of what the covariates leave of it, with HC3 errors."""
    basis = orthonormal(study.covariates)
    count, width = basis.shape
    both = np.column_stack([study.treated, study.outcome])
    treatment, outcome = (both - basis @ (basis.T @ both) / count).T
    if treatment @ treatment < 1e-8 or count <= width + 1:
        raise InputError(
            f"The groups do not overlap: with {count:,} rows, the {width - 1:,} terms of the "
            "covariates leave nothing to tell the effect by. Adjust for fewer columns."
        )
    pulls = treatment / (treatment @ treatment)
    value = pulls @ outcome
    leverage = (basis**2).sum(axis=1) / count + pulls * treatment
    return Estimate(
        float(value),
        pulls * (outcome - value * treatment) / np.maximum(1 - leverage, 1e-6),
        study.sign * pulls,
        study.target(settings.estimand),
        "least squares, which takes the effect to be the same for all",
    )
