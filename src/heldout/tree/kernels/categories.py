"""The best split of a categorical column, from the tally of each category present.

Missing cells are one more category. Each search writes every category's branch to ``branch``.
"""

import numpy as np

from heldout.compiled import step
from heldout.tree.kernels.layout import COUNT, MISSING, NONE, WEIGHT
from heldout.tree.kernels.tallies import add, clear, purity, xlogx
from heldout.tree.kernels.thresholds import LEFT, NODE, RIGHT, all_right, gain_of, move_left


@step
def credit(table: np.ndarray, present: int, sums: np.ndarray, spread: float, size: float) -> float:
    """The share of a many-valued column's gain that its number of values does not explain.

    With L values on n rows, chance alone explains (L-1)/(n-1) of the variance. This is the
    adjusted R² of the values, less two standard errors of chance, over their plain R².
    """
    explained = -purity(sums, NODE, False)
    for i in range(present):
        explained += purity(table, i, False)
    r2 = min(explained / spread, 1.0)
    if size < present + 0.5 or r2 <= 0:
        return 0.0
    within = (1 - r2) / (size - present)
    luck = 2 * np.sqrt(2 * (present - 1) / ((size - present) * (size + 1)))
    return max(0.0, 1 - within * (size - 1) - luck * (1 - r2 + 1 / (size - present))) / r2


@step
def search_ordered_subsets(
    table: np.ndarray,
    present: int,
    sums: np.ndarray,
    entropy: bool,
    least: float,
    tie: float,
    branch: np.ndarray,
    means: np.ndarray,
    order: np.ndarray,
) -> float:
    """Two sets of categories. The first category always takes the first branch.

    For two classes or a number, the best sets are a cut through the categories in order of their
    mean (Breiman and others, 1984, section 9.4). For more classes, the order by each class's
    share is tried.
    """
    targets = table.shape[1] - 2
    best = NONE
    for k in range(1 if targets == 2 else targets):
        if targets > 1 and sums[NODE, k] == 0:
            continue
        for i in range(present):
            means[i] = table[i, k] / table[i, WEIGHT]
        _sort(order, means, present)
        cut = -1
        all_right(sums)
        for i in range(present - 1):
            move_left(sums, table, order[i], 1.0)
            gain = gain_of(sums, entropy, least)
            if gain >= 0 and (best < 0 or gain > best + tie):
                best, cut = gain, i
        for i in range(present if cut >= 0 else 0):
            branch[order[i]] = i > cut
    for i in range(present - 1, -1, -1):
        branch[i] ^= branch[0]
    return best


@step
def _sort(order: np.ndarray, means: np.ndarray, size: int) -> None:
    """Shell's sort. NumPy's own takes seconds to compile."""
    for i in range(size):
        order[i] = i
    gap = size
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, size):
            moved, j = order[i], i
            while j >= gap and means[order[j - gap]] > means[moved]:
                order[j] = order[j - gap]
                j -= gap
            order[j] = moved


@step
def search_all_subsets(
    table: np.ndarray,
    present: int,
    sums: np.ndarray,
    entropy: bool,
    least: float,
    tie: float,
    branch: np.ndarray,
) -> float:
    """All sets, in Gray-code order, so that each set differs from the last by one category."""
    best, best_set, second = NONE, 0, 0
    all_right(sums)
    for number in range(1, 1 << (present - 1)):
        i = 1
        while not number >> (i - 1) & 1:
            i += 1
        second ^= 1 << i
        move_left(sums, table, i, 1.0 if second >> i & 1 else -1.0)
        gain = gain_of(sums, entropy, least)
        if gain >= 0 and (best < 0 or gain > best + tie):
            best, best_set = gain, second
    for i in range(present):
        branch[i] = best_set >> i & 1
    return best


@step
def search_multiway(
    table: np.ndarray,
    ranks: np.ndarray,
    present: int,
    sums: np.ndarray,
    entropy: bool,
    least: float,
    tie: float,
    branch: np.ndarray,
    merged: np.ndarray,
) -> float:
    """One branch a category. Missing cells, and a category too small for a leaf, join the branch
    that they suit best; missing cells get their own only where that alone makes a split."""
    branches = 0
    for i in range(present):
        own = table[i, COUNT] >= least and (ranks[i] != MISSING or branches < 2)
        branch[i] = branches if own else -1
        branches += own
    if branches < 2:
        return NONE
    for b in range(branches):
        clear(merged, b)
    for i in range(present):
        if branch[i] >= 0:
            add(merged, branch[i], table, i, 1.0)
    for i in range(present):
        if branch[i] < 0:
            branch[i] = _best_home(table, i, merged, branches, sums, entropy, tie)
            add(merged, branch[i], table, i, 1.0)
    gain = -purity(sums, NODE, entropy)
    for b in range(branches):
        gain += purity(merged, b, entropy)
    return max(gain, 0.0)


@step
def _best_home(
    table: np.ndarray,
    i: int,
    merged: np.ndarray,
    branches: int,
    sums: np.ndarray,
    entropy: bool,
    tie: float,
) -> int:
    home, best = 0, -np.inf
    clear(sums, RIGHT)
    add(sums, RIGHT, table, i, 1.0)
    for b in range(branches):
        for k in range(sums.shape[1]):
            sums[LEFT, k] = merged[b, k] + sums[RIGHT, k]
        change = purity(sums, LEFT, entropy) - purity(merged, b, entropy)
        if change > best + tie:
            home, best = b, change
    return home


@step
def split_information(
    table: np.ndarray, present: int, branch: np.ndarray, total: float, weights: np.ndarray
) -> float:
    """The entropy of the branches' weights, times the node's weight."""
    for b in range(present):
        weights[b] = 0.0
    for i in range(present):
        weights[branch[i]] += table[i, WEIGHT]
    information = xlogx(total)
    for b in range(present):
        information -= xlogx(weights[b])
    return information
