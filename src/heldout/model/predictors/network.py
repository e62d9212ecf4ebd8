"""A multilayer perceptron."""

from typing import Literal

import numpy as np
from scipy.special import expit

from heldout.dataset.features import Features
from heldout.model.predictors.base import BasePredictor
from heldout.plain_data import require, require_numbers
from heldout.predictions import FitDetails
from heldout.tasks.losses import Link
from heldout.tasks.target import Predicted, Target

ACTIVATIONS = {
    "identity": np.positive,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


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
