import json
import typing
from pathlib import Path

import pytest

from mutatis import causal
from mutatis.causal.effects.methods import METHODS
from mutatis.cli.effect import Method

COMMAND = "effect loans.csv --treatment sex --outcome score"


def test_it_prints_and_writes_what_the_library_gives(run, loans):
    options = "--adjust income --adjust contract --method nearest --caliper 0.2 --estimand att"
    done = run(f"{COMMAND} --treated Female {options} --out study")
    settings = {"adjust": ["income", "contract"], "method": "nearest", "caliper": 0.2}
    expected = causal.effect(
        loans, treatment="sex", treated="Female", outcome="score", estimand="att", **settings
    )
    assert done.code == 0
    assert done.out.startswith(str(expected))
    saved = json.loads(Path("study/effect.json").read_text("utf-8"))
    assert saved["estimate"] == pytest.approx(expected.estimate)
    assert Path("study/balance.png").read_bytes().startswith(b"\x89PNG")


def test_options_come_from_a_file(run):
    Path("study.toml").write_text('treated = "Male"\nmethod = "difference"\nid = "applicant"\n')
    done = run(f"{COMMAND} --config study.toml")
    assert "('Male' against 'Female')" in done.out
    assert "Columns (ignored): 'applicant'" in done.out


def test_it_asks_who_is_treated(run):
    done = run(COMMAND)
    assert done.code == 2
    assert "--treated" in done.err


def test_it_never_writes_over_its_input(run):
    before = Path("loans.csv").rename("people.csv").read_bytes()
    done = run("effect people.csv --treatment sex --treated Male --outcome score --out .")
    assert "would overwrite" in done.err
    assert Path("people.csv").read_bytes() == before


def test_it_offers_every_method():
    assert set(typing.get_args(Method)) == set(METHODS)
