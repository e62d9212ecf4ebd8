"""What could point to a person if a report named it: a rare value, or a row's own label."""

import numpy as np
import pandas as pd

from heldout.errors import FILE_ROW

FEWEST_ROWS = 5
SMALLEST_SHARE = 0.05
RARE = "(rare)"
"""The level that stands for all rare ones of a column."""


def are_rare(codes: np.ndarray, n_values: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Return for each value whether under five rows hold it, and under a twentieth of all rows.

    ``codes`` numbers each row's value from 0, with -1 for a gap. The rows of one group count as
    one, since a value that only one patient has names that patient, however many visits there are.
    The share lets a table of a dozen rows keep its levels.
    """
    n_units = len(codes)
    if groups is not None:
        _, groups = np.unique(groups, return_inverse=True)
        n_units = int(groups.max(initial=0)) + 1
        codes = np.unique(codes.astype(np.int64) * n_units + groups) // n_units
    counts = np.bincount(codes[codes >= 0], minlength=n_values)
    return counts < fewest_to_name(n_units)


def fewest_to_name(n_rows: int) -> float:
    """Return how many of so many rows must hold a value before it is named."""
    return min(FEWEST_ROWS, SMALLEST_SHARE * n_rows)


def only_counts_rows(index: pd.Index) -> bool:
    """Whether the labels of an index are row numbers or times, and not such as customers' ids."""
    is_plain_number = index.dtype.kind in "iu" and index.name in (None, FILE_ROW)
    return is_plain_number or isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def row_in_words(index: pd.Index, row: int, kept: np.ndarray | None = None) -> str:
    """Name a row in a message. ``kept`` has each row's position in the input, if some are gone."""
    if only_counts_rows(index):
        return str(index[row])
    return f"iloc[{row if kept is None else kept[row]}]"
