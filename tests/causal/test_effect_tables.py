"""Real tables, bad input, groups that do not overlap, and the forms of the result."""

import json

import numpy as np
import pandas as pd
import pytest

from mutatis import InputError, causal
from mutatis.causal.effects.methods import METHODS
from mutatis.causal.effects.result import FILES


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, z, job = rng.random(600), rng.normal(size=600), rng.choice(list("abcdef"), 600)
    t = rng.random(600) < 0.3 + 0.4 * x
    return pd.DataFrame({"x": x, "z": z, "job": job, "t": t, "y": x + t + rng.normal(size=600)})


def effect(table, **options):
    return causal.effect(table, **{"treatment": "t", "outcome": "y", "method": "ipw"} | options)


def test_gaps_and_text_in_any_library_and_row_order(table, convert):
    gappy = table.assign(
        t=table.t.map({True: "yes", False: "no"}).mask(table.index < 3),
        y=table.y.mask(table.index > 594),
        z=table.z.mask(table.index % 7 == 0),
        job=table.job.mask(table.index % 9 == 0),
        name=[f"P{row}" for row in table.index],
    )
    shuffled = convert(gappy.sample(frac=1, random_state=1))
    result = effect(shuffled, method="doubly-robust")
    assert result.estimate == pytest.approx(effect(gappy, method="doubly-robust").estimate)
    assert result.interval[0] < 1 < result.interval[1]
    assert result.left_out == {"missing treatment": 3, "missing outcome": 5}
    assert result.columns["name"] == "left out: identifier"
    assert type(result.balance) is type(result.people) is type(shuffled)
    assert (len(result.balance), len(result.people)) == (10, 592)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ((0, 1), {}),
        ((-1.0, 1.0), {}),
        (("Control", "Treated"), {}),
        (("old", "new"), {"treated": "new"}),
        ((2, 1), {"control": 2}),
    ],
)
def test_any_spelling_of_the_treatment(table, values, options):
    spelled = table.assign(t=[values[treated] for treated in table.t])
    expected = table.y[table.t].mean() - table.y[~table.t].mean()
    assert effect(spelled, method="difference", **options).estimate == pytest.approx(expected)


def test_two_of_several_treatments_and_either_label_of_the_outcome(table):
    labelled = table.assign(y=np.where(table.y > 1, "high", "low"))
    roles = {"treatment": "job", "treated": "a", "control": "b", "method": "difference"}
    rates = (labelled.y == "high").groupby(table.job).mean()
    high, low = (effect(labelled, favorable=value, **roles) for value in ("high", "low"))
    assert high.estimate == pytest.approx(rates.a - rates.b) == -low.estimate
    assert high.left_out == {"another treatment": (table.job > "b").sum()}


def test_counts_stand_for_rows(data_dir):
    roles = {"treatment": "Gender", "treated": "Female", "outcome": "Admit", "method": "exact"}
    short = causal.effect(pd.read_csv(data_dir / "berkeley_counts.csv"), counts="Freq", **roles)
    long = causal.effect(pd.read_csv(data_dir / "berkeley.csv"), **roles)
    assert short.interval == pytest.approx(long.interval)


def test_every_level_of_a_long_list_is_adjusted_for():
    rng = np.random.default_rng(1)
    site = rng.integers(0, 70, 2000)
    t = rng.random(2000) < 0.3 + 0.4 * (site % 2)
    sites = pd.DataFrame({"site": site, "t": t, "y": 10.0 * (site % 2) + t})
    assert effect(sites, categorical="site", method="least-squares").estimate == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"method": "ipww"}, "Did you mean 'ipw'"),
        ({}, {"estimand": "atc"}, "Choose 'ate'"),
        ({}, {"adjust": ["jobs"]}, "no column 'jobs'.*Did you mean 'job'"),
        ({}, {"adjust": ["x", "y"]}, "'y' is given as both outcome and adjust"),
        ({}, {"caliper": 0.2}, "'ipw' takes no caliper"),
        ({}, {"method": "nearest", "neighbours": 1.5}, "whole number"),
        ({}, {"level": 95}, "level is 95"),
        ({}, {"counts": "x"}, "Counts must be whole"),
        ({}, {"treatment": "job"}, "has 6 different values"),
        ({}, {"treated": "yes"}, "is never 'yes'"),
        ({}, {"outcome": "job"}, "favorable="),
        ({}, {"method": "exact"}, "only 0 of 600 rows have an exact match"),
        ({}, {"method": "nearest", "caliper": 1e-7}, "within the caliper"),
        ({"t": 1}, {}, "It needs two"),
        ({"t": ["F", "M"] * 300}, {}, "Which value of 't' marks the treated: 'F', 'M'"),
        ({"t": [1] + [0] * 599}, {}, "Each group needs two"),
        ({"z": [*map(str, range(599)), "about 5"]}, {"adjust": "z"}, "also 'about 5'"),
        ({"z": [f"P{k}" for k in range(600)]}, {"adjust": "z"}, "600 different values"),
        ({"z": lambda rows: rows.t * 2}, {}, "'z' alone tells who is treated"),
    ],
)
def test_bad_input_is_named(table, change, options, message):
    with pytest.raises(InputError, match=message):
        effect(table.assign(**change), **options)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "difference"])
