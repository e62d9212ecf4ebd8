"""C4.5's error-based pruning (Quinlan, 1993, chapter 4), with a stack in place of recursion."""

import numpy as np

from heldout.compiled import kernel, step
from heldout.tree.kernels.walk import Routes, branch_of

TOLERANCE = 0.1
"""C4.5 prefers the simpler choice unless it is expected to make this many more errors."""


@kernel
def expected_errors(rows: float, errors: float, confidence: float, z: float) -> float:
    """The upper limit of the errors on ``rows`` cases, where ``z`` is the normal quantile.

    Exact for no errors, a normal approximation from one error on, and a line between the two.
    """
    if rows <= 0:
        return 0.0
    at_least_one = max(errors, 1.0)
    limit = max(rows, at_least_one)
    if at_least_one + 0.5 < rows:
        f = (at_least_one + 0.5) / rows
        reach = z * np.sqrt(f * (1 - f) / rows + z**2 / (4 * rows**2))
        limit = rows * (f + z**2 / (2 * rows) + reach) / (1 + z**2 / rows)
    if errors >= 1:
        return limit
    none = rows * (1 - confidence ** (1 / rows))
    return none + errors * (limit - none)


@step
def _take_estimate(counts: np.ndarray, node: int, confidence: float, z: float) -> float:
    """The expected errors of the rows tallied at a node. The tally is cleared."""
    rows = most = 0.0
    for k in range(counts.shape[1]):
        rows, most, counts[node, k] = rows + counts[node, k], max(most, counts[node, k]), 0.0
    return expected_errors(rows, rows - most, confidence, z)


@kernel
def prune(
    routes: Routes,
    n_children: np.ndarray,
    X: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
    confidence: float,
    z: float,
) -> np.ndarray:
    """For each place in the tree, the node whose split it ends up with, or -1 for a leaf.

    Once its children are pruned, a node stays, becomes a leaf, or is replaced by its largest
    branch, which then takes all its rows and is pruned again.
    """
    size, first_child = len(n_children), routes.first_child
    split_of, start, end, stack = np.zeros((4, size + 1), np.int64)
    estimate, load, opened = np.zeros((3, size))
    ends_at, spare = np.zeros((2, len(members)), np.int64)
    for node in range(size):
        split_of[node] = node if n_children[node] else -1
    end[0], waiting = len(members), 1
    while waiting:
        node = stack[waiting - 1]
        split = split_of[node]
        first, last = first_child[split], first_child[split] + n_children[split]
        if split >= 0 and not opened[node]:
            opened[node] = 1
            for child in range(first, last):
                end[child], load[child] = 0, 0.0
            for i in range(start[node], end[node]):
                branch = branch_of(routes, split, X[members[i], routes.column[split]])
                ends_at[i], spare[i] = first + branch if branch >= 0 else size, members[i]
                end[ends_at[i]] += 1
            position = start[node]
            for child in range(first, last):
                start[child], end[child], position = position, position, position + end[child]
                stack[waiting], waiting = child, waiting + 1
            end[size] = position  # rows with a category that the split never saw stay here
            for i in range(start[node], end[node]):
                members[end[ends_at[i]]] = spare[i]
                end[ends_at[i]] += 1
            continue

        opened[node], load[node] = 0, 0.0
        for i in range(start[node], end[node]):
            counts[node, label[members[i]]] += weight[members[i]]
            load[node] += weight[members[i]]
        as_leaf = _take_estimate(counts, node, confidence, z)
        as_tree = as_branch = np.inf
        largest = first
        if split >= 0:
            for i in range(end[last - 1], end[node]):
                counts[node, label[members[i]]] += weight[members[i]]
            as_tree, as_branch = _take_estimate(counts, node, confidence, z), 0.0
            for child in range(first, last):
                as_tree += estimate[child]
                largest = child if load[child] > load[largest] else largest
            for i in range(start[node], end[node]):
                ends_at[i] = _end_of(routes, split_of, largest, X, members[i])
                counts[ends_at[i], label[members[i]]] += weight[members[i]]
            for i in range(start[node], end[node]):
                as_branch += _take_estimate(counts, ends_at[i], confidence, z)
        if as_leaf <= min(as_tree, as_branch) + TOLERANCE:
            split_of[node], estimate[node], waiting = -1, as_leaf, waiting - 1
        elif as_branch <= as_tree + TOLERANCE:
            split_of[node] = split_of[largest]
        else:
            estimate[node], waiting = as_tree, waiting - 1
    return split_of[:size]


@step
def _end_of(routes: Routes, split_of: np.ndarray, node: int, X: np.ndarray, row: int) -> int:
    while split_of[node] >= 0:
        split = split_of[node]
        branch = branch_of(routes, split, X[row, routes.column[split]])
        if branch < 0:
            break
        node = routes.first_child[split] + branch
    return node
