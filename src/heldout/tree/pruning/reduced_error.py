"""``"reduced_error"``: undo each last split that does not help the validation rows."""

import numpy as np

from heldout.tree.kernels import walk
from heldout.tree.pruning.context import Context, Pruned


def prune(context: Context) -> Pruned:
    """Bottom up, a node whose children are all leaves becomes a leaf unless that adds loss. So a
    split stays exactly if it, or one below it, helps. All rows then refill the leaves."""
    trial = context.hold_out()
    if trial is None:
        return Pruned(context.full)
    helps = trial.changes[:, :1] < -1e-12 * abs(trial.at_root[0])
    helps_below = walk.sum_up(helps.astype(np.float64), trial.tree.shape.parent)[:, 0]
    return Pruned(context.grower.refill(trial.tree.cut(helps_below == 0), context.weights))
