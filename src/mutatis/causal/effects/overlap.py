"""Whether the rows that an effect is about have counterparts in the other group.

Every real sample thins out in its tails, and that only widens the interval. What is refused is
a part of the table where one group is absent: a level, or one end of a number or of the flexible
propensity. The part must be too large to be chance, and either end abruptly or be very large.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from mutatis.arrays import Floats, Mask
from mutatis.causal.effects.study import Study
from mutatis.errors import InputError

_STRAYS = 1 / 500  # of the other group's usual share: so few may be slips in the data
_CHANCE = 1e-5
_SMALL_SHARE, _LARGE_SHARE = 0.01, 0.3
_ABRUPT = 2 / 3
_FEWEST_SURVIVORS = 10
_SIDES = ("control", "treated")


class End(NamedTuple):
    rows: Mask  # those of one group that score above the other group
    is_closed: bool
    is_abrupt: bool  # whether the other group then sets in at once


def require_overlap(study: Study, target: Mask) -> int:
    """Raise, or else say how many target rows lie beyond the other group."""
    for part, side, cause in _closed_by_a_column(study):
        if (part & target).sum() >= _SMALL_SHARE * target.sum():
            raise _refusal(part & target, side, f"They are those with {cause}.", target)
    ends = [_far_end(sign * study.propensity, own) for sign, own in _signed_arms(study)]
    counts = [int((end.rows & target).sum()) for end in ends]
    is_large = sum(counts) >= _LARGE_SHARE * target.sum()
    for side in sorted((0, 1), key=lambda side: -counts[side]):
        end, is_small = ends[side], counts[side] < _SMALL_SHARE * target.sum()
        if end.is_closed and not is_small and (end.is_abrupt or is_large):
            cause = _description(study, end.rows, ~study.arms[side])
            raise _refusal(end.rows & target, side, cause, target)
    return sum(counts)


def trimmed(study: Study, estimand: str, trim: float) -> Mask:
    """The rows that had a chance of at least `trim` to be in each group that they need."""
    target, kept = study.target(estimand), study.propensity <= 1 - trim
    if estimand == "ate":
        kept &= study.propensity >= trim
    # Smooth models blur an edge, and leave a chance to rows that had none.
    ends = [_far_end(sign * study.propensity, own) for sign, own in _signed_arms(study)]
    closed = [end.rows for end in ends if end.is_closed and end.is_abrupt]
    for part in closed + [part for part, *_ in _closed_by_a_column(study)]:
        kept &= ~(part & target)
    return kept


def require_survivors(study: Study, dropped: int) -> None:
    control, treated = (int(arm.sum()) for arm in study.arms)
    if dropped and min(control, treated) < _FEWEST_SURVIVORS:
        raise InputError(
            f"The groups do not overlap: trimming drops {dropped:,} rows, and leaves only "
            f"{treated:,} treated and {control:,} controls. Trim less, or adjust for fewer columns."
        )


def _signed_arms(study: Study) -> Iterator[tuple[int, Mask]]:
    return zip((-1, 1), study.arms, strict=True)


def _closed_by_a_column(study: Study) -> Iterator[tuple[Mask, int, str]]:
    """The rows of one group, which group that is, and the condition that picks them."""
    for (term, cells), (side, own) in product(
        zip(study.terms, study.covariates.T, strict=True), enumerate(study.arms)
    ):
        if term.level is not None:
            if _is_closed(cells == 1, own):
                yield (cells == 1) & own, side, str(term)
            continue
        for sign, word in (-1, "at most"), (1, "at least"):
            end = _far_end(sign * cells, own)
            if end.is_closed and end.is_abrupt:
                yield end.rows, side, f"{term} {word} {sign * (sign * cells[end.rows]).min():.6g}"


def _is_closed(part: Mask, own: Mask) -> bool:
    """Whether the other group is absent from a part, but for strays, and not by chance."""
    others, strays = (~own).sum(), (part & ~own).sum()
    if not part.any() or strays / others > _STRAYS * (part & own).sum() / own.sum():
        return False
    return bool(stats.hypergeom.cdf(strays, len(own), others, part.sum()) < _CHANCE)


def _far_end(score: Floats, own: Mask) -> End:
    others = np.sort(score[~own])[::-1]
    ahead = own.sum() - np.searchsorted(np.sort(score[own]), others, "right")
    strays = np.flatnonzero(np.arange(len(others)) / len(others) <= _STRAYS * ahead / own.sum())[-1]
    further = ahead[min(10 * (strays + 1), len(others) - 1)]
    part = score > others[strays]
    return End(part & own, _is_closed(part, own), bool(ahead[strays] >= _ABRUPT * further))


def _description(study: Study, part: Mask, others: Mask) -> str:
    """The term whose distribution sets a part furthest from the other group."""
    distances = [
        stats.ks_2samp(cells[part], cells[others], method="asymp").statistic
        for cells in study.covariates.T
    ]
    position = int(np.argmax(distances))
    term, cells = study.terms[position], study.covariates[:, position]
    here, there = (
        f"{cells[rows].min():.4g} to {cells[rows].max():.4g}"
        if term.level is None
        else f"{cells[rows].mean():.0%}"
        for rows in (part, others)
    )
    return f"They differ most in {term}: {here}, against {there} in the other group."


def _refusal(part: Mask, side: int, cause: str, target: Mask) -> InputError:
    only_treated = 'ask for the effect on the treated (estimand "att"), ' if side == 0 else ""
    return InputError(
        f"The groups do not overlap: {part.sum():,} {_SIDES[side]} rows "
        f"({part.sum() / target.sum():.0%} of those to average over) have no {_SIDES[1 - side]} "
        f"rows like them, so the table cannot tell their effect. {cause}\n"
        f"Leave such rows out with trim=0.05 (--trim 0.05), {only_treated}or do not adjust for a "
        "column that follows from the treatment."
    )
