"""A frontier's table, for the terminal."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from mutatis.formats import Units, amount, joined, percent, printable, shortened
from mutatis.report.text import column_lines, wrapped

BASELINES = {"constant": "Constant", "unpenalised": "Unpenalised", "zafar": "Zafar et al."}
_MOST_GROUPS = 4
_SMALL_GROUP = 100


class Context(NamedTuple):
    """What the table does not say."""

    outcome: str
    training_rows: int
    held_out_rows: int
    epsilon: float
    max_loss: float | None  # None if the strength was given
    by: str
    group_sizes: dict[str, int]
    columns: dict[str, str]
    skipped: dict[str, int]
    blocks: int = 0  # the most that a plan was solved in


def performance_of(table: pd.DataFrame) -> str:
    return "accuracy" if "accuracy" in table else "mean_squared_error"


def frontier_text(table: pd.DataFrame, context: Context) -> str:
    """`table` is a frontier's, with a column `chosen`."""
    flip, subject = "be in another class", "Favorable:"
    if _units(table).amounts:
        flip, subject = f"differ by over {amount(context.epsilon)}", "Predicting"
    heading = (
        f"{subject} {context.outcome}. Trained on {context.training_rows:,} rows, "
        f"and measured on {context.held_out_rows:,} others."
    )
    key = f"Flips are the share of people whose prediction would {flip} in another group."
    counts = [f"{count:,} ({why})" for why, count in context.skipped.items() if count]
    left_out = [f"Rows left out: {joined(counts)}."] if counts else []
    if context.blocks:
        key += f" As the table is large, pairs are optimal within {context.blocks:,} blocks."
    blocks = [
        wrapped(heading),
        "\n".join(_aligned([_header(table), *(_cells(table, row) for _, row in table.iterrows())])),
        wrapped(key, *_verdict(table, context), *_small_groups(context.group_sizes)),
        wrapped(*column_lines(context.columns), *left_out),
    ]
    return "\n\n".join(blocks)


def _verdict(table: pd.DataFrame, context: Context) -> Iterator[str]:
    row, metric, units = table[table.chosen].iloc[0], performance_of(table), _units(table)
    performance, gap = ((row[f"{m}_low"], row[f"{m}_high"]) for m in (metric, "parity_gap"))
    yield f"Chosen (*): {_name(row).lower()}, {_reason(context, units)}."
    yield (
        f"Its 95% intervals are {units.levels(performance)} for {metric.replace('_', ' ')}, and "
        f"{units.changes(gap).replace('+', '')}{'' if units.amounts else ' points'} for the gap."
    )
    if row.is_constant:
        yield "It is constant: it gives nearly everybody the same answer, which is of no use."
    elif row.kind == "unpenalised" and context.max_loss is not None:
        yield "No fairer model is within that loss. Allow more with --max-loss."


def _small_groups(sizes: dict[str, int]) -> Iterator[str]:
    if small := [f"{name} ({size})" for name, size in sizes.items() if size < _SMALL_GROUP]:
        yield (
            f"With so few rows of {joined(small)}, the gap is mostly chance, and flips may be "
            "missed. Give more rows, or choose groups with --compare."
        )


def _reason(context: Context, units: Units) -> str:
    if context.max_loss is None:
        return "as asked"
    loss = f"{100 * context.max_loss:g}"
    limit = f"{loss}% more error" if units.amounts else f"a {loss}-point loss of accuracy"
    return f"the fairest by {context.by.replace('_', ' ')} within {limit}"


def _header(table: pd.DataFrame) -> list[str]:
    groups = [shortened(printable(name.partition("_")[2]), 14) for name in _group_columns(table)]
    return ["  Model", "Accuracy" if "accuracy" in table else "MSE", *groups, "Gap", "Flips", ""]


def _cells(table: pd.DataFrame, row: Any) -> list[str]:
    units = _units(table)
    gap = 0.0 if row.kind == "constant" else row.parity_gap  # not the means' last bits
    return [
        f"{'*' if row.chosen else ' '} {_name(row)}",
        *(units.level(row[name]) for name in [performance_of(table), *_group_columns(table)]),
        units.change(gap).lstrip("+"),
        percent(row.flips),
        "constant" if row.is_constant and row.kind != "constant" else "",
    ]


def _name(row: Any) -> str:
    return BASELINES.get(row.kind) or f"Strength {row.strength:g}"


def _units(table: pd.DataFrame) -> Units:
    return Units(amounts="accuracy" not in table)


def _group_columns(table: pd.DataFrame) -> list[str]:
    """Each group's rate or mean, if few enough to fit a terminal. Each has two limits after it."""
    first = table.columns.get_loc(performance_of(table)) + 3
    names = list(table.columns[first : table.columns.get_loc("parity_gap") : 3])
    return names if len(names) <= _MOST_GROUPS else []


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
