"""mutatis audit, and mutatis demo."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from mutatis.cli.model_files import model_path
from mutatis.cli.options import Switch, TableOptions, Text, Values, on_cluster
from mutatis.cli.printing import note, show, wrote_files

BELOW_THE_RATIO = 1


def audit(
    file: Path,
    /,
    *,
    options: TableOptions,
    out: Path,
    outcome: str | None = None,
    model: str | None = None,
    favorable: Values = None,
    threshold: float | None = None,
    lower_is_better: Switch = False,
    truth: str | None = None,
    favorable_truth: Values = None,
    reference: Text = None,
    fail_under: Annotated[float | None, Parameter(validator=validators.Number(gt=0, lte=1))] = None,
) -> int:
    """Audit the decisions, scores or amounts in a table, or a model's answers for it.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file, or a folder of Parquet files.
    out
        The folder for the results.
    outcome
        The column to audit. Give this or --model.
    model
        FILE.py:NAME, a fitted estimator or a function of a pandas table (the file is run), or the
        model.mutatis that `mutatis train` wrote.
    favorable
        The good decision. Repeatable.
    threshold
        The score from which the outcome is favorable.
    lower_is_better
        Scores below the threshold are the favorable ones.
    truth
        The column of what really happened.
    favorable_truth
        The truth that deserves the good decision. Repeatable.
    reference
        Compare each group with this one only.
    fail_under
        Exit with 1 if the lowest impact ratio is under this, or undefined. Errors exit with 2.
    """
    import mutatis
    from mutatis.files import LoadedTable, refuse_other_folder, refuse_overwrite
    from mutatis.report.source import Source
    from mutatis.report.wording import Wording
    from mutatis.result import FILES, FOLDER_FILES

    inputs = options.inputs(file, model_path(model) if model else None)
    names = FOLDER_FILES if file.is_dir() else FILES
    refuse_overwrite([out / name for name in names], inputs)
    if file.is_dir():
        refuse_other_folder(out / names[-1])
    method = options.counterfactual_method()
    decider = options.load(model) if model else None
    with on_cluster(options.cluster):
        table = options.open_folder(file, options.n_jobs) if file.is_dir() else options.read(file)
        result = mutatis.audit(
            table.frame if isinstance(table, LoadedTable) else table,
            outcome=outcome,
            model=decider,
            favorable=favorable,
            threshold=threshold,
            lower_is_better=lower_is_better,
            truth=truth,
            favorable_truth=favorable_truth,
            id=options.id,
            reference=reference,
            method=method,
            **options.roles(),
        )
    if isinstance(table, LoadedTable):
        result.source = Source(table.sha256, file.name)
    result.save(out, inputs=inputs)
    print(result)
    wrote_files(out, names)
    if fail_under is None or result.reaches_impact_ratio(fail_under):
        return 0
    why = Wording(result.findings).lowest_ratio()
    note(f"mutatis: --fail-under {fail_under:g} is not met. {why}")
    return BELOW_THE_RATIO


def demo(*, out: Path = Path("mutatis-demo")) -> None:
    """Audit a made-up table of loan applications.

    Parameters
    ----------
    out
        The folder for the table and the results.
    """
    from mutatis.demo import THRESHOLD, loan_table
    from mutatis.errors import InputError
    from mutatis.files import csv_text, write_files

    file, contents = out / "loans.csv", csv_text(loan_table()).encode()
    if file.exists() and file.read_bytes() != contents:
        raise InputError(f"{file} exists and is not the demo's table. Choose another --out.")
    write_files({file: contents})
    options = f"--group sex --outcome score --threshold {THRESHOLD} --id applicant"
    show(f"$ mutatis audit {file} {options} --out {out}", "")
    table = TableOptions(group=["sex"], id="applicant")
    audit(file, options=table, out=out, outcome="score", threshold=THRESHOLD)
