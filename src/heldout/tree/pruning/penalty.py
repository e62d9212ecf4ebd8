"""Pruning by a fixed penalty on each leaf."""

import numpy as np

from heldout.tree.kernels import walk, weakest_link
from heldout.tree.structure import Tree


def strengths(tree: Tree, losses: np.ndarray, unit: float) -> np.ndarray:
    """The penalty at which each node becomes a leaf, with the nodes' losses counted in ``unit``."""
    shape = tree.shape
    added = np.maximum(shape.n_children - 1, 0).astype(float)
    own = weakest_link.strengths(tree.saving(losses), added, shape.parent)
    return walk.least_above(own / unit if unit > 0 else own, shape.parent)


def by_impurity(tree: Tree, criterion: str) -> np.ndarray:
    """In the units of scikit-learn's ``ccp_alpha``."""
    return strengths(tree, tree.impurity(criterion), tree.weight[0])


def by_risk(tree: Tree) -> np.ndarray:
    """In the units of rpart's ``cp``."""
    return strengths(tree, tree.risk, tree.risk[0] - tree.least_risk)


def does_not_pay(strength: np.ndarray, penalty: float) -> np.ndarray:
    return strength <= penalty * (1 + 1e-9)


def penalised(tree: Tree, criterion: str, ccp_alpha: float, cp: float | None) -> Tree:
    if ccp_alpha > 0:
        tree = tree.cut(does_not_pay(by_impurity(tree, criterion), ccp_alpha))
    return tree if cp is None else tree.cut(does_not_pay(by_risk(tree), cp))
