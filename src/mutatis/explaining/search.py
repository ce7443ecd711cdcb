"""The search for many people at once, in few and large calls to the model."""

from collections.abc import Callable

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.explaining.combining import combine
from mutatis.explaining.guessing import copies, scattered, swept
from mutatis.explaining.shortening import shorten
from mutatis.explaining.space import Space
from mutatis.explaining.trading import SAVING, trade
from mutatis.explaining.trials import Ledger, Oracle, Trials, least

_ROUGH, _FINE, _EXACT = 0.03, 0.001, 1e-6  # shares of the cost
_CLIMBS = 4
_TRADES = 10
_SCATTERS = 5
SCATTERED, _FEW_SCATTERED = 400, 60


def diverse(
    space: Space,
    oracle: Oracle,
    models: Floats,
    *,
    count: int,
    budget: int,
    has_scores: bool,
    seed: int,
) -> Trials:
    """Up to `count` answers for each person. Each does without a change of every earlier one.

    `models` holds, for each person, a few accepted rows of the data that resemble them.
    """
    who, closed = np.arange(len(space.own)), np.zeros(space.own.shape, bool)
    answers: list[Trials] = []
    while len(who) and len(answers) < count:
        budgets = budget // np.bincount(who)[who]
        branches = space.take(who).without(closed)
        found = _cheapest(
            Ledger(branches, _via(oracle, who), budgets, has_scores), models[who], seed
        )
        chosen = least(who, found.costs)
        chosen = chosen[found.accepted[chosen]]
        answers.append(found._replace(who=who).take(chosen))
        # The next round has a branch for each change of this answer, in which it is closed.
        rows, along = np.nonzero(space.changed(who[chosen], found.values[chosen]))
        who, closed = who[chosen][rows], closed[chosen][rows]
        closed[np.arange(len(who)), along] = True
    return Trials.join(*answers)


def _via(oracle: Oracle, people: Ints) -> Oracle:
    return lambda branches, values: oracle(people[branches], values)


def _cheapest(ledger: Ledger, models: Floats, seed: int) -> Trials:
    """Each person's cheapest accepted candidate that the search meets."""
    _start(ledger, models)
    _repeat(_climb, ledger, ledger.everyone, _CLIMBS)
    _explore(ledger, np.random.default_rng(seed))
    found = np.flatnonzero(ledger.best.accepted)
    shorten(ledger, ledger.best.take(found), _FINE)
    _repeat(_trade, ledger, found, _TRADES)
    shorten(ledger, ledger.best.take(found), _EXACT)
    return ledger.best


def _repeat(step: Callable[[Ledger, Ints], Ints], ledger: Ledger, people: Ints, most: int) -> None:
    """Each step returns the people for whom another is worth taking."""
    for _ in range(most):
        if len(people):
            people = step(ledger, people)


def _start(ledger: Ledger, models: Floats) -> None:
    first, greedy = combine(ledger, ledger.space.own, ledger.everyone)
    copied = ledger.ask(*copies(ledger.space, models))
    if ledger.has_scores:
        copied = copied.take(copied.costs < 2 * ledger.best.costs[copied.who])
    copied = ledger.leaders(copied, copied.costs, 1 if ledger.has_scores else 3)
    leaders = ledger.leaders(first, first.costs, 3)
    shorten(ledger, leaders.join(copied, greedy.take(greedy.accepted)), _ROUGH)


def _explore(ledger: Ledger, random: np.random.Generator) -> None:
    """Look where no slope leads: on the plateaus of trees and rules, and in their pockets."""
    space, best = ledger.space, ledger.best
    for turn in range(_SCATTERS):
        people = np.flatnonzero(~best.accepted | (turn == 0))
        draws = _FEW_SCATTERED if turn == 0 and ledger.has_scores else SCATTERED
        tried = ledger.ask(*scattered(space, people, best.costs[people], draws, random))
        if turn == 0:
            tried = tried.join(ledger.ask(*swept(space, best.costs)))
        shorten(ledger, ledger.leaders(tried, tried.costs, 3), _ROUGH)


def _trade(ledger: Ledger, people: Ints) -> Ints:
    before, tried = ledger.best.costs[people], trade(ledger, people)
    shorten(ledger, ledger.leaders(tried, -tried.margins, 2 if ledger.has_scores else 6), _FINE)
    return people[ledger.best.costs[people] < before * (1 - SAVING / 2)]


def _climb(ledger: Ledger, people: Ints) -> Ints:
    """Combine again, from the best place so far."""
    best, highest = ledger.best.take(people), ledger.highest.take(people)
    anchors = np.where(best.accepted[:, None], best.values, highest.values)
    tried = combine(ledger, anchors, people)[0]
    spent = ledger.space.costs(tried.who, tried.values)
    is_new = (tried.values != ledger.best.values[tried.who]).any(axis=1, where=spent > 0)
    tried = tried.take(is_new & (tried.costs < 1.3 * ledger.best.costs[tried.who]))
    shorten(ledger, ledger.leaders(tried, tried.costs, 2), _ROUGH)
    rose = ~best.accepted & (ledger.highest.margins[people] > highest.margins)
    return people[rose | (ledger.best.costs[people] < 0.8 * best.costs)]
