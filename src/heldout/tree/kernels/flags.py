"""A short cut for numeric columns with two values, under squared error or two-class Gini.

Such columns are bits of a word. A node's words show at once which columns still vary in it, and
each of those takes one pass that the processor does several rows at a time.
"""

import numpy as np

from heldout.compiled import reordering_step, step
from heldout.tree.kernels.layout import CUT, GAIN, HIGH, LOW, MISSING_BRANCH, TRIED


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
    found: np.ndarray,
) -> float:
    """Write the candidate of each flag that varies, and return the best gain."""
    best, size = -1.0, len(members)
    for word in range(flags.shape[1]):
        anywhere, everywhere = 0, -1
        for i in range(size):
            row = np.uint32(members[i])
            words[i], amounts[0, i], amounts[1, i] = (
                flags[row, word],
                centred[row, 0],
                centred[row, 1],
            )
            anywhere, everywhere = anywhere | words[i], everywhere & words[i]
        for bit in range(min(64, len(flag_columns) - 64 * word)):
            if (anywhere ^ everywhere) >> bit & 1:
                centred_sum, weight = _sums_where_set(words, amounts, size, 1 << bit)
                j = 64 * word + bit
                column = flag_columns[j]
                gain = (
                    centred_sum**2 * total / (weight * (total - weight)) if weight < total else 0.0
                )
                found[column, GAIN], found[column, CUT], found[column, MISSING_BRANCH] = gain, 0, -1
                found[column, LOW], found[column, HIGH] = values[j, 0], values[j, 1]
                found[column, TRIED], best = 0.0, max(best, gain)
    return best


@reordering_step
def _sums_where_set(
    words: np.ndarray, amounts: np.ndarray, size: int, mask: int
) -> tuple[float, float]:
    centred_sum = weight = 0.0
    for i in range(size):
        is_set = np.float64(words[i] & mask != 0)
        centred_sum += is_set * amounts[0, i]
        weight += is_set * amounts[1, i]
    return centred_sum, weight
