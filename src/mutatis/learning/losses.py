"""The losses, for each person, as functions of their scores.

K classes have K - 1 scores, whose distances do not depend on the order of the classes. With two
classes the one score is the usual logit.
"""

from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np
from scipy import linalg, special

from mutatis.arrays import Floats, Ints


@cache
def contrasts(class_count: int) -> Floats:
    """Takes scores to one logit for each class, by `scores @ contrasts`."""
    return -linalg.helmert(class_count) / np.sqrt(2)


def probabilities(scores: Floats) -> Floats:
    if scores.shape[1] == 1:  # the same, several times faster
        second = special.expit(scores)
        return np.hstack([1 - second, second])
    return special.softmax(scores @ contrasts(scores.shape[1] + 1), axis=1)


@dataclass(frozen=True)
class SquaredLoss:
    targets: Floats

    def best_constant(self, shares: Floats) -> Floats:
        return np.array([shares @ self.targets])

    def values(self, scores: Floats) -> Floats:
        return (scores[:, 0] - self.targets) ** 2

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each person's gradient and Hessian."""
        return 2 * (scores - self.targets[:, None]), np.full((len(scores), 1, 1), 2.0)


@dataclass(frozen=True)
class LogLoss:
    targets: Ints
    class_count: int

    def best_constant(self, shares: Floats) -> Floats:
        rates = np.bincount(self.targets, shares, self.class_count)
        # Rounded, so that equally common classes tie in their logits as in their probabilities.
        return (2 * contrasts(self.class_count) @ np.log(rates)).round(12)

    def values(self, scores: Floats) -> Floats:
        if self.class_count == 2:
            return np.logaddexp(0, scores[:, 0]) - self.targets * scores[:, 0]
        logs = special.log_softmax(scores @ contrasts(self.class_count), axis=1)
        return -logs[np.arange(len(scores)), self.targets]

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        if self.class_count == 2:
            second = special.expit(scores)
            return second - self.targets[:, None], (second * (1 - second))[:, :, None]
        corners, chances = contrasts(self.class_count).T, probabilities(scores)
        expected = chances @ corners
        moments = np.tensordot(chances, corners[:, :, None] * corners[:, None, :], 1)
        return expected - corners[self.targets], moments - expected[:, :, None] * expected[:, None]


Loss: TypeAlias = SquaredLoss | LogLoss
