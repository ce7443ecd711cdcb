"""The methods by name, each run behind the checks that it needs."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from mutatis.causal.effects import neighbours, regression, strata, weighting
from mutatis.causal.effects.diagnostics import cautions
from mutatis.causal.effects.estimates import Estimate, Settings
from mutatis.causal.effects.overlap import require_overlap
from mutatis.causal.effects.study import Study
from mutatis.errors import InputError
from mutatis.tables.frames import suggestion

METHODS: dict[str, Callable[[Study, Settings], Estimate]] = {
    "doubly-robust": weighting.doubly_robust,
    "ipw": weighting.ipw,
    "stratification": strata.stratification,
    "exact": strata.exact,
    "nearest": neighbours.nearest,
    "kernel": neighbours.kernel,
    "least-squares": regression.least_squares,
    "difference": regression.difference,
}
_RANGES = {
    "level": (0.5, 0.9999),
    "neighbours": (1, 1000),
    "caliper": (1e-9, 100),
    "bandwidth": (0.001, 100),
    "trim": (1e-6, 0.4),
}
_ONLY_FOR = {"neighbours": ["nearest"], "caliper": ["nearest", "kernel"], "bandwidth": ["kernel"]}


def check_settings(method: str, settings: Settings, trim: float | None) -> None:
    if method not in list(METHODS):
        raise InputError(f"There is no method {method!r}. {suggestion(method, list(METHODS))}")
    if settings.estimand not in ("ate", "att"):
        raise InputError(
            f"estimand is {settings.estimand!r}. Choose 'ate' for the average effect on "
            "everybody, or 'att' for that on the treated."
        )
    given: dict[str, Any] = settings._asdict() | {"trim": trim}
    for name, (low, high) in _RANGES.items():
        value = given[name]
        if value == Settings._field_defaults.get(name):
            continue
        kind, noun = (Integral, "whole number") if name == "neighbours" else (Real, "number")
        if not (isinstance(value, kind) and low <= given[name] <= high):
            raise InputError(f"{name} is {value!r}. Give a {noun} from {low:g} to {high:g}.")
        if method not in _ONLY_FOR.get(name, METHODS):
            raise InputError(
                f"The method {method!r} takes no {name}. "
                f"Leave it out, or choose the method {' or '.join(_ONLY_FOR[name])}."
            )


def run(study: Study, method: str, settings: Settings) -> tuple[Estimate, list[str]]:
    """The estimate, and reasons for caution."""
    target = study.target(settings.estimand)
    # Rows with equal covariates overlap by construction, and need no model.
    by_cell = method == "exact" or (method == "stratification" and strata.all_match(study, target))
    modelled = method != "difference" and not by_cell
    # A caliper is itself a way out: only the rows that it keeps need counterparts.
    beyond = require_overlap(study, target) if modelled and not settings.caliper else 0
    estimate = METHODS[method](study, settings)
    if settings.caliper:
        beyond = require_overlap(study, estimate.target)
    is_linear = modelled and method != "doubly-robust"
    return estimate, list(cautions(study, estimate, beyond, is_linear=is_linear))
