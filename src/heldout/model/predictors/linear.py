"""Predictors that are sums of the features: linear, constant, Gaussian, and a network of layers."""

from typing import Literal

import msgspec
import numpy as np
from scipy.special import expit

from heldout.data.features import Features
from heldout.inference.study import FitDetails
from heldout.plain_data import require, require_numbers
from heldout.tasks.losses import Link
from heldout.tasks.target import Predicted, Target

ACTIVATIONS = {
    "identity": np.positive,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


class BasePredictor(msgspec.Struct, frozen=True, eq=False, tag=str.lower, tag_field="kind"):
    """A function from prepared rows to predictions. It is stored under its class's name."""

    def predict(self, X: Features, target: Target) -> Predicted:
        """The predictions, in the classes of ``target``, which are those it was fitted on."""
        raise NotImplementedError

    @property
    def holds_rows(self) -> bool:
        """Whether it consists of training rows, or of their targets."""
        return False

    def details(self) -> FitDetails:
        """How large it is."""
        raise NotImplementedError

    def check(self, width: int, n_classes: int) -> None:
        """Refuse arrays that do not fit each other, ``width`` columns and so many classes."""
        raise NotImplementedError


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


class Gaussian(BasePredictor, frozen=True):
    """The means and the variances are classes by features."""

    priors: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def predict(self, X: Features, target: Target) -> Predicted:
        log_joint = np.empty((len(X), len(self.priors)))
        for k, (mean, variance) in enumerate(zip(self.means, self.variances, strict=True)):
            distances = ((X - mean) ** 2 / variance).sum(axis=1)
            log_density = -0.5 * np.log(2 * np.pi * variance).sum() - 0.5 * distances
            log_joint[:, k] = np.log(self.priors[k]) + log_density
        return Link.SOFTMAX.predicted(log_joint)

    def details(self) -> FitDetails:
        return FitDetails(size=self.means.size)

    def check(self, width: int, n_classes: int) -> None:
        require(n_classes > 0, "naive Bayes must have classes")
        require_numbers("priors", self.priors, (n_classes,))
        require_numbers("means", self.means, (n_classes, width))
        require_numbers("variances", self.variances, (n_classes, width))


class Network(BasePredictor, frozen=True):
    """Each layer has weights, as inputs by outputs, and a bias for each output."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    activation: Literal["identity", "logistic", "tanh", "relu"]
    link: Link

    def predict(self, X: Features, target: Target) -> Predicted:
        values = X @ self.weights[0] + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = ACTIVATIONS[self.activation](values) @ weights + biases
        return self.link.predicted(values)

    def details(self) -> FitDetails:
        return FitDetails(size=sum(weights.size for weights in self.weights))

    def check(self, width: int, n_classes: int) -> None:
        require(0 < len(self.weights) == len(self.biases), "each layer must have its biases")
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require_numbers("weights", weights, (width, None))
            width = weights.shape[1]
            require_numbers("biases", biases, (width,))
        self.link.check(width, n_classes)
