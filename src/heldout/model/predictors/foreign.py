"""A user's own fitted estimator, in the place of a predictor."""

from typing import Any

from msgspec import field

from heldout.dataset.features import Features
from heldout.foreign.boosters import library_of
from heldout.foreign.categories import Categories, with_categories
from heldout.foreign.details import details
from heldout.foreign.fit import as_given
from heldout.foreign.parts import nested
from heldout.foreign.predict import predict
from heldout.model.predictors.base import BasePredictor
from heldout.plain_data import AnyValue, require
from heldout.predictions import FitDetails
from heldout.tasks.target import Predicted, Target


class Foreign(BasePredictor, frozen=True):
    """The one predictor that is not plain data."""

    fitted: AnyValue
    names: list[str] | None = None
    """Of the prepared columns, where the estimator was given them as a frame."""
    categories: list[Categories] = field(default_factory=list)
    """Those of the user's own frame, where it was given that."""

    @property
    def estimator(self) -> Any:
        return self.fitted.value

    def predict(self, X: Features, target: Target) -> Predicted:
        if self.categories:
            has_booster = any(library_of(part) for part in nested(self.estimator))
            X = with_categories(X, self.categories, keeps_new=not has_booster)
        return predict(self.estimator, as_given(X, self.names), target)

    def details(self) -> FitDetails:
        return details(self.estimator)

    def check(self, width: int, n_classes: int) -> None:
        require(hasattr(self.estimator, "predict"), "an estimator must be able to predict")
