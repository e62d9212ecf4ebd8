"""A short cut for numeric columns with two values, under squared error or two-class Gini.

Such columns are bits of a word. A node's words show at once which columns still vary in it, and
each of those takes one pass that the processor does several rows at a time.
"""

import numpy as np

from heldout.compiled import reordering_step, step
from heldout.tree.kernels.layout import CUT, GAIN, HIGH, LOW, MISSING_BRANCH, NONE, TRIED, row_of


@step
def search_flags(
    members: np.ndarray,
    flags: np.ndarray,
    flag_columns: np.ndarray,
    values: np.ndarray,
    centred: np.ndarray,
    words: np.ndarray,
    amounts: np.ndarray,
    total: float,
    candidates: np.ndarray,
) -> float:
    """Write the candidate of each flag that varies, and return the best gain."""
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
            column = flag_columns[j]
            candidates[column, GAIN] = gain
            candidates[column, CUT] = 0
            candidates[column, LOW] = values[j, 0]
            candidates[column, HIGH] = values[j, 1]
            candidates[column, MISSING_BRANCH] = NONE
            candidates[column, TRIED] = 0.0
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
