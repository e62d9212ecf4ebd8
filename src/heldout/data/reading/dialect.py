"""Finds the delimiter and the quote of delimited text, or that white space lines it up."""

import re
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from heldout.data.reading.grid import looks_numeric
from heldout.data.reading.options import ReadOptions

NO_DELIMITER = "\x1f"
"""Stands in for the delimiter of a file with one column, and for one that is not one byte."""
_USUAL_DELIMITERS = "\t,;|"
"""Of those that fit equally well the first is taken, and a cell seldom holds a tab."""
_PLAIN = r'[^,;\t|"]'
_WITH_COMMAS = r"\d[\d. ]*(,\d+|(,\d{3})+\.?\d*)([eE][-+]?\d+)?"
_VALUE = re.compile(rf'{_PLAIN}*|[^\w,;\t|"]*{_WITH_COMMAS}{_PLAIN}{{0,4}}')
"""A cell that holds no quote and no other delimiter, or is a number with commas."""
_MAX_LINE_CHARACTERS = 1_000
_MAX_SAMPLE_CHARACTERS = 200_000

ANY_GAP = " "
"""The delimiter that stands for any run of spaces and tabs."""
WIDE_GAP = "  "
"""The same, but a single space is a part of its cell, as in New York."""
GAPS = {ANY_GAP: r"[ \t]+", WIDE_GAP: r"[ \t]{2,}|\t"}
_QUOTED_CELL = re.compile(r""""(?:[^"\\]|\\.|"")*"|(?<![^ \t])'[^']*'(?![^ \t])""")
COMMENT = re.compile(r"#+(?!\S)")
MOST_LINES = 0.8
"""The share of lines that must agree. The others may be titles, or faults to be named later."""


class Dialect(NamedTuple):
    """The characters that separate and enclose cells."""

    delimiter: str
    quote: str


def find_dialect(lines: list[str], delimiter: str | None, options: ReadOptions) -> Dialect:
    """Find the dialect from a file's first lines. A delimiter that the user gave is kept."""
    sample = "\n".join(line[:_MAX_LINE_CHARACTERS] for line in lines).replace("\0", "")
    if delimiter is None:
        marks = [mark for mark in _USUAL_DELIMITERS if mark in sample]
        found = [_with_its_quote(mark, sample, lines) for mark in marks]
        best = max(found, key=partial(_consistency, sample)).delimiter if found else NO_DELIMITER
        delimiter = _unless_another_fits_better(best, lines, options)
    elif delimiter == ANY_GAP:
        delimiter = _best_gap(lines)
    return _with_its_quote(delimiter, sample, lines)


def _unless_another_fits_better(delimiter: str, lines: list[str], options: ReadOptions) -> str:
    """Return the delimiter that the model's columns or the gaps suggest, or else this one."""
    if lines and lines[0] in options.expected:
        return NO_DELIMITER
    training = options.training
    ends = np.cumsum([len(line) for line in lines])
    lines = lines[: max(3, int(np.searchsorted(ends, _MAX_SAMPLE_CHARACTERS)))]
    if training.delimiter is not None and training.delimiter != delimiter:
        rows = split_lines(lines, training.delimiter)
        enough = min(usual_width(split_lines(lines, delimiter)), len(training.columns) - 1)
        if _even_share(rows) >= MOST_LINES and usual_width(rows) >= enough:
            return training.delimiter
    gap = _best_gap(lines)
    rival = None if delimiter == NO_DELIMITER else delimiter
    return gap if _is_lined_up(lines, gap, rival) else delimiter


def _consistency(sample: str, dialect: Dialect) -> float:
    """Score a dialect by how even its rows are, times the share of cells that look like values.

    This is CleverCSV's measure of consistency, with a simpler test of a value.
    """
    rows = _rows(sample, dialect)
    n_rows = Counter(map(len, rows))
    evenness = np.mean([n * max(width - 1, 1e-3) / width for width, n in n_rows.items()])
    are_values = [bool(_VALUE.fullmatch(cell.strip(" "))) for row in rows for cell in row]
    return float(evenness) * max(sum(are_values) / len(are_values), 1e-9)


