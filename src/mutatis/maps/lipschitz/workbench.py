"""PyTorch on one device, with every random draw taken from one NumPy generator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mutatis.arrays import Floats
from mutatis.extras import require
from mutatis.pairwise.hardware import usable_device
from mutatis.progress import Report

_WARM_UP_STEPS = 10


class Workbench:
    def __init__(self, device: Any, rng: np.random.Generator, report: Report) -> None:
        self.torch, self.rng, self.report = require("torch"), rng, report
        self.device = usable_device(device, "float32")

    @contextmanager
    def training(self) -> Iterator[None]:
        """Undo the caller's modes, and use one thread: layers this small only wait for a second."""
        torch = self.torch
        threads, kind = torch.get_num_threads(), torch.device(self.device).type
        torch.set_num_threads(1)
        try:
            with (
                torch.inference_mode(False),
                torch.enable_grad(),
                torch.autocast(kind, enabled=False),
            ):
                yield
        finally:
            torch.set_num_threads(threads)

    def tensor(self, values: Any) -> Any:
        return self.torch.tensor(values, dtype=self.torch.float32, device=self.device)

    def parameter(self, values: Any) -> Any:
        return self.tensor(values).requires_grad_()

    def array(self, tensor: Any) -> Floats:
        return tensor.detach().cpu().numpy().astype(np.float64)

    def sampler(self, weights: Floats, size: int) -> Callable[[], Any]:
        """A function that draws `size` row numbers by their weights."""
        running = np.cumsum(weights)

        def draw() -> Any:
            rows = np.searchsorted(running, running[-1] * np.sort(self.rng.random(size)))
            return self.torch.as_tensor(rows, device=self.device)

        return draw


class Descent:
    """Adam with a rate for each tensor. Given `steps`, the rates fall to zero over that many.

    Without, it is one side of a game, and has no momentum: that makes the sides chase each other.
    """

    def __init__(
        self, torch: Any, tensors: Sequence[Any], rates: Sequence[float], steps: int | None = None
    ) -> None:
        self.tensors, self.rates, self.steps, self.taken = list(tensors), rates, steps, 0
        groups = [{"params": [tensor]} for tensor in tensors]
        self.adam = torch.optim.Adam(
            groups, betas=(0.9, 0.99) if steps else (0.0, 0.999), fused=True
        )

    def step(self, loss: Any) -> None:
        share = 1.0
        if self.steps:
            share = min((self.taken + 1) / _WARM_UP_STEPS, 1 - self.taken / self.steps)
        for group, rate in zip(self.adam.param_groups, self.rates, strict=True):
            group["lr"] = share * rate
        self.adam.zero_grad()
        loss.backward(inputs=self.tensors)
        self.adam.step()
        self.taken += 1
