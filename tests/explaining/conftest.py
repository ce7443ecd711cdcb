import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


@pytest.fixture(scope="session")
def people(loans):
    """Text, whole numbers, decimals and gaps."""
    table = loans.drop(columns="score")
    table.loc[::9, "years_in_job"] = np.nan
    table.loc[::11, "region"] = None
    return table


@pytest.fixture(scope="session")
def fit(loans, people):
    def pipeline(learner, table=None, truth=None):
        table = people.drop(columns="applicant") if table is None else table
        encoder = make_column_transformer(
            (
                make_pipeline(SimpleImputer(), StandardScaler()),
                make_column_selector(dtype_include="number")(table),
            ),
            (
                OneHotEncoder(handle_unknown="ignore", sparse_output=False),
                make_column_selector(dtype_exclude="number")(table),
            ),
        )
        truth = (loans["score"] >= 600).astype(int) if truth is None else truth
        return make_pipeline(encoder, learner).fit(table, truth)

    return pipeline


@pytest.fixture(scope="session")
def grid():
    """Three numbers from 0 to 100."""
    cells = np.random.default_rng(0).integers(0, 101, (600, 3))
    cells[:2] = [[0], [100]]
    return pd.DataFrame(cells, columns=["a", "b", "c"])
