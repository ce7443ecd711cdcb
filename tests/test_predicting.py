"""A saved model reads a new file's columns as it read those of its training file."""

import numpy as np
import pandas as pd

import mutatis
from mutatis.cli import main


def test_a_group_of_codes_is_read_as_text_again(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"band": rng.choice(["1.10", "2.20"], 60), "x": rng.normal(size=60)})
    model = mutatis.FairRegressor(group="band", categorical=["band"], use_group=True, n_jobs=1)
    mutatis.save(model.fit(table, table.x), saved := tmp_path / "model.mutatis")
    table.to_csv(rows := tmp_path / "rows.csv", index=False)
    out = tmp_path / "out.csv"
    assert main(["predict", str(rows), "--model", str(saved), "--out", str(out)]) == 0
    np.testing.assert_allclose(pd.read_csv(out).prediction, model.predict(table))
