"""Passes up and down a grown tree. A child's number is always higher than its parent's."""

from typing import NamedTuple

import numpy as np

from heldout.compiled import inlined_step, kernel

BLOCK = 64


class Routes(NamedTuple):
    """Where each node sends a row."""

    column: np.ndarray
    """-1 for a leaf."""
    threshold: np.ndarray
    """Values up to it take the first branch. NaN for a categorical split."""
    first_child: np.ndarray
    missing_branch: np.ndarray
    level_start: np.ndarray
    """Node i's (category, branch) pairs are ``levels[level_start[i]:level_start[i + 1]]``."""
    levels: np.ndarray


@inlined_step
def branch_of(routes: Routes, node: int, value: float) -> int:
    """-1 for a category that the node never saw."""
    if np.isnan(value):
        return routes.missing_branch[node]
    if not np.isnan(routes.threshold[node]):
        return int(value > routes.threshold[node])
    low, high = routes.level_start[node], routes.level_start[node + 1]
    while low < high:
        middle = (low + high) // 2
        if routes.levels[middle, 0] == value:
            return routes.levels[middle, 1]
        low, high = (middle + 1, high) if routes.levels[middle, 0] < value else (low, middle)
    return -1


@kernel
def descend(routes: Routes, X: np.ndarray) -> np.ndarray:
    """The node at which each row ends. A block of rows goes down a level at a time, so that the
    processor can wait for many nodes at once."""
    column, threshold, first_child = routes.column, routes.threshold, routes.first_child
    at, moving = np.zeros(len(X), np.uint32), np.empty(BLOCK, np.uint32)
    for start in range(0, len(X) if column[0] >= 0 else 0, BLOCK):
        size = min(BLOCK, len(X) - start)
        for i in range(size):
            moving[i] = start + i
        while size:
            still = 0
            for i in range(size):
                row = moving[i]
                node = at[row]
                value = X[row, np.uint32(column[node])]
                branch = int(value > threshold[node])
                if np.isnan(value - threshold[node]):
                    branch = branch_of(routes, np.int64(node), value)
                    if branch < 0:
                        continue
                child = np.uint32(first_child[node] + branch)
                at[row], moving[np.uint32(still)] = child, row
                still += column[child] >= 0
            size = still
    return at


@kernel
def sum_up(amounts: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Add each node's row of amounts to all its ancestors', in place."""
    for node in range(len(parent) - 1, 0, -1):
        for k in range(amounts.shape[1]):
            amounts[parent[node], k] += amounts[node, k]
    return amounts


@kernel
def depths(parent: np.ndarray) -> np.ndarray:
    depth = np.zeros(len(parent), np.int64)
    for node in range(1, len(parent)):
        depth[node] = depth[parent[node]] + 1
    return depth


@kernel
def least_above(values: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Lower each node's value to the least on its path from the root, in place."""
    for node in range(1, len(parent)):
        values[node] = min(values[node], values[parent[node]])
    return values


@kernel
def stops(closed: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """For each node, its highest closed ancestor, or else itself."""
    stop = np.arange(len(parent))
    for node in range(1, len(parent)):
        if closed[stop[parent[node]]]:
            stop[node] = stop[parent[node]]
    return stop


@kernel
def cheapest_leaves(as_leaf: np.ndarray, as_split: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Which nodes to close so that the costs of all leaves and splits add up to the least."""
    closed, below = np.empty(len(parent), np.bool_), as_split.copy()
    for node in range(len(parent) - 1, -1, -1):
        closed[node] = as_leaf[node] <= below[node]
        if node:
            below[parent[node]] += min(as_leaf[node], below[node])
    return closed


@kernel
def loss_changes(
    at: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    said: np.ndarray,
    costs: np.ndarray,
    parent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For rows that end at ``at``: how each node's split changes their summed loss and its square,
    and those two sums at the root. With no ``costs``, the loss is squared error."""
    changes, at_root = np.zeros((len(parent), 2)), np.zeros(2)
    for row in range(len(at)):
        node, below = np.int64(at[row]), np.nan
        while node >= 0:
            loss = costs[int(y[row]), int(said[node])] if len(costs) else (y[row] - said[node]) ** 2
            if not np.isnan(below):
                changes[node, 0] += weight[row] * (below - loss)
                changes[node, 1] += weight[row] * (below**2 - loss**2)
            node, below = parent[node], loss
        at_root[0] += weight[row] * below
        at_root[1] += weight[row] * below**2
    return changes, at_root
