"""The front door for audits."""

from functools import partial
from pathlib import Path
from typing import Any, overload

from threadpoolctl import threadpool_limits

from mutatis.auditing.folders import audit_folder
from mutatis.auditing.run import run_audit
from mutatis.auditing.setup import Subject, prepare
from mutatis.auditing.truth import read_truth
from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.methods import counterfactual_model
from mutatis.files.folders import Folder, open_folder
from mutatis.progress import reporting
from mutatis.report.people_parts import people_parts
from mutatis.result import AuditResult, FolderAuditResult
from mutatis.tables.frames import Names, as_frame, as_list


@overload
def audit(table: str | Path | Folder, *, group: Names, **options: Any) -> FolderAuditResult: ...
@overload
def audit(table: object, *, group: Names, **options: Any) -> AuditResult: ...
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
) -> AuditResult | FolderAuditResult:
    """Find who would have been treated otherwise in another group, and through which features.

    It compares the people in this table. It does not show what caused a difference.

    Parameters
    ----------
    table : pandas, polars or Arrow table, or a path
        A folder of Parquet files is audited a part at a time, and gives a `FolderAuditResult`.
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
        `scale`, `column_weights`, `random_state`, `n_jobs` and `device`, as in `Roles`.

    Examples
    --------
    >>> from mutatis.demo import loan_table
    >>> result = audit(loan_table(), group="sex", outcome="score", threshold=600, id="applicant")
    >>> list(result.to_dict()["groups"])
    ['Female', 'Male']
    """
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
    del settings["n_jobs"], settings["device"]  # they say where, not what
    # BLAS threads spin between calls, which would starve the solver's and the trees' own.
    with reporting("Auditing", progress) as report, threadpool_limits(1, "blas"):
        if isinstance(table, str | Path):
            text = as_list(counterfactuals.categorical) + as_list(id)
            table = open_folder(table, text=text, n_jobs=counterfactuals.n_jobs)
        if isinstance(table, Folder):
            findings, verdicts, everyone = audit_folder(
                table, subject, counterfactuals, reference, settings, report
            )
            parts = partial(
                people_parts, table, verdicts, everyone.population, everyone.outcome, id
            )
            return FolderAuditResult(findings, parts, counterfactuals, table)
        evidence = prepare(as_frame(table), subject, counterfactuals)
        truths = read_truth(evidence, truth, favorable_truth)
        findings, people = run_audit(counterfactuals, evidence, truths, reference, settings, report)
    return AuditResult(findings, people, counterfactuals, evidence.outcome, id)
