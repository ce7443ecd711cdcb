"""The two registration problems of chapter 4."""

import numpy as np

from mutatis.files.shapes import read_shape

# The thesis prints GeomLoss's losses, with the cost |x - y|^2 / 2 and blur = sqrt(epsilon).
# Ours at twice its epsilon is twice its loss, so its lambda doubles too.
BLOBS = {"sigma": 0.175, "regularization": 2e-8, "steps": 16}
BUNNY = {"sigma": 0.05, "regularization": 2e-8, "steps": 16}
SHARP = 2e-4
ONE_KERNEL = {"start": "identity", "multiscale": False, "held_out": 0}


def blobs(data, count, seed):
    names = "density_a.png", "density_b.png"
    return [
        read_shape(data / "shapes" / name, count, 2 * seed + k).points
        for k, name in enumerate(names)
    ]


def sphere_and_bunny(data, count, seed):
    """Both centred, with a mean squared radius of 1."""
    sphere = np.random.default_rng(seed).normal(size=(count, 3))
    path = data / "shapes" / "bunny.ply"
    whole, bunny = read_shape(path, 100_000, 999).points, read_shape(path, count, seed).points
    scaled = (bunny - whole.mean(axis=0)) / np.sqrt(whole.var(axis=0).sum())
    return sphere / np.linalg.norm(sphere, axis=1, keepdims=True), scaled
