"""Cuts CSV and its relatives into cells.

Arrow parses them. What it would misread is rewritten first: gaps of white space, quotes after a
backslash, and stray quotes, which are a part of a cell's text and do not enclose it.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from heldout.data.reading.content import MAX_CELL_BYTES, MAX_COLUMNS, check_width
from heldout.data.reading.dialect import (
    ANY_GAP,
    COMMENT,
    GAPS,
    MOST_LINES,
    NO_DELIMITER,
    WIDE_GAP,
    Dialect,
    find_dialect,
    n_numbers,
    separator,
    split_lines,
    usual_width,
)
from heldout.data.reading.grid import Grid, map_in_threads
from heldout.data.reading.options import ReadOptions
from heldout.data.reading.reading import DecimalMark, Reading
from heldout.data.reading.table import ReadLog
from heldout.data.reading.text_column import any_match
from heldout.errors import InputError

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
# Arrow parses a block at a time. A block must hold a whole row, and a small one is quicker.
_BLOCK_BYTES = 1 << 22
_BLOCK_BYTES_PER_COLUMN = 200

_LAYOUT_SAMPLE = 1 << 20
_COMMENTS = re.compile(rf"(?:{COMMENT.pattern}.*\n)+")

_QUOTING_SAMPLE = 1 << 18
_SELDOM_QUOTED = "\t|"
"""The delimiters that cells seldom hold, so that many programs write them with no quoting."""
_LINE = re.compile(r"[^\r\n]+")


def read_delimited(text: str, options: ReadOptions, log: ReadLog) -> Grid:
    """Cut text into cells. Every row is kept, and one of another width is padded or cut to fit."""
    given = options.delimiter
    if sep_line := _EXCEL_SEP_LINE.match(text):
        given = given or sep_line["delimiter"].replace("\\t", "\t")
        text = text[sep_line.end() :]
    found = find_dialect(_first_lines(text), given, options)
    log.facts["Delimiter"] = _DELIMITER_NAMES.get(found.delimiter, found.delimiter)
    log.delimiter = None if found.delimiter == NO_DELIMITER else found.delimiter
    text, dialect = _as_plain_csv(text, found, log)
    lines = _first_lines(text)
    width = _usual_width("\n".join(lines), dialect)
    check_width(width)

    skipped: dict[int, str] = {}
    table = _parse(text, width, dialect, lambda row: skipped.setdefault(row.number, row.text))
    columns = map_in_threads(pa.ChunkedArray.combine_chunks, table.columns)
    uneven: dict[int, int] = {}
    if skipped:
        columns, uneven = _with_skipped_rows(columns, skipped, dialect)
    for cells in columns:
        _check_cell_sizes(cells)
    default_mark = _default_mark(found.delimiter, options.training)
    return Grid(columns, np.arange(1, len(columns[0]) + 1), uneven, default_mark=default_mark)


def _first_lines(text: str) -> list[str]:
    return [line[0] for line in itertools.islice(_LINE.finditer(text), _SAMPLE_LINES)]


def _default_mark(delimiter: str, training: Reading) -> DecimalMark:
    """Return how to read 1.234 where nothing else tells."""
    if training.decimal is not None and delimiter == training.delimiter:
        return DecimalMark(training.decimal)
    # Semicolons are usual where the comma is the decimal mark.
    return DecimalMark.UNCLEAR if delimiter == ";" else DecimalMark.POINT


def _usual_width(sample: str, dialect: Dialect) -> int:
    """Return the width of row that accounts for the most cells, counting at most 8 in a row."""
    n_rows: Counter[int] = Counter({1: 0})
    _parse(sample, 1, dialect, lambda row: n_rows.update([row.actual_columns]))
    return max(n_rows, key=lambda width: (min(width, 8) * n_rows[width], width))


def _parse(text: str, width: int, dialect: Dialect, on_skip: Callable[[Any], Any]) -> pa.Table:
    """Parse the rows that have this many cells, and pass each of the others to ``on_skip``."""

    def skip(row: Any) -> str:
        on_skip(row)
        return "skip"

    names = [str(j) for j in range(width)]
    # A width of 1 is also how the sample is parsed, before the real width is known.
    block_size = _BLOCK_BYTES + _BLOCK_BYTES_PER_COLUMN * (width if width > 1 else MAX_COLUMNS)
    try:
        return pa.csv.read_csv(
            pa.BufferReader(text.encode() or b"\n"),
            # On one thread, Arrow knows the number of each row.
            pa.csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names),
            pa.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"A row never ends, as when a quote is left open ({error}).") from error


def _with_skipped_rows(
    columns: list[pa.Array], skipped: dict[int, str], dialect: Dialect
) -> tuple[list[pa.Array], dict[int, int]]:
    """Put back the rows of another width: titles, footnotes and faulty rows.

    Also returns ``Grid.uneven``. A row is not in it if it is blank, or only its extra cells are.
    """
    width = len(columns)
    uneven = {}
    fitted_rows = []
    for row, text in skipped.items():
        cells = _split_row(text, row, dialect)
        significant = cells[width:] if len(cells) > width else cells
        if "".join(significant).strip():
            uneven[row] = len(cells)
        fitted_rows.append((cells + [""] * width)[:width])

    was_skipped = np.zeros(len(columns[0]) + len(skipped), bool)
    was_skipped[np.array(list(skipped)) - 1] = True
    file_order = np.argsort(np.argsort(was_skipped, kind="stable"))
    whole_columns = [
        pa.concat_arrays([parsed, pa.array(extra, pa.large_string())]).take(file_order)
        for parsed, extra in zip(columns, zip(*fitted_rows, strict=True), strict=True)
    ]
    return whole_columns, uneven


def _split_row(text: str, row: int, dialect: Dialect) -> list[str]:
    stream = io.StringIO(text, newline="")
    try:
        return next(csv.reader(stream, delimiter=dialect.delimiter, quotechar=dialect.quote), [])
    except csv.Error:
        raise _open_quote_error(row) from None


def _check_cell_sizes(cells: pa.Array) -> None:
    position = pc.index(pc.greater(pc.binary_length(cells), MAX_CELL_BYTES), True).as_py()
    if position >= 0:
        raise InputError(
            f"A cell in row {position + 1:,} is longer than the limit of {MAX_CELL_BYTES:,} bytes. "
            "Check that its quotes are closed."
        )


def _as_plain_csv(text: str, dialect: Dialect, log: ReadLog) -> tuple[str, Dialect]:
    """Return the same rows with one byte between cells, and with quotes as RFC 4180 has them."""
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
        lines = (self.enclosed.sub("x", line.strip(" ")) for line in _first_lines(text))
        return list(map(self.separator.split, lines))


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
            raise _open_quote_error(_row_number(text[:start], quoting))
        elif len(rows) > 1 and (are_rows or closes_within_a_cell):
            doubts.append(start)
    if doubts:
        log.notes.append(
            f"Row {_row_number(text[: doubts[0]], quoting):,} has a quoted cell of several lines. "
            "If those are rows, remove its quotes."
        )
    return "".join([*parts, text[copied:]])


def _open_quote_error(row: int) -> InputError:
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
