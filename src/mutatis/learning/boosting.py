"""Boosted trees: an unpenalised ensemble, and a second one that corrects it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.learning.extras import require
from mutatis.learning.losses import Loss, SquaredLoss
from mutatis.learning.pairs import PairSet
from mutatis.learning.penalties import Penalty, Squared

_TREES = 100
_DEFAULTS = {"verbosity": -1, "deterministic": True, "force_col_wise": True}


@dataclass(frozen=True)
class TreeScorer:
    start: Floats
    unit: float
    ensembles: tuple[str, ...]  # LightGBM's model text

    def __call__(self, points: Floats) -> Floats:
        scores = np.zeros((len(points), len(self.start)))
        for text in self.ensembles if len(points) else ():
            scores += _booster(text).predict(points, raw_score=True).reshape(scores.shape)
        return self.start + self.unit * scores


@lru_cache(maxsize=8)
def _booster(text: str) -> Any:
    return require("lightgbm").Booster(model_str=text)


class TreeLearner:
    """Every fit starts from the unpenalised one, and all share one binned data set."""

    def __init__(self, pairs: PairSet, loss: Loss, params: Mapping[str, Any]) -> None:
        self.pairs, self.loss, self.lightgbm = pairs, loss, require("lightgbm")
        start = loss.best_constant(pairs.shares)
        self.params = {**_DEFAULTS, **params, "objective": "none", "num_class": len(start)}
        self.rounds = self.params.pop("n_estimators", _TREES)
        if not isinstance(self.rounds, int | np.integer) or self.rounds < 1:
            raise InputError(f"n_estimators is {self.rounds!r}. Give a whole number from 1.")
        # LightGBM's gradients are single floats, and its thresholds on them are absolute.
        unit = float(np.std(loss.targets)) or 1.0 if isinstance(loss, SquaredLoss) else 1.0
        self.data = self.lightgbm.Dataset(
            pairs.points, params={**self.params, "feature_pre_filter": False}
        )
        self.incidence = abs(pairs.differences).T.tocsr()
        constant = TreeScorer(start, unit, ())
        self.unpenalised = self._boost(constant, constant(pairs.points), Squared(0.0))

    def fit(self, penalty: Penalty) -> tuple[TreeScorer, Floats]:
        """The scorer, and its scores for all the points."""
        return self._boost(*self.unpenalised, penalty) if penalty.weight else self.unpenalised

    def _boost(
        self, scorer: TreeScorer, start: Floats, penalty: Penalty
    ) -> tuple[TreeScorer, Floats]:
        if not np.ptp(self.pairs.points, axis=0).any():
            return scorer, start

        def objective(added: Floats, _: Any) -> tuple[Floats, Floats]:
            scores = start + scorer.unit * added.reshape(start.shape)
            gradient, hessian = self._derivatives(scores, penalty)
            return gradient.reshape(added.shape) / scorer.unit, hessian.reshape(added.shape)

        try:
            booster = self.lightgbm.Booster(self.params, self.data)
            for _ in range(self.rounds):
                booster.update(fobj=objective)
        except self.lightgbm.basic.LightGBMError as error:
            raise InputError(f"LightGBM refused to train: {error} Check learner_params.") from None
        added = booster.eval_train(lambda scores, _: ("scores", scores.copy(), True))[0][2]
        ensembles = (*scorer.ensembles, _without_ranges(booster.model_to_string()))
        scores = start + scorer.unit * added.reshape(start.shape)
        return TreeScorer(scorer.start, scorer.unit, ensembles), scores

    def _derivatives(self, scores: Floats, penalty: Penalty) -> tuple[Floats, Floats]:
        """The gradient and the Hessian's diagonal, without which the trees would diverge."""
        pairs, count = self.pairs, len(self.pairs.shares)
        gradient, hessian = np.zeros_like(scores), np.zeros_like(scores)
        slopes, bends = self.loss.derivatives(scores[:count])
        gradient[:count] = pairs.shares[:, None] * slopes
        hessian[:count] = pairs.shares[:, None] * np.diagonal(bends, axis1=1, axis2=2)
        if penalty.weight:
            gaps = pairs.differences @ scores
            squares = (gaps**2).sum(axis=1)
            pulls = 2 * pairs.weights * penalty.derivatives(squares)[0]
            gradient += pairs.differences.T @ (pulls[:, None] * gaps)
            hessian += (self.incidence @ (2 * pairs.weights * penalty.stiffness(squares)))[:, None]
        return count * gradient, count * hessian


def _without_ranges(text: str) -> str:
    """LightGBM records each input's least and greatest value, which are somebody's own."""
    return re.sub(
        r"(?m)^feature_infos=.*$", lambda line: re.sub(r"\[[^]]*\]", "none", line[0]), text
    )
