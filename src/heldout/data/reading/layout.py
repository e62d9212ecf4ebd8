"""Finds the table among the cells: its header, and the rows and columns that hold data."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.data_rows import TOTAL, data_rows
from heldout.data.reading.grid import SAMPLE_ROWS, Grid, RowSample, looks_missing, looks_numeric
from heldout.data.reading.names import matching, simplified
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.errors import InputError, count, quote

_NO_HEADER = -1
"""The position of the header in a file that has none, which a user calls row 0."""
_MAX_CANDIDATES = 10
_YEAR_OR_DATE = re.compile(r"(18|19|20)\d\d([-/].*)?|\d\d?([-/.]\d\d?[-/.]|[-/])\d{2,4}")


def find_table(grid: Grid, options: ReadOptions, log: ReadLog) -> tuple[list[str], Grid]:
    """Return the header's cells, and the grid of the data below them."""
    filled = _filled_rows(grid)
    if not len(filled):
        raise InputError("It is empty.")
    if options.header != 0:
        grid = _align_header(grid, filled, options.header, log)
    top = RowSample(grid, filled[:SAMPLE_ROWS])
    header = _header_position(grid, top, filled, options, log)

    body = filled[filled > header]
    if options.rows is not None:
        first, last = options.rows
        body = body[(body + 1 >= (first or 0)) & (body + 1 <= (last or len(grid.rows)))]
    elif len(body):
        if header == _NO_HEADER and options.header is None:
            body = _without_other_names(top, body, log)
        body = data_rows(grid, top, header, body, log)
    if len(body):
        log.facts["Data"] = f"rows {body[0] + 1:,} to {body[-1] + 1:,}"
    columns = _take_rows(grid, body, log)

    if header == _NO_HEADER:
        has_values = [bool(_is_filled(cells).any()) for cells in columns]
        n_filled = max(np.flatnonzero(has_values), default=0) + 1
        names = _names_by_place(len(columns), int(n_filled), options, log)
        kept = [j for j, name in enumerate(names) if has_values[j] or name in options.expected]
    else:
        names = [cells[header].as_py() for cells in grid.columns]
        kept = [j for j, name in enumerate(names) if name.strip() or _is_filled(columns[j]).any()]
    needed = max(kept, default=0) + 1
    _check_widths(grid, header, body, needed, options)
    log.header = names[:needed] if header == _NO_HEADER else [names[j] for j in kept]
    data = replace(
        grid,
        columns=[columns[j] for j in kept],
        rows=grid.rows[body],
        stored_numbers=frozenset(new for new, j in enumerate(kept) if j in grid.stored_numbers),
        percentages=frozenset(new for new, j in enumerate(kept) if j in grid.percentages),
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
        header = _find_header(top, grid, options)
        n_above = int(np.count_nonzero(filled < header))
        if n_above and header + 1 != options.training.header:
            log.notes.append(
                f"Took row {header + 1} as the header, and left out the "
                f"{count(n_above, 'row')} above it. If that is wrong, pass --header (header=)."
            )
    else:
        header = options.header - 1
        if header != _NO_HEADER and header not in filled:
            raise InputError(f"Row {header + 1:,} is empty, so it cannot be the header.")
    log.facts["Header"] = "none" if header == _NO_HEADER else f"row {header + 1}"
    return header


def _without_other_names(top: RowSample, body: np.ndarray, log: ReadLog) -> np.ndarray:
    """Leave out a header of a new file, where training had none and so knows none of its names."""
    if len(body) < 2 or not any(top.numeric) or any(top.like_data(body[0])):
        return body
    log.notes.append(
        f"Left out the names in row {body[0] + 1}, and took the columns to be in the order of the "
        "training file, which had no header."
    )
    return body[1:]


def _take_rows(grid: Grid, body: np.ndarray, log: ReadLog) -> list[pa.Array]:
    """Return the cells at these positions, without copying them if they are consecutive."""
    if len(body) and body[-1] - body[0] + 1 == len(body):
        return [cells.slice(body[0], len(body)) for cells in grid.columns]
    if len(body) and len(grid.columns) == 1:
        log.notes.append("Left out the empty lines, so the rows after them move up.")
    return [cells.take(body) for cells in grid.columns]


def _check_widths(
    grid: Grid, header: int, body: np.ndarray, needed: int, options: ReadOptions
) -> None:
    """Refuse a row with too many cells, or too few to reach the last column that is kept."""
    width = len(grid.columns)
    faulty = [row for row, n_cells in grid.uneven.items() if not needed <= n_cells <= width]
    if header + 1 in faulty and len(body):
        message = (
            f"The header has {count(grid.uneven[header + 1], 'name')}, but the rows have "
            f"{width:,} cells. Name every column, and quote the cells that hold the delimiter."
        )
        if not (options.join_keys or options.expected):
            message += f" To do without names, pass --header 0 --rows {body[0] + 1}:{body[-1] + 1}."
        raise InputError(message)
    faulty_data = body[np.isin(body + 1, faulty)]
    if not len(faulty_data):
        return
    row = faulty_data[0] + 1
    if grid.uneven[row] > width:
        advice = "Quote the cell that holds the delimiter."
    else:
        advice = "Complete it, or remove it."
    sound = body[~np.isin(body, faulty_data)] + 1
    if len(sound) and not options.join_keys and not any(sound[0] < r < sound[-1] for r in faulty):
        advice += f" To read only the other rows, pass --rows {sound[0]}:{sound[-1]}."
    raise InputError(
        f"Row {row:,} has {count(grid.uneven[row], 'cell')}, but the others have {width:,}. "
        f"{advice}"
    )


def _names_by_place(width: int, n_filled: int, options: ReadOptions, log: ReadLog) -> list[str]:
    """Name the columns of a file with no header: as in training, or else x1, x2 and so on.

    Of its ``width`` columns, those after the first ``n_filled`` are empty.
    """
    names = list(options.training.columns)
    if not names:
        return [f"x{j + 1}" for j in range(width)]
    target = matching(options.target or "", names)
    if width == len(names) - 1 and target:
        if target != names[-1]:
            log.notes.append(
                "The file has no header, and one column less than in training. Took the missing "
                f"one to be the target, {quote(target)}."
            )
        names.remove(target)
    elif not n_filled <= len(names) <= width:
        raise InputError(
            f"It has no row with the names of training, and {count(n_filled, 'column')} where "
            f"the training file had {len(names):,}. Add a row of names, such as "
            f"{quote(', '.join(names), 40)}."
        )
    return names + [""] * (width - len(names))


def _find_header(top: RowSample, grid: Grid, options: ReadOptions) -> int:
    """Return the position of the header: of the wide rows above the data, that with most names.

    Whatever stands above a blank line gives way to a candidate below it. A row that names the
    expected columns is the header whatever it looks like.
    """
    if (header := _row_of_expected_names(top, grid, options)) is not None:
        return header
    if options.training.header == 0:
        return _NO_HEADER
    first, *later = _candidates(top, grid)
    after_blank = max((position for position in later if position - 1 not in top.rows), default=0)
    header = max(
        (position for position in (first, *later) if position >= after_blank),
        key=lambda position: len(set(top.filled(position).values())),
    )
    if len(top.rows) > 2 and _looks_like_data(top, header):
        cells = quote(", ".join(top.filled(header).values()), 40)
        raise InputError(
            f"Row {header + 1} looks like data, and not like column names ({cells}). "
            f"{_advice(header + 1, options)}"
        )
    return header


def _advice(row: int, options: ReadOptions) -> str:
    """Return the ways out for a file that seems to have no header."""
    if options.join_keys:
        return "Add a row of names above it."
    if not options.expected:
        return f"Pass --header 0 (header=0) if there are none, or --header {row} if these are."
    if options.training.columns or any(re.fullmatch(r"x\d+", name) for name in options.expected):
        return "Pass --header 0 if the columns are in the order of the training file."
    return "Add a row with the names of training above it."


def _row_of_expected_names(top: RowSample, grid: Grid, options: ReadOptions) -> int | None:
    """Return the row with most of the expected names, if they are most of it or of those."""
    needed = options.join_keys or options.expected
    if not needed:
        return None
    known = set(map(simplified, (*needed, *options.training.columns))) - {""}
    rows = dict(top.rows)
    if 0 < (in_training := options.training.header or 0) <= len(grid.rows):
        rows |= RowSample(grid, np.array([in_training - 1])).rows
    names = {position: set(map(simplified, cells)) - {""} for position, cells in rows.items()}
    best = max(names, key=lambda position: (len(names[position] & known), -position))
    is_most = len(names[best] & known) > min(len(names[best]), len(needed)) / 2
    return best if is_most and len(names[best]) > top.n_used / 2 else None


def _looks_like_data(top: RowSample, position: int) -> bool:
    """Whether a row that could be the header is more like the rows below it."""
    filled = top.filled(position)
    like_data = dict(zip(filled, top.like_data(position), strict=True))
    numeric = [j for j in filled if top.numeric[j]]
    has_name_over_numbers = any(not like_data[j] and top.counts[j][filled[j]] == 1 for j in numeric)
    if has_name_over_numbers or _are_evenly_numbered(list(filled.values())):
        return False
    if all(like_data.values()) and numeric:
        return True
    if top.n_used < 2:
        return False
    if list(top.rows.values()).count(top.rows[position]) > max(2, len(top.rows) / 5):
        return True
    votes = sum(_vote_of_word(top, j, cell) for j, cell in filled.items() if j not in numeric)
    n_repeated = sum(top.counts[j][filled[j]] > 1 for j in numeric)
    if n_repeated > len(numeric) / 2 or not _could_be_names([filled[j] for j in numeric]):
        votes += len(numeric)
    return votes > 0


def _vote_of_word(top: RowSample, column: int, cell: str) -> int:
    """Return 1 if a word is like a value of its column, -1 if it is not, and 0 if nothing tells."""
    counts = top.counts[column]
    if looks_missing(cell):
        return 0
    if counts[cell] > 1:
        return 1
    if len(counts) <= counts.total() / 2:
        return -1
    n_alike = sum(_shape(other) == _shape(cell) for other in counts) - 1
    return 0 if n_alike > len(counts) / 10 else -1


def _shape(cell: str) -> tuple[bool, bool]:
    return " " in cell, any(map(str.isdigit, cell))


def _could_be_names(numbers: list[str]) -> bool:
    """Whether numbers could be years, IDs or wavelengths: distinct, and whole or in order."""
    if len(set(numbers)) < len(numbers):
        return False
    if not all(re.fullmatch(r"-?\d*\.?\d+", number) for number in numbers):
        return True
    steps = np.diff([float(number) for number in numbers])
    return all(map(str.isdecimal, numbers)) or bool((steps > 0).all() or (steps < 0).all())


def _candidates(top: RowSample, grid: Grid) -> list[int]:
    """Return the first wide row, and the later ones above the data that could be the header."""
    wide = [position for position in top.rows if _is_wide(top, position)] or list(top.rows)
    wide = wide[_n_rows_of_figures(top, wide) :]
    data_start = next((position for position in wide if _is_data(top, grid, position)), wide[-1])
    above_data = [position for position in wide if position < data_start]
    first, *later = above_data[:_MAX_CANDIDATES] or wide[:1]
    # In a table of words nothing tells names from data, so a complete first row is the header.
    if _is_complete(top, first) and first + 1 not in grid.uneven and not any(top.numeric):
        return [first]
    return [first, *(p for p in later if _is_complete(top, p) and not any(top.like_data(p)))]


def _n_rows_of_figures(top: RowSample, wide: list[int]) -> int:
    """Return how many wide rows hold sums or other figures above a row that names every column."""
    numeric = [j for j, counts in enumerate(top.counts) if counts and top.numeric[j]]
    for n_above, position in enumerate(wide[: min(_MAX_CANDIDATES, len(wide) // 2)]):
        filled = top.filled(position)
        if not any(top.like_data(position)):
            has_names = all(any(map(str.isalpha, filled.get(j, ""))) for j in numeric)
            are_distinct = len(set(filled.values())) == len(filled) >= top.n_used - 1
            return n_above if has_names and are_distinct else 0
        numbers = [cell for cell in filled.values() if looks_numeric(cell)]
        has_a_level = any(top.counts[j][cell] > 1 for j, cell in filled.items() if j not in numeric)
        is_named = any(map(TOTAL.fullmatch, filled.values()))
        if has_a_level or (all(map(_YEAR_OR_DATE.fullmatch, numbers)) and not is_named):
            return 0
    return 0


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


def _align_header(grid: Grid, filled: np.ndarray, header_row: int | None, log: ReadLog) -> Grid:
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
