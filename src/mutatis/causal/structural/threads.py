"""Fit several columns' laws at once."""

import warnings
from collections.abc import Callable, Iterator, Sequence

from mutatis.causal.structural.graph import Parents
from mutatis.causal.structural.laws import Law
from mutatis.jobs import openmp_threads, run_in_lanes, serial_blas, thread_count


def waves(graph: Parents, incomplete: set[str]) -> Iterator[list[str]]:
    """The columns in causal order, cut wherever one waits for a parent's gaps to be filled."""
    wave: list[str] = []
    for name, parents in graph.items():
        if incomplete.intersection(parents).intersection(wave):
            yield wave
            wave = []
        wave.append(name)
    yield wave


def fit_together(
    fit: Callable[[int, str], Law], names: Sequence[str], n_jobs: int | None
) -> dict[str, Law]:
    """One tree is too small to keep several threads busy, so they go to whole columns first."""
    threads = thread_count(n_jobs)
    if (lanes := min(threads, len(names))) < 2:
        return {name: fit(0, name) for name in names}

    def limited(lane: int, name: str) -> Law:
        with openmp_threads(threads // lanes):
            return fit(lane, name)

    # Threads that each set and restore the filters of warnings can leave one behind.
    with warnings.catch_warnings(), serial_blas():
        return dict(zip(names, run_in_lanes(limited, names, lanes), strict=True))
