"""Spend less on one change and a little less than the saving on another.

Every such trade is cheaper than the answer that it comes from, so a plain yes from the model is
all that it needs.
"""

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.explaining.space import Space, with_cell
from mutatis.explaining.trials import Ledger, Trials

SAVING = 0.003  # of the cost
_SHARES = (1.0, 0.4, 0.1)  # of a number's move that is given up


def trade(ledger: Ledger, people: Ints) -> Trials:
    space, best = ledger.space, ledger.best.take(people)
    spent = space.costs(people, best.values)
    rows, givers, shares = _gifts(space, spent)
    who, signs = people[rows], np.sign(best.values - space.origin[people])
    kept = _afford(space, who, givers, signs[rows, givers], spent[rows, givers] * (1 - shares))
    given = with_cell(best.values[rows], givers, kept)

    takers, aims = _takers(space)
    gift = np.repeat(np.arange(len(rows)), len(takers))
    takers, aims = np.tile(takers, len(rows)), np.tile(aims, len(rows))
    is_number = space.prices[takers] > 0
    sensible = (takers != givers[gift]) | is_number & (aims != signs[rows[gift], takers])
    sensible &= (shares[gift] == 1) | is_number & (takers != givers[gift])
    gift, takers, aims, is_number = (part[sensible] for part in (gift, takers, aims, is_number))
    who, rows, givers, values = who[gift], rows[gift], givers[gift], given[gift]

    allowance = best.costs[rows] * (1 - SAVING)
    money = allowance - _spent_elsewhere(space, who, values, takers)
    taken = _afford(space, who, takers, aims, money)
    taken[~is_number] = space.allowed(who[~is_number], takers[~is_number], aims[~is_number])
    moved = (taken != values[np.arange(len(who)), takers]) & (taken != space.own[who, takers])
    values = with_cell(values, takers, taken)
    # What a whole step or a bound leaves over goes back to where it came from.
    back = np.flatnonzero(givers != takers)
    money = allowance[back] - _spent_elsewhere(space, who[back], values[back], givers[back])
    values[back, givers[back]] = _afford(
        space, who[back], givers[back], signs[rows[back], givers[back]], money
    )
    costs = space.costs(who, values)
    fits = moved & (costs.sum(axis=1) < best.costs[rows] * (1 - SAVING / 2))
    fits &= (costs > 0).sum(axis=1) <= space.max_changes
    return ledger.ask(who[fits], values[fits])


def _gifts(space: Space, spent: Floats) -> tuple[Ints, Ints, Floats]:
    """As (row, axis, share of the move given up). A category gives up all or nothing."""
    rows, along = (np.tile(part, len(_SHARES)) for part in np.nonzero(spent))
    shares = np.repeat(_SHARES, len(rows) // len(_SHARES))
    possible = (shares == 1) | (space.prices[along] > 0)
    return rows[possible], along[possible], shares[possible]


def _takers(space: Space) -> tuple[Ints, Floats]:
    """Each number with both its directions, and each category with all its levels."""
    aims = [axis.landmarks if axis.is_category else np.array([1.0, -1.0]) for axis in space.axes]
    return np.repeat(np.arange(len(aims)), list(map(len, aims))), np.concatenate(aims)


def _afford(space: Space, who: Ints, along: Ints, signs: Floats, money: Floats) -> Floats:
    """Numbers as far as the money goes; categories back at the person's own level."""
    values, numbers = space.own[who, along], space.prices[along] > 0
    values[numbers] = space.reach(who[numbers], along[numbers], signs[numbers], money[numbers])
    return values


def _spent_elsewhere(space: Space, who: Ints, values: Floats, along: Ints) -> Floats:
    costs = space.costs(who, values)
    return costs.sum(axis=1) - costs[np.arange(len(who)), along]
