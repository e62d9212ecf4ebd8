"""Leaves out the rows below the header that are not data: units, totals and footnotes.

A word such as Total proves nothing, since it may be a firm's name, and many totals have no word.
So the numbers decide, and the less a row is marked as a total, the more of them must agree.
"""

import re
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.grid import SAMPLE_ROWS, Grid, RowSample, looks_missing, looks_numeric
from heldout.data.reading.numbers import mark_of_column, parse_numbers, parse_plain_numbers
from heldout.data.reading.options import ReadLog
from heldout.data.reading.reading import DecimalMark
from heldout.errors import InputError, series

_MAX_FOOTER_ROWS = 10
_UNIT = re.compile(r"[\[(].*[\])]|[-–%]")
_HAS_NUMBER = re.compile(r"^\W*\d| \d")
_NAMES_TOO = ("total", "sum", "suma", "summa", "soma")
"""The words for a total that also name firms, people or places, so that the numbers must tell."""

_TOTAL_WORD = (
    r"(grand |sub[- ]?|sous[- ])?total[es]?|sum|(gesamt|zwischen)?summe|(ins)?gesamt"
    r"|(gesamt)?ergebnis|(sub|eind)?totaal|summa|suma|soma|итого|всего|[合小总總][计計]"
)
TOTAL = re.compile(rf"(?i)({_TOTAL_WORD}):?")
_TOTAL_LABEL = rf"(?i)^[\s*]*({_TOTAL_WORD})([ :(].{{0,40}})?$|^.{{0,40}}[ (]({_TOTAL_WORD})\W*$"
_LABEL_COLUMNS = 8
_NUMBER_COLUMNS = 12
_END_ROWS = 1_000
_LONG_SUM = 20
"""Totals too far apart to show three in so many rows are at least so many times a usual row."""
_LEVELS = 5
_EXACT = 1e-9
_ROUNDED = 0.01
"""By what share a row that is called a total may miss the sum, as rounded numbers do."""


class _NotData(StrEnum):
    """Why a row is left out, as the note says it."""

    UNITS = "units"
    HEADER = "the header again"
    TOTALS = "totals"
    FOOTNOTE = "a footnote"


def data_rows(
    grid: Grid, top: RowSample, header: int, body: np.ndarray, log: ReadLog
) -> np.ndarray:
    """Return the positions in ``body`` that hold data, and add a note on the others."""
    left_out = {}
    if len(body) > 1 and body[0] in top.rows and _holds_units(top, body[0]):
        left_out[body[0]] = _NotData.UNITS
    if header in top.rows and any(top.numeric) and not any(top.like_data(header)):
        left_out |= dict.fromkeys(_copies_of_row(grid, header, body), _NotData.HEADER)
    bottom = RowSample(grid, body[-SAMPLE_ROWS:])
    for position in reversed(body[1:][-_MAX_FOOTER_ROWS:]):
        reason = _footer_kind(bottom, position, grid)
        if reason is None:
            break
        left_out[position] = reason
    rest = body[~np.isin(body, list(left_out))]
    totals = _total_rows(grid, top, rest, ends_in_total=_NotData.TOTALS in left_out.values())
    left_out |= dict.fromkeys(totals, _NotData.TOTALS)
    if left_out:
        rows = [f"row {position + 1:,} ({left_out[position]})" for position in sorted(left_out)]
        log.notes.append(
            f"Left out {series(rows, limit=4)}. To say which rows are data, pass --rows (rows=)."
        )
    return body[~np.isin(body, list(left_out))]


def _copies_of_row(grid: Grid, original: int, positions: np.ndarray) -> np.ndarray:
    for cells in grid.columns:
        if not len(positions):
            break
        positions = positions[np.asarray(pc.equal(cells.take(positions), cells[original]))]
    return positions


def _holds_units(top: RowSample, position: int) -> bool:
    """Whether a row has only cells such as ``[kg]``, or has words where the others have numbers.

    One such word in a row that also has other text is a faulty cell, which gets a message later.
    """
    filled = top.filled(position)
    if len(filled) > 1 and all(
        _UNIT.fullmatch(cell) and top.counts[j][cell] == 1 for j, cell in filled.items()
    ):
        return True
    if any(top.like_data(position)):
        return False
    n_words_for_numbers = 0
    has_other_text = False
    for j, cell in filled.items():
        if top.numeric[j] and not _HAS_NUMBER.search(cell) and not looks_missing(cell):
            n_words_for_numbers += 1
        elif not top.numeric[j] and not _UNIT.fullmatch(cell):
            has_other_text = True
    return n_words_for_numbers >= (2 if has_other_text else 1)


