"""A rising function of the scores, under which they are closest to linear in the features."""

import numpy as np
from scipy.special import logit, ndtri

from mutatis import weighted
from mutatis.arrays import Floats
from mutatis.maps.quantile import polyline
from mutatis.tables.population import Population

_SAMPLE = 5000
_SUREST = 1e-12


class LatentScale:
    """Changes add up on this scale: log-odds for probabilities, logarithms for pay, and so on."""

    def __init__(self, population: Population, scores: Floats) -> None:
        self.scores, below, up_to = weighted.rank_spans(scores, population.weights)
        scales = [self.scores, ndtri(np.clip((below + up_to) / 2, _SUREST, 1 - _SUREST))]
        if self.scores[0] >= 0 and self.scores[-1] <= 1:
            scales.append(logit(np.clip(self.scores, _SUREST, 1 - _SUREST)))
        elif self.scores[0] > 0:
            scales.append(np.log(self.scores))
        ordinary = ~population.encoder.is_extreme(population.people.values)
        rows = np.flatnonzero(ordinary | ~ordinary.any())[:: 1 + len(scores) // _SAMPLE]
        positions = np.searchsorted(self.scores, scores[rows])
        scales = [
            (s - s[positions].mean()) / (s[positions].std() or s.std() or 1.0) for s in scales
        ]

        groups = np.eye(len(population.groups.keys))[population.people.group[rows]]
        terms = np.hstack([population.points_of(rows), groups])
        targets = np.column_stack([scale[positions] for scale in scales])
        residuals = targets - terms @ np.linalg.lstsq(terms, targets, rcond=1e-8)[0]
        unexplained = residuals.var(axis=0) / np.maximum(targets.var(axis=0), 1e-300)
        # The trace of the ranks keeps apart scores that clipping made equal.
        self.latents = scales[int(unexplained.round(9).argmin())] + 1e-9 * scales[1]

    def __call__(self, scores: Floats) -> Floats:
        return polyline(scores, self.scores, self.latents)

    def inverse(self, latents: Floats) -> Floats:
        return np.interp(latents, self.latents, self.scores)
