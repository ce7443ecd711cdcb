import numpy as np
import pandas as pd
import pytest

from examples import body, boundaries, law


def clouds(axes):
    return {dots.get_label(): dots.get_offsets().data for dots in axes.collections[1:]}


def test_the_causal_model_shifts_past_the_top_grade_and_transport_does_not(data_dir):
    causal, back, transport, _ = map(clouds, law.figure(data_dir).axes)
    shift = np.tile([8.109453, 0.366016], (200, 1))
    assert causal["Counterfactual White"] - causal["Black"] == pytest.approx(shift, abs=1e-6)
    assert back["White"] - back["Counterfactual Black"] == pytest.approx(shift, abs=1e-6)
    assert causal["Counterfactual White"][:, 1].max() > 4.2
    assert transport["Counterfactual White"][:, 1].max() <= 4.0


def test_the_man_of_the_thesis(data_dir):
    moved = body.as_women(pd.read_csv(data_dir / "body.csv"), body.BOB, "thesis")
    assert moved.iloc[0].tolist() == pytest.approx([59.33, 177.04], abs=0.01)
    assert body.figure(data_dir).axes[0].get_title().endswith("becomes 59 kg, 177 cm")


def test_the_boundaries_are_uncorrelated_with_sex():
    table = boundaries.applicants()
    scores, slope = boundaries.uncorrelated_scores(table)
    assert np.corrcoef(scores, table.male)[0, 1] == pytest.approx(0, abs=1e-12)
    assert np.corrcoef(table.experience, table.male)[0, 1] > 0.4
    assert [line.get_slope() for line in boundaries.figure().axes[0].lines] == [slope] * 3
