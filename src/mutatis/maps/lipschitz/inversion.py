"""Undo a monotone map, each point by itself, so that no answer depends on the other points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mutatis.arrays import Floats

_TOLERANCE = 1e-9
_STEPS = 20
# Long steps cross flat stretches. Short ones then settle the points that bounce across a cliff.
_LONGEST_STEPS = (10, 10, 3, 1, 0.3, 0.1, 0.03, 0.01)


def approach(
    function: Callable[[Any], Any], images: Any, guesses: Any, steps: int, longest: float = 3
) -> Any:
    """Barzilai-Borwein steps toward function(guesses) = images, on arrays or tensors."""
    misses = function(guesses) - images
    moves = -min(0.5, longest) * misses
    for _ in range(steps):
        guesses = guesses + moves
        before, misses = misses, function(guesses) - images
        changes = misses - before
        lengths = abs((moves * changes).sum(1)) / (changes * changes).sum(1).clip(min=1e-30)
        moves = -lengths.clip(min=longest / 500, max=longest)[:, None] * misses
    return guesses + moves


def invert(function: Callable[[Floats], Floats], images: Floats) -> Floats:
    """The points that `function` sends to `images`, or as near to them as was found."""
    best = images.copy()
    misses = np.linalg.norm(function(best) - images, axis=1)
    for longest in _LONGEST_STEPS:
        if not len(rows := np.flatnonzero(misses > _TOLERANCE)):
            break
        found = approach(function, images[rows], best[rows], _STEPS, longest)
        left = np.linalg.norm(function(found) - images[rows], axis=1)
        better = left < misses[rows]
        best[rows[better]], misses[rows[better]] = found[better], left[better]
    return best
