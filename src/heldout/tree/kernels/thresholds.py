"""The best threshold of a numeric column.

Missing cells are tried on the right, where they sort, and then on the left. Of equal gains the
lowest threshold wins. ``sums`` is scratch space whose row ``NODE`` tallies the node.
"""

import numpy as np

from heldout.compiled import inlined_step, merged_step, reordering_step, step
from heldout.tree.kernels.layout import (
    COUNT,
    CUT,
    FIRST_WEIGHT,
    GAIN,
    HIGH,
    LOW,
    MISSING,
    MISSING_BRANCH,
    NONE,
    SQUARED_ERROR,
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
from heldout.tree.kernels.tallies import add, clear, purity, xlogx

# NumPy integers, since Numba would compile a function again for each plain one that it is passed.
NODE, LEFT, RIGHT = np.arange(3)


@inlined_step
def put_all_right(sums: np.ndarray) -> None:
    """Start a search with all the node's rows on the right."""
    for k in range(sums.shape[1]):
        sums[LEFT, k] = 0.0
        sums[RIGHT, k] = sums[NODE, k]


@inlined_step
def move_left(sums: np.ndarray, by_value: np.ndarray, i: int, sign: float) -> None:
    """Move the rows of value ``i`` to the left, or back to the right if ``sign`` is -1."""
    add(sums, LEFT, by_value, i, sign)
    add(sums, RIGHT, by_value, i, -sign)


@inlined_step
def gain_of(sums: np.ndarray, entropy: bool, min_leaf: float) -> float:
    """Return the gain of the split in ``sums``, or ``NONE`` if a side has too few rows."""
    if min(sums[LEFT, COUNT], sums[RIGHT, COUNT]) < min_leaf or sums[RIGHT, WEIGHT] <= 0:
        return NONE
    gain = purity(sums, LEFT, entropy) + purity(sums, RIGHT, entropy) - purity(sums, NODE, entropy)
    return max(gain, 0.0)


@step
def search_counted(
    by_value: np.ndarray, ranks: np.ndarray, values: np.ndarray, node: Node, candidate: np.ndarray
) -> None:
    """Write the candidate of a counted column, from the tally of each of its values."""
    n_values, sums = len(by_value), node.sums
    has_missing = ranks[n_values - 1] == MISSING
    n_tried = 0.0
    for missing_left in range(2 if has_missing else 1):
        put_all_right(sums)
        if missing_left:
            move_left(sums, by_value, n_values - 1, 1.0)
        for i in range(n_values - 1 - missing_left):
            move_left(sums, by_value, i, 1.0)
            gain = gain_of(sums, node.entropy, node.min_side)
            if not gain >= 0:
                continue
            n_tried += 1
            if candidate[GAIN] < 0 or gain > candidate[GAIN] + node.tie:
                above = ranks[i + 1]
                candidate[GAIN] = gain
                candidate[CUT] = ranks[i]
                candidate[LOW] = values[ranks[i]]
                candidate[HIGH] = np.inf if above == MISSING else values[above]
                candidate[MISSING_BRANCH] = 1 - missing_left if has_missing else NONE
                candidate[FIRST_WEIGHT] = sums[LEFT, WEIGHT]
    candidate[TRIED] = np.log2(n_tried)


@step
def search_sorted(
    keys: np.ndarray,
    cells: np.ndarray,
    rows: Rows,
    options: KernelOptions,
    centred: np.ndarray,
    node: Node,
    to_beat: float,
    candidate: np.ndarray,
) -> None:
    """Write the candidate of a sorted column, if it gains more than ``to_beat``."""
    n_known = len(keys)
    while n_known > 0 and rank_of(keys[n_known - 1]) == MISSING:
        n_known -= 1
    has_missing = n_known < len(keys)
    for missing_left in range(2 if has_missing and n_known > 0 else 1):
        end = n_known if missing_left else len(keys)
        first, last = _allowed_cuts(keys, end, rows.copies, node.min_side)
        if options.criterion == SQUARED_ERROR:
            total = node.sums[NODE, WEIGHT]
            at, gain, left_weight = _scan_means(
                keys, first, last, end, centred, total, to_beat / total, node.tie / total
            )
            gain *= total
        else:
            at, gain, left_weight = _scan_classes(keys, first, last, end, rows, node, to_beat)
        if at >= 0:
            to_beat = gain + node.tie
            above = np.inf if at + 1 == n_known else cells[row_of(keys[at + 1])]
            candidate[GAIN] = max(gain, 0.0)
            candidate[CUT] = rank_of(keys[at])
            candidate[LOW] = cells[row_of(keys[at])]
            candidate[HIGH] = above
            candidate[MISSING_BRANCH] = 1 - missing_left if has_missing else NONE
            candidate[FIRST_WEIGHT] = left_weight


@step
def thresholds_tried(keys: np.ndarray, copies: np.ndarray, min_leaf: float) -> float:
    """Return log2 of the number of splits that a sorted column offers."""
    first, last = _allowed_cuts(keys, len(keys), copies, min_leaf)
    n_cuts = 0.0
    for i in range(first, last):
        n_cuts += rank_of(keys[i]) != rank_of(keys[i + 1])
    bits = np.log2(n_cuts)
    if rank_of(keys[-1]) == MISSING and n_cuts > 1:
        bits += 1  # each cut is tried with the missing cells on either side
    return bits


@step
def _allowed_cuts(
    keys: np.ndarray, end: int, copies: np.ndarray, min_leaf: float
) -> tuple[int, int]:
    """Return the range of positions after which a cut leaves enough rows on both sides.

    Rows from ``end`` on start out on the left.
    """
    first, last = 0, end - 1
    if min_leaf <= 1:
        return first, last
    left = right = 0.0
    for i in range(end, len(keys)):
        left += copies[row_of(keys[i])]
    while first < end and left + copies[row_of(keys[first])] < min_leaf:
        left += copies[row_of(keys[first])]
        first += 1
    while last > 0 and right + copies[row_of(keys[last])] < min_leaf:
        right += copies[row_of(keys[last])]
        last -= 1
    return first, last


@step
def _scan_means(
    keys: np.ndarray,
    first: int,
    last: int,
    end: int,
    centred: np.ndarray,
    total: float,
    to_beat: float,
    tie: float,
) -> tuple[int, float, float]:
    """Return the position (or -1), gain and left weight of the best cut under squared error.

    With a centred target the gain is proportional to sum² / (left weight × right weight). The
    test is multiplied out, so that a division happens only when a better cut is found.
    """
    best_at = -1
    best_gain = best_left = 0.0
    centred_sum = left = 0.0
    for i in range(end, len(keys)):
        row = row_of(keys[i])
        centred_sum += centred[row, 0]
        left += centred[row, 1]
    for i in range(last):
        row = row_of(keys[i])
        centred_sum += centred[row, 0]
        left += centred[row, 1]
        square = centred_sum * centred_sum
        product = left * (total - left)
        better = square > to_beat * product
        if better and rank_of(keys[i]) != rank_of(keys[i + 1]) and i >= first and product > 0:
            best_at = i
            best_gain = square / product
            best_left = left
            to_beat = best_gain + tie
    return best_at, best_gain, best_left


@inlined_step
def _term(weight: float, entropy: bool, lookup: np.ndarray) -> float:
    """Return what a class of this weight adds to the purity of a side."""
    if not entropy:
        return weight * weight
    return lookup[np.uint32(weight)] if len(lookup) else xlogx(weight)


@step
def _scan_classes(
    keys: np.ndarray, first: int, last: int, end: int, rows: Rows, node: Node, to_beat: float
) -> tuple[int, float, float]:
    """Return the position (or -1), gain and left weight of the best cut under Gini or entropy.

    Moving a row changes one class's term on each side, so a step costs the same for any number of
    classes.
    """
    label, weight, lookup = rows.label, rows.weight, rows.xlogx
    sums, entropy, tie = node.sums, node.entropy, node.tie
    total = sums[NODE, WEIGHT]
    node_purity = purity(sums, NODE, entropy)
    clear(sums, LEFT)
    for i in range(end, len(keys)):
        row = row_of(keys[i])
        sums[LEFT, label[row]] += weight[row]
    left = left_terms = right_terms = 0.0
    for k in range(sums.shape[1] - 2):
        left += sums[LEFT, k]
        left_terms += _term(sums[LEFT, k], entropy, lookup)
        right_terms += _term(sums[NODE, k] - sums[LEFT, k], entropy, lookup)

    best_at = -1
    best_gain = best_left = 0.0
    for i in range(last):
        row = row_of(keys[i])
        k = label[row]
        w = weight[row]
        on_left = sums[LEFT, k]
        on_right = sums[NODE, k] - on_left
        left_terms += _term(on_left + w, entropy, lookup) - _term(on_left, entropy, lookup)
        right_terms += _term(on_right - w, entropy, lookup) - _term(on_right, entropy, lookup)
        sums[LEFT, k] = on_left + w
        left += w
        if entropy:
            sides = _term(left, entropy, lookup) + _term(total - left, entropy, lookup)
            gain = left_terms + right_terms - sides - node_purity
        else:
            gain = left_terms / left + right_terms / (total - left) - node_purity
        better = gain > to_beat
        if better and rank_of(keys[i]) != rank_of(keys[i + 1]) and i >= first and left < total:
            best_at = i
            best_gain = gain
            best_left = left
            to_beat = gain + tie
    return best_at, best_gain, best_left


@merged_step
def search_flags(members: np.ndarray, columns: Columns, scratch: Scratch) -> float:
    """Write the candidate of each flag that varies, and return the best gain.

    This is a short cut for numeric columns with two values, under squared error or two-class Gini.
    Such columns are bits of a word. A node's words show at once which columns still vary in it,
    and each of those takes one pass that the processor does several rows at a time.
    """
    flags, flag_columns, values = columns.flags, columns.flag_columns, columns.values
    centred, words, amounts = scratch.centred, scratch.words, scratch.amounts
    total = scratch.sums[NODE, WEIGHT]
    best_gain = NONE
    size = len(members)
    for word in range(flags.shape[1]):
        set_in_any = 0
        set_in_all = -1
        for i in range(size):
            row = row_of(members[i])
            bits = flags[row, word]
            words[i] = bits
            amounts[0, i], amounts[1, i] = centred[row, 0], centred[row, 1]
            set_in_any |= bits
            set_in_all &= bits
        varying = set_in_any ^ set_in_all
        for bit in range(min(64, len(flag_columns) - 64 * word)):
            if not (varying >> bit) & 1:
                continue
            centred_sum, weight = _sums_where_set(words, amounts, size, 1 << bit)
            gain = 0.0
            if weight < total:
                gain = centred_sum**2 * total / (weight * (total - weight))
            j = 64 * word + bit
            candidate = scratch.candidates[flag_columns[j]]
            candidate[GAIN] = gain
            candidate[CUT] = 0
            candidate[LOW] = values[j, 0]
            candidate[HIGH] = values[j, 1]
            candidate[MISSING_BRANCH] = NONE
            candidate[TRIED] = 0.0
            best_gain = max(best_gain, gain)
    return best_gain


@reordering_step
def _sums_where_set(
    words: np.ndarray, amounts: np.ndarray, size: int, mask: int
) -> tuple[float, float]:
    """Sum the centred target and the weight of the rows that have this bit set.

    The order of the additions moves a gain by far less than ``TIE``.
    """
    centred_sum = weight = 0.0
    for i in range(size):
        is_set = np.float64((words[i] & mask) != 0)
        centred_sum += is_set * amounts[0, i]
        weight += is_set * amounts[1, i]
    return centred_sum, weight
