"""Take back as much of an accepted answer as the model allows."""

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.explaining.space import with_cell
from mutatis.explaining.trials import Ledger, Trials, least, places_in_line

_MOST_CUTS = 14
_MOST_PASSES = 8
_SECTIONS = 4, 8  # at first, and once a straight line has missed: calls cost more than rows


def shorten(ledger: Ledger, trials: Trials, tolerance: float) -> None:
    """Drop needless changes, then shorten each move to within a share of the cost."""
    trials = _without_needless_changes(ledger, trials)
    movable = ledger.space.changed(trials.who, trials.values) & (ledger.space.prices > 0)
    for _ in range(_MOST_PASSES):
        sources, along = np.nonzero(movable)
        if not len(sources):
            return
        others = (ledger.space.costs(trials.who, trials.values) * movable).sum(axis=1)[sources]
        shorter = _shortest(ledger, trials.take(sources), along, others, tolerance)
        gained = shorter.costs < trials.costs[sources]
        movable[sources[~gained], along[~gained]] = False
        chosen = least(sources, shorter.costs)
        movable[sources[chosen], along[chosen]] = False
        trials.put(sources[chosen], shorter.take(chosen))


def _without_needless_changes(ledger: Ledger, trials: Trials) -> Trials:
    space, active = ledger.space, np.arange(len(trials.who))
    while True:
        changed = space.changed(trials.who[active], trials.values[active])
        rows, along = np.nonzero(changed & (changed.sum(axis=1, keepdims=True) > 1))
        sources = active[rows]
        who = trials.who[sources]
        undone = with_cell(trials.values[sources], along, space.own[who, along])
        fewer = ledger.ask(who, undone, use_reserve=True)
        harmless = np.flatnonzero(fewer.accepted)
        if not len(harmless):
            return trials
        harmless = harmless[np.lexsort((fewer.costs[harmless], sources[harmless]))]
        sources, along, fewer = sources[harmless], along[harmless], fewer.take(harmless)
        # Changes that can go one at a time can often go together, the dearest first.
        places, together = places_in_line(sources), fewer.values.copy()
        for place in range(1, places.max() + 1):
            at = np.flatnonzero(places == place)
            own = space.own[fewer.who[at], along[at]]
            together[at] = with_cell(together[at - 1], along[at], own)
        several = places > 0
        fewer = fewer.join(ledger.ask(fewer.who[several], together[several], use_reserve=True))
        sources = np.concatenate([sources, sources[several]])
        chosen = least(sources, np.where(fewer.accepted, fewer.costs, np.inf))
        trials.put(sources[chosen], fewer.take(chosen))
        active = np.unique(sources[np.flatnonzero(several)])


def _shortest(
    ledger: Ledger, lines: Trials, along: Ints, at_stake: Floats, tolerance: float
) -> Trials:
    """Close in on the threshold between each line's accepted end and the person's own value.

    `at_stake` is the cost of all the moves of a line that may still shrink.
    """
    space, active = ledger.space, np.arange(len(along))
    origin, prices = space.origin[lines.who, along], space.prices[along]
    moves = lines.values[active, along] - origin
    floors = lines.costs - at_stake
    refused, refused_margins = np.zeros(len(along)), np.full(len(along), np.nan)
    for turn in range(_MOST_CUTS):
        ends = np.abs(lines.values[active, along[active]] - origin[active])
        steps = tolerance * np.maximum(lines.costs[active] / prices[active], 0)
        steps = np.minimum(steps, ends / 2)
        margins = refused_margins[active], lines.margins[active]
        wanted = _cuts(refused[active], ends, margins, steps, _SECTIONS[turn > 1])
        line = np.repeat(active, wanted.shape[1])
        wanted = origin[line] + np.sign(moves[line]) * wanted.ravel()
        values = space.allowed(lines.who[line], along[line], wanted)
        distances = np.abs(values - origin[line])
        is_hopeful = floors + prices * refused < ledger.best.costs[lines.who] * (1 + tolerance)
        fresh = is_hopeful[line] & (distances > refused[line])
        fresh &= distances < np.repeat(ends, len(line) // len(active))
        fresh[1:] &= (np.diff(line) != 0) | (np.diff(values) != 0)
        line, values, distances = line[fresh], values[fresh], distances[fresh]
        candidates = with_cell(lines.values[line], along[line], values)
        tried = ledger.ask(lines.who[line], candidates, use_reserve=True)

        nearest = np.flatnonzero(tried.accepted)
        nearest = nearest[least(line[nearest], distances[nearest])]
        lines.put(line[nearest], tried.take(nearest))
        ends = np.abs(lines.values[np.arange(len(along)), along] - origin)
        short = np.flatnonzero(distances < ends[line])
        short = short[least(line[short], -distances[short])]
        refused[line[short]], refused_margins[line[short]] = distances[short], tried.margins[short]
        active = np.unique(line)
        active = active[((ends - refused) * prices > 1.5 * tolerance * lines.costs)[active]]
        if not len(active):
            break
    return lines


def _cuts(
    near: Floats, far: Floats, margins: tuple[Floats, Floats], steps: Floats, sections: int
) -> Floats:
    """Even cuts, one just short of the far end, and two around where a line would cross zero."""
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.clip(np.nan_to_num(margins[0] / (margins[0] - margins[1])), 0, 1)
    crossing = near + shares * (far - near)
    around = np.where(shares > 0, [crossing - steps / 4, crossing + steps * 0.75], near)
    even = near + np.arange(1, sections)[:, None] / sections * (far - near)
    return np.sort(np.column_stack([*even, *around, far - steps]), axis=1)
