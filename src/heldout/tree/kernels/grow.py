"""Growing a tree, depth first, with a stack in place of recursion.

The rows of a node are one range in every sorted column. Splitting it partitions that range
without changing the order within each branch, so nothing is ever sorted again.
"""

from typing import NamedTuple

import numpy as np

from heldout.compiled import kernel, kernel_without_allocation, step
from heldout.tree.kernels.choice import best_column, measure_extents
from heldout.tree.kernels.layout import (
    CUT,
    GAIN,
    HIGH,
    LOW,
    MISSING,
    MISSING_BRANCH,
    TRIED,
    Columns,
    KernelOptions,
    Rows,
    Scratch,
    rank_of,
    row_of,
)

# The columns of ``GrownTree.integers`` and of ``GrownTree.floats``.
COLUMN, FIRST_CHILD, CHILDREN, MISSING_CHILD, DEPTH, START, END = range(7)
BELOW, ABOVE, BITS, DECREASE = range(4)


class GrownTree(NamedTuple):
    """The arrays that ``grow_tree`` fills. The first two have a row for each node."""

    integers: np.ndarray
    floats: np.ndarray
    levels: np.ndarray
    """Rows of (category, branch, node)."""
    node_of_row: np.ndarray


class PartitionScratch(NamedTuple):
    """Scratch space for sending rows down their branches."""

    stack: np.ndarray
    spare: np.ndarray
    branch_of_row: np.ndarray
    branch_of_rank: np.ndarray
    edges: np.ndarray


@kernel
def select_keys(keys: np.ndarray, wanted: np.ndarray, kept: np.ndarray) -> None:
    """Copy the keys of the wanted rows into ``kept``, still sorted.

    Every key is written, and the next overwrites it unless it is wanted: no jump to mispredict.
    """
    for j in range(len(keys)):
        size = 0
        for key in keys[j]:
            if size < kept.shape[1]:
                kept[j, size] = key
            size += wanted[row_of(key)]


@kernel_without_allocation
def grow_tree(
    columns: Columns,
    rows: Rows,
    options: KernelOptions,
    scratch: Scratch,
    out: GrownTree,
    partition_scratch: PartitionScratch,
) -> tuple[int, int]:
    """Fill ``out``, and return the numbers of nodes and of levels.

    Both are 0 if ``out.levels`` is too short.
    """
    integers, floats, levels, node_of_row = out
    stack, spare, branch_of_row, branch_of_rank, edges = partition_scratch
    keys = columns.keys
    candidates = scratch.candidates
    measure_extents(columns, scratch.histogram, scratch.extent)

    integers[0, DEPTH] = 0
    integers[0, START], integers[0, END] = 0, keys.shape[1]
    stack[0] = 0
    n_waiting = n_nodes = 1
    n_levels = 0
    while n_waiting:
        n_waiting -= 1
        node = stack[n_waiting]
        start, end = np.int64(integers[node, START]), np.int64(integers[node, END])
        column = -1
        if integers[node, DEPTH] < options.max_depth:
            column = best_column(start, end, columns, rows, options, scratch)
        integers[node, COLUMN] = column
        integers[node, FIRST_CHILD] = integers[node, CHILDREN] = 0
        integers[node, MISSING_CHILD] = -1
        floats[node, BELOW] = floats[node, ABOVE] = floats[node, BITS] = np.nan
        if column < 0:
            for key in keys[-1, start:end]:
                node_of_row[row_of(key)] = node
            continue

        # Record the split.
        if columns.categorical[column]:
            if n_levels + scratch.n_values[column] > len(levels):
                return 0, 0
            first = scratch.level_start[column]
            own_levels = scratch.levels[first : first + scratch.n_values[column]]
            n_branches, missing_branch, n_levels = _record_levels(
                own_levels, node, branch_of_rank, levels, n_levels
            )
        else:
            n_branches = np.int64(2)
            missing_branch = int(candidates[column, MISSING_BRANCH])
            floats[node, BELOW] = candidates[column, LOW]
            floats[node, ABOVE] = candidates[column, HIGH]
        floats[node, BITS] = candidates[column, TRIED] + np.log2(len(candidates))
        floats[node, DECREASE] = candidates[column, GAIN]
        integers[node, FIRST_CHILD] = n_nodes
        integers[node, CHILDREN] = n_branches
        integers[node, MISSING_CHILD] = missing_branch

        # Make the children.
        cut = int(candidates[column, CUT])
        _assign_branches(
            columns, column, start, end, cut, missing_branch, n_branches, partition_scratch
        )
        child_depth = integers[node, DEPTH] + 1
        for b in range(n_branches):
            integers[n_nodes, DEPTH] = child_depth
            integers[n_nodes, START] = start + edges[b]
            integers[n_nodes, END] = start + edges[b + 1]
            stack[n_waiting] = n_nodes
            n_waiting += 1
            n_nodes += 1

        # Children that must be leaves need only their row numbers, in the last row of the keys.
        first_needed = len(keys) - 1 if child_depth == options.max_depth else 0
        for j in range(first_needed, len(keys)):
            node_keys = keys[j, start:end]
            if n_branches == 2:
                _partition_in_two(node_keys, branch_of_row, spare)
            else:
                _partition(node_keys, branch_of_row, spare, edges, scratch.order, n_branches)
    return n_nodes, n_levels


