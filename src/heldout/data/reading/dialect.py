"""Finds the delimiter and the quote of delimited text, and rewrites it as plain CSV.

Arrow would misread gaps of white space, quotes after a backslash, and stray quotes, which are a
part of a cell's text and do not enclose it.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from heldout.data.reading.grid import looks_numeric
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.data.reading.text_column import any_match
from heldout.errors import InputError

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

_DELIMITER_NAMES = {
    ",": "comma",
    ";": "semicolon",
    "\t": "tab",
    "|": "bar",
    ANY_GAP: "space",
    WIDE_GAP: "two or more spaces",
    NO_DELIMITER: "none",
}
_EXCEL_SEP_LINE = re.compile(r'(?i)"?sep=(?P<delimiter>\\t|[^"\r\n\0])"?[,;\t ]*(?=[\r\n])')
"""A spreadsheet that saves the file again may quote this line, or pad it with empty cells."""

_SAMPLE_LINES = 60
_LINE = re.compile(r"[^\r\n]+")
_LAYOUT_SAMPLE = 1 << 20
_COMMENTS = re.compile(rf"(?:{COMMENT.pattern}.*\n)+")
_QUOTING_SAMPLE = 1 << 18
_SELDOM_QUOTED = "\t|"
"""The delimiters that cells seldom hold, so that many programs write them with no quoting."""


class Dialect(NamedTuple):
    """The characters that separate and enclose cells."""

    delimiter: str
    quote: str


class _Quoting:
    """The patterns by which a dialect's quotes are judged."""

    def __init__(self, dialect: Dialect) -> None:
        delimiter, quote = dialect
        ends = re.escape(" \t" if delimiter in GAPS else delimiter) + r"\r\n"
        opening = rf"{quote}(?<![^{ends}]{quote})"
        inside = rf"[^{quote}]*+(?:{quote}{quote}[^{quote}]*+)*+"
        at_end = rf"(?= *(?:[{ends}]|\Z))"
        self.opened = re.compile(rf"{opening}{inside}(?P<closed>{quote}(?P<at_end>{at_end})?)?")
        self.enclosed = re.compile(rf"{opening}{inside}{quote}{at_end}")
        self.plain_cell = re.compile(rf"[^{ends}]*")
        self.separator = re.compile(separator(delimiter))
        self.doubtful = (
            rf"(^|[{ends}]){quote}([^{quote}\r\n]|{quote}{quote})*"
            rf"([\r\n]|$|{quote} *[^{quote}{ends} ])"
        )

    def rows(self, text: str) -> list[list[str]]:
        """Cut the first lines of a text roughly into cells. An enclosed cell becomes one letter."""
        lines = (self.enclosed.sub("x", line.strip(" ")) for line in first_lines(text))
        return list(map(self.separator.split, lines))


def as_plain_csv(text: str, options: ReadOptions, log: ReadLog) -> tuple[str, Dialect]:
    """Return the same rows with one byte between cells, and with quotes as RFC 4180 has them."""
    given = options.delimiter
    if sep_line := _EXCEL_SEP_LINE.match(text):
        given = given or sep_line["delimiter"].replace("\\t", "\t")
        text = text[sep_line.end() :]
    dialect = _find_dialect(first_lines(text), given, options)
    log.facts["Delimiter"] = _DELIMITER_NAMES.get(dialect.delimiter, dialect.delimiter)
    log.delimiter = None if dialect.delimiter == NO_DELIMITER else dialect.delimiter
    return _rewritten(text, dialect, log)


def first_lines(text: str) -> list[str]:
    return [line[0] for line in itertools.islice(_LINE.finditer(text), _SAMPLE_LINES)]


def _find_dialect(lines: list[str], delimiter: str | None, options: ReadOptions) -> Dialect:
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
    n_times = sum(":" in cell for cell in rows[-1])  # each of which is one cell with its date
    joins_numbers = n_numbers(rows[-1]) - 2 * n_times >= n_numbers(rival_rows[-1]) + 2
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


def _rewritten(text: str, dialect: Dialect, log: ReadLog) -> tuple[str, Dialect]:
    delimiter, quote = dialect
    text = _with_doubled_quotes(text, dialect)
    if delimiter in GAPS:
        text = _without_stray_quotes(_without_comments(text.strip(" \t"), delimiter), dialect, log)
        text = _outside_quotes(text, " \t", quote, partial(_close_gaps, gap=GAPS[delimiter]))
        return text, Dialect(NO_DELIMITER, quote)
    if f"{delimiter} {quote}" in text[:_LAYOUT_SAMPLE]:
        # Arrow sees a quote only at the very start of a cell.
        padding = re.compile(rf"(?<={re.escape(delimiter)}) +\Z")
        text = _outside_quotes(text, f" {delimiter}", quote, partial(padding.sub, ""))
    text = _without_stray_quotes(text, dialect, log)
    if delimiter.isascii():
        return text, dialect
    text = _outside_quotes(
        text, delimiter, quote, lambda part: part.replace(delimiter, NO_DELIMITER)
    )
    return text, Dialect(NO_DELIMITER, quote)


