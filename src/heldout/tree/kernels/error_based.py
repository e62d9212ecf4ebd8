"""C4.5's error-based pruning (Quinlan, 1993, chapter 4), with a stack in place of recursion.

The rows at a node are ``members[start[node]:end[node]]``.
"""

import numpy as np

from heldout.compiled import kernel, step
from heldout.tree.kernels.walk import Routes, branch_of

TOLERANCE = 0.1
"""C4.5 prefers the simpler choice unless it is expected to make this many more errors."""


@step
def expected_errors(rows: float, errors: float, confidence: float, z: float) -> float:
    """Return the upper limit of the errors on ``rows`` cases, where ``z`` is the normal quantile.

    Exact for no errors, a normal approximation from one error on, and a line between the two.
    """
    if rows <= 0:
        return 0.0
    at_least_one = max(errors, 1.0)
    limit = max(rows, at_least_one)
    if at_least_one + 0.5 < rows:
        rate = (at_least_one + 0.5) / rows
        margin = z * np.sqrt(rate * (1 - rate) / rows + z**2 / (4 * rows**2))
        limit = rows * (rate + z**2 / (2 * rows) + margin) / (1 + z**2 / rows)
    if errors >= 1:
        return limit
    limit_for_none = rows * (1 - confidence ** (1 / rows))
    return limit_for_none + errors * (limit - limit_for_none)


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
    """Return for each place in the tree the node whose split it ends up with, or -1 for a leaf.

    Once its children are pruned, a node stays, becomes a leaf, or is replaced by its largest
    branch, which then takes all its rows and is pruned again. ``counts`` is scratch space: zeros,
    nodes by classes.
    """
    n_nodes = len(n_children)
    # Each group is the rows of one array, since every allocation adds to the time to compile.
    split_of, start, end, stack = np.zeros((4, n_nodes + 1), np.int64)
    estimate, node_weight, children_pruned = np.zeros((3, n_nodes))
    destination, spare = np.zeros((2, len(members)), np.int64)
    for node in range(n_nodes):
        split_of[node] = node if n_children[node] else -1
    end[0] = len(members)
    n_waiting = 1
    while n_waiting:
        node = stack[n_waiting - 1]
        split = split_of[node]
        first = routes.first_child[split]
        last = first + n_children[split]
        own_rows = members[start[node] : end[node]]
        if split >= 0 and not children_pruned[node]:
            _distribute(
                routes, split, first, last, X, own_rows, start[node], start, end, destination, spare
            )
            for child in range(first, last):
                stack[n_waiting] = child
                n_waiting += 1
            children_pruned[node] = 1  # as they will be, when the node is next on top of the stack
            continue

        children_pruned[node] = 0
        node_weight[node] = 0.0
        for row in own_rows:
            counts[node, label[row]] += weight[row]
            node_weight[node] += weight[row]
        as_leaf = _take_estimate(counts, node, confidence, z)

        as_tree = as_branch = np.inf
        largest = first
        if split >= 0:
            for row in members[end[last - 1] : end[node]]:  # those that take no branch
                counts[node, label[row]] += weight[row]
            as_tree = _take_estimate(counts, node, confidence, z)
            for child in range(first, last):
                as_tree += estimate[child]
                if node_weight[child] > node_weight[largest]:
                    largest = child

            for i in range(len(own_rows)):
                row = own_rows[i]
                destination[i] = _final_node(routes, split_of, largest, X, row)
                counts[destination[i], label[row]] += weight[row]
            as_branch = 0.0
            for i in range(len(own_rows)):
                as_branch += _take_estimate(counts, destination[i], confidence, z)

        if as_leaf <= min(as_tree, as_branch) + TOLERANCE:
            split_of[node] = -1
            estimate[node] = as_leaf
            n_waiting -= 1
        elif as_branch <= as_tree + TOLERANCE:
            split_of[node] = split_of[largest]
        else:
            estimate[node] = as_tree
            n_waiting -= 1
    return split_of[:n_nodes]


@step
def _distribute(
    routes: Routes,
    split: int,
    first: int,
    last: int,
    X: np.ndarray,
    rows: np.ndarray,
    offset: int,
    start: np.ndarray,
    end: np.ndarray,
    destination: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Order a node's rows by the child that they go to, and set the children's ranges.

    The rows begin at ``offset`` in ``members``. Those with a category that the split never saw go
    to no child, and come last.
    """
    no_child = len(end) - 1
    for child in range(first, last):
        end[child] = 0
    for i in range(len(rows)):
        branch = branch_of(routes, split, X[rows[i], routes.column[split]])
        destination[i] = first + branch if branch >= 0 else no_child
        spare[i] = rows[i]
        end[destination[i]] += 1
    # So far ``end`` counts each child's rows. From here it marks the child's next free position.
    position = offset
    for child in range(first, last):
        n_rows = end[child]
        start[child] = end[child] = position
        position += n_rows
    end[no_child] = position
    for i in range(len(rows)):
        rows[end[destination[i]] - offset] = spare[i]
        end[destination[i]] += 1


@step
def _take_estimate(counts: np.ndarray, node: int, confidence: float, z: float) -> float:
    """Return the expected errors of the rows tallied at a node, and clear the tally."""
    rows = majority = 0.0
    for k in range(counts.shape[1]):
        rows += counts[node, k]
        majority = max(majority, counts[node, k])
        counts[node, k] = 0.0
    return expected_errors(rows, rows - majority, confidence, z)


@step
def _final_node(routes: Routes, split_of: np.ndarray, node: int, X: np.ndarray, row: int) -> int:
    """Return where a row ends that starts at ``node``, in the tree as it is pruned so far."""
    while split_of[node] >= 0:
        split = split_of[node]
        branch = branch_of(routes, split, X[row, routes.column[split]])
        if branch < 0:
            break
        node = routes.first_child[split] + branch
    return node
