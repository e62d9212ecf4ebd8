"""A user's own fitted estimator, in the place of a predictor."""

from typing import Any

from heldout.dataset.features import Features
from heldout.dataset.target import Target
from heldout.foreign.details import details
from heldout.foreign.fit import as_given
from heldout.foreign.predict import predict
from heldout.model.predictors.base import BasePredictor
from heldout.model.validation import require
from heldout.plain_data import AnyValue
from heldout.predictions import FitDetails, Predicted


class Foreign(BasePredictor, frozen=True):
    """The one predictor that is not plain data."""

    fitted: AnyValue
    names: list[str] | None = None
    """Of the prepared columns, where the estimator was given them as a frame."""

    @property
    def estimator(self) -> Any:
        return self.fitted.value

    def predict(self, X: Features, target: Target) -> Predicted:
        return predict(self.estimator, as_given(X, self.names), target)

    def details(self) -> FitDetails:
        return details(self.estimator)

    def check(self, width: int, n_classes: int) -> None:
        require(hasattr(self.estimator, "predict"), "an estimator must be able to predict")
