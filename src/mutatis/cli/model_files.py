"""Load the model that --model names. FILE.py:NAME runs the file."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from mutatis.errors import InputError

_PICKLES = (".joblib", ".pickle", ".pkl")


class SavedModel:
    """What `mutatis train` wrote, reading tables as `mutatis predict` does."""

    def __init__(self, path: Path) -> None:
        from mutatis.predicting import coded_columns, load_estimator

        self.estimator = load_estimator(path)
        self.coded_columns = coded_columns(self.estimator)
        self.feature_names_in_ = self.estimator.predictor_.inputs.names
        if (classes := self.estimator.predictor_.classes) is not None:
            self.classes_ = classes

    def predict(self, table: Any) -> Any:
        return self._answers(table)["prediction"]

    def predict_proba(self, table: Any) -> Any:
        return self._answers(table).drop(columns=["row", "prediction"])

    def _answers(self, table: Any) -> Any:
        from mutatis.predicting import predict

        return predict(self.estimator, table).table


def is_python(address: str) -> bool:
    return address.endswith(".py") or ".py:" in address


def model_path(address: str) -> Path:
    path, _, name = address.rpartition(":") if is_python(address) else (address, "", "")
    if is_python(address) and not (path.endswith(".py") and name.isidentifier()):
        raise InputError(f"--model is {address!r}. Write it as FILE.py:NAME.")
    if Path(path).suffix in _PICKLES:
        raise InputError(
            f"{path!r} is a pickle, which can run any code. If you trust it, write "
            f"`import joblib; model = joblib.load({path!r})` in model.py, and give "
            "--model model.py:model."
        )
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path!r}. Check the path.")
    return Path(path)


def load_model(address: str) -> Any:
    return _run_file(address) if is_python(address) else SavedModel(model_path(address))


def _run_file(address: str) -> Any:
    import cloudpickle

    path, name = model_path(address), address.rpartition(":")[2]
    specification = importlib.util.spec_from_file_location("mutatis_user_model", path)
    assert specification and specification.loader
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    cloudpickle.register_pickle_by_value(module)  # a cluster's workers cannot import it
    sys.path.insert(0, str(path.resolve().parent))  # as when Python runs the file itself
    try:
        specification.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Running {path} failed with {type(error).__name__}: {error}. "
            "Run it with python to see where."
        ) from error
    if not hasattr(module, name):
        raise InputError(
            f"{path} defines no {name!r}. Name a fitted estimator or a function in it."
        )
    return getattr(module, name)
