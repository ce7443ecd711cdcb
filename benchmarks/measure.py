"""Time a call in a process of its own, so that its peak memory is its own too."""

import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

REPEAT_SECONDS = 2.0


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    result: object


def seconds(call, *arguments, **options):
    """How long one call takes, and its result."""
    started = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - started, result


def peak_megabytes(whose=resource.RUSAGE_SELF):
    peak = resource.getrusage(whose).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def timed(call):
    """The median time of as many calls as fit in two seconds, and the process's peak memory."""
    times = []
    while sum(times) < REPEAT_SECONDS:
        taken, result = seconds(call)
        times.append(taken)
    return Measurement(statistics.median(times), peak_megabytes(), result)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"
