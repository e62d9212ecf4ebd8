"""Every size of an ensemble from the largest."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone
from sklearn.utils import check_array

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features, take_rows
from heldout.dataset.target import Target
from heldout.fitting.fit import fit
from heldout.fitting.predict import likeliest
from heldout.models.shared.family import OnSplit
from heldout.predictions import Predicted, spread_columns

FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
BOOSTED = {
    ensemble.GradientBoostingClassifier: "n_estimators",
    ensemble.GradientBoostingRegressor: "n_estimators",
    ensemble.HistGradientBoostingClassifier: "max_iter",
    ensemble.HistGradientBoostingRegressor: "max_iter",
}


class Stages:
    """Boosting, whose first rounds do not depend on how many follow."""

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        return (BOOSTED[type(estimator)],) if type(estimator) in BOOSTED else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.members, [self.size] = members, self.shares(members[0])

    def open(self, data: Dataset) -> OnSplit:
        sizes = [getattr(member, self.size) for member in self.members]
        if min(sizes) < 1:
            raise ValueError("an ensemble needs a member")

        def on_split(train: np.ndarray, asked: np.ndarray) -> list[Predicted]:
            largest = fit(clone(self.members[int(np.argmax(sizes))]), data.take(train))
            said = {}
            for size, output in enumerate(self._growing(largest, take_rows(data.X, asked)), 1):
                if size in sizes:
                    said[size] = output
            # Where it stopped early, all larger sizes would have stopped there too.
            return [_predicted(largest, said.get(size, output), data.target) for size in sizes]

        return on_split

    def _growing(self, fitted: Any, X: Features) -> Iterable[np.ndarray]:
        return getattr(fitted, "staged_predict_proba", fitted.staged_predict)(X)


class ForestSizes(Stages):
    """A forest's trees get their seeds one after another, so its first trees are a smaller
    forest."""

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        return ("n_estimators",) if type(estimator) in FORESTS else ()

    def _growing(self, fitted: Any, X: Features) -> Iterable[np.ndarray]:
        X, total = (
            check_array(X, accept_sparse="csr", dtype=np.float32, ensure_all_finite="allow-nan"),
            0,
        )
        for size, tree in enumerate(fitted.estimators_, 1):
            total = total + getattr(tree, "predict_proba", tree.predict)(X)
            yield total / size


def _predicted(fitted: Any, output: np.ndarray, target: Target) -> Predicted:
    if target.classes is None:
        return Predicted(output)
    seen = target.encode(fitted.classes_)
    proba = spread_columns(output, seen, target, 0)
    return Predicted(likeliest(proba, seen), proba)
