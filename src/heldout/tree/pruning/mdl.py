"""``"mdl"``: the subtree that describes the target in the fewest bits (Quinlan and Rivest, 1989).

Each node takes one bit to say whether it is a leaf. A split takes the bits that pick it from all
those tried, and a leaf the bits that list its rows' targets.
"""

import numpy as np
from scipy.special import gammaln

from heldout.tree.kernels import walk
from heldout.tree.pruning.context import Context, Pruned
from heldout.tree.structure import Tree


def prune(context: Context) -> Pruned:
    """Cut the tree to the subtree with the shortest description.

    For regression the code depends on the residual variance, which depends on the subtree. So the
    two are improved in turn, starting from the root alone.
    """
    full = context.full
    as_split = np.where(full.shape.is_split, 1 + full.shape.bits, np.inf)
    previous = full.cut(np.ones(len(full), bool))
    while True:
        as_leaf = 1 + _leaf_bits(full, _residual_variance(previous))
        tree = full.cut(walk.cheapest_leaves(as_leaf, as_split, full.shape.parent))
        if len(tree) <= len(previous):
            return Pruned(tree)
        previous = tree


def description_length(tree: Tree) -> float:
    """Return the length in bits; for regression, up to a constant that all trees share."""
    is_split = tree.shape.is_split
    variance = _residual_variance(tree)
    split_bits = tree.shape.bits[is_split].sum()
    leaf_bits = _leaf_bits(tree, variance)[~is_split].sum()
    return float(len(tree) + split_bits + leaf_bits + tree.weight[0] * np.log2(variance) / 2)


def _leaf_bits(tree: Tree, variance: float) -> np.ndarray:
    """Return the bits that list the targets of each node's rows.

    Numbers are coded as a mean and Gaussian residuals, and classes by Krichevsky and Trofimov's
    code.
    """
    if tree.target.classes is None:
        return tree.risk / (2 * variance * np.log(2)) + np.log2(1 + tree.weight) / 2
    counts = tree.cost_weighted_value[:, tree.value[0] > 0]
    prior = counts.shape[1] / 2
    log_denominator = gammaln(counts.sum(axis=1) + prior) - gammaln(prior)
    log_numerator = (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=1)
    return (log_denominator - log_numerator) / np.log(2)


def _residual_variance(tree: Tree) -> float:
    """Return the variance within the leaves, kept above 0. For classes, which have none, 1."""
    if tree.target.classes is not None:
        return 1.0
    squared_error = tree.risk[~tree.shape.is_split].sum()
    return max(squared_error, 1e-12 * tree.risk[0], 1e-300) / tree.weight[0]
