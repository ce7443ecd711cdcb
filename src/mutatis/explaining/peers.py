"""What the rows of the data say about which answers are realistic."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from mutatis.arrays import Floats, Mask
from mutatis.pairwise.neighbours import nearest
from mutatis.tables.columns import Column
from mutatis.tables.encoding import Encoder

_MODELS = 10
_CALIBRATION_ROWS = 2_000
_FEW_VALUES = 20
_EXPECTED = 10  # holders of a level, before their absence means anything
_STRAY_SHARE = 0.01


class Peers:
    """A sample of the data, as a row of floats for each person, with the model's verdicts."""

    def __init__(self, columns: Sequence[Column], values: Floats, accepted: Mask) -> None:
        self.columns, self.values, self.accepted = columns, values, accepted
        self.present = np.flatnonzero(~np.isnan(values).all(axis=0))
        kept = [columns[k] for k in self.present.tolist()]
        self.encoder = Encoder(kept, values[:, self.present], np.ones(len(values)), "robust", {})
        self.points = self._encode(values)

    def accepted_near(self, values: Floats) -> Floats:
        """For each row, a few accepted ones that resemble it."""
        if not self.accepted.any():
            return np.empty((len(values), 0, values.shape[1]))
        found = nearest(self._encode(values), self.points[self.accepted], _MODELS)[0]
        return self.values[self.accepted][found]

    def guessed_margins(self, values: Floats) -> Floats:
        """A stand-in for the scores of a model that says only yes or no. It merely guides."""
        if self.accepted.all() or not self.accepted.any():
            return np.zeros(len(values))
        return self._encode(values) @ self._imitator.coef_[0] + self._imitator.intercept_

    def remoteness(self, values: Floats) -> Floats:
        """The distance from each row to the nearest of the data."""
        return nearest(self._encode(values), self.points)[1][:, 0]

    def furthest_allowed(self, own: Floats, share: float) -> Floats:
        """The remoteness that `share` of real rows exceed, or the person's own if that is more."""
        usual = np.quantile(self._isolation, 1 - share)
        distances = nearest(self._encode(own), self.points, 2)[1]
        itself = distances[:, 0] < 1e-6
        return np.maximum(usual, np.where(itself, distances[:, -1], distances[:, 0])) + 1e-6

    def foreign_levels(self, k: int, fixed: int, own: Floats) -> Mask:
        """For each person, the levels of column `k` that nobody with their fixed value has.

        To offer "husband" to a woman is to tell her to change sex.
        """
        barred = np.zeros((len(own), len(self.columns[k].levels)), bool)
        known = ~np.isnan(self.values[:, [k, fixed]]).any(axis=1)
        kinds, labels = np.unique(self.values[known, fixed], return_inverse=True)
        # A column of past decisions bars exactly the levels that help.
        is_decision = len(kinds) == len(np.unique(2 * labels + self.accepted[known])) == 2
        if len(kinds) > _FEW_VALUES or (is_decision and self.accepted.any()):
            return barred
        counts = np.zeros((len(kinds), barred.shape[1]))
        np.add.at(counts, (labels, self.values[known, k].astype(int)), 1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(known.sum(), 1)
        foreign = (expected >= _EXPECTED) & (counts <= _STRAY_SHARE * expected)
        if ((counts > 0).sum(axis=0) <= 1).all() and foreign.any():  # it restates the fixed column
            foreign = counts == 0
        for kind, levels in zip(kinds, foreign, strict=True):
            barred[own[:, fixed] == kind] = levels
        return barred

    @cached_property
    def _imitator(self) -> Any:
        imitator = LogisticRegression(C=100, solver="liblinear", random_state=0)
        return imitator.fit(self.points, self.accepted)

    @cached_property
    def _isolation(self) -> Floats:
        some = self.points[:: -(-len(self.points) // _CALIBRATION_ROWS)]
        return nearest(some, self.points, 2)[1][:, -1]

    def _encode(self, values: Floats) -> Floats:
        return self.encoder.encode(values[:, self.present])
