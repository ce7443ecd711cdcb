"""Predictions for each row from models that never saw it, with no shape assumed.

A linear model, one with curves and products, and boosted trees are each cross-fitted. They are
then blended by their held-out error, so a plain relation costs little and a curved one is found.
Where curves clearly help with the outcome, a small neural network joins them.
"""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from mutatis.arrays import Floats, Ints, Mask
from mutatis.jobs import openmp_threads, thread_count
from mutatis.progress import reporting
from mutatis.spreading import spread
from mutatis.tables.codes import NumberCode

_FOLDS = 5
_MANY_ROWS = 50_000  # from here on, half of the rows are enough to learn from
_FEW_CELLS = 80_000  # under this, fits are mostly Python, which threads slow down
_MOST_TRAINING_CELLS = 2_000_000
_BLOCK_ROWS = 20_000
_MOST_PRODUCT_TERMS = 16
_MOST_CURVED_TERMS = 50
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
_CURVE_SCALE = 0.4  # smaller features are penalised more
_PENALTIES = np.logspace(-3, 4, 15)
_CLEARLY_CURVED = 0.75  # of the linear model's squared error
_FEWEST_NETWORK_ROWS, _MOST_NETWORK_ROWS = 200, 5_000  # in one group


class Learner(NamedTuple):
    model: Any
    features: Callable[[Floats], Floats] = np.asarray
    most_rows: int | None = None  # the first ones, which are a random sample within one group


class Means(NamedTuple):
    best: Floats
    rough: Floats  # without the network