def test_separate_groups_are_refused(table, method):
    with pytest.raises(InputError, match="do not overlap"):
        effect(table.assign(t=table.x > 0.5), method=method)


@pytest.mark.parametrize(
    ("always_treated", "cause"),
    [("job == 'a'", "'job' = 'a'"), ("x > 0.85", "'x' at least 0.8"), ("abs(z) < 0.3", "in 'z'")],
)
def test_a_part_with_no_controls_is_named_and_can_be_trimmed(table, always_treated, cause):
    part = table.eval(always_treated)
    closed = table.assign(t=table.t | part, y=table.y + (part & ~table.t) + 5 * part)
    with pytest.raises(InputError, match=f"no control rows like them.*{cause}"):
        effect(closed, method="doubly-robust")
    result = effect(closed, method="doubly-robust", trim=0.05)
    assert result.estimate == pytest.approx(1, abs=0.35)
    assert result.left_out["trimmed"] == pytest.approx(part.sum(), rel=0.2)


def test_controls_with_no_treated_like_them_matter_only_for_everybodys_effect(table):
    closed = table.assign(t=table.t & (table.job != "a"))
    with pytest.raises(InputError, match="effect on the treated"):
        effect(closed)
    assert effect(closed, estimand="att").estimate == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("method", ["doubly-robust", "nearest", "kernel"])
def test_one_mistyped_cell_does_no_harm(table, method):
    mistyped = table.assign(z=table.z.mask(table.index == 0, 1e9), t=table.index % 2)
    result = effect(mistyped, adjust="z", method=method)
    assert abs(result.estimate) < 3 * result.standard_error < 0.5


def test_a_rare_treatment_is_no_lack_of_overlap(table):
    result = effect(table.assign(t=table.index % 40 == 0), method="doubly-robust")
    assert result.interval[0] < 0 < result.interval[1]


def test_the_balance_table_and_its_plot(table):
    result = effect(table)
    row, groups = result.balance.set_index("column").loc["x"], table.x.groupby(table.t)
    unit = np.sqrt(groups.var().mean())
    means = (table.x * result.people.weight).groupby(table.t).sum()
    assert row.before == pytest.approx(groups.mean().diff().iloc[1] / unit)
    assert row.after == pytest.approx(means.diff().iloc[1] / unit)
    (axes,) = result.plot().axes
    drawn = {line.get_label(): line.get_xdata()[-1] for line in axes.lines}
    assert axes.get_yticklabels()[-1].get_text() == "x"
    assert (drawn["Before"], drawn["After"]) == (row.before, row.after)


def test_names_stay_text_in_print_and_in_files(table, tmp_path):
    result = effect(table.rename(columns={"x": "=$\\bad$\x1b[2J"}))
    result.save(tmp_path)
    assert "\x1b" not in str(result)
    assert f"{result.estimate:+.3f} (95% interval" in str(result)
    assert {path.name for path in tmp_path.iterdir()} == set(FILES)
    assert json.loads((tmp_path / "effect.json").read_text("utf-8")) == result.to_dict()
    assert "'=$" in (tmp_path / "balance.csv").read_text("utf-8")


def test_one_names_the_treated_among_truth_values(table):
    plain = effect(table, method="difference")
    assert effect(table, method="difference", treated=1).estimate == plain.estimate
    numbers = table.astype({"t": int})
    assert effect(numbers, method="difference", treated=False).estimate == -plain.estimate


def test_an_outcome_of_two_amounts_is_no_rate(table):
    result = effect(table.assign(y=3 + 2.5 * table.t), method="ipw")
    assert (result.estimate, result.is_rate) == (pytest.approx(2.5), False)
