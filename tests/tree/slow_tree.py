"""Split search and cost-complexity pruning, the slow and obvious way."""

from itertools import combinations

import numpy as np
import pandas as pd


def impurity(y, w, criterion):
    """Times the weight."""
    if criterion == "squared_error":
        return (w * (y - np.average(y, weights=w)) ** 2).sum()
    shares = np.array([w[y == k].sum() for k in np.unique(y)]) / w.sum()
    return w.sum() * (1 - (shares**2).sum() if criterion == "gini" else -shares @ np.log2(shares))


def ways_to_split(cells):
    if cells.dtype.kind == "f":
        for value in cells.dropna().unique():
            yield cells <= value
            yield (cells <= value) | cells.isna()
    else:
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        for size in range(1, codes.max() + 1):
            yield from (np.isin(codes, part) for part in combinations(range(codes.max() + 1), size))


def best_gain(X, y, w, criterion, least):
    """None where no split leaves ``least`` rows on both sides."""
    gains = [
        impurity(y, w, criterion) - sum(impurity(y[s], w[s], criterion) for s in (left, ~left))
        for _, cells in X.items()
        for left in map(np.asarray, ways_to_split(cells))
        if min(left.sum(), (~left).sum()) >= least
    ]
    return max(gains, default=None)


def cheapest(tree, penalty, node=0):
    """The least risk plus penalty of any pruning, and the fewest leaves that reach it."""
    as_leaf = tree.risk[node] + penalty, 1
    below = [cheapest(tree, penalty, child) for child in tree.shape.children(node)]
    as_split = sum(cost for cost, _ in below), sum(leaves for _, leaves in below)
    return as_split if below and as_split[0] < as_leaf[0] - 1e-9 else as_leaf
