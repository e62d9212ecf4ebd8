"""Where the table is among the cells: its header, and the rows and columns that hold data."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import InputError, count
from heldout.tables.data_rows import data_rows
from heldout.tables.grid import Grid
from heldout.tables.header import find_header
from heldout.tables.log import ReadLog
from heldout.tables.options import ReadOptions
from heldout.tables.row_sample import SAMPLE_ROWS, RowSample

NO_HEADER = -1
"""The position of the header in a file that has none, which a user calls row 0."""


def find_table(grid: Grid, options: ReadOptions, log: ReadLog) -> tuple[list[str], Grid]:
    """Return the header's cells, and the grid of the data below them."""
    filled = _filled_rows(grid)
    if not len(filled):
        raise InputError("It is empty.")
    top = RowSample(grid, filled[:SAMPLE_ROWS])
    header = _header_position(grid, top, filled, options, log)

    body = filled[filled > header]
    if options.rows is not None:
        first, last = options.rows
        body = body[(body + 1 >= (first or 0)) & (body + 1 <= (last or len(grid.rows)))]
    elif len(body):
        body = data_rows(grid, top, header, body, log)
    if len(body):
        log.facts["Data"] = f"rows {body[0] + 1:,} to {body[-1] + 1:,}"
    columns = _take_rows(grid, body, log)

    if header == NO_HEADER:
        names = [f"x{j + 1}" for j in range(len(columns))]
    else:
        names = [cells[header].as_py() for cells in grid.columns]
    kept = [
        j
        for j, name in enumerate(names)
        if (header != NO_HEADER and name.strip()) or _is_filled(columns[j]).any()
    ]
    _check_widths(grid, header, body, needed=max(kept, default=0) + 1)
    data = replace(
        grid,
        columns=[columns[j] for j in kept],
        rows=grid.rows[body],
        stored_numbers=frozenset(new for new, j in enumerate(kept) if j in grid.stored_numbers),
    )
    return [names[j] for j in kept], data


def _is_filled(cells: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(pc.utf8_trim(cells, " \t\xa0\0\x1a"))) > 0


def _filled_rows(grid: Grid) -> np.ndarray:
    """Return the positions of the rows that are not blank."""
    blank = np.arange(len(grid.rows))
    for cells in grid.columns:
        if not len(blank):
            break
        blank = blank[~_is_filled(cells.take(blank))]
    return np.delete(np.arange(len(grid.rows)), blank)


def _header_position(
    grid: Grid, top: RowSample, filled: np.ndarray, options: ReadOptions, log: ReadLog
) -> int:
    if options.header is None:
        header = find_header(top, grid)
        if n_above := int(np.count_nonzero(filled < header)):
            log.notes.append(
                f"Took row {header + 1} as the header, and left out the "
                f"{count(n_above, 'row')} above it. If that is wrong, pass --header (header=)."
            )
    else:
        header = options.header - 1
        if header != NO_HEADER and header not in filled:
            raise InputError(f"Row {header + 1:,} is empty, so it cannot be the header.")
    log.facts["Header"] = "none" if header == NO_HEADER else f"row {header + 1}"
    return header


def _take_rows(grid: Grid, body: np.ndarray, log: ReadLog) -> list[pa.Array]:
    """Return the cells at these positions, without copying them if they are consecutive."""
    if len(body) and body[-1] - body[0] + 1 == len(body):
        return [cells.slice(body[0], len(body)) for cells in grid.columns]
    if len(body) and len(grid.columns) == 1:
        log.notes.append("Left out the empty lines, so the rows after them move up.")
    return [cells.take(body) for cells in grid.columns]


def _check_widths(grid: Grid, header: int, body: np.ndarray, needed: int) -> None:
    """Refuse a row with too many cells, or too few to reach the last column that is kept."""
    width = len(grid.columns)
    faulty = [row for row, n_cells in grid.uneven.items() if not needed <= n_cells <= width]
    if header + 1 in faulty and len(body):
        raise InputError(
            f"The header has {count(grid.uneven[header + 1], 'name')}, but the rows have "
            f"{width:,} cells. Name every column, and quote the cells that hold the delimiter."
        )
    faulty_data = body[np.isin(body + 1, faulty)]
    if not len(faulty_data):
        return
    row = faulty_data[0] + 1
    if grid.uneven[row] > width:
        advice = "Quote the cell that holds the delimiter."
    else:
        advice = "Complete it, or remove it."
    raise InputError(
        f"Row {row:,} has {count(grid.uneven[row], 'cell')}, but the others have {width:,}. "
        f"{advice}"
    )
