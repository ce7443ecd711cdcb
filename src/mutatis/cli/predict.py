"""mutatis predict."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from mutatis.cli.options import Several, TableOptions


def predict(
    file: Path,
    /,
    *,
    model: Path,
    out: Path,
    id: str | None = None,
    categorical: Several = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    dayfirst: bool | None = None,
    config: Annotated[Path | None, Parameter(allow_config=False)] = None,
) -> None:
    """Apply a saved model to each row of a table.

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file with the model's input columns, in any order.
    model
        The model.mutatis that `mutatis train` wrote.
    out
        The CSV file to write.
    id
        A column that identifies people, to copy beside the predictions.
    categorical
        A column to read as text, beside those that were in training. Repeatable.
    sheet
        The workbook's sheet, by name or position.
    decimal
        The decimal mark, if the file does not show it.
    dayfirst
        Whether 01/02/2024 is in February, if the file does not show it.
    config
        A TOML file of these options. The command line wins over it.
    """
    from mutatis import predicting
    from mutatis.files import csv_text, refuse_overwrite, write_files
    from mutatis.report.formats import printable

    options = TableOptions(
        group=[], id=id, sheet=sheet, decimal=decimal, dayfirst=dayfirst, config=config
    )
    inputs = options.inputs(file, model)
    refuse_overwrite([out], inputs)
    estimator = predicting.load_estimator(model)
    options.categorical = [*predicting.coded_columns(estimator), *(categorical or [])]
    table, notes = predicting.predict(estimator, options.read(file).frame, id)
    write_files({out: csv_text(table)}, inputs=inputs)
    for note in notes:
        print(printable(note), file=sys.stderr)
    print(f"Wrote {len(table):,} predictions in {printable(str(out))}.")
