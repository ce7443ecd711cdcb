"""Inverse propensity weighting, alone and with a model of the outcome."""

from functools import partial

import numpy as np

from mutatis.arrays import Floats
from mutatis.causal.effects.estimates import Estimate, Settings, normalised
from mutatis.causal.effects.study import Study
from mutatis.errors import InputError

_FEWEST_TO_LEARN_FROM = 10


def ipw(study: Study, settings: Settings) -> Estimate:
    """With normalised weights, and errors that allow for the propensity being estimated."""
    chances = study.logistic.chances
    weights = _inverse_weights(study, chances, settings.estimand)
    residuals, value = _centred(study, study.outcome, weights)
    pulls = study.sign * weights * residuals
    log_weight_slope = (
        1.0 * ~study.treated if settings.estimand == "att" else chances - study.treated
    )
    through_model = study.logistic.influence((pulls * log_weight_slope) @ study.logistic.basis)
    return Estimate(
        value,
        (pulls + through_model) / np.maximum(1 - weights, 1e-6),
        weights,
        study.target(settings.estimand),
        "inverse weighting by a logistic propensity",
        chances,
    )


def doubly_robust(study: Study, settings: Settings) -> Estimate:
    """Predicted effects, corrected by the inversely weighted errors of the predictions."""
    if (fewest := min(arm.sum() for arm in study.arms)) < _FEWEST_TO_LEARN_FROM:
        raise InputError(
            f"One group has {fewest} rows, and the doubly robust method needs "
            f"{_FEWEST_TO_LEARN_FROM} to learn from. Choose the method least-squares or exact."
        )
    # The treated rows' own outcomes need no model when only they are averaged over.
    with_it = [study.outcome] * 2 if settings.estimand == "att" else study.expected_treated
    best, rough = map(partial(_corrected, study, settings), study.expected_control, with_it)
    # If a better model still moves the estimate, then the next one might move it as far again.
    return best._replace(slack=abs(best.value - rough.value))


def _corrected(study: Study, settings: Settings, without: Floats, with_it: Floats) -> Estimate:
    target, chances = study.target(settings.estimand), _bounded(study)
    weights = _inverse_weights(study, chances, settings.estimand)
    errors = study.outcome - np.where(study.treated, with_it, without)
    residuals, correction = _centred(study, errors, weights)
    gains = with_it - without
    mean_gain = gains[target].mean()
    influence = study.sign * weights * residuals + target * (gains - mean_gain) / target.sum()
    return Estimate(
        float(mean_gain + correction),
        influence / np.maximum(1 - weights, 1e-6),
        weights,
        target,
        "doubly robust weighting, with flexible models of the treatment and the outcome",
        chances,
        np.where(study.treated, without, np.where(target, with_it, np.nan)),
    )


def _inverse_weights(study: Study, chances: Floats, estimand: str) -> Floats:
    own = np.where(study.treated, chances, 1 - chances)
    return normalised((chances if estimand == "att" else 1) / own, study.treated)


def _centred(study: Study, values: Floats, weights: Floats) -> tuple[Floats, float]:
    """The values less their group's weighted mean, and the difference of the two means."""
    control, treated = (weights[arm] @ values[arm] for arm in study.arms)
    return values - np.where(study.treated, treated, control), float(treated - control)


def _bounded(study: Study) -> Floats:
    """Keep one wrong prediction from outweighing a group. The bound vanishes as rows are added."""
    count, share = len(study.rows), study.treated.mean()
    bound = min(0.2, 10 / (np.sqrt(count) * np.log(count)))
    return study.propensity.clip(bound * share, 1 - bound * (1 - share))
