"""Inputs that break other tools, where no one module's tests cover them."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import mutatis
from mutatis.files import read_table
from mutatis.jobs import thread_count


def test_the_demo_runs_with_no_compiler_and_no_home_to_write_in(tmp_path):
    # Nobody can make a folder below a file, whereas root ignores permissions.
    (tmp_path / "file").touch()
    home = str(tmp_path / "file" / "home")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL", "NUMBA_"))}
    done = subprocess.run(
        [sys.executable, "-m", "mutatis", "demo"],
        cwd=tmp_path,
        env=kept | {"PATH": "", "HOME": home},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Female" in (tmp_path / "mutatis-demo" / "report.html").read_text("utf-8")


def test_fifty_thousand_a_side_take_linear_memory():
    pytest.importorskip("resource")
    script = """
import resource, sys
import numpy as np
from mutatis import transport

x = np.random.default_rng(0).random((50_000, 2))
assert transport.solve(x, x + x**3).matrix.nnz == len(x)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
"""
    # A child starts with its parent's peak, so a fresh process starts the one that is measured.
    launch = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]], check=True)"
    peak = int(subprocess.check_output([sys.executable, "-c", launch, "-c", script]))
    assert peak < 50_000**2 / 2  # half a byte for each pair


def with_gaps(loans):
    return loans[["age", "score"]][:200].assign(sex=loans.sex[:200].where(loans.index[:200] >= 7))


def test_a_missing_group_in_a_frame_is_left_out_and_counted(loans, convert):
    found = mutatis.audit(convert(with_gaps(loans)), group="sex", outcome="score").findings
    assert (found.rows, found.rows_skipped["unknown group"]) == (193, 7)
    assert set(found.groups) == {"Female", "Male"}


@pytest.mark.parametrize("gap", ["", "NA", "?", " "])
def test_a_missing_group_in_a_file_is_left_out_and_counted(loans, gap, tmp_path):
    with_gaps(loans).to_csv(tmp_path / "t.csv", index=False, na_rep=gap)
    found = mutatis.audit(read_table(tmp_path / "t.csv").frame, group="sex", outcome="score")
    assert found.findings.rows_skipped["unknown group"] == 7


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@pytest.mark.parametrize("holder", [list, lambda cells: np.array(cells, object), pd.Series])
def test_a_missing_group_in_a_list_or_array_is_left_out_and_counted(loans, gap, holder):
    groups = holder([gap] * 7 + loans.sex[7:200].tolist())
    model = mutatis.FairRegressor().fit(
        loans[["age"]][:200], loans.score[:200], sensitive_features=groups
    )
    assert model.skipped_["unknown group"] == 7
    assert len(model.groups_) == 2


def test_a_model_that_learnt_noise_by_heart_is_judged_on_other_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 60))).add_prefix("x")
    table["g"], y = rng.choice(["a", "b"], 300), rng.random(300) < 0.5
    model = mutatis.FairClassifier(group="g", strength=0.0, pairs="plan")
    points = mutatis.frontier(model, table, y, strengths=[0]).points
    assert clone(model).fit(table, y).score(table, y) > 0.68
    assert max(point.performance.value for point in points) < 0.6


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_wrong_number_of_threads_is_named(n_jobs):
    with pytest.raises(mutatis.InputError, match="n_jobs is"):
        thread_count(n_jobs)
