import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from mutatis.cli import main
from mutatis.demo import loan_table


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def loans(tmp_path, monkeypatch):
    """A small table, saved as loans.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    table = loan_table(200)[["applicant", "sex", "age", "income", "contract", "score"]]
    table.to_csv(Path("loans.csv"), index=False)
    return table


@pytest.fixture
def run(loans, capsys):
    def command(line):
        return Run(main(shlex.split(line)), *capsys.readouterr())

    return command
