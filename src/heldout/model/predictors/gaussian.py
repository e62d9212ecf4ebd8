"""Naive Bayes with a normal distribution for each class and feature."""

import numpy as np

from heldout.dataset.features import Features
from heldout.model.predictors.base import BasePredictor
from heldout.plain_data import require, require_numbers
from heldout.predictions import FitDetails
from heldout.tasks.losses import Link
from heldout.tasks.target import Predicted, Target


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
