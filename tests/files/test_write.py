import os
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mutatis.errors import InputError
from mutatis.files import csv_text, write_files


def test_files_are_written_with_usual_permissions(tmp_path):
    text, binary = tmp_path / "new" / "a.txt", tmp_path / "b.bin"
    previous = os.umask(0o027)
    try:
        write_files({text: "é\n", binary: b"\0"})
    finally:
        os.umask(previous)
    assert (text.read_bytes(), binary.read_bytes()) == (b"\xc3\xa9\n", b"\0")
    assert text.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["in.csv", "soft", "hard", "new/../in.csv"])
def test_inputs_are_never_overwritten(tmp_path, name):
    source = tmp_path / "in.csv"
    source.write_text("data")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    with pytest.raises(InputError, match="would overwrite the input"):
        write_files({tmp_path / "first": "", tmp_path / name: ""}, inputs=[source])
    assert source.read_text() == "data"
    assert not (tmp_path / "first").exists()


@pytest.mark.parametrize("name", ["old/below", "."])
def test_a_failure_leaves_earlier_results_alone(tmp_path, name):
    old = tmp_path / "old"
    old.write_text("before")
    with pytest.raises(InputError, match="Cannot write"):
        write_files({old: "after", tmp_path / name: ""})
    assert old.read_text() == "before"
    assert list(tmp_path.iterdir()) == [old]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_csv_text_keeps_text_from_running(make):
    frame = make({"=a": ["-1", '@"x",', "\rz", None], "b": [-0.1, None, float("nan"), 1e-20]})
    assert csv_text(frame) == '\'=a,b\n\'-1,-0.1\n"\'@""x"",",\n"\'\rz",\n,1e-20\n'


def test_csv_text_handles_categories_mixed_cells_and_lone_gaps():
    frame = pd.DataFrame({"a": pd.Categorical(["+x", None]), "b": [-1, "-y"]})
    assert csv_text(frame) == "a,b\n'+x,-1\n,'-y\n"
    assert csv_text(frame[["a"]]) == 'a\n\'+x\n""\n'
    assert csv_text(frame[:0]) == "a,b\n"


def test_importing_loads_no_table_library():
    script = "import sys, mutatis.files; assert not {'duckdb', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
