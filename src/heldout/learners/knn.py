"""``knn``: the nearest neighbours."""

from typing import Any, ClassVar

import numpy as np
from msgspec import structs
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heldout.data.dataset import Dataset
from heldout.data.splitting import PLENTY_OF_ROWS
from heldout.errors import InputError
from heldout.learners.scikit import ScikitLearner
from heldout.learners.settings import Settings
from heldout.learners.shared.neighbours import AnyNearest
from heldout.model.foreign import private
from heldout.model.model import Learned
from heldout.model.predictors.instances import Neighbours, StoredRows
from heldout.tasks.target import Target

SIZES = (5, 1, 3, 7, 11, 15, 21, 31, 45, 65)
ROWS_TO_TUNE_ON = 5_000
"""Each held-out row is compared with all training rows, so more would cost much time."""


class NeighboursLearner(ScikitLearner):
    name = "knn"
    extrapolates = False
    complexity = "n_neighbors"
    estimators: ClassVar = {"classifier": KNeighborsClassifier, "regressor": KNeighborsRegressor}

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        return {"algorithm": "brute"}

    def grid(self, data: Dataset) -> dict[str, list[Any]]:
        n_voters = int(np.count_nonzero(data.weights))
        return {"n_neighbors": [k for k in SIZES if k <= max(1, n_voters // 4)]}

    def share_to_tune_on(self, data: Dataset) -> float:
        return min(0.2, ROWS_TO_TUNE_ON / len(data))

    def why_unsuited(self, data: Dataset) -> str | None:
        return (
            f"it is too slow above {PLENTY_OF_ROWS:,} rows" if len(data) > PLENTY_OF_ROWS else None
        )

    def shared_form(self, seed: int, target: Target | None) -> Any:
        return AnyNearest(**self.settings)

    def fit(self, data: Dataset, seed: int) -> Learned:
        """Each neighbour's vote counts by its weight, and a row of weight 0 is no neighbour."""
        if data.roles.weights is None:
            return super().fit(data, seed)
        data = data.take(np.flatnonzero(data.weights))
        fitted = self.estimator(seed).fit(data.X, data.target.labels)
        neighbours = self.convert(fitted)
        if neighbours is None:
            raise InputError("With a function of your own as a setting, knn takes no weights.")
        # A class may have gone with its rows, so the classes keep the target's numbers.
        targets = data.target.values.astype(neighbours.targets.dtype)
        return self.learned(structs.replace(neighbours, targets=targets, weights=data.weights))

    def convert(self, fitted: Any) -> Neighbours | None:
        if callable(fitted.weights) or callable(fitted.metric) or fitted.metric_params:
            return None
        neighbours = Neighbours(
            rows=StoredRows.of(private.neighbour_rows(fitted)),
            targets=private.neighbour_targets(fitted).astype(
                int if hasattr(fitted, "classes_") else float
            ),
            k=int(fitted.n_neighbors),
            weighting=fitted.weights or "uniform",
            metric=fitted.metric,
            power=float(fitted.p or 2),
            algorithm=fitted.algorithm,
        )
        is_dense = neighbours.rows.starts is None
        return structs.replace(neighbours, ties_in_order=is_dense and neighbours.is_euclidean)
