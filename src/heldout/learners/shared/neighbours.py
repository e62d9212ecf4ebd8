"""Every number of neighbours from one search for the largest.

Neighbours at equal distances may be chosen otherwise than by a search for just that number.
scikit-learn's own choice among them is arbitrary too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features, take_rows
from heldout.learners.shared.family import OnSplit, is_count, library_call
from heldout.model.predictors.neighbours import vote
from heldout.predictions import Answer


class NeighbourCounts:
    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) not in (KNeighborsClassifier, KNeighborsRegressor):
            return ()
        known = estimator.weights in ("uniform", "distance") and is_count(estimator.n_neighbors)
        return ("n_neighbors", "weights") if known else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        def on_split(train: np.ndarray, test_rows: Features) -> list[Answer]:
            most = min(len(train), max(member.n_neighbors for member in self.members))
            search = clone(self.members[0]).set_params(n_neighbors=most)
            rows, targets = take_rows(data.X, train), data.target.values[train]
            with library_call():
                distances, nearest = search.fit(rows, targets).kneighbors(test_rows)

            def answer(k: int, weighting: Any) -> Answer:
                if k > most:
                    return f"n_neighbors is {k}, but there are only {most} training rows"
                voters = targets[nearest[:, :k]]
                return vote(voters, distances[:, :k], weighting, data.target.n_classes)

            return [answer(member.n_neighbors, member.weights) for member in self.members]

        return on_split
