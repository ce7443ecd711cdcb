"""Whether the rows that an effect is about have counterparts in the other group.

Every real sample thins out in its tails, and that only widens the interval. What is refused is
a part of the table where one group is absent: a level of a column, or one end of the flexible
propensity. The part must be too large to be chance, and either end abruptly or be very large.
"""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from mutatis.arrays import Floats, Mask
from mutatis.causal.effects.study import Study
from mutatis.causal.effects.terms import Term
from mutatis.errors import InputError

_STRAYS = 1 / 500  # of the other group's usual share: so few may be slips in the data
_CHANCE = 1e-4
_SMALL_SHARE, _LARGE_SHARE = 0.01, 0.25
_ABRUPT = 2 / 3
_SIDES = ("control", "treated")


def require_overlap(study: Study, target: Mask) -> int:
    """Raise, or else say how many target rows lie beyond the other group."""
    for term, side, part in _closed_levels(study):
        if (part & target).sum() >= _SMALL_SHARE * target.sum():
            raise _refusal(part & target, side, f"They are those with {term}.", target)
    beyond = 0
    for side, own in enumerate(study.arms):
        part, is_abrupt = _far_end(study.propensity * (2 * side - 1), own)
        share = (part & own & target).sum() / target.sum()
        if share >= (_SMALL_SHARE if is_abrupt else _LARGE_SHARE) and _is_closed(part, own):
            cause = _description(study, part & own, ~own)
            raise _refusal(part & own & target, side, cause, target)
        beyond += int((part & own & target).sum())
    return beyond


def trimmed(study: Study, estimand: str, trim: float) -> Mask:
    """The rows that had a chance of at least `trim` to be in each group that they need."""
    kept = study.propensity <= 1 - trim
    if estimand == "ate":
        kept &= study.propensity >= trim
    for _, _, part in _closed_levels(study):
        kept &= ~part
    return kept


def _closed_levels(study: Study) -> Iterator[tuple[Term, int, Mask]]:
    for term, cells in zip(study.terms, study.covariates.T, strict=True):
        if term.level is not None:
            parts = [(term, cells == 1)]
        elif ((cells == cells.min()) | (cells == cells.max())).all():
            ends = cells.min(), cells.max()
            parts = [(Term(term.column, f"{end:g}"), cells == end) for end in ends]
        else:
            continue
        for name, part in parts:
            for side, own in enumerate(study.arms):
                if _is_closed(part, own):
                    yield name, side, part & own


def _is_closed(part: Mask, own: Mask) -> bool:
    """Whether the other group is absent from a part, but for strays, and not by chance."""
    others, strays = (~own).sum(), (part & ~own).sum()
    if strays / others > _STRAYS * (part & own).sum() / own.sum():
        return False
    return bool(stats.hypergeom.cdf(strays, len(own), others, part.sum()) < _CHANCE)


def _far_end(score: Floats, own: Mask) -> tuple[Mask, bool]:
    """The rows that score above the other group, and whether that group then sets in at once."""
    others = np.sort(score[~own])[::-1]
    ahead = own.sum() - np.searchsorted(np.sort(score[own]), others, "right")
    strays = np.flatnonzero(np.arange(len(others)) / len(others) <= _STRAYS * ahead / own.sum())[-1]
    further = ahead[min(10 * (strays + 1), len(others) - 1)]
    return score > others[strays], bool(ahead[strays] >= _ABRUPT * further)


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
