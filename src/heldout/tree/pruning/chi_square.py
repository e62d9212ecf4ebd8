"""``"chi_square"``: keep a split only if it is unlikely to be chance (Quinlan, 1986)."""

import numpy as np
from scipy import special

from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.structure import Tree


def prune(context: Context) -> Pruned:
    """Cut the tree at each split that is not significant.

    A split was the best of many, so the level is divided by their number (Bonferroni).
    """
    tree = context.full
    significant = p_values(tree) <= context.significance * 0.5**tree.shape.bits
    return Pruned(tree.cut(~significant))


def p_values(tree: Tree) -> np.ndarray:
    """Return the p-value of each node's split."""
    with np.errstate(all="ignore"):
        return _f_test(tree) if tree.target.classes is None else _pearson_test(tree)


def _f_test(tree: Tree) -> np.ndarray:
    """Test whether the branches have one mean."""
    shape = tree.shape
    degrees_between = np.maximum(shape.n_children - 1, 1)
    degrees_within = tree.weight - shape.n_children
    between = tree.decrease(tree.risk) / degrees_between
    within = shape.sum_over_children(tree.risk) / degrees_within
    return np.nan_to_num(special.fdtrc(degrees_between, degrees_within, between / within), nan=1)


def _pearson_test(tree: Tree) -> np.ndarray:
    """Test whether the class is independent of the branch."""
    shape = tree.shape
    expected = tree.weight[:, None] * tree.proba[shape.parent]
    statistic = shape.sum_over_children(np.nansum((tree.value - expected) ** 2 / expected, axis=1))
    n_classes = (tree.value > 0).sum(axis=1)
    degrees = np.maximum(shape.n_children - 1, 1) * np.maximum(n_classes - 1, 1)
    return special.chdtrc(degrees, statistic)
