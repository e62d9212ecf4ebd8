"""The best split of a node: each column's best, and then the best of those."""

import numpy as np

from heldout.compiled import inlined_step, merged_step, step
from heldout.tree.kernels.categories import (
    search_all_subsets,
    search_multiway,
    search_ordered_subsets,
    share_beyond_chance,
    split_information,
)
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
    KernelOptions,
    Node,
    Rows,
    Scratch,
    rank_of,
    row_of,
)
from heldout.tree.kernels.tallies import (
    count_values,
    read_histogram,
    read_runs,
    tally_node,
    uses_entropy,
    xlogx,
)
from heldout.tree.kernels.thresholds import (
    NODE,
    search_counted,
    search_flags,
    search_sorted,
    thresholds_tried,
)

MOST_TO_ENUMERATE = 10
"""Of this many categories or fewer, every subset can be tried."""
MANY_VALUES = 12
"""A categorical column with more values than this must show that its gain is not chance."""
MULTIPLIER, INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
"""Of Knuth's linear congruential generator for 64 bits."""


@merged_step
def best_column(
    start: int, end: int, columns: Columns, rows: Rows, options: KernelOptions, scratch: Scratch
) -> int:
    """Return the column to split a node on, or -1. Its split is left in ``scratch.candidates``."""
    sums, candidates = scratch.sums, scratch.candidates
    members = columns.keys[-1, start:end]
    spread, impurity, size = tally_node(members, rows, options, scratch.centred, sums, NODE)
    if impurity <= 0 or sums[NODE, COUNT] < 2 * options.min_leaf:
        return -1
    by_ratio = options.criterion == GAIN_RATIO
    tie = TIE * impurity
    min_side = options.min_leaf
    if by_ratio:  # C4.5's rule, which keeps the ratio from favouring very small branches
        min_side = max(min_side, min(25.0, 0.1 * sums[NODE, COUNT] / options.n_classes))

    entropy = uses_entropy(options.criterion)
    node = Node(start, end, sums, entropy, options.min_leaf, min_side, tie, spread, size)
    best_gain = _search_columns(node, columns, rows, options, scratch)
    if by_ratio:
        best_gain = _gains_to_ratios(columns.categorical, candidates, sums)
        tie = TIE
    least_gain = max(0.0, best_gain - tie)
    chosen = _widest_gap(candidates, least_gain, columns.categorical, scratch.extent)
    if chosen >= 0 and not (columns.categorical[chosen] or columns.counted[chosen]):
        chosen_keys = columns.keys[columns.position[chosen], start:end]
        candidates[chosen, TRIED] = thresholds_tried(chosen_keys, rows.copies, min_side)
    return chosen


@merged_step
def _search_columns(
    node: Node, columns: Columns, rows: Rows, options: KernelOptions, scratch: Scratch
) -> float:
    """Write the candidate of each column that is searched, and return the best gain.

    Columns that are drawn go on being drawn until one of them has a split.
    """
    X, categorical, counted, position, keys, codes, values, n_codes, flag_columns, _ = columns
    centred, histogram = scratch.centred, scratch.histogram
    by_value, ranks, candidates = scratch.by_value, scratch.ranks, scratch.candidates
    start, end = node.start, node.end
    members = keys[-1, start:end]
    by_ratio = options.criterion == GAIN_RATIO
    for column in range(len(position)):
        candidates[column, GAIN] = NONE

    best_gain = NONE
    draws = options.n_drawn < len(position)
    takes_short_cut = options.criterion == SQUARED_ERROR and node.min_side <= 1 and not draws
    n_flags = len(flag_columns) if takes_short_cut else 0
    if n_flags:
        best_gain = search_flags(members, columns, scratch)
    if codes.shape[1] > n_flags and not draws:
        count_values(members, codes, n_flags, codes.shape[1] - 1, rows, options, centred, histogram)

    for place in range(len(position)):
        if place >= options.n_drawn and best_gain >= 0:
            break
        column = _draw_column(place, scratch.column_order, scratch.random_state) if draws else place
        j = position[column]
        if counted[column] and j < n_flags:
            continue
        candidate = candidates[column]
        if counted[column] and draws:
            count_values(members, codes, j, j, rows, options, centred, histogram)
        if counted[column] or categorical[column]:
            if counted[column]:
                n_values = read_histogram(histogram, j, n_codes[j], options, by_value, ranks)
            else:
                n_values = read_runs(keys[j, start:end], rows, options, centred, by_value, ranks)
            scratch.n_values[column] = n_values
            if n_values < 2:
                continue
            if categorical[column]:
                _search_categories(column, node, options, scratch)
            else:
                search_counted(by_value[:n_values], ranks, values[j], node, candidate)
        else:
            # A gain ratio needs every column's gain. Otherwise only a rival of the best matters.
            to_beat = -np.inf if by_ratio or best_gain < 0 else best_gain - node.tie
            own_keys, cells = keys[j, start:end], X[:, column]
            search_sorted(own_keys, cells, rows, options, centred, node, to_beat, candidate)
            if by_ratio:
                candidate[TRIED] = thresholds_tried(own_keys, rows.copies, node.min_side)
        best_gain = max(best_gain, candidate[GAIN])
    return best_gain


