"""The best threshold of a numeric column.

Missing cells are tried on the right, where they sort, and then on the left. Of equal gains the
lowest threshold wins. ``sums`` is scratch space whose row ``NODE`` tallies the node.
"""

import numpy as np

from heldout.compiled import inlined_step, step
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
    KernelOptions,
    Rows,
    rank_of,
    row_of,
)
from heldout.tree.kernels.tallies import add, clear, purity, uses_entropy, xlogx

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
    by_value: np.ndarray,
    ranks: np.ndarray,
    n_values: int,
    values: np.ndarray,
    j: int,
    sums: np.ndarray,
    entropy: bool,
    min_leaf: float,
    tie: float,
    candidates: np.ndarray,
    column: int,
) -> None:
    """Write the candidate of a counted column, from the tally of each of its values."""
    has_missing = ranks[n_values - 1] == MISSING
    n_tried = 0.0
    for missing_left in range(2 if has_missing else 1):
        put_all_right(sums)
        if missing_left:
            move_left(sums, by_value, n_values - 1, 1.0)
        for i in range(n_values - 1 - missing_left):
            move_left(sums, by_value, i, 1.0)
            gain = gain_of(sums, entropy, min_leaf)
            if not gain >= 0:
                continue
            n_tried += 1
            if candidates[column, GAIN] < 0 or gain > candidates[column, GAIN] + tie:
                above = ranks[i + 1]
                candidates[column, GAIN] = gain
                candidates[column, CUT] = ranks[i]
                candidates[column, LOW] = values[j, ranks[i]]
                candidates[column, HIGH] = np.inf if above == MISSING else values[j, above]
                candidates[column, MISSING_BRANCH] = 1 - missing_left if has_missing else NONE
                candidates[column, FIRST_WEIGHT] = sums[LEFT, WEIGHT]
    candidates[column, TRIED] = np.log2(n_tried)


@step
def search_sorted(
    keys: np.ndarray,
    X: np.ndarray,
    rows: Rows,
    options: KernelOptions,
    centred: np.ndarray,
    sums: np.ndarray,
    min_leaf: float,
    tie: float,
    to_beat: float,
    candidates: np.ndarray,
    column: int,
) -> None:
    """Write the candidate of a sorted column, if it gains more than ``to_beat``."""
    n_known = len(keys)
    while n_known > 0 and rank_of(keys[n_known - 1]) == MISSING:
        n_known -= 1
    has_missing = n_known < len(keys)
    for missing_left in range(2 if has_missing and n_known > 0 else 1):
        end = n_known if missing_left else len(keys)
        first, last = _allowed_cuts(keys, end, rows.copies, min_leaf)
        if options.criterion == SQUARED_ERROR:
            total = sums[NODE, WEIGHT]
            at, gain, left_weight = _scan_means(
                keys, first, last, end, centred, total, to_beat / total, tie / total
            )
            gain *= total
        else:
            entropy = uses_entropy(options.criterion)
            at, gain, left_weight = _scan_classes(
                keys, first, last, end, rows, entropy, sums, to_beat, tie
            )
        if at >= 0:
            to_beat = gain + tie
            above = np.inf if at + 1 == n_known else X[row_of(keys[at + 1]), column]
            candidates[column, GAIN] = max(gain, 0.0)
            candidates[column, CUT] = rank_of(keys[at])
            candidates[column, LOW] = X[row_of(keys[at]), column]
            candidates[column, HIGH] = above
            candidates[column, MISSING_BRANCH] = 1 - missing_left if has_missing else NONE
            candidates[column, FIRST_WEIGHT] = left_weight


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
    keys: np.ndarray,
    first: int,
    last: int,
    end: int,
    rows: Rows,
    entropy: bool,
    sums: np.ndarray,
    to_beat: float,
    tie: float,
) -> tuple[int, float, float]:
    """Return the position (or -1), gain and left weight of the best cut under Gini or entropy.

    Moving a row changes one class's term on each side, so a step costs the same for any number of
    classes.
    """
    label, weight, lookup = rows.label, rows.weight, rows.xlogx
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
