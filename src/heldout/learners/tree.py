"""Our own tree and rule list as learners, and the built-ins that are settings of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sklearn.base import clone

from heldout.data.dataset import Dataset
from heldout.data.schemes import Holdout
from heldout.learners.base import (
    HUGE_TABLE,
    SMALL_TABLE,
    TINY_TABLE,
    Compiler,
    Learner,
    Traits,
    least_leaf,
)
from heldout.learners.settings import Settings
from heldout.model.foreign.fit import fresh
from heldout.model.model import Learned
from heldout.model.predictors.estimators import SingleTree, TreeValue
from heldout.tasks.catalogue import prunes_by_probabilities
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.target import Target
from heldout.tasks.task import Task
from heldout.tree.estimators import DecisionTree, TreeClassifier, TreeRegressor
from heldout.tree.growing import compile_kernels
from heldout.tree.pruning.context import compile_walks
from heldout.tree.rule_classifier import RuleClassifier

TREES = {"classifier": TreeClassifier, "regressor": TreeRegressor}
"""By a task's ``estimator_type``."""


@dataclass(frozen=True)
class TreeLearner(Learner):
    estimator: Any
    """An unfitted ``TreeClassifier``, ``TreeRegressor`` or ``RuleClassifier``."""

    complexity = "max_depth"
    needs_preparation = needs_scaling = takes_sparse_rows = False

    @property
    def traits(self) -> Traits:
        is_tree = isinstance(self.estimator, DecisionTree)
        return Traits(is_tree=is_tree, restrains_itself=self.estimator.pruning != "none")

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def parameters(self) -> Settings:
        return self.estimator.get_params(deep=False)

    def with_settings(self, settings: Settings) -> Self:
        return replace(self, estimator=clone(self.estimator).set_params(**settings))

    def unrestrained(self) -> Self:
        if not isinstance(self.estimator, DecisionTree):
            return self
        return self.with_settings({"pruning": "none", "max_depth": None, "max_leaf_nodes": None})

    @property
    def compilers(self) -> tuple[Compiler, ...]:
        return compile_kernels, compile_walks

    def shared_form(self, seed: int, target: Target | None) -> Any:
        return fresh(self.estimator, seed, target)

    def fit(self, data: Dataset, seed: int) -> Learned:
        tree = fresh(self.estimator, seed, data.target)
        return Learned(SingleTree(TreeValue(tree._fit_dataset(with_costs_of(tree, data)))))

    def fit_any_task(self, data: Dataset, seed: int) -> Learned:
        """The limits go into the nodes, so that the tree reads as it predicts."""
        learned = super().fit_any_task(data, seed)
        if limits := data.task.limits_of_plain:
            assert isinstance(learned.predictor, SingleTree)
            estimator = learned.predictor.estimator
            estimator.tree_ = estimator.tree_.held_within(limits)
        return learned

    def adaptation(self, data: Dataset) -> str | None:
        is_adapted = isinstance(getattr(self.estimator, "cv", None), Holdout)
        return "prunes on one inner split, with leaves of at least 20 rows" if is_adapted else None


def with_costs_of(tree: Any, data: Dataset) -> Dataset:
    """The rows, with the tree's own costs in their target if it has any."""
    return replace(data, target=data.target.with_options(None, getattr(tree, "costs", None)))


@dataclass(frozen=True)
class BuiltInTree:
    """A line of the catalogue that stands for a tree with some settings."""

    name: str
    settings: Settings = field(default_factory=dict)
    estimators: Mapping[str, type] = field(default_factory=TREES.copy)

    def suits(self, task: Task) -> bool:
        return task.estimator_type in self.estimators

    def for_table(self, data: Dataset, metric: str | Metric) -> TreeLearner:
        tree = self.estimators[data.task.estimator_type](**self.settings)
        if self in (TREE, MODEL_TREE):
            tree.set_params(min_samples_leaf=least_leaf(data))
        if len(data) > HUGE_TABLE and tree.pruning == "cost_complexity" and self is not MODEL_TREE:
            tree.set_params(cv=Holdout(0.2), min_samples_leaf=20)
        elif len(data) > TINY_TABLE and self is TREE:
            tree.set_params(cv=10 if len(data) <= SMALL_TABLE else 5)
        if self is TREE and prunes_by_probabilities(metric, data.target):
            tree.set_params(loss="brier")
        return TreeLearner(tree)


# One row's worth gives most of the gain in log loss, and costs nothing in accuracy or in RMSE.
TREE = BuiltInTree("tree", {"shrinkage": 1.0})
STUMP = BuiltInTree("stump", {"pruning": "none", "max_depth": 1})
ID3 = BuiltInTree(
    "id3",
    {"criterion": "entropy", "splits": "multiway", "pruning": "none"},
    {"classifier": TreeClassifier},
)
C45 = BuiltInTree(
    "c45",
    {
        "criterion": "gain_ratio",
        "splits": "multiway",
        "pruning": "pessimistic",
        "min_samples_leaf": 2,
    },
    {"classifier": TreeClassifier},
)
CART = BuiltInTree("cart", {"rule": "one_se"})
MODEL_TREE = BuiltInTree("model_tree", {"leaves": "linear"}, {"regressor": TreeRegressor})
RULES = BuiltInTree("rules", estimators={"classifier": RuleClassifier})
