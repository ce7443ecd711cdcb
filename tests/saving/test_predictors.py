import io
import json
import re
import zipfile

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import mutatis
from mutatis import FairClassifier, FairRegressor, InputError
from mutatis.saving import as_bytes

LEARNERS = {"linear": None, "kernel": {"n_components": 20}, "boosted": {"n_estimators": 10}}


@pytest.fixture(scope="module")
def table(loans):
    """Numbers of many digits, so that finding one in a file is no accident."""
    noise = np.random.default_rng(0).random((2, 300))
    rows = loans[:300].drop(columns=["age", "years_in_job"])
    return rows.assign(income=rows.income + noise[0], debt_ratio=rows.debt_ratio + noise[1] / 99)


def fitted(kind, table, learner="linear", **options):
    y = table.score if kind is FairRegressor else np.digitize(table.score, [570, 630])
    options = {"group": "sex", "learner": learner, "learner_params": LEARNERS[learner]} | options
    return kind(ignore=["score"], **options).fit(table, y)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("kind", [FairClassifier, FairRegressor])
def test_a_loaded_predictor_answers_alike(kind, learner, table, loans, reloaded):
    model = fitted(kind, table, learner, use_group=True, hold=["contract"])
    loaded, rows = reloaded(model), loans[300:][table.columns]
    assert np.array_equal(loaded.predict(rows), model.predict(rows))
    assert np.array_equal(loaded.predictor_.scores(rows), model.predictor_.scores(rows))
    assert vars(loaded).keys() == vars(model).keys()


def test_arrays_text_labels_and_cut_groups(table, reloaded):
    X, y = table[["income", "debt_ratio"]].to_numpy(), np.where(table.score > 600, "yes", "no")
    model = FairClassifier(group=[0], cuts={0: [40_000]}, use_group=True).fit(X, y)
    assert reloaded(model).predict(X).tolist() == model.predict(X).tolist()
    assert set(model.predict(X)) == {"yes", "no"}


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_saved_predictor_holds_no_training_row(learner, table):
    # Even a fitted model that is given as a parameter leaves its rows behind.
    pairing = mutatis.TransportCounterfactuals(group="sex").fit(table)
    model = fitted(FairRegressor, table, learner, scale="rank", counterfactuals=pairing)
    with zipfile.ZipFile(io.BytesIO(as_bytes(model))) as file:
        text = json.dumps(json.loads(file.read("mutatis.json")))
        arrays = [np.load(io.BytesIO(file.read(name))) for name in file.namelist()[1:]]
    numbers = np.array(re.findall(r"-?\d+\.\d+", text), float)
    stored = np.concatenate([numbers, *(array.ravel() for array in arrays)])
    own = table[["income", "debt_ratio"]].to_numpy()
    scaled = model.predictor_.inputs.encode(pairing.population_.frame)
    secrets = np.append(own, scaled[:, [len(set(axis)) == len(table) for axis in scaled.T]])
    assert len(secrets) == 4 * len(table)
    assert not np.isclose(stored[:, None], secrets, rtol=1e-11, atol=0).any()
    assert not re.search(r"A\d{5}", text)
    assert max(array.size for array in arrays) < len(table)


def test_a_predictor_with_a_foreign_part_is_refused(table):
    model = fitted(FairRegressor, table).set_params(learner_params={"inner": Ridge()})
    with pytest.raises(InputError, match="holds a Ridge"):
        as_bytes(model)
