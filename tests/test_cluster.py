"""Real worker processes on loopback give what one process gives."""

import importlib
import json
import os
import signal
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import dask
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mutatis
from mutatis import causal, spreading, transport
from mutatis.auditing import sampling
from mutatis.cli import main
from mutatis.demo import loan_table
from mutatis.explaining import problem
from mutatis.files import folders
from mutatis.jobs import thread_count
from mutatis.spreading import spread

SCORE = {"group": "sex", "outcome": "score", "threshold": 600, "id": "applicant"}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOOPBACK) as workers, Client(workers) as connected:
        yield connected


@pytest.fixture
def both(client, monkeypatch):
    """Runs a job here and on the cluster, and sees that the cluster did get work."""
    sent, run = [], spreading._Dask.run
    monkeypatch.setattr(spreading._Dask, "run", lambda *call: sent.append(1) or run(*call))

    def results(job):
        here = job()
        assert not sent
        with mutatis.cluster(client):
            there = job()
        assert sent
        return here, there

    return results


def test_tasks_run_in_other_processes_in_order_on_one_thread_each(both):
    def job():
        return spread(lambda k: (k, os.getpid(), thread_count(None)), range(40), "Test")

    for results, elsewhere in zip(both(job), (False, True), strict=True):
        numbers, processes, threads = zip(*results, strict=True)
        assert numbers == tuple(range(40)) and (os.getpid() not in processes) == elsewhere
    assert set(threads) == {1}


def test_joblibs_configuration_is_followed():
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert os.getpid() not in spread(lambda _: os.getpid(), range(4), "Test")
        assert spread(lambda _: os.getpid(), range(2), "Test", n_jobs=1) == [os.getpid()] * 2
    with joblib.parallel_config(n_jobs=3):
        assert (thread_count(None), thread_count(2)) == (3, 2)


def test_local_processes_give_the_same_files(loans, tmp_path, monkeypatch):
    sent, run = [], spreading._Processes.run
    monkeypatch.setattr(spreading._Processes, "run", lambda *call: sent.append(1) or run(*call))
    monkeypatch.chdir(tmp_path)
    loans.to_csv("loans.csv", index=False)
    command = ["audit", "loans.csv", "--group=sex", "--outcome=score", "--hold=contract"]
    assert main([*command, "--out=here"]) == 0 and not sent
    assert main([*command, "--out=there", "--cluster=local", "--n-jobs=2"]) == 0 and sent
    for name in "summary.json", "people.csv":
        assert Path("here", name).read_text() == Path("there", name).read_text()


def test_strata_and_pairs_of_groups(both, loans):
    table = loans.assign(sex=loans.sex.mask(loans.index % 4 == 0, "Other"))
    here, there = both(lambda: mutatis.audit(table, **SCORE, hold="contract"))
    assert here.to_dict() == there.to_dict()
    pd.testing.assert_frame_equal(here.people, there.people, check_exact=True)


def test_blocks(both):
    x, y = np.random.default_rng(0).normal(size=(2, 900, 3))
    here, there = both(lambda: transport.solve_in_blocks(x, y, block_size=200))
    assert (here.matrix != there.matrix).nnz == 0


@pytest.mark.parametrize("learner", ["linear", "boosted"])
def test_the_frontier(both, loans, learner):
    model = mutatis.FairClassifier(group="sex", ignore=["applicant", "score"], learner=learner)
    here, there = both(lambda: mutatis.frontier(model, loans, loans.score > 600, strengths=[1, 8]))
    pd.testing.assert_frame_equal(here.table(), there.table())


def test_recourse(both, loans, monkeypatch):
    monkeypatch.setattr(problem, "_BATCH_CELLS", 5000)
    table = loans[["sex", "age", "income"]].dropna()

    def job():
        return mutatis.recourse(lambda t: t["income"] > 6e4, table[:30], data=table, fixed="sex")

    pd.testing.assert_frame_equal(*both(job), check_exact=True)


