"""What is added to the thesis's plain algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mutatis.arguments import whole_number
from mutatis.errors import InputError

IDEAS = ("gaussian", "bound", "plan", "potential", "schedule", "stop")
_NAMED = {"auto": IDEAS, "plain": ()}
_FIRST_PENALTY = 0.1  # of the last
_LARGEST_FACTOR = 1e9
_MOST_STEPS = 10_000_000


@dataclass(frozen=True)
class Recipe:
    ideas: frozenset[str]
    lipschitz: float | None
    penalty: float
    steps: int

    @classmethod
    def read(cls, recipe: Any, lipschitz: Any, penalty: Any, steps: Any) -> "Recipe":
        ideas = _NAMED.get(recipe) if isinstance(recipe, str) else recipe
        if not isinstance(ideas, Sequence | set) or any(idea not in IDEAS for idea in ideas):
            raise InputError(
                f'recipe is {recipe!r}. Give "auto", "plain", or a list of some of {list(IDEAS)}.'
            )
        steps = whole_number("steps", steps, 0, _MOST_STEPS)
        lipschitz = None if lipschitz is None else _factor("lipschitz", lipschitz)
        return cls(frozenset(ideas), lipschitz, _factor("penalty", penalty), steps)

    @property
    def displaces(self) -> bool:
        """Whether the network adds to a starting map, and does not give the whole image."""
        return "gaussian" in self.ideas

    def penalties(self) -> list[float]:
        first = _FIRST_PENALTY if "schedule" in self.ideas else 1.0
        return (self.penalty * np.geomspace(1, first, self.steps)[::-1]).tolist()


def _factor(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) <= _LARGEST_FACTOR:
        raise InputError(f"{name} is {value!r}. Give a number above 0, up to {_LARGEST_FACTOR:g}.")
    return float(value)
