"""``"chi_square"``: keep a split only if it is unlikely to be chance (Quinlan, 1986).

The split was the best of many, so its p-value is multiplied by their number (Bonferroni).
"""

import numpy as np
from scipy import special

from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.structure import Tree


def p_values(tree: Tree) -> np.ndarray:
    """Pearson's test of branch against class, or the F test of the branches' means."""
    shape, parent = tree.shape, tree.shape.parent
    between = np.maximum(shape.n_children - 1, 1)
    with np.errstate(all="ignore"):
        if tree.target.classes is None:
            within = tree.weight - shape.n_children
            f = (tree.saving(tree.risk) / between) / (shape.of_children(tree.risk) / within)
            return np.nan_to_num(special.fdtrc(between, within, f), nan=1)
        expected = tree.weight[:, None] * tree.proba[parent]
        statistic = shape.of_children(np.nansum((tree.value - expected) ** 2 / expected, axis=1))
    return special.chdtrc(between * np.maximum((tree.value > 0).sum(axis=1) - 1, 1), statistic)


def prune(context: Context) -> Pruned:
    tree = context.full
    return Pruned(tree.cut(~(p_values(tree) <= context.significance * 0.5**tree.shape.bits)))
