"""What is kept of a fair predictor: how to encode a row and how to score it, but no row."""

from mutatis.learning import FairClassifier, FairRegressor, Predictor
from mutatis.learning.boosting import TreeScorer
from mutatis.learning.inputs import Inputs
from mutatis.learning.linear import LinearScorer, Waves
from mutatis.learning.parity import GroupShifts
from mutatis.saving.layout import Layout, attributes, estimator, fields_of, record
from mutatis.tables.codes import LevelCode, NumberCode
from mutatis.tables.columns import Column
from mutatis.tables.partitions import Partition

_LEARNED = (
    "predictor_",
    "groups_",
    "columns_",
    "skipped_",
    "blocks_",
    "n_features_in_",
    "feature_names_in_",
)
_PREDICTOR = "inputs", "scorer", "offsets", "classes", "raw_lambda", "is_constant", "group_shifts"

# Its other fields serve to write counterfactual cells, and hold people's own values.
_NUMBER_CODE = Layout(
    "number code",
    NumberCode,
    lambda code: fields_of(code, ("centre", "unit", "fence", "has_gaps")),
    lambda state: NumberCode(**state, knots=None, digits=0, bounds=(0.0, 0.0)),
)

LAYOUTS = [
    estimator("fair classifier", FairClassifier, *_LEARNED),
    estimator("fair regressor", FairRegressor, *_LEARNED),
    record("predictor", Predictor, *_PREDICTOR),
    record("group shifts", GroupShifts, "shifts", "guesser"),
    record("inputs", Inputs, "columns", "codes", "groups"),
    record("column", Column, "name", "kind", "levels"),
    _NUMBER_CODE,
    record("level code", LevelCode, "corners"),
    attributes("groups", Partition, "columns", "cuts", "keys"),
    record("linear scorer", LinearScorer, "weights", "waves"),
    record("waves", Waves, "frequencies", "phases"),
    record("tree scorer", TreeScorer, "start", "unit", "ensembles"),
]
