"""The trade between accuracy and fairness, over a sweep of strengths."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from mutatis.arrays import Ints
from mutatis.errors import InputError
from mutatis.findings import Measured
from mutatis.learning.estimators import FairEstimator, require_estimator
from mutatis.learning.evaluation import HeldOut
from mutatis.learning.examples import Examples
from mutatis.learning.predictor import Predictor
from mutatis.learning.settings import require_amount, require_choice
from mutatis.learning.training import Training, unfitted_model
from mutatis.progress import reporting
from mutatis.spreading import spread
from mutatis.tables.columns import label
from mutatis.tables.frames import as_list, listing
from mutatis.tables.partitions import Partition

Kind = Literal["constant", "unpenalised", "zafar", "fair"]

STRENGTHS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0)


@dataclass(frozen=True)
class FrontierPoint:
    """One model, measured on the held-out rows. Intervals are at 95%.

    Attributes
    ----------
    kind : "fair", or one of the baselines "constant", "unpenalised" and "zafar".
    strength, raw_lambda : the penalty's weight on both scales; None for "constant" and "zafar".
    performance : the accuracy, or the mean squared error.
    group_means : each group's favorable rate, or its mean prediction.
    parity_gap : the highest of those minus the lowest.
    ks_distance : for a regression, the largest Kolmogorov-Smirnov distance between two groups.
    flips : the share of people whose class would differ in another group, or whose amount
        would differ by more than `Frontier.epsilon`. It has no sound interval.
    fairness_rate : the thesis's rate, from the raw plan between the held-out rows.
    is_constant : whether the model gives nearly everybody the same answer.
    model : the fitted estimator.
    """

    kind: Kind
    strength: float | None
    raw_lambda: float | None
    performance: Measured
    group_means: dict[str, Measured]
    parity_gap: Measured
    ks_distance: float | None
    flips: float | None
    fairness_rate: float | None
    is_constant: bool
    model: FairEstimator = field(repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Frontier:
    """The three baselines, then the fair models from the weakest penalty to the strongest.

    Attributes
    ----------
    metric : what `performance` is in each point.
    favorable : the class whose rate is given, or None for a regression.
    epsilon : the difference between two amounts that counts as a flip; 0 for classes.
    """

    points: tuple[FrontierPoint, ...]
    metric: Literal["accuracy", "mean_squared_error"]
    favorable: Any
    epsilon: float
    training_rows: int
    held_out_rows: int

    @property
    def fair(self) -> list[FrontierPoint]:
        """The points that are not baselines."""
        return [point for point in self.points if point.kind == "fair"]

    def baseline(self, kind: Kind) -> FrontierPoint:
        """The point of the kind "constant", "unpenalised" or "zafar"."""
        require_choice("kind", kind, ("constant", "unpenalised", "zafar"))
        return next(point for point in self.points if point.kind == kind)

    def fairest(self, max_loss: float, by: str = "flips") -> FrontierPoint:
        """The fairest model that is not constant, within a loss of accuracy.

        The held-out rows make this choice, so the chosen point's figures flatter it a little.

        Parameters
        ----------
        max_loss : float
            Against the unpenalised model: 0.01 allows an accuracy lower by 0.01, or a mean
            squared error higher by 1%.
        by : {"flips", "parity_gap"}
        """
        require_amount("max_loss", max_loss)
        require_choice("by", by, ("flips", "parity_gap"))
        free = self.baseline("unpenalised")
        if by == "flips" and free.flips is None:
            raise InputError('This frontier has no flips. Choose by="parity_gap".')
        best = free.performance.value

        def is_allowed(point: FrontierPoint) -> bool:
            if self.metric == "accuracy":
                return point.performance.value >= best - max_loss - 1e-12
            return point.performance.value <= best * (1 + max_loss)

        def unfairness(point: FrontierPoint) -> tuple[float, float]:
            return (point.flips or 0.0) * (by == "flips"), point.parity_gap.value

        allowed = [point for point in self.fair if is_allowed(point) and not point.is_constant]
        return min([free, *allowed], key=unfairness)

    def table(self) -> pd.DataFrame:
        """A row for each point. An interval's ends are in columns ending `_low` and `_high`."""
        return pd.DataFrame([dict(self._cells(point)) for point in self.points]).dropna(
            axis="columns", how="all"
        )

    def to_dict(self) -> dict[str, Any]:
        """The attributes, with each point as its row of `table`."""
        return vars(self) | {"points": [dict(self._cells(point)) for point in self.points]}

    def __repr__(self) -> str:
        shown = self.table().filter(["kind", "strength", self.metric, "parity_gap", "flips"])
        return str(shown.to_string(index=False, na_rep="", float_format="{:.4g}".format))

    def _cells(self, point: FrontierPoint) -> Iterator[tuple[str, Any]]:
        for name in "kind", "strength", "raw_lambda":
            yield name, getattr(point, name)
        prefix = "rate" if self.metric == "accuracy" else "mean"
        means = {f"{prefix}_{group}": mean for group, mean in point.group_means.items()}
        measures = {self.metric: point.performance, **means, "parity_gap": point.parity_gap}
        for name, measure in measures.items():
            yield name, measure.value
            yield from zip((f"{name}_low", f"{name}_high"), measure.interval, strict=True)
        for name in "ks_distance", "flips", "fairness_rate", "is_constant":
            yield name, getattr(point, name)


