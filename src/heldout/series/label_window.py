"""Finding that each label sums up a window of periods, as "an event within 30 days" does."""

import numpy as np

LONGEST_WINDOW, MOST_CHANGES = 400, 200_000
LEAST_REVERSAL = 0.15
"""The correlation of changes one window apart is -0.5 for a sum, and less for "any event"."""
STANDS_OUT = 2
"""Seasons also reverse changes, but at many lags. A window's must be so many times any other."""
FEWEST_RUNS, SHARE_OF_RUNS = 10, 0.4


def window_by_reversal(values: np.ndarray, series: np.ndarray, n_periods: int) -> int | None:
    """Return the one lag at which the changes of the values clearly reverse, if there is one.

    They are in the order of series and then of time. From one time to the next, a target that sums
    up a window changes by what enters it, and changes back when that leaves: one window later.
    """
    follows = np.diff(series) == 0
    changes, own = np.diff(values)[follows][:MOST_CHANGES], series[1:][follows][:MOST_CHANGES]
    longest = min(LONGEST_WINDOW, n_periods // 2, len(changes))
    if longest < 4 or not np.ptp(changes):
        return None
    changes = changes - changes.mean()
    correlations = np.array(
        [changes[lag:] @ (changes[:-lag] * (own[lag:] == own[:-lag])) for lag in range(1, longest)]
    ) / (changes @ changes)
    place = 1 + int(correlations[1:].argmin())  # any noise reverses at a lag of 1
    others = np.abs(np.delete(correlations, [0, place])).max()
    by_chance = 4.5 * np.sqrt((1 + 2 * correlations[0] ** 2) / len(changes))
    least = max(LEAST_REVERSAL, by_chance, STANDS_OUT * others)
    return place + 1 if -correlations[place] > least else None


def window_by_runs(values: np.ndarray, series: np.ndarray, periods: np.ndarray) -> int | None:
    """Return the length that most runs of one of two values have, if hardly any is shorter.

    That shows a window before an event that ends its series, where no change is ever reversed.
    """
    begins_series = np.diff(series, prepend=-1) != 0
    firsts = np.flatnonzero(begins_series | (np.diff(values, prepend=0) != 0))
    lasts = np.append(firsts[1:], len(values)) - 1
    is_whole = ~begins_series[firsts] & (periods[lasts] < periods.max())
    windows = []
    for value in (0, 1):
        lengths = (periods[lasts] - periods[firsts] + 1)[is_whole & (values[firsts] == value)]
        if len(lengths) >= FEWEST_RUNS:
            shortest = int(np.quantile(lengths, 0.1, method="lower"))
            if shortest > 1 and np.mean(lengths == shortest) >= SHARE_OF_RUNS:
                windows.append(shortest)
    return min(windows, default=None)
