"""How much room counterfactual fairness leaves a linear model (section 2.8.3 of the thesis)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from mutatis.arrays import Floats
from mutatis.counterfactuals import CounterfactualModel
from mutatis.errors import InputError
from mutatis.learning.design import whitening
from mutatis.learning.estimators import FairEstimator, require_estimator
from mutatis.learning.examples import read_table
from mutatis.learning.inputs import Inputs
from mutatis.learning.pairs import invented_points, pairing_factors
from mutatis.learning.training import fitted_model
from mutatis.pairwise.batches import batches

FEWEST_IN_GROUP = 20
_BATCH = 100_000
_AGREEMENT = 2.0  # how far what two estimates share must exceed what they do not


@dataclass(frozen=True, repr=False)
class FairDirections:
    """A linear model is counterfactually fair if it ignores every direction in which people move.

    Attributes
    ----------
    total : the independent directions that the inputs have.
    moved : those in which a change of group moves people, beyond matching noise.
    moved_by_parity : those that equal mean scores would rule out anyway.
    movements : for each moved direction, the mean squared move as a share of the variance.
    shift_share : how much of all that movement is a plain shift. Near 1, it is nearly parity.
    """

    total: int
    moved: int
    moved_by_parity: int
    movements: tuple[float, ...]
    shift_share: float

    @property
    def left(self) -> int:
        """With none left, the only exactly fair linear model is a constant."""
        return self.total - self.moved

    @property
    def is_just_parity(self) -> bool:
        """Whether counterfactual fairness asks no more than equal mean scores do."""
        return self.moved <= self.moved_by_parity

    def __repr__(self) -> str:
        verdict = "just parity" if self.is_just_parity else "more than parity"
        if not self.is_just_parity:
            verdict += f"; {self.shift_share:.1%} of the move is a plain shift"
        return (
            f"A fair linear model has {self.left} of {self.total} directions left. "
            f"For such a model, counterfactual fairness here is {verdict}."
        )


def fair_directions(estimator: FairEstimator, X: Any) -> FairDirections:
    """Count the directions that an exactly fair linear model can still use.

    Two halves of the table each give a counterfactual for everybody. A direction counts as moved
    only where the two agree, and by more than the means of two random samples would differ.

    Parameters
    ----------
    estimator : FairClassifier or FairRegressor
        Gives the roles, the counterfactual model and `use_group`. It is left unfitted.
    X : table
    """
    require_estimator(estimator)
    model = fitted_model(estimator, read_table(X))
    population = model.population_
    sizes = np.bincount(population.people.group)
    if sizes.min() < FEWEST_IN_GROUP:
        raise InputError(
            f"A group has {sizes.min()} rows, too few to tell a move from noise. Give at least "
            f"{FEWEST_IN_GROUP} of each, or choose the groups with `compare`."
        )
    inputs = Inputs.fit(population, model.scale, use_group=estimator.use_group)
    points = inputs.encode(population.frame[population.rows])
    axes = whitening(points - points.mean(axis=0))
    shared, apart, drift = _moments(model, inputs, points, axes)
    # The squared distance between two samples' means is rarely above this.
    floor = (np.sqrt(axes.shape[1]) + 2) ** 2 * (1 / np.sort(sizes)[:2]).sum()
    movements, directions = np.linalg.eigh((shared + shared.T) / 2)
    noise = np.einsum("ik,ij,jk->k", directions, apart, directions)
    moved = np.sort(movements[movements > np.maximum(_AGREEMENT * noise, floor)])[::-1]
    by_parity = min(int((np.linalg.eigvalsh(drift) > floor).sum()), len(sizes) - 1)
    shift_share = min(1.0, float(np.trace(drift) / moved.sum())) if len(moved) else 1.0
    return FairDirections(axes.shape[1], len(moved), by_parity, tuple(moved.tolist()), shift_share)


def _moments(model: CounterfactualModel, inputs: Inputs, points: Floats, axes: Floats) -> Floats:
    """Second moments of the moves: what two halves share, what they do not, and the mean move's."""
    population, halves = model.population_, _halves(model)
    people, others = population.people, len(population.groups.keys) - 1
    moments = np.zeros((3, axes.shape[1], axes.shape[1]))
    factors = pairing_factors(population)
    for target in range(others + 1):
        matched = np.all([half.matched(people, target) for half in halves], axis=0)
        movers = np.flatnonzero(matched & (factors[people.group, target] > 0))
        totals, masses = np.zeros((others + 1, axes.shape[1])), np.zeros(others + 1)
        for part in batches(len(movers), _BATCH) if len(movers) else []:
            some = movers[part]
            values = (half.drawn_values(people.take(some), target, 0) for half in halves)
            first, second = (
                (invented_points(model, inputs, some, each, target) - points[some]) @ axes
                for each in values
            )
            shares = population.weights[some] / population.weights.sum() / others
            shares *= factors[people.group[some], target]
            moments[0] += first.T * shares @ second
            moments[1] += (first - second).T * shares @ (first - second) / 2
            members = (people.group[some] == np.arange(others + 1)[:, None]) * shares
            totals += members @ (first + second) / 2
            masses += members.sum(axis=1)
        moving = masses > 0  # as if each move were its group's mean move
        moments[2] += totals[moving].T / masses[moving] @ totals[moving]
    return moments


def _halves(model: CounterfactualModel) -> list[CounterfactualModel]:
    """The model, fitted on each of two random halves of every group."""
    population = model.population_
    groups = population.people.group
    order = np.lexsort((np.random.default_rng(model.random_state).random(len(groups)), groups))
    halves = (np.sort(order[start::2]) for start in (0, 1))
    return [
        clone(model).fit_population(population.regrouped(half, groups[half])[0]) for half in halves
    ]
