"""Where a sweep runs: on some threads through our kernels, or on a device through PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.extras import require
from mutatis.jobs import thread_count

TILE_PAIRS = 2**24  # on a device at once; a sweep holds up to 15 arrays of this many doubles


@dataclass(frozen=True)
class Hardware:
    threads: int = 1
    device: str | None = None  # PyTorch's name for it

    @classmethod
    def of(cls, n_jobs: int | None = None, device: Any = "cpu") -> "Hardware":
        """From the user's words. "cpu" is our kernels, and "torch:cpu" is PyTorch on the CPU."""
        if device == "cpu":
            return cls(thread_count(n_jobs))
        return cls(thread_count(n_jobs), usable_device(device, "float64"))

    @property
    def options(self) -> dict[str, Any]:
        """The user's words again."""
        return {"n_jobs": self.threads, "device": f"torch:{self.device}" if self.device else "cpu"}

    def put(self, values: Any) -> Any:
        """Always in double precision, which no setting of PyTorch lets a product round further."""
        return require("torch").tensor(np.ascontiguousarray(values, np.float64), device=self.device)


def fetch(tensor: Any) -> Floats:
    return tensor.cpu().numpy()


def usable_device(device: Any, precision: str) -> str:
    torch, name = require("torch"), str(device).removeprefix("torch:")
    try:
        torch.zeros(1, dtype=getattr(torch, precision), device=name).cpu()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(
            f"PyTorch cannot use the device {device!r} here: {reason}. "
            'Name one that this machine and this build of PyTorch have, such as "cpu".'
        ) from None
    return name
