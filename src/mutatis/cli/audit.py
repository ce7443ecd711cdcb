"""mutatis audit, and mutatis demo."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mutatis.cli.model_files import load_model, model_path
from mutatis.cli.options import Switch, TableOptions, Text


def audit(
    file: Path,
    /,
    *,
    options: TableOptions,
    out: Path,
    outcome: str | None = None,
    model: str | None = None,
    favorable: Annotated[
        list[str] | None, Parameter(negative=(), json_list=False, allow_leading_hyphen=True)
    ] = None,
    threshold: float | None = None,
    lower_is_better: Switch = False,
    truth: str | None = None,
    reference: Text = None,
) -> None:
    """Audit the decisions, scores or amounts in a table, or a model's answers for it.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file.
    out
        The folder for the results.
    outcome
        The column to audit. Give this or --model.
    model
        FILE.py:NAME, a fitted estimator or a function of a pandas table. The file is run.
    favorable
        The good decision. Repeatable.
    threshold
        The score from which the outcome is favorable.
    lower_is_better
        Scores below the threshold are the favorable ones.
    truth
        The column of what really happened.
    reference
        Compare each group with this one only.
    """
    import mutatis
    from mutatis.files import refuse_overwrite
    from mutatis.result import FILES

    inputs = options.inputs(file, model_path(model) if model else None)
    refuse_overwrite([out / name for name in FILES], inputs)
    result = mutatis.audit(
        options.read(file).frame,
        outcome=outcome,
        model=load_model(model) if model else None,
        favorable=favorable,
        threshold=threshold,
        lower_is_better=lower_is_better,
        truth=truth,
        id=options.id,
        reference=reference,
        method=options.method,
        **options.roles(),
    )
    result.save(out, inputs=inputs)
    print(f"{result}\n\nWrote {', '.join(FILES)} in {out}.")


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
    print(f"$ mutatis audit {file} {options} --out {out}\n")
    table = TableOptions(group=["sex"], id="applicant")
    audit(file, options=table, out=out, outcome="score", threshold=THRESHOLD)
