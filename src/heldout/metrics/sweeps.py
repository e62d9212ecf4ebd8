"""Compiled sweeps down the rows in order of falling score, for all draws at once.

The rows are sorted once. The inner loops run across the draws, which the processor does several
at a time. ``ends[i]`` says what ends at row ``i``: nothing, a run of tied scores, or a fold.
"""

import numpy as np

from heldout.compiled import kernel, merged_step

TIE_ENDS, FOLD_ENDS = 1, 2


@merged_step
def _add(total: np.ndarray, weight: float, counts: np.ndarray) -> None:
    for draw in range(len(total)):
        total[draw] += weight * counts[draw]


@kernel
def ordered_pairs(
    positive: np.ndarray, weight: np.ndarray, unit: np.ndarray, ends: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of the positive-negative pairs in the right order, a tie as half, and of all."""
    draws = counts.shape[1]
    ordered, pairs = np.zeros(draws), np.zeros(draws)
    above, negatives = np.zeros(draws), np.zeros(draws)
    tied_positive, tied_negative = np.zeros(draws), np.zeros(draws)
    in_tie = False
    for i in range(len(ends)):
        w, row = weight[i], counts[unit[i]]
        if in_tie or ends[i] == 0:
            _add(tied_positive if positive[i] else tied_negative, w, row)
            in_tie = ends[i] == 0
            if not in_tie:
                for draw in range(draws):
                    ordered[draw] += tied_negative[draw] * (above[draw] + tied_positive[draw] / 2)
                    above[draw] += tied_positive[draw]
                    negatives[draw] += tied_negative[draw]
                tied_positive[:], tied_negative[:] = 0, 0
        elif positive[i]:
            _add(above, w, row)
        else:
            for draw in range(draws):
                ordered[draw] += w * row[draw] * above[draw]
                negatives[draw] += w * row[draw]
        if ends[i] == FOLD_ENDS:
            for draw in range(draws):
                pairs[draw] += above[draw] * negatives[draw]
            above[:], negatives[:] = 0, 0
    return ordered, pairs


@kernel
def summed_precision(
    positive: np.ndarray, weight: np.ndarray, unit: np.ndarray, ends: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The precision at each positive row's score, summed by weight, and the positive weight."""
    draws = counts.shape[1]
    summed, found, called, new = np.zeros(draws), np.zeros(draws), np.zeros(draws), np.zeros(draws)
    pending = False
    for i in range(len(ends)):
        _add(new if positive[i] else called, weight[i], counts[unit[i]])
        pending |= positive[i]
        if pending and ends[i] != 0:
            for draw in range(draws):
                found[draw] += new[draw]
                called[draw] += new[draw]
                summed[draw] += new[draw] * found[draw] / max(called[draw], 1e-300)
                new[draw] = 0
            pending = False
    return summed, found
