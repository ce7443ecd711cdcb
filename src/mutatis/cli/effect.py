"""mutatis effect."""

from pathlib import Path
from typing import Literal

from mutatis.cli.options import Cluster, FileOptions, Jobs, Seed, Several, Text, on_cluster
from mutatis.cli.printing import wrote_files

Method = Literal[
    "doubly-robust",
    "ipw",
    "stratification",
    "exact",
    "nearest",
    "kernel",
    "least-squares",
    "difference",
]


def effect(
    file: Path,
    /,
    *,
    treatment: str,
    outcome: str,
    adjust: Several = None,
    ignore: Several = None,
    method: Method = "doubly-robust",
    estimand: Literal["ate", "att"] = "ate",
    treated: Text = None,
    control: Text = None,
    favorable: Text = None,
    counts: str | None = None,
    neighbours: int = 1,
    caliper: float | None = None,
    bandwidth: float | None = None,
    trim: float | None = None,
    level: float = 0.95,
    random_state: Seed = 0,
    n_jobs: Jobs = None,
    out: Path | None = None,
    cluster: Cluster = None,
    options: FileOptions | None = None,
) -> None:
    """Estimate the average effect of a treatment, with other columns held fixed.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file.
    treatment
        The column that says who was treated.
    outcome
        A column of numbers, or of labels whose rate is compared.
    adjust
        A column to adjust for. Repeatable. By default, all the others.
    ignore
        A column to leave out. Repeatable.
    method
        The estimator.
    estimand
        The average over everybody (ate), or over the treated (att).
    treated
        The treatment's value for the treated, unless it is evident.
    control
        Its value for the controls, if it has more than two.
    favorable
        The outcome's label whose rate is compared, unless it is evident.
    counts
        A column that says for how many people each row stands.
    neighbours
        How many rows the method nearest matches each row to.
    caliper
        Leave out rows with no match this close, in standard deviations of the propensity's
        log-odds. 0.2 is customary.
    bandwidth
        The kernel's reach, in the same unit.
    trim
        Leave out rows with less than this chance of being in a group that they need.
    level
        Of the interval.
    out
        The folder for the results. Without it, the findings are only printed.
    """
    from mutatis.causal import effects
    from mutatis.causal.effects.result import FILES
    from mutatis.files import refuse_overwrite

    options = options or FileOptions()
    inputs = options.inputs(file)
    refuse_overwrite([out / name for name in FILES] if out else [], inputs)
    with on_cluster(cluster):
        result = effects.effect(
            options.read(file).frame,
            treatment=treatment,
            outcome=outcome,
            adjust=adjust,
            method=method,
            estimand=estimand,
            treated=treated,
            control=control,
            favorable=favorable,
            ignore=options.with_id(ignore),
            categorical=options.categorical or [],
            counts=counts,
            neighbours=neighbours,
            caliper=caliper,
            bandwidth=bandwidth,
            trim=trim,
            level=level,
            random_state=random_state,
            n_jobs=n_jobs,
        )
    print(result)
    if out:
        result.save(out, inputs=inputs)
        wrote_files(out, FILES)
