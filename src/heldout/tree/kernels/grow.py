"""Growing a tree, depth first, with a stack in place of recursion.

The rows of a node are one range in every sorted column. Splitting it partitions that range
without changing the order within each branch, so nothing is ever sorted again.
"""

from typing import NamedTuple

import numpy as np

from heldout.compiled import kernel, kernel_without_allocation, step
from heldout.tree.kernels.choice import Scratch, best_column, measure_extents
from heldout.tree.kernels.layout import (
    CUT,
    HIGH,
    LOW,
    MISSING,
    MISSING_BRANCH,
    TRIED,
    Columns,
    Rows,
    Settings,
)

# The columns of ``Grown.whole`` and of ``Grown.real``.
COLUMN, FIRST_CHILD, CHILDREN, MISSING_CHILD, DEPTH, START, END = range(7)
BELOW, ABOVE, BITS = range(3)


class Grown(NamedTuple):
    whole: np.ndarray
    real: np.ndarray
    levels: np.ndarray
    """Rows of (category, branch, node)."""
    node_of_row: np.ndarray


class Moves(NamedTuple):
    """Scratch space for sending rows down their branches."""

    stack: np.ndarray
    spare: np.ndarray
    branch_of_row: np.ndarray
    branch_of_rank: np.ndarray
    edges: np.ndarray


@kernel
def keys_of(keys: np.ndarray, wanted: np.ndarray, kept: np.ndarray) -> None:
    """Copy the keys of the wanted rows, still sorted."""
    for j in range(len(keys)):
        size = 0
        for key in keys[j]:
            if size < kept.shape[1]:
                kept[j, size] = key
            size += wanted[np.uint32(key)]


@kernel_without_allocation
def grow(
    c: Columns, rows: Rows, s: Settings, work: Scratch, out: Grown, moves: Moves
) -> tuple[int, int]:
    """Fill ``out``, and return the numbers of nodes and of levels; or zeros, if levels overflow."""
    whole, real, levels, keys, found = out.whole, out.real, out.levels, c.keys, work.found
    stack, spare, branch_of_row, branch_of_rank, edges = moves
    measure_extents(c, work.histogram, work.extent)

    whole[0, DEPTH], whole[0, START], whole[0, END] = 0, 0, keys.shape[1]
    stack[0], waiting, n_nodes, n_levels = 0, 1, 1, 0
    while waiting:
        waiting -= 1
        node = stack[waiting]
        start, end = np.int64(whole[node, START]), np.int64(whole[node, END])
        column = (
            best_column(start, end, c, rows, s, work) if whole[node, DEPTH] < s.max_depth else -1
        )
        whole[node, COLUMN], whole[node, FIRST_CHILD], whole[node, CHILDREN] = column, 0, 0
        whole[node, MISSING_CHILD] = -1
        real[node, BELOW] = real[node, ABOVE] = real[node, BITS] = np.nan
        if column < 0:
            for key in keys[-1, start:end]:
                out.node_of_row[np.uint32(key)] = node
            continue

        branches, missing = np.int64(2), int(found[column, MISSING_BRANCH])
        if c.categorical[column]:
            if n_levels + work.present[column] > len(levels):
                return 0, 0
            missing = -1
            for i in range(
                work.level_start[column], work.level_start[column] + work.present[column]
            ):
                rank, branch = work.levels[i, 0], work.levels[i, 1]
                branches = max(branches, branch + 1)
                if rank == MISSING:
                    missing = branch
                else:
                    branch_of_rank[rank] = branch
                    levels[n_levels, 0], levels[n_levels, 1], levels[n_levels, 2] = (
                        rank,
                        branch,
                        node,
                    )
                    n_levels += 1
        else:
            real[node, BELOW], real[node, ABOVE] = found[column, LOW], found[column, HIGH]
        real[node, BITS] = found[column, TRIED] + np.log2(len(found))
        whole[node, FIRST_CHILD], whole[node, CHILDREN] = n_nodes, branches
        whole[node, MISSING_CHILD] = missing

        cut = int(found[column, CUT])
        _assign(c, column, start, end, cut, missing, branch_of_rank, branch_of_row, branches, edges)
        for b in range(branches):
            whole[n_nodes, DEPTH] = whole[node, DEPTH] + 1
            whole[n_nodes, START], whole[n_nodes, END] = start + edges[b], start + edges[b + 1]
            stack[waiting], waiting, n_nodes = n_nodes, waiting + 1, n_nodes + 1
        for j in range(len(keys) - 1 if whole[node, DEPTH] + 1 == s.max_depth else 0, len(keys)):
            if branches == 2:
                _partition_in_two(keys[j, start:end], branch_of_row, spare)
            else:
                partition(keys[j, start:end], branch_of_row, spare, edges, work.order, branches)
    return n_nodes, n_levels


@step
def _assign(
    c: Columns,
    column: int,
    start: int,
    end: int,
    cut: int,
    missing: int,
    branch_of_rank: np.ndarray,
    branch_of_row: np.ndarray,
    branches: int,
    edges: np.ndarray,
) -> None:
    """Give each row its branch. Branch b will hold positions ``edges[b]`` to ``edges[b + 1]``."""
    j, counted, categorical, codes = (
        c.place[column],
        c.counted[column],
        c.categorical[column],
        c.codes,
    )
    absent = c.slots[j] - 1 if counted else MISSING
    for b in range(branches + 1):
        edges[b] = 0
    for key in c.keys[-1 if counted else j, start:end]:
        row = np.uint32(key)
        rank = np.int64(codes[row, j]) if counted else key >> 32
        branch = (
            missing if rank == absent else branch_of_rank[rank] if categorical else int(rank > cut)
        )
        branch_of_row[row] = branch
        edges[branch + 1] += 1
    for b in range(branches):
        edges[b + 1] += edges[b]


@step
def _partition_in_two(keys: np.ndarray, branch_of_row: np.ndarray, spare: np.ndarray) -> None:
    """Each key is written to both sides and only one side moves on: no jump to mispredict."""
    left = right = 0
    for i in range(len(keys)):
        key = keys[i]
        goes_right = branch_of_row[np.uint32(key)]
        keys[np.uint64(left)] = spare[np.uint64(right)] = key
        left, right = left + 1 - goes_right, right + goes_right
    tail = keys[left:]
    for i in range(len(tail)):
        tail[i] = spare[i]


@step
def partition(
    keys: np.ndarray,
    branch_of_row: np.ndarray,
    spare: np.ndarray,
    edges: np.ndarray,
    place: np.ndarray,
    branches: int,
) -> None:
    for b in range(branches):
        place[b] = edges[b]
    for key in keys:
        branch = branch_of_row[np.uint32(key)]
        spare[place[branch]] = key
        place[branch] += 1
    for i in range(len(keys)):
        keys[i] = spare[i]
