from pathlib import Path

import pandas as pd
import pytest

import mutatis

RULE = "def decide(t):\n    return t['income'] + 9000 * (t['contract'] == 'full time') >= 55_000\n"
COMMAND = "recourse loans.csv --model rule.py:decide --id applicant --out answers.csv"


@pytest.fixture(autouse=True)
def rule(loans):
    Path("rule.py").write_text(RULE)


def test_every_row_gets_an_answer_within_the_limits(run, loans):
    done = run(f"{COMMAND} --fixed sex --range income=,50000 --cost contract=9 --max-changes 2")
    answers = pd.read_csv("answers.csv")
    refused = loans["income"] + 9000 * (loans["contract"] == "full time") < 55_000
    assert done.code == 0
    assert f"Refused: {refused.sum()} of 200. Recourse found for {refused.sum()}," in done.out
    assert "To be accepted, raise income" in done.out
    assert answers[["applicant", "sex", "score"]].equals(loans[["applicant", "sex", "score"]])
    assert set(answers["contract"][refused]) == {"full time"}
    assert answers["income"][refused].equals(loans["income"][refused].clip(46_000))


def test_one_person_with_an_empty_text_cell_is_read_as_the_data_is(run):
    Path("one.csv").write_text("applicant,sex,income,contract\nA1,Female,50000,\n")
    done = run(f"{COMMAND.replace('loans', 'one')} --data loans.csv --fixed sex --fixed income")
    assert "fill in contract with 'full time'" in done.out


def test_groups_are_compared(run, loans):
    done = run(f"{COMMAND} --group sex --reference Male --answers 2")
    assert "Less Male: found +0.0%" in done.out
    assert set(pd.read_csv("answers.csv")["answer"]) == {0, 1}


def test_edges_make_a_causal_model(run, loans):
    loans[:20].to_csv("few.csv", index=False)
    Path("rule.py").write_text("def decide(t):\n    return t['score']\n")
    options = '--data loans.csv --fixed sex --threshold 620 --edge "income -> score"'
    assert run(f"{COMMAND.replace('loans', 'few')} {options} --indirect score").code == 0
    answers = pd.read_csv("answers.csv").query("cost > 0")
    assert len(answers) > 5
    assert answers["explanation"].str.contains("raise income .* As a result, score rises").all()


@pytest.mark.parametrize("is_classifier", [True, False])
def test_a_saved_model_needs_only_its_inputs(run, loans, is_classifier):
    kind = mutatis.FairClassifier if is_classifier else mutatis.FairRegressor
    truth = loans["score"] >= 600 if is_classifier else loans["score"]
    model = kind(group="sex", strength=0.1).fit(loans.drop(columns="score"), truth)
    mutatis.save(model, "model.mutatis")
    loans[["age", "income", "contract"]].to_csv("new.csv", index=False)
    bar = "" if is_classifier else "--threshold 600"
    assert run(f"recourse new.csv --model model.mutatis --fixed age --out a.csv {bar}").code == 0
    answers = pd.read_csv("a.csv")
    assert (model.predictor_.predict(answers) >= (1 if is_classifier else 600)).all()
    assert (answers["cost"] > 0).sum() > 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--fixed COLUMN"),
        ("--fixed sex --nothing-fixed", "alone"),
        ("--fixed sex --reference Male", "Give --group"),
        ("--fixed sex --range income", "COLUMN=VALUE"),
        ("--fixed sex --edge 'incme -> score'", "Did you mean 'income'"),
    ],
)
def test_mistakes_are_named_and_write_nothing(run, options, message):
    done = run(f"{COMMAND} {options}")
    assert (done.code, Path("answers.csv").exists()) == (2, False)
    assert message in done.err


@pytest.mark.parametrize("out", ["loans.csv", "rule.py"])
def test_an_input_is_never_overwritten(run, out):
    done = run(f"recourse loans.csv --model rule.py:decide --fixed sex --out {out}")
    assert "would overwrite" in done.err


def test_one_person_is_advised_as_in_the_whole_file(run, loans):
    run(f"{COMMAND} --fixed sex")
    everyone = pd.read_csv("answers.csv")
    refused = everyone.query("cost > 0").iloc[3]
    done = run(f"{COMMAND} --fixed sex --person {refused['applicant']}")
    assert pd.read_csv("answers.csv")["explanation"].tolist() == [refused["explanation"]]
    assert f"{refused['applicant']}: {refused['explanation']}" in done.out
    assert "Wrote answers.csv, with 1 row." in done.out
    assert "Nobody has 'B1'" in run(f"{COMMAND} --fixed sex --person B1").err