@inlined_step
def _draw_column(place: int, order: np.ndarray, state: np.ndarray) -> int:
    """Swap one of the columns from ``place`` on into that place, and return it."""
    state[0] = state[0] * MULTIPLIER + INCREMENT
    uniform = (state[0] >> np.uint64(32)) / 2.0**32
    other = place + int(uniform * (len(order) - place))
    order[place], order[other] = order[other], order[place]
    return order[place]


@merged_step
def _search_categories(column: int, node: Node, options: KernelOptions, scratch: Scratch) -> None:
    """Write the candidate of a categorical column, whose tallies are in ``scratch.by_value``."""
    n_values = scratch.n_values[column]
    by_value, ranks, branch = scratch.by_value[:n_values], scratch.ranks, scratch.branch
    share = share_beyond_chance(by_value, node) if scratch.extent[column] > MANY_VALUES else 1.0
    if share <= 0:
        return

    if options.multiway:
        gain = search_multiway(by_value, ranks, node, branch, scratch.by_branch)
    elif n_values <= MOST_TO_ENUMERATE and options.tries_subsets:
        gain = search_all_subsets(by_value, node, branch)
    else:
        gain = search_ordered_subsets(by_value, node, branch, scratch.means, scratch.order)
    if gain < 0:
        return

    candidate = scratch.candidates[column]
    candidate[GAIN] = gain * share
    if options.multiway:
        candidate[TRIED] = 0.0
    else:  # log2(2 ** (n_values - 1) - 1), in a form that cannot overflow
        candidate[TRIED] = n_values - 1 + np.log2(1 - 0.5 ** (n_values - 1))
    if options.criterion == GAIN_RATIO:
        total = node.sums[NODE, WEIGHT]
        candidate[INFORMATION] = split_information(by_value, branch, total, scratch.means)
    for i in range(n_values):
        scratch.levels[scratch.level_start[column] + i, 0] = ranks[i]
        scratch.levels[scratch.level_start[column] + i, 1] = branch[i]


@step
def _gains_to_ratios(categorical: np.ndarray, candidates: np.ndarray, sums: np.ndarray) -> float:
    """Replace each candidate's gain by its gain ratio, and return the highest.

    As in C4.5 (Quinlan, 1996), a threshold pays for the bits that name it, and only the columns
    with at least the average gain compete.
    """
    total = sums[NODE, WEIGHT]
    summed_gain = 0.0
    n_splits = 0
    for column in range(len(candidates)):
        if candidates[column, GAIN] >= 0 and not categorical[column]:
            candidates[column, GAIN] -= candidates[column, TRIED] * total / sums[NODE, COUNT]
            first = candidates[column, FIRST_WEIGHT]
            candidates[column, INFORMATION] = xlogx(total) - xlogx(first) - xlogx(total - first)
        if candidates[column, GAIN] >= 0:
            summed_gain += candidates[column, GAIN]
            n_splits += 1
    least_gain = max(TIE * total, summed_gain / max(1, n_splits) - 1e-3 * total)
    best_ratio = 0.0
    for column in range(len(candidates)):
        if candidates[column, GAIN] > least_gain:
            candidates[column, GAIN] /= candidates[column, INFORMATION]
        else:
            candidates[column, GAIN] = NONE
        best_ratio = max(best_ratio, candidates[column, GAIN])
    return best_ratio


@step
def _widest_gap(
    candidates: np.ndarray, least_gain: float, categorical: np.ndarray, extent: np.ndarray
) -> int:
    """Of the columns that gain enough, return the one whose two sides lie farthest apart, or -1.

    The gap is a share of the column's range, and categories count as the widest.
    """
    chosen = -1
    widest = -1.0
    for column in range(len(candidates)):
        if candidates[column, GAIN] >= least_gain:
            gap = 1.0
            if not categorical[column]:
                distance = candidates[column, HIGH] - candidates[column, LOW]
                gap = min(distance / extent[column], 1.0)
            if gap > widest * (1 + 1e-9):
                chosen = column
                widest = gap
    return chosen


@step
def measure_extents(columns: Columns, histogram: np.ndarray, extent: np.ndarray) -> None:
    """Write each numeric column's range, and each categorical column's number of categories.

    Only the rows being grown on count, so that a tree on a subset equals one fitted afresh. The
    empty histogram marks the codes that occur, and is left empty.
    """
    for key in columns.keys[-1]:
        for j in range(columns.codes.shape[1]):
            histogram[j, columns.codes[row_of(key), j], 0] = 1
    for column in range(len(extent)):
        j = columns.position[column]
        low, high = np.inf, -np.inf
        n_distinct = 0
        if columns.counted[column]:
            for code in range(columns.n_codes[j] - 1):
                if histogram[j, code, 0]:
                    n_distinct += 1
                    low = min(low, columns.values[j, code])
                    high = columns.values[j, code]
            for code in range(columns.n_codes[j]):
                histogram[j, code, 0] = 0
        else:
            keys = columns.keys[j]
            last = len(keys) - 1
            while last > 0 and rank_of(keys[last]) == MISSING:
                last -= 1
            low = columns.X[row_of(keys[0]), column]
            high = columns.X[row_of(keys[last]), column]
            if columns.categorical[column]:
                n_distinct = 1
                for i in range(last):
                    n_distinct += rank_of(keys[i]) != rank_of(keys[i + 1])
        extent[column] = n_distinct if columns.categorical[column] else high - low
