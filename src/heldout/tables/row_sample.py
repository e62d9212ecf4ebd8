"""Some rows of a grid, by which a header, units and totals are told from data.

A *position* counts the rows of a grid from 0, so it is one less than the row's number in the file.
"""

import re
from collections import Counter

import numpy as np

from heldout.tables.grid import Grid
from heldout.tables.missing import MISSING_AMONG_NUMBERS

SAMPLE_ROWS = 80
SAMPLE_COLUMNS = 200
NUMBER_OR_DATE = re.compile(r"[-+−$€£ ]*[.,]?\d[\d\s.,:/'T+-]*(?:[eE][-+]?\d+)?\s*[%€Z]?")


def looks_numeric(cell: str) -> bool:
    """Whether a cell is roughly a number or a date."""
    return len(cell) < 40 and NUMBER_OR_DATE.fullmatch(cell) is not None


def looks_missing(cell: str) -> bool:
    """Whether a cell would be missing among numbers."""
    return cell.lower() in MISSING_AMONG_NUMBERS


class RowSample:
    """The rows at some positions, and what their columns are like.

    Attributes
    ----------
    rows : dict
        The trimmed cells at each position.
    counts : list of Counter
        For each column, how many distinct rows hold each value. A repeated header counts once.
    n_used : int
        How many columns hold anything.
    numeric : list of bool
        For each column, whether it mostly looks numeric below the first third of the rows.
    """

    def __init__(self, grid: Grid, positions: np.ndarray) -> None:
        columns = [
            [cell.strip() for cell in column.take(positions).to_pylist()]
            for column in grid.columns[:SAMPLE_COLUMNS]
        ]
        self.rows = dict(zip(positions.tolist(), zip(*columns, strict=True), strict=True))
        distinct_rows = set(self.rows.values())
        self.counts = [Counter(filter(None, cells)) for cells in zip(*distinct_rows, strict=True)]
        self.n_used = sum(1 for counts in self.counts if counts)
        first_third = (len(positions) + 1) // 3
        self.numeric = [_mostly_numeric(cells[first_third:]) for cells in columns]

    def filled(self, position: int) -> dict[int, str]:
        """Return the cells of a row that are not empty, by their columns."""
        return {j: cell for j, cell in enumerate(self.rows[position]) if cell}

    def like_data(self, position: int) -> list[bool]:
        """Return for each filled cell of a row whether it is like the others in its column."""
        return [self._is_like_data(j, cell) for j, cell in self.filled(position).items()]

    def _is_like_data(self, column: int, cell: str) -> bool:
        if self.numeric[column]:
            return looks_numeric(cell) or looks_missing(cell)
        return self.counts[column][cell] > 1


def _mostly_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if not looks_missing(cell)]
    return sum(map(looks_numeric, present)) > 0.6 * len(present)
