"""How accurate and how fair a predictor is, on rows that it was not trained on."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.counterfactuals import TransportCounterfactuals
from mutatis.findings import Measured
from mutatis.learning.examples import Examples
from mutatis.learning.pairs import PairSet, pair_up
from mutatis.learning.predictor import Predictor
from mutatis.learning.training import Training
from mutatis.metrics import fairness_rate
from mutatis.metrics.distributions import Sample, ks_distance
from mutatis.metrics.intervals import Mean
from mutatis.metrics.rates import largest_gap


class HeldOut:
    """Held-out rows get a counterfactual model of their own, which no predictor has seen."""

    def __init__(
        self,
        training: Training,
        examples: Examples,
        favorable: int | None,
        *,
        flips: bool,
        thesis_rate: bool,
    ) -> None:
        features = [column.name for column in training.population.encoder.columns]
        model = clone(training.model).set_params(features=features).fit(examples.frame.to_native())
        population, inputs = model.population_, training.inputs
        self.classes, self.favorable = training.classes, favorable
        self.targets, self.weights = examples.targets[population.rows], population.weights
        self.members = {
            population.groups.names[group]: population.members(group)
            for group in population.groups.in_reading_order()
        }
        self.points = inputs.encode(population.frame[population.rows])
        self.plan = pair_up(model, inputs, debiased=False) if thesis_rate else None
        self.mapped = None
        if flips:
            same = self.plan and not isinstance(model, TransportCounterfactuals)
            self.mapped = self.plan if same else pair_up(model, inputs, debiased=True)
        self.epsilon = 0.0
        if self.classes is None:
            self.epsilon = fairness_rate.half_mean_difference(self.targets, self.weights)

    def measures(self, predictor: Predictor) -> dict[str, Any]:
        """The measured fields of a `FrontierPoint`."""
        outcomes = predictor.outcomes(self.points)
        are_classes = self.classes is not None
        received = 1.0 * (outcomes == self.favorable) if are_classes else outcomes
        means = {
            name: Mean.of(received[members], self.weights[members], is_rate=are_classes)
            for name, members in self.members.items()
        }
        flips = rate = None
        if self.mapped:
            unlike = self._unlike(self.mapped, predictor, outcomes)
            flips = weighted.mean(unlike, self.mapped.weights)
        if self.plan:
            rate = self._fairness_rate(self.plan, self._unlike(self.plan, predictor, outcomes))
        return {
            "performance": _measured(self._performance(outcomes)),
            "group_means": {name: _measured(mean) for name, mean in means.items()},
            "parity_gap": largest_gap(list(means.values())),
            "ks_distance": None if are_classes else self._ks_distance(outcomes),
            "flips": flips,
            "fairness_rate": rate,
        }

    def _performance(self, outcomes: NDArray[Any]) -> Mean:
        if self.classes is None:
            return Mean.of((outcomes - self.targets) ** 2, self.weights, is_rate=False)
        return Mean.of(1.0 * (self.classes[outcomes] == self.targets), self.weights, is_rate=True)

    def _ks_distance(self, outcomes: Floats) -> float:
        samples = [Sample(outcomes[each], self.weights[each]) for each in self.members.values()]
        return max(ks_distance(*couple).value for couple in combinations(samples, 2))

    def _unlike(self, pairs: PairSet, predictor: Predictor, outcomes: NDArray[Any]) -> Floats:
        everyone = np.append(outcomes, predictor.outcomes(pairs.points[len(outcomes) :]))
        return 1.0 * (np.abs(everyone[pairs.person] - everyone[pairs.partner]) > self.epsilon)

    def _fairness_rate(self, pairs: PairSet, unlike: Floats) -> float:
        count, groups = len(self.weights), len(self.members)
        keys = pairs.target * count + pairs.person
        chances = weighted.means_by(keys, unlike, pairs.chance, groups * count)
        return fairness_rate.share_treated_fairly(
            np.fmax.reduce(chances.reshape(groups, count)), self.weights
        )


def _measured(mean: Mean) -> Measured:
    return Measured(mean.value, mean.interval())
