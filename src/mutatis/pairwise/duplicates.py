"""Find equal points."""

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.compiling import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(points: Floats) -> tuple[Ints, Ints]:
    """Return one row number for each distinct point, and for each row its place in that list.

    The distinct points come in an order that depends on their values alone.
    """
    bits = np.ascontiguousarray(points + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
    hashes = np.empty(len(bits), np.uint64)
    _hash_rows(bits, hashes)
    _, kept, labels = np.unique(hashes, return_index=True, return_inverse=True)
    if len(kept) < len(bits) and not np.array_equal(bits[kept][labels], bits):  # a hash collision
        _, kept, labels = np.unique(bits, axis=0, return_index=True, return_inverse=True)
    return kept, labels


@kernel
def _hash_rows(bits: Ints, hashes: Ints) -> None:
    for row in range(len(bits)):
        state = _MIXER
        for axis in range(bits.shape[1]):
            word = bits[row, axis]
            state = (state ^ word ^ (word >> np.uint64(32))) * _MIXER
            state ^= state >> np.uint64(29)
        hashes[row] = state
