"""The part of a large tree that is worth showing."""

import numpy as np

from heldout.tree.kernels import walk
from heldout.tree.pruning.early_stopping import best_first
from heldout.tree.structure import Tree


def top_of(tree: Tree, max_leaves: int) -> tuple[Tree, np.ndarray]:
    """The splits that gain most, and the number of real leaves at or under each node left."""
    shape, closed = tree.shape, np.zeros(len(tree), bool)
    if tree.n_leaves > max_leaves:
        order = best_first(tree, "gini")
        turns = np.argsort(order)
        closed[turns] = 1 + np.cumsum(np.maximum(shape.n_children - 1, 0)[turns]) > max_leaves
        closed[0] = False
    leaves = walk.sum_up((~shape.is_split).astype(float)[:, None].copy(), shape.parent)[:, 0]
    return tree.cut(closed), leaves[tree.stops(closed) == np.arange(len(tree))].astype(int)
