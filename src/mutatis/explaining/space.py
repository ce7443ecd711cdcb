"""Where each of a batch of people may go, and what it costs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.explaining.axes import Axis
from mutatis.tables.columns import differ

_MOVE_DIGITS = 3  # a value is rounded at a thousandth of its move, or finer
_SLACK = 1e-7


@dataclass(frozen=True)
class Space:
    """Arrays have a row for each person and a column for each axis.

    In the methods, `who` gives the person of each candidate, and `along` its axis.
    """

    axes: Sequence[Axis]
    own: Floats
    origin: Floats  # `own`, with the centre in its gaps
    low: Floats  # of a changed value; above `high` where nothing can change
    high: Floats
    fees: Floats  # for making a change at all
    prices: Floats
    barred: dict[int, Mask]  # for some categories, the levels not offered to each person
    max_changes: int

    @classmethod
    def around(
        cls,
        own: Floats,
        axes: Sequence[Axis],
        barred: dict[int, Mask],
        change_cost: float,
        max_changes: int | None,
    ) -> "Space":
        gaps, prices = np.isnan(own), np.array([axis.price for axis in axes])
        seen, limits = (np.reshape([getattr(a, n) for a in axes], (-1, 2)) for n in _SPANS)
        directions = np.array([axis.direction for axis in axes])
        low = np.maximum(np.fmin(seen[:, 0], own), limits[:, 0])
        high = np.minimum(np.fmax(seen[:, 1], own), limits[:, 1])
        low = np.where(directions > 0, np.fmax(low, own), low)
        high = np.where(directions < 0, np.fmin(high, own), high)
        low[gaps & (directions != 0)] = np.inf  # nobody knows which way is up from a gap
        fees = change_cost + (gaps | (prices == 0)) * np.array([axis.weight for axis in axes])
        origin = np.where(gaps, [axis.centre for axis in axes], own)
        return cls(axes, own, origin, low, high, fees, prices, barred, max_changes or len(axes))

    def take(self, who: Ints) -> "Space":
        arrays = {n: getattr(self, n)[who] for n in ("own", "origin", "low", "high", "fees")}
        return replace(self, barred={k: mask[who] for k, mask in self.barred.items()}, **arrays)

    def without(self, closed: Mask) -> "Space":
        return replace(self, low=np.where(closed, np.inf, self.low))

    def changed(self, who: Ints, values: Floats) -> Mask:
        return differ(values, self.own[who])

    def costs(self, who: Ints, values: Floats) -> Floats:
        """Of each cell."""
        moves = self.fees[who] + self.prices * np.abs(values - self.origin[who])
        return np.where(self.changed(who, values), np.fmax(moves, self.fees[who]), 0.0)

    def cost_along(self, who: Ints, along: Ints, values: Floats) -> Floats:
        moves = self.prices[along] * np.abs(values - self.origin[who, along])
        return np.where(differ(values, self.own[who, along]), self.fees[who, along] + moves, 0.0)

    def allowed(self, who: Ints, along: Ints, wanted: Floats) -> Floats:
        """The valid value nearest each wanted one on the way to it, or else the person's own."""
        own, origin = self.own[who, along], self.origin[who, along]
        low, high = self.low[who, along], self.high[who, along]
        is_number = self.prices[along] > 0
        values = np.where(is_number, np.clip(wanted, low, high), wanted)
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.where(is_number, self._rounded(along, values, origin), values)
            values = np.where(is_number, np.clip(values, low, high), values)
            valid = ~is_number | np.isnan(own) | ((values - origin) * (wanted - origin) > 0)
        valid &= (low <= values) & (values <= high)
        for k, axis in enumerate(self.axes):
            if axis.is_discrete and len(here := np.flatnonzero(valid & (along == k))):
                valid[here] = np.isin(values[here], axis.landmarks)
                if k in self.barred:
                    valid[here] &= ~self.barred[k][who[here], values[here].astype(int)]
        return np.where(valid, values, own)

    def allowed_rows(self, who: Ints, wanted: Floats) -> Floats:
        rows, along = np.nonzero(self.changed(who, wanted))
        values = self.own[who]
        values[rows, along] = self.allowed(who[rows], along, wanted[rows, along])
        return values

    def reach(self, who: Ints, along: Ints, signs: Floats, money: Floats) -> Floats:
        """How far a number can go in one direction, at no more than a given cost."""
        distances = (money - self.fees[who, along]) / self.prices[along]
        values = self.allowed(who, along, self.origin[who, along] + signs * distances)
        affordable = (distances > 0) & (self.cost_along(who, along, values) <= money + _SLACK)
        return np.where(affordable, values, self.own[who, along])

    def _rounded(self, along: Ints, values: Floats, origin: Floats) -> Floats:
        """Towards the origin."""
        finest = np.array([axis.digits for axis in self.axes])[along]
        digits = np.clip(np.ceil(_MOVE_DIGITS - np.log10(np.abs(values - origin))), 0, finest)
        scales, signs = 10.0**digits, np.where(values < origin, -1.0, 1.0)
        rounded = signs * np.floor(signs * values * scales + _SLACK) / scales + 0.0
        for k, axis in enumerate(self.axes):
            if axis.is_discrete and axis.price and len(here := np.flatnonzero(along == k)):
                below = np.searchsorted(axis.landmarks, values[here], "right") - 1
                above = np.searchsorted(axis.landmarks, values[here])
                rounded[here] = axis.landmarks.take(
                    np.where(signs[here] > 0, below, above), mode="clip"
                )
        return rounded


_SPANS = "seen", "limits"


def with_cell(rows: Floats, along: Ints, values: Floats) -> Floats:
    """Set one cell of each row, in place."""
    rows[np.arange(len(rows)), along] = values
    return rows
