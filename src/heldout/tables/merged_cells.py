"""The merged cells of a sheet, whose value the file holds only in the first of them."""

from typing import Any

from heldout.errors import count, quote
from heldout.tables.log import ReadLog
from heldout.tables.sheet_outline import MergedRange, column_letters


def fill_merged(rows: list[list[Any]], merged: list[MergedRange], log: ReadLog) -> None:
    """Copy the value of each merged range to its other cells.

    A row with no value outside the range is left alone. It is a title, a footnote, or the lower
    part of one tall row.
    """
    filled = []
    for (top, left), (bottom, right) in _with_a_value(rows, merged):
        for i, row in enumerate(rows[top : bottom + 1], top):
            if any(value != "" for value in row[:left] + row[right + 1 :]):
                columns = range(left, min(right + 1, len(row)))
                filled += [(i, j) for j in columns if row[j] == ""]
                row[left : columns.stop] = [rows[top][left]] * len(columns)
    if filled:
        i, j = filled[0]
        log.notes.append(
            f"Filled {count(len(filled), 'merged cell')} with the value shown there, such as "
            f"{column_letters(j + 1)}{i + 1} with {quote(rows[i][j])}."
        )


def flatten_header(rows: list[list[Any]], merged: list[MergedRange]) -> list[MergedRange]:
    """Put all the names of a header of two levels in its lower row, and return the other ranges.

    Such a header is the first row with several values, if some of them span columns, as the
    headings of groups, and some are words that span rows, as the names of columns in no group.
    """
    first = next((i for i, row in enumerate(rows) if len(row) - row.count("") > 1), None)
    in_first = [(start, end) for start, end in _with_a_value(rows, merged) if start[0] == first]
    tall = [(start, end) for start, end in in_first if start[1] == end[1] and end[0] < len(rows)]
    if not 0 < len(tall) < len(in_first):
        return merged
    if not all(isinstance(rows[top][left], str) for (top, left), _ in tall):
        return merged
    for (top, column), (bottom, _) in tall:
        rows[bottom][column], rows[top][column] = rows[top][column], ""
    return [cells for cells in merged if cells not in in_first]


def _with_a_value(rows: list[list[Any]], merged: list[MergedRange]) -> list[MergedRange]:
    """Return the ranges that are not empty, from the top down."""
    return [
        ((top, left), end)
        for (top, left), end in sorted(merged)
        if top < len(rows) and left < len(rows[top]) and rows[top][left] != ""
    ]
