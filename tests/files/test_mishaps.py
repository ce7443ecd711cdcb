"""A full disk, Ctrl-C and a kill, met by a real process as it starts its last file."""

import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import mutatis
from mutatis.cli import main
from mutatis.demo import loan_table
from mutatis.files import folders, read_table

resource = pytest.importorskip("resource")

SCORE = "--group sex --outcome score --threshold 600"
COMMANDS = {
    "audit": f"audit loans.csv {SCORE} --out out",
    "folder": f"audit loans {SCORE} --out out",
    "counterfactuals": "counterfactuals loans.csv --group sex --to Male --out out/moved.csv",
    "train": f"train loans.csv {SCORE} --strength 1 --out out",
    "predict": "predict loans.csv --model model.mutatis --out out/scored.csv",
    "recourse": "recourse loans.csv --model rule.py:decide --fixed sex --out out/answers.csv",
    "effect": "effect loans.csv --treatment sex --treated Male --outcome score --method ipw "
    "--out out",
    "scm": "scm loans.csv --edge 'age -> score' --samples 9 --out out",
    "register": "register loans.csv loans.csv --held-out 0 --sigma 500 --out out",
}
PART_CELLS = 150
UNLUCKY = f"""
import resource, signal, sys
from pathlib import Path
from mutatis.cli import main
from mutatis.files import folders

folders.PART_CELLS = {PART_CELLS}
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without
room = resource.getrlimit(resource.RLIMIT_FSIZE)

def watch(event, details):
    global left
    if event == "open" and ".mutatis-" in str(details[0]) and details[1] == "x":
        left -= 1
        if not left:
            mishap()

sys.addaudithook(watch)
for mishap in (
    lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, room[1])),
    lambda: signal.raise_signal(signal.SIGINT),
    lambda: signal.raise_signal(signal.SIGKILL),
):
    left = int(sys.argv[1])
    print("exit", main(sys.argv[2:]), flush=True)
    resource.setrlimit(resource.RLIMIT_FSIZE, room)
    assert not list(Path("out").glob(".*"))
"""


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folders, "PART_CELLS", PART_CELLS)
    table = loan_table(100)[["sex", "age", "score"]]
    table.to_csv("loans.csv", index=False)
    Path("loans").mkdir()
    table.to_parquet("loans/all.parquet")
    Path("rule.py").write_text("def decide(t):\n    return t['score'] >= 500\n")
    mutatis.save(
        mutatis.FairRegressor(group="sex").fit(table[["sex", "age"]], table.score), "model.mutatis"
    )


def outputs():
    return {path for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", COMMANDS)
def test_earlier_outputs_stay_whole_and_no_draft_is_left(name):
    command = shlex.split(COMMANDS[name])
    assert main(command) == 0
    for path in (earlier := outputs()):
        path.write_text("earlier")
    script = [sys.executable, "-c", UNLUCKY, str(len(earlier)), *command]
    done = subprocess.run(script, capture_output=True, text=True, timeout=300)
    assert done.returncode == -signal.SIGKILL, done.stderr
    exits = [line for line in done.stdout.splitlines() if line.startswith("exit")]
    assert exits == ["exit 2", "exit 130"]
    assert "File too large" in done.stderr and "stopped" in done.stderr
    assert {path.read_text() for path in earlier} == {"earlier"}
    assert main(command) == 0
    assert outputs() == earlier and not list(Path("out").glob(".*"))


@pytest.mark.parametrize(
    "job", [lambda: read_table("loans.csv"), lambda: folders.parquet_bytes(loan_table(9))]
)
def test_a_full_temporary_folder_is_named(job):
    room = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(mutatis.InputError, match="TMPDIR"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, room[1]))
        try:
            job()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, room)
