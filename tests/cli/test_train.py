import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mutatis
from mutatis.demo import loan_table
from mutatis.report.frontier_figure import trade_off

TRAIN = "train loans.csv --group sex --id applicant --out out"
SCORE = f"{TRAIN} --outcome score --threshold 600"
PREDICT = "predict new.csv --model out/model.mutatis --out answers.csv"


def frontier():
    return pd.read_csv("out/frontier.csv")


def chosen():
    (position,) = np.flatnonzero(frontier().chosen)
    return frontier().iloc[position]


def predicted(run, table, options=""):
    table.to_csv("new.csv", index=False)
    code, _, err = run(f"{PREDICT} {options}")
    assert code == 0, err
    return pd.read_csv("answers.csv"), err


def test_a_limit_on_the_gap_and_the_room_left(run):
    loan_table(3000).to_csv("loans.csv", index=False)
    code, out, _ = run(f"{SCORE} --strength 0.125 --use-group --max-gap 0.02")
    assert code == 0
    assert chosen().parity_gap < frontier().parity_gap[1] / 2
    assert "directions left" in out


def test_the_fairest_model_within_a_loss_is_saved_and_applied(run, loans):
    loans = loan_table(1500)
    loans.to_csv("loans.csv", index=False)
    code, out, _ = run(f"{SCORE} --max-loss 0.1 --by parity-gap")
    table, row = frontier(), chosen()
    assert code == 0
    assert table.kind.tolist() == ["constant", "unpenalised", "zafar", *["fair"] * 11]
    allowed = table[(table.kind == "fair") & (table.accuracy >= table.accuracy[1] - 0.1)]
    assert row.parity_gap == allowed.parity_gap.min() < table.parity_gap[1]
    (line,) = (line for line in out.splitlines() if line.startswith("*"))
    figures = [f"{row[name]:.1%}" for name in ("accuracy", "rate_Female", "rate_Male")]
    assert line.split()[2:6] == [f"{row.strength:g}", *figures]
    assert "Trained on 1,005 rows, and measured on 495 others" in out
    assert Path("out/frontier.png").read_bytes().startswith(b"\x89PNG")

    model = mutatis.load("out/model.mutatis")
    assert model.strength == row.strength
    answers, err = predicted(run, loans.drop(columns="sex").iloc[:, ::-1], "--id applicant")
    assert list(answers) == ["row", "applicant", "prediction", "probability_0", "probability_1"]
    assert answers.applicant.tolist() == loans.applicant.tolist()
    assert answers.prediction.tolist() == model.predict(loans).tolist()
    assert answers.probability_1.tolist() == pytest.approx(model.predict_proba(loans)[:, 1])
    assert (answers.prediction == (loans.score >= 600)).mean() > 0.85
    assert err == ""

    axes = trade_off(table, Figure().subplots())
    lines = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
    assert lines["Chosen"] == [[row.parity_gap, row.accuracy]]
    assert lines["Fair, by strength"] == table[["parity_gap", "accuracy"]][3:].to_numpy().tolist()


def test_an_amount_at_a_given_strength_whatever_the_order_of_the_rows(run, loans):
    command = f"{TRAIN} --outcome score --strength 3 --use-group --method commutative"
    assert "strength 3, as asked" in run(command).out
    assert (chosen().strength, len(frontier())) == (3, 15)
    first = Path("out/model.mutatis").read_bytes()
    loans[::-1].to_csv("loans.csv", index=False)
    run(command)
    assert Path("out/model.mutatis").read_bytes() == first
    answers, _ = predicted(run, loans.assign(sex=loans.sex.str.upper()))
    assert answers.prediction.mean() == pytest.approx(loans.score.mean(), rel=0.02)
    assert list(answers) == ["row", "prediction"]


def test_a_restated_outcome_is_no_input_and_labels_come_back(run, loans):
    decision = np.where(loans.score >= 600, "approved", "refused")
    table = loans.drop(columns="score").assign(decision=decision, code=loans.score >= 600)
    table.assign(decision=table.decision.mask(table.index < 4)).to_csv("loans.csv", index=False)
    out = run(f"{TRAIN} --outcome decision --max-loss 0").out
    assert "Columns (left out: restates the outcome): code." in out
    assert "With so few rows of Female (" in out
    assert "Rows left out: 4 (missing outcome)." in out
    assert set(predicted(run, loans)[0].prediction) == {"approved", "refused"}


