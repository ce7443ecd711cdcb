"""The penalty as a PyTorch loss, over mini-batches of pairs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mutatis.errors import InputError
from mutatis.extras import require
from mutatis.learning.estimators import FairEstimator, require_estimator
from mutatis.learning.examples import read_table
from mutatis.learning.losses import contrasts


class PairLoss:
    """The penalty of equation 2.7 for a network, to add to a mean loss over a mini-batch.

    The pairs are made once, on the whole table, since a plan between two small batches would be
    mostly noise. Each call draws pairs by their weights, so its mean is the full penalty.

    Parameters
    ----------
    estimator : FairClassifier or FairRegressor
        Gives the roles, the pairs, the penalty and its strength. It is left unfitted.
    X, y : as for its `fit`.

    Attributes
    ----------
    points : tensor of shape (n_people, n_inputs)
        The encoded training rows, in an order of their own, without those that were left out.
    targets : tensor of shape (n_people,)
        Their amounts, or the positions of their classes in `classes`.
    classes : the labels, or None for a regression.
    raw_lambda : the weight that the penalty has.
    """

    def __init__(self, estimator: FairEstimator, X: Any, y: Any) -> None:
        torch = require("torch")
        require_estimator(estimator)
        training = estimator._training(estimator._examples(X, y))
        self._inputs, pairs = training.inputs, training.pairs
        self._penalty = training.penalty(estimator.strength, estimator.raw_lambda)
        self._everyone = torch.tensor(pairs.points, dtype=torch.get_default_dtype())
        self._ends = np.stack([pairs.person, pairs.partner])
        self._running_weight = np.cumsum(pairs.weights)
        self._rng = np.random.default_rng(training.model.random_state)
        self.classes, self.raw_lambda = training.classes, self._penalty.weight
        self.points = self._everyone[: len(pairs.shares)]
        kind = self.points.dtype if self.classes is None else torch.int64
        self.targets = torch.tensor(training.loss.targets, dtype=kind)

    def encode(self, X: Any) -> Any:
        """Other rows, as the network's inputs."""
        return self.points.new_tensor(self._inputs.encode(read_table(X)))

    def __call__(self, network: Callable[[Any], Any], batch_size: int = 256) -> Any:
        """The penalty on a fresh batch of pairs, as a scalar tensor.

        `network` gives each row an amount, a logit for each class, or one logit for two classes.
        A module gets its inputs on the device of its parameters.
        """
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. Give 1 or more.")
        total = float(self._running_weight[-1])
        drawn = np.searchsorted(self._running_weight, total * self._rng.random(batch_size))
        batch = self._everyone[self._ends[:, drawn].ravel()]
        like = next(getattr(network, "parameters", lambda: iter(()))(), batch)
        scores = self._scores(network(batch.to(like)).reshape(2 * batch_size, -1))
        squares = ((scores[:batch_size] - scores[batch_size:]) ** 2).sum(dim=1)
        return total * self._penalty.value(squares).mean()

    def _scores(self, outputs: Any) -> Any:
        width, wanted = outputs.shape[1], 1 if self.classes is None else len(self.classes)
        if width == 1 and wanted <= 2:
            return outputs
        if width != wanted:
            raise InputError(f"The network gives {width} numbers for each row. Give {wanted}.")
        return outputs @ outputs.new_tensor(2 * contrasts(width).T)
