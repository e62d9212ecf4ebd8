"""``"pessimistic"``: C4.5's pruning by an upper limit on each leaf's errors."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from heldout.tree.kernels import error_based
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.pruning.penalty import by_risk
from heldout.tree.structure import Shape, Tree, cost_factors


def prune(context: Context) -> Pruned:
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
