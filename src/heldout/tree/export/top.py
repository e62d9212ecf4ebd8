"""The part of a large tree that is worth showing."""

from typing import Any

import numpy as np

from heldout.dataset.columns import Schema
from heldout.tree.export.stored import from_data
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


def read_top(data: dict[str, Any]) -> tuple[Tree, np.ndarray, Schema]:
    """Read back what ``top_of`` gave, and its schema, from the form that a summary keeps."""
    tree, schema = from_data(data)
    leaves_under = np.array(data["leaves_under"], dtype=int)
    if not isinstance(tree, Tree) or leaves_under.shape != (len(tree),):
        raise ValueError("it must be a tree, with a count of leaves for each node")
    return tree, leaves_under, schema
