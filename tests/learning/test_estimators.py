import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from mutatis import FairClassifier, FairRegressor, InputError
from mutatis.learning import ConstantModelWarning
from tests.learning.tables import classes, gap, shifted

LEARNERS = ["linear", "kernel", "boosted"]


class WithGroups:
    """scikit-learn's checks pass no group."""

    def fit(self, X, y):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, sensitive_features=np.arange(rows) % 2)


class CheckedClassifier(WithGroups, FairClassifier):
    pass


class CheckedRegressor(WithGroups, FairRegressor):
    pass


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        CheckedClassifier(),
        CheckedRegressor(learner="kernel", learner_params={"n_components": 20}, pairs="plan"),
        CheckedClassifier(learner="boosted", learner_params={"n_estimators": 10}, pairs="plan"),
    ],
    ids=LEARNERS,
)
def test_the_checks_of_scikit_learn(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    estimator_checks.check_dataframe_column_names_consistency("Fair", estimator)


@pytest.fixture(scope="module")
def applications(loans):
    table = loans.drop(columns="score")
    table.loc[::17, "debt_ratio"] = table.loc[::19, "region"] = None
    noise = np.random.default_rng(0).normal(0, 40, len(table))
    return table, np.where(loans.score + noise >= 600, "yes", "no")


@pytest.mark.parametrize("learner", LEARNERS)
def test_raw_tables_give_one_answer_without_the_group(applications, convert, learner):
    table, y = applications
    expected = FairClassifier(group="sex", learner=learner).fit(table, y).predict_proba(table)
    model = FairClassifier(group="sex", learner=learner).fit(convert(table[::-1]), y[::-1])
    model = pickle.loads(pickle.dumps(model))
    rows = convert(table.drop(columns=["sex", "applicant"]))
    assert model.predict_proba(rows) == pytest.approx(expected, abs=1e-8)
    assert model.columns_["applicant"] == "left out: identifier"


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_fitted_model_holds_no_value_of_a_person(learner):
    table, y = shifted(300)
    model = FairRegressor(group="g", learner=learner, scale="rank").fit(table, y)
    stored = pickle.dumps(model)
    for value in table[["a", "b"]].to_numpy().ravel():
        assert value.tobytes() not in stored and value.tobytes()[::-1] not in stored
    assert b"feature_infos=[" not in stored


def test_searches_and_pipelines():
    table, amounts = shifted(400)
    y = classes(amounts)
    grid = {"fairclassifier__strength": [300.0, 0.0]}
    pipeline = make_pipeline(FairClassifier(group="g"))
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2).fit(table, y)
    assert search.best_params_ == {"fairclassifier__strength": 0.0}

    points, named = table[["a", "b"]], FairClassifier(group="g", pairs="plan").fit(table, y)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(StandardScaler(), FairClassifier(pairs="plan"))
        routed.fit(points, y, sensitive_features=table.g)
        assert routed.predict_proba(points) == pytest.approx(named.predict_proba(points))
    by_position = FairClassifier(group=2, pairs="plan").fit(table.to_numpy(), y)
    assert by_position.predict_proba(table.to_numpy()) == pytest.approx(named.predict_proba(table))


@pytest.mark.parametrize("count", [2, 3])
def test_the_rates_of_the_classes_are_kept(count):
    table, amounts = shifted(1500)
    y = np.digitize(amounts, [1.6, 2.2][: count - 1])

    def counts(**settings):
        model = FairClassifier(group="g", **settings).fit(table, y)
        assert (model.predict(table) == model.predict_proba(table).argmax(axis=1)).all()
        return np.bincount(model.predict(table), minlength=count)

    free = counts(strength=0.0)
    assert counts(strength=2.0) == pytest.approx(free, abs=2)
    assert counts(strength=2.0, keep_rate=False)[1:].sum() < 0.9 * free[1:].sum()