def _footer_kind(bottom: RowSample, position: int, grid: Grid) -> _NotData | None:
    """Return whether a row at the end holds totals or a footnote, or None if it is data."""
    filled = bottom.filled(position)
    text_columns = [j for j, cell in filled.items() if not looks_numeric(cell)]
    if not text_columns:
        return None
    column = text_columns[0]
    text = filled[column]
    if bottom.counts[column][text] > 1:
        return None
    if TOTAL.fullmatch(text) and (len(text_columns) == 1 or column == 0):
        is_like_a_row = len(filled) == bottom.n_used and not bottom.numeric[column]
        may_be_a_name = is_like_a_row and text.lower() in _NAMES_TOO
        return _NotData.TOTALS if len(filled) > 1 and not may_be_a_name else None
    only_first_cell = list(filled) == [0] and bottom.n_used > 2
    stands_apart = position + 1 in grid.uneven or position - 1 not in bottom.rows
    if only_first_cell and (stands_apart or " " in text):
        return _NotData.FOOTNOTE
    return None


def _total_rows(grid: Grid, top: RowSample, body: np.ndarray, *, ends_in_total: bool) -> np.ndarray:
    """Return the positions in ``body`` of the totals, which stand below their rows or above.

    ``ends_in_total`` says that one has already been taken from the end.
    """
    columns = [grid.columns[j] for j in np.flatnonzero(top.numeric)[-_NUMBER_COLUMNS:]]
    if not columns or len(body) < 3 or not (ends_in_total or _may_have_totals(grid, columns, body)):
        return body[:0]
    numbers = _numbers(grid, columns, body)
    is_named = _matches(grid.columns[:_LABEL_COLUMNS], body, _TOTAL_LABEL)
    labels = [grid.columns[j] for j in np.flatnonzero(~np.array(top.numeric))[:_LABEL_COLUMNS]]
    is_marked = is_named | _matches(labels, body, r"^\s*$")
    below = _totals_below(numbers, is_named, is_marked)
    above = _totals_below(numbers[:, ::-1], is_named[::-1], is_marked[::-1])[::-1]
    is_total = max(below, above, key=np.count_nonzero)

    is_data = ~is_total & ~is_named
    unexplained = is_named & ~is_total
    if unexplained[-1] and _is_bare_total(RowSample(grid, body[-SAMPLE_ROWS:]), body[-1]):
        # The total of an excerpt also counts rows that the table does not show.
        if not any(_tower(x[-1:], x[is_data]) and x[-1] > x[is_data].sum() / 2 for x in numbers):
            raise _unclear_total_error(body[-1])
        is_total[-1], unexplained[-1] = True, False
    if is_named.sum() > 1 and any(_tower(x[unexplained], x[is_data]) for x in numbers):
        raise _unclear_total_error(body[unexplained][0])
    return body[is_total]


def _is_bare_total(bottom: RowSample, position: int) -> bool:
    """Whether a row has no text but a word such as Total, which no other row has."""
    words = [(j, cell) for j, cell in bottom.filled(position).items() if not looks_numeric(cell)]
    return all(bottom.counts[j][word] == 1 and TOTAL.fullmatch(word) for j, word in words)


def _unclear_total_error(position: int) -> InputError:
    return InputError(
        f"Row {position + 1:,} is called a total, but is not the sum of the rows above it. Remove "
        "such rows, or say which rows are data with --rows (rows=)."
    )


def _may_have_totals(grid: Grid, columns: list[pa.Array], body: np.ndarray) -> bool:
    """Whether either end of a table shows a sign of totals, which spares parsing a long one."""
    if len(body) <= 2 * _END_ROWS:
        return True
    for end in (body[:_END_ROWS], body[::-1][:_END_ROWS]):
        if _matches(grid.columns[:_LABEL_COLUMNS], end, _TOTAL_LABEL).any():
            return True
        for values in _numbers(grid, columns, end):
            _, n_proofs = _sums_in_column(values, np.ones(len(end), bool), _EXACT)
            if n_proofs >= 3 or abs(values[0]) > _LONG_SUM * np.quantile(np.abs(values), 0.9):
                return True
    return False


def _numbers(grid: Grid, columns: list[pa.Array], positions: np.ndarray) -> np.ndarray:
    """Return a row of numbers for each column, with 0 for a cell that holds none."""
    usual_mark = DecimalMark.POINT if grid.default_mark is DecimalMark.POINT else DecimalMark.COMMA
    numbers = []
    for column in columns:
        cells = column.take(positions)
        mark = mark_of_column(cells)
        mark = usual_mark if mark in (None, DecimalMark.UNCLEAR) else mark
        values = parse_plain_numbers(cells, mark)
        if values is None:
            signed = pc.replace_substring(cells, "(", "-")
            values = parse_numbers(pc.replace_substring_regex(signed, r"[$€£%)\s]", ""), mark)
        numbers.append(values)
    return np.nan_to_num(numbers, posinf=0, neginf=0)


