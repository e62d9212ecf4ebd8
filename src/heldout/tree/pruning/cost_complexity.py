"""``"cost_complexity"``: CART's sequence of weakest links, cross-validated.

See Breiman and others (1984, chapter 3).
"""

import numpy as np

from heldout.tree.pruning import sequence
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.pruning.penalty import by_risk


def prune(context: Context) -> Pruned:
    """Cut the tree at the penalty that has the least held-out loss."""
    tree = context.full
    validations = context.cross_validate()
    if not validations:
        return Pruned(tree)
    strength = by_risk(tree)
    cp = np.unique(np.append(strength, 0))[::-1]
    differs_from_previous = np.append(True, cp[1:] < cp[:-1] * (1 - 1e-9))
    cp = cp[differs_from_previous]
    # Each tree is the best for a range of penalties, and is tried at the middle of that range.
    penalties = np.append(np.inf, np.sqrt(cp[1:] * cp[:-1]))

    # The trees grow as the penalty falls, and a sequence must ascend: so both are negated.
    steps = -penalties
    orders = [-by_risk(validation.tree) for validation in validations]
    losses = sequence.held_out_losses(validations, orders, steps)
    chosen = sequence.choose(losses, context.rule)
    table = sequence.table(tree, -strength, steps, losses, chosen)
    return Pruned(tree.cut(strength <= penalties[chosen]), {"cp": cp, **table})
