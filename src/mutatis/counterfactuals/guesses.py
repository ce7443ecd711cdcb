"""What a model or its stand-in says of each person's mapped rows. No row needs any other."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.evidence import Evidence
from mutatis.counterfactuals.stand_in import StandIn
from mutatis.pairwise.batches import batches, in_batches
from mutatis.progress import reporting

_BATCH_ROWS, _BATCH_CELLS = 50_000, 2_000_000


class Draws(NamedTuple):
    """The members' mapped rows, `number` of them each, which may be made only when asked for."""

    number: int
    # For some members, and (k, members) numbers of draws, gives (k, members, features).
    rows: Callable[[slice, Ints], Floats]

    @classmethod
    def stored(cls, rows: Floats) -> "Draws":
        return cls(len(rows), lambda part, k: np.take_along_axis(rows[:, part], k[:, :, None], 0))

    def every(self, part: slice) -> Floats:
        return self.rows(part, np.tile(np.arange(self.number)[:, None], part.stop - part.start))


class Guess(NamedTuple):
    """Each has a column for each member."""

    # One row to rank people by; or the own log-odds, then each draw's; or each class's share.
    keys: Floats
    drawn: Floats  # each draw's outcome, on the scale of the groups' means


class Question(NamedTuple):
    evidence: Evidence
    members: Ints
    draws: Draws
    target: int

    def guess(self) -> Guess:
        kind = self.evidence.outcome.kind
        if kind == "classes":
            return self._classes()
        if kind != "decision":
            return self._scores()
        if self.evidence.gives_verdicts:
            return self._decisions()
        own, odds = self._log_odds(self.evidence.stand_in)
        return Guess(np.vstack([own, odds]), expit(odds))

    def _scores(self) -> Guess:
        evidence = self.evidence
        if evidence.model:
            scores = self._at_draws(evidence.ask_model)
            latents, drawn = evidence.scale(scores), evidence.outcome.measure(scores)
        else:
            latents = self._at_draws(evidence.latents_at)
            drawn = evidence.measure_of(latents)
        return Guess(latents.mean(axis=0, keepdims=True), drawn)

    def _decisions(self) -> Guess:
        """A decision is a hidden score above zero: log-odds plus noise that stays the person's."""
        evidence = self.evidence
        own, odds = self._log_odds(evidence.stand_in)
        hidden = odds + _median_noise(own, evidence.outcome.values[self.members])
        keys, drawn = hidden.mean(axis=0, keepdims=True), 1.0 * (hidden > 0)
        if evidence.model:  # its answers come first, and the stand-in orders those that tie
            drawn = self._at_draws(evidence.ask_model)
            keys = keys + 1e4 * drawn.mean(axis=0)
        return Guess(keys, drawn)

    def _classes(self) -> Guess:
        """A person leaves their own class only as far as its probability falls."""
        evidence, members = self.evidence, self.members
        levels = range(len(evidence.outcome.column.levels))
        is_own = np.array([evidence.outcome.values[members] == k for k in levels])
        if evidence.model:
            drawn = self._at_draws(evidence.ask_model)
            shares = np.array([(drawn == k).mean(axis=0) for k in levels])
            return Guess(shares + 1e-6 * is_own, drawn)
        pairs = [self._log_odds(evidence.class_stand_in(k)) for k in levels]
        before = np.array([expit(own) for own, _ in pairs])
        after = np.array([expit(odds).mean(axis=0) for _, odds in pairs])
        before, after = before / before.sum(axis=0), after / after.sum(axis=0)
        stays = np.minimum(1, (after / before)[is_own.argmax(axis=0), np.arange(len(members))])
        gains = np.maximum(after - before, 0)
        shares = stays * is_own + (1 - stays) * gains / np.maximum(gains.sum(axis=0), 1e-300)
        return Guess(shares, np.full((self.draws.number, len(members)), np.nan))

    def _log_odds(self, stand_in: StandIn) -> tuple[Floats, Floats]:
        """The members' own, and those of each draw."""
        ask = partial(self.evidence.ask_stand_in, stand_in)
        return stand_in.own[self.members], self._at_draws(ask)

    def picked(self, choices: Ints) -> Floats:
        """For each row of `choices`, the members' rows in the draws that it names."""
        rows = np.empty((*choices.shape, len(self.evidence.population.encoder.columns)))
        for part in batches(len(self.members), self._batch_size(len(choices))):
            rows[:, part] = self.draws.rows(part, choices[:, part])
        return rows

    def _batch_size(self, draws: int) -> int:
        features = len(self.evidence.population.encoder.columns) or 1
        return 1 + min(_BATCH_ROWS, _BATCH_CELLS // features) // draws

    def _at_draws(self, ask: Callable[[Ints, Floats, int], Floats]) -> Floats:
        """A row of answers for each draw. A person's draws go together, as they share most work."""
        members, number = self.members, self.draws.number
        with reporting("Estimating outcomes", enabled=False) as report:

            def answers(part: slice) -> Floats:
                report(f"{part.start:,} of {len(members):,} people")
                rows = np.concatenate(self.draws.every(part))
                return ask(np.tile(members[part], number), rows, self.target).reshape(number, -1).T

            return np.ascontiguousarray(
                in_batches(answers, len(members), self._batch_size(number)).T
            )


def _median_noise(log_odds: Floats, decisions: Floats) -> Floats:
    """The median of logistic noise, given which way the decision went."""
    sign = 2 * decisions - 1
    log_tail = log_expit(sign * log_odds) - np.log(2)
    return sign * (np.log1p(-np.exp(log_tail)) - log_tail)
