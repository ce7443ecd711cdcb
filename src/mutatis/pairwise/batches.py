"""Work on rows a few thousand at a time, so that temporaries stay small and in the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROWS = 8192


def batches(count: int, size: int = _ROWS) -> list[slice]:
    """Slices that cover `count` rows. There is always one, if only an empty one."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


def in_batches(
    work: Callable[[slice], NDArray[Any]], count: int, size: int = _ROWS
) -> NDArray[Any]:
    """The rows that `work` gives for each batch, as one array."""
    first, *rest = batches(count, size)
    start = work(first)
    if not rest:
        return start
    whole = np.empty((count, *start.shape[1:]), start.dtype)
    whole[first] = start
    for part in rest:
        whole[part] = work(part)
    return whole
