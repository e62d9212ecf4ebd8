"""``"depth"``: the depth with the least held-out loss, grown on all rows."""

import numpy as np

from heldout.tree.pruning import sequence
from heldout.tree.pruning.context import Context, Pruned


def prune(context: Context) -> Pruned:
    """Cut the tree at the depth that has the least held-out loss."""
    tree = context.full
    validations = context.cross_validate()
    if not validations:
        return Pruned(tree)
    depths = np.arange(tree.shape.depth.max() + 1)
    orders = [validation.tree.shape.depth for validation in validations]
    losses = sequence.held_out_losses(validations, orders, depths)
    chosen = sequence.choose(losses, context.rule)
    table = sequence.table(tree, tree.shape.depth, depths, losses, chosen)
    return Pruned(tree.cut(tree.shape.depth >= chosen), {"depth": depths, **table})