def _outside_quotes(text: str, before: str, quote: str, change: Callable[[str], str]) -> str:
    """Change the text between quoted cells. Such a cell follows a character of ``before``."""
    opening = rf"{quote}(?<![^{re.escape(before)}\r\n]{quote})"
    parts = re.split(rf"({opening}[^{quote}]*+(?:{quote}{quote}[^{quote}]*+)*+{quote})", text)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


def _close_gaps(text: str, gap: str) -> str:
    """Put ``NO_DELIMITER`` for each gap between cells, and nothing for one at the end of a line."""
    text = re.sub(gap, NO_DELIMITER, text)
    for line_end in "\r\n":
        text = text.replace(NO_DELIMITER + line_end, line_end)
        text = text.replace(line_end + NO_DELIMITER, line_end)
    return text


def _with_doubled_quotes(text: str, dialect: Dialect) -> str:
    """Double the quotes that R and Weka write after a backslash, if the text shows that it does."""
    delimiter, quote = dialect
    cell_end = re.escape(" \t" if delimiter in GAPS else f" {delimiter}") + r"\r\n"
    if "\\" not in text or not re.search(rf"\\{quote}[^{quote}{cell_end}]", text):
        return text
    quoted_cell = rf"(?<![^{cell_end}]){quote}(?:\\{quote}|[^{quote}])*{quote}(?![^{cell_end}])"
    return re.sub(
        quoted_cell, lambda cell: cell[0][:-1].replace(f"\\{quote}", 2 * quote) + quote, text
    )


def _without_comments(text: str, gap: str) -> str:
    """Empty the comments at the top, but for a last one that holds the names, as NumPy writes."""
    if (found := _COMMENTS.match(text)) is None:
        return text
    *others, last = found[0].removesuffix("\n").split("\n")
    body = text[found.end() :]
    rows = split_lines(body[:_LAYOUT_SAMPLE].splitlines(), gap)
    words = last.lstrip("# \t")
    header = ""
    if rows and n_numbers(rows[0]) >= n_numbers(rows[len(rows) // 2]):  # no header follows
        # The # may itself be the name of the first column.
        by_shortfall = {0: words, 1: last}
        header = by_shortfall.get(usual_width(rows) - usual_width(split_lines([words], gap)), "")
    return "\n" * len(others) + f"{header}\n{body}"


def _without_stray_quotes(text: str, dialect: Dialect, log: ReadLog) -> str:
    """Enclose each cell whose first quote is a part of its text, so that it swallows no rows.

    Such a quote is known by the lines up to the next one, which are whole rows as they stand.
    """
    delimiter, quote = dialect
    quoting = _Quoting(dialect)
    # Arrow finds many times sooner than Python that every quote closes its cell in its own line.
    if quote not in text or not any_match(pa.array([text], pa.large_string()), quoting.doubtful):
        return text
    sample = quoting.enclosed.sub("x", text[:_QUOTING_SAMPLE])
    width = usual_width(quoting.rows(sample))
    prose = None if delimiter in _SELDOM_QUOTED or f"{delimiter} " in sample else f"{delimiter} "
    parts, copied, position, doubts = [], 0, 0, []
    while cell := quoting.opened.search(text, position):
        start, position = cell.span()
        is_enclosed = cell["at_end"] is not None
        if is_enclosed and not _may_hold_rows(cell[0], quoting, prose):
            continue
        rows = quoting.rows(_lines_around(text, start, position))
        are_rows = sum(len(row) == width for row in rows) >= MOST_LINES * len(rows)
        closes_within_a_cell = cell["closed"] and not is_enclosed
        if are_rows and (delimiter in _SELDOM_QUOTED or closes_within_a_cell):
            plain = next(quoting.plain_cell.finditer(text, start))
            parts += [text[copied:start], quote, plain[0].replace(quote, 2 * quote), quote]
            copied = position = plain.end()
        elif not cell["closed"] or (are_rows and len(rows) > 2):
            raise open_quote_error(_row_number(text[:start], quoting))
        elif len(rows) > 1 and (are_rows or closes_within_a_cell):
            doubts.append(start)
    if doubts:
        log.notes.append(
            f"Row {_row_number(text[: doubts[0]], quoting):,} has a quoted cell of several lines. "
            "If those are rows, remove its quotes."
        )
    return "".join([*parts, text[copied:]])


def open_quote_error(row: int) -> InputError:
    """Return the error for a quote that swallows the rows below it."""
    return InputError(f"Row {row:,} opens a quote that it does not close. Correct it.")


def _may_hold_rows(cell: str, quoting: _Quoting, prose: str | None) -> bool:
    """Whether a cell has line ends and delimiters. Prose has a space after its commas."""
    if "\n" not in cell and "\r" not in cell:
        return False
    return bool(quoting.separator.search(cell)) and not (prose and prose in cell)


def _lines_around(text: str, start: int, end: int) -> str:
    """Return a part of the text, with the rest of its first and its last line."""
    line_end = "\n" if text.find("\n", 0, _QUOTING_SAMPLE) >= 0 else "\r"
    last = text.find(line_end, end)
    return text[text.rfind(line_end, 0, start) + 1 : last if last >= 0 else None]


def _row_number(above: str, quoting: _Quoting) -> int:
    """Return the number of the row that follows a text, where a cell may have several lines."""
    return len(re.findall(r"\r\n?|\n", quoting.enclosed.sub("", above))) + 1
