from pathlib import Path

import pytest

AUDIT = "audit loans.csv --group sex --outcome score --out out"
MODEL = "audit loans.csv --group sex --out out --model"
MOVE = "counterfactuals loans.csv --group sex"
FILES = {
    "broken.py": "raise RuntimeError('no weights')",
    "rule.py": "def fails(rows):\n    return rows['salary']\n",
    "typo.toml": "treshold = 600",
    "table.toml": "[audit]\nthreshold = 600",
    "invalid.toml": "threshold =",
    "empty.csv": "",
}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (AUDIT.replace("sex", "Sex"), "Did you mean 'sex'?"),
        (AUDIT.replace("score", "scroe"), "Did you mean 'score'?"),
        (f"{AUDIT} --hold contrat", "Did you mean 'contract'?"),
        (f"{AUDIT} --categorical AGE", "Did you mean 'age'?"),
        (f"{AUDIT} --id aplicant", "Did you mean 'applicant'?"),
        (f"{AUDIT} --reference Mael", "Did you mean 'Male'?"),
        (f"{AUDIT} --ignore '\x1b[2J'", r"\x1b[2J"),
        (AUDIT.replace("loans", "absent"), "absent.csv"),
        (AUDIT.replace("loans", "empty"), "empty"),
        (f"{AUDIT} --cut age", "COLUMN=VALUE,VALUE"),
        (f"{AUDIT} --cut age=young", "takes numbers"),
        (f"{AUDIT} --order 'contract=part time'", "'full time'"),
        (f"{AUDIT} --threshold high", "--threshold"),
        (f"{AUDIT} --fail-under 80", "--fail-under"),
        (f"{AUDIT} --fail-under nan", "--fail-under"),
        (f"{AUDIT} --config typo.toml", "Did you mean --threshold?"),
        (f"{AUDIT} --config table.toml", "at the top level"),
        (f"{AUDIT} --config invalid.toml", "invalid.toml"),
        (f"{AUDIT} --config absent.toml", "absent.toml"),
        (f"{MODEL} rule.py", "FILE.py:NAME"),
        (f"{MODEL} rule.py:other", "defines no 'other'"),
        (f"{MODEL} rule.py:fails", "salary"),
        (f"{MODEL} broken.py:model", "no weights"),
        (f"{MOVE} --to male_ --out moved.csv", "Did you mean 'Male'?"),
        ("audit loans.csv --out out", "--group"),
        ("adit", "audit"),
    ],
)
def test_a_mistake_gets_a_short_message_and_no_output(run, command, message):
    for name, contents in FILES.items():
        Path(name).write_text(contents)
    code, out, err = run(command)
    assert (code, out) == (2, "")
    assert message in err
    assert len(err.splitlines()) <= 2
    assert not any(word in err for word in ("Traceback", "Unexpected", "\x1b"))
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("people.csv", "audit people.csv --group sex --outcome score --out ."),
        ("similar_pairs.csv", "audit similar_pairs.csv --group sex --outcome score --out new/.."),
        ("summary.json", "audit loans.csv --group sex --out . --config summary.json"),
        ("loans.csv", f"{MOVE} --to Male --out loans.csv"),
        ("new.csv", f"{MOVE} --to Male --rows new.csv --out new.csv"),
        ("options.toml", f"{MOVE} --to Male --config options.toml --out options.toml"),
    ],
)
def test_no_input_is_written_over(run, name, command):
    contents = Path("loans.csv").read_text() if name.endswith(".csv") else 'id = "applicant"'
    Path(name).write_text(contents)
    code, _, err = run(command)
    assert code == 2
    assert "would overwrite the input" in err
    assert Path(name).read_text() == contents
