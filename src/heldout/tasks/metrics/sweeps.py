"""Compiled sweeps down the rows in order of falling score, for all draws at once.

The rows are sorted once. The inner loops run across the draws, which the processor does several
at a time. ``ends[i]`` says what ends at row ``i``: nothing, a run of tied scores, or a fold.
``counts[unit[i]]`` says how often the row counts in each draw.
"""

import numpy as np

from heldout.compiled import kernel, merged_step

TIE_GOES_ON, TIE_ENDS, FOLD_ENDS = range(3)


@merged_step
def _add(total: np.ndarray, weight: float, counts: np.ndarray) -> None:
    for draw in range(len(total)):
        total[draw] += weight * counts[draw]


@kernel
def ordered_pairs(
    positive: np.ndarray, weight: np.ndarray, unit: np.ndarray, ends: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight of the positive-negative pairs that are in the right order, and of all.

    A tie counts as half.
    """
    n_draws = counts.shape[1]
    ordered, pairs = np.zeros(n_draws), np.zeros(n_draws)
    positives, negatives = np.zeros(n_draws), np.zeros(n_draws)  # so far in this fold
    tied_positive, tied_negative = np.zeros(n_draws), np.zeros(n_draws)
    in_tie = False
    for i in range(len(ends)):
        w, times = weight[i], counts[unit[i]]
        if in_tie or ends[i] == TIE_GOES_ON:
            _add(tied_positive if positive[i] else tied_negative, w, times)
            in_tie = ends[i] == TIE_GOES_ON
            if not in_tie:
                for draw in range(n_draws):
                    ranked_higher = positives[draw] + tied_positive[draw] / 2
                    ordered[draw] += tied_negative[draw] * ranked_higher
                    positives[draw] += tied_positive[draw]
                    negatives[draw] += tied_negative[draw]
                tied_positive[:], tied_negative[:] = 0, 0
        elif positive[i]:
            _add(positives, w, times)
        else:
            for draw in range(n_draws):
                ordered[draw] += w * times[draw] * positives[draw]
                negatives[draw] += w * times[draw]
        if ends[i] == FOLD_ENDS:
            for draw in range(n_draws):
                pairs[draw] += positives[draw] * negatives[draw]
            positives[:], negatives[:] = 0, 0
    return ordered, pairs


@kernel
def summed_precision(
    positive: np.ndarray, weight: np.ndarray, unit: np.ndarray, ends: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted sum of the precision at each positive row, and those rows' weight."""
    n_draws = counts.shape[1]
    summed, all_positives = np.zeros(n_draws), np.zeros(n_draws)
    positives, all_rows = np.zeros(n_draws), np.zeros(n_draws)  # in this fold, from this score up
    tied = np.zeros(n_draws)  # the positives at this score, which are not yet counted
    pending = False
    for i in range(len(ends)):
        _add(tied if positive[i] else all_rows, weight[i], counts[unit[i]])
        pending |= positive[i]
        if pending and ends[i] != TIE_GOES_ON:
            for draw in range(n_draws):
                positives[draw] += tied[draw]
                all_rows[draw] += tied[draw]
                summed[draw] += tied[draw] * positives[draw] / max(all_rows[draw], 1e-300)
                tied[draw] = 0
            pending = False
        if ends[i] == FOLD_ENDS:
            all_positives += positives
            positives[:], all_rows[:] = 0, 0
    return summed, all_positives


@kernel
def lower_among_later(place: np.ndarray, rank: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return for each row the weight of the rows with a later place and a lower rank.

    An equal rank counts as half. The rows come sorted by their places, and ranks are below their
    number. The later rows' weights are kept by rank in a Fenwick (1994) tree.
    """
    n_rows = len(place)
    lower, tree, at_rank = np.zeros(n_rows), np.zeros(n_rows + 1), np.zeros(n_rows)
    first_in_tree = n_rows
    for row in range(n_rows - 1, -1, -1):
        while place[first_in_tree - 1] > place[row]:
            first_in_tree -= 1
            at_rank[rank[first_in_tree]] += weight[first_in_tree]
            node = rank[first_in_tree] + 1
            while node <= n_rows:
                tree[node] += weight[first_in_tree]
                node += node & -node
        lower[row], node = at_rank[rank[row]] / 2, rank[row]
        while node > 0:
            lower[row] += tree[node]
            node -= node & -node
    return lower
