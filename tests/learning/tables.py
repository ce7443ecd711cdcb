"""Small tables whose best fair model is known."""

import numpy as np
import pandas as pd
from scipy import special

SHIFT = np.array([1.0, 0.5])
WEIGHTS = np.array([1.0, -0.5])


def shifted(rows, shares=(0.4, 0.6), seed=0):
    """Normal columns, moved by SHIFT from each group to the next, and a noisy linear amount."""
    rng = np.random.default_rng(seed)
    codes = rng.choice(len(shares), rows, p=shares)
    points = rng.normal(size=(rows, 2)) + codes[:, None] * SHIFT
    table = pd.DataFrame(points, columns=["a", "b"]).assign(g=np.array(list("PQRS"))[codes])
    return table, points @ WEIGHTS + rng.normal(size=rows) / 2


def classes(amounts, count=2, seed=0):
    logits = np.outer(amounts - amounts.mean(), np.arange(count))
    chances = special.softmax(logits, axis=1).cumsum(axis=1)
    return (np.random.default_rng(seed).random((len(amounts), 1)) > chances).sum(axis=1)


def gap(values, table):
    return np.ptp(pd.Series(values).groupby(table.g.to_numpy()).mean())
