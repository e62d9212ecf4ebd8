"""Where the table is among the cells: its header, and the rows and columns that hold data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import InputError, count, quote, series
from heldout.tables.grid import Grid
from heldout.tables.kinds import MISSING
from heldout.tables.reading import Reading, ReadLog

TOP_ROWS, MOST_COLUMNS, FOOT_ROWS = 80, 200, 10
FIGURE = re.compile(r"[-+−$€£ ]*[.,]?\d[\d\s.,:/'T+-]*(?:[eE][-+]?\d+)?\s*[%€Z]?")
"""Roughly a number or a date."""
UNIT = re.compile(r"[\[(].*[\])]|[-–%]")
TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt(summe)?|totale|合计", re.IGNORECASE)


class Sample:
    """Some rows, and what their columns are like."""

    def __init__(self, grid: Grid, places: np.ndarray) -> None:
        cells = [
            [cell.strip() for cell in column.take(places).to_pylist()]
            for column in grid.columns[:MOST_COLUMNS]
        ]
        self.rows = dict(zip(places.tolist(), zip(*cells, strict=True), strict=True))
        distinct = set(self.rows.values())  # a header that comes again is still no data
        self.counts = [Counter(filter(None, column)) for column in zip(*distinct, strict=True)]
        self.used = sum(map(bool, self.counts))
        later = (
            [cell for cell in column[(len(places) + 1) // 3 :] if cell.lower() not in MISSING]
            for column in cells
        )
        self.figures = [sum(map(_is_figure, column)) > 0.6 * len(column) for column in later]

    def filled(self, place: int) -> dict[int, str]:
        return {j: cell for j, cell in enumerate(self.rows[place]) if cell}

    def wide(self, place: int) -> bool:
        """A header may leave the first column unnamed, as pandas and R do."""
        filled = self.filled(place)
        return len(filled) > self.used / 2 or (self.used == len(self.counts) == 2 and 1 in filled)

    def like_data(self, place: int) -> list[bool]:
        """For each filled cell, whether it is like the others in its column."""
        return [
            _is_figure(cell) or cell.lower() in MISSING
            if self.figures[j]
            else self.counts[j][cell] > 1
            for j, cell in self.filled(place).items()
        ]


def find_table(grid: Grid, reading: Reading, log: ReadLog) -> tuple[list[str], Grid]:
    """The header's cells, and the data below them."""
    places = np.flatnonzero(_not_blank(grid))
    if not len(places):
        raise InputError("It is empty.")
    top = Sample(grid, places[:TOP_ROWS])
    header = _header(top, grid) if reading.header is None else reading.header - 1
    if header >= 0 and header not in places[: header + 1]:
        raise InputError(f"Row {header + 1:,} is empty, so it cannot be the header.")
    log.facts["Header"] = f"row {header + 1}" if header >= 0 else "none"
    if reading.header is None and (above := places[places < header]).size:
        log.notes.append(
            f"Took row {header + 1} as the header, and left out the "
            f"{count(len(above), 'row')} above it. If that is wrong, pass --header (header=)."
        )
    body = places[places > header]
    if reading.rows is not None:
        first, last = reading.rows
        body = body[(body + 1 >= (first or 0)) & (body + 1 <= (last or len(grid.rows)))]
    elif len(body):
        body = _data_rows(grid, top, header, body, log)
    if len(body):
        log.facts["Data"] = f"rows {body[0] + 1:,} to {body[-1] + 1:,}"
    names = [
        cells[header].as_py() if header >= 0 else f"x{j + 1}"
        for j, cells in enumerate(grid.columns)
    ]
    together = len(body) and body[-1] - body[0] + 1 == len(body)
    if len(body) and not together and len(grid.columns) == 1:
        log.notes.append("Left out the empty lines, so the rows after them move up.")
    columns = [c.slice(body[0], len(body)) if together else c.take(body) for c in grid.columns]
    kept = [
        j
        for j, name in enumerate(names)
        if (header >= 0 and name.strip()) or _filled(columns[j]).any()
    ]
    _check_even(grid, header, body, kept)
    stored = frozenset(k for k, j in enumerate(kept) if j in grid.stored)
    return [names[j] for j in kept], replace(
        grid, columns=[columns[j] for j in kept], rows=grid.rows[body], stored=stored
    )


def _is_figure(cell: str) -> bool:
    return len(cell) < 40 and FIGURE.fullmatch(cell) is not None


def _filled(cells: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(pc.utf8_trim(cells, " \t\xa0\0\x1a"))) > 0


def _not_blank(grid: Grid) -> np.ndarray:
    blank = np.arange(len(grid.rows))
    for cells in grid.columns:
        if len(blank):
            blank = blank[~_filled(cells.take(blank))]
    return np.bincount(blank, minlength=len(grid.rows)) == 0