def frontier(
    estimator: FairEstimator,
    X: Any,
    y: Any,
    *,
    strengths: Sequence[float] | None = None,
    raw_lambdas: Sequence[float] | None = None,
    held_out: float | tuple[Any, Any] = 0.33,
    favorable: Any = None,
    flips: bool = True,
    fairness_rate: bool = False,
    progress: bool = True,
) -> Frontier:
    """Train at many strengths on one set of pairs, and measure each model on held-out rows.

    Parameters
    ----------
    estimator : FairClassifier or FairRegressor
        Gives every setting but the strength. It is left unfitted.
    X, y : as for its `fit`. X holds the group.
    strengths, raw_lambdas : list of float, optional
        One or the other. By default, 11 strengths that double from 1/8 to 128.
    held_out : float or (X, y), default 0.33
        The share of the rows to hold out at random, or other rows to measure on. A group of two or
        more always has a row on each side.
    favorable : optional
        The class whose rate is compared. Of 0 and 1, -1 and 1, or False and True, it is the second.
    flips : bool, default True
        Whether to count flips, which fits maps between the held-out groups.
    fairness_rate : bool, default False
        Whether to give the thesis's fairness rate, which solves a plan between them.
    progress : bool, default True
        Whether long training reports on standard error.

    Returns
    -------
    Frontier
    """
    require_estimator(estimator)
    weights = _weights(strengths, raw_lambdas)
    train, test = _split(estimator, estimator._examples(X, y), held_out)
    with reporting("Training", progress):
        training = estimator._training(train)
        position = _favorable_position(training.classes, favorable)
        judge = HeldOut(training, test, position, flips=flips, thesis_rate=fairness_rate)
        fits = [
            _Fit("constant", None, training.constant),
            _Fit("unpenalised", 0.0, training.unpenalised),
            _Fit("zafar", None, training.uncorrelated),
            *_sweep(training, weights, raw=raw_lambdas is not None),
        ]
        # The tasks are positions, so that the training data goes to a cluster only once.
        predictors = spread(lambda k: fits[k].make(), range(len(fits)), "Models", estimator.n_jobs)

    def point(kind: Kind, predictor: Predictor, strength: float | None = None) -> FrontierPoint:
        model = clone(estimator).set_params(strength=strength or 0.0, raw_lambda=None)
        raw_lambda = None if strength is None else predictor.raw_lambda
        if kind != "fair" and "max_gap" in model.get_params():
            model.set_params(max_gap=None)
        if raw_lambdas is not None:
            model.set_params(raw_lambda=raw_lambda)
        return FrontierPoint(
            kind,
            strength,
            raw_lambda,
            **judge.measures(predictor),
            is_constant=predictor.is_constant,
            model=model._adopt(X, training, predictor),
        )

    points = [point(fit.kind, p, fit.strength) for fit, p in zip(fits, predictors, strict=True)]
    classes = training.classes
    return Frontier(
        tuple(points),
        metric="mean_squared_error" if classes is None else "accuracy",
        favorable=None if classes is None else classes.tolist()[position],
        epsilon=judge.epsilon,
        training_rows=len(training.shares),
        held_out_rows=len(judge.weights),
    )


class _Fit(NamedTuple):
    kind: Kind
    strength: float | None
    make: Callable[[], Predictor]


def _sweep(training: Training, weights: list[float], *, raw: bool) -> list[_Fit]:
    if not raw:
        return [_Fit("fair", weight, partial(training.fair, weight)) for weight in weights]
    unit = training.lambda_unit or 1.0
    return [_Fit("fair", weight / unit, partial(training.fair, 0.0, weight)) for weight in weights]


def _weights(strengths: Sequence[float] | None, raw_lambdas: Sequence[float] | None) -> list[float]:
    if strengths is not None and raw_lambdas is not None:
        raise InputError("Both strengths and raw_lambdas were given. Choose one.")
    given = raw_lambdas if strengths is None else strengths
    weights = as_list(STRENGTHS if given is None else given)
    for weight in weights:
        require_amount("A strength or lambda", weight)
    return sorted(map(float, weights))


def _split(
    estimator: FairEstimator, examples: Examples, held_out: Any
) -> tuple[Examples, Examples]:
    if isinstance(held_out, tuple) and len(held_out) == 2:
        return examples, estimator._examples(*held_out)
    if not isinstance(held_out, float) or not 0 < held_out < 1:
        raise InputError(f"held_out is {held_out!r}. Give a share between 0 and 1, or (X, y).")
    train, test = train_test_split(
        np.arange(len(examples.frame)), test_size=held_out, random_state=estimator.random_state
    )
    model = unfitted_model(estimator, examples.frame)
    model.assigned(examples.frame, {})  # refuses a column that the table lacks
    groups = Partition(examples.frame, as_list(model.group), model.cuts or {}).codes(examples.frame)
    # By chance, a small group could be missing from training, or from every figure.
    test, train = _share_groups(test, train, groups, keep=0)
    train, test = _share_groups(train, test, groups, keep=1)
    return examples.take(train), examples.take(test)


def _share_groups(giver: Ints, taker: Ints, groups: Ints, keep: int) -> tuple[Ints, Ints]:
    """Hand over a row of each group that the taker lacks, if the giver then has `keep` left."""
    found, firsts, counts = np.unique(groups[giver], return_index=True, return_counts=True)
    moving = firsts[(counts > keep) & ~np.isin(found, groups[taker])]
    return np.delete(giver, moving), np.append(taker, giver[moving])


def _favorable_position(classes: Any, favorable: Any) -> int | None:
    if classes is None:
        return None
    known = classes.tolist()
    if favorable is None and known in ([0, 1], [-1, 1]):
        return 1
    for position, value in enumerate(known):
        if favorable is not None and (value == favorable or label(value) == label(favorable)):
            return position
    raise InputError(f"favorable is {favorable!r}. Name one of the classes: {listing(known)}.")
