import pandas as pd
import pytest

MOVE = "counterfactuals loans.csv --group sex --id applicant --to Male --out moved.csv"


def test_women_move_and_men_stay(run, loans):
    code, out, _ = run(f"{MOVE} --rule shift --feature income")
    moved, men = pd.read_csv("moved.csv"), loans.sex == "Male"
    assert code == 0
    assert "with 200 rows" in out
    assert set(moved.sex) == {"Male"}
    assert list(moved.applicant) == list(loans.applicant)
    assert moved[men].to_numpy().tolist() == loans[men].to_numpy().tolist()
    assert moved.income[~men].mean() == pytest.approx(loans.income[men].mean(), rel=0.02)


def test_counterparts_of_other_rows_are_real_people(run, loans):
    loans[loans.sex == "Female"].head(5).to_csv("new.csv", index=False)
    assert run(f"{MOVE} --rows new.csv --counterparts").code == 0
    moved = pd.read_csv("moved.csv")
    assert len(moved.merge(loans[loans.sex == "Male"], on=["age", "income", "score"])) == 5


def test_dates_are_written_as_they_were_read(run, loans):
    days = ["2024-01-05", "2024-02-29", "", "2023-12-31"] * 50
    times = ["2024-01-05 00:00:00", "2024-01-05 09:30:00"] * 100
    loans.assign(day=days, time=times).to_csv("loans.csv", index=False)
    assert run(f"{MOVE} --feature income").code == 0
    moved = pd.read_csv("moved.csv", keep_default_na=False)
    assert (list(moved.day), list(moved.time)) == (days, times)
