"""``"pessimistic"``: C4.5's pruning by an upper limit on each leaf's errors, with subtree
raising."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from heldout.tree.kernels import error_based
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.pruning.penalty import by_risk
from heldout.tree.structure import Tree, cost_factors


def prune(context: Context) -> Pruned:
    tree = context.full.cut(by_risk(context.full) <= 0)  # first, splits that mend no training error
    shape, X, target = tree.shape, context.grower.columns.X, context.grower.data.target
    weights = context.weights * cost_factors(target)[target.values]
    split_of = error_based.prune(
        tree.routes,
        shape.n_children,
        X,
        target.values.astype(np.int64),
        weights * (context.weights.sum() / weights.sum()),
        np.flatnonzero(weights),
        np.zeros(tree.value.shape),
        context.confidence,
        float(ndtri(1 - context.confidence)),
    )
    kept, parent, places = np.zeros(len(tree), bool), shape.parent.copy(), [0]
    while places:
        place = places.pop()
        kept[place] = True
        if split_of[place] >= 0:
            children = shape.children(split_of[place])
            parent[children] = place
            places.extend(children)
    # Missing cells must go on taking the branch that they took while the errors were estimated.
    shape = replace(shape, missing_branch=_settled(tree, X[weights > 0]))
    raised = Tree(
        shape.rebuilt(kept, parent, split_of), tree.weight[kept], tree.value[kept], tree.target
    )
    return Pruned(context.grower.refill(raised, context.weights))


def _settled(tree: Tree, X: np.ndarray) -> np.ndarray:
    has_gaps = np.isnan(X).any(axis=0)[tree.shape.column] & tree.shape.is_split
    return np.where(has_gaps, tree.routes.missing_branch, tree.shape.missing_branch)
