"""Passes up and down a grown tree. A child's number is always higher than its parent's."""

from typing import NamedTuple

import numpy as np

from heldout.compiled import inlined_step, kernel

BLOCK = 64
"""How many rows go down the tree together."""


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
    """Return the branch that a value takes at a node, or -1 for a category that it never saw."""
    if np.isnan(value):
        return routes.missing_branch[node]
    if not np.isnan(routes.threshold[node]):
        return int(value > routes.threshold[node])
    low, high = routes.level_start[node], routes.level_start[node + 1]
    while low < high:
        middle = (low + high) // 2
        if routes.levels[middle, 0] == value:
            return routes.levels[middle, 1]
        if routes.levels[middle, 0] < value:
            low = middle + 1
        else:
            high = middle
    return -1


@kernel
def descend(routes: Routes, X: np.ndarray) -> np.ndarray:
    """Return the node at which each row ends.

    A block of rows goes down one level at a time, so that the processor can wait for the memory of
    many nodes at once. Indices are unsigned, which spares the test for a negative one.
    """
    column, threshold, first_child = routes.column, routes.threshold, routes.first_child
    node_of_row = np.zeros(len(X), np.uint32)
    if column[0] < 0:
        return node_of_row
    moving = np.empty(BLOCK, np.uint32)
    for start in range(0, len(X), BLOCK):
        n_moving = min(BLOCK, len(X) - start)
        for i in range(n_moving):
            moving[i] = start + i
        while n_moving:
            n_still_moving = 0
            for i in range(n_moving):
                row = moving[i]
                node = node_of_row[row]
                value = X[row, np.uint32(column[node])]
                branch = int(value > threshold[node])
                if np.isnan(value - threshold[node]):  # a missing cell, or a categorical split
                    branch = branch_of(routes, np.int64(node), value)
                    if branch < 0:
                        continue
                child = np.uint32(first_child[node] + branch)
                node_of_row[row] = child
                # The next row overwrites this one if it is at a leaf: no jump to mispredict.
                moving[np.uint32(n_still_moving)] = row
                n_still_moving += column[child] >= 0
            n_moving = n_still_moving
    return node_of_row


@kernel
def sum_up(amounts: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Add each node's row of amounts to all its ancestors', in place."""
    for node in range(len(parent) - 1, 0, -1):
        for k in range(amounts.shape[1]):
            amounts[parent[node], k] += amounts[node, k]
    return amounts


@kernel
def depths(parent: np.ndarray) -> np.ndarray:
    """Return the depth of each node, which is 0 for the root."""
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
    """Return for each node its highest closed ancestor, or else the node itself."""
    stop = np.arange(len(parent))
    for node in range(1, len(parent)):
        if closed[stop[parent[node]]]:
            stop[node] = stop[parent[node]]
    return stop


@kernel
def cheapest_leaves(as_leaf: np.ndarray, as_split: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Return the nodes to close so that the total cost of the leaves and splits is least."""
    closed = np.empty(len(parent), np.bool_)
    as_subtree = as_split.copy()
    for node in range(len(parent) - 1, -1, -1):
        closed[node] = as_leaf[node] <= as_subtree[node]
        if node > 0:
            as_subtree[parent[node]] += min(as_leaf[node], as_subtree[node])
    return closed


@kernel
def loss_changes(
    node_of_row: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    predictions: np.ndarray,
    losses: np.ndarray,
    parent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return how each node's split changes the rows' summed loss and summed squared loss.

    Also returns those two sums at the root. ``losses`` is nodes by classes; with no classes, the
    loss is squared error.
    """
    changes = np.zeros((len(parent), 2))
    at_root = np.zeros(2)
    for row in range(len(node_of_row)):
        node = np.int64(node_of_row[row])
        loss_below = np.nan
        while node >= 0:
            if losses.shape[1]:
                loss = losses[node, int(y[row])]
            else:
                loss = (y[row] - predictions[node]) ** 2
            if not np.isnan(loss_below):
                changes[node, 0] += weight[row] * (loss_below - loss)
                changes[node, 1] += weight[row] * (loss_below**2 - loss**2)
            loss_below = loss
            node = parent[node]
        at_root[0] += weight[row] * loss_below
        at_root[1] += weight[row] * loss_below**2
    return changes, at_root