def _header(top: Sample, grid: Grid) -> int:
    """Of the wide rows above the data, the one with the most names."""
    wide = [place for place in top.rows if top.wide(place)] or list(top.rows)
    data = next(
        (p for p in wide if np.mean(top.like_data(p)) >= 0.5 and p + 1 not in grid.uneven), wide[-1]
    )
    first, *others = [place for place in wide if place < data][:10] or wide[:1]
    if len(top.filled(first)) < top.used - 1 or first + 1 in grid.uneven or any(top.figures):
        others = [
            p for p in others if not any(top.like_data(p)) and len(top.filled(p)) >= top.used - 1
        ]
    else:
        others = []
    gap = max((p for p in others if p - 1 not in top.rows), default=first)
    header = max([first, *others], key=lambda p: (p >= gap, len(set(top.filled(p).values()))))
    cells = list(top.filled(header).values())
    counted = (
        all(cell.isdecimal() for cell in cells)
        and len(set(np.diff([int(c[:18]) for c in cells]))) == 1
        and len(set(cells)) > 1
    )
    if all(top.like_data(header)) and len(top.rows) > 2 and not counted and any(top.figures):
        raise InputError(
            f"Row {header + 1} looks like data, and not like column names "
            f"({quote(', '.join(cells), 40)}). "
            f"Pass --header 0 (header=0) if there are none, or --header {header + 1} if these are."
        )
    return header


def _data_rows(grid: Grid, top: Sample, header: int, body: np.ndarray, log: ReadLog) -> np.ndarray:
    left_out = {}
    if len(body) > 1 and body[0] in top.rows and _holds_units(top, body[0]):
        left_out[body[0]] = "units"
    if header in top.rows and any(top.figures) and not any(top.like_data(header)):
        again = body
        for cells in grid.columns:
            if len(again):
                again = again[np.asarray(pc.equal(cells.take(again), cells[header]))]
        left_out |= dict.fromkeys(again, "the header again")
    foot = Sample(grid, body[-TOP_ROWS:])
    for place in body[:0:-1][:FOOT_ROWS]:
        if (what := _footer(foot, place, grid)) is None:
            break
        left_out[place] = what
    if left_out:
        listed = series(
            (f"row {place + 1:,} ({what})" for place, what in sorted(left_out.items())), limit=4
        )
        log.notes.append(f"Left out {listed}. To say which rows are data, pass --rows (rows=).")
    return body[~np.isin(body, list(left_out))]


def _holds_units(top: Sample, place: int) -> bool:
    """One odd word among data is a stray, which gets a message later."""
    filled = top.filled(place)
    if (
        all(UNIT.fullmatch(cell) and top.counts[j][cell] == 1 for j, cell in filled.items())
        and len(filled) > 1
    ):
        return True
    words = [
        j
        for j, cell in filled.items()
        if top.figures[j] and not re.search(r"^\W*\d| \d", cell) and cell.lower() not in MISSING
    ]
    others = [cell for j, cell in filled.items() if not top.figures[j] and not UNIT.fullmatch(cell)]
    return not any(top.like_data(place)) and len(words) >= 1 + bool(others)


def _footer(foot: Sample, place: int, grid: Grid) -> str | None:
    filled = foot.filled(place)
    texts = [(j, cell) for j, cell in filled.items() if not _is_figure(cell)]
    if not texts or foot.counts[texts[0][0]][texts[0][1]] > 1:
        return None
    if TOTAL.fullmatch(texts[0][1].rstrip(":")) and (len(texts) == 1 or texts[0][0] == 0):
        return "totals" if len(filled) > 1 else None
    apart = place + 1 in grid.uneven or place - 1 not in foot.rows or " " in texts[0][1]
    return "a footnote" if list(filled) == [0] and foot.used > 2 and apart else None


def _check_even(grid: Grid, header: int, body: np.ndarray, kept: Sequence[int]) -> None:
    """A row may lack the empty cells that others have after their last column."""
    needed, width = max(kept, default=0) + 1, len(grid.columns)
    faulty = [row for row, cells in grid.uneven.items() if not needed <= cells <= width]
    if header + 1 in faulty and len(body):
        raise InputError(
            f"The header has {count(grid.uneven[header + 1], 'name')}, but the rows have "
            f"{width:,} cells. "
            "Name every column, and quote the cells that hold the delimiter."
        )
    for row in body[np.isin(body + 1, faulty)][:1] + 1:
        way_out = (
            "Quote the cell that holds the delimiter."
            if grid.uneven[row] > width
            else "Complete it, or remove it."
        )
        raise InputError(
            f"Row {row:,} has {count(grid.uneven[row], 'cell')}, but the others have "
            f"{width:,}. {way_out}"
        )
