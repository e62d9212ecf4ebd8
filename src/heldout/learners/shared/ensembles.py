"""Every size of an ensemble from the largest."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone
from sklearn.utils import check_array

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.learners.shared.family import CannotShare, OnSplit, is_count, library_call
from heldout.model.foreign.fit import fit
from heldout.tasks.target import Predicted, Target, spread_columns

FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
ROUNDS_PARAMETER = {
    ensemble.GradientBoostingClassifier: "n_estimators",
    ensemble.GradientBoostingRegressor: "n_estimators",
    ensemble.HistGradientBoostingClassifier: "max_iter",
    ensemble.HistGradientBoostingRegressor: "max_iter",
}


class BoostingRounds:
    """Boosting, whose first rounds do not depend on how many follow."""

    uses_names = True

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        name = ROUNDS_PARAMETER.get(type(estimator))
        return (name,) if name and is_count(getattr(estimator, name)) else ()

    def __init__(self, members: Sequence[Any]) -> None:
        [name] = self.shares(members[0])
        self.sizes = [getattr(member, name) for member in members]
        self.largest = members[int(np.argmax(self.sizes))]

    def open(self, data: Dataset) -> OnSplit:
        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            training, outputs = data.take(train), {}
            if np.ptp(training.target.values) == 0:
                raise CannotShare
            with library_call():
                fitted = fit(clone(self.largest), training)
                for size, output in enumerate(self._outputs_by_size(fitted, test_rows), 1):
                    if size in self.sizes:
                        outputs[size] = output
            # Where it stopped early, all larger sizes would have stopped there too.
            by_member = [outputs.get(size, output) for size in self.sizes]
            return [_as_predicted(each, fitted, data.target) for each in by_member]

        return on_split

    def _outputs_by_size(self, fitted: Any, X: Features) -> Iterable[np.ndarray]:
        return getattr(fitted, "staged_predict_proba", fitted.staged_predict)(X)


class ForestSizes(BoostingRounds):
    """A forest, whose trees get their seeds in turn, so that its first are a smaller forest."""

    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        is_forest = type(estimator) in FORESTS and is_count(estimator.n_estimators)
        return ("n_estimators",) if is_forest else ()

    def _outputs_by_size(self, fitted: Any, X: Features) -> Iterable[np.ndarray]:
        X = check_array(X, accept_sparse="csr", dtype=np.float32, ensure_all_finite="allow-nan")
        total = 0
        for size, tree in enumerate(fitted.estimators_, 1):
            total = total + getattr(tree, "predict_proba", tree.predict)(X)
            yield np.divide(total, size)


def _as_predicted(output: np.ndarray, fitted: Any, target: Target) -> Predicted:
    if output.ndim == 1:
        return Predicted(output)
    proba = spread_columns(output, target.encode(fitted.classes_), target, 0)
    is_tied = (output == output.max(axis=1, keepdims=True)).sum(axis=1) > 1
    if type(fitted) is ensemble.GradientBoostingClassifier and is_tied.any():
        raise CannotShare  # its label follows scores, whose difference has been rounded away
    return Predicted(proba.argmax(axis=1), proba)
