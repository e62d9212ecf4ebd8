"""The best split of a node: each column's best, and then the best of those."""

from typing import NamedTuple

import numpy as np

from heldout.compiled import merged_step, step
from heldout.tree.kernels.categories import (
    credit,
    search_all_subsets,
    search_multiway,
    search_ordered_subsets,
    split_information,
)
from heldout.tree.kernels.flags import search_flags
from heldout.tree.kernels.layout import (
    COUNT,
    FIRST_WEIGHT,
    GAIN,
    GAIN_RATIO,
    HIGH,
    INFORMATION,
    LOW,
    MISSING,
    NONE,
    SQUARED_ERROR,
    TIE,
    TRIED,
    WEIGHT,
    Columns,
    Rows,
    Settings,
)
from heldout.tree.kernels.tallies import (
    count_values,
    read_histogram,
    read_runs,
    tally_node,
    uses_entropy,
    xlogx,
)
from heldout.tree.kernels.thresholds import NODE, search_sorted, search_table, thresholds_tried

MOST_TO_ENUMERATE = 10
MANY_VALUES = 12
"""A categorical column with more values than this must show that its gain is not chance."""


class Scratch(NamedTuple):
    centred: np.ndarray
    words: np.ndarray
    amounts: np.ndarray
    histogram: np.ndarray
    table: np.ndarray
    ranks: np.ndarray
    branch: np.ndarray
    order: np.ndarray
    means: np.ndarray
    branches: np.ndarray
    sums: np.ndarray
    found: np.ndarray
    """A candidate for each column."""
    levels: np.ndarray
    """For each categorical column, the ranks present and their branches in its candidate."""
    level_start: np.ndarray
    present: np.ndarray
    """How many values of each tallied column the node holds."""
    extent: np.ndarray
    """At the root: the range of each numeric column, or the number of categories."""


@merged_step
def best_column(start: int, end: int, c: Columns, rows: Rows, s: Settings, work: Scratch) -> int:
    """The column to split on, or -1. Its candidate is left in ``work.found``."""
    centred, histogram, table, ranks = work.centred, work.histogram, work.table, work.ranks
    sums, found, present, extent = work.sums, work.found, work.present, work.extent
    X, categorical, counted, place, keys, codes, values, slots, flag_columns, flags = c
    members = keys[-1, start:end]
    spread, impurity, size = tally_node(members, rows, s, centred, sums, NODE)
    if impurity <= 0 or sums[NODE, COUNT] < 2 * s.min_leaf:
        return -1
    tie, entropy, by_ratio = TIE * impurity, uses_entropy(s.criterion), s.criterion == GAIN_RATIO
    least = s.min_leaf
    if by_ratio:  # C4.5's rule, which keeps the ratio from favouring slivers
        least = max(least, min(25.0, 0.1 * sums[NODE, COUNT] / s.n_classes))

    for column in range(len(place)):
        found[column, GAIN] = NONE
    best, done = NONE, len(flag_columns) if s.criterion == SQUARED_ERROR and least <= 1 else 0
    if done:
        total = sums[NODE, WEIGHT]
        best = search_flags(
            members, flags, flag_columns, values, centred, work.words, work.amounts, total, found
        )
    if codes.shape[1] > done:
        count_values(members, codes, done, rows, s, centred, histogram)
    for column in range(len(place)):
        j = place[column]
        if counted[column] and j < done:
            continue
        if counted[column]:
            present[column] = read_histogram(histogram, j, slots[j], s, table, ranks)
        elif categorical[column]:
            present[column] = read_runs(keys[j, start:end], rows, s, centred, table, ranks)
        else:
            to_beat = -np.inf if by_ratio or best < 0 else best - tie
            sorted_keys = keys[j, start:end]
            search_sorted(
                sorted_keys, X, rows, s, centred, sums, least, tie, to_beat, found, column
            )
            if by_ratio:
                found[column, TRIED] = thresholds_tried(sorted_keys, rows.copies, least)
        if categorical[column]:
            if present[column] > 1:
                _search_categories(column, s, work, tie, spread, size)
        elif counted[column] and present[column] > 1:
            search_table(
                table, ranks, present[column], values, j, sums, entropy, least, tie, found, column
            )
        best = max(best, found[column, GAIN])

    if by_ratio:
        best, tie = _gains_to_ratios(categorical, found, sums), TIE
    chosen, widest = -1, -1.0
    for column in range(len(place)):
        if found[column, GAIN] >= max(0.0, best - tie):
            gap = (
                1.0
                if categorical[column]
                else (found[column, HIGH] - found[column, LOW]) / extent[column]
            )
            if min(gap, 1.0) > widest * (1 + 1e-9):
                chosen, widest = column, min(gap, 1.0)
    if chosen >= 0 and not (categorical[chosen] or counted[chosen]):
        found[chosen, TRIED] = thresholds_tried(keys[place[chosen], start:end], rows.copies, least)
    return chosen


