"""Sums of Gaussian kernels over all n x m pairs, never stored.

A pair's kernel is 2 ** (u + v - |x - y|^2), where u and v are the two points' levels. Callers
scale their points to put a bandwidth in, and use levels for weights and potentials.
"""

from mutatis.pairwise.gaussian.packing import LOW_DIMENSION, Packed, pack
from mutatis.pairwise.gaussian.sweeps import draw, normalise, sums

__all__ = ["LOW_DIMENSION", "Packed", "draw", "normalise", "pack", "sums"]
