"""What is summed over pairs, besides the kernel itself.

A formula takes the kernel k, the difference r = x - y, and the vectors that the row and the
column carry. `@` is the dot product. It returns the vectors to sum over the columns.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

SLOPE = 2 * math.log(2)  # the kernel's gradient in x is -SLOPE k r


class Formula(NamedTuple):
    terms: Callable[[Any, Any, Sequence[Any], Sequence[Any]], Sequence[Any]]
    outputs: int


def _field_and_pull(k: Any, r: Any, row: Sequence[Any], column: Sequence[Any]) -> Sequence[Any]:
    return k * column[0], (k * (row[0] @ column[0])) * r


def _curvature(k: Any, r: Any, row: Sequence[Any], column: Sequence[Any]) -> Sequence[Any]:
    """The derivatives of the pull between momenta, along the second vector of each point."""
    push = row[1] - column[1]
    stretch = push @ r
    alignment = k * (row[0] @ column[0])
    return (k * stretch) * column[0], alignment * (push - (stretch * SLOPE) * r)


FORMULAS = {
    "mass": Formula(lambda k, r, row, column: (), 0),
    "offset": Formula(lambda k, r, row, column: (k * r,), 1),
    "field": Formula(lambda k, r, row, column: (k * column[0],), 1),
    "field_and_pull": Formula(_field_and_pull, 2),
    "curvature": Formula(_curvature, 2),
}
