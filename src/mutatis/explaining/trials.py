"""Put candidates to the model within each person's budget, and remember the best."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.explaining.space import Space

# For people and their candidates: which are valid, their margins, and what consequences cost.
Oracle: TypeAlias = Callable[[Ints, Floats], tuple[Mask, Floats, Floats]]

_RESERVE = 0.2  # of the budget, kept for shortening what was found
_WORTH_A_CHANGE = 0.002  # of the cost: one more change must save at least this


class Trials(NamedTuple):
    who: Ints
    values: Floats
    accepted: Mask
    margins: Floats  # NaN where the budget had run out
    costs: Floats

    def take(self, chosen: Ints | Mask) -> "Trials":
        return Trials._make(part[chosen] for part in self)

    def put(self, places: Ints, others: "Trials") -> None:
        for part, new in zip(self, others, strict=True):
            part[places] = new

    def join(self, *others: "Trials") -> "Trials":
        return Trials._make(map(np.concatenate, zip(self, *others, strict=True)))


class Ledger:
    """
    Attributes
    ----------
    best : each person's cheapest accepted candidate, at an infinite cost until there is one.
    has_scores : whether margins come from the model, or are guessed.
    highest : each person's candidate with the highest margin.
    """

    def __init__(self, space: Space, oracle: Oracle, budgets: Ints, has_scores: bool) -> None:
        self.space, self.oracle, self.left = space, oracle, budgets.copy()
        self.has_scores = has_scores
        self.reserve = (_RESERVE * budgets).astype(int)
        self.everyone = np.arange(len(budgets))
        self.best, self.highest = self._unchanged(), self._unchanged()

    def ask(self, who: Ints, values: Floats, *, use_reserve: bool = False) -> Trials:
        """A person's earlier candidates go first when the budget is short."""
        room = self.left if use_reserve else self.left - self.reserve
        asked = np.flatnonzero(places_in_line(who) < room[who])
        accepted, margins = np.zeros(len(who), bool), np.full(len(who), np.nan)
        costs = self.space.costs(who, values).sum(axis=1)
        if len(asked):
            accepted[asked], margins[asked], extra = self.oracle(who[asked], values[asked])
            costs[asked] += extra
            self.left -= np.bincount(who[asked], minlength=len(self.left))
        few = self.space.changed(who, values).sum(axis=1) <= self.space.max_changes
        trials = Trials(who, values, accepted & few, margins, costs)
        self._remember(trials.take(trials.accepted))
        higher = trials.take(few & (margins > self.highest.margins[who]))
        higher = higher.take(least(higher.who, -higher.margins))
        self.highest.put(higher.who, higher)
        return trials

    def leaders(self, trials: Trials, keys: Floats, count: int) -> Trials:
        """Each person's first few accepted trials by `keys`, no two changing the same columns."""
        keys, trials = keys[trials.accepted], trials.take(trials.accepted)
        trials = trials.take(np.lexsort((trials.costs, keys)))
        changed = np.packbits(self.space.changed(trials.who, trials.values), axis=1)
        firsts = np.unique(np.column_stack([trials.who, changed]), axis=0, return_index=True)[1]
        trials = trials.take(np.sort(firsts))
        return trials.take(places_in_line(trials.who) < count)

    def _remember(self, trials: Trials) -> None:
        merits = self._merits(trials)
        chosen = least(trials.who, merits)
        chosen = chosen[merits[chosen] < self._merits(self.best)[trials.who[chosen]]]
        self.best.put(trials.who[chosen], trials.take(chosen))

    def _merits(self, trials: Trials) -> Floats:
        changes = self.space.changed(trials.who, trials.values).sum(axis=1)
        return trials.costs * (1 + _WORTH_A_CHANGE * changes)

    def _unchanged(self) -> Trials:
        endless = np.full(len(self.everyone), np.inf)
        return Trials(self.everyone.copy(), self.space.own.copy(), endless < 0, -endless, endless)


def places_in_line(labels: Ints) -> Ints:
    """For each item, how many earlier ones have its label."""
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), np.int64)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places


def least(labels: Ints, keys: Floats) -> Ints:
    """For each label, the position of its lowest key."""
    order = np.lexsort((keys, labels))
    return order[np.diff(labels[order], prepend=-1) != 0]
