"""Recognising columns that are lined up by white space."""

import re
from collections import Counter

from heldout.tables.row_sample import looks_numeric

ANY_GAP = " "
"""The delimiter that stands for any run of spaces and tabs."""
WIDE_GAP = "  "
"""The same, but a single space is a part of its cell, as in New York."""
GAPS = {ANY_GAP: r"[ \t]+", WIDE_GAP: r"[ \t]{2,}|\t"}
QUOTED_CELL = re.compile(r""""(?:[^"\\]|\\.|"")*"|(?<![^ \t])'[^']*'(?![^ \t])""")
COMMENT = re.compile(r"#+(?!\S)")
MOST_LINES = 0.8
"""The share of lines that must agree. The others may be titles, or faults to be named later."""


def split_lines(lines: list[str], delimiter: str) -> list[list[str]]:
    """Cut the lines that are no comments roughly into cells. A quoted cell becomes empty."""
    separator = GAPS.get(delimiter) or re.escape(delimiter)
    bare = (QUOTED_CELL.sub('""', line).strip() for line in lines if not COMMENT.match(line))
    return [re.split(separator, line) for line in bare if line]


def usual_width(rows: list[list[str]]) -> int:
    """Return the commonest number of cells in a row, or of several the largest."""
    n_rows = Counter(map(len, rows))
    return max(n_rows, key=lambda width: (n_rows[width], width), default=0)


def even_share(rows: list[list[str]]) -> float:
    """Return the share of rows that have the usual width. The first may lack a cell, as in R."""
    width = usual_width(rows)
    if width < 2:
        return 0
    is_short_header = len(rows[0]) == width - 1
    return (sum(len(row) == width for row in rows) + is_short_header) / len(rows)


def best_gap(lines: list[str]) -> str:
    """Return the kind of gap that cuts the lines most evenly."""
    return max(GAPS, key=lambda gap: even_share(split_lines(lines, gap)))


def is_lined_up(lines: list[str], gap: str, rival: str | None) -> bool:
    """Whether gaps separate the columns, rather than the delimiter ``rival``."""
    rows = split_lines(lines, gap)
    if even_share(rows) < MOST_LINES or len(rows[0]) == 1:
        return False
    is_padded = sum(ANY_GAP * 2 in line.strip() for line in lines) > len(lines) / 2
    if rival is None:
        return is_padded or _are_cells(rows)
    rival_rows = split_lines(lines, rival)
    if even_share(rows) < even_share(rival_rows):
        return False
    if any(cell.startswith(rival) or cell.endswith(rival) for row in rows for cell in row):
        return False
    if is_padded and usual_width(rows) > usual_width(rival_rows):
        return True
    if even_share(rows) < 1:
        return False
    if rival != "\t":
        return len(rival_rows[0]) == 1  # what the header lacks is a part of cells, as in 1,5
    joins_numbers = n_numbers(rows[-1]) >= n_numbers(rival_rows[-1]) + 2
    return joins_numbers or even_share(rival_rows) < 1


def n_numbers(cells: list[str]) -> int:
    """Return how many cells look like numbers."""
    return sum(map(looks_numeric, cells))


def _are_cells(rows: list[list[str]]) -> bool:
    """Whether words with single spaces between them are a table, and not names or phrases."""
    last = rows[-1]
    if ":" in last[-1] and n_numbers(last) == len(last) == 2:  # a date and its time
        return False
    return len(last) > 2 or '""' in last or n_numbers(last) > 0
