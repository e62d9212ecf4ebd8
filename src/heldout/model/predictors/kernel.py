"""Support vector machines: weighted sums of a kernel between a row and the support vectors."""

import itertools
from typing import Literal

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from heldout.dataset.features import Features
from heldout.model.predictors.base import BasePredictor
from heldout.model.predictors.stored_rows import StoredRows
from heldout.plain_data import require, require_indices, require_numbers
from heldout.predictions import FitDetails
from heldout.tasks.target import Predicted, Target

CELLS_AT_ONCE = 4_000_000
"""Of the matrix of rows by support vectors."""


class Kernel(BasePredictor, frozen=True):
    """For more than two classes there is a machine for each pair, laid out as in LIBSVM."""

    vectors: StoredRows
    weights: np.ndarray
    """A column for each vector. With many classes, a row for each class but the vector's own."""
    intercepts: np.ndarray
    class_starts: np.ndarray
    """The vectors are sorted by class. Where those of each class but the first begin."""
    kernel: Literal["linear", "poly", "rbf", "sigmoid"]
    gamma: float
    degree: int
    coef0: float

    def predict(self, X: Features, target: Target) -> Predicted:
        vectors = self.vectors.matrix(X.shape[1])
        step = max(1, CELLS_AT_ONCE // max(1, len(self.vectors)))
        chunks = (X[start : start + step] for start in range(0, X.shape[0], step))
        margins = np.vstack([self._margins(self._similarity(each, vectors)) for each in chunks])
        if len(self.class_starts) == 0:
            return Predicted(margins[:, 0])
        if len(self.class_starts) == 1:
            return Predicted((margins[:, 0] >= 0).astype(int), score=np.hstack([-margins, margins]))
        return _vote(margins, target.n_classes)

    def details(self) -> FitDetails:
        return FitDetails(size=self.vectors.values.size)

    def check(self, width: int, n_classes: int) -> None:
        self.vectors.check(width)
        rivals, n_vectors = max(1, n_classes - 1), len(self.vectors)
        require(n_classes != 1, "a support vector machine must have two classes or more")
        require_numbers("weights", self.weights, (rivals, n_vectors))
        require_numbers("intercepts", self.intercepts, (rivals * (rivals + 1) // 2,))
        require_indices("class starts", self.class_starts, (max(0, n_classes - 1),), n_vectors + 1)
        require((np.diff(self.class_starts) >= 0).all(), "the classes must follow each other")
        require(self.gamma >= 0 and self.degree >= 0, "gamma and the degree must not be negative")

    def _similarity(self, X: Features, vectors: Features) -> np.ndarray:
        if not len(self.vectors):
            return np.zeros((X.shape[0], 0))
        if self.kernel == "rbf":
            return pairwise_kernels(X, vectors, "rbf", gamma=self.gamma)
        products = pairwise_kernels(X, vectors, "linear")
        if self.kernel == "linear":
            return products
        shifted = self.gamma * products + self.coef0
        return np.tanh(shifted) if self.kernel == "sigmoid" else shifted**self.degree

    def _margins(self, similarity: np.ndarray) -> np.ndarray:
        """One column for each machine."""
        if len(self.intercepts) == 1:
            return similarity @ self.weights.T + self.intercepts
        similarities = np.split(similarity, self.class_starts, axis=1)
        weights = np.split(self.weights, self.class_starts, axis=1)
        of_class = [near @ weight.T for near, weight in zip(similarities, weights, strict=True)]
        pairs = itertools.combinations(range(len(of_class)), 2)
        sums = [of_class[a][:, b - 1] + of_class[b][:, a] for a, b in pairs]
        return np.column_stack(sums) + self.intercepts


def _vote(margins: np.ndarray, n_classes: int) -> Predicted:
    """The class with the most pairs won. As in scikit-learn, its score is that number, plus less
    than a third for the sum of its margins."""
    votes, sums = np.zeros((2, len(margins), n_classes))
    for margin, (a, b) in zip(margins.T, itertools.combinations(range(n_classes), 2), strict=True):
        votes[:, a] += margin > 0
        votes[:, b] += margin <= 0
        sums[:, a] += margin
        sums[:, b] -= margin
    return Predicted(votes.argmax(axis=1), score=votes + sums / (3 * (np.abs(sums) + 1)))
