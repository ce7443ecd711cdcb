"""Choose each column's law, from what the user asks for and what the column holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sklearn.base import is_classifier, is_regressor

from mutatis.causal.structural.abduction import EquationLaw
from mutatis.causal.structural.continuous import AdditiveLaw, Bounds, QuantileLaw
from mutatis.causal.structural.discrete import BANDS, CategoricalLaw, OrdinalLaw
from mutatis.causal.structural.equations import Equation
from mutatis.causal.structural.laws import Cases, Law, Observed
from mutatis.errors import InputError
from mutatis.tables.frames import listing

NAMES = ("linear", "boosted", "quantile", "additive", "ordinal")
_HEAVY_TIE = 0.2
_ROWS_PER_VALUE = 5


@dataclass(frozen=True)
class Additive:
    """A number is a function of its parents plus noise, so a person keeps their residual.

    Parameters
    ----------
    estimator : scikit-learn regressor, optional
        The function. By default, least squares.
    bounds : (float, float), optional
        The lowest and highest possible values. By default, a column that was never negative
        stays so, and one between 0 and 1 stays there.
    """

    estimator: Any = None
    bounds: Bounds | None = None


@dataclass(frozen=True)
class Quantile:
    """A person keeps their rank among those with the same parents: transport along the graph.

    Each common combination of the discrete parents has its own distribution, whose location and
    scale follow the other parents. The parameters are those of `Additive`.
    """

    estimator: Any = None
    bounds: Bounds | None = None


class Choices(NamedTuple):
    mechanisms: Any  # one choice for all the columns that it suits, or a dict of choices
    equations: Mapping[str, Equation]

    def of(self, name: str) -> Any:
        by_column = isinstance(self.mechanisms, Mapping)
        return self.mechanisms.get(name, "linear") if by_column else self.mechanisms

    def has_estimator(self, name: str) -> bool:
        """Whether a column may be fitted by more than a linear model."""
        if isinstance(choice := self.of(name), Additive | Quantile):
            choice = choice.estimator
        return name not in self.equations and (_is_estimator(choice) or choice == "boosted")


def fit_law(choices: Choices, cases: Cases) -> Law:
    if equation := choices.equations.get(cases.column.name):
        return EquationLaw(equation, cases.column, cases.parents).probed(cases.causes)
    choice, by_column = choices.of(cases.column.name), isinstance(choices.mechanisms, Mapping)
    if not cases.parents:
        return Observed.fit(cases)
    has_levels = bool(cases.column.levels)
    is_tied = has_levels or _is_tied(cases)
    if isinstance(choice, str):
        choice = _named(choice, has_levels, is_tied)
    elif not by_column and is_tied != _is_classifier(choice):
        choice = _named("linear", has_levels, is_tied)

    if choice is None or _is_classifier(choice):
        law = CategoricalLaw if cases.column.kind == "category" else OrdinalLaw
        return law.fit(cases, choice)
    if has_levels:
        raise InputError(
            f"Column {cases.column.name!r} holds categories, and {choice!r} is for numbers. "
            "Give it a classifier."
        )
    if isinstance(choice, Quantile):
        return QuantileLaw.fit(cases, choice.estimator, choice.bounds)
    choice = choice if isinstance(choice, Additive) else Additive(choice)
    return AdditiveLaw.fit(cases, choice.estimator, choice.bounds)


def require_mechanism(choice: Any) -> None:
    if isinstance(choice, Additive | Quantile):
        valid = choice.estimator is None or _is_regressor(choice.estimator)
    elif isinstance(choice, str):
        valid = choice in NAMES
    else:
        valid = _is_regressor(choice) or _is_classifier(choice)
    if not valid:
        raise InputError(
            f"There is no mechanism {choice!r}. Choose from {listing(NAMES)}, or give a "
            "scikit-learn regressor, or a classifier that has predict_proba."
        )


def _named(name: str, has_levels: bool, is_tied: bool) -> Any:
    """None is the linear law of a tied column."""
    if name == "boosted":
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        # Small trees and no early stopping, which a level with one row would break.
        kind = HistGradientBoostingClassifier if is_tied else HistGradientBoostingRegressor
        return kind(max_leaf_nodes=8, l2_regularization=1.0, early_stopping=False)
    if has_levels or name == "ordinal" or (is_tied and name != "additive"):
        return None
    return Quantile() if name == "quantile" else Additive()


def _is_tied(cases: Cases) -> bool:
    """Whether a number is 0/1, a small count or a rating, or has one very common value."""
    distinct, counts = cases.some.tally
    rows = len(cases.some.values)
    if len(distinct) <= 2:
        return rows > 2
    few = cases.is_whole and len(distinct) <= min(BANDS, rows / _ROWS_PER_VALUE)
    return few or bool(counts.max() > max(_HEAVY_TIE * rows, _ROWS_PER_VALUE))


def _is_estimator(choice: Any) -> bool:
    return hasattr(choice, "__sklearn_tags__") and not isinstance(choice, type)


def _is_regressor(choice: Any) -> bool:
    return _is_estimator(choice) and is_regressor(choice)


def _is_classifier(choice: Any) -> bool:
    return _is_estimator(choice) and is_classifier(choice) and hasattr(choice, "predict_proba")
