"""Holds a file's cells before their header and types are known, and samples their rows.

A *position* counts the rows of a grid from 0, so it is one less than the row's number in the file.
"""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.reading import DecimalMark
from heldout.data.reading.text_column import MISSING_AMONG_NUMBERS

SAMPLE_ROWS = 80
_SAMPLE_COLUMNS = 200
_NUMBER_OR_DATE = re.compile(r"[-+−$€£ ]*[.,]?\d[\d\s.,:/'T+-]*(?:[eE][-+]?\d+)?\s*[%€Z]?")


@dataclass(frozen=True, eq=False)
class Grid:
    """Columns of cells. They are text, unless the file stores their types."""

    columns: list[pa.Array]
    rows: np.ndarray
    """The number of each row in the file, from 1."""
    uneven: Mapping[int, int] = field(default_factory=dict)
    """The number of each row with too few or too many cells, and how many it has."""
    stored_numbers: frozenset[int] = frozenset()
    """The columns in which the file itself stored numbers, so that a point is a decimal point."""
    percentages: frozenset[int] = frozenset()
    """The columns that a workbook shows as percentages, and stores as fractions of 1."""
    default_mark: DecimalMark = DecimalMark.POINT
    """How to read 1.234 and 1,234 if nothing else in the file tells."""
    labels: Mapping[int, Mapping[Any, str]] = field(default_factory=dict)
    """The value labels of the columns that have them, from each code to its label."""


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
            for column in grid.columns[:_SAMPLE_COLUMNS]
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


def map_in_threads(function: Callable[[Any], Any], columns: Iterable[Any]) -> list[Any]:
    """Apply a function to each column, on as many threads as Arrow uses."""
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return list(threads.map(function, columns))


def grid_from_values(columns: Iterable[Iterable[Any]], rows: Iterable[int]) -> Grid:
    """Return the grid of the Python values that a workbook or JSON stores."""
    values = [list(column) for column in columns]
    with_floats = [j for j, column in enumerate(values) if float in set(map(type, column))]
    texts = [pa.array(map(_as_text, column), pa.large_string()) for column in values]
    return Grid(texts, np.fromiter(rows, int), stored_numbers=frozenset(with_floats))


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return "" if value is None else str(value)


def without(cells: pa.Array, spellings: Collection[str]) -> pa.Array:
    """Return the cells with null for those that are written as one of these."""
    if not spellings:
        return cells
    text = cells.cast(pa.large_string())
    is_missing = pc.is_in(text, pa.array(map(str.strip, spellings), pa.large_string()))
    return cells.take(pa.array(np.arange(len(cells)), mask=np.asarray(is_missing)))


def categories(codes: pa.Array, levels: Sequence[str]) -> pa.DictionaryArray:
    """Return the level at each code, as categories in the order of ``levels``."""
    merged, distinct = pd.factorize(np.array(levels, object))
    dictionary = pa.array(distinct, pa.large_string())
    return pa.DictionaryArray.from_arrays(pa.array(merged, pa.int32()).take(codes), dictionary)


def looks_numeric(cell: str) -> bool:
    """Whether a cell is roughly a number or a date."""
    return len(cell) < 40 and _NUMBER_OR_DATE.fullmatch(cell) is not None


def looks_missing(cell: str) -> bool:
    """Whether a cell would be missing among numbers."""
    return cell.lower() in MISSING_AMONG_NUMBERS


def _mostly_numeric(cells: list[str]) -> bool:
    present = [cell for cell in cells if not looks_missing(cell)]
    return sum(map(looks_numeric, present)) > 0.6 * len(present)
