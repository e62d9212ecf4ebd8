"""Compiling the kernels that prune a tree and predict with it, without growing one.

The kernel that grows takes far longer to compile, so another process can do this meanwhile.
"""

from functools import cache

import numpy as np

from heldout.tasks.target import Target
from heldout.tree.kernels import walk
from heldout.tree.pruning.penalty import by_risk
from heldout.tree.structure import Shape, tally


@cache
def compile_walks() -> None:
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
