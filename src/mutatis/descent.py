"""L-BFGS with a preconditioner that may change at every step, which SciPy's cannot take."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mutatis.arrays import Floats

_MEMORY = 20
_SUFFICIENT = 1e-4
_TRIES = 12


class Point(NamedTuple):
    """An objective at one place. `precondition` is a guess at the inverse of its Hessian."""

    position: Floats
    value: float
    gradient: Floats
    precondition: Callable[[Floats], Floats]
    extra: Any = None


def descend(
    evaluate: Callable[[Floats], Point],
    point: Point,
    *,
    reach: float,
    length: Callable[[Floats], float] = lambda step: float(np.abs(step).max()),
    convex: bool = False,
) -> Iterator[Point]:
    """Yield ever lower points, starting with `point`, until no lower one is found.

    A step's `length` is at most `reach`, which doubles while steps that long go well.
    """
    history, limit = _History(len(point.position)), reach
    while True:
        yield point
        for _ in range(2):
            direction = history.direction(point)
            first = min(1.0, limit / (length(direction) or limit))
            found, step = _search(evaluate, point, direction, first, convex)
            if found or not history.size:
                break
            history.size = 0
        if not found:
            return
        limit = max(reach, limit * step / first * (2 if step == first < 1 else 1))
        history.add(found.position - point.position, found.gradient - point.gradient)
        point = found


def _search(
    evaluate: Callable[[Floats], Point], start: Point, direction: Floats, step: float, convex: bool
) -> tuple[Point | None, float]:
    slope = start.gradient @ direction
    for _ in range(_TRIES if slope < 0 else 0):
        point = evaluate(start.position + step * direction)
        rise, final_slope = point.value - start.value, point.gradient @ direction
        if rise <= _SUFFICIENT * step * slope:
            return point, step
        # Near a minimum, rounding hides the fall in value long before it hides the slope.
        if convex and final_slope <= -slope / 2 and rise <= -step * slope + _rounding(start):
            return point, step
        shrink = slope / (slope - final_slope) if final_slope > 0 else 0.0
        step *= float(np.clip(np.nan_to_num(shrink), 0.1, 0.7))
    return None, step


def _rounding(point: Point) -> float:
    return 1e-6 * (1 + abs(point.value))


class _History:
    """The last steps and changes of gradient, in rings."""

    def __init__(self, length: int) -> None:
        self.steps, self.changes = np.empty((2, _MEMORY, length))
        self.products = np.empty((_MEMORY, _MEMORY))
        self.size = 0

    def add(self, step: Floats, change: Floats) -> None:
        if step @ change <= 1e-10 * np.sqrt((step @ step) * (change @ change)):
            return
        slot, self.size = self.size % _MEMORY, self.size + 1
        self.steps[slot], self.changes[slot] = step, change
        self.products[slot] = 0.0  # a step meets only the changes that came after it
        self.products[: self.size, slot] = self.steps[: self.size] @ change

    def direction(self, point: Point) -> Floats:
        """The two-loop recursion, as matrix products."""
        if not self.size:
            return -point.precondition(point.gradient)
        steps, changes = self.steps[: self.size], self.changes[: self.size]
        products, last = self.products[: self.size, : self.size], (self.size - 1) % _MEMORY
        inverse = np.linalg.inv(products)
        first = inverse @ (steps @ point.gradient)
        scale = products[last, last] / (changes[last] @ point.precondition(changes[last]))
        direction = scale * point.precondition(point.gradient - first @ changes)
        second = (np.diag(products) * first - changes @ direction) @ inverse
        return -(direction + second @ steps)
