"""What follows from actions in a causal model: the map T of equations 1.8 and 1.9."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from mutatis.arrays import Mask
from mutatis.errors import InputError
from mutatis.explaining.candidates import gathered
from mutatis.tables.frames import Frame, as_frame
from mutatis.weighted import members


class Consequences:
    """
    Parameters
    ----------
    names : the columns of the search, in its order.
    closed : those of them that cannot be acted on.
    present : every column of the rows.

    Attributes
    ----------
    reached : the columns that some action may change in turn. Empty without a causal model.
    """

    def __init__(
        self, scm: Any, names: Sequence[str], closed: Sequence[str], present: Sequence[str]
    ) -> None:
        self.scm, self.names = scm, names
        acted_on = set(nodes(scm)).intersection(names).difference(closed)
        self.effects = {name: set(scm.descendants(name)) & set(present) for name in acted_on}
        self.reached: set[str] = set().union(*self.effects.values())

    def follow(self, before: Frame, acted: Frame, changed: Mask) -> Frame:
        """`acted` is `before` with the `changed` cells set, and nothing else yet."""
        if not (self.reached and len(before)):
            return acted
        # The causal model is asked once for each set of causes that are acted on.
        causes = changed & [bool(self.effects.get(name)) for name in self.names]
        patterns, labels = np.unique(causes, axis=0, return_inverse=True)
        parts = members(labels)
        frames = [self._under(patterns[k], before[rows], acted[rows]) for k, rows in parts.items()]
        after = gathered(nw.concat(frames), np.argsort(np.concatenate(list(parts.values()))))
        both, rows = nw.concat([after, acted]), np.arange(len(after))
        return after.with_columns(  # an action on a last effect overrides what followed
            nw.maybe_reset_index(both.get_column(name)[rows + len(after) * cells])
            for name, cells in zip(self.names, (changed & ~causes).T, strict=True)
            if name in self.reached
        )

    def _under(self, pattern: Mask, before: Frame, acted: Frame) -> Frame:
        actions = [name for name, is_set in zip(self.names, pattern, strict=True) if is_set]
        reached = {name for action in actions for name in self.effects[action]} - set(actions)
        if not reached:
            return acted
        do = {name: acted.get_column(name).to_numpy() for name in actions}
        after = as_frame(self.scm.counterfactuals(before.to_native(), do=do))
        return acted.with_columns(*(after.get_column(name) for name in reached))


def nodes(scm: Any) -> list[str]:
    if scm is None:
        return []
    if not hasattr(scm, "descendants"):
        raise InputError(f"scm is a {type(scm).__name__}. Give a fitted mutatis.causal.SCM.")
    return list(scm.graph)
