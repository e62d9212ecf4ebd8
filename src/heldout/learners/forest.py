"""``forest`` and ``bagging``: the mean of trees that are grown on bootstrap samples.

Our own kernel grows them. The settings are those of scikit-learn's estimators, which fit where a
setting is one that the kernel lacks, or the rows are sparse.
"""

from abc import abstractmethod
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn import ensemble

from heldout.data.dataset import Dataset
from heldout.learners.base import HUGE_TABLE, Compiler, Traits, least_leaf
from heldout.learners.scikit import for_scikit
from heldout.learners.settings import Settings
from heldout.learners.tree_ensemble import TreeEnsembleLearner
from heldout.model.foreign import private
from heldout.model.model import Learned
from heldout.model.predictors.ensemble import Ensemble, Member
from heldout.seeds import draw_seed
from heldout.tasks.losses import Link
from heldout.tree.bagging import BaggedTree, bagged_trees
from heldout.tree.growing import Growth, compile_kernels

MOST_ROWS_A_TREE = 50_000
MOST_COLUMNS_A_SPLIT = 15
"""For numbers, a split draws half of the columns, or of many about so many."""
KERNEL_CRITERIA = ("gini", "entropy", "squared_error")


class _AveragedTrees(TreeEnsembleLearner):
    extrapolates = False
    trees: ClassVar[int]
    kernel_settings: ClassVar[frozenset[str]] = frozenset(
        {"n_estimators", "max_samples", "random_state", "n_jobs"}
    )
    traits = Traits(averages=True, slow=True)

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        sample = {"max_samples": MOST_ROWS_A_TREE / len(data)} if len(data) > HUGE_TABLE else {}
        return {"n_estimators": cls.trees, **sample}

    def adaptation(self, data: Dataset) -> str | None:
        is_sampled = len(data) > HUGE_TABLE
        return (
            f"grows each tree on a sample of at most {MOST_ROWS_A_TREE:,} rows"
            if is_sampled
            else None
        )

    @property
    def compilers(self) -> tuple[Compiler, ...]:
        return compile_kernels, *super().compilers

    def has_shared_form_on(self, data: Dataset) -> bool:
        return self._growth_on(data) is None and super().has_shared_form_on(data)

    def fit(self, data: Dataset, seed: int, to_split_on: np.ndarray | None = None) -> Learned:
        growth = self._growth_on(data)
        if growth is None:
            return self.fit_in_workable_units(data, partial(super().fit, seed=seed))
        settings = self.parameters()
        sample_size = _count(settings["max_samples"], len(data))
        seed = draw_seed(settings["random_state"], seed)
        trees = bagged_trees(data, growth, settings["n_estimators"], sample_size, seed, to_split_on)
        importances = sum(
            _as_shares(np.bincount(tree.column + 1, tree.decrease, data.X.shape[1] + 1)[1:])
            for tree in trees
        )
        members = [_own_member(tree) for tree in trees]
        forest = self._ensemble(members, importances, single_precision=False)
        return self.learned(structs.replace(forest, shrunk=forest.link is Link.NUMBER))

    @abstractmethod
    def _growth(self, width: int) -> Growth | None:
        """How the kernel grows each tree; None for values of the settings that it cannot follow."""

    def _growth_on(self, data: Dataset) -> Growth | None:
        """None where scikit-learn fits. It also has the message for a setting that is wrong."""
        defaults = self.default_estimator().get_params()
        changed = {name for name, value in self.settings.items() if value is not defaults[name]}
        if sparse.issparse(data.X) or not changed <= self.kernel_settings:
            return None
        if not private.has_valid_settings(self.estimator(0)):
            return None
        return self._growth(data.X.shape[1])

    def _ensemble(
        self, members: list[Member], importances: Any, *, single_precision: bool = True
    ) -> Ensemble:
        start = np.zeros(members[0].values.shape[1])
        return Ensemble.of(
            members,
            start,
            self.task.link_of_means,
            averaged=True,
            single_precision=single_precision,
            importances=None if importances is None else _as_shares(importances),
        )

    def fit_any_task(self, data: Dataset, seed: int) -> Learned:
        return self.fit(for_scikit(data), seed, data.task.to_split_on(data.weights))


class ForestLearner(_AveragedTrees):
    name = "forest"
    trees = 100
    complexity = "max_depth"
    estimators: ClassVar = {
        "classifier": ensemble.RandomForestClassifier,
        "regressor": partial(ensemble.RandomForestRegressor, max_features=0.5),
    }
    kernel_settings = _AveragedTrees.kernel_settings | {
        "criterion",
        "max_depth",
        "max_features",
        "min_samples_leaf",
    }

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        leaves = {"min_samples_leaf": least_leaf(data)} if least_leaf(data) > 1 else {}
        width, drawn = data.X.shape[1], {}
        if data.task.estimator_type == "regressor" and width > 2 * MOST_COLUMNS_A_SPLIT:
            drawn["max_features"] = max(0.1, round(MOST_COLUMNS_A_SPLIT / width, 2))
        return super().settings_for(data) | leaves | drawn

    def convert(self, fitted: Any) -> Ensemble:
        trees = [each.tree_ for each in fitted.estimators_]
        members = [_member(tree, tree.feature, tree.value[:, 0]) for tree in trees]
        importances = sum(_importances(tree, fitted.n_features_in_) for tree in trees)
        return self._ensemble(members, importances)

    def _growth(self, width: int) -> Growth | None:
        settings = self.parameters()
        criterion, least_leaf = settings["criterion"], settings["min_samples_leaf"]
        if criterion not in KERNEL_CRITERIA or not isinstance(least_leaf, Integral):
            return None
        drawn = settings["max_features"]
        if isinstance(drawn, str):
            drawn = max(1, int(np.sqrt(width) if drawn == "sqrt" else np.log2(width)))
        n_drawn = _count(drawn, width)
        return Growth(criterion, "binary", settings["max_depth"], int(least_leaf), n_drawn)


class BaggingLearner(_AveragedTrees):
    name = "bagging"
    trees = 50
    complexity = None
    estimators: ClassVar = {
        "classifier": ensemble.BaggingClassifier,
        "regressor": ensemble.BaggingRegressor,
    }

    def convert(self, fitted: Any) -> Ensemble | None:
        if fitted.estimator is not None:
            return None
        members = []
        for each, columns in zip(fitted.estimators_, fitted.estimators_features_, strict=True):
            tree = each.tree_
            values = tree.value[:, 0]
            if hasattr(each, "classes_"):  # a sample may lack a class
                values = np.zeros((len(values), fitted.n_classes_))
                values[:, each.classes_] = tree.value[:, 0]
            members.append(_member(tree, columns[np.maximum(tree.feature, 0)], values))
        return self._ensemble(members, None)

    def _growth(self, width: int) -> Growth:
        return Growth(ForestLearner(self.task).parameters()["criterion"])


def _count(amount: float | None, total: int) -> int:
    """Read a setting that is a count, a share of the total, or None for all."""
    if amount is None:
        return total
    return int(amount) if isinstance(amount, Integral) else max(1, int(amount * total))


def _own_member(tree: BaggedTree) -> Member:
    left, right = tree.first_child, tree.first_child + 1
    return Member(tree.column < 0, tree.column, tree.threshold, left, right, tree.values)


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
