"""What a pruning method is given and gives back, and pruning by a fixed penalty on each leaf.

The *strength* of a node is the least penalty at which it becomes a leaf.
"""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.schemes import CrossValidation, Holdout
from heldout.data.splits import Pair
from heldout.data.splitting import inner_splits, is_index_pairs
from heldout.errors import InputError
from heldout.tasks.target import Target
from heldout.tree.growing import Grower, Growth
from heldout.tree.kernels import walk, weakest_link
from heldout.tree.structure import Shape, Tree, beyond_leaves, tally

REPEAT_BELOW_ROWS = 1_000
FIVE_FOLDS_ABOVE_ROWS = 10_000


@dataclass(frozen=True)
class Pruned:
    """The tree that a pruning method chose."""

    tree: Tree
    table: dict[str, Any] = field(default_factory=dict)
    """The trees that it was chosen from, as columns."""
    cut_from: Tree | None = None
    """The tree before pruning, where that is not the one on all rows."""


@dataclass(frozen=True)
class Validation:
    """A tree that was grown without some rows, and its loss on those rows."""

    tree: Tree
    loss_changes: np.ndarray
    """For each node, what its split adds to the sum of the losses and to that of their squares."""
    root_loss: np.ndarray
    """Those two sums for the tree that has no splits."""
    weight: float
    """The total weight of the held-out rows."""
    rows: np.ndarray
    """The held-out rows that have any weight."""


@dataclass(frozen=True, eq=False)
class Context:
    """The training rows, and the estimator's parameters."""

    grower: Grower
    growth: Growth
    seed: int
    ccp_alpha: float = 0.0
    cp: float | None = None
    max_leaf_nodes: int | None = None
    cv: Any = "auto"
    rule: str = "best"
    loss: str = "error"
    confidence: float = 0.25
    significance: float = 0.05

    OPTIONS = (
        *("max_leaf_nodes", "ccp_alpha", "cp"),
        *("cv", "rule", "loss", "confidence", "significance"),
    )

    @property
    def data(self) -> Dataset:
        """The encoded rows. Those to learn from have a positive weight."""
        return self.grower.data

    def grow(self, weights: np.ndarray) -> Tree:
        """Grow a tree within the estimator's limits: of leaves, ``ccp_alpha``, and then ``cp``."""
        tree = replace(self.grower.grow(self.growth, weights), by_brier=self.loss == "brier")
        if self.max_leaf_nodes is not None:
            tree = tree.cut(beyond_leaves(tree, self.growth.criterion, self.max_leaf_nodes))
        if self.ccp_alpha > 0:
            tree = tree.cut(does_not_pay(by_impurity(tree, self.growth.criterion), self.ccp_alpha))
        if self.cp is not None:
            tree = tree.cut(does_not_pay(by_risk(tree), self.cp))
        return tree

    @cached_property
    def full(self) -> Tree:
        """The tree on all training rows, before the pruning method."""
        return self.grow(self.data.weights)

    def cross_validate(self) -> list[Validation]:
        """Grow and test a tree on each split. There are none if the rows are too few to split."""
        pairs = self._splits(self._default_folds())
        return [self._validate(*pair) for pair in pairs if self._has_weight(pair)]

    def hold_out(self) -> Validation | None:
        """Grow and test a tree on the first split only, if the rows can be split."""
        pairs = self._splits(Holdout(1 / 3))
        if pairs and self._has_weight(pairs[0]):
            return self._validate(*pairs[0])
        return None

    def _default_folds(self) -> int | CrossValidation:
        """Choose the folds. They are repeated on few rows, where the best of one run is luck."""
        rows = np.flatnonzero(self.data.weights)
        roles = self.data.roles
        if len(rows) > FIVE_FOLDS_ABOVE_ROWS or roles.order is not None:
            return 5
        n_units = len(rows) if roles.groups is None else len(np.unique(roles.groups[rows]))
        if len(rows) < REPEAT_BELOW_ROWS and n_units > 10:
            return CrossValidation(10, 3)
        return 10

    def _splits(self, default: Any) -> list[Pair]:
        """Split the rows by ``cv``, or by ``default`` if that is "auto"."""
        automatic = isinstance(self.cv, str) and self.cv == "auto"
        if is_index_pairs(self.cv):  # given indices count the rows without weight too
            rows = np.arange(len(self.data))
        else:
            rows = np.flatnonzero(self.data.weights)
        data = self.data
        without_features = Dataset(rows[:, None], data.target.take(rows), data.roles.take(rows))
        try:
            splits = inner_splits(default if automatic else self.cv, without_features, self.seed)
        except InputError:
            if automatic:
                return []
            raise
        if splits is None:
            return []
        return [(rows[train], rows[test]) for train, test in splits]

    def _has_weight(self, pair: Pair) -> bool:
        return all(self.data.weights[side].any() for side in pair)

    def _validate(self, train: np.ndarray, test: np.ndarray) -> Validation:
        tree = self.grow(self.grower.weights_of(train))
        data = self.data
        weights = data.weights[test]
        loss_changes, root_loss = walk.loss_changes(
            tree.descend(self.grower.columns.X[test]),
            data.target.values[test].astype(float),
            weights,
            tree.predictions.astype(float),
            tree.losses,
            tree.shape.parent,
        )
        return Validation(tree, loss_changes, root_loss, weights.sum(), test[weights > 0])


def by_impurity(tree: Tree, criterion: str) -> np.ndarray:
    """Return each node's strength, in the units of scikit-learn's ``ccp_alpha``."""
    return _strengths(tree, tree.impurity(criterion), tree.weight[0])


def by_risk(tree: Tree) -> np.ndarray:
    """Return each node's strength, in the units of rpart's ``cp``."""
    return _strengths(tree, tree.risk, tree.risk[0] - tree.least_risk)


def does_not_pay(strength: np.ndarray, penalty: float) -> np.ndarray:
    """Return which nodes become leaves at this penalty."""
    return strength <= penalty * (1 + 1e-9)


def _strengths(tree: Tree, losses: np.ndarray, unit: float) -> np.ndarray:
    shape = tree.shape
    leaves_added = shape.leaves_added.astype(float)
    strength = weakest_link.strengths(tree.decrease(losses), leaves_added, shape.parent)
    if unit > 0:
        strength = strength / unit
    return walk.least_above(strength, shape.parent)


@cache
def compile_walks() -> None:
    """Compile all but the kernel that grows, which another process can compile meanwhile."""
    stump = Shape(
        parent=np.array([-1, 0, 0]),
        column=np.array([0, -1, -1]),
        threshold=np.array([0.5, np.nan, np.nan]),
        missing_branch=np.full(3, -1),
        bits=np.zeros(3),
        level_node=np.zeros(0, int),
        levels=np.zeros((0, 2), int),
    )
    y, weights = np.arange(2.0), np.ones(2)
    tree = tally(stump, np.array([1, 2]), Target(y), weights)
    tree.cut((by_risk(tree) < 0) | (stump.depth > 1))
    leaves = tree.descend(np.eye(2))
    walk.loss_changes(leaves, y, weights, tree.predictions, tree.losses, stump.parent)
