"""Structural counterfactuals in audits, fair learning, files and commands."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import sqrtm
from sklearn.linear_model import LinearRegression

import mutatis
from mutatis import InputError, StructuralCounterfactuals
from mutatis.causal.structural import SCM, Equation, parse_graph
from mutatis.cli import main

LOANS = parse_graph(["sex -> income, years_in_job, contract", "age -> income"])
CHAIN = {"x": ["s"], "z": ["x"]}
WRITTEN = SCM(
    equations={
        "s": Equation(noise=stats.bernoulli(0.5)),
        "x": Equation(lambda s, noise: 1.0 * s + noise, stats.norm()),
        "z": Equation(lambda x, noise: 0.5 * x + noise, stats.norm()),
    }
)


@pytest.fixture(scope="module")
def chain():
    return WRITTEN.sample(1200)


def score(rows):
    return np.asarray(rows["x"]) + np.asarray(rows["z"])


def test_an_audit_with_the_true_equations_finds_the_true_flips(chain, convert):
    method = StructuralCounterfactuals(group="s", scm=WRITTEN)
    result = mutatis.audit(convert(chain), group="s", model=score, threshold=0.5, method=method)
    truth = score(chain) + 1.5 * (1 - 2 * chain.s)
    assert np.array(result.people["counterfactual_outcome"]) == pytest.approx(truth)
    assert np.array(result.people["flip"]) == pytest.approx(
        1 * (truth >= 0.5) - (score(chain) >= 0.5)
    )


@pytest.mark.parametrize("kind", ["amount", "decision", "noisy decision", "classes"])
def test_an_audit_of_recorded_outcomes(chain, kind, tmp_path):
    noise = np.random.default_rng(1).logistic(size=len(chain))
    decide = {
        "amount": lambda v: v,
        "decision": lambda v: 1 * (v > 0.5),
        "noisy decision": lambda v: 1 * (v + 2 * noise > 0.5),
        "classes": lambda v: np.array(["a", "b", "c"])[np.digitize(v, [0, 1.5])],
    }[kind]
    table, truth = (
        chain.assign(y=decide(score(chain))),
        decide(score(chain) + 1.5 * (1 - 2 * chain.s)),
    )
    result = mutatis.audit(table, group="s", outcome="y", method="structural", scm=WRITTEN)
    found, women = result.people.counterfactual_outcome, chain.s == 0
    if kind == "classes":
        assert (found == truth).mean() > 0.85
    else:
        assert found[women].mean() == pytest.approx(truth[women].mean(), abs=0.04)
    if kind == "decision":
        assert (result.people.flip == truth - table.y).mean() > 0.97
        rate = result.findings.thesis.fairness_rate
        assert rate == pytest.approx((truth == table.y).mean(), abs=0.05)
    result.save(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["settings"]["draws"] == 20


def test_a_cause_that_the_model_does_not_read_still_carries_the_change(chain):
    model = LinearRegression().fit(chain[["z"]], chain.z)
    people = mutatis.audit(chain, group="s", model=model, method="structural", scm=WRITTEN).people
    assert (people.counterfactual_outcome - people.outcome).abs().to_numpy() == pytest.approx(0.5)


def test_it_gives_what_the_causal_model_gives(loans):
    model = StructuralCounterfactuals(group="sex", parents=LOANS).fit(loans)
    expected = SCM(LOANS).fit(loans).counterfactuals(loans, {"sex": "Male"})
    pd.testing.assert_frame_equal(model.counterfactuals(loans, "Male"), expected)
    part_time = model.probability(lambda rows: rows.contract == "part time", loans, "Male")
    men = loans[loans.sex == "Male"]
    assert part_time.mean() == pytest.approx((men.contract == "part time").mean(), abs=0.005)


def test_row_order_and_the_groups_names_change_nothing(loans):
    def pairs(table, to):
        model = StructuralCounterfactuals(group="sex", parents=LOANS).fit(table)
        return model.pairs(table.sort_index(), to)

    renamed = loans.assign(sex=loans.sex.map({"Female": "z", "Male": "a"}))[::-1]
    first, second = pairs(loans, "Male"), pairs(renamed, "a")
    assert first.weight.tolist() == second.weight.tolist()
    assert first.worlds.drop(columns="sex").equals(second.worlds.drop(columns="sex"))


def test_a_held_column_blocks_its_path_and_weights_count(chain):
    table = chain.assign(x=1 * (chain.x > 0.5), w=np.arange(len(chain)) % 3)
    held = StructuralCounterfactuals(group="s", parents=CHAIN, hold="x", ignore="w").fit(table)
    assert held.counterfactuals(table, 1).z.equals(table.z)
    weighed = StructuralCounterfactuals(group="s", parents={"z": "s"}, weights="w").fit(table)
    means = table.loc[table.index.repeat(table.w)].groupby("s").z.mean()
    shifts = (weighed.counterfactuals(table, 1).z - table.z)[table.s == 0]
    assert shifts.to_numpy() == pytest.approx(means[1] - means[0])


def test_a_group_in_bands_or_of_two_columns(loans):
    model = StructuralCounterfactuals(group=["sex", "age"], cuts={"age": [45]}, parents=LOANS)
    rows = loans[(loans.sex == "Female") & (loans.age < 45)]
    moved = model.fit(loans).counterfactuals(rows, "Male / 45 and over")
    slopes = LinearRegression().fit(np.c_[loans.sex == "Male", loans.age >= 45], loans.income).coef_
    assert (moved.income - rows.income).to_numpy() == pytest.approx(slopes.sum(), abs=0.5)


def test_fair_learning_ignores_what_the_group_moves(chain, tmp_path):
    causal = StructuralCounterfactuals(group="s", parents=CHAIN)
    moved = causal.fit(chain).counterfactuals(chain, 1)
    changes = []
    for strength in 0.0, 1e4:
        model = mutatis.FairRegressor(counterfactuals=causal, strength=strength)
        model.fit(chain, score(chain))
        changes.append(np.abs(model.predict(moved) - model.predict(chain)).max())
    assert changes == [pytest.approx(1.5, abs=0.2), pytest.approx(0, abs=0.01)]
    mutatis.save(model, tmp_path / "m")
    assert (mutatis.load(tmp_path / "m").predict(chain) == model.predict(chain)).all()


def test_a_frontier_trades_flips_for_accuracy(loans):
    causal = StructuralCounterfactuals(group="sex", parents=LOANS)
    X, y = loans.drop(columns="score"), loans.score >= 600
    sweep = mutatis.frontier(
        mutatis.FairClassifier(counterfactuals=causal), X, y, strengths=[0, 1e4]
    )
    flips = {point.strength: point.flips for point in sweep.points}
    assert flips[1e4] < flips[0] / 2


def test_transport_agrees_with_a_linear_model_and_not_with_a_shear():
    rng = np.random.default_rng(0)
    s, (u, v) = rng.integers(0, 2, 2000), rng.normal(size=(2, 2000))

    def compared(y):
        model = StructuralCounterfactuals(
            group="s", parents={"y": ["s", "x"]}, mechanisms="quantile"
        )
        return model.fit(pd.DataFrame({"s": s, "x": u, "y": y})).disagreement(to=1)

    assert compared(u + 2 * s + v).columns.distance.max() < 0.1
    # Transport between these Gaussians moves x, which the graph leaves alone.
    shear, units = compared(2 * s * u + v), np.array([1, 3**0.5])
    source, target = (np.array(c) / np.outer(units, units) for c in (np.eye(2), [[1, 2], [2, 5]]))
    root = np.sqrt(source)
    matrix = np.linalg.inv(root) @ sqrtm(root @ target @ root) @ np.linalg.inv(root)
    expected = np.abs(np.c_[u, v] / units @ matrix[0] - u).mean()
    assert shear.columns.set_index("column").distance["x"] == pytest.approx(expected, abs=0.05)
    assert shear.people.row.tolist() == np.flatnonzero(s == 0).tolist()
    assert "'x', '0' as '1'" in str(shear)


def test_a_missing_edge_into_a_category_shows_as_disagreement(loans, convert):
    table = loans[["sex", "income", "contract"]]
    model = StructuralCounterfactuals(group="sex", parents={"income": "sex"}).fit(convert(table))
    found = model.disagreement("Male").columns
    row = list(np.array(found["column"])).index("contract")
    gap = np.ptp((table.contract == "part time").groupby(table.sex).mean())
    assert type(found) is type(convert(table))
    assert np.array(found["structural"])[row] == 0
    assert np.array(found["distance"])[row] == pytest.approx(gap, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `parents`"),
        ({"parents": {"z": "x"}}, "graph has no column 's'"),
        ({"parents": {"zz": "s"}}, "Did you mean 'z'"),
        ({"parents": CHAIN, "ignore": "x"}, r"'x' causes 'z'.*not a feature \(ignored\)"),
        ({"parents": CHAIN, "draws": 0}, "draws is 0"),
    ],
)
def test_bad_options_are_named(chain, options, message):
    with pytest.raises(InputError, match=message):
        StructuralCounterfactuals(group="s", **options).fit(chain)


def test_built_in_mechanisms_are_saved_and_others_refused(loans, tmp_path):
    path, parents = tmp_path / "m", LOANS | {"score": ["income"]}
    model = SCM(parents, mechanisms={"income": "quantile"}).fit(loans)
    mutatis.save(model, path)
    loaded = mutatis.load(path)
    for ask in lambda m: m.counterfactuals(loans, {"sex": "Male"}), lambda m: m.sample(50):
        assert ask(loaded).equals(ask(model))
    structural = StructuralCounterfactuals(group="sex", parents=parents, ignore="score").fit(loans)
    mutatis.save(structural, path)
    assert mutatis.load(path).pairs(loans, "Male")[2].equals(structural.pairs(loans, "Male")[2])
    with pytest.raises(InputError, match="holds a LinearRegression"):
        mutatis.save(SCM(LOANS, mechanisms=LinearRegression()).fit(loans), path)
    with pytest.raises(InputError, match="equations written by hand"):
        mutatis.save(WRITTEN, path)


@pytest.fixture
def run(chain, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    chain[:300].assign(y=score(chain[:300])).to_csv("t.csv", index=False)
    Path("m.py").write_text(
        "from scipy import stats\nfrom mutatis.causal import SCM, Equation\n"
        "m = SCM(equations={'s': Equation(noise={0: 0.5, 1: 0.5}),\n"
        "  'x': Equation(lambda s, noise: 3 * s + noise, stats.norm())})\n"
    )
    return lambda line: (main(shlex.split(line)), "".join(capsys.readouterr()))


def test_the_scm_command_writes_what_the_library_gives(run):
    code, said = run(
        'scm t.csv --edge "s -> x -> z" --do s=1 --draws 5 --samples 9 --group s --out o'
    )
    table = pd.read_csv("t.csv")
    model = SCM(CHAIN).fit(table)
    assert (code, "0 of 3 tests fail" in said, len(list(Path("o").iterdir()))) == (0, True, 9)
    for name, expected in {
        "counterfactuals": model.counterfactuals(table, {"s": 1}),
        "samples": mutatis.load("o/model.mutatis").sample(9),
        "intervention": model.sample(9, {"s": 1}),
    }.items():
        pd.testing.assert_frame_equal(pd.read_csv(f"o/{name}.csv"), expected)


def test_commands_take_equations_from_a_file(run):
    Path("rows.csv").write_text("s,x\n0,1\n1,2\n")
    assert run("scm --scm m.py:m --samples 5 --rows rows.csv --do s=1 --out o")[0] == 0
    assert pd.read_csv("o/counterfactuals.csv").x.tolist() == [4, 2]
    common = "t.csv --group s --method structural --scm m.py:m"
    assert run(f"counterfactuals {common} --to 1 --out c.csv")[0] == 0
    table = pd.read_csv("t.csv")
    assert pd.read_csv("c.csv").x.to_numpy() == pytest.approx(table.x + 3 * (1 - table.s))
    assert run(f"train {common} --outcome y --strength 1 --out m")[0] == 0
    assert len(mutatis.load("m/model.mutatis").predict(table)) == len(table)


def test_audit_and_train_take_edges(run):
    common = 't.csv --group s --outcome y --method structural --edge "s -> x" --edge "x -> z"'
    assert run(f"audit {common} --mechanism z=quantile --out a")[0] == 0
    assert pd.read_csv("a/people.csv").change.abs().mean() == pytest.approx(1.5, abs=0.3)
    assert run(f"train {common} --strength 1 --out m")[0] == 0
    assert mutatis.load("m/model.mutatis").counterfactuals.scm.parents == CHAIN


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('scm t.csv --edge "s -> x -> s"', "cycle"),
        ("scm t.csv", "Give the graph"),
        ('scm t.csv --edge "s -> x" --do s=1', "Give --out"),
        ('scm t.csv --edge "s -> x" --do s --out o', "COLUMN=VALUE"),
        ("scm t.csv --scm none.py:m", "--scm is 'none.py:m'"),
        ('scm samples.csv --edge "s -> x" --samples 3 --out .', "overwrite the input"),
        ('audit t.csv --group s --outcome y --edge "s -> x" --out o', "--method structural"),
    ],
)
def test_a_bad_command_says_why_and_writes_nothing(run, line, message):
    Path("samples.csv").write_text(Path("t.csv").read_text())
    code, said = run(line)
    assert (code, message in said, Path("o").exists()) == (2, True, False)
