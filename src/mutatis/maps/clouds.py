"""Weighted points."""

from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats, Ints


class Cloud(NamedTuple):
    points: Floats
    weights: Floats

    def take(self, rows: Ints) -> "Cloud":
        return Cloud(self.points[rows], self.weights[rows])

    def axes(self, count: int) -> "Cloud":
        return Cloud(self.points[:, :count], self.weights)

    def mean(self) -> Floats:
        return self.weights @ self.points / self.weights.sum()

    def covariance(self) -> Floats:
        centred = self.points - self.mean()
        return (centred.T * self.weights) @ centred / self.weights.sum()

    def split(self, parts: int, most: int, rng: np.random.Generator) -> list["Cloud"]:
        """Disjoint random parts of at most `most` points each."""
        order = rng.permutation(len(self.points))[: parts * most]
        return [self.take(order[part::parts]) for part in range(parts)]

    def hold_out(self, share: float, rng: np.random.Generator) -> tuple["Cloud", "Cloud"]:
        """The points to learn from, and a random `share` of them kept apart."""
        order, held = rng.permutation(len(self.points)), round(share * len(self.points))
        return self.take(np.sort(order[held:])), self.take(np.sort(order[:held]))
