"""An answer holds only values that its column can have."""

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from mutatis import recourse


def encoding(encoder):
    columns = make_column_transformer((encoder, ["trade"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression(C=100))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "trade": 100 * rng.integers(1, 31, 900),
            "term": rng.choice([12, 24, 36, 48], 900),
            "pay": rng.normal(50, 10, 900).round(2) + 5 * rng.integers(0, 2, 900),
        }
    )


@pytest.mark.parametrize(
    "model",
    [
        encoding(OneHotEncoder()),
        encoding(make_pipeline(SimpleImputer(), OneHotEncoder(handle_unknown="ignore"))),
        HistGradientBoostingClassifier(max_iter=20, categorical_features=["trade"]),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_codes_that_the_model_encodes_are_categories(model, table):
    model.fit(table, good := table.trade % 700 == 0)
    answers = recourse(model, table[~good][:5], data=table, fixed=["term", "pay"])
    assert (answers.trade % 700 == 0).all()
    assert (answers.cost == 1).all()


@pytest.mark.parametrize(("span", "term"), [((None, 36), 36), ((13, 40), 36), ((12, 60), 30)])
def test_a_range_within_the_data_adds_no_values(span, term, table):
    rows = table[table.term == 12][:1]
    options = {"fixed": ["trade", "pay"], "ranges": {"term": span}}
    assert recourse(lambda t: t.term >= 30, rows, data=table, **options).term.item() == term


def test_cents_stay_cents_after_arithmetic(table):
    assert (table.pay != table.pay.round(2)).any()
    rows = table.assign(pay=60.0)[:1]
    answers = recourse(lambda t: t.pay > 60.12345, rows, data=table, fixed=["trade", "term"])
    assert answers.pay.item() == 60.13


def test_no_rows_give_the_same_types_as_some(table, convert):
    def schema(count):
        rows = convert(table[:count])
        answers = recourse(lambda t: np.asarray(t["pay"]) > 60, rows, data=table, fixed=[])
        return nw.from_native(answers).schema

    assert schema(0)["explanation"] == schema(1)["explanation"] != nw.Unknown
