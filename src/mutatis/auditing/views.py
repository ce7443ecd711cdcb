"""Binned views of a comparison, for figures that show nobody in particular."""

import numpy as np
from scipy import stats

from mutatis.arrays import Floats, Ints
from mutatis.auditing.comparison import TOO_FEW
from mutatis.counterfactuals.evidence import Evidence
from mutatis.findings import OutcomeView, OverlapView, Verdicts
from mutatis.pairwise.batches import in_batches
from mutatis.tables.population import Population

_FEWEST = 30
_MOST_BINS = 20
_MOST_FITTED = 5000
_TAIL = 0.01
_FEWEST_IN_TAIL = 5
_RIDGE = 0.05
_ROUND_STEPS = np.array([1, 2, 2.5, 5, 10])


def outcome_view(evidence: Evidence, people: Verdicts) -> OutcomeView | None:
    # Counterfactual outcomes are the other group's real ones, so it too must be large enough.
    outcome, known = evidence.outcome, ~np.isnan(people.change) & (people.withheld != TOO_FEW)
    if known.sum() < _FEWEST:
        return None
    own, other = people.outcome[known], people.counterfactual_outcome[known]
    scale: str = outcome.kind
    bins = int(np.clip(np.sqrt(len(own)) / 2, 4, _MOST_BINS))
    if scale != "decision":
        edges = _round_edges(np.append(own, other), bins, outcome.threshold)
    elif evidence.gives_verdicts:
        edges = np.array([0, 0.5, 1])
    else:
        scale, own = "probability", other - people.change[known]
        edges = np.linspace(0, 1, 1 + max(n for n in (4, 10, 20) if n <= bins)).round(2)
    width = len(edges) - 1
    counts = np.bincount(_bins(own, edges) * width + _bins(other, edges), minlength=width**2)
    return OutcomeView(scale, edges.tolist(), counts.reshape(width, width).tolist())


def overlap_view(population: Population, group: int, target: int) -> OverlapView | None:
    """A direction fitted on the people shown would part even equal groups, so each half of them
    is shown along the other half's."""
    rng = np.random.default_rng(population.random_state)
    # Both directions of a comparison get the same halves, and so mirror each other.
    sides = [rng.permutation(population.members(code)) for code in sorted((group, target))]
    if min(map(len, sides)) < _FEWEST or not population.encoder.columns:
        return None
    sides = sides if group < target else sides[::-1]
    halves = [[side[start::2] for side in sides] for start in (0, 1)]
    placed = [_along_best_direction(population, *pair) for pair in (halves, halves[::-1])]
    own, other = (np.concatenate(parts) for parts in zip(*placed, strict=True))
    bins = int(np.clip(np.sqrt(min(len(own), len(other))), 4, _MOST_BINS))
    edges = _round_edges(np.append(own, other), bins, None)
    first, second = (np.bincount(_bins(v, edges), minlength=len(edges) - 1) for v in (own, other))
    wins = stats.mannwhitneyu(other, own, method="asymptotic").statistic
    separation = float(wins / len(own) / len(other))
    return OverlapView(edges.tolist(), first.tolist(), second.tolist(), separation)


def _along_best_direction(
    population: Population, fitted: list[Ints], shown: list[Ints]
) -> list[Floats]:
    """Fisher's discriminant, in standard deviations within a group."""
    own, other = (population.points_of(side[:_MOST_FITTED]) for side in fitted)
    centres = own.mean(axis=0), other.mean(axis=0)
    spread = np.vstack([own - centres[0], other - centres[1]])
    covariance = spread.T @ spread / len(spread)
    ridge = _RIDGE * (covariance.diagonal().mean() or 1.0) * np.eye(len(covariance))
    direction = np.linalg.solve(covariance + ridge, centres[1] - centres[0])
    direction /= np.sqrt(direction @ (covariance + ridge) @ direction) or 1.0
    middle = (centres[0] + centres[1]) / 2

    def along(people: Ints) -> Floats:
        return in_batches(
            lambda part: (population.points_of(people[part]) - middle) @ direction, len(people)
        )

    return [along(side).round(9) for side in shown]


def _round_edges(values: Floats, bins: int, through: float | None) -> Floats:
    """Round steps over the bulk of the values, so that no edge gives away an extreme."""
    tail = max(_TAIL, _FEWEST_IN_TAIL / len(values))
    low, high = np.quantile(values, [tail, 1 - tail])
    if through is not None:
        low, high = min(low, through), max(high, through)
    wanted = (high - low) / bins or 1.0
    if not (values % 1).any():
        wanted = max(wanted, 1.0)
    steps = _ROUND_STEPS * 10 ** np.floor(np.log10(wanted))
    step, origin = steps[np.searchsorted(steps[:-1], wanted)], through or 0.0
    first, last = np.floor((np.array([low, high]) - origin) / step)
    edges = origin + step * np.arange(first, last + 2)
    return np.array([float(f"{edge:.15g}") for edge in edges])


def _bins(values: Floats, edges: Floats) -> Ints:
    return np.searchsorted(edges[1:-1], values, "right")
