"""GroupSort networks. They run on NumPy arrays or on tensors, as `xp` is numpy or torch."""

from typing import Any, NamedTuple

import numpy as np

WIDTH = 80


class Network(NamedTuple):
    """Once projected, it is 1-Lipschitz from the Euclidean norm to the maximum norm."""

    weights: list[Any]
    offsets: list[Any]  # columns

    @classmethod
    def initial(cls, inputs: int, outputs: int, gain: float, rng: np.random.Generator) -> "Network":
        """The zero function, with hidden layers that shuffle their units and scale them by `gain`.

        Dense random rows of the same norm would lose nine tenths of the signal in each layer.
        """
        first = rng.normal(size=(WIDTH, inputs))
        first /= np.linalg.norm(first, axis=1, keepdims=True)
        hidden = [gain * rng.permutation(np.eye(WIDTH)) for _ in range(2)]
        offsets = [np.zeros((size, 1)) for size in (WIDTH, WIDTH, outputs)]
        return cls(
            [first, *hidden, np.zeros((outputs, WIDTH))],
            [rng.normal(scale=0.7, size=(WIDTH, 1)), *offsets],
        )

    def __call__(self, points: Any, xp: Any = np) -> Any:
        units = self.weights[0] @ points.T + self.offsets[0]
        for weights, offsets in zip(self.weights[1:], self.offsets[1:], strict=True):
            units = weights @ group_sort(units, xp) + offsets
        return units.T


class Generator(NamedTuple):
    """L times a network, projected on the ball of radius L: an image, or a displacement."""

    network: Network
    lipschitz: float
    displaces: bool

    def __call__(self, points: Any, xp: Any = np) -> Any:
        outputs = self.network(points, xp)
        lengths = (outputs * outputs).sum(1)[:, None].clip(min=1) ** 0.5
        return self.lipschitz * outputs / lengths + (points if self.displaces else 0)


def group_sort(units: Any, xp: Any) -> Any:
    """Sort pairs in decreasing order. Row i pairs with row i + 40, so halves stay contiguous."""
    upper, lower = units.reshape(2, WIDTH // 2, -1)
    excess = (lower - upper).clip(min=0)
    return xp.concatenate([upper + excess, lower - excess])


def project(network: Network, largest_offset: float, torch: Any) -> None:
    """Move to the nearest parameters that meet assumption (C) of the thesis, in place."""
    with torch.no_grad():
        first, *others = network.weights
        first /= first.norm(dim=1, keepdim=True).clamp(min=1)
        for weights in others:
            _project_rows(weights, torch)
        for offsets in network.offsets:
            offsets.clamp_(-largest_offset, largest_offset)


def _project_rows(weights: Any, torch: Any) -> None:
    """Project each row on the unit ball of the 1-norm, by shrinking all its entries alike."""
    sizes = weights.abs()
    totals = sizes.sort(dim=1, descending=True).values.cumsum(dim=1)
    counts = torch.arange(1, WIDTH + 1, device=weights.device)
    shrinkage = ((totals - 1) / counts).amax(dim=1, keepdim=True).clamp(min=0)
    weights.copy_(weights.sign() * (sizes - shrinkage).clamp(min=0))