def test_classes_codes_and_cells_that_training_never_saw(run, loans):
    grade = np.digitize(loans.score, [570, 630]) - 1
    table = loans.drop(columns="score").assign(
        grade=grade, branch=np.array(["1.10", "1.1", "2"])[grade]
    )
    table.loc[::3, "branch"] = "2"
    table.to_csv("loans.csv", index=False)
    out = run(f"{TRAIN} --outcome grade --favorable -1 --categorical branch --strength 0").out
    assert "Favorable: grade is -1." in out
    answers, err = predicted(run, table)
    assert (answers.prediction == grade).mean() > 0.8
    assert err == ""
    odd = table[:4].assign(contract=["FULL TIME", "casual", "casual", None], age=None)
    assert predicted(run, odd)[1].splitlines() == [
        "'age' is missing in 4 of 4 rows, and never was in training. They get the training mean.",
        "'contract' has levels that the model never saw ('casual') in 2 of 4 rows. "
        "They count as no known level.",
        "'contract' is missing in 1 of 4 rows, and never was in training. "
        "They count as no known level.",
    ]


def test_a_date_is_not_taken_for_a_number_nor_the_reverse(run, loans):
    table = loans.assign(opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(loans.age, "D"))
    model = mutatis.FairRegressor(group="sex", features=["opened", "income"], strength=1)
    mutatis.save(model.fit(table, table.score), "out/model.mutatis")
    assert predicted(run, table)[0].prediction.tolist() == pytest.approx(model.predict(table))
    for changed, message in [
        (table.assign(opened=43_861), "'opened' holds numbers, such as 43861, and held dates"),
        (table.assign(income=table.opened), "'income' holds dates"),
    ]:
        changed.to_csv("new.csv", index=False)
        assert message in run(PREDICT).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (SCORE.replace("sex", "Sex"), "Did you mean 'sex'?"),
        (SCORE.replace("score", "scroe"), "Did you mean 'score'?"),
        (f"{TRAIN} --outcome sex", "both group and outcome"),
        (f"{TRAIN} --outcome contract", "--favorable"),
        (f"{TRAIN} --outcome income --favorable 1", "never has the favorable value"),
        (SCORE.replace("600", "6000"), "nothing to learn"),
        (f"{SCORE} --ignore age --ignore income --ignore contract", "No column is left"),
        (f"{SCORE} --strength 1 --max-loss 0.1", "Choose one"),
        (f"{SCORE} --strength -1", "--strength is -1.0"),
        (f"{SCORE} --max-loss nan", "--max-loss is nan"),
        (f"{SCORE} --held-out 33", "--held-out"),
        (f"{SCORE} --held-out 0.999", "another --held-out"),
        (f"{SCORE} --held-out 0.001", "another --held-out"),
        (f"{SCORE} --tolerance 1", "hinge"),
        ("predict loans.csv --model loans.csv --out out", "not a mutatis file"),
        ("predict loans.csv --model absent --out out", "no file 'absent'"),
        ("predict loans.csv --model map --out out", "holds a ShiftMap"),
        ("predict loans.csv --model cut --out out", "cut short"),
        ("predict loans.csv --model model --out out", "Did you mean 'income'?"),
        ("predict loans.csv --model model --out model", "would overwrite the input"),
        ("predict loans.csv --model model --out loans.csv", "would overwrite the input"),
        ("train frontier.csv --group sex --outcome score --out .", "would overwrite the input"),
    ],
)
def test_a_mistake_gets_a_short_message_and_no_output(run, loans, command, message):
    if command.startswith("predict"):
        X = loans[["sex"]].assign(Income=loans.income)
        mutatis.save(mutatis.FairRegressor(group="sex", strength=1).fit(X, loans.score), "model")
        mutatis.save(mutatis.maps.ShiftMap().fit([0, 1], [2, 3]), "map")
        Path("cut").write_bytes(Path("model").read_bytes()[:-30])
    loans.to_csv("frontier.csv")
    code, out, err = run(command)
    assert (code, out) == (2, "")
    assert message in err
    assert len(err.splitlines()) <= 2
    assert "Unexpected" not in err
    assert not Path("out").exists()


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from mutatis.cli import main\n"
        "for words in ['--help'], ['train', '--help'], ['predict', '--help']: main(words)\n"
        "sys.exit('numpy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0
    assert "--max-loss" in done.stdout