def _with_its_quote(delimiter: str, sample: str, lines: list[str]) -> Dialect:
    """Take apostrophes for quotes if they enclose a cell, as in Weka, and nothing else quotes.

    One at the edge of another cell, as in ``'90s``, shows that they are a part of the text.
    """
    between = separator(delimiter)
    quoted_cell = rf"(?m)(^|{between})'[^'=+@\n-][^'\n]*'($|{between})"
    if '"' in sample or not re.search(quoted_cell, sample):
        return Dialect(delimiter, '"')
    if delimiter not in GAPS:
        rows = _rows("\n".join(lines), Dialect(delimiter, "'"))  # the sample may end inside a cell
        if any(cell != cell.strip("'") for row in rows for cell in row):
            return Dialect(delimiter, '"')
    return Dialect(delimiter, "'")


def _rows(sample: str, dialect: Dialect) -> list[list[str]]:
    """Cut a sample into cells. A quoted cell, which may have several lines, becomes empty."""
    between, quote = separator(dialect.delimiter), dialect.quote
    inside = rf"(?:[^{quote}]|{quote}{quote}|(?<=\\){quote}(?!{between}|$))*+"
    bare = re.sub(rf"(?m)(^|{between}) *{quote}{inside}{quote}(?= *($|{between}))", r"\1", sample)
    return [line.split(dialect.delimiter) for line in bare.split("\n")]


def separator(delimiter: str) -> str:
    """Return the pattern of what stands between two cells."""
    return GAPS.get(delimiter) or re.escape(delimiter)


def split_lines(lines: list[str], delimiter: str) -> list[list[str]]:
    """Cut the lines that are no comments roughly into cells. A quoted cell becomes empty."""
    bare = (_QUOTED_CELL.sub('""', line).strip() for line in lines if not COMMENT.match(line))
    return [re.split(separator(delimiter), line) for line in bare if line]


def usual_width(rows: list[list[str]]) -> int:
    """Return the commonest number of cells in a row, or of several the largest."""
    n_rows = Counter(map(len, rows))
    return max(n_rows, key=lambda width: (n_rows[width], width), default=0)


def _even_share(rows: list[list[str]]) -> float:
    """Return the share of rows that have the usual width. The first may lack a cell, as in R."""
    width = usual_width(rows)
    if width < 2:
        return 0
    is_short_header = len(rows[0]) == width - 1
    return (sum(len(row) == width for row in rows) + is_short_header) / len(rows)


def _best_gap(lines: list[str]) -> str:
    """Return the kind of gap that cuts the lines most evenly."""
    return max(GAPS, key=lambda gap: _even_share(split_lines(lines, gap)))


def _is_lined_up(lines: list[str], gap: str, rival: str | None) -> bool:
    """Whether gaps separate the columns, rather than the delimiter ``rival``."""
    rows = split_lines(lines, gap)
    if _even_share(rows) < MOST_LINES or len(rows[0]) == 1:
        return False
    is_padded = sum(ANY_GAP * 2 in line.strip() for line in lines) > len(lines) / 2
    if rival is None:
        return is_padded or _are_cells(rows)
    rival_rows = split_lines(lines, rival)
    if _even_share(rows) < _even_share(rival_rows):
        return False
    if any(cell.startswith(rival) or cell.endswith(rival) for row in rows for cell in row):
        return False
    if is_padded and usual_width(rows) > usual_width(rival_rows):
        return True
    if _even_share(rows) < 1:
        return False
    if rival != "\t":
        return len(rival_rows[0]) == 1  # what the header lacks is a part of cells, as in 1,5
    joins_numbers = n_numbers(rows[-1]) >= n_numbers(rival_rows[-1]) + 2
    return joins_numbers or _even_share(rival_rows) < 1


def n_numbers(cells: list[str]) -> int:
    """Return how many cells look like numbers."""
    return sum(map(looks_numeric, cells))


def _are_cells(rows: list[list[str]]) -> bool:
    """Whether words with single spaces between them are a table, and not names or phrases."""
    last = rows[-1]
    if ":" in last[-1] and n_numbers(last) == len(last) == 2:  # a date and its time
        return False
    return len(last) > 2 or '""' in last or n_numbers(last) > 0
