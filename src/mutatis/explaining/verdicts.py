"""Whether a model accepts rows, and by how much."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from mutatis.arrays import Floats, Mask
from mutatis.errors import InputError
from mutatis.tables.columns import describe, label
from mutatis.tables.frames import Frame
from mutatis.tables.models import UserModel
from mutatis.tables.outcomes import favorable_labels

_TINY = 1e-15
_COARSE = 1e-4  # a model whose probabilities jump from 0 to above this counts votes


class Judge:
    """A user's model. Its scores guide the search, and its own decisions have the last word.

    Attributes
    ----------
    inputs : the columns that it reads, if it names them.
    accepted : its verdicts on the sample.
    has_scores : whether it says more than yes or no.
    is_careful : whether every verdict comes from `predict`, even where the score looks clear.
    """

    def __init__(self, model: UserModel, favorable: Any, threshold: float | None) -> None:
        self.model = model
        self.inputs, self.outcome = self.model.inputs, self.model.outcome
        if not self.outcome.has_verdicts:
            raise InputError(
                "The model gives more than two different answers, so it is not clear whom it "
                "accepts. Give a threshold, or the favorable class."
            )
        scores = self.outcome.values
        self.accepted = self.outcome.is_favorable(scores)
        self.has_scores = self.outcome.kind == "score"
        self.is_careful, self._favorable = False, favorable
        self._in_logits = self.has_scores and _are_smooth_probabilities(scores, threshold)
        # A classifier's own threshold is known only to lie between these two scores.
        self._decides = threshold is None and bool(self.model.favorable_classes)
        self._doubt = [-np.inf, np.inf]
        self._narrow(scores, self.accepted)

    def __call__(self, frame: Frame) -> tuple[Mask, Floats]:
        """Each row's verdict, and its margin: about 0 at the threshold, and higher if better."""
        scores = self._scores(frame)
        accepted = self.outcome.is_favorable(scores)
        if self._decides:
            accepted = scores >= self._doubt[1]
            unsure = np.flatnonzero(self.is_careful | (scores > self._doubt[0]) & ~accepted)
            if len(unsure):
                accepted[unsure] = self.model.grants(frame[unsure])
                self._narrow(scores[unsure], accepted[unsure])
        return accepted, self._margins(scores)

    def accepts(self, frame: Frame) -> Mask:
        """The verdicts, with nothing inferred."""
        if not len(frame):
            return np.zeros(0, bool)
        if self._decides:
            return self.model.grants(frame)
        return self.outcome.is_favorable(self._scores(frame))

    def _scores(self, frame: Frame) -> Floats:
        if self.has_scores:
            return self.model(frame)
        answers, outcome = self.model.answers(frame), self.outcome
        if not self.accepted.any():  # the sample did not show how the model spells a yes
            levels = *outcome.column.levels[:1], *describe(answers, categorical=True).levels
            column = replace(outcome.column, levels=tuple({label(v): v for v in levels}.values()))
            with suppress(InputError):
                good = favorable_labels(column, self._favorable, outcome.lower_is_better)
                if set(good) <= set(column.labels):
                    outcome = replace(outcome, column=column, favorable=good)
        return outcome.read(answers)

    def _narrow(self, scores: Floats, accepted: Mask) -> None:
        self._doubt = [
            scores[~accepted].max(initial=self._doubt[0]),
            scores[accepted].min(initial=self._doubt[1]),
        ]

    def _margins(self, scores: Floats) -> Floats:
        threshold = 0.5 if self.outcome.threshold is None else self.outcome.threshold
        if self._in_logits:  # where most models are nearest to additive
            scores, threshold = _logit(scores), _logit(threshold)
        return threshold - scores if self.outcome.lower_is_better else scores - threshold


def _logit(probability: Any) -> Any:
    return special.logit(np.clip(probability, _TINY, 1 - _TINY))


def _are_smooth_probabilities(scores: Floats, threshold: float | None) -> bool:
    if (scores < 0).any() or (scores > 1).any() or not (threshold is None or 0 < threshold < 1):
        return False
    room = np.minimum(scores, 1 - scores)
    return bool(room.all() or room[room > 0].min(initial=1) < _COARSE)
