"""A trained model: plain arrays and text, with nothing of any one training row."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mutatis.arrays import Floats
from mutatis.learning.boosting import TreeScorer
from mutatis.learning.inputs import Inputs
from mutatis.learning.linear import LinearScorer
from mutatis.learning.losses import probabilities
from mutatis.learning.parity import GroupShifts
from mutatis.tables.frames import as_frame

Scorer: TypeAlias = LinearScorer | TreeScorer


@dataclass(frozen=True)
class Predictor:
    """What a fair estimator learns. It finds its columns by name, and ignores any others.

    Attributes
    ----------
    inputs : turns rows into points; `inputs.names` lists the columns that it needs.
    scorer : turns points into scores.
    offsets : added to the scores, to keep the classes' rates.
    classes : the labels, or None for a regression.
    raw_lambda : the weight that the penalty had in equation 2.7.
    is_constant : whether it tells the training rows apart hardly or not at all.
    group_shifts : added to the scores, if `max_gap` called for it.
    """

    inputs: Inputs
    scorer: Scorer
    offsets: Floats
    classes: NDArray[Any] | None
    raw_lambda: float
    is_constant: bool
    group_shifts: GroupShifts | None = None

    def scores(self, table: Any) -> Floats:
        """A row for each row: the amount, the logit of two classes, or K - 1 contrasts of K."""
        return self._scores(self.inputs.encode(as_frame(table)))

    def predict(self, table: Any) -> NDArray[Any]:
        """Each row's amount, or its most probable class."""
        outcomes = self.outcomes(self.inputs.encode(as_frame(table)))
        return outcomes if self.classes is None else self.classes[outcomes]

    def predict_proba(self, table: Any) -> Floats:
        """For a classifier, each row's probability of each class."""
        return probabilities(self.scores(table))

    def outcomes(self, points: Floats) -> NDArray[Any]:
        """For encoded rows: the amount, or the position of the most probable class."""
        scores = self._scores(points)
        return scores[:, 0] if self.classes is None else np.argmax(probabilities(scores), axis=1)

    def _scores(self, points: Floats) -> Floats:
        scores = self.scorer(points) + self.offsets
        return scores + self.group_shifts(points) if self.group_shifts else scores
