"""mutatis scm."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from mutatis.cli.assignments import assignments
from mutatis.cli.options import CausalOptions, Several, Text
from mutatis.cli.printing import note, show, wrote_files
from mutatis.errors import InputError

Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]


def scm(
    file: Path | None = None,
    /,
    *,
    options: CausalOptions | None = None,
    out: Path | None = None,
    do: Several = None,
    rows: Path | None = None,
    draws: Count = None,
    samples: Count = None,
    group: Several = None,
    to: Text = None,
) -> None:
    """Fit a structural causal model, say how well it fits, and write what follows from it.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file to learn from. A model written wholly by hand needs none.
    out
        The folder for the results. Without it, the findings are only printed.
    do
        COLUMN=VALUE sets a column, and writes each row's counterfactual. Repeatable.
    rows
        A file of other rows for --do. By default, those of FILE.
    draws
        With --do, also write each row's distribution of counterfactuals, from this many draws.
    samples
        Write this many new rows, and as many under --do.
    group
        Show where a change of this column gives other counterfactuals than transport does.
    to
        With --group, compare the moves to this group only.
    """
    from mutatis.files import refuse_overwrite, write_files
    from mutatis.intervening import FILES, Results
    from mutatis.tables.frames import as_frame, as_list, require_columns
    from mutatis.tables.roles import using_jobs

    options, settings = options or CausalOptions(), assignments("--do", do)
    for given, needed, message in [
        (do or samples, out, "--do and --samples write files. Give --out."),
        (rows or draws, do, "--rows and --draws are for counterfactuals. Give --do."),
        (to, group, "--to is for the comparison with transport. Give --group."),
        (group or not options.scm, file, "Give the FILE to learn from."),
        (not file, samples or rows, "Without a FILE, give --samples, or --rows and --do."),
        (draws, file or rows, "--draws needs rows. Give a FILE or --rows."),
    ]:
        if given and not needed:
            raise InputError(message)
    inputs = options.inputs(file, rows)
    refuse_overwrite([out / name for name in FILES] if out else [], inputs)
    results = Results(options.causal_model())
    table = options.read(file).frame if file else None
    with using_jobs(options.n_jobs):
        if table is not None:
            require_columns(as_frame(table), as_list(options.id), "given as --id")
            results.fit(table)
        if samples:
            results.sample(samples, settings)
        if settings and (file or rows):
            results.intervene(options.read(rows).frame if rows else table, settings, draws)
        if group:
            results.compare(table, group, to, options.id)
    if out:
        write_files({out / name: data for name, data in results.files.items()}, inputs=inputs)
    show(*"\n\n".join(results.notes).split("\n"))
    if out and results.files:
        # They are kept, as they may answer another question about the same model.
        earlier = [name for name in FILES if name not in results.files and (out / name).exists()]
        note(*(f"{out / name} is from an earlier run." for name in earlier))
        wrote_files(out, results.files)