def _matches(columns: list[pa.Array], positions: np.ndarray, pattern: str) -> np.ndarray:
    """Return which rows have a cell that matches."""
    if not columns:
        return np.zeros(len(positions), bool)
    cells = pa.concat_arrays([column.take(positions) for column in columns])
    by_column = np.asarray(pc.match_substring_regex(cells, pattern)).reshape(len(columns), -1)
    return np.asarray(by_column.any(axis=0))


def _totals_below(numbers: np.ndarray, is_named: np.ndarray, is_marked: np.ndarray) -> np.ndarray:
    """Return which rows are sums of rows above them, by the reading that explains the most.

    Rows that are named as totals, or lack a label, need one column in which most of them add up.
    Any other rows need most columns. Without a name, the totals must also cover the whole table.
    """
    readings = [np.zeros(len(is_named), bool)]
    unmarked = []
    for values in numbers:
        found, n_proofs = _sums_in_column(values, is_named, _ROUNDED)
        is_clear = n_proofs >= 3 or found[-1] or _tower(values[found], values[~found])
        if n_proofs and is_clear and found.sum() > is_named.sum() / 2:
            readings.append(found)
        found = _sums_throughout(values, is_marked)
        if found.sum() > is_marked.sum() / 2:
            readings.append(found)
        # The running sum of small numbers with either sign often meets one of them by chance.
        if values.min() >= 0:
            unmarked.append(_sums_throughout(values, np.ones(len(values), bool)))
    if numbers.any(axis=1).sum() > 1:  # a mix of columns is seldom a sum by chance
        mixed = np.sqrt(np.arange(len(numbers)) + np.pi) @ numbers
        readings.append(_sums_throughout(mixed, np.ones(len(mixed), bool)))
    for found in unmarked:
        n_filled = numbers[:, found].any(axis=1).sum()
        if sum(np.array_equal(found, other) for other in unmarked) > n_filled / 2:
            readings.append(found)
    return max(readings, key=np.count_nonzero)


def _sums_throughout(values: np.ndarray, may_be_total: np.ndarray) -> np.ndarray:
    """Return which rows are exact sums, if they cover all rows and are too many for chance."""
    found, n_proofs = _sums_in_column(values, may_be_total, _EXACT)
    is_long_sum = n_proofs > 0 and len(values) > 8 and _tower(values[found], values[~found])
    return found & (found[-1] and (n_proofs >= 3 or is_long_sum))


def _sums_in_column(
    values: np.ndarray, may_be_total: np.ndarray, tolerance: float
) -> tuple[np.ndarray, int]:
    """Return which rows hold the sum of the data since the last total of their level.

    Also returns how many of them prove something: the distinct sums of at least two numbers.
    """
    found = np.zeros(len(values), bool)
    sums = np.cumsum(values) - values
    n_terms = np.cumsum(values != 0) - (values != 0)
    positions = np.flatnonzero(may_be_total[1:]) + 1
    is_first = np.abs(values - sums)[positions] <= tolerance * np.abs(values[positions])
    if not is_first.any():
        return found, 0
    # For each level: the row at which its open group starts, and the sum and the number of the
    # terms that are not in that group, since they are earlier or are totals.
    groups = [(0, 0.0, 0)] * _LEVELS
    proofs, n_misses = set(), 0
    most_misses = _END_ROWS + 10 * positions[is_first.argmax()]
    for i in positions[is_first.argmax() :]:
        value, is_term = values[i], int(values[i] != 0)
        n_misses += 1
        for level, (start, outside, n_outside) in enumerate(groups):
            if start < i and abs(sums[i] - outside - value) <= tolerance * abs(value) + _EXACT:
                found[i], n_misses = True, 0
                if n_terms[i] - n_outside > 1:
                    proofs.add(value)
                closed = [(i + 1, sums[i] + value, n_terms[i] + is_term)] * (level + 1)
                groups = closed + [(s, x + value, n + is_term) for s, x, n in groups[level + 1 :]]
                break
        if n_misses > most_misses:
            break
    return found, len(proofs)


def _tower(totals: np.ndarray, data: np.ndarray) -> bool:
    """Whether the typical total is over twice as large as any of the data."""
    return bool(len(totals) and np.median(np.abs(totals)) > 2 * np.abs(data).max(initial=0) > 0)
