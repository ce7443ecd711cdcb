"""Run independent pieces of work on threads, without ever blocking Ctrl-C for long."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from mutatis.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Each thread of a sweep keeps its own shortlists, so more threads would only cost memory.
_MOST_THREADS = 16


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs`: -1 is every core, -2 all but one. None is what joblib is set to, or -1."""
    from joblib.parallel import get_active_backend

    if n_jobs == 0 or not isinstance(n_jobs, Integral | None):
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for every core.")
    n_jobs = n_jobs or get_active_backend()[1] or -1
    return min(n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs), _MOST_THREADS)


@cache
def _cores() -> int:
    from joblib import cpu_count  # knows about affinity and container limits

    return int(cpu_count())


def serial_blas() -> AbstractContextManager[object]:
    """BLAS's idle threads spin on the cores that ours need, and their number changes its sums."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def openmp_threads(count: int | None) -> AbstractContextManager[object]:
    """Limit scikit-learn's trees. OpenMP keeps a limit for each thread, so a lane sets its own."""
    return _openmp().limit(limits=count)


@cache
def _openmp() -> Any:
    import sklearn  # noqa: F401  (it brings the OpenMP)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def run_in_lanes(
    work: Callable[[int, Task], Result], tasks: Sequence[Task], lanes: int
) -> list[Result]:
    """Return `work(lane, task)` for each task, in order. A lane runs one task at a time.

    The calling thread is lane 0, so it sees Ctrl-C between its tasks and stops the others.
    """
    if min(lanes, len(tasks)) <= 1:
        return [work(0, task) for task in tasks]
    results: dict[int, Result] = {}
    waiting = iter(list(enumerate(tasks)))
    stop = threading.Event()

    def drain(lane: int) -> None:
        try:
            while not stop.is_set() and (item := next(waiting, None)):
                results[item[0]] = work(lane, item[1])
        finally:
            stop.set()

    with ThreadPoolExecutor(lanes - 1) as pool:
        others = [pool.submit(drain, lane) for lane in range(1, min(lanes, len(tasks)))]
        drain(0)
        for other in others:
            other.result()
    return [results[position] for position in range(len(tasks))]