@step
def _record_levels(
    own_levels: np.ndarray, node: int, branch_of_rank: np.ndarray, levels: np.ndarray, n_levels: int
) -> tuple[int, int, int]:
    """Append a categorical split's (category, branch) pairs to ``levels``.

    Returns the number of branches, the branch of missing cells (or -1), and the new ``n_levels``.
    """
    n_branches = 2
    missing_branch = -1
    for i in range(len(own_levels)):
        rank, branch = own_levels[i, 0], own_levels[i, 1]
        n_branches = max(n_branches, branch + 1)
        if rank == MISSING:
            missing_branch = branch
        else:
            branch_of_rank[rank] = branch
            levels[n_levels, 0] = rank
            levels[n_levels, 1] = branch
            levels[n_levels, 2] = node
            n_levels += 1
    return n_branches, missing_branch, n_levels


@step
def _assign_branches(
    columns: Columns,
    column: int,
    start: int,
    end: int,
    cut: int,
    missing_branch: int,
    n_branches: int,
    scratch: PartitionScratch,
) -> None:
    """Give each row its branch. Branch b will hold positions ``edges[b]`` to ``edges[b + 1]``."""
    _, _, branch_of_row, branch_of_rank, edges = scratch
    codes = columns.codes
    j = columns.position[column]
    counted = columns.counted[column]
    categorical = columns.categorical[column]
    missing_rank = columns.n_codes[j] - 1 if counted else MISSING
    for b in range(n_branches + 1):
        edges[b] = 0
    for key in columns.keys[-1 if counted else j, start:end]:
        row = row_of(key)
        rank = np.int64(codes[row, j]) if counted else rank_of(key)
        if rank == missing_rank:
            branch = missing_branch
        elif categorical:
            branch = branch_of_rank[rank]
        else:
            branch = int(rank > cut)
        branch_of_row[row] = branch
        edges[branch + 1] += 1
    for b in range(n_branches):
        edges[b + 1] += edges[b]


@step
def _partition_in_two(keys: np.ndarray, branch_of_row: np.ndarray, spare: np.ndarray) -> None:
    """Put the keys of the first branch before those of the second, each still in order.

    Each key is written to both sides and only one side moves on: no jump to mispredict.
    """
    left = right = 0
    for i in range(len(keys)):
        key = keys[i]
        goes_right = branch_of_row[row_of(key)]
        keys[np.uint64(left)] = spare[np.uint64(right)] = key
        left += 1 - goes_right
        right += goes_right
    tail = keys[left:]
    for i in range(len(tail)):
        tail[i] = spare[i]


@step
def _partition(
    keys: np.ndarray,
    branch_of_row: np.ndarray,
    spare: np.ndarray,
    edges: np.ndarray,
    next_free: np.ndarray,
    n_branches: int,
) -> None:
    """Order the keys by their branch, and within a branch as they were."""
    for b in range(n_branches):
        next_free[b] = edges[b]
    for key in keys:
        branch = branch_of_row[row_of(key)]
        spare[next_free[branch]] = key
        next_free[branch] += 1
    for i in range(len(keys)):
        keys[i] = spare[i]
