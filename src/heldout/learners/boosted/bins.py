"""Cutting each column into a few bins, which are all that a boosted tree sees of it."""

from dataclasses import dataclass

import numpy as np

MOST_BINS = 253
MOST_LEVELS = 62
"""Of a category. Rarer ones share a last bin, which is never tested."""
SAMPLE = 50_000
"""Rows that the edges are taken from."""


@dataclass(frozen=True, eq=False)
class Bins:
    """The values that each bin of each column holds, as arrays of columns by bins."""

    lowest: np.ndarray
    highest: np.ndarray
    counts: np.ndarray
    """For each column, how many bins can be tested, besides that of the gaps."""
    is_category: np.ndarray
    has_gaps: np.ndarray
    usual: np.ndarray
    """The bin of each column's median. If training had no gaps, a new one counts as that."""
    of_rows: np.ndarray
    """Columns by rows."""


def find_bins(matrix: np.ndarray, is_category: np.ndarray, most_bins: int) -> Bins:
    """Give a category a bin for each level, and cut a column of numbers at its quantiles."""
    n_rows, width = matrix.shape
    lowest = np.full((width, max(most_bins, MOST_LEVELS) + 2), np.inf)
    highest = -lowest
    counts, usual = np.zeros((2, width), dtype=np.int64)
    has_gaps = np.zeros(width, dtype=bool)
    of_rows = np.empty((width, n_rows), dtype=np.uint8)
    for j in range(width):
        values = np.ascontiguousarray(matrix[:, j])
        is_gap = np.isnan(values)
        has_gaps[j] = is_gap.any()
        known = values[~is_gap] if has_gaps[j] else values
        if is_category[j]:
            low = high = _frequent_levels(known)
            bins = _bins_of_levels(values, low)
        else:
            ordered = np.sort(known[:: max(1, len(known) // SAMPLE)])
            edges = _edges(ordered, most_bins)
            low, high = np.append(-np.inf, np.nextafter(edges, np.inf)), np.append(edges, np.inf)
            bins = 1 + np.searchsorted(edges, values)
            usual[j] = 1 + np.searchsorted(edges, ordered[len(ordered) // 2]) if len(known) else 0
        counts[j] = len(low)
        lowest[j, 1 : 1 + len(low)], highest[j, 1 : 1 + len(low)] = low, high
        of_rows[j] = np.where(is_gap, 0, bins) if has_gaps[j] else bins
    return Bins(lowest, highest, counts, is_category, has_gaps, usual, of_rows)


def _edges(ordered: np.ndarray, most_bins: int) -> np.ndarray:
    """Return the largest value of each bin but the last. Each lies between two distinct values."""
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) >= most_bins:
        quantiles = np.arange(1, most_bins) * len(ordered) / most_bins - 1
        nearest = np.searchsorted(steps, quantiles).clip(max=len(steps) - 1)
        steps = steps[np.unique(nearest)]
    below, above = ordered[steps], ordered[steps + 1]
    middle = below / 2 + above / 2
    return np.where(middle < above, middle, below)


def _frequent_levels(codes: np.ndarray) -> np.ndarray:
    counts = np.bincount(codes[codes >= 0].astype(int))
    most_frequent = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
    return np.sort(most_frequent).astype(float)


def _bins_of_levels(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    place = np.searchsorted(levels, codes)
    is_listed = np.append(levels, np.nan)[place] == codes
    return 1 + np.where(is_listed, place, len(levels))
