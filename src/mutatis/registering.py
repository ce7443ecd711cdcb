"""Register one file's points onto another's: the work of `mutatis register`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.files import csv_text
from mutatis.files.shapes import Mesh, Shape
from mutatis.maps import FlowMap
from mutatis.report import flow_figure
from mutatis.saving import as_bytes
from mutatis.tables.frames import as_frame, listing, require_columns
from mutatis.tables.screening import is_named_as_identifier

OUTPUTS = "moved.csv", "map.mutatis", "flow.png", "flow.gif", "moved.ply"
_MOST_DRAWN = 10_000
_SNAPSHOTS, _FRAMES = 5, 31


class Points(NamedTuple):
    """A table, of which some columns are coordinates."""

    path: Path
    table: pd.DataFrame
    axes: list[str]
    named: bool  # whether the file itself names the axes
    weights: Floats | None = None
    mesh: Mesh | None = None

    @classmethod
    def of_shape(cls, path: Path, shape: Shape) -> "Points":
        count = shape.points.shape[1]
        axes = list("xyz"[:count]) if count <= 3 else [f"axis {k + 1}" for k in range(count)]
        return cls(path, pd.DataFrame(shape.points, columns=axes), axes, False, mesh=shape.mesh)

    @classmethod
    def of_table(
        cls, path: Path, table: pd.DataFrame, columns: Sequence[str], weights: str | None
    ) -> "Points":
        """By default the coordinates are the columns of numbers, except identifiers."""
        require_columns(as_frame(table), columns, f"a coordinate, in {path.name}")
        numbers = list(table.select_dtypes("number").dropna(axis=1, how="all"))
        axes = list(dict.fromkeys(columns)) or [
            name for name in numbers if name != weights and not is_named_as_identifier(name)
        ]
        if not axes:
            raise InputError(
                f"{str(path)!r} has no column of numbers. Give a table of coordinates, "
                "separated by commas, semicolons or tabs."
            )
        for name in axes:
            _require_numbers(path, table, name, "--column")
        masses = _weights(path, table, weights) if weights and weights in table else None
        return cls(path, table, axes, list(table)[:1] != ["axis 1"], masses)

    @property
    def coordinates(self) -> Floats:
        return self.table[self.axes].to_numpy(float)


def _require_numbers(path: Path, table: pd.DataFrame, name: str, option: str) -> None:
    place = f"Column {name!r} of {str(path)!r}"
    if table[name].dtype.kind not in "iuf":
        raise InputError(f"{place} does not hold numbers. Choose another with {option}.")
    gaps = np.flatnonzero(~np.isfinite(table[name].to_numpy(float, na_value=np.nan)))
    if gaps.size:
        raise InputError(
            f"{place} lacks a number in data row {gaps[0] + 1} ({len(gaps):,} in all). "
            f"Fill those in, drop the rows, or choose another column with {option}."
        )


def _weights(path: Path, table: pd.DataFrame, name: str) -> Floats:
    _require_numbers(path, table, name, "--weights")
    weights = table[name].to_numpy(float)
    if weights.min() < 0 or not weights.any():
        row = weights.argmin()
        raise InputError(
            f"Column {name!r} of {str(path)!r} has the weight {weights[row]:g} in data row "
            f"{row + 1}. Weights must be zero or more, and not all zero."
        )
    return weights


def aligned(source: Points, target: Points) -> Points:
    """The target with its axes in the source's order: by name, or by position if one has none."""
    # An exact name comes first, as x and X may both be axes.
    spellings = {name.casefold(): name for name in target.axes} | {n: n for n in target.axes}
    matched = [spellings.get(name) or spellings.get(name.casefold(), "") for name in source.axes]
    if len(source.axes) == len(target.axes):
        if set(matched) == set(target.axes):
            return target._replace(axes=matched)
        if not (source.named and target.named):
            return target
    raise InputError(
        f"{source.path.name} has the coordinates {listing(source.axes)}, but "
        f"{target.path.name} has {listing(target.axes)}. Give both the same ones, or choose "
        "them with --column."
    )


def register(
    flow: FlowMap, source: Points, target: Points, animate: bool
) -> dict[str, str | bytes]:
    """Fit the flow, and return the contents of the files that show it, by name."""
    x, y = source.coordinates, target.coordinates
    flow.fit(x, y, source.weights, target.weights)
    moved = source.table.assign(**dict(zip(source.axes, flow.transform(x).T, strict=True)))
    rng = np.random.default_rng(0)
    shown, goal = (rng.permutation(points)[:_MOST_DRAWN] for points in (x, y))

    def moments(count: int) -> list[Floats]:
        return [flow.transform(shown, time) for time in np.linspace(0, 1, count)]

    files: dict[str, str | bytes] = {
        "moved.csv": csv_text(moved),
        "map.mutatis": as_bytes(flow),
        "flow.png": flow_figure.snapshots(moments(_SNAPSHOTS), goal),
    }
    if animate:
        files["flow.gif"] = flow_figure.animation(moments(_FRAMES), goal)
    if source.mesh:
        files["moved.ply"] = Mesh(flow.transform(source.mesh.vertices), source.mesh.faces).as_ply()
    return files