def test_the_splits_of_an_effect(both, loans):
    roles = {"treatment": "sex", "treated": "Male", "outcome": "score", "adjust": ["age"]}
    here, there = both(lambda: causal.effect(loans, **roles))
    assert (here.estimate, *here.interval) == pytest.approx((there.estimate, *there.interval))


DYING_MODEL = """
import os, signal
from pathlib import Path

DRIVER, DEATH = {driver}, Path({death!r})
calls = []

def score(table):
    calls.append(1)
    if os.getpid() != DRIVER and len(calls) > 1 and "{seen}" in table.applicant.values:
        if len(table) < 1000 and not DEATH.exists():
            DEATH.touch()
            os.kill(os.getpid(), signal.SIGKILL)
    return table.income.fillna(0) / 100 + 40 * (table.sex == "Male")
"""


def test_a_folder_sorted_by_group_when_a_worker_is_killed_midway(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(folders, "PART_CELLS", 4000)
    table = loan_table(3000).drop(columns="score").sort_values("sex", ignore_index=True)
    Path("in").mkdir()
    for start in range(0, len(table), 1000):
        table[start : start + 1000].to_parquet(f"in/{start:04}.parquet")
    death = tmp_path / "died"
    source = DYING_MODEL.format(driver=os.getpid(), death=str(death), seen=table.applicant[1700])
    Path("model.py").write_text(source)

    command = ["audit", "in", "--group=sex", "--model=model.py:score", "--threshold=450"]
    command += ["--id=applicant"]
    assert main([*command, "--out=here"]) == 0 and not death.exists()
    assert main([*command, "--out=there", "--cluster", client.scheduler.address]) == 0
    assert death.exists()
    here, there = (json.loads(Path(out, "summary.json").read_text()) for out in ("here", "there"))
    assert here == there and here["shortcuts"]["sample"] <= 1000
    people = (pd.read_parquet(Path(out, "people")) for out in ("here", "there"))
    pd.testing.assert_frame_equal(*people, check_exact=True)


def test_a_workers_error_arrives_as_it_is(client, loans):
    def refuse(_):
        raise mutatis.InputError("Say why.")

    with mutatis.cluster(client), pytest.raises(mutatis.InputError, match="Say why"):
        spread(refuse, range(2), "Test")


def test_a_module_that_the_workers_lack_is_named(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def work(task): pass")
    monkeypatch.syspath_prepend(tmp_path)
    work = importlib.import_module("only_here").work
    with mutatis.cluster(client), pytest.raises(mutatis.ClusterError, match="only_here"):
        spread(work, range(2), "Test")


def test_dasks_own_commands_serve_until_the_scheduler_is_killed(tmp_path):
    card = tmp_path / "scheduler.json"
    options = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={card}"]
    scheduler, worker = (
        subprocess.Popen([sys.executable, "-m", "dask", *command, "--no-dashboard", *options])
        for command in (["scheduler", "--port=0"], ["worker", "--no-nanny", "--nthreads=1"])
    )
    try:
        with Client(scheduler_file=str(card), set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            with mutatis.cluster(client):
                assert spread(lambda _: os.getpid(), range(2), "Test") == [worker.pid] * 2
            with pytest.raises(mutatis.ClusterError, match="stopped"), mutatis.cluster(client):
                spread(partial(os.kill, scheduler.pid), [signal.SIGKILL, 0], "Test")
    finally:
        for process in scheduler, worker:
            process.kill()
            process.wait()


def test_work_that_kills_every_worker_is_named():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, **LOOPBACK) as workers,
        mutatis.cluster(workers.scheduler_address),
        pytest.raises(mutatis.ClusterError, match="memory-limit"),
    ):
        spread(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(2), "Test")


def test_a_cluster_without_workers_or_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(spreading, "_PATIENCE", 1)
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        mutatis.cluster(empty.scheduler_address),
        pytest.raises(mutatis.ClusterError, match="dask worker"),
    ):
        spread(str, range(2), "Test")
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(mutatis.ClusterError, match="dask scheduler"), mutatis.cluster(address):
            pass
