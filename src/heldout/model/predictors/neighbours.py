"""The vote, or the mean, of the nearest training rows."""

from typing import Literal

import numpy as np
from scipy import linalg, sparse
from sklearn.neighbors import VALID_METRICS, NearestNeighbors

from heldout.dataset.features import Features
from heldout.model.predictors.base import BasePredictor
from heldout.model.predictors.stored_rows import StoredRows
from heldout.plain_data import require, require_indices, require_numbers
from heldout.predictions import FitDetails
from heldout.tasks.target import Predicted, Target
from heldout.tasks.task import Task

Weighting = Literal["uniform", "distance"]
HANDICAP = 1e-12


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
