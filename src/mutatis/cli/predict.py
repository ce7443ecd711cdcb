"""mutatis predict."""

from pathlib import Path

from mutatis.cli.options import FileOptions
from mutatis.cli.printing import note, wrote_rows


def predict(
    file: Path,
    /,
    *,
    model: Path,
    out: Path,
    options: FileOptions | None = None,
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
    """
    from mutatis import predicting
    from mutatis.files import csv_text, refuse_overwrite, write_files

    options = options or FileOptions()
    inputs = options.inputs(file, model)
    refuse_overwrite([out], inputs)
    estimator = predicting.load_estimator(model)
    options.categorical = [*predicting.coded_columns(estimator), *(options.categorical or [])]
    table, notes = predicting.predict(estimator, options.read(file).frame, options.id)
    write_files({out: csv_text(table)}, inputs=inputs)
    note(*notes)
    wrote_rows(out, len(table))
