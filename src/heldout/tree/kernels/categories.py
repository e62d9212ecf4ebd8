"""The best split of a categorical column, from the tally of each category present.

Missing cells are one more category. Each search writes every category's branch to ``branch``, and
returns the gain, or ``NONE`` if there is no split.
"""

import numpy as np

from heldout.compiled import step
from heldout.tree.kernels.layout import COUNT, MISSING, NONE, WEIGHT, Node
from heldout.tree.kernels.tallies import add, clear, purity, xlogx
from heldout.tree.kernels.thresholds import LEFT, NODE, RIGHT, gain_of, move_left, put_all_right


@step
def share_beyond_chance(by_value: np.ndarray, node: Node) -> float:
    """Return the share of a many-valued column's gain that its number of values does not explain.

    With L values on n rows, chance alone explains (L-1)/(n-1) of the variance. This is the
    adjusted R² of the values, less two standard errors of chance, over their plain R².
    """
    n_values, size = len(by_value), node.size
    explained = -purity(node.sums, NODE, np.False_)
    for i in range(n_values):
        explained += purity(by_value, i, np.False_)
    r2 = min(explained / node.spread, 1.0)
    if size < n_values + 0.5 or r2 <= 0:
        return 0.0
    degrees_of_freedom = size - n_values
    adjusted_r2 = 1 - (1 - r2) / degrees_of_freedom * (size - 1)
    two_errors = 2 * np.sqrt(2 * (n_values - 1) / (degrees_of_freedom * (size + 1)))
    return max(0.0, adjusted_r2 - two_errors * (1 - r2 + 1 / degrees_of_freedom)) / r2


@step
def search_ordered_subsets(
    by_value: np.ndarray, node: Node, branch: np.ndarray, means: np.ndarray, order: np.ndarray
) -> float:
    """Divide the categories into two sets by a cut through them in order of their mean.

    For two classes or a number, that finds the best sets (Breiman and others, 1984, section 9.4).
    For more classes, the order by each class's share is tried. The first category always takes the
    first branch.
    """
    n_values, n_targets, sums = len(by_value), by_value.shape[1] - 2, node.sums
    best_gain = NONE
    for k in range(1 if n_targets == 2 else n_targets):
        if n_targets > 1 and sums[NODE, k] == 0:
            continue
        for i in range(n_values):
            means[i] = by_value[i, k] / by_value[i, WEIGHT]
        _argsort(order, means, n_values)
        cut = -1
        put_all_right(sums)
        for i in range(n_values - 1):
            move_left(sums, by_value, order[i], 1.0)
            gain = gain_of(sums, node.entropy, node.min_leaf)
            if gain >= 0 and (best_gain < 0 or gain > best_gain + node.tie):
                best_gain = gain
                cut = i
        if cut >= 0:
            for i in range(n_values):
                branch[order[i]] = i > cut
    swap_sides = branch[0]
    for i in range(n_values):
        branch[i] ^= swap_sides
    return best_gain


@step
def _argsort(order: np.ndarray, means: np.ndarray, size: int) -> None:
    """Fill ``order`` by Shell's sort. NumPy's own sort takes seconds to compile."""
    for i in range(size):
        order[i] = i
    gap = size
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, size):
            moved = order[i]
            j = i
            while j >= gap and means[order[j - gap]] > means[moved]:
                order[j] = order[j - gap]
                j -= gap
            order[j] = moved


@step
def search_all_subsets(by_value: np.ndarray, node: Node, branch: np.ndarray) -> float:
    """Try every way to divide the categories into two sets.

    A set is a bit mask. They come in Gray-code order, so that each differs from the last by one
    category.
    """
    n_values, sums = len(by_value), node.sums
    best_gain = NONE
    subset = best_subset = 0
    put_all_right(sums)
    for number in range(1, 1 << (n_values - 1)):
        i = 1  # the lowest set bit of the number names the category that changes sides
        while not (number >> (i - 1)) & 1:
            i += 1
        subset ^= 1 << i
        move_left(sums, by_value, i, 1.0 if (subset >> i) & 1 else -1.0)
        gain = gain_of(sums, node.entropy, node.min_leaf)
        if gain >= 0 and (best_gain < 0 or gain > best_gain + node.tie):
            best_gain = gain
            best_subset = subset
    for i in range(n_values):
        branch[i] = (best_subset >> i) & 1
    return best_gain


@step
def search_multiway(
    by_value: np.ndarray, ranks: np.ndarray, node: Node, branch: np.ndarray, by_branch: np.ndarray
) -> float:
    """Give each category its own branch.

    Missing cells, and a category too small for a leaf, join the branch that they suit best.
    Missing cells get their own only where there would be no split without it.
    """
    n_values = len(by_value)
    n_branches = np.int64(0)  # a plain 0 would compile what it is passed to once more
    for i in range(n_values):
        if by_value[i, COUNT] >= node.min_leaf and (ranks[i] != MISSING or n_branches < 2):
            branch[i] = n_branches
            n_branches += 1
        else:
            branch[i] = -1
    if n_branches < 2:
        return NONE
    for b in range(n_branches):
        clear(by_branch, b)
    for i in range(n_values):
        if branch[i] >= 0:
            add(by_branch, branch[i], by_value, i, 1.0)
    for i in range(n_values):
        if branch[i] < 0:
            branch[i] = _best_branch(by_value, i, by_branch[:n_branches], node)
            add(by_branch, branch[i], by_value, i, 1.0)
    gain = -purity(node.sums, NODE, node.entropy)
    for b in range(n_branches):
        gain += purity(by_branch, b, node.entropy)
    return max(gain, 0.0)


@step
def _best_branch(by_value: np.ndarray, i: int, by_branch: np.ndarray, node: Node) -> int:
    """Return the branch whose purity rises most, or falls least, if category ``i`` joins it."""
    sums, entropy = node.sums, node.entropy
    best_branch = 0
    best_change = -np.inf
    clear(sums, RIGHT)
    add(sums, RIGHT, by_value, i, 1.0)
    for b in range(len(by_branch)):
        for k in range(sums.shape[1]):
            sums[LEFT, k] = by_branch[b, k] + sums[RIGHT, k]
        change = purity(sums, LEFT, entropy) - purity(by_branch, b, entropy)
        if change > best_change + node.tie:
            best_branch = b
            best_change = change
    return best_branch


@step
def split_information(
    by_value: np.ndarray, branch: np.ndarray, total: float, weights: np.ndarray
) -> float:
    """Return the entropy of the branches' weights, times the node's weight."""
    for b in range(len(by_value)):
        weights[b] = 0.0
    for i in range(len(by_value)):
        weights[branch[i]] += by_value[i, WEIGHT]
    information = xlogx(total)
    for b in range(len(by_value)):
        information -= xlogx(weights[b])
    return information
