"""The three ways to prune that go by the training rows alone."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from heldout.tree.kernels import error_based, walk
from heldout.tree.pruning.context import Context, Pruned, by_risk
from heldout.tree.structure import Shape, Tree, cost_weights


def prune_pessimistically(context: Context) -> Pruned:
    """Replace each subtree by a leaf or by its largest branch, if that lowers the error limit."""
    removes_no_error = by_risk(context.full) <= 0
    tree = context.full.cut(removes_no_error)
    X, weights = context.grower.columns.X, cost_weights(context.data)
    split_of = error_based.prune(
        tree.routes,
        tree.shape.n_children,
        X,
        context.data.target.values.astype(np.int64),
        weights,
        np.flatnonzero(weights),
        np.zeros(tree.value.shape),
        context.confidence,
        float(ndtri(1 - context.confidence)),
    )
    kept, parent = _nodes_after_raising(tree.shape, split_of)
    shape = _with_missing_branches(tree, X[weights > 0]).rebuild(kept, parent, split_of)
    raised = replace(tree, shape=shape, weight=tree.weight[kept], value=tree.value[kept])
    return Pruned(context.grower.refill(raised))


def _nodes_after_raising(shape: Shape, split_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which nodes stay, and their parents, once node i has the split of ``split_of[i]``."""
    kept = np.zeros(len(shape), bool)
    parent = shape.parent.copy()
    stack = [0]
    while stack:
        node = stack.pop()
        kept[node] = True
        if split_of[node] >= 0:
            children = shape.children(split_of[node])
            parent[children] = node
            stack.extend(children)
    return kept, parent


def _with_missing_branches(tree: Tree, X: np.ndarray) -> Shape:
    """Fix the branch that missing cells take, in every column that has some.

    They must go on taking the branch that they took while the errors were estimated, although
    raising a subtree may change which branch is the largest.
    """
    shape = tree.shape
    has_missing = np.isnan(X).any(axis=0)[shape.column] & shape.is_split
    missing_branch = np.where(has_missing, tree.routes.missing_branch, shape.missing_branch)
    return replace(shape, missing_branch=missing_branch)


def prune_by_chi_square(context: Context) -> Pruned:
    """Cut the tree at each split that is not significant.

    A split was the best of many, so the level is divided by their number (Bonferroni).
    """
    tree = context.full
    significant = tree.p_values() <= context.significance * 0.5**tree.shape.bits
    return Pruned(tree.cut(~significant))


def prune_by_mdl(context: Context) -> Pruned:
    """Cut the tree to the subtree with the shortest description.

    Each node takes one bit to say whether it is a leaf. A split takes the bits that pick it from
    all those tried, and a leaf the bits that list its rows' targets.

    For regression the code depends on the residual variance, which depends on the subtree. So the
    two are improved in turn, starting from the root alone.
    """
    full = context.full
    as_split = np.where(full.shape.is_split, 1 + full.shape.bits, np.inf)
    previous = full.cut(np.ones(len(full), bool))
    while True:
        as_leaf = 1 + full.leaf_bits(previous.residual_variance)
        tree = full.cut(walk.cheapest_leaves(as_leaf, as_split, full.shape.parent))
        if len(tree) <= len(previous):
            return Pruned(tree)
        previous = tree


def description_length(tree: Tree) -> float:
    """Return the length in bits; for regression, up to a constant that all trees share."""
    is_split = tree.shape.is_split
    variance = tree.residual_variance
    split_bits = tree.shape.bits[is_split].sum()
    leaf_bits = tree.leaf_bits(variance)[~is_split].sum()
    return float(len(tree) + split_bits + leaf_bits + tree.weight[0] * np.log2(variance) / 2)
