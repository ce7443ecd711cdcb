"""mutatis counterfactuals."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mutatis.cli.options import Switch, TableOptions, on_cluster
from mutatis.cli.printing import show, wrote_rows


def counterfactuals(
    file: Path,
    /,
    *,
    options: TableOptions,
    to: Annotated[str, Parameter(allow_leading_hyphen=True)],
    out: Path,
    rows: Path | None = None,
    rule: str | None = None,
    counterparts: Switch = False,
) -> None:
    """Write each row as it would be in another group.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file to learn from.
    to
        The group to move to. Write a crossed group as "Female / Black".
    out
        The CSV file to write.
    rows
        A file of other rows to move. By default, those of FILE.
    rule
        The map: auto, identity, shift, scale, axiswise, quantile, gaussian, displacement,
        entropic, flow, lipschitz or thesis.
    counterparts
        Write each row's real partner from FILE instead.
    """
    from mutatis.counterfactuals.methods import counterfactual_model
    from mutatis.files import csv_text, refuse_overwrite, write_files
    from mutatis.report.text import column_lines

    inputs = options.inputs(file, rows)
    refuse_overwrite([out], inputs)
    roles = options.roles() | {"ignore": options.with_id(options.ignore)}
    model = counterfactual_model(
        options.counterfactual_method(), roles | ({"rule": rule} if rule else {})
    )
    table = options.read(file).frame
    wanted = options.read(rows).frame if rows else table
    model.fit(table)
    total = len(wanted)
    wanted = wanted[model.has_counterpart(wanted, to)]
    with on_cluster(options.cluster):
        moved = (model.counterparts if counterparts else model.counterfactuals)(wanted, to)
    write_files({out: csv_text(moved)}, inputs=inputs)
    show(*column_lines(model.columns_))
    if len(moved) < total:
        print(f"Rows left out: {total - len(moved):,} (unknown group, or no counterpart).")
    wrote_rows(out, len(moved))