class CrossFit:
    def __init__(self, covariates: Floats, treated: Mask, random_state: int) -> None:
        self.treated, self.random_state = treated, random_state
        self.points = np.column_stack([_scaled(cells) for cells in covariates.T])
        self.knots = _knots(self.points)
        self.shuffled = np.random.default_rng(random_state).permutation(len(treated))
        # Dealing each group in turn puts both in every training set.
        dealt = self.shuffled[np.argsort(treated[self.shuffled], kind="stable")]
        count = min(_FOLDS, len(treated)) if len(treated) < _MANY_ROWS else 2
        self.folds = np.argsort(dealt) % count

    def chances(self) -> Floats:
        logistic = LogisticRegression(solver="newton-cholesky")
        trees = HistGradientBoostingClassifier(**self._tree_settings(len(self.treated)))
        values, everyone = self.treated * 1.0, np.ones_like(self.treated)
        held_out = self._held_out("treatment", values, everyone, self._usual(logistic, trees))
        return held_out @ _shares(held_out, values)

    def means(self, outcome: Floats, among: Mask) -> Means:
        """Everybody's expected outcome, learned from the rows of one group."""
        trees = HistGradientBoostingRegressor(**self._tree_settings(int(among.sum())))
        centre, unit = outcome[among].mean(), outcome[among].std() or 1.0
        values = (outcome - centre) / unit
        held_out = self._held_out("outcome", values, among, self._usual(RidgeCV(_PENALTIES), trees))
        rough = centre + unit * held_out @ _shares(held_out[among], values[among])
        if not _wants_a_network(held_out[among], values[among]):
            return Means(rough, rough)
        with warnings.catch_warnings():  # the blend judges it as it stands
            warnings.simplefilter("ignore", ConvergenceWarning)
            smooth = self._held_out("outcome", values, among, [self._network()])
        held_out = np.hstack([held_out, smooth])
        return Means(centre + unit * held_out @ _shares(held_out[among], values[among]), rough)

    def _usual(self, linear: Any, trees: Any) -> list[Learner]:
        return [Learner(linear), Learner(linear, self._curved), Learner(trees)]

    def _network(self) -> Learner:
        """When there is little noise, even a small miss of the shape outweighs chance."""
        network = MLPRegressor(
            hidden_layer_sizes=(16,),
            activation="tanh",
            solver="lbfgs",
            alpha=0.02,
            max_iter=300,
            random_state=self.random_state,
        )
        return Learner(network, _tamed, _MOST_NETWORK_ROWS)

    def _tree_settings(self, rows: int) -> dict[str, Any]:
        size = float(np.clip(rows / 1000, 1, 30)) ** (1 / 3)
        return {
            "max_iter": round(30 * size),
            "learning_rate": 0.2,
            "max_leaf_nodes": round(6 * size),
            "l2_regularization": 1.0,
            "early_stopping": False,
            "random_state": self.random_state,
        }

    def _held_out(self, name: str, values: Floats, among: Mask, learners: list[Learner]) -> Floats:
        held_out, folds = np.empty((len(values), len(learners))), range(self.folds.max() + 1)
        # On few rows a model's own threads only wait, so they go to whole folds.
        threads = 1 if len(values) < _MANY_ROWS else None
        lanes = thread_count(None) if threads and self.points.size > _FEW_CELLS else 1
        work = partial(self._fold, values, among, learners, threads)
        # Threads that each set and restore the filters of warnings can leave one behind.
        with (
            reporting(f"Modelling the {name}"),
            threadpool_limits(threads),
            warnings.catch_warnings(),
        ):
            found = spread(work, folds, "Part", lanes=lanes)
        for fold, predictions in enumerate(found):
            held_out[self.folds == fold] = predictions
        return held_out.clip(values.min(), values.max())

    def _fold(
        self, values: Floats, among: Mask, learners: list[Learner], threads: int | None, fold: int
    ) -> Floats:
        training = self._training_rows(among & (self.folds != fold))
        wanted, columns = np.flatnonzero(self.folds == fold), []
        blocks = np.array_split(wanted, 1 + len(wanted) // _BLOCK_ROWS)
        with openmp_threads(threads):
            for model, features, most in learners:
                rows = training[:most]
                fitted = clone(model).fit(features(self.points[rows]), values[rows])
                found = [_predict(fitted, features(self.points[block])) for block in blocks]
                columns.append(np.hstack(found))
        return np.column_stack(columns)

    def _training_rows(self, allowed: Mask) -> Ints:
        """Each group is thinned alike, which leaves the chances of treatment as they are."""
        rows = self.shuffled[allowed[self.shuffled]]
        most = max(_MOST_TRAINING_CELLS // max(self.points.shape[1], 20), _BLOCK_ROWS)
        step = -(-len(rows) // most)
        return np.concatenate([rows[self.treated[rows] == arm][::step] for arm in (False, True)])

    def _curved(self, points: Floats) -> Floats:
        tame = _tamed(points)
        extra = [np.abs(tame[:, [k]] - knots) for k, knots in self.knots.items()]
        if points.shape[1] <= _MOST_PRODUCT_TERMS:
            first, second = np.array([*combinations_with_replacement(range(len(tame.T)), 2)]).T
            extra.append(tame[:, first] * tame[:, second])
        return np.hstack([points, *(_CURVE_SCALE * block for block in extra)])


def _wants_a_network(held_out: Floats, values: Floats) -> bool:
    linear, curved, _ = ((held_out - values[:, None]) ** 2).mean(axis=0)
    # An exact linear fit leaves only the penalty's trace to improve on.
    is_curved = linear > 1e-8 and curved < _CLEARLY_CURVED * linear
    return bool(is_curved and len(values) >= _FEWEST_NETWORK_ROWS)


def _tamed(points: Floats) -> Floats:
    return points.clip(-4, 4)


def _scaled(cells: Floats) -> Floats:
    if np.isin(cells, (0, 1)).all():  # standardised, a rare level would escape the penalty
        return cells - cells.mean()
    return NumberCode.fit(cells, np.ones(len(cells)), "robust").scaled(cells)


def _knots(points: Floats) -> dict[int, Floats]:
    """Where the curve of each column with more than two values may bend."""
    inner = (cells[(cells > cells.min()) & (cells < cells.max())] for cells in points.T)
    knots = [(k, np.unique(np.quantile(v, _KNOTS))) for k, v in enumerate(inner) if len(v)]
    return dict(knots[:_MOST_CURVED_TERMS])


def _predict(model: Any, features: Floats) -> Floats:
    return model.predict_proba(features)[:, 1] if is_classifier(model) else model.predict(features)


def _shares(predictions: Floats, values: Floats) -> Floats:
    """The mixture with the least squared error. A heavy last row makes the shares add up to 1."""
    errors = (predictions - values[:, None]) / np.sqrt(len(values))
    heavy = np.full(errors.shape[1], 100.0)
    shares = optimize.nnls(np.vstack([errors, heavy]), np.append(np.zeros(len(values)), 100))[0]
    return shares / shares.sum()
