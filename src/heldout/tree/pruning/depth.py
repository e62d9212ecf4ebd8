"""``"depth"``: the depth with the least held-out loss, grown on all rows."""

import numpy as np

from heldout.tree.pruning import sequence
from heldout.tree.pruning.context import Context, Pruned


def prune(context: Context) -> Pruned:
    tree, trials = context.full, context.cross_validate()
    if not trials:
        return Pruned(tree)
    depths = np.arange(tree.shape.depth.max() + 1)
    losses = sequence.held_out_losses(trials, [trial.tree.shape.depth for trial in trials], depths)
    chosen = sequence.choose(*losses, context.rule)
    table = sequence.describe(tree, tree.shape.depth, depths, losses, chosen)
    return Pruned(tree.cut(tree.shape.depth >= chosen), {"depth": depths, **table})
