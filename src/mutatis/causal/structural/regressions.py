"""Predict a column from its parents, with a linear model or the user's estimator."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import has_fit_parameter

from mutatis.arrays import Floats, Ints
from mutatis.causal.structural.laws import BATCH, Cases
from mutatis.errors import InputError
from mutatis.pairwise.batches import batches
from mutatis.pairwise.duplicates import distinct_rows
from mutatis.tables.codes import LevelCode

_GRID_STEPS, _GRID_AXES = 40, 3  # its cells can be numbered in 16 bits, which sort fastest
_COLLINEAR = 1e-12
_MOST_NEWTON_UNKNOWNS = 300
_INVERSE_RIDGE = 10.0  # just enough to keep a rare level's weights finite
_LEAST_SHARE = 1e-12  # a row may have a level that the classifier rules out


@dataclass(frozen=True)
class Linear:
    """One score, or one for each class. The intercepts are in the first row of `weights`."""

    weights: Floats

    def scores(self, inputs: Floats) -> Floats:
        # Term by term, because the last bits of a matrix product vary with the batch.
        scores = np.repeat(self.weights[0][:, None], inputs.shape[1], axis=1)
        for weights, cells in zip(self.weights[1:], inputs, strict=True):
            scores += weights[:, None] * cells
        return scores


@dataclass(frozen=True)
class Regression:
    codes: list[LevelCode | None]  # for each parent; a number is given as it is
    model: Any  # a Linear, or a fitted scikit-learn estimator
    classes: Ints | None = None  # those that a classifier saw

    @property
    def name(self) -> str:
        return "linear" if isinstance(self.model, Linear) else type(self.model).__name__

    def mean(self, causes: Floats) -> Floats:
        inputs = _inputs(self.codes, causes)
        if isinstance(self.model, Linear):
            return self.model.scores(inputs)[0]
        return _asked(self.model.predict, inputs).ravel()

    def shares(self, causes: Floats, count: int) -> Floats:
        """A row for each of `count` classes."""
        inputs, shares = _inputs(self.codes, causes), np.zeros((count, causes.shape[1]))
        if isinstance(self.model, Linear):
            shares[self.classes] = softmax(self.model.scores(inputs), axis=0)
        else:
            shares[self.classes] = _asked(self.model.predict_proba, inputs).T
        return (shares + _LEAST_SHARE) / (1 + count * _LEAST_SHARE)


def regress(cases: Cases, targets: Floats, estimator: Any = None) -> Regression:
    codes = _codes(cases)
    inputs = _inputs(codes, cases.causes)
    if estimator is not None and np.ptp(inputs, axis=1).any():
        return Regression(codes, _fitted(estimator, inputs, targets, cases))
    shares = cases.weights / cases.weights.sum()
    centres, mean = inputs @ shares, targets @ shares
    moments, products = np.zeros((len(inputs), len(inputs))), np.zeros(len(inputs))
    for rows in batches(len(shares), BATCH):
        centred = inputs[:, rows] - centres[:, None]
        weighed = centred * shares[rows]
        moments += weighed @ centred.T
        products += weighed @ (targets[rows] - mean)
    units = _units(inputs, np.diag(moments))
    correlations = moments / np.outer(units, units)
    slopes = np.linalg.lstsq(correlations, products / units, _COLLINEAR)[0]
    return Regression(codes, _in_own_units(np.array([mean]), slopes[None], centres, units))


def classify(cases: Cases, labels: Ints, estimator: Any = None) -> Regression:
    codes, classes = _codes(cases), np.unique(labels)
    inputs = _inputs(codes, cases.causes)
    if len(classes) == 1:
        return Regression(codes, Linear(np.zeros((len(inputs) + 1, 1))), classes)
    if estimator is not None:
        return Regression(codes, _fitted(estimator, inputs, labels, cases), classes)
    kept, copies = distinct_rows(np.column_stack([cases.causes.T, labels]))
    weights = np.bincount(copies, cases.weights / cases.weights.mean())
    inputs, shares = inputs[:, kept], weights / weights.sum()
    centred = inputs - (centres := inputs @ shares)[:, None]
    units = _units(inputs, centred**2 @ shares)
    small = len(classes) * len(inputs) <= _MOST_NEWTON_UNKNOWNS
    solver = "newton-cholesky" if small else "lbfgs"
    model = LogisticRegression(C=_INVERSE_RIDGE, solver=solver, max_iter=1000)
    with warnings.catch_warnings():  # with equal rows merged, the classes can look too many
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(centred.T / units, labels[kept], sample_weight=weights)
    intercepts, slopes = model.intercept_, model.coef_
    if len(classes) == 2:
        intercepts, slopes = np.append(0.0, intercepts), np.vstack([0 * slopes, slopes])
    return Regression(codes, _in_own_units(intercepts, slopes, centres, units), classes)


def _codes(cases: Cases) -> list[LevelCode | None]:
    return [
        LevelCode.fit(cells, len(parent.levels)) if parent.levels else None
        for parent, cells in zip(cases.parents, cases.causes, strict=True)
    ]


def _inputs(codes: list[LevelCode | None], causes: Floats) -> Floats:
    if not any(codes):
        return causes
    pairs = zip(codes, causes, strict=True)
    return np.vstack([code.encode(cells).T if code else cells for code, cells in pairs])


def _asked(predict: Callable[[Floats], Any], inputs: Floats) -> Floats:
    """Draws and candidates repeat a row many times in a run, and one answer serves them all."""
    starts = np.ones(inputs.shape[1], bool)
    starts[1:] = (inputs[:, 1:] != inputs[:, :-1]).any(axis=0)
    firsts = np.flatnonzero(starts)
    order = _alike_together(inputs[:_GRID_AXES, firsts])
    answers = np.asarray(predict(inputs.T[firsts[order]]), np.float64)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return answers[places[np.cumsum(starts) - 1]]


def _alike_together(inputs: Floats) -> Ints:
    """Trees answer a third sooner if each row takes much the same branches as the last."""
    keys = np.zeros(inputs.shape[1], np.uint16)
    for cells in inputs:
        steps = (cells - cells.min()) / (np.ptp(cells) or 1.0) * (_GRID_STEPS - 1)
        keys = keys * _GRID_STEPS + steps.astype(np.uint16)
    return np.argsort(keys, kind="stable")


def _units(inputs: Floats, variances: Floats) -> Floats:
    """Standard deviations. A constant's is infinite, so that it gets no slope."""
    return np.where(np.ptp(inputs, axis=1) > 0, np.sqrt(variances), np.inf)


def _in_own_units(intercepts: Floats, slopes: Floats, centres: Floats, units: Floats) -> Linear:
    slopes = slopes / units
    return Linear(np.vstack([intercepts - slopes @ centres, slopes.T]))


def _fitted(estimator: Any, inputs: Floats, targets: Floats | Ints, cases: Cases) -> Any:
    model, name = clone(estimator), type(estimator).__name__
    for parameter, value in model.get_params().items():
        if parameter.endswith("random_state") and value is None:
            model.set_params(**{parameter: cases.seed})
    weights = {"sample_weight": cases.weights} if np.ptp(cases.weights) else {}
    if weights and not has_fit_parameter(model, "sample_weight"):
        raise InputError(f"A {name} takes no sample weights. Choose another, or give no weights.")
    try:
        return model.fit(inputs.T, targets, **weights)
    except ValueError as error:
        raise InputError(
            f"The {name} for column {cases.column.name!r} could not be fitted: {error} "
            "Choose another mechanism for it."
        ) from error
