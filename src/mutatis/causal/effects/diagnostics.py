"""How alike the groups are before and after adjustment, and what should temper the estimate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.causal.effects.estimates import Estimate
from mutatis.causal.effects.study import Study

BALANCED = 0.1  # the customary bound on a standardised difference
_FEW_ROWS = 30
_THIN_SHARE = 0.05


class Balance(NamedTuple):
    """A term's means, and treated minus control in the groups' pooled standard deviation."""

    column: str
    level: str | None
    treated_before: float
    control_before: float
    treated_after: float
    control_after: float
    before: float
    after: float


def balance(study: Study, weights: Floats) -> list[Balance]:
    table, (control, treated) = [], study.arms
    for term, cells in zip(study.terms, study.covariates.T, strict=True):
        before = float(cells[treated].mean()), float(cells[control].mean())
        after = tuple(weighted.mean(cells[arm], weights[arm]) for arm in (treated, control))
        pooled = np.sqrt(np.mean([cells[arm].var(ddof=1) for arm in study.arms]))
        unit = float(pooled or cells.std()) if np.ptp(cells) else np.inf
        gaps = [(first - second) / unit for first, second in (before, after)]
        table.append(Balance(*term, *before, *after, *gaps))
    return table


def cautions(study: Study, estimate: Estimate, beyond: int, *, is_linear: bool) -> Iterator[str]:
    """`beyond` rows lie past the other group, and a linear method assumes a shape."""
    if beyond >= max(_THIN_SHARE * estimate.target.sum(), 10):
        yield (
            f"Overlap is thin: {beyond:,} rows have a more extreme propensity than the other "
            "group reaches. Their effect is extrapolated, which the interval does not allow for."
        )
    for name, arm in zip(("control", "treated"), study.arms, strict=True):
        size = weighted.effective_size(estimate.weights[arm])
        if size < _FEW_ROWS:
            yield f"The {name} rows count for only {size:.0f}, so the interval is rough."
    if is_linear and _is_curved(study):
        yield (
            "The treatment depends on the covariates in a way that a linear model misses, so "
            "this estimate may be far off. Use the doubly robust method."
        )


def _is_curved(study: Study) -> bool:
    """Whether flexible models clearly predict the treatment better, even for unseen rows."""
    plain, flexible = (
        (study.treated - chances) ** 2 for chances in (study.logistic.chances, study.propensity)
    )
    gains = plain - flexible
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))
