"""Pruning by a fixed penalty on each leaf.

The *strength* of a node is the least penalty at which it becomes a leaf.
"""

import numpy as np

from heldout.tree.kernels import walk, weakest_link
from heldout.tree.structure import Tree


def by_impurity(tree: Tree, criterion: str) -> np.ndarray:
    """Return each node's strength, in the units of scikit-learn's ``ccp_alpha``."""
    return _strengths(tree, tree.impurity(criterion), tree.weight[0])


def by_risk(tree: Tree) -> np.ndarray:
    """Return each node's strength, in the units of rpart's ``cp``."""
    return _strengths(tree, tree.risk, tree.risk[0] - tree.least_risk)


def does_not_pay(strength: np.ndarray, penalty: float) -> np.ndarray:
    """Return which nodes become leaves at this penalty."""
    return strength <= penalty * (1 + 1e-9)


def apply_penalties(tree: Tree, criterion: str, ccp_alpha: float, cp: float | None) -> Tree:
    """Cut the tree by ``ccp_alpha``, and then by ``cp``."""
    if ccp_alpha > 0:
        tree = tree.cut(does_not_pay(by_impurity(tree, criterion), ccp_alpha))
    if cp is not None:
        tree = tree.cut(does_not_pay(by_risk(tree), cp))
    return tree


def _strengths(tree: Tree, losses: np.ndarray, unit: float) -> np.ndarray:
    shape = tree.shape
    leaves_added = shape.leaves_added.astype(float)
    strength = weakest_link.strengths(tree.decrease(losses), leaves_added, shape.parent)
    if unit > 0:
        strength = strength / unit
    return walk.least_above(strength, shape.parent)
