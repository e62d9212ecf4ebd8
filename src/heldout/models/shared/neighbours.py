"""Every k from one search for the largest. Neighbours at equal distances may be chosen otherwise
than by a search for just that k; scikit-learn's own choice among them is arbitrary too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import take_rows
from heldout.errors import check_whole
from heldout.fitting.predict import likeliest
from heldout.models.shared.family import Answer, OnSplit
from heldout.predictions import Predicted


class Neighbours:
    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        ours = type(estimator) in (KNeighborsClassifier, KNeighborsRegressor)
        return (
            ("n_neighbors", "weights")
            if ours and estimator.weights in ("uniform", "distance")
            else ()
        )

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        target = data.target
        for member in self.members:
            check_whole("n_neighbors", member.n_neighbors, 1)
        in_label_order = None if target.classes is None else np.argsort(target.classes)

        def on_split(train: np.ndarray, asked: np.ndarray) -> list[Answer]:
            most = min(len(train), max(member.n_neighbors for member in self.members))
            search = clone(self.members[0]).set_params(n_neighbors=most)
            search.fit(take_rows(data.X, train), target.values[train])
            distance, neighbour = search.kneighbors(take_rows(data.X, asked))
            values = target.values[train][neighbour]
            # As in scikit-learn, a row with exact matches listens to those alone.
            nearness = np.where(
                distance[:, :1] == 0, distance == 0, 1 / np.maximum(distance, 1e-300)
            )

            def vote(k: int, weights: str) -> Answer:
                if k > most:
                    return f"n_neighbors is {k}, but there are only {most} training rows"
                say = nearness[:, :k] if weights == "distance" else np.ones((len(asked), k))
                if in_label_order is None:
                    return Predicted(np.average(values[:, :k], axis=1, weights=say))
                cell = values[:, :k] + target.n_classes * np.arange(len(asked))[:, None]
                votes = np.bincount(cell.ravel(), say.ravel(), len(asked) * target.n_classes)
                proba = votes.reshape(len(asked), -1) / say.sum(axis=1, keepdims=True)
                return Predicted(likeliest(proba, in_label_order), proba)

            return [vote(member.n_neighbors, member.weights) for member in self.members]

        return on_split
