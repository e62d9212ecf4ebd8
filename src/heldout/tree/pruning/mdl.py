"""``"mdl"``: the subtree that describes the target in the fewest bits (Quinlan and Rivest, 1989).

Each node takes one bit to say whether it is a leaf. A split takes the bits that pick it from all
those tried, and a leaf the bits that list its rows' targets.
"""

import numpy as np
from scipy.special import gammaln

from heldout.tree.kernels import walk
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.structure import Tree


def description_length(tree: Tree) -> float:
    """In bits; for regression, up to a constant that is the same for every tree."""
    split = tree.shape.is_split
    variance = _variance(tree, ~split) if tree.target.classes is None else 1.0
    bits = len(tree) + tree.shape.bits[split].sum() + _leaf_bits(tree, variance)[~split].sum()
    return float(bits + tree.weight[0] * np.log2(variance) / 2)


def _leaf_bits(tree: Tree, variance: float) -> np.ndarray:
    """Classes by Krichevsky and Trofimov's code; numbers as a mean and Gaussian residuals."""
    if tree.target.classes is None:
        return tree.risk / (2 * variance * np.log(2)) + np.log2(1 + tree.weight) / 2
    counts = tree.steered[:, tree.value[0] > 0]
    half = counts.shape[1] / 2
    all_orders = gammaln(counts.sum(axis=1) + half) - gammaln(half)
    return (all_orders - (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=1)) / np.log(2)


def _variance(tree: Tree, leaves: np.ndarray) -> float:
    return max(tree.risk[leaves].sum(), 1e-12 * tree.risk[0], 1e-300) / tree.weight[0]


def prune(context: Context) -> Pruned:
    """For regression the code depends on the residual variance, so the two are improved in turn."""
    full = context.full
    as_split = np.where(full.shape.is_split, 1 + full.shape.bits, np.inf)
    tree = full.cut(np.ones(len(full), bool))
    while True:
        variance = _variance(tree, ~tree.shape.is_split) if full.target.classes is None else 1.0
        closed = walk.cheapest_leaves(1 + _leaf_bits(full, variance), as_split, full.shape.parent)
        shorter = full.cut(closed)
        if len(shorter) <= len(tree):
            return Pruned(shorter)
        tree = shorter