@pytest.mark.parametrize("use_group", [True, False])
@pytest.mark.parametrize("shares", [(0.4, 0.6), (0.3, 0.3, 0.4)])
def test_max_gap_holds_on_new_rows_and_keeps_the_rate(use_group, shares):
    (table, amounts), (new, _) = shifted(3000, shares), shifted(20_000, shares, seed=1)
    free = FairClassifier(group="g", strength=0.0, use_group=use_group).fit(table, classes(amounts))
    limit = 0.02 if use_group else 0.12
    model = clone(free).set_params(max_gap=limit).fit(table, classes(amounts))
    assert gap(free.predict(new), new) > 0.2
    assert gap(model.predict(table), table) == pytest.approx(limit, abs=0.01)
    assert gap(model.predict(new), new) < limit + 0.05
    assert model.predict(table).mean() == pytest.approx(free.predict(table).mean(), abs=0.01)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_huge_penalty_is_called_constant(learner):
    table, amounts = shifted(400)
    model = FairClassifier(group="g", counterfactuals="independent", strength=1e6, learner=learner)
    with pytest.warns(ConstantModelWarning):
        model.fit(table, amounts > 1)
    assert model.is_constant_ and not model.predict(table).any()


def test_a_held_column_is_a_free_input_and_unknown_groups_are_counted():
    table, _ = shifted(600)
    table["senior"] = np.random.default_rng(1).random(600) < np.where(table.g == "Q", 0.7, 0.3)
    table.loc[:9, "g"] = None
    model = FairRegressor(group="g", hold=["senior"], strength=100.0, ridge=0.0)
    assert model.fit(table, 3.0 * table.senior).predict(table) == pytest.approx(3.0 * table.senior)
    assert model.skipped_["unknown group"] == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"group": ()}, "Name the protected column"),
        ({"group": "G"}, "Did you mean 'g'"),
        ({"strength": -1}, "strength is -1"),
        ({"raw_lambda": np.nan}, "raw_lambda is nan"),
        ({"learner": "forest"}, "Choose from 'linear'"),
        ({"counterfactuals": 3}, "Choose from 'transport'"),
        ({"tolerance": 0.1}, "Only the hinge"),
        ({"max_gap": 0.1}, "needs two classes"),
        ({"hold": ["a"]}, "Nobody has a counterpart"),
        ({"learner": "kernel", "learner_params": {"depth": 2}}, "n_components"),
        ({"learner": "boosted", "learner_params": {"num_leaves": 0}}, "LightGBM refused"),
    ],
)
def test_bad_settings_are_named(settings, message):
    table, amounts = shifted(100)
    with pytest.raises(InputError, match=message):
        FairClassifier(**{"group": "g", **settings}).fit(table, classes(amounts, 3))


def test_bad_rows_are_named():
    table, y = shifted(100)
    model = FairRegressor(group="g", use_group=True)
    with pytest.raises(InputError, match="100 rows and y has 99"):
        model.fit(table, y[1:])
    with pytest.raises(InputError, match=r"missing .* in row 3"):
        model.fit(table, np.where(np.arange(100) == 3, np.nan, y))
    with pytest.raises(InputError, match="never saw"):
        model.fit(table, y).predict(table.assign(g="Z"))


WITHOUT_EXTRAS = """
import sys

class Absent:
    def find_spec(self, name, path, target=None):
        if name in ("lightgbm", "torch"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
import mutatis
assert "sklearn" not in sys.modules
from mutatis.demo import loan_table
X = loan_table(100)
y = X.pop("score")
model = mutatis.FairRegressor(group="sex").fit(X, y)
for call in mutatis.learning.PairLoss, lambda m, *data: m.set_params(learner="boosted").fit(*data):
    try:
        call(model, X, y)
    except ImportError as error:
        print(error)
"""


def test_without_the_extras_the_error_says_what_to_install():
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRAS], text=True)
    assert "mutatis[neural]" in said and "mutatis[boost]" in said
