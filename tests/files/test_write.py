import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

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
    text.chmod(0o600)
    write_files({text: "again"})
    assert text.stat().st_mode & 0o777 == 0o600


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


@pytest.mark.parametrize("step", range(3))
def test_ctrl_c_among_the_renames_leaves_one_whole_set(tmp_path, monkeypatch, step):
    def write(data):
        write_files({tmp_path / "a": data, tmp_path / "p": iter([data]), tmp_path / "b": data})

    write(b"old")
    steps, replace = iter(range(9)), Path.replace

    def interrupted(draft, target):
        if next(steps) == step:
            raise KeyboardInterrupt
        replace(draft, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(b"new")
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"new"] * 3


def test_a_folder_that_cannot_be_replaced_is_put_back(tmp_path, monkeypatch):
    write_files({tmp_path / "p": iter([b"old"])})
    monkeypatch.setattr(Path, "replace", Mock(side_effect=PermissionError(13, "In use")))
    with pytest.raises(InputError, match="In use"):
        write_files({tmp_path / "p": iter([b"new"])})
    assert [path.name for path in tmp_path.rglob("*")] == ["p", "people-00000.parquet"]


def test_stale_files_go_but_inputs_and_strangers_stay(tmp_path):
    new, stale, source, other = paths = [tmp_path / name for name in "abcd"]
    write_files(dict.fromkeys(paths, "old"))
    write_files({new: "new"}, inputs=iter([source]), stale=[new, stale, source])
    assert sorted(tmp_path.iterdir()) == [new, source, other]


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
