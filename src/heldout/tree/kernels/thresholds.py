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
    Rows,
    Settings,
)
from heldout.tree.kernels.tallies import add, clear, purity, uses_entropy, xlogx

# NumPy integers, since Numba would compile a function again for each plain one that it is passed.
NODE, LEFT, RIGHT = np.arange(3)


@inlined_step
def all_right(sums: np.ndarray) -> None:
    for k in range(sums.shape[1]):
        sums[LEFT, k], sums[RIGHT, k] = 0.0, sums[NODE, k]


@inlined_step
def move_left(sums: np.ndarray, table: np.ndarray, row: int, sign: float) -> None:
    add(sums, LEFT, table, row, sign)
    add(sums, RIGHT, table, row, -sign)


@inlined_step
def gain_of(sums: np.ndarray, entropy: bool, least: float) -> float:
    if min(sums[LEFT, COUNT], sums[RIGHT, COUNT]) < least or sums[RIGHT, WEIGHT] <= 0:
        return NONE
    gain = purity(sums, LEFT, entropy) + purity(sums, RIGHT, entropy) - purity(sums, NODE, entropy)
    return max(gain, 0.0)


@step
def search_table(
    table: np.ndarray,
    ranks: np.ndarray,
    present: int,
    values: np.ndarray,
    j: int,
    sums: np.ndarray,
    entropy: bool,
    least: float,
    tie: float,
    found: np.ndarray,
    column: int,
) -> None:
    """For a counted column, from the tally of each value."""
    missing, tried = int(ranks[present - 1] == MISSING), 0.0
    for missing_left in range(missing + 1):
        all_right(sums)
        if missing_left:
            move_left(sums, table, present - 1, 1.0)
        for i in range(present - 1 - missing_left):
            move_left(sums, table, i, 1.0)
            gain = gain_of(sums, entropy, least)
            tried += gain >= 0
            if gain >= 0 and (found[column, GAIN] < 0 or gain > found[column, GAIN] + tie):
                found[column, GAIN], found[column, CUT] = gain, ranks[i]
                found[column, LOW] = values[j, ranks[i]]
                found[column, HIGH] = np.inf if ranks[i + 1] == MISSING else values[j, ranks[i + 1]]
                found[column, MISSING_BRANCH] = 1 - missing_left if missing else NONE
                found[column, FIRST_WEIGHT] = sums[LEFT, WEIGHT]
    found[column, TRIED] = np.log2(tried)


@step
def search_sorted(
    keys: np.ndarray,
    X: np.ndarray,
    rows: Rows,
    s: Settings,
    centred: np.ndarray,
    sums: np.ndarray,
    least: float,
    tie: float,
    to_beat: float,
    found: np.ndarray,
    column: int,
) -> None:
    """For a sorted column. Gains of ``to_beat`` or less are of no interest."""
    known = len(keys)
    while known > 0 and keys[known - 1] >> 32 == MISSING:
        known -= 1
    for missing_left in range(1 + (0 < known < len(keys))):
        end = known if missing_left else len(keys)
        first, last = _allowed(keys, end, rows.copies, least)
        if s.criterion == SQUARED_ERROR:
            total = sums[NODE, WEIGHT]
            at, gain, left = _scan_means(
                keys, first, last, end, centred, total, to_beat / total, tie / total
            )
            gain *= total
        else:
            entropy = uses_entropy(s.criterion)
            at, gain, left = _scan_classes(
                keys, first, last, end, rows, entropy, sums, to_beat, tie
            )
        if at >= 0:
            to_beat = gain + tie
            found[column, GAIN], found[column, CUT] = max(gain, 0.0), keys[at] >> 32
            found[column, LOW] = X[np.uint32(keys[at]), column]
            found[column, HIGH] = np.inf if at + 1 == known else X[np.uint32(keys[at + 1]), column]
            found[column, MISSING_BRANCH] = 1 - missing_left if known < len(keys) else NONE
            found[column, FIRST_WEIGHT] = left


@step
def thresholds_tried(keys: np.ndarray, count: np.ndarray, least: float) -> float:
    """As log2, for a sorted column. With missing cells, each is tried twice."""
    first, last = _allowed(keys, len(keys), count, least)
    changes = 0.0
    for i in range(first, last):
        changes += keys[i] >> 32 != keys[i + 1] >> 32
    return np.log2(changes) + (keys[-1] >> 32 == MISSING and changes > 1)


@step
def _allowed(keys: np.ndarray, end: int, count: np.ndarray, least: float) -> tuple[int, int]:
    """The range of positions after which a cut leaves enough rows on both sides.

    Rows from ``end`` on start out on the left.
    """
    first, left = 0, 0.0
    for i in range(end, len(keys)):
        left += count[np.uint32(keys[i])]
    last, right = end - 1, 0.0
    if least <= 1:
        return first, last
    while first < end and left + count[np.uint32(keys[first])] < least:
        left += count[np.uint32(keys[first])]
        first += 1
    while last > 0 and right + count[np.uint32(keys[last])] < least:
        right += count[np.uint32(keys[last])]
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
    """With a centred target the gain is proportional to sum² / (left weight × right weight).

    The test is multiplied out, so that a division happens only when a better cut is found.
    """
    at, best, best_left, centred_sum, left = -1, 0.0, 0.0, 0.0, 0.0
    for i in range(end, len(keys)):
        row = np.uint32(keys[i])
        centred_sum, left = centred_sum + centred[row, 0], left + centred[row, 1]
    for i in range(last):
        row = np.uint32(keys[i])
        centred_sum, left = centred_sum + centred[row, 0], left + centred[row, 1]
        square, product = centred_sum * centred_sum, left * (total - left)
        better = square > to_beat * product
        if better and keys[i] >> 32 != keys[i + 1] >> 32 and i >= first and product > 0:
            at, best, best_left = i, square / product, left
            to_beat = best + tie
    return at, best, best_left


@inlined_step
def _term(x: float, entropy: bool, table: np.ndarray) -> float:
    if not entropy:
        return x * x
    return table[np.uint32(x)] if len(table) else xlogx(x)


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
    """Moving a row changes one class's term on each side, so a step costs the same for any
    number of classes."""
    label, weight, table = rows.label, rows.weight, rows.xlogx
    total, before = sums[NODE, WEIGHT], purity(sums, NODE, entropy)
    clear(sums, LEFT)
    for i in range(end, len(keys)):
        sums[LEFT, label[np.uint32(keys[i])]] += weight[np.uint32(keys[i])]
    left = left_terms = right_terms = 0.0
    for k in range(sums.shape[1] - 2):
        left += sums[LEFT, k]
        left_terms += _term(sums[LEFT, k], entropy, table)
        right_terms += _term(sums[NODE, k] - sums[LEFT, k], entropy, table)
    at, best, best_left = -1, 0.0, 0.0
    for i in range(last):
        row = np.uint32(keys[i])
        k, w = label[row], weight[row]
        here, there = sums[LEFT, k], sums[NODE, k] - sums[LEFT, k]
        left_terms += _term(here + w, entropy, table) - _term(here, entropy, table)
        right_terms += _term(there - w, entropy, table) - _term(there, entropy, table)
        sums[LEFT, k], left = here + w, left + w
        if entropy:
            sides = _term(left, entropy, table) + _term(total - left, entropy, table)
            gain = left_terms + right_terms - sides - before
        else:
            gain = left_terms / left + right_terms / (total - left) - before
        if gain > to_beat and keys[i] >> 32 != keys[i + 1] >> 32 and i >= first and left < total:
            at, best, best_left, to_beat = i, gain, left, gain + tie
    return at, best, best_left
