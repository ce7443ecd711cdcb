"""The one seam for independent work: it runs here, or wherever joblib's configuration says."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import cloudpickle
import joblib
from joblib.parallel import get_active_backend

from mutatis import __version__
from mutatis.errors import ClusterError, InputError, MutatisError
from mutatis.extras import require
from mutatis.jobs import run_in_lanes, serial_blas
from mutatis.progress import Report, reporting

Task = TypeVar("Task")
Result = TypeVar("Result")

_PARCELS_PER_WORKER = 8  # each unpacks the shared state anew
_PATIENCE = 30  # seconds


@contextmanager
def cluster(client: Any) -> Iterator[None]:
    """Within this block, independent work runs on a cluster. The results are the same.

    Parameters
    ----------
    client : distributed.Client or str
        Or the scheduler's address. Its workers get rows of the table, and run the model's code.
        "local" is a process for each core of this machine, and needs no Dask.
    """
    if isinstance(client, str) and client == "local":
        with joblib.parallel_config(backend="loky", n_jobs=-1):
            yield
        return
    distributed = require("distributed")
    with ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(distributed.Client(client, set_as_default=False))
            except (OSError, ValueError) as error:
                raise ClusterError(
                    f"No Dask scheduler answers at {client!r}. Start one with `dask scheduler`, "
                    "and give the address that it prints."
                ) from error
        elif not isinstance(client, distributed.Client):
            raise InputError(
                f"The cluster is a {type(client).__name__}. Give a Dask Client, or an address."
            )
        try:
            with joblib.parallel_config(backend="dask", client=client):
                yield
        except Exception as error:  # a lost scheduler shows as many kinds of error
            is_lost = isinstance(error, CancelledError) or client.status != "running"
            if isinstance(error, MutatisError) or not is_lost:
                raise
            raise ClusterError(
                "The Dask scheduler stopped answering, or cancelled the work. See that it is "
                "running, and start again."
            ) from error


def spread(
    work: Callable[[Any], Result],
    tasks: Sequence[Task],
    title: str,
    n_jobs: int | None = None,
    *,
    given: Callable[[Task], Any] = lambda task: task,
    lanes: int = 1,
) -> list[Result]:
    """`work(given(task))` for each task, in order. Elsewhere, `work` runs on a copy of itself.

    `given` always runs here, as late as it can. `lanes` are the threads to use if all runs here.
    """
    if not tasks:
        return []
    with reporting(title, enabled=False) as report:
        if len(tasks) > 1 and n_jobs != 1 and (pool := _pool(n_jobs, report)):
            return pool.run(work, tasks, given)

        def run(lane: int, number: int) -> Result:
            if not lane:
                report(f"{number + 1:,} of {len(tasks):,}")
            return work(given(tasks[number]))

        return run_in_lanes(run, range(len(tasks)), lanes)


class _Processes:
    """Any of joblib's backends that does not share memory."""

    def __init__(self, workers: int, report: Report) -> None:
        self.workers, self.report, self.done = workers, report, "started"

    def run(
        self, work: Callable[[Any], Result], tasks: Sequence[Task], given: Callable[[Task], Any]
    ) -> list[Result]:
        count = min(len(tasks), _PARCELS_PER_WORKER * self.workers)
        spans = [
            tasks[k * len(tasks) // count : (k + 1) * len(tasks) // count] for k in range(count)
        ]
        parcels = (_packed(list(map(given, span))) for span in spans)
        results: list[Result] = []
        for answer in self._answers(_packed(work), parcels):
            results += pickle.loads(answer)
            self.done = f"{len(results):,} of {len(tasks):,}"
            self.report(self.done)
        return results

    def _answers(self, work: bytes, parcels: Iterable[bytes]) -> Iterator[bytes]:
        calls = (joblib.delayed(_unpack_and_run)(work, parcel, __version__) for parcel in parcels)
        yield from joblib.Parallel(self.workers, return_as="generator")(calls)


class _Dask(_Processes):
    """Not joblib's own dispatch, which puts large arguments where a worker's death loses them."""

    def __init__(self, client: Any, report: Report) -> None:
        super().__init__(max(1, sum(client.nthreads().values())), report)
        self.client = client

    def _answers(self, work: bytes, parcels: Iterable[bytes]) -> Iterator[bytes]:
        client, distributed = self.client, require("distributed")
        with warnings.catch_warnings():
            # The scheduler's copy is what lets another worker take over.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(bytes, work, pure=False)
            waiting = [
                client.submit(_unpack_and_run, shared, parcel, __version__, pure=False)
                for parcel in parcels
            ]
        try:
            while waiting:
                yield self._awaited(waiting[0])
                del waiting[0]
        except distributed.KilledWorker as error:
            raise ClusterError(
                "Every worker that tried one part of the work died, most likely out of memory. "
                "Raise their --memory-limit, or give each fewer threads."
            ) from error
        finally:
            if client.status == "running":
                client.cancel([shared, *waiting])

    def _awaited(self, future: Any) -> bytes:
        idle = 0
        while idle < _PATIENCE:
            with suppress(TimeoutError):
                if error := future.exception(timeout=1):
                    break
                return future.result()
            self.report(self.done)
            idle = 0 if self.client.nthreads() else idle + 1
        else:
            raise ClusterError(
                f"The cluster has had no worker for {_PATIENCE} seconds. "
                "Start some with `dask worker ADDRESS`."
            )
        raise error


def _pool(n_jobs: int | None, report: Report) -> _Processes | None:
    backend, _ = get_active_backend(prefer="threads")
    if getattr(backend, "supports_sharedmem", False):
        return None
    if hasattr(backend, "client"):
        with suppress(ValueError):
            require("distributed").get_worker()
            return None  # a task that waited for others could leave them no thread
        return _Dask(backend.client, report)
    workers = joblib.effective_n_jobs(n_jobs)
    return _Processes(workers, report) if workers > 1 else None


def _packed(value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise InputError(
            f"The work cannot be sent to other processes: {error}. Give a model that can be "
            "pickled, or run on one machine."
        ) from error


def _unpack_and_run(work: bytes, parcel: bytes, version: str) -> bytes:
    if version != __version__:
        raise ClusterError(f"A worker has mutatis {__version__}. Install {version} there too.")
    try:
        function, tasks = pickle.loads(work), pickle.loads(parcel)
    except ImportError as error:
        raise ClusterError(
            f"A worker lacks what the work imports: {error}. Install it there too."
        ) from error
    with joblib.parallel_config(backend="sequential", n_jobs=1), serial_blas():
        return _packed(list(map(function, tasks)))
