"""Change categories and coarse numbers no more than the two distributions require."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from mutatis import transport, weighted
from mutatis.arrays import Floats, Ints
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.pairwise.hardware import Hardware
from mutatis.pairwise.neighbours import closest, equal_rows
from mutatis.tables.columns import UNSEEN
from mutatis.tables.encoding import Encoder

SIGNIFICANCE = 0.01
_STRONG_DEPENDENCE = 0.3  # Cramér's V
_ROWS_PER_COMBINATION = 15
_MOST_PAIRED_COLUMNS = 60
_BALANCING_STEPS = 30
_FEW_COMBINATIONS = 32
_SMALL_TABLE = 1000


class Sample:
    def __init__(self, values: Floats, weights: Floats, numbers: Floats) -> None:
        """`numbers` are the continuous columns, encoded."""
        self.values, self.weights = values, weights
        spreads = numbers.std(axis=0)
        # To z-scores within this sample, in which the two groups' numbers are comparable.
        self.standardise = partial(
            _z_scores, numbers.mean(axis=0), np.where(spreads > 0, spreads, 1.0)
        )
        self.z_scores = self.standardise(numbers)

    @cached_property
    def gram(self) -> Floats:
        return self.z_scores.T @ self.z_scores


def _z_scores(centres: Floats, spreads: Floats, numbers: Floats) -> Floats:
    return (numbers - centres) / spreads


def dependent_blocks(columns: list[int], own: Sample, other: Sample) -> list[list[int]]:
    """Gather columns that must change together, as a degree and its years of study must."""
    values = np.vstack([own.values, other.values])
    most = min(len(own.values), len(other.values)) / _ROWS_PER_COMBINATION
    labels = {k: distinct_rows(values[:, [k]])[1] for k in columns[:_MOST_PAIRED_COLUMNS]}
    split = len(own.values)
    links = [
        (max(_dependence(labels[a][side], labels[b][side]) for side in np.s_[:split, split:]), a, b)
        for a, b in combinations(labels, 2)
    ]
    block_of = {k: [k] for k in columns}
    for strength, a, b in sorted(links, reverse=True):
        if strength < _STRONG_DEPENDENCE or block_of[a] is block_of[b]:
            continue
        joined = sorted(block_of[a] + block_of[b])
        if strength > 0.9 or len(distinct_rows(values[:, joined])[0]) <= most:
            block_of |= dict.fromkeys(joined, joined)
    return [block for k, block in block_of.items() if block[0] == k]


def _dependence(a: Ints, b: Ints) -> float:
    """Cramér's V, less what chance gives."""
    rows, columns = np.bincount(a), np.bincount(b)
    if len(rows) * len(columns) <= max(len(a), _SMALL_TABLE):
        cells = np.flatnonzero(table := np.bincount(a * len(columns) + b))
        counts = table[cells]
    else:
        cells, counts = np.unique(a * len(columns) + b, return_counts=True)
    freedoms = np.count_nonzero(rows) - 1, np.count_nonzero(columns) - 1
    if not min(freedoms):
        return 0.0
    excess = (counts**2 / (rows[cells // len(columns)] * columns[cells % len(columns)])).sum() - 1
    chance = freedoms[0] * freedoms[1]
    return float(
        np.sqrt(max(0, excess - (chance + 3 * np.sqrt(2 * chance)) / len(a)) / min(freedoms))
    )


class LevelCoupling:
    """The exact plan between the groups' combinations of levels in a block of columns.

    The plan says how many people go from one combination to another. Those whose continuous
    columns best fit the new combination are the likeliest to.
    """

    def __init__(self, columns: list[int], encoder: Encoder, own: Sample, other: Sample) -> None:
        self.columns, self.encoder, self.own, self.other = columns, encoder, own, other
        cells = np.vstack([own.values[:, columns], other.values[:, columns]])
        kept, labels = distinct_rows(cells)
        split = len(own.values)
        self._levels = cells[kept]
        self.own_labels, self.other_labels = labels[:split], labels[split:]
        self.masses = [
            np.asarray(np.bincount(side, sample.weights, len(kept)), np.float64)
            for side, sample in ((self.own_labels, own), (self.other_labels, other))
        ]

    @property
    def differs(self) -> bool:
        return shares_differ(self.masses, (self.own, self.other))

    def settle(self) -> None:
        """Finish fitting and let go of the samples, which every copy of the map would carry."""
        _ = self._balance
        del self.own, self.other, self.own_labels, self.other_labels

    def __call__(self, values: Floats, numbers: Floats, chances: Floats) -> Floats:
        """For (k, rows) chances, the (k, rows, columns) levels."""
        plan, own = self._plan, values[:, self.columns]
        origins = self._origins(values)
        owners, arcs, odds = self._odds(origins, numbers, self._balance)
        chosen = arcs[_draw(owners, odds, chances)]
        before, after = self._levels[origins], self._levels[plan.indices[chosen]]
        # A combination that fit never saw changes only where its nearest known one does.
        levels = [self.encoder.columns[k].kind == "category" for k in self.columns]
        return np.where((after == before) | ((own == UNSEEN) & levels), own, after)

    def _origins(self, values: Floats) -> Ints:
        """For each row, the nearest combination that the source has, which is usually its own."""
        held = np.flatnonzero(np.diff(self._plan.indptr))
        found = equal_rows(values[:, self.columns], self._levels[held])
        if (new := found < 0).any():
            points = self.encoder.encode(values[new], self.columns)
            found[new] = closest(points, self._points[held], Hardware())
        return held[found]

    @cached_property
    def _points(self) -> Floats:
        rows = np.zeros((len(self._levels), len(self.encoder.columns)))
        rows[:, self.columns] = self._levels
        return self.encoder.encode(rows, self.columns)

    @cached_property
    def _plan(self) -> sparse.csr_array:
        return transport.solve(self._points, self._points, *self.masses, n_jobs=1).matrix

    @cached_property
    def _discriminants(self) -> tuple[Floats, Floats]:
        """Linear discriminant analysis of the target's combinations, shrunk where it is noise."""
        numbers, labels = self.other.z_scores, self.other_labels
        counts = np.bincount(labels, minlength=len(self._levels))[:, None]
        if len(counts) <= _FEW_COMBINATIONS:
            sums = (labels == np.arange(len(counts))[:, None]) @ numbers
        else:
            np.add.at(sums := np.zeros((len(counts), numbers.shape[1])), labels, numbers)
        means = sums / np.maximum(counts, 1)
        means *= np.maximum(0, 1 - 4 / np.maximum(counts * means**2, 1e-12))
        cross = sums.T @ means
        scatter = self.other.gram - cross - cross.T + means.T @ (counts * means)
        within = scatter / len(labels) + 0.05 * np.eye(numbers.shape[1])
        slopes = np.linalg.solve(within, means.T).T
        return slopes, -0.5 * (slopes * means).sum(axis=1)

    @cached_property
    def _balance(self) -> Floats:
        """A factor on each arc, so that the fitted people fill the arcs as the plan says."""
        plan, numbers = self._plan, self.own.z_scores
        balance, weights = plan.data.copy(), self.own.weights / self.own.weights.sum()
        owners, arcs, fits = self._odds(self.own_labels, numbers, np.ones(plan.nnz))
        for _ in range(_BALANCING_STEPS if self._discriminants[0].any() else 0):
            odds = fits * balance[arcs]
            flows = odds * weights[owners] / np.bincount(owners, odds)[owners]
            balance *= plan.data / np.maximum(np.bincount(arcs, flows, plan.nnz), 1e-300)
        return balance

    def _odds(self, origins: Ints, numbers: Floats, balance: Floats) -> tuple[Ints, Ints, Floats]:
        plan, (slopes, intercepts) = self._plan, self._discriminants
        owners, arcs = weighted.unroll(plan.indptr[origins], plan.indptr[origins + 1])
        ends = plan.indices[arcs]
        fit = intercepts[ends]
        if slopes.any() and len(slopes) <= _FEW_COMBINATIONS:
            fit = fit + (numbers @ slopes.T)[owners, ends]
        elif slopes.any():
            fit = fit + np.einsum("ij,ij->i", numbers[owners], slopes[ends])
        return owners, arcs, np.exp(np.clip(fit, -25, 25)) * balance[arcs]


def shares_differ(masses: Sequence[Floats], samples: Sequence[Sample]) -> bool:
    """Whether two samples' masses differ beyond chance, overall or in any single level."""
    own, other = masses
    own_size, other_size = (weighted.effective_size(sample.weights) for sample in samples)
    present = own + other > 0
    own, other = own[present] / own.sum(), other[present] / other.sum()
    if len(own) < 2:
        return False
    pooled = (own * own_size + other * other_size) / (own_size + other_size)
    terms = (own - other) ** 2 / (pooled * (1 / own_size + 1 / other_size))
    common = pooled * min(own_size, other_size) >= 5
    single = chdtrc(1, (terms / (1 - pooled))[common].max(initial=0)) * max(1, common.sum())
    return bool(min(chdtrc(len(own) - 1, terms.sum()), single) < SIGNIFICANCE)


def _draw(owners: Ints, odds: Floats, chances: Floats) -> Ints:
    """For each owner, the entry at which their cumulative odds pass each of their chances."""
    shares = odds / np.bincount(owners, odds)[owners]
    firsts = np.searchsorted(owners, np.arange(chances.shape[1] + 1))
    # Whole numbers add exactly, so a row's draw does not depend on the rows before it.
    running = np.append(0, np.cumsum(np.rint(shares * 2**32).astype(np.int64)))
    drawn = np.searchsorted(
        running, running[firsts[:-1]] + (chances * 2**32).astype(np.int64), "right"
    )
    return np.minimum(drawn, firsts[1:]) - 1
