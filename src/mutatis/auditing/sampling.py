"""The rows of a folder that models are fitted on."""

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError

SAMPLE_ROWS = 100_000
_FEWEST = 60  # of a cell: enough for every check that a small one is spared
_MOST_ROWS = 1_000_000


def draw_sample(cells: Ints, hashes: Ints, random_state: int) -> tuple[Ints, Floats]:
    """Some rows in rising order, and how many each stands for.

    Small cells are taken whole. Rows are taken at even steps in the order of their hashes, so
    the sample does not depend on the order of the table, and equal rows get their fair share.
    """
    cells = np.unique(cells, return_inverse=True)[1]
    sizes = np.bincount(cells)
    floor = max(_FEWEST, SAMPLE_ROWS // (3 * len(sizes)))
    quotas = np.minimum(sizes, np.maximum(floor, sizes * SAMPLE_ROWS // len(cells)))
    if quotas.sum() > _MOST_ROWS:
        raise InputError(
            f"The groups and held columns form {len(sizes):,} cells, whose sample would have over "
            f"{_MOST_ROWS:,} rows. Hold fewer columns, or cut them into wider bands."
        )
    owners = np.repeat(np.arange(len(sizes)), quotas)
    steps = (sizes / quotas)[owners]
    turns = np.arange(len(owners)) - (quotas.cumsum() - quotas)[owners]
    places = ((turns + np.random.default_rng(random_state).uniform(0, 0.99)) * steps).astype(int)
    rows = np.lexsort((hashes, cells))[(sizes.cumsum() - sizes)[owners] + places]
    order = np.argsort(rows)
    return rows[order], steps[order]
