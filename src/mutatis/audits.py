"""The front door for audits."""

from typing import Any

from threadpoolctl import threadpool_limits

from mutatis.auditing.run import run_audit
from mutatis.auditing.setup import Subject, prepare
from mutatis.auditing.truth import read_truth
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.methods import counterfactual_model
from mutatis.progress import reporting
from mutatis.result import AuditResult
from mutatis.tables.frames import Names, as_frame


def audit(
    table: Any,
    *,
    group: Names,
    outcome: str | None = None,
    model: Any = None,
    favorable: Any = None,
    threshold: float | None = None,
    lower_is_better: bool = False,
    truth: str | None = None,
    favorable_truth: Any = None,
    id: str | None = None,
    reference: Any = None,
    method: str | CounterfactualModel = "transport",
    progress: bool = True,
    **roles: Any,
) -> AuditResult:
    """Find who would have been treated otherwise in another group, and through which features.

    It compares the people in this table. It does not show what caused a difference.

    Parameters
    ----------
    table : pandas, polars or Arrow table
    group : str or list of str
        The protected column, or several whose combinations form the groups.
    outcome : str, optional
        The column of decisions, scores, amounts or classes. Give this or `model`.
    model : fitted estimator or callable, optional
        Asked about the table's rows and about counterfactual ones.
    favorable : value or list of values, optional
        The good decision. Needed unless the labels are as plain as 0/1 or yes/no.
    threshold : float, optional
        Makes the outcome a score, favorable at or above this value.
    lower_is_better : bool, default False
        A score is then favorable below the threshold, and 0 is the favorable one of 0 and 1.
    truth : str, optional
        The column of what really happened. It is not a feature. Decisions are judged against it.
    favorable_truth : value or list of values, optional
        The truth that deserves the favorable decision. Needed unless the truth has the decision's
        labels, or plain ones such as 0/1.
    id : str, optional
        A column that identifies people. It is copied into `people`.
    reference : optional
        Compare each group with this one only, in both directions. By default, with all.
    method : str or CounterfactualModel, default "transport"
        Or "commutative", "entropic", "structural" (with `parents` or `scm`), "nearest",
        "independent", "ceteris-paribus", or an unfitted model.
    progress : bool, default True
        Whether a long audit reports on standard error.
    **roles
        `hold`, `ignore`, `features`, `weights`, `categorical`, `ordered`, `cuts`, `compare`,
        `scale`, `column_weights`, `random_state` and `n_jobs`, as in `Roles`.

    Examples
    --------
    >>> from mutatis.demo import loan_table
    >>> result = audit(loan_table(), group="sex", outcome="score", threshold=600, id="applicant")
    >>> list(result.to_dict()["groups"])
    ['Female', 'Male']
    """
    frame = as_frame(table)
    subject = Subject(
        outcome, model, favorable, threshold, lower_is_better, truth, id, favorable_truth
    )
    counterfactuals = counterfactual_model(method, {"group": group, **roles})
    settings = {
        **vars(subject),
        "model": None if model is None else getattr(model, "__name__", type(model).__name__),
        "reference": reference,
        "method": type(counterfactuals).__name__,
        **counterfactuals.get_params(),
    }
    del settings["n_jobs"]  # it changes no result
    # BLAS threads spin between calls, which would starve the solver's and the trees' own.
    with reporting("Auditing", progress) as report, threadpool_limits(1, "blas"):
        evidence = prepare(frame, subject, counterfactuals)
        truths = read_truth(evidence, truth, favorable_truth)
        findings, people = run_audit(counterfactuals, evidence, truths, reference, settings, report)
    return AuditResult(findings, people, counterfactuals, evidence.outcome, id)
