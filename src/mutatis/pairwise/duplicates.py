"""Find equal points, and treat them alike."""

from functools import lru_cache

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel
from mutatis.pairwise.batches import batches

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(points: Floats) -> tuple[Ints, Ints]:
    """Return one row number for each distinct point, and for each row its place in that list.

    The distinct points come in an order that depends on their values alone.
    """
    _, kept, labels = np.unique(_hashes(points, 0), return_index=True, return_inverse=True)
    if len(kept) < len(points) and not all(
        np.array_equal(_bits(points[kept[labels[part]]]), _bits(points[part]))
        for part in batches(len(points))
    ):  # a hash collision
        _, kept, labels = np.unique(_bits(points), axis=0, return_index=True, return_inverse=True)
    return kept, labels


def lots(points: Floats, seed: int) -> Floats:
    """A number in [0, 1) for each row, as good as random but fixed by its values and the seed."""
    return (_hashes(points, seed) >> np.uint64(11)) / 2.0**53


def _bits(points: Floats) -> Ints:
    # Adding 0 turns -0.0 into 0.0, and NaN has many spellings.
    plain = np.where(np.isnan(points), np.inf, points + 0.0)
    return np.ascontiguousarray(plain).view(np.uint64)


@lru_cache(maxsize=1024)
def _first_state(seed: int) -> int:
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


def _hashes(points: Floats, seed: int) -> Ints:
    hashes = np.full(len(points), _first_state(seed), np.uint64)
    for part in batches(len(points)):
        _hash_rows(_bits(points[part]), hashes[part])
    return hashes


@kernel
def _hash_rows(bits: Ints, hashes: Ints) -> None:
    for row in range(len(bits)):
        state = hashes[row]
        for axis in range(bits.shape[1]):
            word = bits[row, axis]
            state = (state ^ word ^ (word >> np.uint64(32))) * _MIXER
            state ^= state >> np.uint64(29)
        hashes[row] = state * _MIXER
