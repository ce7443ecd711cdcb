import numpy as np
import pytest

from mutatis.tables.columns import UNSEEN, Column
from mutatis.tables.encoding import Encoder


@pytest.mark.parametrize("scale", ["robust", "standard", "rank", "none"])
@pytest.mark.parametrize("only", [None, [4, 1], [3]])
def test_columns_encoded_together_are_those_encoded_one_by_one(scale, only):
    rng = np.random.default_rng(0)
    counts = {"pair": 2, "few": 5, "many": 70}
    columns = [Column("plain", "number"), Column("gaps", "number")]
    columns += [Column(name, "category", tuple(range(n))) for name, n in counts.items()]
    levels = [rng.integers(n, size=9000) for n in counts.values()]
    values = np.column_stack([*rng.normal(size=(2, 9000)), *levels])
    values[:40, [1, 3]] = np.nan
    encoder = Encoder(columns, values, np.ones(9000), scale, {"gaps": 2, "many": 0.5})
    values[50, :2], values[60, 2:], values[70] = [1e9, -1e5], UNSEEN, np.nan

    apart = [encoder.codes[k].encode(values[:, k]) * encoder.factors[k] for k in only or range(5)]
    np.testing.assert_allclose(encoder.encode(values, only), np.hstack(apart), rtol=1e-15)
