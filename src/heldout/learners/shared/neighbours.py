"""Every number of neighbours from one search for the largest.

Which of several equally distant rows a search finds depends on how many it looks for. Where that
matters, a user's estimator gets a search of its own. The built-in ``knn`` promises no particular
one of them, and so never needs one.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heldout.data.dataset import Dataset
from heldout.data.features import Features, take_rows
from heldout.learners.shared.family import CannotShare, OnSplit, is_count, library_call
from heldout.model.predictors.instances import vote
from heldout.tasks.target import Answer


class AnyNearest(KNeighborsRegressor):
    """Stands for the built-in, to which any of equally distant rows will do. It only searches."""


class NeighbourCounts:
    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) not in (KNeighborsClassifier, KNeighborsRegressor, AnyNearest):
            return ()
        known = estimator.weights in ("uniform", "distance") and is_count(estimator.n_neighbors)
        return ("n_neighbors", "weights") if known else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        is_built_in = isinstance(self.members[0], AnyNearest)
        if data.roles.weights is not None and not is_built_in:
            raise CannotShare  # scikit-learn's own take no weights

        def on_split(train: np.ndarray, test_rows: Features) -> list[Answer]:
            train = train[data.weights[train] > 0]
            most = min(len(train), max(member.n_neighbors for member in self.members))
            rows, targets = take_rows(data.X, train), data.target.values[train]
            weights = data.weights[train]

            @cache
            def search(k: int) -> tuple[np.ndarray, np.ndarray]:
                searcher = clone(self.members[0]).set_params(n_neighbors=k)
                with library_call():
                    return searcher.fit(rows, targets).kneighbors(test_rows)

            def answer(k: int, weighting: Any) -> Answer:
                if k > most:
                    return f"n_neighbors is {k}, but there are only {most} training rows"
                distances, nearest = search(most)
                if not is_built_in and not self._has_nearest(k, distances, len(train)):
                    distances, nearest = search(k)
                voters = nearest[:, :k]
                return vote(
                    targets[voters], weights[voters], distances[:, :k], weighting, data.task
                )

            return [answer(member.n_neighbors, member.weights) for member in self.members]

        return on_split

    def _has_nearest(self, k: int, distances: np.ndarray, n_rows: int) -> bool:
        """Whether the first ``k`` of the neighbours found are those of a search for ``k``."""
        most = distances.shape[1]
        # From half the rows on, "auto" turns to brute force, whose distances are less exact.
        if self.members[0].algorithm == "auto" and k < n_rows // 2 <= most:
            return False
        return k == most or bool((distances[:, k - 1] < distances[:, k] * (1 - 1e-9)).all())
