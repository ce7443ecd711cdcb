"""Find equal points, and treat them alike."""

from functools import lru_cache

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel, step

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(points: Floats) -> tuple[Ints, Ints]:
    """Return one row number for each distinct point, and for each row its place in that list.

    The distinct points come in an order that depends on their values alone.
    """
    points = _plain(points)
    hashes = _hashes(points, 0)
    kept, labels = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    count = _label_runs(points, hashes, np.argsort(hashes), kept, labels)
    if count >= 0:
        return kept[:count], labels
    spelled = np.where(np.isnan(points), np.inf, points)
    return np.unique(spelled, axis=0, return_index=True, return_inverse=True)[1:]


def lots(points: Floats, seed: int) -> Floats:
    """A number in [0, 1) for each row, as good as random but fixed by its values and the seed."""
    return (_hashes(_plain(points), seed) >> np.uint64(11)) / 2.0**53


def _plain(points: Floats) -> Floats:
    return np.require(points, np.float64, ["C", "W"])


@lru_cache(maxsize=1024)
def _first_state(seed: int) -> int:
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


def _hashes(points: Floats, seed: int) -> Ints:
    hashes = np.full(len(points), _first_state(seed), np.uint64)
    _hash_rows(points, hashes)
    return hashes


@step
def _spelled(value: float) -> float:
    """Adding 0 turns -0.0 into 0.0, and NaN has many spellings."""
    return np.inf if np.isnan(value) else value + 0.0


@kernel
def _hash_rows(points: Floats, hashes: Ints) -> None:
    for row in range(len(points)):
        state = hashes[row]
        for axis in range(points.shape[1]):
            word = np.float64(_spelled(points[row, axis])).view(np.uint64)
            state = (state ^ word ^ (word >> np.uint64(32))) * _MIXER
            state ^= state >> np.uint64(29)
        hashes[row] = state * _MIXER


@kernel
def _label_runs(points: Floats, hashes: Ints, order: Ints, kept: Ints, labels: Ints) -> int:
    """Number the runs of equal hashes. Returns how many, or -1 if unequal rows collide."""
    count = 0
    for row in order:
        if not count or hashes[row] != hashes[kept[count - 1]]:
            kept[count], count = row, count + 1
        else:
            first = kept[count - 1]
            for axis in range(points.shape[1]):
                if _spelled(points[row, axis]) != _spelled(points[first, axis]):
                    return -1
            kept[count - 1] = min(first, row)
        labels[row] = count - 1
    return count
