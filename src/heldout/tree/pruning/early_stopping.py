"""``"early_stopping"``: add the best split first, and stop when the validation rows are hurt."""

import heapq

import numpy as np

from heldout.tree.pruning import sequence
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.structure import Tree

PATIENCE = 20
"""Growth ends after this many splits with no new best, or as many as led to the best if more."""


def best_first(tree: Tree, criterion: str) -> np.ndarray:
    """The turn of each split, were the tree grown by always splitting the leaf that gains most."""
    shape, gain = tree.shape, tree.saving(tree.impurity(criterion))
    order, frontier = np.full(len(tree), np.inf), [(0.0, 0)] if shape.is_split[0] else []
    for turn in range(np.count_nonzero(shape.is_split)):
        node = heapq.heappop(frontier)[1]
        order[node] = turn
        for child in shape.children(node):
            if shape.is_split[child]:
                heapq.heappush(frontier, (-gain[child], child))
    return order


def prune(context: Context) -> Pruned:
    trial = context.hold_out()
    if trial is None:
        return Pruned(context.full)
    order = best_first(trial.tree, context.growth.criterion)
    steps = np.arange(np.isfinite(order).sum() + 1)
    loss, error = sequence.held_out_losses([trial], [order], steps)
    improved = np.append(True, loss[1:] < np.minimum.accumulate(loss)[:-1] * (1 - 1e-12))
    best_so_far = np.maximum.accumulate(steps * improved)
    patient = np.logical_and.accumulate(steps - best_so_far <= np.maximum(PATIENCE, best_so_far))
    steps, losses = steps[patient], (loss[patient], error[patient])
    chosen = sequence.choose(*losses, context.rule)
    table = sequence.describe(trial.tree, order, steps, losses, chosen)
    tree = context.grower.refill(trial.tree.cut(order >= chosen), context.weights)
    return Pruned(tree, {"splits": steps, **table})
