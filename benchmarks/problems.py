"""The transport problems that the benchmarks solve, each made from a seed."""

import sys
from pathlib import Path

import numpy as np

DATA = Path(__file__).parents[2] / "shared" / "data"


def gaussian(n, m, d, seed):
    rng = np.random.default_rng(seed)
    spreads = rng.uniform(0.7, 1.4, d)
    return rng.normal(size=(n, d)), rng.normal(size=(m, d)) * spreads + 0.5


def student(n, m, d, seed):
    rng = np.random.default_rng(seed)
    return rng.standard_t(2, (n, d)), rng.standard_t(2, (m, d)) + 0.5


def lognormal(n, m, d, seed):
    return tuple(np.exp(side) for side in gaussian(n, m, d, seed))


def clusters(n, m, d, seed, apart):
    """Five unit clusters whose centres are about `apart` from each other, in other proportions."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(5, d)) * apart / np.sqrt(2 * d)
    return tuple(
        centres[rng.choice(5, size, p=rng.dirichlet([3] * 5))] + rng.normal(size=(size, d))
        for size in (n, m)
    )


def categorical(n, m, columns, seed):
    """Columns of 2 to 8 levels with other frequencies on each side, one-hot encoded."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(2, 9, columns)
    return tuple(
        np.hstack([np.eye(k)[rng.choice(k, size, p=rng.dirichlet([3] * k))] for k in levels])
        / np.sqrt(2)
        for size in (n, m)
    )


def adult(rows, seed):
    """Women and men of the Adult table, on the thesis's 36 standardised columns."""
    sys.path.append(str(Path(__file__).parents[1]))  # benchmarks run as scripts, not as a package
    from examples import datasets

    table = datasets.standardised(datasets.adult(DATA).sample(rows, random_state=seed))
    points = datasets.features_of(table).to_numpy()
    return tuple(points[table[datasets.GROUP] == group] for group in (0, 1))


def bent_cube(count, dimension):
    """A Gaussian, a bent and shifted cube, and an epsilon of 2% of their mean squared distance."""
    rng = np.random.default_rng(dimension)
    x, y = rng.normal(size=(count, dimension)), rng.uniform(-1.5, 1.5, (count, dimension))
    y += 0.5 * np.sin(2 * np.roll(y, 1, axis=1)) + 0.3
    cost = x.var(axis=0).sum() + y.var(axis=0).sum() + ((x.mean(0) - y.mean(0)) ** 2).sum()
    return x, y, float(0.02 * cost)
