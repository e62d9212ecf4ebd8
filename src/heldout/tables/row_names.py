"""The row names of R's ``write.table``, for which the header has no cell."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.tables.grid import Grid
from heldout.tables.log import ReadLog
from heldout.tables.row_sample import SAMPLE_ROWS, RowSample


def align_header(grid: Grid, filled: np.ndarray, header_row: int | None, log: ReadLog) -> Grid:
    """Move a header that lacks the row names over its columns. Any other grid stays as it is.

    ``filled`` has the positions of the rows that are not blank. Row names that are whole numbers
    are left out, since a model could learn the order of the rows from them.
    """
    header = _header_without_row_names(grid, filled, header_row)
    if header is None:
        return grid
    row_names = grid.columns[0].take(filled[filled > header])
    if not _can_be_row_names(row_names):
        return grid
    names = ["", *(cells[header].as_py() for cells in grid.columns[:-1])]
    columns = [
        pa.concat_arrays([cells[:header], pa.array([name], cells.type), cells[header + 1 :]])
        for name, cells in zip(names, grid.columns, strict=True)
    ]
    if pc.ascii_is_decimal(row_names).false_count:
        outcome = "Took it for the row names"
    else:
        outcome = "Left it out, as the row numbers"
        columns[0] = pa.repeat(pa.scalar("", row_names.type), len(grid.rows))
    log.notes.append(
        f"The header has no name for the first column. {outcome} that R writes. If that is wrong, "
        "name every column."
    )
    uneven = {row: n_cells for row, n_cells in grid.uneven.items() if row != header + 1}
    return replace(grid, columns=columns, uneven=uneven)


def _header_without_row_names(grid: Grid, filled: np.ndarray, header_row: int | None) -> int | None:
    """Return the position of a row that lacks one cell, and stands right above the data."""
    width = len(grid.columns)
    if not grid.uneven or width < 3:
        return None
    if header_row is None:
        first_whole = next((p for p in filled[:SAMPLE_ROWS] if p + 1 not in grid.uneven), 0)
        header = int(first_whole) - 1
    else:
        header = header_row - 1
    below = filled[filled > header][:SAMPLE_ROWS]
    if grid.uneven.get(header + 1) != width - 1 or not len(below):
        return None
    if not any(grid.columns[-1].take(below).to_pylist()):  # only a delimiter at the end of rows
        return None
    if header_row is not None:
        return header
    is_prose = any(cells[header].as_py().startswith(" ") for cells in grid.columns)
    is_above_data = any(RowSample(grid, below).like_data(below[0]))
    return header if is_above_data and not is_prose else None


def _can_be_row_names(cells: pa.Array) -> bool:
    """Whether the cells are distinct, as R demands, and not measurements."""
    n_fractions = pc.match_substring_regex(cells[:SAMPLE_ROWS], r"^-?\d*[.,]\d+$").true_count
    is_distinct = pc.count_distinct(cells).as_py() == len(cells)
    return is_distinct and n_fractions <= len(cells[:SAMPLE_ROWS]) / 2
