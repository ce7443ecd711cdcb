"""The columns that a model itself reads as categories, whatever their type."""

from itertools import compress
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from mutatis.tables.frames import as_list
from mutatis.tables.roles import Roles


def read_as_categories(model: Any) -> list[str]:
    """Between two codes of such a column there is nothing to offer."""
    names = list(getattr(model, "feature_names_in_", ()))
    if isinstance(model, Pipeline):  # an imputer leaves the codes as they are
        steps = (step for _, step in model.steps if not isinstance(step, SimpleImputer))
        model = next(steps, None)
    if isinstance(model, ColumnTransformer):
        parts = getattr(model, "transformers_", ())
        return [name for _, part, _ in parts for name in read_as_categories(part)]
    if hasattr(model, "best_estimator_"):
        return read_as_categories(model.best_estimator_)
    if hasattr(model, "categories_"):  # scikit-learn's encoders
        return names
    if flags := as_list(getattr(model, "is_categorical_", None)):  # its boosted trees
        return list(compress(names, flags))
    return as_list(model.categorical) if isinstance(model, Roles) else []
