"""Finding the row that names the columns."""

import numpy as np

from heldout.errors import InputError, quote
from heldout.tables.grid import Grid
from heldout.tables.row_sample import RowSample

MAX_CANDIDATES = 10


def find_header(top: RowSample, grid: Grid) -> int:
    """Return the position of the header: of the wide rows above the data, that with most names.

    Whatever stands above a blank line gives way to a candidate below it.
    """
    first, *later = _candidates(top, grid)
    after_blank = max((position for position in later if position - 1 not in top.rows), default=0)
    header = max(
        (position for position in (first, *later) if position >= after_blank),
        key=lambda position: len(set(top.filled(position).values())),
    )
    names = list(top.filled(header).values())
    is_like_data = all(top.like_data(header)) and not _are_evenly_numbered(names)
    if is_like_data and len(top.rows) > 2 and any(top.numeric):
        raise InputError(
            f"Row {header + 1} looks like data, and not like column names "
            f"({quote(', '.join(names), 40)}). "
            f"Pass --header 0 (header=0) if there are none, or --header {header + 1} if these are."
        )
    return header


def _candidates(top: RowSample, grid: Grid) -> list[int]:
    """Return the first wide row, and the later ones above the data that could be the header."""
    wide = [position for position in top.rows if _is_wide(top, position)] or list(top.rows)
    data_start = next((position for position in wide if _is_data(top, grid, position)), wide[-1])
    above_data = [position for position in wide if position < data_start]
    first, *later = above_data[:MAX_CANDIDATES] or wide[:1]
    # In a table of words nothing tells names from data, so a complete first row is the header.
    if _is_complete(top, first) and first + 1 not in grid.uneven and not any(top.numeric):
        return [first]
    return [first, *(p for p in later if _is_complete(top, p) and not any(top.like_data(p)))]


def _is_wide(top: RowSample, position: int) -> bool:
    """Whether a row fills most columns. Of two it may leave the first empty, as pandas and R do."""
    filled = top.filled(position)
    has_two_columns = top.n_used == len(top.counts) == 2
    return len(filled) > top.n_used / 2 or (has_two_columns and 1 in filled)


def _is_complete(top: RowSample, position: int) -> bool:
    """Whether a row fills all the columns, or all but one."""
    return len(top.filled(position)) >= top.n_used - 1


def _is_data(top: RowSample, grid: Grid, position: int) -> bool:
    return bool(np.mean(top.like_data(position)) >= 0.5) and position + 1 not in grid.uneven


def _are_evenly_numbered(names: list[str]) -> bool:
    """Whether the names are such as 0, 1, 2 or 1990, 2000, 2010."""
    if len(set(names)) < 2 or not all(name.isdecimal() for name in names):
        return False
    steps = np.diff([int(name[:18]) for name in names])
    return len(set(steps)) == 1
