import threading

import numpy as np
import pytest

from mutatis import progress, transport
from mutatis.transport import simplex

X, Y = np.random.default_rng(0).normal(size=(2, 3000, 5))


def test_progress_is_shown_unless_switched_off(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    transport.solve(X, Y)
    assert "Solving transport: 3,000 x 3,000 points" in capsys.readouterr().err
    transport.solve(X, Y, progress=False)
    assert capsys.readouterr().err == ""


def test_ctrl_c_ends_the_solve_and_its_threads(monkeypatch):
    pivot, threads = simplex.pivot_for_a_while, threading.active_count()

    def interrupted(tree, *arguments):
        if tree.n_rows == len(X):
            raise KeyboardInterrupt
        return pivot(tree, *arguments)

    monkeypatch.setattr(simplex, "pivot_for_a_while", interrupted)
    with pytest.raises(KeyboardInterrupt):
        transport.solve(X, Y, n_jobs=3)
    assert threading.active_count() == threads


def test_short_slices_reach_the_same_cost(monkeypatch):
    whole = transport.solve(X[:600], Y[:500]).cost
    monkeypatch.setattr("mutatis.transport.rounds._PIVOT_SLICE", 5000)
    assert transport.solve(X[:600], Y[:500]).cost == pytest.approx(whole, rel=1e-13)