@merged_step
def _search_categories(
    column: int, s: Settings, work: Scratch, tie: float, spread: float, size: float
) -> None:
    table, ranks, branch, sums, found = work.table, work.ranks, work.branch, work.sums, work.found
    present, entropy = work.present[column], uses_entropy(s.criterion)
    share = credit(table, present, sums, spread, size) if work.extent[column] > MANY_VALUES else 1.0
    if share <= 0:
        return
    if s.multiway:
        gain = search_multiway(
            table, ranks, present, sums, entropy, s.min_leaf, tie, branch, work.branches
        )
    elif present <= MOST_TO_ENUMERATE and (s.n_classes > 2 or s.min_leaf > 1):
        gain = search_all_subsets(table, present, sums, entropy, s.min_leaf, tie, branch)
    else:
        gain = search_ordered_subsets(
            table, present, sums, entropy, s.min_leaf, tie, branch, work.means, work.order
        )
    if gain < 0:
        return
    found[column, GAIN] = gain * share
    found[column, TRIED] = 0.0 if s.multiway else present - 1 + np.log2(1 - 0.5 ** (present - 1))
    if s.criterion == GAIN_RATIO:
        found[column, INFORMATION] = split_information(
            table, present, branch, sums[NODE, WEIGHT], work.means
        )
    for i in range(present):
        work.levels[work.level_start[column] + i, 0] = ranks[i]
        work.levels[work.level_start[column] + i, 1] = branch[i]


@step
def _gains_to_ratios(categorical: np.ndarray, found: np.ndarray, sums: np.ndarray) -> float:
    """C4.5's choice (Quinlan, 1996): a threshold pays for the bits that name it, and of the
    columns with at least the average gain, the highest gain ratio wins. Returns that ratio."""
    total = sums[NODE, WEIGHT]
    gains, rivals = 0.0, 0
    for column in range(len(found)):
        if found[column, GAIN] >= 0 and not categorical[column]:
            found[column, GAIN] -= found[column, TRIED] * total / sums[NODE, COUNT]
            first = found[column, FIRST_WEIGHT]
            found[column, INFORMATION] = xlogx(total) - xlogx(first) - xlogx(total - first)
        if found[column, GAIN] >= 0:
            gains, rivals = gains + found[column, GAIN], rivals + 1
    best = 0.0
    for column in range(len(found)):
        enough = found[column, GAIN] > max(TIE * total, gains / max(1, rivals) - 1e-3 * total)
        found[column, GAIN] = found[column, GAIN] / found[column, INFORMATION] if enough else NONE
        best = max(best, found[column, GAIN])
    return best


@step
def measure_extents(c: Columns, seen: np.ndarray, extent: np.ndarray) -> None:
    """From the rows being grown on alone, so that a tree on a subset equals one fitted afresh."""
    for key in c.keys[-1]:
        for j in range(c.codes.shape[1]):
            seen[j, c.codes[np.uint32(key), j], 0] = 1
    for column in range(len(extent)):
        j, distinct, low, high = c.place[column], 0, np.inf, -np.inf
        if c.counted[column]:
            for code in range(c.slots[j] - 1):
                if seen[j, code, 0]:
                    distinct, low, high = (
                        distinct + 1,
                        min(low, c.values[j, code]),
                        c.values[j, code],
                    )
            for code in range(c.slots[j]):
                seen[j, code, 0] = 0
        else:
            keys, last = c.keys[j], c.keys.shape[1] - 1
            while last > 0 and keys[last] >> 32 == MISSING:
                last -= 1
            low, high, distinct = (
                c.X[np.uint32(keys[0]), column],
                c.X[np.uint32(keys[last]), column],
                1,
            )
            for i in range(last if c.categorical[column] else 0):
                distinct += keys[i] >> 32 != keys[i + 1] >> 32
        extent[column] = distinct if c.categorical[column] else high - low
