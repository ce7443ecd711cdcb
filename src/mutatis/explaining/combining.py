"""Learn what each single change is worth, and try the sums that should just be enough."""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.explaining.space import Space, with_cell
from mutatis.explaining.trials import Ledger, Trials, least, places_in_line
from mutatis.tables.columns import differ
from mutatis.weighted import unroll

_FIRST_STEPS = np.array([np.inf, 0.7, 0.2])  # in a column's scale
_SHARES = np.array([1.0, 0.75, 0.5, 0.3, 0.15])  # of the cost to beat
_FRONT = 60  # sums kept for each person
_TRIED = 8  # on each side of the threshold
_BOLDNESS = 0.01  # of moves with the same gain for their cost, prefer the longest


class _Moves(NamedTuple):
    rows: Ints  # positions among the people
    along: Ints
    values: Floats
    gains: Floats


def combine(ledger: Ledger, anchors: Floats, people: Ints) -> tuple[Trials, Trials]:
    """Change one column of each person's anchor at a time, and then several.

    Returns all the trials, and apart from them each person's greedy sum. That one may overshoot
    and look dear, but for a linear model it shortens to the optimum.
    """
    space = ledger.space
    rows, along, values = _single_moves(space, people, ledger.best.costs[people])
    moved = differ(values, anchors[rows, along])
    probes = with_cell(anchors[rows[moved]], along[moved], values[moved])
    tried = ledger.ask(np.concatenate([people, people[rows[moved]]]), np.vstack([anchors, probes]))
    start, gains = tried.margins[: len(people)], np.zeros(len(rows))
    with np.errstate(invalid="ignore"):
        gains[moved] = tried.margins[len(people) :] - start[rows[moved]]
    if not ledger.has_scores:  # a shortened answer lies on the threshold, whatever the guess says
        start = np.where(tried.accepted[: len(people)], 0.0, start)
    # Count from the person's own values, whatever the anchor.
    undoing, is_own = np.zeros(anchors.shape), ~differ(values, space.own[people[rows], along])
    undoing[rows[is_own], along[is_own]] = gains[is_own]
    gains, start = gains - undoing[rows, along], start + undoing.sum(axis=1)
    useful = np.isfinite(gains) & (gains > 0) & np.isfinite(start[rows])
    moves = _Moves(rows[useful], along[useful], values[useful], gains[useful])
    greedy = _greedy_sums(space, people, start, moves)
    promising = _promising_sums(ledger, people, start, moves)
    sums = ledger.ask(np.append(greedy[0], promising[0]), np.vstack([greedy[1], promising[1]]))
    return tried.join(sums), sums.take(np.arange(len(greedy[0])))


def _single_moves(space: Space, people: Ints, bounds: Floats) -> tuple[Ints, Ints, Floats]:
    """As (position in `people`, axis, value), with each column's boldest moves first."""
    blocks = [_worth_trying(space, people, k, bounds) for k in range(len(space.axes))]
    along = np.tile(np.repeat(np.arange(len(blocks)), [b.shape[1] for b in blocks]), len(people))
    turns = np.tile(np.concatenate([np.arange(b.shape[1]) for b in blocks]), len(people))
    wanted = np.hstack(blocks)
    rows = np.repeat(np.arange(len(people)), wanted.shape[1])
    values = space.allowed(people[rows], along, wanted.ravel())
    values[turns == 0] = space.own[people].ravel()
    order = np.lexsort((values, along, rows))
    repeats = (np.diff((rows * len(blocks) + along)[order]) == 0) & ~differ(
        values[order][1:], values[order][:-1]
    )
    kept = order[np.append(True, ~repeats)]
    kept = kept[space.cost_along(people[rows], along, values)[kept] < bounds[rows[kept]]]
    kept = kept[np.argsort(turns[kept], kind="stable")]
    return rows[kept], along[kept], values[kept]


def _worth_trying(space: Space, people: Ints, k: int, bounds: Floats) -> Floats:
    """A row for each person, which starts with their own value."""
    axis, origin = space.axes[k], space.origin[people, k, None]
    landmarks = np.tile(axis.landmarks, (len(people), 1))
    if axis.is_discrete:
        return np.hstack([origin, landmarks])
    first = np.resize(_FIRST_STEPS, len(_SHARES)) * axis.weight
    money = np.where(np.isinf(bounds)[:, None], first, 0.99 * bounds[:, None] * _SHARES)
    steps = np.repeat(money, 2, axis=1) * np.tile([1, -1], len(_SHARES)) / axis.price
    return np.hstack([origin, origin + steps, landmarks])


