"""``forest`` and ``bagging``: the mean of trees that are grown on bootstrap samples."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble

from heldout.dataset.dataset import Dataset
from heldout.learners.base import HUGE_TABLE, Design, Traits
from heldout.learners.tree_ensemble import TreeEnsembleLearner
from heldout.model.model import Learned
from heldout.model.predictors.ensemble import Ensemble, Member
from heldout.model.predictors.link import Link

MOST_ROWS_A_TREE = 50_000


class _AveragedTrees(TreeEnsembleLearner):
    trees: ClassVar[int]
    traits = Traits(averages=True, slow=True)

    @classmethod
    def design(cls, data: Dataset) -> Design:
        learner = cls(data.target.classes is not None, {"n_estimators": cls.trees})
        if len(data) <= HUGE_TABLE:
            return Design(learner, needs_scaling=False)
        return Design(
            learner.with_settings({"max_samples": MOST_ROWS_A_TREE / len(data)}),
            needs_scaling=False,
            adapted=f"grows each tree on a sample of at most {MOST_ROWS_A_TREE:,} rows",
        )

    def fit(self, data: Dataset, seed: int) -> Learned:
        return self.fit_in_workable_units(data, partial(super().fit, seed=seed))

    def _ensemble(self, members: list[Member], importances: np.ndarray | None) -> Ensemble:
        start = np.zeros(members[0].values.shape[1])
        link = Link.PROBABILITIES if self.classifies else Link.NUMBER
        return Ensemble.of(
            members, start, link, averaged=True, single_precision=True, importances=importances
        )


class ForestLearner(_AveragedTrees):
    name = "forest"
    trees = 100
    complexity = "max_depth"

    def default_estimator(self) -> Any:
        if self.classifies:
            return ensemble.RandomForestClassifier()
        return ensemble.RandomForestRegressor(max_features=0.5)

    def convert(self, fitted: Any) -> Ensemble:
        trees = [each.tree_ for each in fitted.estimators_]
        members = [_member(tree, tree.feature, tree.value[:, 0]) for tree in trees]
        importances = sum(_importances(tree, fitted.n_features_in_) for tree in trees)
        return self._ensemble(members, _as_shares(importances))


class BaggingLearner(_AveragedTrees):
    name = "bagging"
    trees = 50
    complexity = None

    def default_estimator(self) -> Any:
        return ensemble.BaggingClassifier() if self.classifies else ensemble.BaggingRegressor()

    def convert(self, fitted: Any) -> Ensemble | None:
        if fitted.estimator is not None:
            return None
        members = []
        for each, columns in zip(fitted.estimators_, fitted.estimators_features_, strict=True):
            tree = each.tree_
            values = tree.value[:, 0]
            if self.classifies:  # a sample may lack a class
                values = np.zeros((len(values), fitted.n_classes_))
                values[:, each.classes_] = tree.value[:, 0]
            members.append(_member(tree, columns[np.maximum(tree.feature, 0)], values))
        return self._ensemble(members, None)


def _member(tree: Any, columns: np.ndarray, values: np.ndarray) -> Member:
    left, right = tree.children_left, tree.children_right
    return Member(left < 0, columns, tree.threshold, left, right, values)


def _importances(tree: Any, width: int) -> np.ndarray:
    """Each column's share of the impurity that one tree's splits remove."""
    impurity = tree.impurity * tree.weighted_n_node_samples
    splits = np.flatnonzero(tree.children_left >= 0)
    remaining = impurity[tree.children_left[splits]] + impurity[tree.children_right[splits]]
    return _as_shares(np.bincount(tree.feature[splits], impurity[splits] - remaining, width))


def _as_shares(amounts: Any) -> np.ndarray:
    return amounts / (amounts.sum() or 1.0)
