import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from mutatis.result import FILES, FOLDER_FILES

AUDIT = "audit loans.csv --group sex --outcome score --threshold 600 --out out"


def summary():
    return json.loads(Path("out/summary.json").read_text("utf-8"))


def test_an_audit_writes_every_file_and_the_files_hash(run, loans):
    code, out, err = run(f"{AUDIT} --id applicant")
    rate = (loans.score[loans.sex == "Female"] >= 600).mean()
    assert (code, err) == (0, "")
    assert f"{rate:.1%} favorable" in out
    assert summary()["groups"]["Female"]["mean"] == pytest.approx(rate)
    assert {path.name for path in Path("out").iterdir()} == set(FILES)
    assert list(pd.read_csv("out/people.csv").applicant) == list(loans.applicant)
    digest = hashlib.sha256(Path("loans.csv").read_bytes()).hexdigest()
    assert digest in Path("out/report.html").read_text("utf-8")


def test_the_demo_finds_its_planted_gap_and_spares_other_tables(run):
    assert "is not the demo's table" in run("demo --out .").err
    code, out, _ = run("demo")
    assert code == 0
    assert '42.2% of "Female" and 60.9% of "Male"' in out
    assert Path("mutatis-demo/report.html").exists()


def test_a_model_is_loaded_from_a_file(run, loans):
    Path("rule.py").write_text("def approve(rows):\n    return rows['income'] > 40_000\n")
    assert run("audit loans.csv --group sex --model rule.py:approve --out out").code == 0
    rate = (loans.income[loans.sex == "Male"] > 40_000).mean()
    assert summary()["groups"]["Male"]["mean"] == pytest.approx(rate)
    assert summary()["unawareness"]["holds"] is True


def test_columns_are_read_as_declared(run, loans):
    loans.assign(branch=loans.age % 3).to_csv("loans.csv", index=False)
    assert run(f"{AUDIT} --categorical branch --order 'contract=part time,full time'").code == 0
    assert summary()["columns"]["branch"] == "category"
    assert summary()["columns"]["contract"] == "ordered"


def test_cut_and_reference_choose_the_comparisons(run, loans):
    by_age = AUDIT.replace("sex", "age") + " --cut age=35,50"
    assert run(by_age).code == 0
    groups = summary()["groups"]
    ages = [loans.age < 35, loans.age.between(35, 49), loans.age >= 50]
    assert [group["n"] for group in groups.values()] == [band.sum() for band in ages]
    young, middle, old = groups

    assert run(f"{by_age} --reference '{old}'").code == 0
    pairs = {(c["group"], c["versus"]) for c in summary()["comparisons"]}
    assert pairs == {(young, old), (old, young), (middle, old), (old, middle)}

    assert run(f"{by_age} --compare '{young}' --compare '{old}'").code == 0
    assert list(summary()["groups"]) == [young, old]
    assert summary()["rows_skipped"]["group not compared"] == ages[1].sum()


def test_a_truth_can_have_its_own_labels(run, loans):
    loans.assign(fate=(loans.score >= 600).map({True: "repaid", False: "lost"})).to_csv("loans.csv")
    assert run(f"{AUDIT} --truth fate --favorable-truth repaid").code == 0
    assert summary()["truth"]["groups"]["Male"]["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    ("women", "men", "limit", "code"),
    [(60, 75, 0.8, 0), (59, 75, 0.8, 1), (59, 75, 0.75, 0), (0, 0, 0.01, 1)],
)
def test_fail_under_gates_on_the_lowest_ratio(run, women, men, limit, code):
    hired = [int(k < count) for count in (women, men) for k in range(100)]
    pd.DataFrame({"sex": ["F"] * 100 + ["M"] * 100, "hired": hired}).to_csv("h.csv", index=False)
    done = run(f"audit h.csv --group sex --outcome hired --out out --fail-under {limit}")
    assert done.code == code
    assert ("is not met" in done.err) == bool(code)
    assert ("undefined" in done.err) == (men == 0)
    assert Path("out/report.html").exists()


def test_options_come_from_a_file_and_the_command_line_wins(run):
    Path("audit.toml").write_text(
        'group = "sex"\noutcome = "score"\nthreshold = 600\nlower-is-better = true\n'
        'ignore = ["age", "contract"]\nout = "out"\nfail_under = 1\n'
    )
    assert run("audit loans.csv --config audit.toml --threshold 610").code == 1
    assert summary()["outcome"]["meaning"] == "score is below 610"
    assert summary()["settings"]["ignore"] == ["age", "contract"]
    assert "--group" in run("audit loans.csv --outcome score --out out").err


@pytest.mark.parametrize("arguments", [["--help"], ["audit", "--help"]])
def test_help_loads_no_numerical_library(arguments):
    code = f"import sys, mutatis.cli as c; c.main({arguments}); sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert b"Usage: mutatis" in done.stdout


@pytest.mark.parametrize("bar", ["--threshold 600", ""])
def test_a_trained_model_is_audited_by_its_own_predictions(run, loans, bar):
    run(f"train loans.csv --group sex --outcome score {bar} --strength 4 --out fair")
    run("predict loans.csv --model fair/model.mutatis --out said.csv")
    assert run("audit loans.csv --group sex --model fair/model.mutatis --out audit").code == 0
    groups = json.loads(Path("audit/summary.json").read_text())["groups"]
    means = pd.read_csv("said.csv")["prediction"].groupby(loans["sex"]).mean()
    assert {name: group["mean"] for name, group in groups.items()} == pytest.approx(dict(means))


def test_a_pickle_is_not_opened_and_the_way_out_is_given(run):
    done = run("audit loans.csv --group sex --model lender.joblib --out audit")
    assert done.code == 2
    assert "joblib.load('lender.joblib')" in done.err


def test_an_audit_of_a_folder_leaves_no_people_of_an_earlier_audit(run, loans):
    Path("parts").mkdir()
    loans.to_parquet("parts/all.parquet")
    assert run(AUDIT).code == run(AUDIT.replace("loans.csv", "parts")).code == 0
    assert {path.name for path in Path("out").iterdir()} == set(FOLDER_FILES)
