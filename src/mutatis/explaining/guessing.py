"""Candidates that need no scores, as (person, values)."""

import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.explaining.space import Space, with_cell

_STEPS = 20  # each way


def copies(space: Space, models: Floats) -> tuple[Ints, Floats]:
    """As much of another row as the person may take, or its greatest differences."""
    who = np.repeat(np.arange(len(models)), models.shape[1])
    values = space.allowed_rows(who, models.reshape(len(who), len(space.axes)))
    return who, _only(space, who, values, _ranks(-space.costs(who, values)) < space.max_changes)


def swept(space: Space, bounds: Floats) -> tuple[Ints, Floats]:
    """Each number alone, in fine steps up to the cost to beat or else across its whole range."""
    numbers = [k for k, axis in enumerate(space.axes) if not axis.is_discrete]
    steps = (np.arange(-_STEPS, _STEPS) + 0.5) / _STEPS
    grid = np.meshgrid(np.arange(len(bounds)), np.array(numbers, int), steps, indexing="ij")
    who, along, shares = (part.ravel() for part in grid)
    origin = space.origin[who, along]
    room = np.where(shares > 0, space.high[who, along] - origin, origin - space.low[who, along])
    lengths = np.clip(room, 0, (bounds[who] - space.fees[who, along]) / space.prices[along])
    values = space.allowed(who, along, origin + shares * lengths)
    costs = space.cost_along(who, along, values)
    fresh = (
        (costs > 0)
        & (costs < bounds[who])
        & ((values != np.roll(values, 1)) | (shares == steps[0]))
    )
    return who[fresh], with_cell(space.own[who[fresh]], along[fresh], values[fresh])


def scattered(
    space: Space, people: Ints, bounds: Floats, draws: int, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """Random changes under the cost to beat. The draws are the same for everybody."""
    shape = draws, len(space.axes)
    sizes = np.minimum(1 + random.geometric(0.4, (draws, 1)), space.max_changes)
    sizes[::4] = space.max_changes
    turns, places, shares = random.random((3, *shape))
    places = np.where(random.random(shape) < 0.5, places.round(), places)
    who, draw = np.repeat(people, draws), np.tile(np.arange(draws), len(people))
    low, high = space.low[who], space.high[who]
    chosen = (_ranks(turns[draw] + (low > high)) < sizes[draw]) & (low <= high)
    low = np.minimum(low, high)
    wanted = low + places[draw] * (high - low)
    shares = shares[draw] * chosen
    money = np.repeat(0.9 * bounds, draws)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        reach = money * shares / shares.sum(axis=1, keepdims=True) / space.prices
        wanted = np.clip(wanted, space.origin[who] - reach, space.origin[who] + reach)
    for k, axis in enumerate(space.axes):
        if axis.is_category and len(axis.landmarks):
            picks = (turns[:, k] * 1e6).astype(int) % len(axis.landmarks)
            wanted[:, k] = axis.landmarks[picks][draw]
    values = space.allowed_rows(who, _only(space, who, wanted, chosen))
    costs = space.costs(who, values).sum(axis=1)
    fits = np.flatnonzero((costs > 0) & (costs < np.repeat(bounds, draws)))
    return who[fits], values[fits]


def _ranks(keys: Floats) -> Ints:
    return keys.argsort(axis=1, kind="stable").argsort(axis=1)


def _only(space: Space, who: Ints, values: Floats, chosen: Mask) -> Floats:
    return np.where(chosen, values, space.own[who])
