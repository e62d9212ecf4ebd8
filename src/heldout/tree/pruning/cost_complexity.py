"""``"cost_complexity"``: CART's sequence of weakest links, cross-validated (Breiman and others,
1984, chapter 3)."""

import numpy as np

from heldout.tree.pruning import sequence
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.pruning.penalty import by_risk


def prune(context: Context) -> Pruned:
    tree, trials = context.full, context.cross_validate()
    if not trials:
        return Pruned(tree)
    strength = by_risk(tree)
    cp = np.unique(np.append(strength, 0))[::-1]
    cp = cp[np.append(True, cp[1:] < cp[:-1] * (1 - 1e-9))]
    # Each tree is the best for a range of penalties, and is tried at the middle of that range.
    steps = -np.append(np.inf, np.sqrt(cp[1:] * cp[:-1]))
    losses = sequence.held_out_losses(trials, [-by_risk(trial.tree) for trial in trials], steps)
    chosen = sequence.choose(*losses, context.rule)
    table = sequence.describe(tree, -strength, steps, losses, chosen)
    return Pruned(tree.cut(-strength >= steps[chosen]), {"cp": cp, **table})
