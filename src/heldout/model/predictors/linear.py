"""Predictors that are a weighted sum of the features, and the constant that has no weights."""

import numpy as np

from heldout.dataset.features import Features
from heldout.model.predictors.base import BasePredictor
from heldout.plain_data import require_numbers
from heldout.predictions import FitDetails
from heldout.tasks.losses import Link
from heldout.tasks.target import Predicted, Target


class Linear(BasePredictor, frozen=True):
    """Ridge and logistic regression, and naive Bayes on counts."""

    coefficients: np.ndarray
    """Outputs by features."""
    intercepts: np.ndarray
    link: Link

    def raw(self, X: Features) -> np.ndarray:
        return X @ self.coefficients.T + self.intercepts

    def predict(self, X: Features, target: Target) -> Predicted:
        return self.link.predicted(self.raw(X))

    def details(self) -> FitDetails:
        return FitDetails(size=self.coefficients.size)

    def check(self, width: int, n_classes: int) -> None:
        require_numbers("coefficients", self.coefficients, (None, width))
        require_numbers("intercepts", self.intercepts, self.coefficients.shape[:1])
        self.link.check(len(self.intercepts), n_classes)


class Constant(BasePredictor, frozen=True):
    """The same number, or the same probabilities, for every row."""

    values: np.ndarray
    link: Link

    def predict(self, X: Features, target: Target) -> Predicted:
        return self.link.predicted(np.tile(self.values, (X.shape[0], 1)))

    def details(self) -> FitDetails:
        return FitDetails()

    def check(self, width: int, n_classes: int) -> None:
        require_numbers("values", self.values, (None,))
        self.link.check(len(self.values), n_classes)
