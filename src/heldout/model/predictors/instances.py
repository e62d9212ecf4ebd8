"""Predictors that keep training rows: nearest neighbours, and support vector machines."""

import itertools
from typing import Literal, Self

import msgspec
import numpy as np
from scipy import linalg, sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import VALID_METRICS, NearestNeighbors

from heldout.data.features import Features
from heldout.inference.study import FitDetails
from heldout.model.predictors.linear import BasePredictor
from heldout.plain_data import require, require_indices, require_numbers
from heldout.tasks.target import Predicted, Target
from heldout.tasks.task import Task

Weighting = Literal["uniform", "distance"]
HANDICAP = 1e-12

CELLS_AT_ONCE = 4_000_000
"""Of the matrix of rows by support vectors."""


class StoredRows(msgspec.Struct, frozen=True, eq=False):
    """A dense matrix in ``values``, or the three arrays of compressed sparse rows."""

    values: np.ndarray
    columns: np.ndarray | None = None
    starts: np.ndarray | None = None

    @classmethod
    def of(cls, matrix: Features) -> Self:
        if sparse.issparse(matrix):
            return cls(matrix.data.astype(float), matrix.indices, matrix.indptr)
        return cls(np.ascontiguousarray(matrix, dtype=float))

    def __len__(self) -> int:
        return len(self.values) if self.starts is None else len(self.starts) - 1

    def matrix(self, width: int) -> Features:
        if self.starts is None:
            return self.values
        return sparse.csr_matrix((self.values, self.columns, self.starts), (len(self), width))

    def check(self, width: int) -> None:
        if self.starts is None or self.columns is None:
            require(self.starts is self.columns, "sparse rows must have columns and starts")
            require_numbers("rows", self.values, (None, width))
            return
        require_numbers("cells", self.values, (None,))
        require_indices("columns", self.columns, self.values.shape, width)
        require_indices("starts", self.starts, (None,), len(self.values) + 1)
        edges = np.diff(self.starts, prepend=0, append=len(self.values))
        in_order = (edges >= 0).all() and len(self.starts) > 0 and edges[0] == edges[-1] == 0
        require(in_order, "sparse rows must follow each other")


class Neighbours(BasePredictor, frozen=True):
    """``targets`` has each row's number, or the position of its class."""

    rows: StoredRows
    targets: np.ndarray
    k: int
    weighting: Weighting
    metric: str
    power: float
    """Of the Minkowski metric."""
    algorithm: Literal["auto", "brute", "kd_tree", "ball_tree"]
    ties_in_order: bool = False
    """Whether the earlier of equally distant rows is taken. If not, the algorithm decides."""
    weights: np.ndarray | None = None
    """What each row's vote counts, if not all count the same."""

    @property
    def holds_rows(self) -> bool:
        return True

    @property
    def is_euclidean(self) -> bool:
        return self.metric in ("euclidean", "l2") or (self.metric, self.power) == ("minkowski", 2)

    def handicaps(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the centre of the rows, and what is added to each one's squared distances.

        That grows with a row's number, in steps that are tiny but well above any rounding. So every
        machine, and an exported model, finds the same neighbours.
        """
        rows = self.rows.values
        step = HANDICAP * (rows.var(axis=0).sum() or 1.0)
        return rows.mean(axis=0), step * np.arange(len(rows))

    def predict(self, X: Features, target: Target) -> Predicted:
        search = NearestNeighbors(
            n_neighbors=self.k, algorithm=self.algorithm, metric=self.metric, p=self.power
        )
        rows = self.rows.matrix(X.shape[1])
        if not self.ties_in_order or sparse.issparse(X):
            distances, nearest = search.fit(rows).kneighbors(X)
        else:
            centre, handicaps = self.handicaps()
            search.fit(np.column_stack([rows - centre, np.sqrt(handicaps)]))
            distances, nearest = search.kneighbors(np.column_stack([X - centre, np.zeros(len(X))]))
            if self.weighting == "distance":
                distances = np.column_stack([linalg.norm(rows[j] - X, axis=1) for j in nearest.T])
        weights = np.ones(nearest.shape) if self.weights is None else self.weights[nearest]
        return vote(self.targets[nearest], weights, distances, self.weighting, target.task)

    def details(self) -> FitDetails:
        return FitDetails(size=self.rows.values.size)

    def check(self, width: int, n_classes: int) -> None:
        self.rows.check(width)
        if n_classes:
            require_indices("classes", self.targets, (len(self.rows),), n_classes)
        else:
            require_numbers("targets", self.targets, (len(self.rows),))
        if self.weights is not None:
            require_numbers("weights", self.weights, (len(self.rows),))
            require((self.weights > 0).all(), "the weights of the rows must be positive")
        require(1 <= self.k <= len(self.rows), "there must be as many rows as neighbours")
        known = any(self.metric in names for names in VALID_METRICS.values())
        require(known or self.metric == "minkowski", "the distance must be a known one")
        can_order_ties = self.is_euclidean and self.rows.starts is None
        require(can_order_ties or not self.ties_in_order, "ties in order take Euclidean distance")
        require(self.power > 0, "the power of the distance must be positive")


def vote(
    targets: np.ndarray,
    weights: np.ndarray,
    distances: np.ndarray,
    weighting: Weighting,
    task: Task,
) -> Predicted:
    """Predict from the targets, weights and distances of each row's neighbours, nearest first."""
    if weighting == "distance":
        # As in scikit-learn, a row with exact matches listens to those alone.
        matched = distances[:, :1] == 0
        weights = weights * np.where(matched, distances == 0, 1 / np.maximum(distances, 1e-300))
    return task.average(targets, weights)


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
