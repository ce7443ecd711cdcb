"""`effect`: read the table, run a method, and gather the result."""

from dataclasses import replace
from typing import Any

import numpy as np

from mutatis import weighted
from mutatis.causal.effects import methods, overlap
from mutatis.causal.effects.diagnostics import balance
from mutatis.causal.effects.estimates import Estimate, Settings, interval
from mutatis.causal.effects.reading import group_labels, read_study
from mutatis.causal.effects.result import Effect, Group
from mutatis.causal.effects.study import Study
from mutatis.errors import InputError
from mutatis.progress import reporting
from mutatis.tables.frames import Names, as_frame, as_list, require_columns
from mutatis.tables.roles import Roles, using_jobs


def effect(
    table: Any,
    *,
    treatment: str,
    outcome: str,
    adjust: Names | None = None,
    method: str = "doubly-robust",
    estimand: str = "ate",
    treated: Any = None,
    control: Any = None,
    favorable: Any = None,
    ignore: Names = (),
    categorical: Names = (),
    counts: str | None = None,
    neighbours: int = 1,
    caliper: float | None = None,
    bandwidth: float | None = None,
    trim: float | None = None,
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Effect:
    """Estimate the average effect of a treatment, with the covariates held fixed.

    The estimate is causal only if the covariates hold every common cause of the treatment and
    the outcome, which no table can show. What acts through a covariate is not counted.

    Parameters
    ----------
    table : pandas, polars or Arrow table
    treatment : str
        A column with two values. Rows that lack it, or the outcome, are left out and counted.
    outcome : str
        A column of numbers, or of labels whose rate is compared.
    adjust : list of str, optional
        The covariates. By default, every other column but identifiers, free text, constants
        and restatements of the outcome. A gap counts as a value of its own.
    method : str, default "doubly-robust"
        Or "ipw", "stratification", "exact", "nearest", "kernel", "least-squares", "difference".
    estimand : {"ate", "att"}
        The average over everybody, or over the treated.
    treated, control : optional
        The treatment's values, unless they are evident, as 1 and 0 or yes and no are.
    favorable : optional
        The outcome's label whose rate is compared, unless it is evident.
    ignore : list of str
        Columns that play no part.
    categorical : list of str
        Columns of codes, to be read as categories.
    counts : str, optional
        A column that says for how many people each row stands.
    neighbours : int, default 1
        How many rows "nearest" matches each row to.
    caliper : float, optional
        For "nearest" and "kernel": leave out rows with no match this close, in standard
        deviations of the propensity's log-odds. 0.2 is customary.
    bandwidth : float, optional
        The kernel's reach, in the same unit. By default it shrinks as rows are added.
    trim : float, optional
        Leave out rows with less than this chance of being in a group that they need.
    level : float, default 0.95
        Of the interval.
    random_state : int, default 0
        Seeds the split into parts on which the flexible models are fitted.
    n_jobs, progress
        As in `mutatis.audit`.

    Returns
    -------
    Effect

    Raises
    ------
    InputError
        If the groups do not overlap, or an argument cannot be used.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame(
    ...     {"ill": [0, 0, 0, 1, 1, 1], "drug": [0, 0, 1, 0, 1, 1], "days": [2, 2, 1, 9, 8, 8]}
    ... )
    >>> result = effect(table, treatment="drug", outcome="days", method="stratification")
    >>> round(result.difference, 2), result.estimate
    (1.33, -1.0)
    """
    settings = Settings(estimand, level, neighbours, caliper, bandwidth)
    methods.check_settings(method, settings, trim)
    frame = as_frame(table)
    named = {"treatment": [treatment], "outcome": [outcome], "counts": counts, "adjust": adjust}
    _check_names(frame, named)
    labels = group_labels(frame.get_column(treatment), treated, control)
    roles = Roles(group=treatment, features=adjust, ignore=ignore, categorical=categorical)
    roles = replace(roles, compare=labels, random_state=random_state)
    with reporting("Estimating the effect", progress) as report, using_jobs(n_jobs):
        study, meaning, columns, left_out = read_study(frame, roles, outcome, favorable, counts)
        _require_two_each(study, labels)
        if not study.terms:
            method, settings = "difference", Settings(estimand, level)
        elif trim:
            kept = overlap.trimmed(study, estimand, trim)
            study, left_out["trimmed"] = study.take(kept), int((~kept).sum())
            overlap.require_survivors(study, left_out["trimmed"])
        report("comparing the groups")
        estimate, notes = methods.run(study, method, settings)
    left_out["no match"] = int(study.target(estimand).sum() - estimate.target.sum())
    groups = _groups(study, estimate, labels)
    return Effect(
        treatment=treatment,
        outcome=meaning,
        is_rate=study.is_rate,
        method=method,
        description=estimate.basis,
        estimand=estimand,
        estimate=estimate.value,
        interval=interval(study, estimate, level),
        level=float(level),
        standard_error=estimate.standard_error,
        difference=groups["treated"].mean - groups["control"].mean,
        n=int(estimate.target.sum()),
        groups=groups,
        columns=columns,
        left_out={reason: count for reason, count in left_out.items() if count},
        notes=notes,
        _balance=balance(study, estimate.weights),
        _people=_people(study, estimate),
        _like=frame.head(0),
    )


def _check_names(frame: Any, named: dict[str, Any]) -> None:
    roles: dict[str, str] = {}
    for role, names in named.items():
        require_columns(frame, as_list(names), f"given as {role}")
        for name in as_list(names):
            if roles.setdefault(name, role) != role:
                raise InputError(
                    f"Column {name!r} is given as both {roles[name]} and {role}. Choose one."
                )


def _require_two_each(study: Study, labels: tuple[str, str]) -> None:
    for value, arm in zip(labels, study.arms, strict=True):
        if arm.sum() < 2:
            raise InputError(
                f"Among the {len(arm):,} usable rows, {arm.sum()} have the treatment {value!r}. "
                "Each group needs two or more."
            )


def _groups(study: Study, estimate: Estimate, labels: tuple[str, str]) -> dict[str, Group]:
    control, treated = (
        Group(
            value,
            int(arm.sum()),
            float(study.outcome[arm].mean()),
            weighted.effective_size(estimate.weights[arm]),
        )
        for value, arm in zip(labels, study.arms, strict=True)
    )
    return {"treated": treated, "control": control}


def _people(study: Study, estimate: Estimate) -> dict[str, Any]:
    columns = {
        "row": study.rows,
        "treated": study.treated,
        "outcome": study.outcome,
        "propensity": estimate.propensity,
        "weight": estimate.weights,
        "counterfactual_outcome": estimate.counterfactual,
    }
    unknown = np.full(len(study.rows), np.nan)
    return {name: unknown if cells is None else cells for name, cells in columns.items()}
