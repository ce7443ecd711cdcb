"""The penalty on a pair, as a function of the squared distance between its two scores.

`value` uses plain arithmetic alone, so that it serves NumPy arrays and PyTorch tensors alike.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mutatis.arrays import Floats

_SOFTEST_CORNER = 20  # in widths


@dataclass(frozen=True)
class Squared:
    weight: float  # lambda

    def value(self, squares: Any) -> Any:
        return self.weight * squares

    def derivatives(self, squares: Floats) -> tuple[Floats, Floats]:
        return np.full(len(squares), self.weight), np.zeros(len(squares))

    def stiffness(self, squares: Floats) -> Floats:
        """A slope to take steps by, where only the Hessian's diagonal can be used."""
        return self.derivatives(squares)[0]


@dataclass(frozen=True)
class Hinge:
    """max(0, distance - tolerance), with its corners rounded over `width`."""

    weight: float
    tolerance: float
    width: float

    def value(self, squares: Any) -> Any:
        _, excess, size = self._parts(squares)
        return self.weight * (excess + size) / 2

    def derivatives(self, squares: Floats) -> tuple[Floats, Floats]:
        distance, excess, size = self._parts(squares)
        first = self.weight * (1 + excess / size) / (4 * distance)
        bend = self.weight * self.width**2 / (2 * size**3)
        return first, (bend - 2 * first) / (4 * distance**2)

    def stiffness(self, squares: Floats) -> Floats:
        # Near the corner the true curvature is huge, and would stop the trees from growing.
        floor = max(self.tolerance, _SOFTEST_CORNER * self.width)
        return self.weight / (2 * np.maximum(self._parts(squares)[0], floor))

    def _parts(self, squares: Any) -> tuple[Any, Any, Any]:
        distance = (squares + self.width**2) ** 0.5
        excess = distance - self.tolerance
        return distance, excess, (excess**2 + self.width**2) ** 0.5


Penalty: TypeAlias = Squared | Hinge
