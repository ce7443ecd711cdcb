"""The scikit-learn estimators."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.learning.examples import GIVEN_GROUP, Examples, is_table, read_examples, read_table
from mutatis.learning.losses import contrasts
from mutatis.learning.predictor import Predictor
from mutatis.learning.settings import Settings
from mutatis.learning.training import Training
from mutatis.progress import reporting
from mutatis.tables.frames import as_list


class ConstantModelWarning(UserWarning):
    """The model treats everybody alike, which is fair and of no use."""


@dataclass(kw_only=True, eq=False, repr=False)
class FairEstimator(Settings, BaseEstimator):  # type: ignore[misc]
    """What `FairClassifier` and `FairRegressor` share.

    Attributes
    ----------
    predictor_ : Predictor
        All that was learnt. It holds no training row.
    lambda_ : float
        The weight that the penalty had in equation 2.7.
    is_constant_ : bool
        Whether the model tells the training rows apart hardly or not at all.
    groups_ : list of str
        The groups' names.
    columns_ : dict
        How each column is used, or why it is left out.
    skipped_ : dict
        For each reason, such as an unknown group, how many rows were left out.
    blocks_ : int
        The most blocks that a plan was solved in, or 0. Only `pairs="plan"` needs a plan.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}
    blocks_ = 0  # for a model saved before there were blocks

    def fit(self, X: Any, y: Any, sensitive_features: Any = None) -> Self:
        """Learn from a table or an array.

        Parameters
        ----------
        X : pandas, polars or Arrow table, or array of shape (n_samples, n_columns)
            It may hold text, dates and gaps. An array's columns are named by position.
        y : array-like of shape (n_samples,)
        sensitive_features : array-like of shape (n_samples,), optional
            Each row's group, where X has no column for it.
        """
        if self.__sklearn_is_fitted__():  # a refit that fails must not leave the old model
            delattr(self, "predictor_")
        with reporting("Training"):
            training = self._training(self._examples(X, y, sensitive_features))
            self._adopt(X, training, training.fair(self.strength, self.raw_lambda))
        if self.is_constant_:
            warnings.warn(
                "The model is constant: it gives nearly everybody the same answer. Lower "
                "`strength`, or check that the columns say something about y.",
                ConstantModelWarning,
                stacklevel=2,
            )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class or amount. Columns that are not inputs may be absent."""
        table = self._checked(X)
        return self.predictor_.predict(table)

    @property
    def lambda_(self) -> float:
        return self.predictor_.raw_lambda

    @property
    def is_constant_(self) -> bool:
        return self.predictor_.is_constant

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _examples(self, X: Any, y: Any, sensitive_features: Any = None) -> Examples:
        if sensitive_features is not None and (self.use_group or as_list(self.group)):
            raise InputError(
                f"{GIVEN_GROUP} goes with neither `group` nor `use_group`. Make the group a column "
                "of X, or leave those two unset."
            )
        return read_examples(X, y, sensitive_features, are_classes=is_classifier(self))

    def _training(self, examples: Examples) -> Training:
        return Training(self, examples, are_classes=False)

    def _adopt(self, X: Any, training: Training, predictor: Predictor) -> Self:
        validate_data(self, X, skip_check_array=True)
        self.groups_, self.columns_ = training.model.groups_, training.model.columns_
        self.skipped_, self.predictor_ = training.population.skipped, predictor
        self.blocks_ = training.model.blocks_
        return self

    def _checked(self, X: Any) -> Any:
        """scikit-learn's check of the columns, but a table may lack those that are not read."""
        check_is_fitted(self)
        frame, needed = read_table(X), self.predictor_.inputs.names
        fitted = list(getattr(self, "feature_names_in_", self.columns_))
        if is_table(X) and frame.columns == [
            name for name in fitted if name in needed or name in frame.columns
        ]:
            return frame.to_native()
        try:
            validate_data(self, X, skip_check_array=True, reset=False)
        except ValueError as error:
            raise InputError(str(error)) from None
        if hasattr(self, "feature_names_in_") and not is_table(X):
            frame = frame.rename(dict(zip(frame.columns, fitted, strict=True)))
        elif not hasattr(self, "feature_names_in_") and not set(needed) <= set(frame.columns):
            frame = read_table(frame.to_numpy())
        return frame.to_native()


@dataclass(kw_only=True, eq=False, repr=False)
class FairClassifier(ClassifierMixin, FairEstimator):  # type: ignore[misc]
    """Log loss, plus a penalty on how a person's logits differ from their counterfactual's.

    It takes the parameters of `Settings` and `Roles`, and has the attributes of `FairEstimator`.

    Parameters
    ----------
    keep_rate : bool, default True
        Move the intercepts so that each class is predicted as often as without the penalty.
        Probabilities then agree with `predict`, but are no longer calibrated.
    max_gap : float, optional
        For two classes, also bring the groups' rates on the training rows within this of each
        other. It shifts each group's intercept; without `use_group`, it shifts each row by a guess
        at its group, made from the inputs. That serves parity, not counterfactual fairness.

    Examples
    --------
    >>> from mutatis.demo import loan_table
    >>> X = loan_table(1000)
    >>> y = X.pop("score") >= 600
    >>> model = FairClassifier(group="sex", strength=4.0).fit(X, y)
    >>> model.predict(X.drop(columns="sex")).shape
    (1000,)
    """

    keep_rate: bool = True
    max_gap: float | None = None

    @property
    def classes_(self) -> Any:
        return self.predictor_.classes

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class, in the order of `classes_`."""
        table = self._checked(X)
        return self.predictor_.predict_proba(table)

    def decision_function(self, X: Any) -> Floats:
        """The logit of the second of two classes, or one logit for each of more."""
        table = self._checked(X)
        scores = self.predictor_.scores(table)
        return scores[:, 0] if scores.shape[1] == 1 else scores @ contrasts(len(self.classes_))

    def _training(self, examples: Examples) -> Training:
        return Training(
            self, examples, are_classes=True, keep_rate=self.keep_rate, max_gap=self.max_gap
        )


@dataclass(kw_only=True, eq=False, repr=False)
class FairRegressor(RegressorMixin, FairEstimator):  # type: ignore[misc]
    """Squared error, plus a penalty on how a person's amount differs from their counterfactual's.

    It takes the parameters of `Settings` and `Roles`, and has the attributes of `FairEstimator`.
    """


def require_estimator(estimator: Any) -> None:
    if not isinstance(estimator, FairEstimator):
        raise InputError(f"estimator is {estimator!r}. Give a FairClassifier or a FairRegressor.")
