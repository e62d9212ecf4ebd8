"""The three ways to prune that go by the training rows alone.

Each node takes one bit to say whether it is a leaf. A split takes the bits that pick it from all
those tried, and a leaf the bits that list its rows' targets.
"""

from dataclasses import replace

import numpy as np
from scipy import special
from scipy.special import gammaln, ndtri

from heldout.tree.kernels import error_based, walk
from heldout.tree.pruning.context import Context, Pruned, by_risk
from heldout.tree.structure import Shape, Tree, cost_factors


def prune_pessimistically(context: Context) -> Pruned:
    """Replace each subtree by a leaf or by its largest branch, if that lowers the error limit."""
    removes_no_error = by_risk(context.full) <= 0
    tree = context.full.cut(removes_no_error)
    X = context.grower.columns.X
    target = context.grower.data.target
    weights = context.weights * cost_factors(target)[target.values]
    split_of = error_based.prune(
        tree.routes,
        tree.shape.n_children,
        X,
        target.values.astype(np.int64),
        weights * (context.weights.sum() / weights.sum()),
        np.flatnonzero(weights),
        np.zeros(tree.value.shape),
        context.confidence,
        float(ndtri(1 - context.confidence)),
    )
    kept, parent = _nodes_after_raising(tree.shape, split_of)
    shape = _with_missing_branches(tree, X[weights > 0]).rebuild(kept, parent, split_of)
    raised = Tree(shape, tree.weight[kept], tree.value[kept], tree.target)
    return Pruned(context.grower.refill(raised, context.weights))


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


def prune_by_mdl(context: Context) -> Pruned:
    """Cut the tree to the subtree with the shortest description.

    For regression the code depends on the residual variance, which depends on the subtree. So the
    two are improved in turn, starting from the root alone.
    """
    full = context.full
    as_split = np.where(full.shape.is_split, 1 + full.shape.bits, np.inf)
    previous = full.cut(np.ones(len(full), bool))
    while True:
        as_leaf = 1 + _leaf_bits(full, _residual_variance(previous))
        tree = full.cut(walk.cheapest_leaves(as_leaf, as_split, full.shape.parent))
        if len(tree) <= len(previous):
            return Pruned(tree)
        previous = tree


def description_length(tree: Tree) -> float:
    """Return the length in bits; for regression, up to a constant that all trees share."""
    is_split = tree.shape.is_split
    variance = _residual_variance(tree)
    split_bits = tree.shape.bits[is_split].sum()
    leaf_bits = _leaf_bits(tree, variance)[~is_split].sum()
    return float(len(tree) + split_bits + leaf_bits + tree.weight[0] * np.log2(variance) / 2)


def _leaf_bits(tree: Tree, variance: float) -> np.ndarray:
    """Return the bits that list the targets of each node's rows.

    Numbers are coded as a mean and Gaussian residuals, and classes by Krichevsky and Trofimov's
    code.
    """
    if tree.target.classes is None:
        return tree.risk / (2 * variance * np.log(2)) + np.log2(1 + tree.weight) / 2
    counts = tree.cost_weighted_value[:, tree.value[0] > 0]
    prior = counts.shape[1] / 2
    log_denominator = gammaln(counts.sum(axis=1) + prior) - gammaln(prior)
    log_numerator = (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=1)
    return (log_denominator - log_numerator) / np.log(2)


def _residual_variance(tree: Tree) -> float:
    """Return the variance within the leaves, kept above 0. For classes, which have none, 1."""
    if tree.target.classes is not None:
        return 1.0
    squared_error = tree.risk[~tree.shape.is_split].sum()
    return max(squared_error, 1e-12 * tree.risk[0], 1e-300) / tree.weight[0]