def _greedy_sums(space: Space, people: Ints, start: Floats, moves: _Moves) -> tuple[Ints, Floats]:
    """Each column's most rewarding move, the best value first, until they are enough."""
    rows, along, values, gains = moves
    rates = gains / space.cost_along(people[rows], along, values)
    best = least(rows * len(space.axes) + along, -rates * gains**_BOLDNESS)
    best = best[np.lexsort((-rates[best], rows[best]))]
    places, table = places_in_line(rows[best]), np.zeros((len(people), len(space.axes) + 1))
    table[rows[best], places + 1] = gains[best]
    earlier = table.cumsum(axis=1)[rows[best], places]
    best = best[(start[rows[best]] + earlier <= 0) & (places < space.max_changes)]
    sums = space.own[people]
    sums[rows[best], along[best]] = values[best]
    several = np.bincount(rows[best], minlength=len(people)) > 1
    return people[several], sums[several]


def _promising_sums(
    ledger: Ledger, people: Ints, start: Floats, singles: _Moves
) -> tuple[Ints, Floats]:
    """A knapsack: column by column, keep the sums that no cheaper one gains as much as."""
    space, (rows, along, values, gains) = ledger.space, singles
    prices, bounds = space.cost_along(people[rows], along, values), ledger.best.costs[people]
    owners, sums = np.arange(len(people)), space.own[people]
    costs, margins, counts = np.zeros(len(people)), start, np.zeros(len(people), int)
    is_capped = space.max_changes < len(np.unique(along))
    for k in np.unique(along):
        moves = np.flatnonzero(along == k)
        moves = moves[_undominated(rows[moves], prices[moves], gains[moves])]
        old, new = unroll(*(np.searchsorted(rows[moves], owners, s) for s in ("left", "right")))
        fits = counts[old] < space.max_changes
        # A sum a little over the cost to beat may come under it once shortened.
        fits &= costs[old] + prices[moves[new]] < 1.3 * bounds[owners[old]]
        old, new = old[fits], moves[new[fits]]
        sources, known = np.concatenate([np.arange(len(owners)), old]), len(owners)
        owners, counts = owners[sources], np.concatenate([counts, counts[old] + 1])
        costs = np.concatenate([costs, costs[old] + prices[new]])
        margins = np.concatenate([margins, margins[old] + gains[new]])
        labels = owners * (space.max_changes + 1) + counts * is_capped
        kept = _thinned(_undominated(labels, costs, margins), labels, margins)
        sums = sums[sources[kept]]
        sums[kept >= known, k] = values[new[kept[kept >= known] - known]]
        owners, costs, margins, counts = owners[kept], costs[kept], margins[kept], counts[kept]
    enough = margins >= 0
    order = np.argsort(np.where(enough, costs, -margins), kind="stable")
    order = order[counts[order] > 1]
    near = order[places_in_line(2 * owners[order] + enough[order]) < _TRIED]
    chosen = np.concatenate(
        [near, np.setdiff1d(order[least(owners[order], -margins[order])], near)]
    )
    return people[owners[chosen]], sums[chosen]


def _undominated(labels: Ints, costs: Floats, gains: Floats) -> Ints:
    """In order of label and cost, the items that gain more than all cheaper ones of their label."""
    order = np.lexsort((-gains, costs, labels))
    ranks = np.unique(gains[order], return_inverse=True)[1] + labels[order] * len(order)
    return order[np.diff(np.maximum.accumulate(ranks), prepend=-1) > 0]


def _thinned(front: Ints, labels: Ints, margins: Floats) -> Ints:
    """Of a long front, its two ends and an even spread of the sums below and near the threshold."""
    places, labels = places_in_line(labels[front]), labels[front]
    sizes = np.bincount(labels)[labels]
    needed = np.bincount(labels, margins[front] < 0)[labels] + 2 * _TRIED
    strides = np.ceil(np.minimum(sizes, needed) / _FRONT)
    return front[(places % strides == 0) & (places < needed) | (places == sizes - 1)]
